//! Walks through the regular files of a zip archive.

use std::cell::Cell;
use std::ffi::OsStr;
use std::io::{self, ErrorKind, Read, Seek, SeekFrom};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use zip::ZipArchive;
use zip::result::ZipError;

use super::member::{ArchiveMember, BY_HAND, Flaw, Visit};

/// The `zip` crate holds the whole list of members in memory, and searches a cut file for it to the very start.
const MOST_LIST_BYTES: u64 = 64 << 20;

/// Returns the flaw that kept the walk from starting or ending, if one did. `is_worth_walking` is shown the names
/// first. A member that cannot be opened is visited with a reader that fails, since it only matters if it is wanted.
pub fn walk(
    reader: &mut dyn ReadAndSeek,
    is_worth_walking: &dyn Fn(&[PathBuf]) -> bool,
    visit: Visit<'_>,
) -> Result<Option<Flaw>> {
    let bytes_left = Cell::new(MOST_LIST_BYTES);
    let Ok(mut archive) = ZipArchive::new(Limited { reader, bytes_left: &bytes_left }) else {
        let too_long = if bytes_left.get() == 0 { ", or longer than the limit of 64 MiB" } else { "" };
        return Ok(Some(Flaw::damaged(format!(
            "the list of members at its end is missing or not valid{too_long}"
        ))));
    };
    bytes_left.set(u64::MAX);
    let name = |index| Ok(Path::new(OsStr::from_bytes(archive.by_index_data(index)?.name_raw())).into());
    let names = match (0..archive.len()).map(name).collect::<Result<Vec<PathBuf>, ZipError>>() {
        Ok(names) => names,
        Err(error) => return Ok(Some(Flaw::damaged(error))),
    };
    if !is_worth_walking(&names) {
        return Ok(None);
    }
    // The `zip` crate only shows the last of the members that share a name.
    ensure!(!archive.has_duplicate_names(), "several members have the same name\n{BY_HAND}");
    for (index, name) in names.iter().enumerate() {
        let entry = archive.by_index_data(index)?;
        if !entry.is_file() {
            visit(None)?;
            continue;
        }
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
        visit(Some(ArchiveMember { name, bytes, reader: &mut reader }))?;
    }
    Ok(None)
}

pub trait ReadAndSeek: Read + Seek {}

impl<T: Read + Seek> ReadAndSeek for T {}

struct Limited<'a> {
    reader: &'a mut dyn ReadAndSeek,
    bytes_left: &'a Cell<u64>,
}

impl Read for Limited<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let bytes = (&mut self.reader).take(self.bytes_left.get()).read(buffer)?;
        self.bytes_left.update(|left| left - bytes as u64);
        Ok(bytes)
    }
}

impl Seek for Limited<'_> {
    fn seek(&mut self, position: SeekFrom) -> io::Result<u64> {
        self.reader.seek(position)
    }
}

struct Unopened(ErrorKind, String);

impl Read for Unopened {
    fn read(&mut self, _: &mut [u8]) -> io::Result<usize> {
        Err(io::Error::new(self.0, self.1.clone()))
    }
}
