//! Numbers distinct values from 0, in the order in which they are first seen.

use std::hash::{BuildHasher, Hash};
use std::marker::PhantomData;
use std::ops::Index;

use foldhash::fast::RandomState;
use hashbrown::HashTable;

use crate::support::id::Id;

/// A table may hold millions of values. It adds about 8 bytes to each, a third of what an `IndexSet` adds.
pub struct Interner<T, I> {
    values: Vec<T>,
    table: HashTable<u32>,
    hasher: RandomState,
    id: PhantomData<fn() -> I>,
}

impl<T, I> Default for Interner<T, I> {
    fn default() -> Self {
        Self { values: Vec::new(), table: HashTable::new(), hasher: RandomState::default(), id: PhantomData }
    }
}

impl<T: Eq + Hash, I: Id> Interner<T, I> {
    #[inline]
    pub fn intern(&mut self, value: T) -> I {
        let hash = self.hasher.hash_one(&value);
        match self.table.find(hash, |index| self.values[*index as usize] == value) {
            Some(index) => I::from_index(*index as usize),
            None => self.add(hash, value),
        }
    }

    #[inline(never)]
    fn add(&mut self, hash: u64, value: T) -> I {
        let index = self.values.len();
        self.values.push(value);
        let rehash = |index: &u32| self.hasher.hash_one(&self.values[*index as usize]);
        self.table.insert_unique(hash, index as u32, rehash);
        I::from_index(index)
    }

    /// Returns the values in the order of their ids.
    pub fn values(&self) -> &[T] {
        &self.values
    }

    pub fn into_values(self) -> Vec<T> {
        self.values
    }
}

impl<T, I: Id> Index<I> for Interner<T, I> {
    type Output = T;

    fn index(&self, id: I) -> &T {
        &self.values[id.index()]
    }
}
