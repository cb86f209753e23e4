//! The dependencies of which one side has begun, and on which some GPU still depends.

use std::collections::hash_map::Entry;

use foldhash::HashMap;

use crate::timeline::{Begin, Completion, DependencyKey};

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

    /// `visit` gets the starts that the completion needs, except those that are all on GPUs that are not replayed.
    #[inline]
    pub fn end(&mut self, completion: &Completion, mut visit: impl FnMut(DependencyKey, &T)) {
        for (position, key) in completion.keys.iter().enumerate() {
            let Entry::Occupied(mut entry) = self.0.entry(*key) else { continue };
            let (starts, dependents) = entry.get_mut();
            if position < completion.needed {
                visit(*key, starts);
            }
            *dependents = dependents.saturating_sub(1);
            if *dependents == 0 {
                entry.remove();
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::timeline::DependencyKind;

    #[test]
    fn a_start_that_is_not_needed_is_forgotten_too() {
        let keys = [1, 2].map(|id| DependencyKey { kind: DependencyKind::Receiver, id });
        let (mut under_way, mut seen) = (UnderWay::default(), Vec::new());
        keys.iter().for_each(|key| under_way.begin(Begin { key: *key, dependents: 1 }, key.id, |_, _| {}));
        let completion = Completion { keys: keys.into(), needed: 1, duration: 0, wait: 0 };
        under_way.end(&completion, |_, start| seen.push(*start));
        assert_eq!((seen, under_way.0.len()), (vec![1], 0));
    }
}
