//! Connections to files in the scratch folder.

use std::path::Path;

use rusqlite::{Connection, ErrorCode, OpenFlags};

/// Opens a database without locks, since nobody else knows the file and `--temp-dir` may not support them.
/// Databases that are attached later take none either.
pub fn open(path: &Path) -> rusqlite::Result<Connection> {
    Connection::open_with_flags_and_vfs(path, OpenFlags::default(), "unix-none")
}

/// Whether the disk is to blame, and not the input.
pub fn is_disk_fault(error: &rusqlite::Error) -> bool {
    matches!(
        error.sqlite_error_code(),
        Some(ErrorCode::DiskFull | ErrorCode::SystemIoFailure | ErrorCode::CannotOpen)
    )
}
