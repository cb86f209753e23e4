//! The source for SQLite files. It knows and salvages them as databases, and leaves their tables to each format.

use std::path::Path;

use anyhow::{Result, anyhow};

use super::capture::Capture;
use super::inputs::{FileKind, HOW_TO_RECORD, Head, NotACapture, has_extension};
use super::salvage::{Salvaged, salvage};
use super::source::{DatabaseFormat, FileContents, OpenContext, Source};
use crate::support::scratch::Scratch;
use crate::support::stop::Stop;

const EXTENSIONS: [&str; 5] = ["db", "rocpd", "rpd", "sqlite", "sqlite3"];
const ROCPROF_V1_TABLES: [&str; 7] = ["a", "kern", "ops", "copy", "hip", "hsa", "roctx"];

/// The first of the formats that recognises a database reads it.
pub struct Databases(pub &'static [&'static dyn DatabaseFormat]);

impl FileKind for Databases {
    fn noun(&self) -> &'static str {
        "database"
    }

    fn noun_with_pattern(&self) -> &'static str {
        "database (*.db)"
    }

    fn has_name(&self, name: &Path) -> bool {
        has_extension(name, &EXTENSIONS)
    }

    fn has_head(&self, head: &Head) -> bool {
        head.0.starts_with(b"SQLite format 3\0")
    }

    /// Many other programs leave SQLite files in a job's folder.
    fn is_known_by_name(&self) -> bool {
        true
    }

    fn declared_bytes(&self, head: &Head) -> Option<u64> {
        let number = |at: usize, bytes: usize| {
            Some(head.0.get(at..at + bytes)?.iter().fold(0, |sum, byte| sum << 8 | u64::from(*byte)))
        };
        let page_bytes = match number(16, 2)? {
            1 => 65_536,
            bytes => bytes,
        };
        // The page count only holds if it was written by the latest change.
        (number(24, 4)? == number(92, 4)?).then_some(number(28, 4)? * page_bytes)
    }
}

impl Source for Databases {
    fn salvage(&self, path: &Path, scratch: &Scratch, stop: &Stop) -> Result<Option<Salvaged>> {
        salvage(path, scratch, stop)
    }

    fn find_processes(&self, capture: &Capture, context: &OpenContext<'_>) -> Result<FileContents> {
        for format in self.0 {
            if let Some(mut contents) = format.find_processes(capture, context)? {
                contents.remarks.extend(capture.database()?.remarks()?);
                return Ok(contents);
            }
        }
        Err(explain_unrecognised(capture)?)
    }
}

/// Says what a database is, given that no format reads it.
fn explain_unrecognised(capture: &Capture) -> Result<anyhow::Error> {
    let schema = capture.schema()?;
    if schema.is_empty() {
        return Ok(anyhow!(
            "the database holds no tables\nThe profiler was probably killed before it wrote any."
        ));
    }
    for table in ROCPROF_V1_TABLES.into_iter().filter(|table| schema.has(table)) {
        let columns = capture.database()?.column_names(table)?;
        if columns.iter().any(|column| matches!(column.as_str(), "beginns" | "kernelname")) {
            let cause = format!("a results.db of rocprof v1, not a rocPD capture\n{HOW_TO_RECORD}");
            return Ok(NotACapture::noted(cause).into());
        }
    }
    let cause = "an SQLite database of unknown schema, with neither rocPD's tables nor its public views";
    Ok(NotACapture::noted(format!("{cause}\n{HOW_TO_RECORD}")).into())
}
