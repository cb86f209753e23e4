//! Runs the stages. Only this module starts threads.
//!
//! Every task runs the same steps: its `Worker` reads its own files, and the first task decides what needs
//! all of them. What only that leader has is held in a `LeaderOnly`, and each decision takes what the one before
//! left. Without MPI there is one task, which is both.

mod converter;
mod file_assignment;
mod input_log;
#[cfg(feature = "mpi")]
mod mpi;
mod open_input;
mod output_stages;
mod prepare_job;
mod progress;
mod reporting;
mod resources;
mod size_search;
mod summary;
mod task;
mod task_inputs;
mod team;
mod threads;
mod worker;
mod writing;

pub use converter::{Converter, compare, convert, summarize};
pub use team::Team;
