//! The new database that the sound rows are written to.

use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use rusqlite::Connection;
use rusqlite::hooks::{AuthAction, AuthContext, Authorization};

use super::connection;
use crate::read::sqlite::quoted;
use crate::support::stop::Stop;

const STEPS_BETWEEN_CHECKS: i32 = 500_000;

pub struct Target(Connection);

impl Target {
    pub fn create(path: &Path, stop: &Stop) -> rusqlite::Result<Self> {
        let mut connection = connection::open(path)?;
        connection.execute_batch(
            "PRAGMA journal_mode = MEMORY; PRAGMA synchronous = OFF; PRAGMA foreign_keys = OFF",
        )?;
        let stop = stop.clone();
        connection.progress_handler(STEPS_BETWEEN_CHECKS, Some(move || stop.requested()))?;
        Ok(Self(connection))
    }

    /// Runs text from the damaged file, so it must be one statement that defines something and queries nothing.
    pub fn define(&mut self, definition: &str) -> rusqlite::Result<()> {
        if !definition.starts_with("CREATE TABLE ") && !definition.starts_with("CREATE VIEW ") {
            return Err(rusqlite::Error::InvalidQuery);
        }
        self.0.authorizer(Some(|context: AuthContext<'_>| match context.action {
            AuthAction::Select => Authorization::Deny,
            _ => Authorization::Allow,
        }))?;
        let outcome = self.0.execute(definition, []);
        self.0.authorizer(None::<fn(AuthContext<'_>) -> Authorization>)?;
        outcome.map(drop)
    }

    /// How many values a row of the table stores. Fails for a table without rowids, which no profiler writes.
    pub fn stored_columns(&self, table: &str) -> rusqlite::Result<usize> {
        self.0.prepare(&format!("SELECT _rowid_ FROM main.{}", quoted(table)))?;
        let count = "SELECT count(*) FROM pragma_table_xinfo(?1, 'main') WHERE hidden != 2";
        self.0.query_row(count, [table], |row| row.get::<_, u16>(0)).map(usize::from)
    }

    /// Copies a table from the database `source`, except rows that break its constraints. Returns how many it copied.
    pub fn copy(&self, table: &str, source: &Path) -> rusqlite::Result<u64> {
        let mut names = self.0.prepare("SELECT name FROM pragma_table_info(?1, 'main')")?;
        let columns: Vec<_> = names
            .query_map([table], |row| Ok(quoted(&row.get::<_, String>(0)?)))?
            .collect::<Result<_, _>>()?;
        let columns = columns.join(", ");
        let table = quoted(table);
        self.0.execute("ATTACH CAST(?1 AS TEXT) AS source", [source.as_os_str().as_bytes()])?;
        let copied = self.0.execute(
            &format!("INSERT OR IGNORE INTO main.{table} (_rowid_, {columns}) SELECT _rowid_, {columns} FROM source.{table} NOT INDEXED"),
            [],
        );
        self.0.execute("DETACH source", [])?;
        Ok(copied? as u64)
    }
}
