//! The prescan: a reading of only what the plan needs, before anything is converted.
//!
//! It is done once however many options need it, and packs no lanes. Its times are as recorded.

mod range_search;
mod request;
mod result;
mod row_counts;
mod scan;
mod worker;

pub use range_search::{RangeMatch, RangeMatches};
pub use request::{NamedRange, PrescanRequest, RangeUse};
pub use result::{Prescan, PrescanNames};
pub use scan::prescan;
