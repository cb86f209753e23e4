//! The two classes of failure that callers must tell apart. Everything else is a plain `anyhow` error.

use std::fmt;

/// A failure of the run rather than of an input: `--keep-going` never skips past it.
#[derive(Debug)]
pub struct Fatal(pub String);

impl fmt::Display for Fatal {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

impl std::error::Error for Fatal {}

/// An SQLite file that was never a rocPD capture: an error if named, a note if met in a folder.
#[derive(Debug)]
pub struct Foreign(pub &'static str);

impl fmt::Display for Foreign {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.0)
    }
}

impl std::error::Error for Foreign {}
