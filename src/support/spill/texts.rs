//! Numbers distinct texts like an `Interner`, but packs them tightly and lets them spill.

use std::borrow::Cow;
use std::hash::BuildHasher;
use std::marker::PhantomData;
use std::ops::Range;
use std::sync::Arc;

use anyhow::Result;
use foldhash::fast::FixedState;
use hashbrown::HashTable;

use super::store::{Block, Store};
use crate::support::id::Id;

/// A text of this length gets a separate block.
const LONG_TEXT_BYTES: usize = 512;
const FIRST_CHUNK_BYTES: usize = 4 << 10;
const LARGEST_CHUNK_BYTES: usize = 1 << 20;
/// A chunk that may spill is read back whole, so it is small.
const SPILLING_CHUNK_BYTES: usize = 32 << 10;
/// The first texts are the likeliest to recur, so this many chunks never spill.
const CHUNKS_ALWAYS_HELD: usize = 32;

#[derive(Clone, Copy)]
struct Entry {
    chunk: u32,
    start: u32,
    len: u32,
    hash: u32,
}

impl Entry {
    fn part(self) -> Range<usize> {
        self.start as usize..self.start as usize + self.len as usize
    }
}

enum Chunk {
    Held(String),
    /// A long text, or a full chunk of short ones.
    Stored(Block),
}

pub struct Texts<I> {
    /// Without a store, everything stays in memory.
    store: Option<Arc<Store>>,

    entries: Vec<Entry>,
    table: HashTable<u32>,
    chunks: Vec<Chunk>,
    /// The chunk that short texts are added to.
    open_chunk: usize,
    full_chunks: usize,
    id: PhantomData<fn() -> I>,
}

impl<I: Id> Texts<I> {
    pub fn new(store: Option<&Arc<Store>>) -> Self {
        Self {
            store: store.cloned(),

            entries: Vec::new(),
            table: HashTable::new(),
            chunks: vec![Chunk::Held(String::new())],
            open_chunk: 0,
            full_chunks: 0,
            id: PhantomData,
        }
    }

    pub fn len(&self) -> usize {
        self.entries.len()
    }

    /// The memory that cannot spill.
    pub fn held_bytes(&self) -> u64 {
        let held = |chunk: &Chunk| if let Chunk::Held(text) = chunk { text.len() } else { 0 };
        let text: usize = self.chunks.iter().map(held).sum();
        (text + self.entries.len() * size_of::<Entry>() + self.table.allocation_size()) as u64
    }

    pub fn intern(&mut self, text: &str) -> Result<I> {
        let hash = FixedState::default().hash_one(text) as u32;
        for index in self.table.iter_hash(widened(hash)) {
            let id = I::from_index(*index as usize);
            if self.entries[id.index()].hash == hash && self.get(id)? == text {
                return Ok(id);
            }
        }
        let (chunk, start) = self.put(text)?;
        let index = self.entries.len();
        self.entries.push(Entry { chunk: chunk as u32, start: start as u32, len: text.len() as u32, hash });
        let rehash = |index: &u32| widened(self.entries[*index as usize].hash);
        self.table.insert_unique(widened(hash), index as u32, rehash);
        Ok(I::from_index(index))
    }

    /// Stores a text, and returns its chunk and its offset in the chunk.
    fn put(&mut self, text: &str) -> Result<(usize, usize)> {
        if let Some(store) = &self.store
            && text.len() >= LONG_TEXT_BYTES
        {
            self.chunks.push(Chunk::Stored(store.keep(text.as_bytes())?));
            return Ok((self.chunks.len() - 1, 0));
        }
        if let Chunk::Held(open) = &mut self.chunks[self.open_chunk]
            && open.capacity() - open.len() >= text.len()
        {
            open.push_str(text);
            return Ok((self.open_chunk, open.len() - text.len()));
        }
        if let (Some(store), Chunk::Held(full)) = (&self.store, &self.chunks[self.open_chunk])
            && self.full_chunks >= CHUNKS_ALWAYS_HELD
        {
            self.chunks[self.open_chunk] = Chunk::Stored(store.keep(full.as_bytes())?);
        }
        let largest = if self.store.is_some() { SPILLING_CHUNK_BYTES } else { LARGEST_CHUNK_BYTES };
        let usual = (FIRST_CHUNK_BYTES << self.full_chunks.min(16)).min(largest);
        let mut open = String::with_capacity(usual.max(text.len()));
        open.push_str(text);
        self.full_chunks += 1;
        self.open_chunk = self.chunks.len();
        self.chunks.push(Chunk::Held(open));
        Ok((self.open_chunk, 0))
    }

