//! Finds the launches that were made inside RCCL calls, without reading the other rows.

use std::cmp::Reverse;

use anyhow::Result;
use foldhash::HashMap;
use parking_lot::Mutex;

use super::rccl_calls::{RcclCall, RcclThread};
use crate::model::{Interval, NameId, Names, Region, RegionName, Row, Thread};
use crate::read::{OpenProcess, RowChoice, RowRequest, RowVisitor};

/// With its correlation id.
type SeenCall = (Thread, Interval, u64, NameId, RcclCall);

/// RCCL's calls and PyTorch's ranges around them, in any order.
#[derive(Default)]
pub struct RcclCalls(Mutex<Vec<SeenCall>>);

/// The names of the calls that launches were made in, by correlation id.
#[derive(Default)]
pub struct RcclLaunches {
    /// Whatever these launch communicates.
    pub in_calls: HashMap<u64, NameId>,
    pub in_ranges: HashMap<u64, NameId>,
}

impl RcclCalls {
    pub fn add(&self, row: &Row<Region>, name: &str, names: &Names) -> Result<()> {
        if let Some((call, times)) = RcclCall::of(name).zip(row.times()) {
            let name = names.intern(name)?;
            self.0.lock().push((row.thread, times, row.correlation_id, name, call));
        }
        Ok(())
    }

    pub fn read(source: OpenProcess<'_>, names: &Names) -> Result<Self> {
        let calls = Self::default();
        let wanted =
            RowRequest::links_of(RowChoice::Nothing, RowChoice::Named(|name| name.starts_with("nccl")));
        let region = |row: &Row<Region>| match row.what.title {
            RegionName::Function(name) => calls.add(row, &names.text(name)?, names),
            RegionName::Text { .. } => Ok(()),
        };
        RowVisitor { kernel: &|_| Ok(()), region: &region }.read(source, wanted, names)?;
        Ok(calls)
    }

    /// Reads the launching calls, unless there are no RCCL calls.
    pub fn launches(self, source: OpenProcess<'_>, names: &Names) -> Result<RcclLaunches> {
        let mut calls = self.0.into_inner();
        calls.sort_unstable_by_key(|(thread, times, ..)| (*thread, times.start, Reverse(times.end)));
        let mut launches = RcclLaunches::default();
        let (mut launching, mut ranges) = (Vec::new(), Vec::new());
        for of_thread in calls.chunk_by(|a, b| a.0 == b.0) {
            let mut state = RcclThread::default();
            for &(thread, times, id, name, call) in of_thread {
                // Where HIP calls were not traced, a kernel has the id of the call or range itself.
                if let Some(name) = state.enter(name, call, times) {
                    launching.push((thread, times, name));
                    launches.in_calls.insert(id, name);
                } else if call == RcclCall::Range {
                    ranges.push((thread, times, name));
                    launches.in_ranges.insert(id, name);
                }
            }
        }
        let launches = Mutex::new(launches);
        let around = |spans: &[(Thread, Interval, NameId)], row: &Row<Region>| {
            let begun =
                spans.partition_point(|(thread, times, _)| (*thread, times.start) <= (row.thread, row.start));
            let (thread, times, name) = spans[..begun].last()?;
            (*thread == row.thread && row.start < times.end).then_some((row.correlation_id, *name))
        };
        let region = |row: &Row<Region>| {
            let (in_call, in_range) = (around(&launching, row), around(&ranges, row));
            if in_call.or(in_range).is_some() {
                let mut launches = launches.lock();
                launches.in_calls.extend(in_call);
                launches.in_ranges.extend(in_range);
            }
            Ok(())
        };
        if !calls.is_empty() {
            let wanted =
                RowRequest::links_of(RowChoice::Nothing, RowChoice::Named(|name| name.contains("Launch")));
            RowVisitor { kernel: &|_| Ok(()), region: &region }.read(source, wanted, names)?;
        }
        let mut launches = launches.into_inner();
        launches.in_calls.remove(&0);
        launches.in_ranges.remove(&0);
        Ok(launches)
    }
}
