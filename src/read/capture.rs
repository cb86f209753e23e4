//! An input file while it is open. All of its processes, and all threads, share one.

use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use anyhow::Result;
use parking_lot::Mutex;

use super::sqlite::{Database, Schema};
use crate::support::stop::Stop;

pub struct Capture {
    pub(super) path: PathBuf,
    /// The input, or the archive and its member, as the user knows it.
    pub(super) shown: String,
    pub(super) stop: Stop,
    /// Whether this is what `--salvage` saved, in which a row may refer to rows that are lost.
    pub(super) is_salvaged: bool,
    database: OnceLock<Database>,
    schema: OnceLock<Schema>,
    opening: Mutex<()>,
}

impl Capture {
    /// `path` must have its links resolved. Nothing is opened until a source asks.
    pub(super) fn new(path: &Path, shown: &str, is_salvaged: bool, stop: &Stop) -> Self {
        Self {
            path: path.into(),
            stop: stop.clone(),
            shown: shown.into(),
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
}
