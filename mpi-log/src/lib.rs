//! The log in which `rocpd2otf2 record` keeps the MPI calls of one process. `docs/record.md` gives the format.
//!
//! ```
//! use mpi_log::{Call, Encoder, Ending, Header, Reader, Record, Site};
//!
//! let mut encoder = Encoder::new(&Header { host: "node01".into(), pid: 7000, ..Header::default() });
//! encoder.site(&Site { id: 0, function: "MPI_Init".into(), ..Site::default() });
//! encoder.call(&Call { thread: 7000, site: 0, start: 100, end: 900, events: &[] });
//! let log = encoder.finish(Ending::Exited);
//!
//! let mut reader = Reader::new(&log[..])?;
//! while let Some(record) = reader.next_record()? {
//!     if let Record::Call(call, site) = record {
//!         println!("{} took {} ns", site.function, call.end - call.start);
//!     }
//! }
//! assert!(reader.outcome().is_whole());
//! # Ok::<(), mpi_log::Error>(())
//! ```
//!
//! # Matching
//!
//! Calls are in the order in which they returned, which is an order of posting that MPI's rules allow. Among the
//! messages with one [`Communicator::key`], sender, receiver and tag, the n-th [`Event::Send`] that was not
//! cancelled belongs to the n-th receive that was posted. A collective is the same on all members where the
//! communicator's key, `number` and `repetition` are.

#![cfg_attr(not(feature = "reader"), no_std)]
#![forbid(unsafe_code)]

extern crate alloc;

mod encoder;
mod framing;
mod group;
mod hash;
#[cfg(feature = "reader")]
mod reader;
mod records;
mod wire;

pub use encoder::Encoder;
pub use framing::{Ending, MAGIC, VERSION, is_log, preamble};
pub use group::Group;
pub use hash::hash;
#[cfg(feature = "reader")]
pub use reader::{Error, Outcome, Reader, Record};
pub use records::{Call, CollectiveKind, Communicator, Event, Header, Origin, Root, SendMode, Site};
pub use wire::RequestId;

/// How the name of a log ends, after a dot.
pub const EXTENSION: &str = "mpilog";
