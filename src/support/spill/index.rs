//! A map from ids to any number of values each, built in parallel and asked a batch at a time.

use std::marker::PhantomData;
use std::sync::Arc;

use anyhow::Result;
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::codec::{decode, encode};
use super::records::{BlockReader, SMALL_BLOCK, SortedRecords};
use super::sorter::{Feed, FeedOrder, Sorter};
use super::store::Store;

/// Searching a few sorted sequences is cheaper than merging them on one thread.
const MOST_SEQUENCES_SEARCHED: usize = 4;

pub struct IndexBuilder<T>(Sorter<()>, PhantomData<fn(T)>);

impl<T> IndexBuilder<T> {
    pub fn new(store: &Arc<Store>) -> Self {
        Self(Sorter::new(store, SMALL_BLOCK), PhantomData)
    }

    pub fn feed(&self, feed_order: FeedOrder) -> IndexFeed<'_, T> {
        IndexFeed(self.0.feed(feed_order), PhantomData)
    }

    pub fn build(self) -> Result<Index<T>> {
        Ok(Index(self.0.into_sorted()?.into_sequences(MOST_SEQUENCES_SEARCHED)?, PhantomData))
    }
}

pub struct IndexFeed<'a, T>(Feed<'a, ()>, PhantomData<fn(T)>);

impl<T: Serialize> IndexFeed<'_, T> {
    #[inline]
    pub fn push(&mut self, id: u64, value: &T) -> Result<()> {
        self.0.push((), id.into(), |body| encode(value, body))
    }

    pub fn finish(self) -> Result<()> {
        self.0.finish()
    }
}

pub struct Index<T>(Vec<SortedRecords>, PhantomData<fn(T)>);

impl<T> Default for Index<T> {
    fn default() -> Self {
        Self(Vec::new(), PhantomData)
    }
}

impl<T: DeserializeOwned> Index<T> {
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn has_repeated_id(&self) -> Result<bool> {
        let mut cursors = Vec::new();
        for sequence in &self.0 {
            let mut cursor = Cursor::new(sequence);
            cursor.advance()?;
            cursors.push(cursor);
        }
        let mut previous = None;
        while let Some(lowest) =
            cursors.iter_mut().filter(|cursor| cursor.on_record).min_by_key(|cursor| cursor.records.key.major)
        {
            if previous.replace(lowest.records.key.major) == previous {
                return Ok(true);
            }
            lowest.advance()?;
        }
        Ok(false)
    }

    /// Calls `found(position, value)` for each value of each id. One id's values come in the order fed.
    #[inline]
    pub fn join(
        &self,
        ids: impl Iterator<Item = Option<u64>>,
        mut found: impl FnMut(usize, T),
    ) -> Result<()> {
        self.join_records(ids, |askers, record| {
            askers
                .iter()
                .try_for_each(|(_, position)| decode(&mut &*record).map(|value| found(*position, value)))
        })
    }

    /// Works like [`Self::join`], but `found` gets each value once, with every id and position that asked for it.
    #[inline]
    pub fn join_once(
        &self,
        ids: impl Iterator<Item = Option<u64>>,
        mut found: impl FnMut(&[(u64, usize)], T),
    ) -> Result<()> {
        self.join_records(ids, |askers, mut record| decode(&mut record).map(|value| found(askers, value)))
    }

    #[inline]
    fn join_records(
        &self,
        ids: impl Iterator<Item = Option<u64>>,
        mut found: impl FnMut(&[(u64, usize)], &[u8]) -> Result<()>,
    ) -> Result<()> {
        if self.0.is_empty() {
            return Ok(());
        }
        let mut wanted: Vec<(u64, usize)> = Vec::with_capacity(ids.size_hint().0);
        wanted.extend(ids.enumerate().filter_map(|(position, id)| Some((id?, position))));
        wanted.sort_by_key(|(id, _)| *id);
        for sequence in &self.0 {
            let mut cursor = Cursor::new(sequence);
            for askers in wanted.chunk_by(|a, b| a.0 == b.0) {
                let id = askers[0].0;
                cursor.seek(id)?;
                while cursor.on_record && cursor.records.key.major == id {
                    found(askers, cursor.records.body())?;
                    cursor.advance()?;
                }
            }
        }
        Ok(())
    }
}

