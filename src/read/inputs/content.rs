//! Tells from its first bytes what a file or a member is.

use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

use super::compression::Codec;

/// A tar header, which is the longest of all that are told apart by their magic numbers.
const HEAD_BYTES: u64 = 512;
/// One of the keys of a PyTorch trace shows within this much, whatever their order.
const JSON_HEAD_BYTES: u64 = 64 << 10;
const TRACE_KEYS: [&str; 3] = ["\"traceEvents\"", "\"deviceProperties\"", "\"distributedInfo\""];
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
    /// JSON that may be a trace of PyTorch's, plain or compressed once.
    Trace,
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

    pub fn read(mut reader: impl Read) -> io::Result<Self> {
        let mut head = Self(Vec::with_capacity(HEAD_BYTES as usize));
        reader.by_ref().take(HEAD_BYTES).read_to_end(&mut head.0)?;
        let more = match head.text().first() {
            _ if Codec::of(&head.0).is_some() => MOST_PACKED_BYTES,
            Some(b'{') => JSON_HEAD_BYTES,
            _ => 0,
        };
        reader.take(more).read_to_end(&mut head.0)?;
        Ok(head)
    }

    /// The head of what it decodes to, if it is compressed.
    pub fn decoded(&self) -> Option<Self> {
        let mut bytes = Vec::new();
        // It is only the start of the packed data, so the decoder fails at its end.
        _ = Codec::of(&self.0)?.decoder(&self.0[..]).ok()?.take(JSON_HEAD_BYTES).read_to_end(&mut bytes);
        Some(Self(bytes))
    }

    /// The start of the JSON, if it is a trace.
    pub fn trace_text(&self) -> Option<Vec<u8>> {
        let decoded = self.decoded();
        let text = decoded.as_ref().unwrap_or(self).text();
        let has_key = || TRACE_KEYS.iter().any(|key| memchr::memmem::find(text, key.as_bytes()).is_some());
        (text.starts_with(b"{") && has_key()).then(|| text.into())
    }

    fn text(&self) -> &[u8] {
        self.0.strip_prefix(b"\xef\xbb\xbf").unwrap_or(&self.0).trim_ascii_start()
    }

    pub fn content(&self) -> Content {
        let head = self.0.as_slice();
        if head.is_empty() {
            Content::Empty
        } else if head.starts_with(b"SQLite format 3\0") {
            Content::Database
        } else if self.trace_text().is_some() {
            Content::Trace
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
        let text = self.text();
        if text.starts_with(b"\xff\xfe{\0") {
            return Some("JSON in UTF-16 instead of UTF-8");
        }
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
