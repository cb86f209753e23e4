//! Reads the JSON traces of `torch.profiler`, in all dialects since 2021.
//!
//! JSON can only be read from start to end, and slowly. So a file is parsed once, when it is opened, into records that
//! may spill. Every later reading takes its rows from these records.

mod arguments;
mod collectives;
mod cycles;
mod devices;
mod event;
mod find_processes;
mod header;
mod json_stream;
mod limits;
mod parsed_trace;
mod parser;
mod reader;
mod recognition;
mod record_writers;
mod times;
mod trace_builder;

pub use recognition::Pytorch;
