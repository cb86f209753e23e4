//! The time of each name, over many processes. Ranks share their names, so a name is held once and not by each.

use std::collections::BTreeMap;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::class::Class;
use crate::analysis::durations::Durations;
use crate::id::{Id, id};

id!(
    /// A position in some [`NameTotals`].
    TotalId
);

#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct Sum {
    pub durations: Durations,
    pub bytes: u128,
    /// The time of the copies whose bytes are known.
    pub sized_ns: u128,
}

impl Sum {
    pub fn merge(&mut self, other: &Self) {
        self.durations.merge(&other.durations);
        self.bytes += other.bytes;
        self.sized_ns += other.sized_ns;
    }
}

/// One process's part of a name's sum.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Total {
    pub id: TotalId,
    pub class: Class,
    pub count: u64,
    pub time: u64,
}

#[derive(Default, Serialize, Deserialize)]
pub struct NameTotals {
    ids: BTreeMap<Class, BTreeMap<Arc<str>, TotalId>>,
    sums: Vec<Sum>,
}

impl NameTotals {
    pub fn add(&mut self, class: Class, name: impl AsRef<str> + Into<Arc<str>>, sum: &Sum) -> TotalId {
        let ids = self.ids.entry(class).or_default();
        let id = match ids.get(name.as_ref()) {
            Some(id) => *id,
            None => {
                let id = TotalId::from_index(self.sums.len());
                ids.insert(name.into(), id);
                self.sums.push(Sum::default());
                id
            }
        };
        self.sums[id.index()].merge(sum);
        id
    }

    /// Also gives, for each part, the new id of each of its own. Those of a part depend on which process came
    /// first, but the new ones follow the names, so that a result is the same on every run.
    pub fn merged(parts: &[Self]) -> (Self, Vec<Vec<TotalId>>) {
        let mut entries = Vec::new();
        for (position, part) in parts.iter().enumerate() {
            for (class, ids) in &part.ids {
                entries.extend(ids.iter().map(|(name, id)| (*class, name, position, *id)));
            }
        }
        entries.sort();
        let mut whole = Self::default();
        let mut new_ids: Vec<_> =
            parts.iter().map(|part| vec![TotalId::default(); part.sums.len()]).collect();
        for (class, name, position, id) in entries {
            new_ids[position][id.index()] = whole.add(class, name.clone(), parts[position].sum(id));
        }
        (whole, new_ids)
    }

    pub fn sum(&self, id: TotalId) -> &Sum {
        &self.sums[id.index()]
    }

    pub fn names_of(&self, class: Class) -> impl Iterator<Item = (&Arc<str>, TotalId)> {
        self.ids.get(&class).into_iter().flatten().map(|(name, id)| (name, *id))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_ids_of_tasks_that_met_names_in_another_order_come_together() {
        let task = |names: &[&str]| {
            let mut totals = NameTotals::default();
            for name in names {
                totals.add(Class::Copy, *name, &Sum { bytes: 1, ..Sum::default() });
            }
            postcard::from_bytes::<NameTotals>(&postcard::to_stdvec(&totals).unwrap()).unwrap()
        };
        let (whole, new_ids) = NameTotals::merged(&[task(&["c", "a", "c"]), task(&["b", "c"])]);
        assert_eq!(new_ids, [[TotalId(2), TotalId(0)], [TotalId(1), TotalId(2)]]);
        let bytes = whole.names_of(Class::Copy).map(|(name, id)| (&**name, whole.sum(id).bytes));
        assert_eq!(Vec::from_iter(bytes), [("a", 1), ("b", 1), ("c", 3)]);
    }
}
