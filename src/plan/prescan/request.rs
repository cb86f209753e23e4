//! What the prescan of one process must answer, and so what it must read.

use serde::{Deserialize, Serialize};

use crate::model::naming::{Pick, RangeName};
use crate::read::{RowChoice, RowRequest};

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct PrescanRequest {
    /// Whether to find the times of the first and the last event.
    pub extent: bool,
    /// Whether to count all that `--list` shows.
    pub contents: bool,
    pub kernel_names: bool,
    pub named_ranges: Vec<NamedRange>,
}

/// A range or mark that the user named.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct NamedRange {
    pub typed: String,
    pub used_for: RangeUse,
}

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
pub enum RangeUse {
    /// For alignment, a call of that name will do too.
    Alignment,
    Bound,
    Range,
}

impl NamedRange {
    /// Whether the answer depends on the work that the range caused.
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

    pub(super) fn wanted(&self) -> RowRequest {
        let is_about_all_rows = self.contents || self.credits_ranges();
        let links_and_texts = self.contents || !self.named_ranges.is_empty();
        let otherwise = if self.extent { RowChoice::Outermost } else { RowChoice::Nothing };
        RowRequest {
            kernels: if is_about_all_rows || self.kernel_names { RowChoice::All } else { otherwise },
            regions: if is_about_all_rows || links_and_texts { RowChoice::All } else { otherwise },
            // Marks are among the other rows.
            other_rows: is_about_all_rows || self.extent || !self.named_ranges.is_empty(),
            links_and_texts,
            ..RowRequest::links_of(otherwise, otherwise)
        }
    }
}
