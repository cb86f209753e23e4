//! The table of who sent how much to whom.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use anyhow::Result;

use crate::analysis::overview::Overview;
use crate::api::{Condition, Fills, MessageRow, SummaryTable, Table};

impl Fills<MessageRow> for Overview {
    fn fill(&self, _: SummaryTable) -> Result<Table<'_, MessageRow>> {
        let processes = &self.processes;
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
                visit(MessageRow { from_rank, to_rank: to_rank.into(), count, bytes, run })?;
                heads.extend(next_of(sender)?);
            }
            Ok(())
        });
        Ok(table
            .with(Condition::SeveralRuns, processes.iter().any(|process| process.run != processes[0].run)))
    }
}