    #[inline]
    pub fn get(&self, id: I) -> Result<Cow<'_, str>> {
        let entry = self.entries[id.index()];
        Ok(match &self.chunks[entry.chunk as usize] {
            Chunk::Held(chunk) => chunk[entry.part()].into(),
            Chunk::Stored(block) => match block.read_part(entry.part())? {
                Cow::Borrowed(bytes) => str::from_utf8(bytes)?.into(),
                Cow::Owned(bytes) => String::from_utf8(bytes)?.into(),
            },
        })
    }

    /// Works like [`Self::get`] on each id, but reads a spilled chunk only once for consecutive texts in it.
    pub fn for_each_of(
        &self,
        ids: impl Iterator<Item = I>,
        mut visit: impl FnMut(&str) -> Result<()>,
    ) -> Result<()> {
        let mut last_read: Option<(u32, Cow<'_, [u8]>)> = None;
        for id in ids {
            let entry = self.entries[id.index()];
            match &self.chunks[entry.chunk as usize] {
                Chunk::Held(chunk) => visit(&chunk[entry.part()])?,
                Chunk::Stored(block) => {
                    let bytes = match last_read.take() {
                        Some((chunk, bytes)) if chunk == entry.chunk => bytes,
                        _ => block.read()?,
                    };
                    visit(str::from_utf8(&bytes[entry.part()])?)?;
                    last_read = Some((entry.chunk, bytes));
                }
            }
        }
        Ok(())
    }

    /// The ids from `first` on, in an order that depends on the texts alone and not on when they came.
    pub fn in_stable_order(&self, first: usize) -> Vec<I> {
        let mut ids: Vec<I> = (first..self.len()).map(I::from_index).collect();
        let key = |id: &I| (self.entries[id.index()].hash, self.entries[id.index()].len);
        ids.sort_unstable_by(|a, b| {
            key(a).cmp(&key(b)).then_with(|| self.get(*a).ok().cmp(&self.get(*b).ok()))
        });
        ids
    }
}

/// The table takes its tags from the highest bits.
fn widened(hash: u32) -> u64 {
    u64::from(hash).wrapping_mul(0x9e37_79b9_7f4a_7c15)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::support::spill::Budget;

    crate::support::id::id!(TextId);

    #[test]
    fn texts_keep_their_ids_and_their_order_whether_they_spill_or_not() {
        let all: Vec<String> = (0..2_000).map(|n| n.to_string().repeat(n % 300 + 1)).collect();
        let order = |budget, texts_in: &mut dyn Iterator<Item = &String>| {
            let store = Store::new(&Budget::new(budget, std::env::temp_dir()), &Default::default());
            let mut texts = Texts::<TextId>::new(Some(&store));
            let ids: Vec<_> = texts_in.map(|text| (texts.intern(text).unwrap(), text)).collect();
            for (id, text) in ids {
                assert_eq!(texts.intern(text).unwrap(), id);
                assert_eq!(texts.get(id).unwrap(), **text);
            }
            texts
                .in_stable_order(0)
                .into_iter()
                .map(|id| texts.get(id).unwrap().into_owned())
                .collect::<Vec<_>>()
        };
        assert!(order(0, &mut all.iter()) == order(u64::MAX, &mut all.iter().rev()));
    }

    #[test]
    fn short_texts_can_spill_too() {
        let store = Store::new(&Budget::new(0, std::env::temp_dir()), &Default::default());
        let mut texts = Texts::<TextId>::new(Some(&store));
        let all: Vec<String> =
            (0..20_000).map(|n| format!("{n:層>100}").repeat(1 + usize::from(n % 999 == 0))).collect();
        for _ in 0..2 {
            for (id, text) in (0..).zip(&all) {
                assert_eq!(texts.intern(text).unwrap(), TextId(id));
            }
        }
        assert!(texts.held_bytes() < 2 << 20);
        let mut expected = all.iter().rev();
        let check = |text: &str| {
            assert_eq!(text, expected.next().unwrap());
            Ok(())
        };
        texts.for_each_of((0..20_000).rev().map(TextId), check).unwrap();
        assert!(expected.next().is_none());
    }
}
