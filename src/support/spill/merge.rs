//! Merges sorted sequences of records, in several passes if there are many.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::collections::binary_heap::PeekMut;
use std::sync::Arc;

use anyhow::Result;

use super::records::{BlockReader, Key, RecordWriter, SortedRecords};
use super::store::{Block, Store};

/// A merge holds one block of each sequence, so this limit bounds its memory.
const MOST_SEQUENCES_MERGED: usize = 128;

/// The records of one group, as sorted sequences that remain to be merged.
pub struct Sorted {
    pub(super) store: Arc<Store>,
    pub(super) block_bytes: usize,
    pub(super) sequences: Vec<SortedRecords>,
}

impl Sorted {
    /// Where keys are equal, the records of the earlier sequence come first.
    pub fn new(
        store: &Arc<Store>,
        block_bytes: usize,
        sequences: impl IntoIterator<Item = SortedRecords>,
    ) -> Self {
        Self { store: store.clone(), block_bytes, sequences: chained(sequences.into_iter()) }
    }

    pub fn store(&self) -> Arc<Store> {
        self.store.clone()
    }

    pub fn bytes(&self) -> u64 {
        self.sequences.iter().map(SortedRecords::bytes).sum()
    }

    /// Visits the records in order, freeing them on the way.
    pub fn drain(self, visit: impl FnMut(Key, &[u8]) -> Result<()>) -> Result<()> {
        merge(self.into_sequences(MOST_SEQUENCES_MERGED)?, visit)
    }

    pub fn into_records(self) -> Result<SortedRecords> {
        Ok(self.into_sequences(1)?.pop().unwrap_or_default())
    }

    /// Merges neighbouring sequences until no more than `most` are left.
    pub(super) fn into_sequences(mut self, most: usize) -> Result<Vec<SortedRecords>> {
        while self.sequences.len() > most {
            let fan_in = self.sequences.len().div_ceil(most).min(MOST_SEQUENCES_MERGED);
            let mut sequences = std::mem::take(&mut self.sequences).into_iter();
            while sequences.len() > 0 {
                let mut writer = RecordWriter::new(&self.store, self.store.block_bytes(self.block_bytes));
                merge(sequences.by_ref().take(fan_in).collect(), |key, body| writer.push(key, body))?;
                self.sequences.push(writer.finish()?);
            }
        }
        Ok(self.sequences)
    }
}

struct Draining {
    blocks: std::vec::IntoIter<(Key, Block)>,
    records: BlockReader<'static>,
}

impl Draining {
    #[inline(always)]
    fn advance(&mut self) -> Result<bool> {
        while !self.records.advance()? {
            let Some((_, block)) = self.blocks.next() else {
                self.records = BlockReader::default();
                return Ok(false);
            };
            self.records = BlockReader::new(block.take()?.into());
        }
        Ok(true)
    }
}

fn merge(sequences: Vec<SortedRecords>, mut visit: impl FnMut(Key, &[u8]) -> Result<()>) -> Result<()> {
    let mut sources = Vec::new();
    let mut heads = BinaryHeap::new();
    for sequence in sequences {
        let mut source = Draining { blocks: sequence.blocks.into_iter(), records: BlockReader::default() };
        if source.advance()? {
            heads.push(Reverse((source.records.key, sources.len())));
            sources.push(source);
        }
    }
    while let Some(mut head) = heads.peek_mut() {
        let Reverse((key, index)) = *head;
        let source = &mut sources[index];
        visit(key, source.records.body())?;
        if source.advance()? {
            *head = Reverse((source.records.key, index));
        } else {
            PeekMut::pop(head);
        }
    }
    Ok(())
}

/// Appends each sequence to the one before if it merely continues it, as most do in a capture.
fn chained(sequences: impl Iterator<Item = SortedRecords>) -> Vec<SortedRecords> {
    let mut chains: Vec<SortedRecords> = Vec::new();
    for sequence in sequences {
        match chains.last_mut() {
            Some(chain) if sequence.blocks.first().is_some_and(|(first, _)| chain.last <= *first) => {
                chain.append(sequence)
            }
            _ => chains.push(sequence),
        }
    }
    chains
}
