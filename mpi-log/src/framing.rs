//! What surrounds the records: the preamble of the file, and the head of each block.

use crate::hash::checksum;

/// The first bytes of every log. The first is no ASCII, so that no text file starts like this.
pub const MAGIC: [u8; 8] = *b"\x89MPILOG\n";
pub const VERSION: u32 = 1;

pub(crate) const PREAMBLE_BYTES: usize = 28;
pub(crate) const HEAD_BYTES: usize = 20;
/// A reader searches for this after damage.
const BLOCK_MARKER: u32 = u32::from_le_bytes(*b"\xb1BLK");

/// Whether a file that starts with these bytes is a log, of any version.
pub fn is_log(first_bytes: &[u8]) -> bool {
    first_bytes.starts_with(&MAGIC)
}

/// Why the recorder wrote no more.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub enum Ending {
    /// The recorder never closed the log: the process was killed, or it still runs.
    Killed = 0,
    /// `MPI_Finalize` returned.
    Finalized = 1,
    /// The process called `exit` or `MPI_Abort` before `MPI_Finalize`.
    Exited = 2,
    /// The disk was full or could not be written, and the process went on unrecorded.
    WriteFailed = 3,
    /// The recorder reached its limit on memory, and the process went on unrecorded.
    MemoryLimit = 4,
}

/// The first bytes of a log that is `length` bytes long. The recorder writes them again when it stops, since
/// overwriting works even on a full disk.
pub fn preamble(ending: Ending, length: u64) -> [u8; PREAMBLE_BYTES] {
    let mut bytes = [0; PREAMBLE_BYTES];
    bytes[..8].copy_from_slice(&MAGIC);
    with_checksum(&mut bytes[8..], [VERSION, ending as u32, length as u32, (length >> 32) as u32]);
    bytes
}

pub(crate) fn block_head(number: u32, records: &[u8]) -> [u8; HEAD_BYTES] {
    let mut bytes = [0; HEAD_BYTES];
    with_checksum(&mut bytes, [BLOCK_MARKER, number, records.len() as u32, checksum(records)]);
    bytes
}

fn with_checksum(bytes: &mut [u8], words: [u32; 4]) {
    let (data, sum) = bytes.split_at_mut(size_of_val(&words));
    data.copy_from_slice(words.map(u32::to_le_bytes).as_flattened());
    sum.copy_from_slice(&checksum(data).to_le_bytes());
}

#[cfg(feature = "reader")]
pub(crate) mod parse {
    use super::{BLOCK_MARKER, Ending, MAGIC, checksum};

    pub struct BlockHead {
        pub number: u32,
        pub length: usize,
        pub checksum: u32,
    }

    fn word(bytes: &[u8], index: usize) -> Option<u32> {
        bytes.as_chunks().0.get(index).copied().map(u32::from_le_bytes)
    }

    fn checked_words(bytes: &[u8]) -> Option<[u32; 4]> {
        let words = [word(bytes, 0)?, word(bytes, 1)?, word(bytes, 2)?, word(bytes, 3)?];
        (word(bytes, 4)? == checksum(&bytes[..size_of_val(&words)])).then_some(words)
    }

    pub fn version(file: &[u8]) -> Option<u32> {
        word(file.get(MAGIC.len()..)?, 0)
    }

    pub fn ending_and_length(file: &[u8]) -> Option<(Ending, u64)> {
        use Ending::*;
        let [_, code, low, high] = checked_words(file.get(MAGIC.len()..)?)?;
        let mut endings = [Killed, Finalized, Exited, WriteFailed, MemoryLimit].into_iter();
        Some((endings.find(|ending| *ending as u32 == code)?, u64::from(high) << 32 | u64::from(low)))
    }

    pub fn block_head(bytes: &[u8]) -> Option<BlockHead> {
        word(bytes, 0).filter(|marker| *marker == BLOCK_MARKER)?;
        let [_, number, length, checksum] = checked_words(bytes)?;
        Some(BlockHead { number, length: length as usize, checksum })
    }
}
