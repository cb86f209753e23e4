//! Merges runs, in passes if there are many.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::collections::binary_heap::PeekMut;
use std::sync::Arc;

use anyhow::Result;

use super::records::{BlockReader, Key, RecordWriter, SortedRecords};
use super::store::{Block, Store};

/// A merge holds one block of each run, so this bounds its memory.
const MOST_RUNS_MERGED: usize = 128;

/// The records of one group, as runs that remain to be merged.
pub struct Sorted {
    store: Arc<Store>,
    block_bytes: usize,
    runs: Vec<SortedRecords>,
}

impl Sorted {
    /// Of records with equal keys, those of the earlier run come first.
    pub fn new(
        store: &Arc<Store>,
        block_bytes: usize,
        runs: impl IntoIterator<Item = SortedRecords>,
    ) -> Self {
        Self { store: store.clone(), block_bytes, runs: chained(runs.into_iter()) }
    }

    pub fn store(&self) -> Arc<Store> {
        self.store.clone()
    }

    pub fn bytes(&self) -> u64 {
        self.runs.iter().map(SortedRecords::bytes).sum()
    }

    /// Visits the records in order, freeing them on the way.
    pub fn drain(self, visit: impl FnMut(Key, &[u8]) -> Result<()>) -> Result<()> {
        merge(self.into_runs(MOST_RUNS_MERGED)?, visit)
    }

    pub fn into_records(self) -> Result<SortedRecords> {
        Ok(self.into_runs(1)?.pop().unwrap_or_default())
    }

    /// Merges neighbouring runs until no more than `most` are left.
    pub(super) fn into_runs(mut self, most: usize) -> Result<Vec<SortedRecords>> {
        while self.runs.len() > most {
            let fan_in = self.runs.len().div_ceil(most).min(MOST_RUNS_MERGED);
            let mut runs = std::mem::take(&mut self.runs).into_iter();
            while runs.len() > 0 {
                let mut writer = RecordWriter::new(&self.store, self.store.block_bytes(self.block_bytes));
                merge(runs.by_ref().take(fan_in).collect(), |key, body| writer.push(key, body))?;
                self.runs.push(writer.finish()?);
            }
        }
        Ok(self.runs)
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

fn merge(runs: Vec<SortedRecords>, mut visit: impl FnMut(Key, &[u8]) -> Result<()>) -> Result<()> {
    let mut sources = Vec::new();
    let mut heads = BinaryHeap::new();
    for run in runs {
        let mut source = Draining { blocks: run.blocks.into_iter(), records: BlockReader::default() };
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

/// Joins each run to the one before if it merely continues it, as most do in a capture.
fn chained(runs: impl Iterator<Item = SortedRecords>) -> Vec<SortedRecords> {
    let mut chains: Vec<SortedRecords> = Vec::new();
    for mut run in runs {
        match chains.last_mut() {
            Some(chain) if run.blocks.first().is_some_and(|(first, _)| chain.last <= *first) => {
                chain.blocks.append(&mut run.blocks);
                chain.last = run.last;
            }
            _ => chains.push(run),
        }
    }
    chains
}
