//! rpd, the format of rocmProfileData.
//!
//! Each run of its tracer is a session, and appends to the same tables. Its word for a kernel, a copy or
//! anything else that a GPU did is op. An op knows neither its process nor its sizes: those come from the call
//! that launched it.

mod arguments;
mod calls;
mod counters;
mod cross_check;
mod dialect;
mod launches;
mod layout;
mod lookups;
mod monitor;
mod ops;
mod reader;
mod sessions;
mod survey;
mod tables;

pub use survey::Rpd;
