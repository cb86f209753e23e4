//! What every writer of staged files needs.

use std::fs::File;
use std::path::Path;

use anyhow::Result;

use super::lock::LOCK_NAME;

/// Closes a staged file and returns the error that dropping it would lose. A network file system may
/// report a full disk or quota only then.
#[allow(unsafe_code)]
pub fn close(file: File) -> Result<()> {
    // SAFETY: the descriptor is ours, and is not used again.
    Ok(unsafe { rustix::io::try_close(std::os::fd::IntoRawFd::into_raw_fd(file)) }?)
}

/// The size of what has been written to a stage.
pub fn bytes_in(stage: &Path) -> Result<u64> {
    let mut bytes = 0;
    for entry in walkdir::WalkDir::new(stage) {
        let entry = entry?;
        if entry.file_type().is_file() && entry.file_name() != LOCK_NAME {
            bytes += entry.metadata()?.len();
        }
    }
    Ok(bytes)
}