/// Finds the records of one id after another in a sequence, which is fast while the ids rise.
pub struct Lookup<'a> {
    cursor: Cursor<'a>,
    latest: Option<u64>,
}

impl<'a> Lookup<'a> {
    pub fn new(sequence: &'a SortedRecords) -> Self {
        Self { cursor: Cursor::new(sequence), latest: None }
    }

    /// Visits each record whose key has `id` as its major part, with the minor part.
    #[inline]
    pub fn for_each(&mut self, id: u64, mut visit: impl FnMut(i64, &[u8]) -> Result<()>) -> Result<()> {
        let cursor = &mut self.cursor;
        if self.latest.replace(id).is_some_and(|latest| id <= latest) {
            *cursor = Cursor::new(cursor.sequence);
        }
        cursor.seek(id)?;
        while cursor.on_record && cursor.records.key.major == id {
            visit(cursor.records.key.minor, cursor.records.body())?;
            cursor.advance()?;
        }
        Ok(())
    }
}

struct Cursor<'a> {
    sequence: &'a SortedRecords,
    next_block: usize,
    records: BlockReader<'a>,
    on_record: bool,
}

impl<'a> Cursor<'a> {
    fn new(sequence: &'a SortedRecords) -> Self {
        Self { sequence, next_block: 0, records: BlockReader::default(), on_record: false }
    }

    /// Moves forward to the first record at or after `id`.
    #[inline(always)]
    fn seek(&mut self, id: u64) -> Result<()> {
        if self.on_record && self.records.key.major >= id {
            return Ok(());
        }
        let ahead = &self.sequence.blocks[self.next_block..];
        if ahead.first().is_some_and(|(first, _)| first.major < id) {
            // Values of `id` may begin at the end of the last block that starts below it.
            self.next_block += ahead.partition_point(|(first, _)| first.major < id) - 1;
            self.records = BlockReader::default();
        }
        loop {
            self.advance()?;
            if !self.on_record || self.records.key.major >= id {
                return Ok(());
            }
        }
    }

    #[inline(always)]
    fn advance(&mut self) -> Result<()> {
        self.on_record = self.records.advance()? || self.enter_next_block()?;
        Ok(())
    }

    fn enter_next_block(&mut self) -> Result<bool> {
        let Some((_, block)) = self.sequence.blocks.get(self.next_block) else { return Ok(false) };
        self.next_block += 1;
        self.records = BlockReader::new(block.read()?);
        self.records.advance()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::support::spill::Budget;

    #[test]
    fn a_join_finds_what_a_search_of_every_entry_finds() {
        let mut random = fastrand::Rng::with_seed(2);
        for (distinct_ids, feeds, budget) in
            [(5, 1, 0), (3_000, 3, u64::MAX), (3_000, 20, 9_000), (90_000, 2, 0)]
        {
            let store = Store::new(&Budget::new(budget, std::env::temp_dir()), &Default::default());
            let entries: Vec<(u64, u32)> =
                (0..6_000).map(|value| (random.u64(1..=distinct_ids), value)).collect();
            let builder = IndexBuilder::new(&store);
            for (feed_order, share) in entries.chunks(entries.len() / feeds).enumerate() {
                let mut feed = builder.feed(FeedOrder(feed_order as u32));
                share.iter().for_each(|(id, value)| feed.push(*id, value).unwrap());
                feed.finish().unwrap();
            }

            let ids: Vec<_> =
                (0..200).map(|n| (n % 9 != 0).then(|| random.u64(..distinct_ids + 2))).collect();
            let mut found = vec![Vec::new(); ids.len()];
            builder
                .build()
                .unwrap()
                .join(ids.iter().copied(), |position, value| found[position].push(value))
                .unwrap();

            for (id, found) in ids.iter().zip(found) {
                let expected: Vec<u32> =
                    entries.iter().filter(|entry| Some(entry.0) == *id).map(|entry| entry.1).collect();
                assert_eq!(found, expected);
            }
        }
    }
}
