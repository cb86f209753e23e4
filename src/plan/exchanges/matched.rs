//! The matched exchanges of a job, which the leader can read as often as it likes.

use std::collections::BTreeMap;
use std::sync::Arc;

use anyhow::Result;

use super::end::End;
use super::logs::{Log, Logs};
use super::matching::{MatchedRun, match_run};
use super::remarks;
use crate::api::{ExchangeCounts, Remarks};
use crate::model::ExchangePart;
use crate::plan::job_process::RecordsByProcess;
use crate::support::spill::{STREAM_BLOCK, Sorted, SortedRecords, Store, decode};

#[derive(Default)]
pub struct Exchanges {
    pub(super) logs: Logs,
    /// Each run that has a log.
    pub(super) runs: BTreeMap<usize, MatchedRun>,
}

#[derive(Clone, Copy)]
pub enum Exchange<'a> {
    Message {
        send: &'a End,
        receive: &'a End,
    },
    /// The members are in the order of their logs.
    Collective(&'a [End]),
}

impl Exchanges {
    /// `ends` has the sorted ends of each log that could be read.
    pub fn new(
        logs: Logs,
        mut ends: RecordsByProcess,
        store: &Arc<Store>,
        remarks: &mut Remarks<'_>,
    ) -> Result<Self> {
        let mut members: BTreeMap<usize, Vec<&Log>> = BTreeMap::new();
        for log in logs.all.iter().filter(|log| log.facts.is_some()) {
            members.entry(log.run).or_default().push(log);
        }
        let mut runs = BTreeMap::new();
        for (run, members) in members {
            let sequences = members.iter().filter_map(|log| ends.remove(&log.address));
            runs.insert(run, match_run(&logs, &members, Sorted::new(store, STREAM_BLOCK, sequences), store)?);
        }
        let exchanges = Self { logs, runs };
        let conflicts = exchanges.runs.values().filter_map(|run| run.conflict);
        conflicts.for_each(|conflict| remarks.warn(remarks::conflict(conflict)));
        if let Some((messages, collectives)) = exchanges.counts() {
            remarks::remark_on_unmatched(&messages, &collectives, remarks);
        }
        Ok(exchanges)
    }

    /// Whether the job has no log.
    pub fn is_empty(&self) -> bool {
        self.runs.is_empty()
    }

    pub fn has_logs(&self, run: usize) -> bool {
        self.runs.contains_key(&run)
    }

    /// The counts of the messages and of the collectives, or `None` if the job has no log.
    pub fn counts(&self) -> Option<(ExchangeCounts, ExchangeCounts)> {
        let counts = self.runs.values().map(|run| (run.messages, run.collectives));
        counts.reduce(|a, b| (a.0.plus(b.0), a.1.plus(b.1)))
    }
}

/// Visits each exchange with its position in its stretch. Those that MPI keeps in order come in that order.
pub(super) fn for_each_in(
    records: &SortedRecords,
    mut visit: impl FnMut(u64, Exchange<'_>) -> Result<()>,
) -> Result<()> {
    let mut ends: Vec<End> = Vec::new();
    records.for_each(|key, mut record| {
        ends.clear();
        while !record.is_empty() {
            ends.push(decode(&mut record)?);
        }
        let exchange = match ends[0].part {
            ExchangePart::Send { .. } => Exchange::Message { send: &ends[0], receive: &ends[1] },
            ExchangePart::Receive { .. } => Exchange::Message { send: &ends[1], receive: &ends[0] },
            ExchangePart::Collective { .. } => Exchange::Collective(&ends),
        };
        visit(key.major, exchange)
    })
}
