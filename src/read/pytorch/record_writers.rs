//! Stores the names and the records of a trace as it is parsed.

use std::sync::Arc;

use anyhow::Result;
use foldhash::HashMap;
use serde::Serialize;

use super::parsed_trace::NameIndex;
use crate::support::id::Id;
use crate::support::spill::{Key, RecordWriter, STREAM_BLOCK, SortedRecords, Store, encode};

const RECORDS_PER_PART: u64 = 16_384;
/// Past this, the names so far are forgotten and stored again when they recur, so that a file of ever new names needs no
/// more memory.
const MOST_NAME_BYTES_HELD: usize = 8 << 20;

pub struct NameWriter {
    run: RecordWriter,
    known: HashMap<Box<str>, NameIndex>,
    count: usize,
    held_bytes: usize,
}

impl NameWriter {
    pub fn new(store: &Arc<Store>) -> Self {
        Self {
            run: RecordWriter::new(store, STREAM_BLOCK),
            known: HashMap::default(),
            count: 0,
            held_bytes: 0,
        }
    }

    pub fn finish(self) -> Result<SortedRecords> {
        self.run.finish()
    }

    #[inline]
    pub fn index(&mut self, name: &str) -> Result<NameIndex> {
        if let Some(index) = self.known.get(name) {
            return Ok(*index);
        }
        let index = NameIndex::from_index(self.count);
        self.count += 1;
        self.run.push(Key::default(), name.as_bytes())?;
        self.held_bytes += name.len() + size_of::<(Box<str>, NameIndex)>();
        if self.held_bytes > MOST_NAME_BYTES_HELD {
            (self.known, self.held_bytes) = Default::default();
        }
        self.known.insert(name.into(), index);
        Ok(index)
    }
}

/// The key of a record is its number in the file, which serves as its row's id.
pub struct PartWriter {
    store: Arc<Store>,
    open: RecordWriter,
    parts: Vec<SortedRecords>,
    count: u64,
    bytes: Vec<u8>,
}

impl PartWriter {
    pub fn new(store: &Arc<Store>) -> Self {
        Self {
            store: store.clone(),
            open: RecordWriter::new(store, STREAM_BLOCK),
            parts: Vec::new(),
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
        if self.count.is_multiple_of(RECORDS_PER_PART) {
            self.parts.push(
                std::mem::replace(&mut self.open, RecordWriter::new(&self.store, STREAM_BLOCK)).finish()?,
            );
        }
        Ok(())
    }

    pub fn finish(mut self) -> Result<Vec<SortedRecords>> {
        self.parts.push(self.open.finish()?);
        Ok(self.parts)
    }
}
