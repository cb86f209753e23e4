//! What the prescan of one process must answer, and so what it must read.

use serde::{Deserialize, Serialize};

use crate::model::naming::{Pick, RangeName, is_rccl_kernel};
use crate::model::{mpi_function, role_of_communication};
use crate::read::{RowChoice, RowRequest};

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct PrescanRequest {
    /// The times of the first and the last event.
    pub extent: bool,
    /// All that `--list` shows.
    pub contents: bool,
    pub kernel_names: bool,
    pub named_ranges: Vec<NamedRange>,
    /// RCCL's kernels and MPI's blocking collectives.
    pub operations: bool,
    /// What each of those kernels does, from its call.
    pub patterns: bool,
}

/// A range or mark that the user named.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct NamedRange {
    pub typed: String,
    pub used_for: RangeUse,
}

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
pub enum RangeUse {
    /// For this, a call of that name will do too.
    Alignment,
    Bound,
    Range,
}

impl NamedRange {
    /// Whether the answer depends on the work that it caused.
    fn needs_work(&self) -> bool {
        self.used_for == RangeUse::Range
            || RangeName::interpretations(&self.typed).iter().any(|name| name.pick == Pick::Slowest)
    }
}

impl PrescanRequest {
    pub fn is_empty(&self) -> bool {
        *self == Self::default()
    }

    pub(super) fn credits_ranges(&self) -> bool {
        self.named_ranges.iter().any(NamedRange::needs_work)
    }

    fn named(&self, is_chosen: fn(&str) -> bool) -> RowChoice {
        if self.extent { RowChoice::All } else { RowChoice::Named(is_chosen) }
    }

    pub(super) fn wanted(&self) -> RowRequest {
        let is_about_all_rows = self.contents || self.credits_ranges();
        let links_and_texts = self.contents || self.patterns || !self.named_ranges.is_empty();
        let otherwise = if self.extent { RowChoice::Outermost } else { RowChoice::Nothing };
        RowRequest {
            kernels: match () {
                () if is_about_all_rows || self.kernel_names => RowChoice::All,
                () if self.operations => self.named(is_rccl_kernel),
                () => otherwise,
            },
            regions: match () {
                () if is_about_all_rows || links_and_texts => RowChoice::All,

                () if self.operations => self.named(is_mpi_collective),
                () => otherwise,
            },
            // Marks are among them.
            other_rows: is_about_all_rows || self.extent || !self.named_ranges.is_empty(),
            links_and_texts,
            details: false,
            arguments: false,
            kernel_range_texts: false,
            source_ids: false,
        }
    }
}

fn is_mpi_collective(name: &str) -> bool {
    mpi_function(name).is_some() && role_of_communication(name).is_some_and(|role| role.is_collective())
}
