//! The table of the runs that the inputs hold.

use std::collections::BTreeSet;

use super::sheet::{Cell, Heading, Sheet};
use crate::analysis::overview::Overview;

impl Overview {
    pub(super) fn runs_table(&self) -> Sheet<'_> {
        let columns = vec![
            Heading::both("run", "run"),
            Heading::both("processes", "processes"),
            Heading::both("hosts", "hosts"),
            Heading::both("steps", "steps"),
            Heading::both("total_ns", "step"),
            Heading::both("files", "name"),
        ];
        Sheet::of_items("runs", columns, self.runs.iter().collect(), |run| {
            let processes = || run.processes.iter().map(|index| &self.processes[*index]);
            let hosts: BTreeSet<_> = processes().map(|process| &process.host).collect();
            let files: BTreeSet<_> = processes().map(|process| process.file.clone()).collect();
            let budget = run.budget.as_ref();
            Ok(vec![
                Cell::Count(run.number as u64),
                Cell::Count(run.processes.len() as u64),
                Cell::Count(hosts.len() as u64),
                budget.map_or(Cell::Missing, |budget| Cell::Count(budget.counted_steps())),
                Cell::statistic(budget.map(|budget| budget.step.total())),
                Cell::Files(files.into_iter().collect()),
            ])
        })
    }
}
