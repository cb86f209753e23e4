//! Walks through the regular files of a tar archive.

use std::cell::Cell;
use std::ffi::OsStr;
use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom};
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use anyhow::Result;
use tar::{Archive, Entry, EntryType};

use super::member::{ArchiveMember, Flaw, Visit};
use super::sparse::SparseHeader;

const BLOCK_BYTES: u64 = 512;
/// The `tar` crate holds a member's long name and extended header in memory, whatever size they claim.
const MOST_BYTES_BETWEEN_MEMBERS: u64 = 16 << 20;

/// Returns the flaw that ended the walk, if one did. `file` is what `reader` reads, where that is a plain file:
/// members are then passed over without being read.
pub fn walk(reader: &mut dyn Read, file: Option<&File>, visit: Visit<'_>) -> Result<Option<Flaw>> {
    let state = State::default();
    let mut archive = Archive::new(ForwardReader { reader, file, position: 0, state: &state });
    // Otherwise a zeroed header, or the end of the first of two joined archives, would hide the rest.
    archive.set_ignore_zeros(true);
    let mut entries = archive.entries_with_seek()?;
    loop {
        state.header_bytes.set(Some(0));
        let next = entries.next();
        let header_bytes = state.header_bytes.take().unwrap_or_default();
        let mut entry = match next {
            Some(Ok(entry)) => entry,
            Some(Err(_)) if state.has_ended.get() => return Ok(Some(Flaw::CutOff)),
            Some(Err(_)) => return Ok(Some(Flaw::damaged("a header is not valid"))),
            // A whole archive ends in blocks of zeros.
            None => return Ok((header_bytes < BLOCK_BYTES).then_some(Flaw::CutOff)),
        };
        let kind = entry.header().entry_type();
        let is_file = matches!(kind, EntryType::Regular | EntryType::Continuous | EntryType::GNUSparse);
        let mut holes = sparse_header(&mut entry).unwrap_or_default();
        let name = holes.name.take().unwrap_or_else(|| entry.path_bytes().into());
        let name = Path::new(OsStr::from_bytes(&name));
        match holes.bytes {
            _ if !is_file => visit(None)?,
            None => visit(Some(ArchiveMember { name, bytes: entry.size(), reader: &mut entry }))?,
            Some(bytes) => match holes.reader(&mut entry) {
                Ok(mut reader) => visit(Some(ArchiveMember { name, bytes, reader: &mut reader }))?,
                Err(_) if state.has_ended.get() => {}
                Err(_) => return Ok(Some(Flaw::damaged("the map of a file with holes is not valid"))),
            },
        }
        if state.has_ended.get() {
            return Ok(Some(Flaw::CutOff));
        }
    }
}

fn sparse_header(entry: &mut Entry<'_, impl Read>) -> io::Result<SparseHeader> {
    let mut header = SparseHeader::default();
    // The `tar` crate would read the whole of a global header to answer.
    if entry.header().entry_type().is_file() {
        for extension in entry.pax_extensions()?.into_iter().flatten().flatten() {
            header.take(extension.key_bytes(), extension.value_bytes())?;
        }
    }
    Ok(header)
}

#[derive(Default)]
struct State {
    /// How much has been read in search of the next member, or `None` inside a member.
    header_bytes: Cell<Option<u64>>,
    has_ended: Cell<bool>,
}

/// A reader that can also skip forward, which is the only seeking that the `tar` crate does.
struct ForwardReader<'a> {
    reader: &'a mut dyn Read,
    file: Option<&'a File>,
    position: u64,
    state: &'a State,
}

impl Read for ForwardReader<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if self.state.header_bytes.get().is_some_and(|bytes| bytes > MOST_BYTES_BETWEEN_MEMBERS) {
            return Err(io::ErrorKind::InvalidData.into());
        }
        let bytes = self.reader.read(buffer)?;
        self.position += bytes as u64;
        self.state.header_bytes.update(|sum| sum.map(|sum| sum + bytes as u64));
        if bytes == 0 && !buffer.is_empty() {
            self.state.has_ended.set(true);
        }
        Ok(bytes)
    }
}

impl Seek for ForwardReader<'_> {
    fn seek(&mut self, target: SeekFrom) -> io::Result<u64> {
        let SeekFrom::Current(distance @ 0..) = target else {
            return Err(io::ErrorKind::Unsupported.into());
        };
        match &mut self.file {
            Some(file) => file.seek(target)?,
            None => io::copy(&mut self.reader.take(distance as u64), &mut io::sink())?,
        };
        self.position = self.position.saturating_add(distance as u64);
        Ok(self.position)
    }
}
