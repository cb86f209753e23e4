//! Stores the names and the records of a trace as it is parsed.

use std::sync::Arc;

use anyhow::Result;
use foldhash::HashMap;
use serde::Serialize;

use super::parsed_trace::NameIndex;
use crate::support::id::Id;
use crate::support::spill::{Key, RecordWriter, STREAM_BLOCK, SortedRecords, Store, encode};

/// A thread reads one chunk at a time, and this many records take it a few milliseconds.
const RECORDS_PER_CHUNK: u64 = 16_384;
/// Past this many bytes, the names so far are forgotten and stored again when they recur, so that a file of ever new names needs no
/// more memory.
const MOST_NAME_BYTES_HELD: usize = 8 << 20;

pub struct NameWriter {
    writer: RecordWriter,
    known: HashMap<Box<str>, NameIndex>,
    count: usize,
    held_bytes: usize,
}

impl NameWriter {
    pub fn new(store: &Arc<Store>) -> Self {
        Self {
            writer: RecordWriter::new(store, STREAM_BLOCK),
            known: HashMap::default(),
            count: 0,
            held_bytes: 0,
        }
    }

    pub fn finish(self) -> Result<SortedRecords> {
        self.writer.finish()
    }

    #[inline]
    pub fn index(&mut self, name: &str) -> Result<NameIndex> {
        if let Some(index) = self.known.get(name) {
            return Ok(*index);
        }
        let index = NameIndex::from_index(self.count);
        self.count += 1;
        self.writer.push(Key::default(), name.as_bytes())?;
        self.held_bytes += name.len() + size_of::<(Box<str>, NameIndex)>();
        if self.held_bytes > MOST_NAME_BYTES_HELD {
            (self.known, self.held_bytes) = Default::default();
        }
        self.known.insert(name.into(), index);
        Ok(index)
    }
}

/// The key of a record is its number in the file, which serves as its row's id.
pub struct ChunkWriter {
    store: Arc<Store>,
    open: RecordWriter,
    chunks: Vec<SortedRecords>,
    count: u64,
    bytes: Vec<u8>,
}

impl ChunkWriter {
    pub fn new(store: &Arc<Store>) -> Self {
        Self {
            store: store.clone(),
            open: RecordWriter::new(store, STREAM_BLOCK),
            chunks: Vec::new(),
            count: 0,
            bytes: Vec::new(),
        }
    }

    #[inline]
    pub fn push(&mut self, record: &impl Serialize) -> Result<()> {
        self.count += 1;
        self.bytes.clear();
        encode(record, &mut self.bytes);
        self.open.push(self.count.into(), &self.bytes)?;
        if self.count.is_multiple_of(RECORDS_PER_CHUNK) {
            self.chunks.push(
                std::mem::replace(&mut self.open, RecordWriter::new(&self.store, STREAM_BLOCK)).finish()?,
            );
        }
        Ok(())
    }

    pub fn finish(mut self) -> Result<Vec<SortedRecords>> {
        self.chunks.push(self.open.finish()?);
        Ok(self.chunks)
    }
}
