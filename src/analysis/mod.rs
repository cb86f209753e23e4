//! Where the time of a job went, and which part of it to open. The summary and the page both show this.
//!
//! An [`Analyst`] makes a [`ProcessProfile`] of each process, in which every instant of a GPU belongs to one [`Part`]
//! and has a cause. A `JobBudget` puts the GPUs' steps side by side. `Groups` are the GPUs that are peers. A `replay` of their
//! dependencies says who waits for whom and prices the findings, and a comparison subtracts two budgets. The [`Overview`] holds the results.

mod analysed_process;
mod analyst;
mod budget_parts;
mod budget_text;
mod comparison;
mod devices;
mod efficiency;
mod findings;
mod grid;
mod groups;
mod job_budget;
mod notes;
mod overview;
mod per_process;
mod replay;
mod runs;
mod step_scatter;
mod step_table;
pub mod suggested_commands;
mod tables;
pub mod units;

pub use analysed_process::AnalysedProcess;
pub use analyst::Analyst;
pub use budget_parts::{MeanParts, Part};
pub use comparison::compare;
pub use findings::Finding;
pub use grid::Grid;
pub use overview::Overview;
pub use per_process::{FULL, GpuProfile, NameTotals, PROCESS_BYTES, ProcessProfile};
pub use step_table::{StepCell, StepColumn, StepTable};
pub use tables::Excerpt;
