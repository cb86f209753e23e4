//! The path of standard output, and the names of files that lie beside another.

use std::path::{Path, PathBuf};

/// The path that stands for standard output.
pub const STANDARD_OUTPUT: &str = "/dev/stdout";

/// Returns `run.db-wal` for `run.db` and `-wal`.
pub fn with_ending(path: &Path, ending: &str) -> PathBuf {
    let mut name = path.as_os_str().to_owned();
    name.push(ending);
    name.into()
}
