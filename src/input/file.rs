//! One input file: which it is, and how the user knows it.

use std::ffi::OsString;
use std::fs;
use std::io;
use std::os::unix::fs::MetadataExt;
use std::path::Path;

use serde::{Deserialize, Serialize};

/// Equal for a file that two tasks see on a shared disk, and different for equal paths on local ones.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct FileId {
    /// With links resolved.
    pub path: OsString,
    pub bytes: u64,
    inode: u64,
    modified: (i64, i64),
}

impl FileId {
    pub fn of(path: &Path) -> io::Result<Self> {
        let real = path.canonicalize()?;
        let metadata = fs::metadata(&real)?;
        Ok(Self {
            path: real.into(),
            bytes: metadata.len(),
            inode: metadata.ino(),
            modified: (metadata.mtime(), metadata.mtime_nsec()),
        })
    }
}

#[derive(Clone, Hash, Serialize, Deserialize)]
pub struct InputFile {
    /// The path as the user would know it.
    pub shown: String,
    /// Whether it was asked for, as opposed to met in a folder.
    pub is_named: bool,
}
