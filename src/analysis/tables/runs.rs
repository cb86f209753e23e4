//! The table of the runs that the inputs hold.

use std::collections::BTreeSet;

use anyhow::Result;

use crate::analysis::overview::Overview;
use crate::analysis::units::rounded;
use crate::api::{Fills, RunRow, SummaryTable, Table};

impl Fills<RunRow> for Overview {
    fn fill(&self, _: SummaryTable) -> Result<Table<'_, RunRow>> {
        Ok(Table::of_items(self.runs.iter().collect(), |run| {
            let processes = || run.processes.iter().map(|index| &self.processes[*index]);
            let hosts: BTreeSet<_> = processes().map(|process| &process.host).collect();
            let files: BTreeSet<_> = processes().map(|process| &process.file).collect();
            Ok(RunRow {
                run: run.number as u64,
                processes: run.processes.len() as u64,
                hosts: hosts.len() as u64,
                steps: run.budget.as_ref().map(|budget| budget.counted_steps()),
                total_ns: run.budget.as_ref().map(|budget| rounded(budget.step.total())),
                files: files.into_iter().cloned().collect(),
            })
        }))
    }
}
