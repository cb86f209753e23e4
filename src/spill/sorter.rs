//! A stable merge sort of many groups of records at once, fed by many threads.

use std::cmp::Reverse;
use std::collections::binary_heap::PeekMut;
use std::collections::{BTreeMap, BinaryHeap};
use std::hash::Hash;
use std::ops::Range;
use std::sync::Arc;

use anyhow::Result;
use foldhash::fast::RandomState;
use indexmap::IndexMap;
use parking_lot::Mutex;

use super::run::{Key, Records, Run, RunWriter};
use super::store::{Block, Store};

/// What a feed holds before it sorts. Small enough to stay in a core's cache.
const FEED_BYTES: usize = 512 << 10;
/// A merge holds one block of each run, so this bounds its memory.
const MOST_RUNS_MERGED: usize = 128;

/// A feed's place among the feeds of a sorter. It breaks ties, so thread timing never shows in the result.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Turn(pub u64);

pub struct Sorter<G> {
    store: Arc<Store>,
    block_bytes: usize,
    runs: Mutex<BTreeMap<G, Vec<(Turn, Run)>>>,
}

impl<G: Copy + Ord + Hash> Sorter<G> {
    pub fn new(store: &Arc<Store>, block_bytes: usize) -> Self {
        Self { store: store.clone(), block_bytes, runs: Mutex::default() }
    }

    pub fn feed(&self, turn: Turn) -> Feed<'_, G> {
        Feed { sorter: self, turn, groups: IndexMap::default(), latest: 0, bodies: Vec::new(), records: 0 }
    }

    /// What has been fed so far, in the order of the groups.
    pub fn take(&mut self) -> Vec<(G, Sorted)> {
        let sorted = |mut runs: Vec<(Turn, Run)>| {
            runs.sort_by_key(|(turn, _)| *turn);
            let runs = chained(runs.into_iter().map(|(_, run)| run));
            Sorted { store: self.store.clone(), block_bytes: self.block_bytes, runs }
        };
        std::mem::take(self.runs.get_mut()).into_iter().map(|(group, runs)| (group, sorted(runs))).collect()
    }
}

/// Joins each run to the one before if it merely continues it, as most do in a capture.
fn chained(runs: impl Iterator<Item = Run>) -> Vec<Run> {
    let mut chains: Vec<Run> = Vec::new();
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

type Unsorted = Vec<(Key, Range<usize>)>;

/// One thread's way into a sorter. Records count only after [`Feed::finish`].
pub struct Feed<'a, G> {
    sorter: &'a Sorter<G>,
    turn: Turn,
    groups: IndexMap<G, Unsorted, RandomState>,
    latest: usize,
    bodies: Vec<u8>,
    records: usize,
}

impl<G: Copy + Ord + Hash> Feed<'_, G> {
    #[inline]
    pub fn push(&mut self, group: G, key: Key, write_body: impl FnOnce(&mut Vec<u8>)) -> Result<()> {
        if self.groups.get_index(self.latest).is_none_or(|(latest, _)| *latest != group) {
            let entry = self.groups.entry(group);
            self.latest = entry.index();
            entry.or_default();
        }
        let start = self.bodies.len();
        write_body(&mut self.bodies);
        self.groups[self.latest].push((key, start..self.bodies.len()));
        self.records += 1;
        let held = self.bodies.len() + self.records * size_of::<(Key, Range<usize>)>();
        if held >= FEED_BYTES { self.flush() } else { Ok(()) }
    }

    fn flush(&mut self) -> Result<()> {
        for (group, mut records) in self.groups.drain(..) {
            records.sort_by_key(|(key, _)| *key);
            let mut writer = RunWriter::new(&self.sorter.store, self.sorter.block_bytes);
            for (key, body) in records {
                writer.push(key, &self.bodies[body])?;
            }
            let run = writer.finish()?;
            self.sorter.runs.lock().entry(group).or_default().push((self.turn, run));
        }
        self.bodies.clear();
        self.records = 0;
        Ok(())
    }

    pub fn finish(mut self) -> Result<()> {
        self.flush()
    }
}

/// The records of one group, as runs that remain to be merged.
pub struct Sorted {
    store: Arc<Store>,
    block_bytes: usize,
    runs: Vec<Run>,
}

impl Sorted {
    pub fn empty(store: &Arc<Store>) -> Self {
        Self { store: store.clone(), block_bytes: super::SMALL_BLOCK, runs: Vec::new() }
    }

    pub fn bytes(&self) -> u64 {
        self.runs.iter().map(Run::bytes).sum()
    }

    /// Visits the records in order, freeing them on the way.
    pub fn drain(self, visit: impl FnMut(Key, &[u8]) -> Result<()>) -> Result<()> {
        merge(self.into_runs(MOST_RUNS_MERGED)?, visit)
    }

    pub fn into_run(self) -> Result<Run> {
        Ok(self.into_runs(1)?.pop().unwrap_or_default())
    }

    /// Merges neighbouring runs until no more than `most` are left.
    pub(super) fn into_runs(mut self, most: usize) -> Result<Vec<Run>> {
        while self.runs.len() > most {
            let fan_in = self.runs.len().div_ceil(most).min(MOST_RUNS_MERGED);
            let mut runs = std::mem::take(&mut self.runs).into_iter();
            while runs.len() > 0 {
                let mut writer = RunWriter::new(&self.store, self.block_bytes);
                merge(runs.by_ref().take(fan_in).collect(), |key, body| writer.push(key, body))?;
                self.runs.push(writer.finish()?);
            }
        }
        Ok(self.runs)
    }
}

struct Draining {
    blocks: std::vec::IntoIter<(Key, Block)>,
    records: Records<'static>,
}

impl Draining {
    #[inline(always)]
    fn advance(&mut self) -> Result<bool> {
        while !self.records.advance()? {
            let Some((_, block)) = self.blocks.next() else {
                self.records = Records::default();
                return Ok(false);
            };
            self.records = Records::new(block.take()?.into());
        }
        Ok(true)
    }
}

fn merge(runs: Vec<Run>, mut visit: impl FnMut(Key, &[u8]) -> Result<()>) -> Result<()> {
    let mut sources = Vec::new();
    let mut heads = BinaryHeap::new();
    for run in runs {
        let mut source = Draining { blocks: run.blocks.into_iter(), records: Records::default() };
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

#[cfg(test)]
mod tests {
    use super::*;
    use crate::spill::{Budget, decode, encode};

    #[test]
    fn any_records_come_out_as_a_stable_sort_leaves_them_whatever_the_budget() {
        let mut random = fastrand::Rng::with_seed(1);
        for (budget, feeds) in [(u64::MAX, 3), (0, 3), (20_000, 400)] {
            let budget = Budget::new(budget, std::env::temp_dir());
            let mut sorter = Sorter::new(&Store::new(&budget, &Default::default()), 256);
            let mut records: Vec<(u8, Key, usize)> = (0..60_000)
                .map(|n| (random.u8(..2), Key { major: random.u64(..500), minor: random.i64(-2..2) }, n))
                .collect();
            for (turn, share) in records.chunks(records.len() / feeds).enumerate().rev() {
                let mut feed = sorter.feed(Turn(turn as u64));
                for (group, key, n) in share {
                    feed.push(*group, *key, |body| encode(n, body)).unwrap();
                }
                feed.finish().unwrap();
            }

            let mut drained = Vec::new();
            for (group, sorted) in sorter.take() {
                let collect = |key, mut body: &[u8]| decode(&mut body).map(|n| drained.push((group, key, n)));
                sorted.drain(collect).unwrap();
            }
            records.sort();
            assert!(drained == records);
        }
    }
}
