//! Writes timelines as a Perfetto trace of TrackEvent packets.
//!
//! A trace is a plain concatenation of packets, and each process has a sequence of its own. So lanes are
//! encoded in parallel into a [`Spool`] on disk, and its pieces are then copied to the file in order.

mod descriptors;
mod events;
mod identity;
mod proto;
mod spool;

pub use events::ProcessWriter;
pub use identity::Identity;
pub use spool::{Pieces, Spool};
