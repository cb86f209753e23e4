//! The first bytes of a file or a member, and what they show of its packing or format.

use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

use super::compression::Codec;
use super::other_formats::{MESSAGE_TAG, OtherFormat};

/// The size of a tar header. No other format needs as much to be told by its magic number.
pub const HEAD_BYTES: u64 = 512;
/// A key that tells what a JSON file is shows within this much, whatever the order of the keys.
const JSON_HEAD_BYTES: u64 = 64 << 10;
/// The header of a log of MPI calls has four names, each of at most a few hundred bytes.
const LOG_HEAD_BYTES: u64 = 16 << 10;
/// Any decoder gives its first output within this many packed bytes.
const MOST_PACKED_BYTES: u64 = 256 << 10;
const TAR_MAGIC_OFFSET: usize = 257;

/// The first bytes of the packings that are not read, so that a refusal can name them.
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
    /// A file that a source reads, with the position of its kind among the `FileKinds`.
    Capture(usize),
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
            _ if mpi_log::is_log(&head.0) => LOG_HEAD_BYTES,
            _ => 0,
        };
        reader.take(more).read_to_end(&mut head.0)?;
        Ok(head)
    }

    /// The head of what the file decodes to, if it is compressed.
    pub fn decoded(&self) -> Option<Self> {
        let mut bytes = Vec::new();
        // A head is only the start of the packed data, so the decoder fails at its end.
        _ = Codec::of(&self.0)?.decoder(&self.0[..]).ok()?.take(JSON_HEAD_BYTES).read_to_end(&mut bytes);
        Some(Self(bytes))
    }

    /// The bytes without a byte order mark and leading white space.
    pub fn text(&self) -> &[u8] {
        self.0.strip_prefix(b"\xef\xbb\xbf").unwrap_or(&self.0).trim_ascii_start()
    }

    pub(super) fn content_if_no_capture(&self) -> Content {
        let head = self.0.as_slice();
        if head.is_empty() {
            Content::Empty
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

    pub fn is_packed_in_unread_format(&self) -> bool {
        matches!(self.content_if_no_capture(), Content::UnreadPacking(_))
    }
}

/// POSIX and GNU tar each have their spelling.
fn is_tar_magic(bytes: &[u8]) -> bool {
    bytes.starts_with(b"ustar\0") || bytes.starts_with(b"ustar  \0")
}
