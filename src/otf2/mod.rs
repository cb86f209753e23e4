//! Writes timelines as an OTF2 archive.
//!
//! Events come first. Each location numbers what it uses from 0, so workers share nothing. The
//! [`Definitions`] are made last, from small summaries, and each location's `.def` file then maps its
//! numbers to theirs, which is what OTF2's mapping tables are for.

mod catalog;
mod definitions;
mod events;
mod handles;
mod local_ids;
mod mappings;
mod record;

pub use catalog::{Catalog, Translation};
pub use definitions::{Definitions, GlobalIds};
pub use events::{ProcessSummary, ProcessWriter};
pub use handles::{Archive, Collective};
pub use mappings::ProcessIds;
