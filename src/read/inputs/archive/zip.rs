//! Walks through the regular files of a zip archive.

use std::ffi::OsStr;
use std::io::{self, ErrorKind, Read, Seek};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use zip::ZipArchive;
use zip::result::ZipError;

use super::member::{ArchiveMember, BY_HAND, Flaw, Visit};

/// Returns the flaw that kept the walk from starting or ending, if one did. A member that cannot be opened
/// is visited with a reader that fails, since it only matters if it is wanted.
pub fn walk(reader: impl Read + Seek, visit: Visit<'_>) -> Result<Option<Flaw>> {
    let Ok(mut archive) = ZipArchive::new(reader) else {
        return Ok(Some(Flaw::damaged("the list of members at its end is missing or not valid")));
    };
    // The `zip` crate only shows the last of them.
    ensure!(!archive.has_duplicate_names(), "several members have the same name\n{BY_HAND}");
    for index in 0..archive.len() {
        let entry = match archive.by_index_data(index) {
            Ok(entry) if entry.is_file() => entry,
            Ok(_) => continue,
            Err(error) => return Ok(Some(Flaw::damaged(error))),
        };
        let name: PathBuf = Path::new(OsStr::from_bytes(entry.name_raw())).into();
        let bytes = entry.size();
        let is_encrypted = entry.encrypted();
        let mut reader: Box<dyn Read> = match archive.by_index(index) {
            Ok(file) => Box::new(file),
            Err(_) if is_encrypted => Box::new(Unopened(ErrorKind::Unsupported, "it is encrypted".into())),
            Err(error @ (ZipError::CompressionMethodNotSupported(_) | ZipError::UnsupportedArchive(_))) => {
                Box::new(Unopened(ErrorKind::Unsupported, error.to_string()))
            }
            Err(error) => Box::new(Unopened(ErrorKind::InvalidData, error.to_string())),
        };
        visit(ArchiveMember { name: &name, bytes, reader: &mut reader })?;
    }
    Ok(None)
}

struct Unopened(ErrorKind, String);

impl Read for Unopened {
    fn read(&mut self, _: &mut [u8]) -> io::Result<usize> {
        Err(io::Error::new(self.0, self.1.clone()))
    }
}
