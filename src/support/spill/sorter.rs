//! A stable merge sort of many groups of records at once, fed by many threads.

use std::hash::Hash;
use std::ops::Range;
use std::sync::Arc;

use anyhow::Result;
use foldhash::fast::RandomState;
use indexmap::IndexMap;
use parking_lot::Mutex;
use rayon::prelude::*;

use super::codec::{decode, encode};
use super::merge::Sorted;
use super::records::{Key, RecordWriter, STREAM_BLOCK, SortedRecords};
use super::store::Store;
use crate::support::sorting::ColdSort;

/// A feed sorts once it holds this many bytes, which still fit a core's cache.
const FEED_BYTES: usize = 512 << 10;
/// A sequence costs memory that cannot spill. So where a feed has more groups than this, as with a pool of
/// thousands of threads, it writes one mixed sequence for all, which is taken apart at the end.
const MOST_SEPARATE_SEQUENCES: usize = 32;

/// A feed's place among the feeds of a sorter. It breaks ties, so thread timing never shows in the result.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct FeedOrder(pub u32);

impl FeedOrder {
    /// The `number`th of the feeds that follow all recorded rows.
    pub const fn derived(number: u32) -> Self {
        Self(1 << 30 | number)
    }
}

/// The feed's order in the high half, and the number of its earlier flushes in the low half.
type Flush = i64;

struct Sequences<G> {
    by_group: IndexMap<G, Vec<(Flush, SortedRecords)>, RandomState>,
    /// A mixed sequence has a record for each group, keyed by the group's position in `by_group` and the flush.
    mixed: Vec<SortedRecords>,
}

pub struct Sorter<G> {
    store: Arc<Store>,
    block_bytes: usize,
    sequences: Mutex<Sequences<G>>,
}

impl<G: Copy + Ord + Hash + Send + Sync> Sorter<G> {
    pub fn new(store: &Arc<Store>, block_bytes: usize) -> Self {
        let sequences = Sequences { by_group: IndexMap::default(), mixed: Vec::new() };
        Self { store: store.clone(), block_bytes, sequences: Mutex::new(sequences) }
    }

    pub fn feed(&self, feed_order: FeedOrder) -> Feed<'_, G> {
        Feed {
            sorter: self,
            flush: Flush::from(feed_order.0) << 32,
            groups: IndexMap::default(),
            latest: 0,
            bodies: Vec::new(),
            records: 0,
        }
    }

    /// Returns the groups in their sorted order.
    pub fn into_groups(mut self) -> Result<Vec<(G, Sorted)>> {
        let mut by_group = std::mem::take(&mut self.sequences.get_mut().by_group);
        let mixed = std::mem::take(&mut self.sequences.get_mut().mixed);
        by_group.values_mut().for_each(|sequences| sequences.cold_sort_by_key(|(flush, _)| *flush));
        let mixed = Sorted::new(&self.store, STREAM_BLOCK, mixed);
        // Cutting copies nearly every block, and the allocator cannot reuse the old ones at once.
        let stretches =
            if self.store.has_room_for(mixed.bytes()) { mixed.into_stretches()? } else { vec![mixed] };
        let made = stretches.into_par_iter().map(|mixed| self.take_apart(mixed, &by_group));
        for (group, flush, sequence) in made.collect::<Result<Vec<_>>>()?.into_iter().flatten() {
            by_group[group].push((flush, sequence));
        }
        let mut by_group = Vec::from_iter(by_group);
        by_group.cold_sort_by_key(|(group, _)| *group);
        let sorted = |mut sequences: Vec<(Flush, SortedRecords)>| {
            sequences.cold_sort_by_key(|(flush, _)| *flush);
            Sorted::new(&self.store, self.block_bytes, sequences.into_iter().map(|(_, sequence)| sequence))
        };
        Ok(by_group.into_iter().map(|(group, sequences)| (group, sorted(sequences))).collect())
    }

    /// Gathers each group's share of the mixed sequences into sequences of a useful length. Returns each with its group's
    /// position and its first flush.
    fn take_apart(
        &self,
        mixed: Sorted,
        by_group: &IndexMap<G, Vec<(Flush, SortedRecords)>, RandomState>,
    ) -> Result<Vec<(usize, Flush, SortedRecords)>> {
        let mut made = Vec::new();
        let mut records = Unsorted::new();
        let mut bodies = Vec::new();
        // A place is a group, and the number of its separate sequences that precede the gathered records.
        let mut place = (0, 0);
        let mut first_flush = 0;
        mixed.drain(|key, mut packed| {
            let group = key.major as usize;
            let next_place = (group, by_group[group].partition_point(|(flush, _)| *flush < key.minor));
            if !records.is_empty()
                && (next_place != place || held_bytes(&bodies, records.len()) >= FEED_BYTES)
            {
                made.push((place.0, first_flush, self.sort_and_pack(std::mem::take(&mut records), &bodies)?));
                bodies.clear();
            }
            if records.is_empty() {
                place = next_place;
                first_flush = key.minor;
            }
            while !packed.is_empty() {
                let (major, minor, body): (u64, i64, &[u8]) = decode(&mut packed)?;
                records.push((Key { major, minor }, bodies.len()..bodies.len() + body.len()));
                bodies.extend_from_slice(body);
            }
            Ok(())
        })?;
        if !records.is_empty() {
            made.push((place.0, first_flush, self.sort_and_pack(records, &bodies)?));
        }
        Ok(made)
    }

    #[inline]
    fn sort_and_pack(&self, mut records: Unsorted, bodies: &[u8]) -> Result<SortedRecords> {
        // Each block costs memory even when it has spilled, so large records get larger blocks.
        let block_bytes = self.block_bytes.max((bodies.len() / records.len().max(1) * 64).min(STREAM_BLOCK));
        let mut writer = RecordWriter::new(&self.store, self.store.block_bytes(block_bytes));
        records.sort_by_key(|(key, _)| *key);
        for (key, body) in records {
            writer.push(key, &bodies[body])?;
        }
        writer.finish()
    }
}

