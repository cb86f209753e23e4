//! Converts AMD GPU profiles (rocPD and rpd) to OTF2 and Perfetto traces: [`Options`] in, a [`Report`] out.
//!
//! ```no_run
//! let mut options = rocpd2otf2::Options::default();
//! options.inputs.push("run.db".into());
//! options.otf2 = Some("traces.otf2".into());
//! let report = rocpd2otf2::convert(&options)?;
//! println!("{} rows", report.account.rows.written);
//! # anyhow::Ok(())
//! ```
//!
//! [`Converter`] adds progress, stopping, listing and MPI. `docs/design.md` explains the inside.

mod analysis;
mod cause;
mod collectives;
mod convert;
mod error;
mod id;
mod input;
mod interner;
mod job;
mod look;
mod model;
#[cfg(feature = "mpi")]
mod mpi;
mod naming;
mod observer;
mod options;
mod output;
mod parallel;
mod placeholders;
mod report;
mod salvage;
mod secrets;
mod sink;
mod source;
mod spill;
mod stop;
mod team;
mod timeline;
mod wording;

pub use convert::{Converter, convert};
pub use model::{Anomaly, RowCounts, RowKind};
pub use observer::{Level, Observer};
pub use options::{Additions, AgentIndex, Alignment, Annotations, Bound, Edges, GroupBy, IdSet, KernelNames};
pub use options::{Options, RangeNames, Selection, Summary, SummaryFormat, SummaryTable, TrackNames};
pub use report::{Account, ClockFit, ClockShift, Clocks, Coalescing, ListedGpu, ListedProcess, Listing};
pub use report::{Output, ProcessReport, Report, Skipped};
pub use team::Team;

/// What the program in this package shares with the library. Not a promise to anyone else.
#[doc(hidden)]
pub mod internal {
    pub use crate::convert::{SMALLEST_MEMORY_LIMIT, own_status};
    pub use crate::options::parse_duration;
    pub use crate::output::STANDARD_OUTPUT;
    pub use crate::placeholders::expand_placeholders;
    pub use crate::sink::{claims_path, writes_to_standard_output};
    pub use crate::source::{sqlite_version, use_fast_allocator_in_sqlite};
    pub use crate::wording::{counted, duration, escaped, listed, printable, shown};
}
