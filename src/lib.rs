//! Converts AMD GPU profiles (rocPD) to OTF2 and Perfetto traces: [`Options`] in, a [`Report`] out.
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

mod collectives;
mod convert;
mod error;
mod input;
mod job;
#[cfg(feature = "mpi")]
mod mpi;
mod naming;
mod observer;
mod options;
mod otf2;
mod output;
mod perfetto;
mod placeholders;
mod report;
mod rocpd;
mod salvage;
mod secrets;
mod spill;
mod stop;
mod team;
mod timeline;
mod wording;

pub use convert::{Converter, convert};
pub use observer::{Level, Observer};
pub use options::{
    Additions, AgentIndex, Alignment, Bound, Edges, GroupBy, IdSet, KernelNames, Options, Selection,
};
pub use report::{
    Account, ClockShift, Clocks, ListedGpu, ListedProcess, Listing, Output, ProcessReport, Report, Skipped,
};
pub use team::Team;
pub use timeline::{Anomaly, RowCounts, RowKind};

/// What the program in this package shares with the library. Not a promise to anyone else.
#[doc(hidden)]
pub mod internal {
    pub use crate::convert::{SMALLEST_MEMORY_LIMIT, own_status};
    pub use crate::options::parse_duration;
    pub use crate::output::STANDARD_OUTPUT;
    pub use crate::placeholders::expand_placeholders;
    pub use crate::rocpd::sqlite_version;
    pub use crate::wording::{counted, escaped, listed, printable};
}
