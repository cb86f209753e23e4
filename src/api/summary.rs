//! The summary as data. `docs/summary.md` describes each field.

use std::fs::File;
use std::io::{BufReader, Read};
use std::path::Path;

use anyhow::{Context, ensure};
use clap::ValueEnum;
use encoding_rs_io::DecodeReaderBytes;
use serde::{Deserialize, Serialize};

use super::gate::Gate;
use super::summary_options::SummaryTable;
use crate::support::error::{Error, ErrorKind, OrKind};
use crate::support::text::shown;

/// Fields may be added within a version, but none is removed or changes its meaning.
pub const SUMMARY_VERSION: u32 = 2;
/// The `phase` of the time that is in none.
pub const OUTSIDE_PHASES: &str = "(no phase)";

/// A table that was not asked for is empty, and so is one that its version lacks.
#[derive(Clone, Debug, Deserialize)]
#[non_exhaustive]
pub struct Summary {
    pub summary_version: u32,
    pub notes: Vec<String>,
    #[serde(default)]
    pub runs: Vec<RunRow>,
    #[serde(default)]
    pub comparison: Vec<ComparisonRow>,
    #[serde(default)]
    pub findings: Vec<Finding>,
    #[serde(default)]
    pub budget: Vec<BudgetRow>,
    #[serde(default)]
    pub steps: Vec<StepRow>,
    #[serde(default)]
    pub gpus: Vec<GpuRow>,
    #[serde(default)]
    pub kernels: Vec<NameRow>,
    #[serde(default)]
    pub ranges: Vec<RangeRow>,
    #[serde(default)]
    pub calls: Vec<NameRow>,
    #[serde(default)]
    pub copies: Vec<NameRow>,
}

impl Summary {
    /// Reads one that was saved as JSON.
    pub fn read(path: &Path) -> Result<Self, Error> {
        let read = || {
            let summary: Self = serde_json::from_reader(text_of(path)?)?;
            let version = summary.summary_version;
            ensure!(
                (1..=SUMMARY_VERSION).contains(&version),
                "it has version {version}, and this program reads 1 to {SUMMARY_VERSION}"
            );
            Ok(summary)
        };
        read().with_context(|| format!("cannot read the summary {}", shown(path))).or_kind(ErrorKind::Input)
    }

    /// Whether a file is a summary in JSON, and not a capture.
    pub(crate) fn is_in(path: &Path) -> bool {
        /// Room for a few keys of the user's before the first of ours.
        const HEAD_BYTES: u64 = 4096;
        let mut head = Vec::new();
        path.is_file()
            && text_of(path).is_ok_and(|text| text.take(HEAD_BYTES).read_to_end(&mut head).is_ok())
            && Self::begins(&head)
    }

    /// Whether a text begins like a summary in JSON, whatever the order of its keys. It may be cut off.
    pub(crate) fn begins(head: &[u8]) -> bool {
        let head = String::from_utf8_lossy(head);
        let Some(members) = head.trim_start().strip_prefix('{') else { return false };
        let mut pieces = members.split('"').skip(1);
        let begins_with_list = pieces.next().zip(pieces.next()).is_some_and(|(key, value)| {
            (key == "notes" || SummaryTable::from_str(key, false).is_ok()) && value.contains('[')
        });
        begins_with_list || members.contains("\"summary_version\"")
    }
}

/// An editor or a shell may have saved it with a byte-order mark.
fn text_of(path: &Path) -> std::io::Result<impl Read> {
    Ok(BufReader::new(DecodeReaderBytes::new(File::open(path)?)))
}

/// One of the runs that the inputs hold.
#[derive(Clone, Debug, Deserialize)]
#[non_exhaustive]
pub struct RunRow {
    pub run: u64,
    /// How many processes used a GPU.
    pub processes: u64,
    pub hosts: u64,
    /// As in its budget. They are `None` where the runs could not be told apart.
    pub steps: Option<u64>,
    pub total_ns: Option<u64>,
    pub files: Vec<String>,
}

/// The mean steady step over all GPUs, or one of its phases.
#[derive(Clone, Debug, Deserialize)]
#[non_exhaustive]
pub struct BudgetRow {
    /// `None` in the first row, which is the whole step.
    pub phase: Option<String>,
    pub total_ns: u64,
    pub compute_ns: u64,
    pub transfer_ns: u64,
    pub wait_ns: u64,
    pub unsplit_ns: u64,
    pub copy_ns: u64,
    pub idle_ns: u64,
    /// Standard errors, which a single step does not have.
    pub total_error_ns: Option<u64>,
    // The rest is only in the first row.
    /// How many steady steps there are; 0 if the budget is of the whole run.
    pub steps: Option<u64>,
    /// The family of ranges that they are.
    pub step_name: Option<String>,
    pub median_ns: Option<u64>,
    pub median_error_ns: Option<u64>,
    pub trend_error_ns: Option<u64>,
    pub compute_error_ns: Option<u64>,
    pub transfer_error_ns: Option<u64>,
    pub wait_error_ns: Option<u64>,
    pub unsplit_error_ns: Option<u64>,
    pub copy_error_ns: Option<u64>,
    pub idle_error_ns: Option<u64>,
    /// The time before the first steady step.
    pub start_up_ns: Option<u64>,
    /// The time in steps that are in no budget, for each step that is.
    pub unjudged_ns: Option<u64>,
}

