//! What a prescan found.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use super::range_search::RangeMatches;
use super::row_counts::ListedRows;
use crate::model::Extent;
use crate::model::naming::FamilyCounts;

/// Of one process. What was not asked for is empty.
#[derive(Default, Serialize, Deserialize)]
pub struct Prescan {
    pub extent: Extent,
    pub contents: ListedRows,
    /// For each named range that was asked for, one for each way to understand its name.
    pub range_matches: Vec<Vec<RangeMatches>>,
}

/// What is much the same in every process, and so is only kept for all together.
#[derive(Default, Serialize, Deserialize)]
pub struct PrescanNames {
    /// Of ranges and marks.
    pub families: FamilyCounts,
    pub kernel_names: BTreeSet<String>,
}

impl PrescanNames {
    pub fn merge(&mut self, mut other: Self) {
        self.families.merge(&other.families);
        self.kernel_names.append(&mut other.kernel_names);
    }
}
