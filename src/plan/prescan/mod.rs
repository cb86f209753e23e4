//! The first look: a reading of only what the plan needs, before anything is converted.
//!
//! It is taken once however many options need it, and packs no lanes. Its times are as recorded.

mod range_search;
mod request;
mod result;
mod row_counts;
mod scan;
mod worker;

pub use range_search::{Hit, Sighting};
pub use request::{Landmark, Motive, Questions};
pub use result::{Look, SharedLook};
pub use scan::take;
