//! The job's tables. `docs/summary.md` describes their columns.

mod budget;
mod findings;
mod names;
mod ranges;
mod runs;
mod sheet;
mod unevenness;

use anyhow::Result;

pub use sheet::{Cell, Excerpt, Sheet};

use super::overview::Overview;
use crate::api::{SUMMARY_VERSION, Summary, SummaryTable};

impl Overview {
    pub fn table(&self, table: SummaryTable) -> Result<Sheet<'_>> {
        Ok(match table {
            SummaryTable::Runs => self.runs_table(),
            SummaryTable::Comparison => self.comparison_table(),
            SummaryTable::Findings => self.findings_table(),
            SummaryTable::Budget => self.budget_table()?,
            SummaryTable::Gpus => self.gpus_table(),
            SummaryTable::Kernels => self.kernels_table(),
            SummaryTable::Ranges => self.ranges_table(),
            SummaryTable::Calls => self.calls_table(),
            SummaryTable::Copies => self.copies_table(),
            SummaryTable::Steps => self.steps_table(),
        })
    }

    /// The tables that a comparison takes. They go by way of JSON, so that they equal those of a summary that was saved.
    pub fn as_summary(&self) -> Result<Summary> {
        let mut json = format!(r#"{{"summary_version": {SUMMARY_VERSION}, "notes": []"#);
        // The ranges are for a base of version 1.
        for table in SummaryTable::COMPARED.into_iter().chain([SummaryTable::Ranges]) {
            let table = self.table(table)?;
            let mut rows = Vec::new();
            table.for_each_row(|cells| {
                rows.push(table.as_json(cells)?);
                Ok(())
            })?;
            json += &format!(r#", "{}": [{}]"#, table.name, rows.join(","));
        }
        Ok(serde_json::from_str(&(json + "}"))?)
    }
}
