//! An input file while it is open. All sources, and all threads, share one.

use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use anyhow::{Result, anyhow};
use parking_lot::Mutex;

use super::inputs::{HOW_TO_RECORD, NotACapture};
use super::sqlite::{Database, Schema};
use crate::api::Remark;

use crate::support::stop::Stop;

const ROCPROF_V1_TABLES: [&str; 7] = ["a", "kern", "ops", "copy", "hip", "hsa", "roctx"];

pub struct Capture {
    pub(super) path: PathBuf,
    pub(super) stop: Stop,
    /// Whether it is JSON, and no database.
    pub(super) is_trace: bool,
    /// Whether this is what `--salvage` saved, in which a row's other parts may be lost.
    pub(super) is_salvaged: bool,
    database: OnceLock<Database>,
    schema: OnceLock<Schema>,
    opening: Mutex<()>,
}

impl Capture {
    /// `path` must have its links resolved. Nothing is opened until a source asks.
    pub fn new(path: &Path, is_trace: bool, is_salvaged: bool, stop: &Stop) -> Self {
        Self {
            path: path.into(),
            stop: stop.clone(),
            is_trace,
            is_salvaged,
            database: OnceLock::new(),
            schema: OnceLock::new(),
            opening: Mutex::default(),
        }
    }

    pub(super) fn database(&self) -> Result<&Database> {
        self.once(&self.database, || Database::open(&self.path, &self.stop))
    }

    pub(super) fn schema(&self) -> Result<&Schema> {
        let database = self.database()?;
        self.once(&self.schema, || Schema::read(database))
    }

    fn once<'a, T>(&self, cell: &'a OnceLock<T>, make: impl FnOnce() -> Result<T>) -> Result<&'a T> {
        let _alone = self.opening.lock();
        match cell.get() {
            Some(value) => Ok(value),
            None => make().map(|value| cell.get_or_init(|| value)),
        }
    }

    /// About the file as such.
    pub(super) fn remarks(&self) -> Result<Vec<Remark>> {
        self.database.get().map_or(Ok(Vec::new()), Database::remarks)
    }

    /// Says what the file is, given that no source reads it.
    pub(super) fn explain_unrecognised(&self) -> anyhow::Error {
        let explain = || -> Result<anyhow::Error> {
            let schema = self.schema()?;
            if schema.is_empty() {
                return Ok(anyhow!(
                    "the database holds no tables\nThe profiler was probably killed before it wrote any."
                ));
            }
            for table in ROCPROF_V1_TABLES.into_iter().filter(|table| schema.has(table)) {
                let columns = self.database()?.column_names(table)?;
                if columns.iter().any(|column| matches!(column.as_str(), "beginns" | "kernelname")) {
                    let cause = format!("a results.db of rocprof v1, not a rocPD capture\n{HOW_TO_RECORD}");
                    return Ok(NotACapture::noted(cause).into());
                }
            }
            let cause =
                "an SQLite database of unknown schema, with neither rocPD's tables nor its public views";
            Ok(NotACapture::noted(format!("{cause}\n{HOW_TO_RECORD}")).into())
        };
        explain().unwrap_or_else(|error| error)
    }
}
