//! Where the time of a job went, and which part of it to open. The summary and the page both show this.
//!
//! An [`Analyst`] makes a [`ProcessProfile`] of each process, and an [`Overview`] of all digests has the tables and the
//! findings.

mod analyst;
mod command;
mod durations;
mod findings;
mod grid;
mod input_words;
mod invocation;
mod median;
mod notes;
mod overview;
mod participant;
mod profile;
pub mod shell;
mod step_table;
mod table;
mod tables;
pub mod units;

pub use analyst::Analyst;
pub use command::is_host_nameable;
pub use findings::{Finding, FindingKind};
pub use grid::Grid;
pub use median::median;
pub use overview::Overview;
pub use participant::AnalysedProcess;
pub use profile::{FULL, GpuTime, NameTotals, PROCESS_BYTES, ProcessProfile, StepGroup};
pub use step_table::StepTable;
pub use table::{Cell, Sheet};
