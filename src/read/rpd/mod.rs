//! rpd, the format of rocmProfileData.
//!
//! Each run of its tracer is a session, and appends to the same tables. An "op" is a kernel, a copy or
//! anything else that a GPU did. An op knows neither its process nor its sizes: those come from the call
//! that launched it.

mod agents;
mod arguments;
mod calls;
mod counters;
mod find_processes;
mod launches;
mod layout;
mod lookups;
mod missing_rows;
mod monitor;
mod numbering;
mod ops;
mod reader;
mod row_kinds;
mod sessions;
mod tables;

pub use find_processes::Rpd;
