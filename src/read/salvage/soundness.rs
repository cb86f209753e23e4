//! Says whether an SQLite database is sound, which means that it has no damage.

use std::path::Path;

use anyhow::{Result, ensure};

use crate::read::sqlite::Database;
use crate::support::stop::Stop;

/// Applies the checks of an ordinary conversion, and then has SQLite check every page. It writes nothing.
pub fn check(path: &Path, stop: &Stop) -> Result<()> {
    let database = Database::open(path, stop)?;
    database.remarks()?;
    let findings =
        database.ask("PRAGMA integrity_check(1)", |row| Ok(row.get_ref(0)?.as_bytes()? == b"ok"))?;
    ensure!(findings == [true], "a page of the database is damaged");
    Ok(())
}

/// The cause without the advice that follows it.
pub fn cause(fault: &anyhow::Error) -> String {
    format!("{fault:#}").lines().next().unwrap_or_default().to_owned()
}
