//! Matches the messages and collectives of the recorder's logs by MPI's rules, with nothing inferred.
//!
//! Each task reads its logs into [`End`](end::End)s, which it sorts by their keys (`scan.rs`). The leader merges them, so
//! that the ends of one exchange come together, and keeps those that match as [`Exchanges`]. From those follow the
//! dependencies for the clocks and, once the plan is made, a link for each event of a call (`links.rs`). Whatever grows with
//! the calls is kept as records that can spill.

mod dependencies;
mod end;
mod link_counts;
mod links;
mod logs;
mod matched;
mod matching;
mod remarks;
mod scan;
mod verdict;

pub use link_counts::LinkCounts;
pub use links::{KeptCalls, Placement, PlannedExchanges};
pub use logs::Logs;
pub use matched::Exchanges;
pub use scan::{LogFacts, scan_log};
