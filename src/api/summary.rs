//! What a summary holds, and where it goes.

use std::path::PathBuf;

#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Summary {
    /// Standard output by default.
    pub path: PathBuf,
    /// Empty for all.
    pub tables: Vec<SummaryTable>,
    pub format: SummaryFormat,
    /// How many rows of each table the text shows; `None` for what fits a screen or two.
    pub top: Option<usize>,
}

impl Default for Summary {
    fn default() -> Self {
        Self { path: "/dev/stdout".into(), tables: Vec::new(), format: SummaryFormat::Text, top: None }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum SummaryTable {
    Findings,
    Gpus,
    Kernels,
    Ranges,
    Calls,
    Copies,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum SummaryFormat {
    Text,
    Json,
    /// Takes one table.
    Csv,
}
