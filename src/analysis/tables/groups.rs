//! The table of the groups of peers, each with the budget of its mean step.

use anyhow::Result;

use crate::analysis::budget_parts::Part;
use crate::analysis::overview::Overview;
use crate::api::{Fills, GroupRow, SummaryTable, Table};

impl Fills<GroupRow> for Overview {
    fn fill(&self, _: SummaryTable) -> Result<Table<'_, GroupRow>> {
        let groups = self.shown_run().into_iter().flat_map(|run| &run.groups.groups).collect();
        Ok(Table::of_items(groups, |group| {
            let (budget, parts) = (&group.budget, group.budget.step.rounded());
            let mut ranks =
                Vec::from_iter(budget.gpus.iter().filter_map(|gpu| self.processes[gpu.process].rank));
            ranks.dedup();
            Ok(GroupRow {
                members: budget.gpus.len() as u64,
                ranks,
                steps: budget.counted_steps(),
                total_ns: parts.total(),
                compute_ns: parts[Part::Compute],
                transfer_ns: parts[Part::Transfer],
                wait_ns: parts[Part::Wait],
                unsplit_ns: parts[Part::Unsplit],
                copy_ns: parts[Part::Copy],
                idle_ns: parts[Part::Idle],
            })
        }))
    }
}
