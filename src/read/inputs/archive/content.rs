//! Tells from its first bytes what a file or a member is.

use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

use super::compression::Codec;
use crate::read::inputs::file_names::names_an_archive;

/// A tar header, which is the longest of all that are told apart here.
const HEAD_BYTES: u64 = 512;
/// Enough packed bytes for any decoder to give its first output.
const MOST_BYTES_SNIFFED: u64 = 1 << 20;
const TAR_MAGIC_OFFSET: usize = 257;

#[derive(Clone, Copy, PartialEq)]
pub enum FileType {
    Database,
    Compressed(Codec),
    Tar,
    Zip,
    Other,
}

pub struct Head(pub Vec<u8>);

impl Head {
    pub fn read(reader: impl Read) -> io::Result<Self> {
        let mut bytes = Vec::with_capacity(HEAD_BYTES as usize);
        reader.take(HEAD_BYTES).read_to_end(&mut bytes)?;
        Ok(Self(bytes))
    }

    pub fn content(&self) -> FileType {
        if self.0.starts_with(b"SQLite format 3\0") {
            FileType::Database
        } else if let Some(compression) = Codec::of(&self.0) {
            FileType::Compressed(compression)
        } else if self.0.starts_with(b"PK\x03\x04") || self.0.starts_with(b"PK\x05\x06") {
            FileType::Zip
        } else if self.0.get(TAR_MAGIC_OFFSET..).is_some_and(is_tar_magic) {
            FileType::Tar
        } else {
            FileType::Other
        }
    }

    /// The size that a database's own header gives.
    pub fn database_bytes(&self) -> Option<u64> {
        let number = |at: usize, bytes: usize| {
            Some(self.0.get(at..at + bytes)?.iter().fold(0, |sum, byte| sum << 8 | u64::from(*byte)))
        };
        let page_bytes = match number(16, 2)? {
            1 => 65_536,
            bytes => bytes,
        };
        // The page count only holds if it was written by the latest change.
        let is_current = self.content() == FileType::Database && number(24, 4)? == number(92, 4)?;
        is_current.then_some(number(28, 4)? * page_bytes)
    }
}

/// As POSIX and GNU write it.
fn is_tar_magic(bytes: &[u8]) -> bool {
    bytes.starts_with(b"ustar\0") || bytes.starts_with(b"ustar  \0")
}

/// Whether a file is compressed or an archive, and its first bytes leave open that it holds a database.
pub fn may_hold_a_database(path: &Path) -> bool {
    let head = || Head::read(File::open(path)?);
    match head().map(|head| head.content()) {
        Ok(FileType::Tar | FileType::Zip) => true,
        Ok(FileType::Database) => false,
        // If it is damaged or cannot be read, that has to be said.
        Ok(FileType::Compressed(_)) | Err(_) if names_an_archive(path) => true,
        Ok(FileType::Compressed(compression)) => {
            let unpacked = || Head::read(compression.decoder(File::open(path)?.take(MOST_BYTES_SNIFFED))?);
            unpacked().is_ok_and(|head| head.content() != FileType::Other)
        }
        Ok(FileType::Other) | Err(_) => false,
    }
}
