//! The decisions that span processes: who they are, their order, their clocks and what is kept of each.
//! Nothing here reads rows or files.
//!
//! A [`Roster`] asks each process its questions. With the answers it becomes a [`Looked`] job, that gets
//! its clocks and becomes an [`Aligned`] one, and from that follows the [`Plan`].

mod clocks;
mod fit;
mod landmarks;
mod listing;
mod looked;
mod matches;
mod member;
mod memberships;
mod plan;
mod questions;
mod ranks;
mod roster;
mod seat;
mod window;

pub use clocks::Aligned;
pub use listing::listing;
pub use looked::Looked;
pub use matches::check_matches;
pub use member::{Address, Member, by_task};
pub use plan::{Assignment, Plan, Terms};
pub use questions::questions;
pub use ranks::rank_variables;
pub use roster::Roster;
pub use seat::Seat;
