//! Reads the logs of `rocpd2otf2 record`, and says by MPI's rules which exchange each event belongs to.
//!
//! A receive's sender and size, and whether an operation was cancelled, only show when it completes. So a log is
//! scanned when it is opened, and what its postings came to is kept in records that may spill. Every later reading
//! streams the log once, beside those records.

mod communicators;
mod doubts;
mod exchanges;
mod find_processes;
mod log_file;
mod numbers;
mod outcomes;
mod postings;
mod reader;
mod scan;
#[cfg(test)]
mod tests;

pub use find_processes::MpiLog;
