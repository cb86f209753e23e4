//! Converts AMD GPU profiles (rocPD, rpd and PyTorch's) to OTF2 and Perfetto traces: [`Options`] in, a [`Report`] out.
//!
//! ```no_run
//! let mut options = rocpd2otf2::Options::default();
//! options.inputs.push("run.db".into());
//! options.otf2 = Some("traces.otf2".into());
//! let report = rocpd2otf2::convert(&options)?;
//! println!("{} rows", report.account.rows.written);
//! # Ok::<(), rocpd2otf2::Error>(())
//! ```
//!
//! [`summarize`] says where the time went, and [`compare`] what changed. [`Converter`] adds progress, stopping,
//! listing and MPI. An [`Error`] has a kind, and names the options that may help. `docs/design.md` explains the inside.

mod analysis;
mod api;
mod model;
mod plan;
mod read;
mod run;
mod support;
mod timeline;
mod write;

pub use api::{
    Account, ClockFit, ClockShift, Clocks, Coalescing, ExchangeCounts, Output, ProcessReport, Report, Skipped,
};
pub use api::{Additions, Alignment, Annotations, GroupBy, KernelNames, Options, RangeNames, TrackNames};
pub use api::{Bound, Edges, IdSet, Level, ListedGpu, ListedProcess, Listing, Observer, Selection};
pub use api::{BudgetRow, Comparison, ComparisonRow, Gate, RunRow, StepRow, Verdict};
pub use api::{
    EfficiencyRow, Finding, GpuRow, GroupRow, MessageRow, MpiRow, NameRow, RangeRow, Summary, SummaryFormat,
    SummaryOptions, SummaryTable,
};
pub use model::{AgentIndex, Anomaly, RowCounts, RowKind};
pub use run::{Converter, Team, compare, convert, summarize};
pub use support::error::{Error, ErrorKind};
pub use support::remedy::Remedy;

/// What the program in this package shares with the library. It is no promise to anyone else.
#[doc(hidden)]
pub mod internal {
    pub use crate::read::{sqlite_version, use_fast_allocator_in_sqlite};
    pub use crate::support::duration::{duration, exact_duration, parse_duration};
    pub use crate::support::paths::{STANDARD_OUTPUT, with_ending};
    pub use crate::support::placeholders::expand_placeholders;
    pub use crate::support::system::process_status;
    pub use crate::support::text::{counted, escaped, listed, printable, shown};
    pub use crate::write::{claims_path, writes_to_standard_output};
}
