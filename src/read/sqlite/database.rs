//! One database file, which any number of threads can query at once.

use std::path::Path;
use std::sync::Arc;

use anyhow::{Result, anyhow};
use rusqlite::config::DbConfig;
use rusqlite::limits::Limit;
use rusqlite::{Connection, ErrorCode};

use super::connection_pool::Pool;
use super::files::{DatabaseFiles, salvageable};
use super::row_callback::{self, Visit};
use super::vfs;
use super::wal::{self, LogEnd};
use crate::api::Remark;
use crate::model::LONGEST_NAME;
use crate::support::stop::Stop;

/// Scans pass over each page once, so the cache only has to hold the inner pages of a tree.
const SETTINGS: &str = "PRAGMA cache_size = 16";
/// How often a query that yields no rows looks for a request to stop: every few milliseconds.
const STEPS_BETWEEN_CHECKS: i32 = 500_000;
/// A view can be written so that it never ends. The profilers' views take under 5 steps for each byte of the file.
const STEPS_PER_BYTE: u64 = 50;
const STEPS_FOR_ANY_FILE: u64 = 20_000_000;
/// SQLite refuses a longer value before it copies it. JSON may spend six bytes on each byte of a name.
const LONGEST_VALUE: i32 = 8 * LONGEST_NAME as i32;
/// Each connection parses the whole schema, and a merged file has thousands of tables. With a connection for this
/// many bytes a table, parsing takes about a tenth of each connection's time.
const BYTES_WORTH_A_TABLE: u64 = 32 << 10;

pub struct Database {
    files: Arc<DatabaseFiles>,
    stop: Stop,
    pool: Pool,
}

impl Database {
    pub fn open(path: &Path, stop: &Stop) -> Result<Self> {
        Ok(Self { files: Arc::new(DatabaseFiles::open(path)?), stop: stop.clone(), pool: Pool::default() })
    }

    pub fn bytes(&self) -> u64 {
        self.files.main.len + self.files.wal.as_ref().map_or(0, |wal| wal.len)
    }

    /// Returns remarks on the journal and the log. A damaged log is an error, since SQLite would ignore it in silence.
    pub fn remarks(&self) -> Result<Vec<Remark>> {
        let mut remarks = Vec::new();
        if let Some(wal) = &self.files.wal {
            remarks.push(match wal::verify(wal)? {
                LogEnd::Whole => Remark::note("rows in the -wal file were read too"),
                LogEnd::Torn => Remark::warning(
                    "the capture is unfinished: the last transaction in its -wal file is incomplete, and is \
                     left out",
                ),
            });
        }
        if self.files.has_cold_journal {
            remarks.push(Remark::warning(
                "the capture is unfinished, as its -journal file shows; what was committed is read",
            ));
        }
        Ok(remarks)
    }

    /// Calls `visit` with the values of `columns` in each row of `source`, until it breaks. `visit` must
    /// not query the database itself.
    pub fn scan(&self, columns: &str, source: &str, visit: Visit<'_>) -> Result<()> {
        self.with_connection(|connection| row_callback::scan(connection, columns, source, visit))
    }

    /// Runs one of the few small queries that are not about a declared table.
    pub fn ask<T>(
        &self,
        sql: &str,
        decode: impl FnMut(&rusqlite::Row<'_>) -> rusqlite::Result<T>,
    ) -> Result<Vec<T>> {
        self.with_connection(|connection| {
            Ok(connection.prepare(sql)?.query_map([], decode)?.collect::<rusqlite::Result<_>>()?)
        })
    }

    pub fn count(&self, relation: &str) -> Result<u64> {
        let counts =
            self.ask(&format!("SELECT count(*) FROM {}", quoted(relation)), |row| row.get::<_, i64>(0))?;
        Ok(counts.into_iter().sum::<i64>() as u64)
    }

    /// Returns the names in lower case, since SQL ignores case.
    pub fn column_names(&self, relation: &str) -> Result<Vec<String>> {
        self.ask(&format!("PRAGMA table_info({})", quoted(relation)), |row| {
            Ok(String::from_utf8_lossy(row.get_ref("name")?.as_bytes()?).to_lowercase())
        })
    }

    fn with_connection<T>(&self, work: impl FnOnce(&mut Connection) -> Result<T>) -> Result<T> {
        self.stop.check()?;
        let limited = |connection: &mut Connection| {
            let stop = self.stop.clone();
            let mut steps_left =
                self.bytes().saturating_mul(STEPS_PER_BYTE).saturating_add(STEPS_FOR_ANY_FILE);
            let must_end = move || {
                steps_left = steps_left.saturating_sub(STEPS_BETWEEN_CHECKS as u64);
                steps_left == 0 || stop.requested()
            };
            connection.progress_handler(STEPS_BETWEEN_CHECKS, Some(must_end))?;
            work(connection)
        };
        self.pool.lend(|| self.connect(), limited).map_err(|error| self.explain(error))
    }

    fn connect(&self) -> Result<Connection> {
        let connection = vfs::connect(&self.files, |connection| {
            connection.set_db_config(DbConfig::SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, true)?;
            connection.set_limit(Limit::SQLITE_LIMIT_LENGTH, LONGEST_VALUE)?;
            connection.execute_batch(SETTINGS)
        })?;
        self.pool.limit_once(|| {
            let tables: i64 =
                connection.query_row("SELECT count(*) FROM sqlite_master", [], |row| row.get(0))?;
            Ok((self.bytes() / (tables.max(1) as u64 * BYTES_WORTH_A_TABLE)).max(2) as usize)
        })?;
        Ok(connection)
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
        let message = crate::support::text::printable(&message);
        match code.code {
            ErrorCode::DatabaseCorrupt if let Some(page) = self.files.damaged_page.get() => {
                damaged(&format!("page {page} does not add up, so rows may be missing"))
            }
            ErrorCode::DatabaseCorrupt | ErrorCode::NotADatabase => damaged(&message),
            ErrorCode::TooBig => {
                anyhow!("a name or another value is longer than the limit of {} MiB", LONGEST_NAME >> 20)
            }
            ErrorCode::OperationInterrupted => anyhow!(
                "one of its views does not end, or takes more than the limit of {STEPS_PER_BYTE} steps for \
                 each byte of the file"
            ),
            _ => anyhow!("SQLite cannot read it: {message}"),
        }
    }
}

pub fn out_of_order() -> anyhow::Error {
    damaged("its rows are out of order")
}

fn damaged(symptom: &str) -> anyhow::Error {
    salvageable(format!(
        "a page of the database is damaged ({symptom})\nIf this is a copy, copy the file again."
    ))
}

/// Makes any name safe to put in SQL.
pub fn quoted(identifier: &str) -> String {
    format!("\"{}\"", identifier.replace('"', "\"\""))
}
