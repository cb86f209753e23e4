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
mod api;
mod model;
mod plan;
mod read;
mod run;
mod support;
mod timeline;
mod write;

pub use api::{Account, ClockFit, ClockShift, Clocks, Coalescing, ListedGpu, ListedProcess, Listing};
pub use api::{Additions, AgentIndex, Alignment, Annotations, Bound, Edges, GroupBy, IdSet, KernelNames};
pub use api::{Level, Observer};
pub use api::{Options, RangeNames, Selection, Summary, SummaryFormat, SummaryTable, TrackNames};
pub use api::{Output, ProcessReport, Report, Skipped};
pub use model::{Anomaly, RowCounts, RowKind};
pub use run::Team;
pub use run::{Converter, convert};

/// What the program in this package shares with the library. Not a promise to anyone else.
#[doc(hidden)]
pub mod internal {
    pub use crate::api::parse_duration;
    pub use crate::read::{sqlite_version, use_fast_allocator_in_sqlite};
    pub use crate::run::{SMALLEST_MEMORY_LIMIT, own_status};
    pub use crate::support::placeholders::expand_placeholders;
    pub use crate::support::text::{counted, duration, escaped, listed, printable, shown};
    pub use crate::write::staging::STANDARD_OUTPUT;
    pub use crate::write::{claims_path, writes_to_standard_output};
}
