//! The decisions that span processes: who they are, their order, their clocks and what is kept of each.
//! Nothing here reads rows or files.
//!
//! A [`Roster`] asks each process its questions. With the answers it becomes a [`Looked`] job, that gets
//! its clocks and becomes an [`Aligned`] one, and from that follows the [`Plan`].

mod clock_fit;
mod clocks;
mod collective_labels;
pub mod collectives;
mod conversion_plan;
mod job;
mod job_process;
mod listing;
mod named_ranges;
pub mod prescan;
mod prescan_requests;
mod prescanned_job;
mod ranks;
mod seat;
mod selection_check;
mod window;

pub use clocks::Aligned;
pub use conversion_plan::{Assignment, Plan, Terms};
pub use job::Roster;
pub use job_process::{Address, Member, by_task};
pub use listing::listing;
pub use prescan_requests::questions;
pub use prescanned_job::Looked;
pub use ranks::rank_variables;
pub use seat::Seat;
pub use selection_check::check_matches;
