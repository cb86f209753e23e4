//! What a conversion did. As JSON this is `--report`, which `docs/report.md` describes.

use std::collections::BTreeMap;
use std::fmt::Display;

use serde::{Deserialize, Serialize};

use crate::timeline::{Anomaly, RowCounts, RowKind};

/// Fields may be added within a version, but none is removed or changes its meaning.
pub const REPORT_VERSION: u32 = 1;

#[derive(Clone, Debug, Default, Serialize)]
#[non_exhaustive]
pub struct Report {
    pub report_version: u32,
    pub tool_version: String,
    pub outputs: Vec<Output>,
    pub rank_variable: Option<String>,
    pub clocks: Clocks,
    /// The ends of the time window on the aligned axis, where they were given.
    pub window_start_ns: Option<u64>,
    pub window_end_ns: Option<u64>,
    /// Summed over the processes.
    #[serde(flatten)]
    pub account: Account,
    /// The selected processes, in rank order.
    pub processes: Vec<ProcessReport>,
    pub skipped: Vec<Skipped>,
    pub warnings: Vec<String>,
    pub notes: Vec<String>,
    pub seconds: f64,
}

/// What became of some rows.
#[derive(Clone, Debug, Default, Serialize)]
#[non_exhaustive]
pub struct Account {
    pub rows: RowCounts,
    pub rows_by_kind: BTreeMap<RowKind, RowCounts>,
    pub anomalies: BTreeMap<Anomaly, u64>,
}

#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct ProcessReport {
    pub file: String,
    pub host: String,
    pub pid: i64,
    pub rank: Option<u64>,
    pub clock_shift_ns: i64,
    #[serde(flatten)]
    pub account: Account,
}

#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Output {
    /// `otf2` or `pftrace`.
    pub format: &'static str,
    pub path: String,
    pub bytes: u64,
    /// Only for OTF2.
    pub locations: Option<u64>,
}

#[derive(Clone, Debug, Default, Serialize)]
#[non_exhaustive]
pub struct Clocks {
    /// `none`, `start`, `marker`, `rccl` or `file`.
    pub method: &'static str,
    pub description: String,
    /// For the hosts of the selected processes, in the order of their first ranks.
    pub shifts: Vec<ClockShift>,
}

#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct ClockShift {
    pub host: String,
    pub shift_ns: i64,
}

/// An input that could not be converted.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Skipped {
    pub file: String,
    /// The cause, and on further lines what can be done.
    pub reason: String,
}

impl Skipped {
    pub(crate) fn new(file: impl Display, error: &anyhow::Error) -> Self {
        Self { file: file.to_string(), reason: format!("{error:#}") }
    }
}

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
    /// Rows by category, the most first.
    pub categories: Vec<(String, u64)>,
    /// ROCTx ranges and marks by text, the most frequent first.
    pub markers: Vec<(String, u64)>,
    pub skipped: Vec<Skipped>,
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
