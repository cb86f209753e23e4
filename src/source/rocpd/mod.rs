//! rocPD, the format of rocprofv3 and rocprofiler-systems.
//!
//! SQLite does no joining or sorting here, since rocPD has no indexes and AMD's views drop and repeat
//! rows. Each table is scanned once, and joined with indexes that earlier scans built.

mod batch;
mod copies;
mod cross_check;
mod decode;
mod dialect;
mod extdata;
mod facts;
mod gauges;
mod layout;
mod lookups;
mod outermost;
mod owner;
mod reader;
mod rows;
mod samples;
mod suffixes;
mod survey;
mod tables;

pub use survey::Rocpd;
