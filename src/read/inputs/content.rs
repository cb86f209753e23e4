//! Tells from its first bytes what a file or a member is.

use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

use serde::de::IgnoredAny;

use super::compression::Codec;
use super::other_formats::{MESSAGE_TAG, OtherFormat};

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
    /// A profile in a format that is not read, or one of this program's outputs.
    OtherFormat(OtherFormat),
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
            // The first packet of a Perfetto trace may describe a whole system.
            _ if head.0.starts_with(&[MESSAGE_TAG]) => JSON_HEAD_BYTES,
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
        (text.starts_with(b"{") && has_trace_key(text)).then(|| text.into())
    }

    pub fn begins_like_json(&self) -> bool {
        matches!(self.text().first(), Some(b'{' | b'['))
    }

    /// Whether a file that should be JSON, and shows no trace, may be one all the same. That is so if it is cut off
    /// before it says what it is, or if it cannot be read as text.
    pub fn may_hide_a_trace(&self) -> bool {
        let decoded = self.decoded();
        let head = decoded.as_ref().unwrap_or(self);
        let text = head.text();
        let is_cut_off = || serde_json::from_slice::<IgnoredAny>(text).is_err_and(|error| error.is_eof());
        text.contains(&0)
            || has_trace_key(text)
            || matches!(head.content(), Content::UnreadPacking(_))
            || ((text.len() as u64) < HEAD_BYTES && is_cut_off())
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
            OtherFormat::of(head, self.text()).map_or(Content::Other, Content::OtherFormat)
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
        let is_current = self.content() == Content::Database && number(24, 4)? == number(92, 4)?;
        is_current.then_some(number(28, 4)? * page_bytes)
    }
}

fn has_trace_key(text: &[u8]) -> bool {
    TRACE_KEYS.iter().any(|key| memchr::memmem::find(text, key.as_bytes()).is_some())
}

/// As POSIX and GNU write it.
fn is_tar_magic(bytes: &[u8]) -> bool {
    bytes.starts_with(b"ustar\0") || bytes.starts_with(b"ustar  \0")
}
