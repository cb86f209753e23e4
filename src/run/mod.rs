//! Runs the steps of a conversion. It starts the worker threads, and only it knows MPI.
//!
//! Every task runs the same steps: its `Worker` reads the files that the task was given, and the first task, the leader,
//! decides whatever depends on all files. What only the leader has is held in a `LeaderOnly`, and each decision takes
//! what the one before left. Without MPI there is one task, which does both.

mod converter;
mod exchanges;
mod file_assignment;
mod input_log;
#[cfg(feature = "mpi")]
mod mpi;
mod output_stages;
mod prepare_job;
mod progress;
mod record_transport;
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
