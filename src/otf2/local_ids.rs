//! Numbers what one location uses, from 0 in the order of first use. Every event asks this several times.

use std::hash::Hash;

use foldhash::HashMap;

use super::record::ScalarType;
use crate::timeline::{LabelId, NameId, SeriesId};

/// A key that is nearly a small number, by which recent answers can be found without hashing.
pub trait Slotted: Copy + Eq + Hash {
    fn slot(self) -> u8;
}

impl Slotted for NameId {
    fn slot(self) -> u8 {
        self.0 as u8
    }
}

impl Slotted for LabelId {
    fn slot(self) -> u8 {
        self.0 as u8
    }
}

impl Slotted for SeriesId {
    fn slot(self) -> u8 {
        self.0 as u8
    }
}

impl Slotted for (NameId, ScalarType) {
    fn slot(self) -> u8 {
        self.0.slot()
    }
}

pub struct LocalIds<K> {
    keys: Vec<K>,
    ids: HashMap<K, u32>,
    /// By slot, the id that was last asked for.
    recent: [u32; 256],
}

impl<K> Default for LocalIds<K> {
    fn default() -> Self {
        Self { keys: Vec::new(), ids: HashMap::default(), recent: [0; 256] }
    }
}

impl<K: Slotted> LocalIds<K> {
    #[inline(always)]
    pub fn id(&mut self, key: K) -> u32 {
        let recent = self.recent[usize::from(key.slot())];
        if self.keys.get(recent as usize) == Some(&key) { recent } else { self.look_up(key) }
    }

    fn look_up(&mut self, key: K) -> u32 {
        let id = *self.ids.entry(key).or_insert_with(|| {
            self.keys.push(key);
            self.keys.len() as u32 - 1
        });
        self.recent[usize::from(key.slot())] = id;
        id
    }

    /// In the order of their ids.
    pub fn keys(&self) -> &[K] {
        &self.keys
    }
}
