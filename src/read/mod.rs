//! Finds the input files, and reads their processes and rows. Each format has a folder, and a line in [`SOURCES`].

mod capture;
pub mod inputs;
mod pytorch;
mod rocpd;
mod rpd;
pub mod salvage;

mod row_visitor;
mod source;
mod sqlite;

use anyhow::Result;

pub use capture::Capture;
pub use pytorch::{Joined, cycle_hint, join_cycles};
pub use row_visitor::RowVisitor;
pub use rusqlite::version as sqlite_version;
pub use source::{
    FileContents, GpuReceiver, HostReader, HostReceiver, OpenContext, OpenProcess, ReadContext, RowChoice,
    RowRequest, StoredRows,
};
pub use sqlite::{release_freed_memory, use_fast_allocator as use_fast_allocator_in_sqlite};

/// The first that recognises a file reads it.
const SOURCES: &[&dyn source::Source] = &[&pytorch::Pytorch, &rpd::Rpd, &rocpd::Rocpd];

/// Says which processes a file holds.
pub fn find_processes(capture: &Capture, context: &OpenContext<'_>) -> Result<FileContents> {
    for source in SOURCES {
        if let Some(mut contents) = source.find_processes(capture, context)? {
            contents.remarks.extend(capture.remarks()?);
            return Ok(contents);
        }
    }
    Err(capture.explain_unrecognised())
}
