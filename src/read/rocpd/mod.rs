//! rocPD, the format of rocprofv3 and rocprofiler-systems.
//!
//! SQLite does no joining or sorting here, since rocPD has no indexes and AMD's views drop and repeat
//! rows. Each reading of a process scans its tables in turn, and joins them with indexes that earlier scans built.

mod batch;
mod categories;
mod copies;
mod decode;
mod event_tables;
mod extdata;
mod find_processes;
mod gauges;
mod layout;
mod lookups;
mod missing_rows;
mod process_rows;
mod reader;
mod rows;
mod samples;
mod suffixes;
mod tables;
mod time_span;

pub use find_processes::Rocpd;
