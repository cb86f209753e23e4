//! What a job holds, for choosing a selection.

use super::report::{Clocks, Skipped};

/// What the selected processes hold, for choosing a selection. This is `--list`.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Listing {
    pub rank_variable: Option<String>,
    pub processes: Vec<ListedProcess>,
    pub gpus: Vec<ListedGpu>,
    pub clocks: Clocks,
    /// The first and last event on the aligned axis.
    pub times_ns: Option<(u64, u64)>,
    /// The number of rows in each category, the largest first.
    pub categories: Vec<(String, u64)>,
    /// Ranges and marks by family, like `step {0..39}`, the most frequent first.
    pub markers: Vec<(String, u64)>,
    /// How many ranges and marks are in none of the listed families, since there were too many families.
    pub markers_left_out: u64,
    pub skipped: Vec<Skipped>,
    pub salvaged: Vec<Skipped>,
}

#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct ListedProcess {
    pub file: String,
    pub host: String,
    pub pid: i64,
    pub rank: Option<u64>,
    pub rows: u64,
}

/// The GPUs of one name and model, on all hosts.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct ListedGpu {
    pub name: String,
    pub hosts: Vec<String>,
    /// A copy between GPUs counts for both ends.
    pub rows: u64,
}
