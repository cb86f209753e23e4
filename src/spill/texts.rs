//! Numbers distinct texts like an `Interner`, but packs them tightly and lets the long ones spill.

use std::borrow::Cow;
use std::hash::BuildHasher;
use std::marker::PhantomData;
use std::sync::Arc;

use anyhow::Result;
use foldhash::fast::FixedState;
use hashbrown::HashTable;

use super::store::{Block, Store};
use crate::id::Id;

/// A text of this length is worth a block of its own.
const LONG_TEXT_BYTES: usize = 512;
const FIRST_CHUNK_BYTES: usize = 4 << 10;
const LARGEST_CHUNK_BYTES: usize = 1 << 20;
/// Stands for the chunk of a text that has a block.
const IN_BLOCK: u32 = u32::MAX;

#[derive(Clone, Copy)]
struct Entry {
    chunk: u32,
    /// The offset in the chunk, or the number of the block.
    start: u32,
    len: u32,
    hash: u32,
}

pub struct Texts<I> {
    /// Without one, everything stays in memory.
    store: Option<Arc<Store>>,
    entries: Vec<Entry>,
    table: HashTable<u32>,
    chunks: Vec<String>,
    blocks: Vec<Block>,
    id: PhantomData<fn() -> I>,
}

impl<I: Id> Texts<I> {
    pub fn new(store: Option<&Arc<Store>>) -> Self {
        Self {
            store: store.cloned(),
            entries: Vec::new(),
            table: HashTable::new(),
            chunks: Vec::new(),
            blocks: Vec::new(),
            id: PhantomData,
        }
    }

    pub fn len(&self) -> usize {
        self.entries.len()
    }

    /// The memory that cannot spill.
    pub fn held_bytes(&self) -> u64 {
        let text: usize = self.chunks.iter().map(String::len).sum();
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
        self.entries.push(Entry { chunk, start, len: text.len() as u32, hash });
        let rehash = |index: &u32| widened(self.entries[*index as usize].hash);
        self.table.insert_unique(widened(hash), index as u32, rehash);
        Ok(I::from_index(index))
    }

    fn put(&mut self, text: &str) -> Result<(u32, u32)> {
        if let Some(store) = &self.store
            && text.len() >= LONG_TEXT_BYTES
        {
            self.blocks.push(store.keep(text.as_bytes())?);
            return Ok((IN_BLOCK, self.blocks.len() as u32 - 1));
        }
        if self.chunks.last().is_none_or(|chunk| chunk.capacity() - chunk.len() < text.len()) {
            let usual = (FIRST_CHUNK_BYTES << self.chunks.len().min(16)).min(LARGEST_CHUNK_BYTES);
            self.chunks.push(String::with_capacity(usual.max(text.len())));
        }
        let chunk = self.chunks.len() - 1;
        let start = self.chunks[chunk].len();
        self.chunks[chunk].push_str(text);
        Ok((chunk as u32, start as u32))
    }

    #[inline]
    pub fn get(&self, id: I) -> Result<Cow<'_, str>> {
        if let Some(text) = self.in_memory(id) {
            return Ok(text.into());
        }
        Ok(match self.blocks[self.entries[id.index()].start as usize].read()? {
            Cow::Borrowed(bytes) => str::from_utf8(bytes)?.into(),
            Cow::Owned(bytes) => String::from_utf8(bytes)?.into(),
        })
    }

    /// `None` for a text that may have spilled.
    #[inline]
    pub fn in_memory(&self, id: I) -> Option<&str> {
        let Entry { chunk, start, len, .. } = self.entries[id.index()];
        Some(&self.chunks.get(chunk as usize)?[start as usize..][..len as usize])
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
    use crate::spill::Budget;

    crate::id::id!(TextId);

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
}
