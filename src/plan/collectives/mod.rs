//! Says which operations of a job's processes are one collective, or one send with its receive, and turns that into
//! dependencies for the clock fit.
//!
//! What was recorded comes first (`by_record`). Other operations form a group only if, over the whole recording, they keep
//! one order, none ends before another has begun, and their ends do not show them to be independent (`grouping`).
//! Broadcasts and the like then get their place by order (`by_order`). `docs/clocks.md` explains it.

mod by_order;
mod by_peers;
mod by_record;
mod classes;
mod coupling;
mod doubt;
mod first_guess;
mod grouping;
mod guessed_link;
mod host_clocks;
mod logged;
mod matcher;
mod matching;
mod pairing;
mod participant;
mod refusal;
mod repeated_moments;
mod sequences;
#[cfg(test)]
mod tests;
mod verdict;

pub use host_clocks::{Basis, ClockEvidence, FittedClock, HostRecording};
pub use logged::Logged;
pub use matcher::find_collectives;
pub use matching::{Collective, Ground, Matching};
pub use participant::{Channel, Member, OnAxis, Operation, Participant, RecordedCall, RecordedGroup};
pub use refusal::Refusal;
pub use verdict::FEWEST_OPERATIONS;
