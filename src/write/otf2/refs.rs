//! How we number OTF2's references: from 0 on each location in its events, and densely in the definitions.

use otf2_writer::{AttributeRef, CommRef, LocationRef, MetricRef, RegionRef, RmaWinRef, StringRef};

use crate::model::ProcessId;
use crate::support::id::impl_id;

impl_id!(StringRef, RegionRef, AttributeRef, MetricRef, CommRef);

/// A location's events refer to one window, which its mapping table maps to the window of its process.
pub const PROCESS_WINDOW: RmaWinRef = RmaWinRef(0);

/// A dense reference needs the lane counts of all earlier processes, which a worker cannot wait for. Provisional
/// references are far larger than any dense one, so the two never clash.
pub fn provisional_location(process: ProcessId, number: usize) -> LocationRef {
    LocationRef(((u64::from(process.0) + 1) << 32) + number as u64)
}
