//! One database file, which any number of threads can query at once.

mod allocator;
mod header;
mod vfs;
mod visit;
mod wal;
mod windows;

use std::ops::ControlFlow;
use std::path::Path;
use std::sync::Arc;

use anyhow::{Result, anyhow};
use parking_lot::Mutex;
use rusqlite::config::DbConfig;
use rusqlite::{Connection, ErrorCode};

use crate::stop::Stop;
use header::Files;
pub use visit::Fields;

/// Scans pass over each page once, so the cache only has to hold the inner pages of a tree.
const SETTINGS: &str = "PRAGMA cache_size = 16; PRAGMA cell_size_check = ON";
/// How often a query that yields no rows looks for a request to stop: every few milliseconds.
const STEPS_BETWEEN_CHECKS: i32 = 500_000;

pub struct Database {
    files: Arc<Files>,
    stop: Stop,
    idle: Mutex<Vec<Connection>>,
}

impl Database {
    pub fn open(path: &Path, stop: &Stop) -> Result<Self> {
        Ok(Self { files: Arc::new(Files::open(path)?), stop: stop.clone(), idle: Mutex::default() })
    }

    pub fn bytes(&self) -> u64 {
        self.files.main.len + self.files.wal.as_ref().map_or(0, |wal| wal.len)
    }

    pub(super) fn has_wal(&self) -> bool {
        self.files.wal.is_some()
    }

    /// SQLite passes over a damaged log in silence, so it has to be checked here.
    pub fn verify_wal(&self) -> Result<()> {
        self.files.wal.as_ref().map_or(Ok(()), wal::verify)
    }

    /// Calls `visit` with the values of `columns` in each row of `source`, until it breaks.
    pub(super) fn scan(
        &self,
        columns: &str,
        source: &str,
        visit: impl FnMut(Fields<'_>) -> Result<ControlFlow<()>>,
    ) -> Result<()> {
        self.with_connection(|connection| visit::scan(connection, columns, source, visit))
    }

    /// For tables that are small enough to hold.
    pub fn collect<T>(
        &self,
        columns: &str,
        source: &str,
        mut decode: impl FnMut(Fields<'_>) -> Result<T>,
    ) -> Result<Vec<T>> {
        let mut rows = Vec::new();
        self.scan(columns, source, |fields| {
            decode(fields).map(|row| rows.push(row)).map(ControlFlow::Continue)
        })?;
        Ok(rows)
    }

    /// In lower case, since SQL ignores case.
    pub(super) fn column_names(&self, relation: &str) -> Result<Vec<String>> {
        self.with_connection(|connection| {
            let mut statement = connection.prepare(&format!("PRAGMA table_info({})", quoted(relation)))?;
            let name = |row: &rusqlite::Row<'_>| {
                Ok(String::from_utf8_lossy(row.get_ref(1)?.as_bytes()?).to_lowercase())
            };
            Ok(statement.query_map([], name)?.collect::<rusqlite::Result<_>>()?)
        })
    }

    fn with_connection<T>(&self, work: impl FnOnce(&Connection) -> Result<T>) -> Result<T> {
        self.stop.check()?;
        let idle = self.idle.lock().pop();
        let result = idle.map_or_else(|| self.connect(), Ok).and_then(|connection| {
            let result = work(&connection);
            self.idle.lock().push(connection);
            result
        });
        result.map_err(|error| self.explain(error))
    }

    fn connect(&self) -> Result<Connection> {
        vfs::connect(&self.files, |connection| {
            connection.set_db_config(DbConfig::SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, true)?;
            let stop = self.stop.clone();
            connection.progress_handler(STEPS_BETWEEN_CHECKS, Some(move || stop.requested()))?;
            connection.execute_batch(SETTINGS)
        })
    }

    fn explain(&self, error: anyhow::Error) -> anyhow::Error {
        if let Err(interrupted) = self.stop.check() {
            return interrupted;
        }
        if let Some(cause) = self.files.read_error.get() {
            return anyhow!("cannot read the file: {cause}");
        }
        let (code, message) = match error.downcast_ref() {
            Some(rusqlite::Error::SqliteFailure(code, message)) => {
                (code, message.clone().unwrap_or_default())
            }
            Some(rusqlite::Error::SqlInputError { error: code, msg, .. }) => (code, msg.clone()),
            _ => return error,
        };
        let message = crate::wording::printable(&message);
        match code.code {
            ErrorCode::DatabaseCorrupt | ErrorCode::NotADatabase => damaged(&message),
            _ => anyhow!("SQLite cannot read it: {message}"),
        }
    }
}

pub(super) fn damaged(symptom: &str) -> anyhow::Error {
    anyhow!(
        "a page of the database is damaged ({symptom})\nCopy the file again, or try `.recover` in the sqlite3 shell."
    )
}

/// Makes any name safe to put in SQL.
pub(super) fn quoted(identifier: &str) -> String {
    format!("\"{}\"", identifier.replace('"', "\"\""))
}
