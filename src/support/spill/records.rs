//! A sequence of records in key order, packed into blocks.

use std::borrow::Cow;
use std::ops::Range;
use std::sync::Arc;

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::header::Header;
use super::store::{Block, Store};

/// The block size for records that are read from start to end.
pub const STREAM_BLOCK: usize = 32 << 10;
/// The block size for an index, where a lookup decodes a whole block, and for writers that are open by the thousand.
pub const SMALL_BLOCK: usize = 2 << 10;

/// Records sort by `major`, then `minor`, then the order in which they came.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Key {
    pub major: u64,
    pub minor: i64,
}

impl From<u64> for Key {
    fn from(major: u64) -> Self {
        Self { major, minor: 0 }
    }
}

#[derive(Default)]
pub struct SortedRecords {
    /// Each block is listed with the key of its first record.
    pub(super) blocks: Vec<(Key, Block)>,
    /// No record has a higher key.
    pub(super) last: Key,
}

impl SortedRecords {
    pub fn bytes(&self) -> u64 {
        self.blocks.iter().map(|(_, block)| block.len() as u64).sum()
    }

    pub(super) fn append(&mut self, mut later: Self) {
        self.blocks.append(&mut later.blocks);
        self.last = later.last;
    }

    #[inline]
    pub fn for_each(&self, mut visit: impl FnMut(Key, &[u8]) -> Result<()>) -> Result<()> {
        for (_, block) in &self.blocks {
            let mut records = BlockReader::new(block.read()?);
            while records.advance()? {
                visit(records.key, records.body())?;
            }
        }
        Ok(())
    }
}

/// Reads one record at a time, so that several sequences can be merged.
pub struct RecordCursor<'a> {
    blocks: std::slice::Iter<'a, (Key, Block)>,
    records: BlockReader<'a>,
    has_record: bool,
}

impl<'a> RecordCursor<'a> {
    /// The new cursor stands at the first record.
    pub fn new(sequence: &'a SortedRecords) -> Result<Self> {
        let mut cursor =
            Self { blocks: sequence.blocks.iter(), records: BlockReader::default(), has_record: false };
        cursor.advance()?;
        Ok(cursor)
    }

    /// Returns `None` past the last record.
    #[inline]
    pub fn key(&self) -> Option<Key> {
        self.has_record.then_some(self.records.key)
    }

    #[inline]
    pub fn body(&self) -> &[u8] {
        self.records.body()
    }

    #[inline]
    pub fn advance(&mut self) -> Result<()> {
        self.has_record = self.records.advance()?;
        while !self.has_record
            && let Some((_, block)) = self.blocks.next()
        {
            self.records = BlockReader::new(block.read()?);
            self.has_record = self.records.advance()?;
        }
        Ok(())
    }
}

pub struct RecordWriter {
    store: Arc<Store>,
    block_bytes: usize,
    open_block: Vec<u8>,
    first_in_block: Key,
    sequence: SortedRecords,
}

impl RecordWriter {
    pub fn new(store: &Arc<Store>, block_bytes: usize) -> Self {
        let (open_block, first_in_block, sequence) = Default::default();
        Self { store: store.clone(), block_bytes, open_block, first_in_block, sequence }
    }

    /// Keys must not decrease in `major`, which is stored as a difference.
    #[inline]
    pub fn push(&mut self, key: Key, body: &[u8]) -> Result<()> {
        // Blocks stay just under their size, because an allocator rounds up what is just over.
        if self.open_block.len() + Header::MOST_BYTES + body.len() > self.block_bytes {
            self.close_block()?;
        }
        let mut previous = self.sequence.last.major;
        if self.open_block.is_empty() {
            (self.first_in_block, previous) = (key, 0);
        }
        Header { step: key.major - previous, minor: key.minor, len: body.len() }.write(&mut self.open_block);
        self.open_block.extend_from_slice(body);
        self.sequence.last = key;
        Ok(())
    }

    fn close_block(&mut self) -> Result<()> {
        if !self.open_block.is_empty() {
            self.sequence.blocks.push((self.first_in_block, self.store.keep(&self.open_block)?));
            self.open_block.clear();
        }
        Ok(())
    }

    pub fn finish(mut self) -> Result<SortedRecords> {
        self.close_block()?;
        Ok(self.sequence)
    }
}

/// Steps through the records of one block. It starts before the first.
#[derive(Default)]
pub(super) struct BlockReader<'a> {
    bytes: Cow<'a, [u8]>,
    body: Range<usize>,
    pub key: Key,
}

impl<'a> BlockReader<'a> {
    pub fn new(bytes: Cow<'a, [u8]>) -> Self {
        Self { bytes, ..Self::default() }
    }

    #[inline(always)]
    pub fn advance(&mut self) -> Result<bool> {
        let mut rest = &self.bytes[self.body.end..];
        if rest.is_empty() {
            return Ok(false);
        }
        let Header { step, minor, len } = Header::read(&mut rest)?;
        let start = self.bytes.len() - rest.len();
        self.key = Key { major: self.key.major + step, minor };
        self.body = start..start + len;
        Ok(true)
    }

    pub fn bytes_read(&self) -> usize {
        self.body.end
    }

    #[inline]
    pub fn body(&self) -> &[u8] {
        &self.bytes[self.body.clone()]
    }
}
