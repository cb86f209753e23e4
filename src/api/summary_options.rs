//! What a summary holds, and where it goes.

use std::path::PathBuf;

use clap::ValueEnum;

use crate::support::paths::STANDARD_OUTPUT;

#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct SummaryOptions {
    /// Standard output by default.
    pub path: PathBuf,
    /// Empty for all.
    pub tables: Vec<SummaryTable>,
    /// CSV takes one table.
    pub format: SummaryFormat,
    /// How many rows of each table the text shows; `None` for what fits a screen or two.
    pub top: Option<usize>,
}

impl Default for SummaryOptions {
    fn default() -> Self {
        Self { path: STANDARD_OUTPUT.into(), tables: Vec::new(), format: SummaryFormat::Text, top: None }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, ValueEnum)]
#[non_exhaustive]
pub enum SummaryTable {
    Runs,
    Comparison,
    Findings,
    Budget,
    Gpus,
    Kernels,
    Ranges,
    Calls,
    Copies,
    Steps,
}

impl SummaryTable {
    /// What a comparison needs of both runs.
    pub(crate) const COMPARED: [Self; 5] =
        [Self::Runs, Self::Findings, Self::Budget, Self::Gpus, Self::Kernels];
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, ValueEnum)]
#[non_exhaustive]
pub enum SummaryFormat {
    Text,
    Json,
    Csv,
}
