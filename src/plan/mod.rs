//! The decisions that span processes: who they are, their order, their clocks and what is kept of each.
//! Only `prescan/` and `exchanges/scan.rs` read rows, on the task that holds them. The rest runs on the leader.
//!
//! A [`Job`] has its ranks. With what the prescan found it becomes a [`PrescannedJob`], with its clocks an
//! [`AlignedJob`], and from that follows the [`Plan`].

mod clock_fit;
mod clocks;
mod collective_labels;
pub mod collectives;
mod conversion_plan;
pub mod exchanges;
mod job;
mod job_fit;
mod job_process;
mod listing;
mod log_placements;
mod logged_dependencies;
mod marker_fit;
mod named_ranges;
pub mod prescan;
mod prescan_requests;
mod prescanned_job;
mod ranks;
mod runs;
mod selection_check;
mod wall_clocks;
mod window;

pub use clocks::AlignedJob;
pub use conversion_plan::{Assignment, JobSettings, Plan};
pub use job::Job;
pub use job_fit::{fit_job, study_communication};
pub use job_process::{JobProcess, ProcessAddress, RecordsByProcess, by_task};
pub use listing::listing;
pub use prescan_requests::prescan_requests;
pub use prescanned_job::PrescannedJob;
pub use ranks::rank_variables;
pub use selection_check::check_matches;
