//! Interns the text of one process. Ids depend on thread timing, so they must never show in a trace.

use std::hash::Hash;
use std::ops::Index;
use std::sync::Arc;

use foldhash::HashMap;
use foldhash::fast::RandomState;
use indexmap::IndexSet;
use parking_lot::Mutex;
use serde::{Deserialize, Serialize};

use super::attribute::BUILT_IN_NAMES;

/// Far above the longest template instantiation seen, and well inside OTF2's largest chunk.
pub const LONGEST_NAME: usize = 4 << 20;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct NameId(pub u32);

impl NameId {
    pub const EMPTY: Self = Self(0);
}

/// Gives each distinct value a dense number. Workers keep caches in front of it, so its lock stays cold.
pub struct Interner<T>(Mutex<IndexSet<T, RandomState>>);

impl<T> Default for Interner<T> {
    fn default() -> Self {
        Self(Mutex::default())
    }
}

impl<T: Eq + Hash> Interner<T> {
    pub fn intern(&self, value: T) -> u32 {
        self.0.lock().insert_full(value).0 as u32
    }

    pub fn take(&self) -> Vec<T> {
        std::mem::take(&mut *self.0.lock()).into_iter().collect()
    }
}

pub struct Names(Interner<Arc<str>>);

impl Default for Names {
    fn default() -> Self {
        let names = Self(Interner::default());
        for name in BUILT_IN_NAMES {
            names.intern(name);
        }
        names
    }
}

impl Names {
    pub fn intern(&self, text: &str) -> NameId {
        NameId(self.0.intern(text.into()))
    }

    pub fn text(&self, id: NameId) -> Arc<str> {
        self.0.0.lock()[id.0 as usize].clone()
    }

    pub fn take(&self) -> NameTable {
        NameTable(self.0.take())
    }
}

/// One worker's view of [`Names`].
pub struct NameCache<'a> {
    names: &'a Names,
    known: HashMap<Box<str>, NameId>,
}

impl<'a> NameCache<'a> {
    pub fn new(names: &'a Names) -> Self {
        Self { names, known: HashMap::default() }
    }

    pub fn intern(&mut self, text: &str) -> NameId {
        if let Some(id) = self.known.get(text) {
            return *id;
        }
        *self.known.entry(text.into()).or_insert(self.names.intern(text))
    }
}

/// The names of a finished timeline.
pub struct NameTable(Vec<Arc<str>>);

impl NameTable {
    /// Each name's place in alphabetical order: a number for it that is the same in every run.
    pub fn alphabetical_ranks(&self) -> Vec<u32> {
        let mut order: Vec<usize> = (0..self.0.len()).collect();
        order.sort_unstable_by_key(|index| &self.0[*index]);
        let mut ranks = vec![0; order.len()];
        for (rank, index) in order.into_iter().enumerate() {
            ranks[index] = rank as u32;
        }
        ranks
    }
}

impl Index<NameId> for NameTable {
    type Output = Arc<str>;

    fn index(&self, id: NameId) -> &Arc<str> {
        &self.0[id.0 as usize]
    }
}
