//! What became of the rows of a process, and what they held that a user might select.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::AddAssign;

use serde::{Deserialize, Serialize};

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

/// `read` is always the sum of the other three.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct RowCounts {
    pub read: u64,
    pub written: u64,
    /// Outside the selection.
    pub filtered: u64,
    /// Unusable, and counted under an anomaly.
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

/// The smallest and largest of some numbers.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Extent {
    first: u64,
    last: u64,
}

impl Default for Extent {
    fn default() -> Self {
        Self { first: u64::MAX, last: 0 }
    }
}

impl Extent {
    #[inline]
    pub fn cover(&mut self, first: u64, last: u64) {
        (self.first, self.last) = (self.first.min(first), self.last.max(last));
    }

    pub fn merge(&mut self, other: Self) {
        self.cover(other.first, other.last);
    }

    pub fn get(self) -> Option<(u64, u64)> {
        (self.first <= self.last).then_some((self.first, self.last))
    }
}

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Tally {
    pub kinds: BTreeMap<RowKind, RowCounts>,
    /// Rows read, by category.
    pub categories: BTreeMap<String, u64>,
    /// The times of all usable rows, selected or not.
    pub recorded: Extent,
    /// The times of everything in the timeline but memory in use, which not every format takes.
    pub written: Extent,
    pub memory_points: Extent,
    pub dispatch_ids: Extent,
    /// Whether any row passed each of these filters, taken alone.
    pub matched_kernels: bool,
    pub matched_dispatches: bool,
    pub matched_gpus: bool,
    /// A few of the kernels that `--kernels` refused.
    pub refused_kernels: BTreeSet<String>,
    /// How often each GPU is involved in a row, by name.
    pub gpus: BTreeMap<String, u64>,
}

impl Tally {
    pub fn rows(&self) -> RowCounts {
        let mut total = RowCounts::default();
        self.kinds.values().for_each(|counts| total += *counts);
        total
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
        for (category, rows) in &other.categories {
            *self.categories.entry(category.clone()).or_default() += rows;
        }
        self.recorded.merge(other.recorded);
        self.written.merge(other.written);
        self.memory_points.merge(other.memory_points);
        self.dispatch_ids.merge(other.dispatch_ids);
        self.matched_kernels |= other.matched_kernels;
        self.matched_dispatches |= other.matched_dispatches;
        self.matched_gpus |= other.matched_gpus;
        other.refused_kernels.iter().for_each(|name| self.refuse_kernel(name.clone()));
        other.gpus.iter().for_each(|(gpu, rows)| *self.gpus.entry(gpu.clone()).or_default() += rows);
    }
}
