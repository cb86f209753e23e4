//! Writes OTF2 traces through libotf2, safely and from many threads or processes at once.
//!
//! Each method of [`Archive`] opens a separate handle, as a rank of an MPI program would, so no lock is needed and none
//! is held while a location is flushed. A writer exists only inside the closure that it is lent to, so it cannot
//! outlive its handle, and a handle never has two.
//!
//! ```
//! use otf2_writer::*;
//!
//! let folder = tempfile::tempdir()?;
//! let archive = Archive { folder: folder.path(), name: "traces" };
//! let (name, node, group) = (StringRef(0), NodeRef(0), LocationGroupRef(0));
//! let (location, region) = (LocationRef(0), RegionRef(0));
//! archive.write_definitions("an example", SMALLEST_CHUNK, |writer| {
//!     writer.string(name, "main")?;
//!     let (role, paradigm) = (RegionRole::Function, Paradigm::User);
//!     [
//!         Definition::Clock { start: 100, length: 50 },
//!         Definition::Region { id: region, name, canonical_name: name, description: name, role, paradigm },
//!         Definition::Node { id: node, name, class: name, parent: None, domain: Domain::Machine },
//!         Definition::LocationGroup { id: group, name, kind: LocationGroupType::Process, node, creator: None },
//!         Definition::Location { id: location, name, kind: LocationType::CpuThread, events: 2, group },
//!     ]
//!     .iter()
//!     .try_for_each(|definition| writer.define(definition))
//! })?;
//! let events = archive.write_events(location, |writer| {
//!     writer.enter(100, region)?;
//!     writer.leave(150, region)
//! })?;
//! assert_eq!(events, 2);
//! assert!(folder.path().join("traces.otf2").is_file() && folder.path().join("traces/0.evt").is_file());
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod archive;
mod callbacks;
mod chunk;
mod definition_writer;
mod definitions;
mod enums;
mod event_writer;
mod refs;

pub use archive::{Archive, Error};
pub use chunk::*;
pub use definition_writer::DefinitionWriter;
pub use definitions::{Definition, Scalar, ScalarType};
pub use enums::*;
pub use event_writer::{Collective, EventWriter, Message, MetricValue, Mpi, Rma};
pub use refs::*;
