//! The prescan: a reading of only what the plan needs, before anything is converted.
//!
//! A prescan builds no tracks, and its times are as recorded.

mod operations;
mod range_search;
mod repeated_events;
mod request;
mod result;
mod row_counts;
mod scan;
mod worker;

pub use operations::{Depth, OperationRequest, ProcessOperations, scan_operations};
pub use range_search::{RangeMatch, RangeMatches};
pub use request::{NamedRange, PrescanRequest, RangeUse};
pub use result::{Prescan, PrescanNames};
pub use scan::prescan;
