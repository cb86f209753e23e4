//! What a caller of the library hands in and gets back, with the checks on options and the definitions of the summary's
//! tables. `docs/command.md` describes each option as a flag.

mod check;
mod gate;
mod id_set;
mod listing;
mod observer;
mod options;
mod report;
mod selection;
mod summary;

pub use check::SMALLEST_MEMORY_LIMIT;
pub use gate::{Change, Comparison, Gate, Verdict};
pub use id_set::IdSet;
pub use listing::{ListedGpu, ListedProcess, Listing};
pub use observer::{Level, Observer, Remark, Remarks};
pub use options::{Additions, Alignment, Annotations, GroupBy, KernelNames, Options, RangeNames, TrackNames};
pub use report::{
    Account, ClockFit, ClockShift, Clocks, Coalescing, ExchangeCounts, Output, ProcessReport, REPORT_VERSION,
    Report, Skipped,
};
pub use selection::{Bound, Edges, Selection};
pub use summary::{
    Audience, BudgetRow, Cell, ComparisonRow, Condition, EfficiencyRow, Fills, Finding, GpuRow, GroupRow,
    MessageRow, MpiRow, NameRow, OUTSIDE_PHASES, RangeRow, RunRow, SUMMARY_VERSION, Sheet, StepRow, Summary,
    SummaryFormat, SummaryOptions, SummaryTable, Table,
};
