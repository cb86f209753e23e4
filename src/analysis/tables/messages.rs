//! The table of who sent how much to whom.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use anyhow::Result;
use foldhash::HashMap;

use crate::analysis::analysed_process::AnalysedProcess;
use crate::analysis::overview::Overview;
use crate::api::{Condition, Fills, MessageRow, SummaryTable, Table};

impl Overview {
    /// The processes with a log, by their run and their rank in `MPI_COMM_WORLD`.
    pub(super) fn logged_ranks(&self) -> HashMap<(usize, u64), &AnalysedProcess> {
        self.logged().map(|(process, _)| ((process.run, process.profile.sent.rank), process)).collect()
    }
}

impl Fills<MessageRow> for Overview {
    fn fill(&self, _: SummaryTable) -> Result<Table<'_, MessageRow>> {
        let processes = &self.processes;
        let receivers = self.logged_ranks();
        let rows = processes.iter().map(|process| process.profile.sent.peers).sum();
        // Each sender's rows are sorted already, so merging them holds only one row of each.
        let table = Table::new(rows, move |visit| {
            let mut rest = Vec::from_iter(processes.iter().map(|process| process.profile.sent.iter()));
            let mut next_of = |sender: usize| -> Result<_> {
                let next = rest[sender].next().transpose()?;
                Ok(next.map(|(to_rank, traffic)| (traffic.bytes, Reverse(sender), to_rank, traffic.count)))
            };
            let firsts = (0..processes.len()).filter_map(|sender| next_of(sender).transpose());
            let mut heads = firsts.collect::<Result<BinaryHeap<_>>>()?;
            while let Some((bytes, Reverse(sender), to_rank, count)) = heads.pop() {
                let (from_rank, run) =
                    (processes[sender].profile.sent.rank, processes[sender].run as u64 + 1);
                let receiver = receivers.get(&(processes[sender].run, to_rank.into()));
                let late_sender_ns = receiver.map(|receiver| {
                    let late = &receiver.profile.late_senders;
                    late.binary_search_by_key(&from_rank, |(rank, _)| (*rank).into())
                        .map_or(0, |at| late[at].1)
                });
                let is_within_host = receiver.map(|receiver| receiver.host == processes[sender].host);
                visit(MessageRow {
                    from_rank,
                    to_rank: to_rank.into(),
                    count,
                    bytes,
                    run,
                    late_sender_ns,
                    is_within_host,
                })?;
                heads.extend(next_of(sender)?);
            }
            Ok(())
        });
        Ok(table
            .with(Condition::SeveralRuns, processes.iter().any(|process| process.run != processes[0].run)))
    }
}
