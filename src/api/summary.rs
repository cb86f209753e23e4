//! The summary as data. `docs/summary.md` describes each field.

use std::fs::File;
use std::io::BufReader;
use std::path::Path;

use anyhow::Context;
use serde::Deserialize;

use crate::support::error::{Error, ErrorKind, OrKind};
use crate::support::text::shown;

/// A table that was not asked for is empty.
#[derive(Clone, Debug, Deserialize)]
#[non_exhaustive]
pub struct Summary {
    pub summary_version: u32,
    pub notes: Vec<String>,
    #[serde(default)]
    pub findings: Vec<Finding>,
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
        let read = || anyhow::Ok(serde_json::from_reader(BufReader::new(File::open(path)?))?);
        read().with_context(|| format!("cannot read the summary {}", shown(path))).or_kind(ErrorKind::Input)
    }
}

#[derive(Clone, Debug, Deserialize)]
#[non_exhaustive]
pub struct Finding {
    pub kind: String,
    pub rank: Option<u64>,
    pub host: String,
    pub pid: i64,
    pub since: Option<String>,
    pub range: Option<String>,
    pub text: String,
    pub command: String,
    pub estimated_bytes: u64,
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
    /// Only for copies.
    pub bytes: Option<u128>,
    pub bytes_per_second: Option<f64>,
}

/// All ranges whose texts differ only in a number.
#[derive(Clone, Debug, Deserialize)]
#[non_exhaustive]
pub struct RangeRow {
    pub name: String,
    pub count: u64,
    pub host_ns: u128,
    pub gpu_ns: u128,
    pub compute_ns: u128,
    pub comm_ns: u128,
    pub copy_ns: u128,
    pub median_ns: u64,
    pub median_is_exact: bool,
    pub slowest: String,
    pub slowest_ns: u64,
    pub slowest_rank: Option<u64>,
}
