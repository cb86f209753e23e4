//! The dependencies of which one side has begun, and on which some GPU still depends.

use std::collections::hash_map::Entry;

use foldhash::HashMap;

use crate::timeline::{Begin, DependencyKey};

/// `T` sums up the starts so far.
pub struct UnderWay<T>(HashMap<DependencyKey, (T, u32)>);

impl<T> Default for UnderWay<T> {
    fn default() -> Self {
        Self(HashMap::default())
    }
}

impl<T> UnderWay<T> {
    /// A collective has several starts, and `merge` adds the new one to the earlier ones.
    #[inline]
    pub fn begin(&mut self, begin: Begin, start: T, merge: impl FnOnce(&mut T, T)) {
        match self.0.entry(begin.key) {
            Entry::Occupied(mut entry) => merge(&mut entry.get_mut().0, start),
            Entry::Vacant(entry) => _ = entry.insert((start, begin.dependents)),
        }
    }

    /// `visit` gets the starts, unless they are all on GPUs that are not replayed.
    #[inline]
    pub fn end(&mut self, key: DependencyKey, visit: impl FnOnce(&T)) {
        if let Entry::Occupied(mut entry) = self.0.entry(key) {
            let (starts, dependents) = entry.get_mut();
            visit(starts);
            *dependents = dependents.saturating_sub(1);
            if *dependents == 0 {
                entry.remove();
            }
        }
    }
}
