//! A quantity that changes over time on one agent.

use serde::{Deserialize, Serialize};

use super::name_id::NameId;
use crate::support::id::id;

id!(SeriesId);

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Series {
    pub name: NameId,
    pub unit: NameId,
    pub value_mode: ValueMode,
}

/// What a value means.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum ValueMode {
    /// The level at that moment.
    Point,
    /// The level until the next value.
    Step,
    /// The total so far.
    Total,
    /// The change since the last value.
    Change,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub enum SeriesOrigin {
    /// The values were recorded as samples.
    Sampled,
    /// The values are derived from the counters of kernels.
    Dispatch,
    /// The values are derived from allocations and frees. Only these are whole numbers.
    Memory,
    /// The values are derived from the times of kernels and copies.
    Busy,
}
