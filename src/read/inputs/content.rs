//! Tells from its first bytes what a file or a member is.

use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

use super::compression::Codec;

/// A tar header, which is the longest of all that are told apart here.
const HEAD_BYTES: u64 = 512;
/// Enough packed bytes for any decoder to give its first output.
const MOST_PACKED_BYTES: u64 = 256 << 10;
const TAR_MAGIC_OFFSET: usize = 257;

/// The first bytes of the formats that are only named.
const UNREAD_PACKINGS: [(&[u8], &str); 6] = [
    (b"BZh", "bzip2"),
    (b"7z\xbc\xaf\x27\x1c", "7-Zip"),
    (b"Rar!\x1a\x07", "RAR"),
    (b"\x04\x22\x4d\x18", "LZ4"),
    (b"LZIP", "lzip"),
    (b"\x1f\x9d", "compress"),
];

#[derive(Clone, Copy, PartialEq)]
pub enum Content {
    Database,
    Compressed(Codec),
    Tar,
    Zip,
    /// Packed in a format of this name, which is not read.
    UnreadPacking(&'static str),
    /// A GPU profile in a format that is not read, with words for it.
    UnreadProfile(&'static str),
    Empty,
    Other,
}

impl Content {
    /// What the file is, or what it decodes to if it is compressed.
    pub fn inside(path: &Path) -> io::Result<Self> {
        match Head::of(path)?.content() {
            Self::Compressed(codec) => {
                Ok(Head::read(codec.decoder(File::open(path)?.take(MOST_PACKED_BYTES))?)?.content())
            }
            content => Ok(content),
        }
    }

    pub fn is_packed(self) -> bool {
        matches!(self, Self::Compressed(_) | Self::Tar | Self::Zip)
    }
}

pub struct Head(pub Vec<u8>);

impl Head {
    pub fn of(path: &Path) -> io::Result<Self> {
        // Opening a pipe would wait for a writer.
        if !path.metadata()?.is_file() {
            return Err(io::Error::other("not a regular file"));
        }
        Self::read(File::open(path)?)
    }

    pub fn read(reader: impl Read) -> io::Result<Self> {
        let mut bytes = Vec::with_capacity(HEAD_BYTES as usize);
        reader.take(HEAD_BYTES).read_to_end(&mut bytes)?;
        Ok(Self(bytes))
    }

    pub fn content(&self) -> Content {
        let head = self.0.as_slice();
        if head.is_empty() {
            Content::Empty
        } else if head.starts_with(b"SQLite format 3\0") {
            Content::Database
        } else if let Some(codec) = Codec::of(head) {
            Content::Compressed(codec)
        } else if head.starts_with(b"PK\x03\x04") || head.starts_with(b"PK\x05\x06") {
            Content::Zip
        } else if head.get(TAR_MAGIC_OFFSET..).is_some_and(is_tar_magic) {
            Content::Tar
        } else if let Some((_, name)) = UNREAD_PACKINGS.iter().find(|(magic, _)| head.starts_with(magic)) {
            Content::UnreadPacking(name)
        } else {
            self.unread_profile().map_or(Content::Other, Content::UnreadProfile)
        }
    }

    fn unread_profile(&self) -> Option<&'static str> {
        let text = self.0.strip_prefix(b"\xef\xbb\xbf").unwrap_or(&self.0).trim_ascii_start();
        if let Some(object) = text.strip_prefix(b"{") {
            let is_rocprofv3 = object.trim_ascii_start().starts_with(b"\"rocprofiler-sdk-tool\"");
            return is_rocprofv3.then_some("the JSON output of rocprofv3");
        }
        let line = String::from_utf8_lossy(text.split(|byte| *byte == b'\n').next()?).replace('"', "");
        let is_rocprofv3 = ["Kind,", "Domain,", "Guid,"].iter().any(|heading| line.starts_with(heading))
            && line.contains("_Timestamp");
        is_rocprofv3.then_some("the CSV output of rocprofv3")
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
        let is_current = self.content() == Content::Database && number(24, 4)? == number(92, 4)?;
        is_current.then_some(number(28, 4)? * page_bytes)
    }
}

/// As POSIX and GNU write it.
fn is_tar_magic(bytes: &[u8]) -> bool {
    bytes.starts_with(b"ustar\0") || bytes.starts_with(b"ustar  \0")
}
