//! One input file: which it is, and how the user knows it.

use std::ffi::OsString;
use std::fmt::Display;
use std::fs;
use std::io;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use crate::support::error::{Error, ErrorKind};
use crate::support::paths::with_ending;

/// Two tasks get equal ids for a file on a shared disk, and different ids for equal paths on their local disks.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct FileId {
    /// The path with its links resolved.
    pub path: OsString,
    pub bytes: u64,
    inode: u64,
    modified: (i64, i64),
}

impl FileId {
    pub fn of(path: &Path) -> io::Result<Self> {
        Self::of_resolved(path.canonicalize()?)
    }

    fn of_resolved(real: PathBuf) -> io::Result<Self> {
        let metadata = fs::metadata(&real)?;
        Ok(Self {
            path: real.into(),
            bytes: metadata.len(),
            inode: metadata.ino(),
            modified: (metadata.mtime(), metadata.mtime_nsec()),
        })
    }
}

/// A stamp differs after a database has been written to, also if that was only in its log.
#[derive(PartialEq)]
pub struct Stamp([Option<FileId>; 2]);

impl Stamp {
    /// `path` must have its links resolved. A reader may leave an empty log, which changes nothing.
    pub fn of(path: &Path) -> Self {
        let state = |path: PathBuf| FileId::of_resolved(path).ok().filter(|id| id.bytes > 0);
        Self([state(path.into()), state(with_ending(path, "-wal"))])
    }

    pub fn bytes(&self) -> u64 {
        self.0.iter().flatten().map(|id| id.bytes).sum()
    }
}

#[derive(Clone, Hash, Serialize, Deserialize)]
pub struct InputFile {
    /// The path as the user would know it.
    pub shown: String,
    /// Whether the user named the file, as opposed to a folder that holds it.
    pub is_named: bool,
}

/// An input that cannot be converted.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct FailedInput {
    pub file: String,
    pub error: Error,
}

impl FailedInput {
    pub fn new(file: impl Display, error: &anyhow::Error) -> Self {
        Self { file: file.to_string(), error: Error::of(error, ErrorKind::Input) }
    }
}
