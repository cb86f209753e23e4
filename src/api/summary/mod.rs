//! The summary's tables, each defined once. `docs/summary.md` describes every field.
//!
//! A table is a type in `rows.rs`, a line in `tables.rs`, and a [`Fills`] in `analysis/tables/`. The library's
//! [`Summary`], the JSON, the CSV, the text and the page all follow from those three.

mod columns;
mod options;
mod rows;
mod saved;
mod sheet;
mod tables;

pub use columns::{Audience, Cell, Condition};
pub use options::{SummaryFormat, SummaryOptions};
pub use rows::{
    BudgetRow, ComparisonRow, EfficiencyRow, Finding, GpuRow, GroupRow, MessageRow, MpiRow, NameRow,
    OUTSIDE_PHASES, RangeRow, RunRow, StepRow,
};
pub use sheet::{Sheet, Table};
pub use tables::{Fills, SUMMARY_VERSION, Summary, SummaryTable};
