//! The formats that can be read. Each has a folder, and a line in [`SOURCES`].

mod capture;
pub mod inputs;
mod rocpd;
mod rpd;
pub mod salvage;
pub mod secrets;
mod source;
mod sqlite;

use anyhow::Result;

pub use capture::Capture;
pub use rusqlite::version as sqlite_version;
pub use source::{Choice, GpuReceiver, HostReceiver, Recording, Rows, Survey, Wanted, Workspace};
pub use sqlite::{Database, page, use_fast_allocator as use_fast_allocator_in_sqlite};

/// The first that recognises a file reads it.
const SOURCES: &[&dyn source::Source] = &[&rpd::Rpd, &rocpd::Rocpd];

/// Says which processes a file holds. `variables` are the environment variables to look for.
pub fn survey(capture: &Capture, variables: &[&str]) -> Result<Survey> {
    for source in SOURCES {
        if let Some(mut survey) = source.survey(capture, variables)? {
            let (notes, warnings) = capture.remarks()?;
            survey.notes.extend(notes);
            survey.warnings.extend(warnings);
            return Ok(survey);
        }
    }
    Err(capture.explain_unrecognised())
}