impl BudgetRow {
    pub(crate) fn parts(&self) -> [u64; 6] {
        [self.compute_ns, self.transfer_ns, self.wait_ns, self.unsplit_ns, self.copy_ns, self.idle_ns]
    }

    pub(crate) fn part_errors(&self) -> [Option<u64>; 6] {
        [
            self.compute_error_ns,
            self.transfer_error_ns,
            self.wait_error_ns,
            self.unsplit_error_ns,
            self.copy_error_ns,
            self.idle_error_ns,
        ]
    }
}

/// One step of one GPU.
#[derive(Clone, Debug, Deserialize)]
#[non_exhaustive]
pub struct StepRow {
    pub rank: Option<u64>,
    pub host: String,
    pub pid: i64,
    pub gpu: u64,
    pub step: u64,
    pub name: String,
    pub is_steady: bool,
    pub start_ns: u64,
    pub total_ns: u64,
    pub compute_ns: u64,
    pub transfer_ns: u64,
    pub wait_ns: u64,
    pub unsplit_ns: u64,
    pub copy_ns: u64,
    pub idle_ns: u64,
}

/// What changed from one run to another.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Comparison {
    /// The change of the step and its cause, for people.
    pub text: String,
    /// Where the runs differ otherwise, and what qualifies the result.
    pub notes: Vec<String>,
    /// The step, and then by falling change.
    pub rows: Vec<ComparisonRow>,
    pub gate: Gate,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[non_exhaustive]
pub struct ComparisonRow {
    /// `step`, `part`, `phase` or `kernel`.
    pub kind: String,
    pub name: String,
    pub base_ns: u64,
    pub new_ns: u64,
    /// `None` where the scatter is not known.
    pub is_significant: Option<bool>,
}

impl ComparisonRow {
    pub fn change_ns(&self) -> i64 {
        self.new_ns.wrapping_sub(self.base_ns) as i64
    }
}

#[derive(Clone, Debug, Deserialize)]
#[non_exhaustive]
pub struct Finding {
    pub kind: String,
    /// These four are of the one that is most at fault.
    pub rank: Option<u64>,
    pub host: Option<String>,
    pub pid: Option<i64>,
    pub gpu: Option<u64>,
    #[serde(default)]
    pub ranks: Vec<u64>,
    #[serde(default)]
    pub cost_ns: u64,
    pub since: Option<String>,
    pub range: Option<String>,
    pub text: String,
    pub command: String,
    pub estimated_bytes: u64,
    pub run: Option<u64>,
}

#[derive(Clone, Debug, Deserialize)]
#[non_exhaustive]
pub struct GpuRow {
    pub rank: Option<u64>,
    pub host: String,
    pub pid: i64,
    pub gpu: u64,
    pub gpu_name: String,
    pub span_ns: u64,
    pub compute_ns: u64,
    pub exposed_comm_ns: u64,
    pub exposed_copy_ns: u64,
    pub idle_ns: u64,
    #[serde(default)]
    pub transfer_ns: u64,
    #[serde(default)]
    pub wait_ns: u64,
    #[serde(default)]
    pub unsplit_ns: u64,
    pub gpu_model: Option<String>,
    pub run: Option<u64>,
}

/// All kernels, calls or copies of one name.
#[derive(Clone, Debug, Deserialize)]
#[non_exhaustive]
pub struct NameRow {
    pub name: String,
    pub calls: u64,
    pub total_ns: u128,
    pub percent: f64,
    pub mean_ns: f64,
    pub min_ns: u64,
    pub max_ns: u64,
    pub stddev_ns: f64,
    pub least_rank: Option<u64>,
    pub least_total_ns: u128,
    pub most_rank: Option<u64>,
    pub most_total_ns: u128,
    pub imbalance: Option<f64>,
    /// Only for kernels that compute in the steady steps.
    pub step_ns: Option<u64>,
    pub step_error_ns: Option<u64>,
    /// Only for copies.
    pub bytes: Option<u128>,
    pub bytes_per_second: Option<f64>,
}

/// All ranges whose texts differ only in their numbers.
#[derive(Clone, Debug, Deserialize)]
#[non_exhaustive]
pub struct RangeRow {
    pub name: String,
    pub count: u64,
    pub host_ns: u128,
    pub self_ns: Option<u128>,
    pub gpu_ns: u128,
    pub compute_ns: u128,
    pub comm_ns: u128,
    pub copy_ns: u128,
    pub median_ns: u64,
    pub median_is_exact: bool,
    pub slowest: String,
    pub slowest_ns: u64,
    pub slowest_rank: Option<u64>,
    pub imbalance: Option<f64>,
    pub most_rank: Option<u64>,
}
