//! Reads only RCCL's calls and the launches near them, for callers that need the operations before all rows are read.

use std::cmp::Reverse;

use anyhow::Result;
use foldhash::HashMap;
use parking_lot::Mutex;

use super::rccl_calls::{RcclCall, RcclThread};
use crate::model::{Interval, NameId, Names, Periods, Region, RegionName, Row, Thread};
use crate::read::{OpenProcess, RowChoice, RowRequest, RowVisitor};

struct SeenRow {
    thread: Thread,
    times: Interval,
    correlation_id: u64,
    /// This is `None` for a launch.
    call: Option<(NameId, RcclCall)>,
}

/// RCCL's calls and PyTorch's ranges around them, in any order.
#[derive(Default)]
pub struct RcclCalls(Mutex<Vec<SeenRow>>);

/// The names of the calls that launches were made in, by correlation id.
#[derive(Default)]
pub struct RcclLaunches {
    /// Any kernel that is launched inside an RCCL call communicates.
    pub in_calls: HashMap<u64, NameId>,
    pub in_ranges: HashMap<u64, NameId>,
}

impl RcclCalls {
    pub fn add(&self, row: &Row<Region>, name: &str, names: &Names) -> Result<()> {
        if let Some((call, times)) = RcclCall::of(name).zip(row.times()) {
            self.push(row, times, Some((names.intern(name)?, call)));
        }
        Ok(())
    }

    fn push(&self, row: &Row<Region>, times: Interval, call: Option<(NameId, RcclCall)>) {
        self.0.lock().push(SeenRow { thread: row.thread, times, correlation_id: row.correlation_id, call });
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
        // Few of a process's millions of launches are made while RCCL is at work, and only those are kept.
        let periods: Periods = self.0.lock().iter().map(|call| call.times).collect();
        let region = |row: &Row<Region>| {
            let start = Interval::at(row.start);
            if periods.meet(start) {
                self.push(row, start, None);
            }
            Ok(())
        };
        if !periods.as_slice().is_empty() {
            let wanted =
                RowRequest::links_of(RowChoice::Nothing, RowChoice::Named(|name| name.contains("Launch")));
            RowVisitor { kernel: &|_| Ok(()), region: &region }.read(source, wanted, names)?;
        }

        let mut rows = self.0.into_inner();
        rows.sort_unstable_by_key(|row| {
            (row.thread, row.times.start, row.call.is_none(), Reverse(row.times.end))
        });
        let mut launches = RcclLaunches::default();
        for same_thread in rows.chunk_by(|a, b| a.thread == b.thread) {
            let mut thread = RcclThread::default();
            for &SeenRow { times, correlation_id, call, .. } in same_thread {
                let (in_call, in_range) = match call {
                    // Where HIP calls were not traced, a kernel has the id of the RCCL call or range itself.
                    Some((name, call)) => {
                        (thread.enter(name, call, times), (call == RcclCall::Range).then_some(name))
                    }
                    None => thread.attribute_launch(times.start),
                };
                launches.in_calls.extend(in_call.map(|name| (correlation_id, name)));
                launches.in_ranges.extend(in_range.map(|name| (correlation_id, name)));
            }
        }
        launches.in_calls.remove(&0);
        launches.in_ranges.remove(&0);
        Ok(launches)
    }
}
