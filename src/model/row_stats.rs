//! What became of the rows of a process, and what they held that a user might select.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::AddAssign;

use serde::{Deserialize, Serialize};

use super::interval::Extent;

/// How many kernel names to offer when `--kernels` matches none.
const KERNEL_EXAMPLES: usize = 8;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum RowKind {
    Call,
    Range,
    Mark,
    Kernel,
    Copy,
    /// Allocations and frees.
    Allocation,
    GraphLaunch,
    HipEvent,
    KfdEvent,
    /// A counter sample.
    Sample,
}

impl RowKind {
    /// The singular and the plural of the kind's name.
    pub(crate) fn nouns(self) -> (&'static str, &'static str) {
        match self {
            Self::Call => ("API call", "API calls"),
            Self::Range => ("range", "ranges"),
            Self::Mark => ("mark", "marks"),
            Self::Kernel => ("kernel", "kernels"),
            Self::Copy => ("copy", "copies"),
            Self::Allocation => ("allocation or free", "allocations and frees"),
            Self::GraphLaunch => ("graph launch", "graph launches"),
            Self::HipEvent => ("HIP event", "HIP events"),
            Self::KfdEvent => ("KFD event", "KFD events"),
            Self::Sample => ("counter sample", "counter samples"),
        }
    }

    /// Returns a text like `1 kernel` or `2,000 kernels`.
    pub fn counted(self, count: u64) -> String {
        let (one, many) = self.nouns();
        crate::support::text::counted(count, one, many)
    }
}

/// `read` is always the sum of the other three.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct RowCounts {
    pub read: u64,
    pub written: u64,
    /// The rows outside the selection.
    pub filtered: u64,
    /// The rows that are unusable. Each is also counted under an anomaly.
    pub left_out: u64,
}

impl AddAssign for RowCounts {
    fn add_assign(&mut self, other: Self) {
        self.read += other.read;
        self.written += other.written;
        self.filtered += other.filtered;
        self.left_out += other.left_out;
    }
}

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct RowStats {
    pub kinds: BTreeMap<RowKind, RowCounts>,
    /// See [`Inventory::other_events`](super::Inventory::other_events).
    pub other_events: BTreeMap<String, u64>,
    pub categories: BTreeSet<String>,
    /// The times of all usable rows, selected or not.
    pub recorded: Extent,
    /// Spans that mirror rows, like projected ranges.
    pub derived_spans: u64,
    /// GPU work that was launched inside the window, and how much of that ran outside it.
    pub launched_in_window: u64,
    pub launched_but_outside: u64,
    /// GPU work that ran during the ranges of `--range`, and of which no launch is recorded.
    pub without_launch: u64,
    /// The number of written ranges whose names `--range-names short` would shorten.
    pub shortenable_ranges: u64,
    pub dispatch_ids: Extent,
    /// Whether any row passed each of these filters, taken alone.
    pub matched_kernels: bool,
    pub matched_dispatches: bool,
    pub matched_gpus: bool,
    /// A few of the kernels that `--kernels` refused.
    pub refused_kernels: BTreeSet<String>,
    /// The names of the GPUs that have rows.
    pub gpus: BTreeSet<String>,
}

impl RowStats {
    /// Counts the written ranges and marks, each of which may have a different name.
    pub fn rows_with_texts(&self) -> u64 {
        [RowKind::Range, RowKind::Mark]
            .iter()
            .filter_map(|kind| self.kinds.get(kind))
            .map(|rows| rows.written)
            .sum()
    }

    pub fn rows(&self) -> RowCounts {
        let mut total = RowCounts::default();
        self.kinds.values().for_each(|counts| total += *counts);
        total
    }

    pub fn add_other_events(&mut self, name: &str, kind: Option<RowKind>, count: u64) {
        if count > 0 {
            *self.other_events.entry(name.into()).or_default() += count;
        }
        if let Some(kind) = kind.filter(|_| count > 0) {
            *self.kinds.entry(kind).or_default() +=
                RowCounts { read: count, filtered: count, ..RowCounts::default() };
        }
    }

    pub fn refuse_kernel(&mut self, name: String) {
        self.refused_kernels.insert(name);
        if self.refused_kernels.len() > KERNEL_EXAMPLES {
            self.refused_kernels.pop_last();
        }
    }

    pub fn merge(&mut self, other: &Self) {
        for (kind, counts) in &other.kinds {
            *self.kinds.entry(*kind).or_default() += *counts;
        }
        self.categories.extend(other.categories.iter().cloned());
        self.recorded.merge(other.recorded);
        self.derived_spans += other.derived_spans;
        self.launched_in_window += other.launched_in_window;
        self.launched_but_outside += other.launched_but_outside;
        self.without_launch += other.without_launch;
        self.shortenable_ranges += other.shortenable_ranges;
        self.dispatch_ids.merge(other.dispatch_ids);
        self.matched_kernels |= other.matched_kernels;
        self.matched_dispatches |= other.matched_dispatches;
        self.matched_gpus |= other.matched_gpus;
        other.refused_kernels.iter().for_each(|name| self.refuse_kernel(name.clone()));
        self.gpus.extend(other.gpus.iter().cloned());
    }
}
