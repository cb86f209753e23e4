//! What a conversion did. As JSON this is `--report`, which `docs/report.md` describes.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::gate::Gate;
use super::summary::{ComparisonRow, Summary};
use crate::model::{Anomaly, RowCounts, RowKind};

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
    /// The sum of the processes' accounts.
    #[serde(flatten)]
    pub account: Account,
    /// The selected processes, in rank order.
    pub processes: Vec<ProcessReport>,
    pub skipped: Vec<Skipped>,
    /// The inputs of which only a part was left, each with what was lost.
    pub salvaged: Vec<Skipped>,
    pub coalesced: Option<Coalescing>,
    /// The change of the step, if the run was compared with another.
    pub comparison: Option<ComparisonRow>,
    /// Decides whether the comparison passes a limit on the slowdown.
    #[serde(skip)]
    pub gate: Option<Gate>,
    /// The summary, on its way to [`summarize`](crate::summarize) or to a comparison.
    #[serde(skip)]
    pub(crate) summary: Option<Summary>,
    /// What became of the messages and the collectives in the recorder's logs. Both are `None` without a log.
    pub messages: Option<ExchangeCounts>,
    pub collectives: Option<ExchangeCounts>,
    pub warnings: Vec<String>,
    pub notes: Vec<String>,
    pub seconds: f64,
}

/// The matching of recorded messages, or of recorded collectives. All inputs count, whether or not they are selected.
#[derive(Clone, Copy, Debug, Default, Serialize)]
#[non_exhaustive]
pub struct ExchangeCounts {
    pub matched: u64,
    /// The matched ones that the traces have.
    pub written: u64,
    // The fields below count what stays unmatched: sends and receives, or the calls of single members.
    /// A rank that takes part has no log among the inputs.
    pub peer_missing: u64,
    /// The peer's log is there, but lacks the other end.
    pub no_counterpart: u64,
    /// The log does not tell its place in MPI's order.
    pub order_unknown: u64,
    /// The logs of its run contradict each other, as those of different runs do.
    pub conflicting_logs: u64,
}

impl ExchangeCounts {
    pub(crate) fn plus(self, other: Self) -> Self {
        Self {
            matched: self.matched + other.matched,
            written: self.written + other.written,
            peer_missing: self.peer_missing + other.peer_missing,
            no_counterpart: self.no_counterpart + other.no_counterpart,
            order_unknown: self.order_unknown + other.order_unknown,
            conflicting_logs: self.conflicting_logs + other.conflicting_logs,
        }
    }
}

/// The written rows that stand in a trace as part of a block.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Coalescing {
    /// Consecutive spans shorter than this were merged.
    pub below_ns: u64,
    pub rows: u64,
    pub blocks: u64,
}

/// What became of some rows.
#[derive(Clone, Debug, Default, Serialize)]
#[non_exhaustive]
pub struct Account {
    pub rows: RowCounts,
    pub rows_by_kind: BTreeMap<RowKind, RowCounts>,
    pub anomalies: BTreeMap<Anomaly, u64>,
    /// How many events of each sort in PyTorch's traces were passed over because the rows already say the same.
    pub other_events: BTreeMap<String, u64>,
}

impl Account {
    pub(crate) fn add(&mut self, other: &Self) {
        self.rows += other.rows;
        for (kind, rows) in &other.rows_by_kind {
            *self.rows_by_kind.entry(*kind).or_default() += *rows;
        }
        for (name, count) in &other.other_events {
            *self.other_events.entry(name.clone()).or_default() += count;
        }
        for (anomaly, count) in &other.anomalies {
            *self.anomalies.entry(*anomaly).or_default() += count;
        }
    }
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
    /// The number of the process's run among the inputs, from 1.
    pub run: usize,
}

#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Output {
    /// `otf2`, `pftrace`, `html` or `summary`.
    pub format: &'static str,
    pub path: String,
    pub bytes: u64,
    /// The number of locations, which only OTF2 has.
    pub locations: Option<u64>,
    /// A sentence for the user; empty if there is nothing to open.
    #[serde(skip)]
    pub how_to_open: String,
}

#[derive(Clone, Debug, Default, Serialize)]
#[non_exhaustive]
pub struct Clocks {
    /// `none`, `start`, `marker`, `collectives`, `events` or `file`.
    pub method: &'static str,
    pub description: String,
    /// A shift for each host of the selected processes, in the order of the hosts' first ranks.
    pub shifts: Vec<ClockShift>,
}

#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct ClockShift {
    pub host: String,
    /// A rank is given only for a file that names no host, and so has a separate clock.
    pub rank: Option<u64>,
    /// The shift at [`ClockFit::clock_origin_ns`], or at every time if the clocks were not fitted.
    pub shift_ns: i64,
    /// `None` unless the clocks were fitted.
    #[serde(flatten)]
    pub fit: Option<ClockFit>,
    /// The run is given only if the inputs hold several, since a host has another correction in each run.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub run: Option<usize>,
}

#[derive(Clone, Debug, Default, Serialize)]
#[non_exhaustive]
pub struct ClockFit {
    /// How fast the shift grows.
    pub drift_ppm: f64,
    /// How far the measurements scatter around the fit. `None` if the host could not be fitted.
    pub residual_ns: Option<u64>,
    /// Two hosts are at most the sum of their bounds apart.
    pub error_bound_ns: Option<u64>,
    /// How many dependencies it shares with other hosts.
    pub matched: u64,
    /// The recorded time from which the drift counts.
    pub clock_origin_ns: u64,
    /// Where no line fits, these are recorded times with what is added to the shift there. It is straight between two.
    pub bend: Vec<(u64, f64)>,
}

/// An input that could not be converted.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Skipped {
    pub file: String,
    /// The cause, and on further lines what can be done.
    pub reason: String,
}

impl Report {
    /// Also escapes the control characters that JSON allows but a terminal would obey.
    pub(crate) fn to_json(&self) -> serde_json::Result<String> {
        Ok(crate::support::text::inert_json(&serde_json::to_string_pretty(self)?) + "\n")
    }
}
