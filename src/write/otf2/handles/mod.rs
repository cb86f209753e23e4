//! The safe owners of libotf2's handles.
//!
//! Each function here opens a handle of its own on the archive, as a rank of an MPI program would, so no
//! lock is needed and none is held while a location is flushed. A writer exists only inside the closure that
//! it is lent to, so it can neither outlive its handle nor have a twin.
#![allow(unsafe_code)]

mod archive;
mod callbacks;
mod definition_writer;
mod event_writer;

pub use definition_writer::{DefinitionWriter, write_definitions, write_mappings};
pub use event_writer::{EventWriter, Rma, write_events};
