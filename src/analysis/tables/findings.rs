//! The tables of what was inferred: the findings, and the comparison with another run.

use std::collections::BTreeSet;

use anyhow::Result;

use crate::analysis::overview::Overview;
use crate::analysis::units::rounded;
use crate::api::{ComparisonRow, Fills, Finding, SummaryTable, Table};

impl Fills<Finding> for Overview {
    fn fill(&self, _: SummaryTable) -> Result<Table<'_, Finding>> {
        Ok(Table::of_items(self.findings.iter().enumerate().collect(), |(position, finding)| {
            let worst = finding.culprits.first();
            let process = worst.map(|gpu| &self.processes[gpu.process]);
            let ranks = finding.culprits.iter().filter_map(|gpu| self.processes[gpu.process].rank);
            Ok(Finding {
                kind: finding.kind.name().into(),
                rank: process.and_then(|process| process.rank),
                host: process.map(|process| process.host.clone()),
                pid: process.map(|process| process.pid),
                gpu: worst
                    .map(|gpu| gpu.of(&self.processes))
                    .filter(|gpu| gpu.device.is_some())
                    .map(|gpu| gpu.number),
                ranks: BTreeSet::from_iter(ranks).into_iter().collect(),
                cost_ns: rounded(finding.cost),
                since: finding.since.clone(),
                range: finding.range.clone(),
                text: finding.text(),
                command: self.command(*position),
                estimated_bytes: finding.cut.estimated_bytes(&self.processes),
                run: finding.cut.processes.first().map(|index| self.processes[*index].run as u64 + 1),
                share: Some(finding.share),
                headline: finding.headline(),
                advice: finding.advice.clone(),
            })
        }))
    }
}

impl Fills<ComparisonRow> for Overview {
    fn fill(&self, _: SummaryTable) -> Result<Table<'_, ComparisonRow>> {
        let rows = self.comparison.iter().flat_map(|(comparison, _)| &comparison.rows).collect();
        Ok(Table::of_items(rows, |row| Ok(ComparisonRow::clone(row))))
    }
}