impl Sorter<()> {
    pub fn into_sorted(self) -> Result<Sorted> {
        let nothing = Sorted::new(&self.store, self.block_bytes, []);
        Ok(self.into_groups()?.pop().map_or(nothing, |((), sorted)| sorted))
    }
}

type Unsorted = Vec<(Key, Range<usize>)>;

fn held_bytes(bodies: &[u8], records: usize) -> usize {
    bodies.len() + records * size_of::<(Key, Range<usize>)>()
}

/// One thread's way into a sorter. Records count only after [`Feed::finish`].
pub struct Feed<'a, G> {
    sorter: &'a Sorter<G>,
    flush: Flush,
    groups: IndexMap<G, Unsorted, RandomState>,
    latest: usize,
    bodies: Vec<u8>,
    records: usize,
}

impl<G: Copy + Ord + Hash + Send + Sync> Feed<'_, G> {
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
        if held_bytes(&self.bodies, self.records) >= FEED_BYTES { self.flush() } else { Ok(()) }
    }

    fn flush(&mut self) -> Result<()> {
        if self.groups.len() > MOST_SEPARATE_SEQUENCES {
            self.flush_mixed()?;
        }
        for (group, records) in self.groups.drain(..) {
            let sequence = self.sorter.sort_and_pack(records, &self.bodies)?;
            self.sorter.sequences.lock().by_group.entry(group).or_default().push((self.flush, sequence));
        }
        self.bodies.clear();
        self.records = 0;
        self.flush += 1;
        Ok(())
    }

    fn flush_mixed(&mut self) -> Result<()> {
        let mut sequences = self.sorter.sequences.lock();
        let numbered = |(group, records)| {
            let entry = sequences.by_group.entry(group);
            let position = entry.index();
            entry.or_default();
            (position as u64, records)
        };
        let mut groups: Vec<(u64, Unsorted)> = self.groups.drain(..).map(numbered).collect();
        drop(sequences);
        groups.cold_sort_by_key(|(position, _)| *position);

        let mut writer = RecordWriter::new(&self.sorter.store, STREAM_BLOCK);
        let mut packed = Vec::new();
        for (position, records) in groups {
            packed.clear();
            for (key, body) in records {
                encode(&(key.major, key.minor, serde_bytes::Bytes::new(&self.bodies[body])), &mut packed);
            }
            writer.push(Key { major: position, minor: self.flush }, &packed)?;
        }
        let sequence = writer.finish()?;
        self.sorter.sequences.lock().mixed.push(sequence);
        Ok(())
    }

    pub fn finish(mut self) -> Result<()> {
        self.flush()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::support::spill::Budget;

    #[test]
    fn any_records_come_out_as_a_stable_sort_leaves_them_whatever_the_budget() {
        let mut random = fastrand::Rng::with_seed(1);
        for (budget, feeds, groups) in [(u64::MAX, 3, 2), (0, 3, 2), (20_000, 400, 2), (0, 40, 250)] {
            let budget = Budget::new(budget, std::env::temp_dir());
            let sorter = Sorter::new(&Store::new(&budget, &Default::default()), 256);
            let mut records: Vec<(u8, Key, usize)> = (0..60_000)
                .map(|n| {
                    (
                        random.u8(..groups) * random.u8(..2),
                        Key { major: random.u64(..500), minor: random.i64(-2..2) },
                        n,
                    )
                })
                .collect();
            let shares: Vec<_> = records.chunks(records.len() / feeds).enumerate().rev().collect();
            let threads = rayon::ThreadPoolBuilder::new().num_threads(4).build().unwrap();
            let feed = |(feed_order, share): (usize, &[(u8, Key, usize)])| {
                let mut feed = sorter.feed(FeedOrder(feed_order as u32));
                for (group, key, n) in share {
                    feed.push(*group, *key, |body| encode(n, body)).unwrap();
                }
                feed.finish().unwrap();
            };
            threads.install(|| shares.into_par_iter().for_each(feed));

            let mut drained = Vec::new();
            for (group, sorted) in sorter.into_groups().unwrap() {
                let collect = |key, mut body: &[u8]| decode(&mut body).map(|n| drained.push((group, key, n)));
                sorted.drain(collect).unwrap();
            }
            records.sort();
            assert!(drained == records);
        }
    }
}
