//! What a summary holds, and where it goes.

use std::path::PathBuf;

use clap::ValueEnum;

use super::tables::SummaryTable;
use crate::support::paths::STANDARD_OUTPUT;

#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct SummaryOptions {
    /// The default is standard output.
    pub path: PathBuf,
    /// An empty list asks for all tables.
    pub tables: Vec<SummaryTable>,
    /// CSV takes one table.
    pub format: SummaryFormat,
    /// How many rows of each table the text shows; `None` for what fits a screen or two.
    pub top: Option<usize>,
    /// The width of the text in columns.
    pub width: usize,
    /// Whether the text repeats the conversion's warnings. A reader who sees both needs them only once.
    pub repeats_warnings: bool,
    /// Whether the summary is returned as data in the report, in which case the file at `path` stays empty.
    pub(crate) is_returned: bool,
}

impl Default for SummaryOptions {
    fn default() -> Self {
        Self {
            path: STANDARD_OUTPUT.into(),
            tables: Vec::new(),
            format: SummaryFormat::Text,
            top: None,
            width: 120,
            repeats_warnings: true,
            is_returned: false,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, ValueEnum)]
#[non_exhaustive]
pub enum SummaryFormat {
    Text,
    Json,
    Csv,
}
