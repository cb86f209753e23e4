//! What a prescan found.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use super::range_search::RangeMatches;
use super::row_counts::ListedRows;
use crate::model::Extent;
use crate::model::naming::FamilyCounts;

/// What the prescan of one process found. Whatever was not asked for is empty.
#[derive(Default, Serialize, Deserialize)]
pub struct Prescan {
    pub extent: Extent,
    pub contents: ListedRows,
    /// The matches by named range, and then by interpretation of its name.
    pub range_matches: Vec<Vec<RangeMatches>>,
}

/// Names are much the same in every process, so they are only kept for the job as a whole.
#[derive(Default, Serialize, Deserialize)]
pub struct PrescanNames {
    /// The families of the names of ranges and marks.
    pub families: FamilyCounts,
    pub kernel_names: BTreeSet<String>,
}

impl PrescanNames {
    pub fn merge(&mut self, mut other: Self) {
        self.families.merge(&other.families);
        self.kernel_names.append(&mut other.kernel_names);
    }
}
