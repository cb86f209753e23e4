//! Writes timelines as an OTF2 archive.
//!
//! Events come first. Each location numbers what it uses from 0, so its file depends on no other. The global
//! definitions are made last, from each task's catalog and a description of each process. Each location's `.def` file
//! then maps the local numbers to the global ones, which is what OTF2's mapping tables are for.

mod catalog;
mod communicators;
mod definitions;
mod earlier_output;
mod events;
mod exchanges;
mod format;
mod limits;
mod local_refs;
mod location_refs;
mod locations;
mod mappings;
mod metrics;
mod mpi_ranks;
mod numbering;
mod process_names;
mod recorded_communicators;
mod refs;
mod spans;
mod system_tree;
mod vocabulary;
mod writer;
mod written_process;

pub use format::Otf2;
