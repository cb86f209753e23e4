//! Infers which operations of a job's processes are one collective, and from those the hosts' clocks.
//!
//! Nothing records communicators. What identifies a collective is that its members start when each is
//! ready and end together, again and again. `docs/clocks.md` explains the method.
//!
//! Inside this folder a time is an `f64` of nanoseconds from a nearby origin, which is exact for 104 days.

mod adjustment;
mod agreement;
mod find;
mod fit;
mod grouping;
mod handover;
mod kinds;
mod line;
mod link;
mod network;
mod operation;
mod pool;
mod recurrence;
#[cfg(test)]
mod scenarios;
mod search;
mod sighting;
#[cfg(test)]
mod simulation;
mod slew;
mod statistics;
#[cfg(test)]
mod tests;
mod verdict;

pub use find::find_collectives;
pub use fit::fit_clocks;
pub use operation::{HostFit, Operation, Participant, Pattern};
