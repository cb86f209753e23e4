//! The time of each name, over many processes. Ranks share their names, so a name is held once and not by each.

use std::borrow::Cow;
use std::sync::Arc;

use anyhow::Result;
use foldhash::fast::RandomState;
use indexmap::IndexMap;
use serde::ser::SerializeSeq;
use serde::{Deserialize, Deserializer, Serialize, Serializer, de, ser};

use super::class::Class;
use super::durations::Durations;
use crate::model::{NameId, NameTable};
use crate::support::id::{Id, id};
use crate::support::spill::Store;

id!(
    /// A position in some [`NameTotals`], or in the [`JobTotals`].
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

/// The time that one process spent under a name.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Total {
    pub id: TotalId,
    pub class: Class,
    pub time: u64,
}

/// A class, a name, and the site of a logged call.
type Key = (Class, NameId, Option<NameId>);

/// A [`TotalId`] is a position in this map.
type Sums = IndexMap<Key, Sum, RandomState>;

/// The totals of one task's processes.
pub struct NameTotals {
    names: NameTable,
    sums: Sums,
}

impl NameTotals {
    /// With a store, the names can spill.
    pub fn new(store: Option<&Arc<Store>>) -> Self {
        Self { names: NameTable::new(store), sums: Sums::default() }
    }

    pub fn add(&mut self, class: Class, name: &str, site: Option<&str>, sum: &Sum) -> Result<TotalId> {
        let site = site.map(|site| self.names.intern(site)).transpose()?;
        let entry = self.sums.entry((class, self.names.intern(name)?, site));
        let id = TotalId::from_index(entry.index());
        entry.or_default().merge(sum);
        Ok(id)
    }
}

impl Serialize for NameTotals {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut entries = serializer.serialize_seq(Some(self.sums.len()))?;
        let text = |id| self.names.get(id).map_err(ser::Error::custom);
        for ((class, name, site), sum) in &self.sums {
            entries.serialize_element(&(class, text(*name)?, site.map(text).transpose()?, sum))?;
        }
        entries.end()
    }
}

impl<'de> Deserialize<'de> for NameTotals {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let mut totals = Self::new(None);
        for (class, name, site, sum) in
            Vec::<(Class, String, Option<String>, Sum)>::deserialize(deserializer)?
        {
            totals.add(class, &name, site.as_deref(), &sum).map_err(de::Error::custom)?;
        }
        Ok(totals)
    }
}

/// The totals of all tasks.
pub struct JobTotals {
    names: NameTable,
    sums: Sums,
}

impl JobTotals {
    /// Also returns a table from old to new ids for each task. A task's ids depend on which process came first. The new
    /// ids depend only on the names, so that every conversion gives the same result.
    pub fn of(tasks: Vec<NameTotals>) -> Result<(Self, Vec<Vec<TotalId>>)> {
        let mut tasks = tasks.into_iter();
        let mut whole = tasks.next().unwrap_or_else(|| NameTotals::new(None));
        let mut ids: Vec<Vec<_>> = vec![(0..whole.sums.len()).map(TotalId::from_index).collect()];
        for NameTotals { names, sums } in tasks {
            let added = sums.iter().map(|((class, name, site), sum)| {
                let site = site.map(|site| names.get(site)).transpose()?;
                whole.add(*class, &names.get(*name)?, site.as_deref(), sum)
            });
            ids.push(added.collect::<Result<_>>()?);
        }

        let NameTotals { names, mut sums } = whole;
        let mut positions = vec![0; names.len()];
        for (position, name) in names.in_stable_order(0).into_iter().enumerate() {
            positions[name.index()] = position;
        }
        let old_keys = Vec::from_iter(sums.keys().copied());
        sums.sort_by_cached_key(|(class, name, site), _| {
            (*class, positions[name.index()], site.map(|site| positions[site.index()]))
        });
        for id in ids.iter_mut().flatten() {
            *id = TotalId::from_index(sums.entry(old_keys[id.index()]).index());
        }
        Ok((Self { names, sums }, ids))
    }

    pub fn sum(&self, id: TotalId) -> &Sum {
        &self.sums[id.index()]
    }

    pub fn class(&self, id: TotalId) -> Class {
        self.key(id).0
    }

    pub fn name(&self, id: TotalId) -> Result<Cow<'_, str>> {
        self.names.get(self.key(id).1)
    }

    pub fn site(&self, id: TotalId) -> Result<Option<Cow<'_, str>>> {
        self.key(id).2.map(|site| self.names.get(site)).transpose()
    }

    fn key(&self, id: TotalId) -> Key {
        *self.sums.get_index(id.index()).expect("ids are positions").0
    }

    pub fn ids_of(&self, class: Class) -> impl Iterator<Item = TotalId> {
        let matching = self.sums.keys().enumerate().filter(move |(_, key)| key.0 == class);
        matching.map(|(index, _)| TotalId::from_index(index))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Returns the name and the job's bytes behind each id of each task, and the ids themselves.
    fn merged(tasks: &[&[&str]]) -> (Vec<String>, Vec<TotalId>) {
        let task = |names: &&[&str]| {
            let mut totals = NameTotals::new(None);
            for name in *names {
                totals.add(Class::Copy, name, None, &Sum { bytes: 1, ..Sum::default() }).unwrap();
            }
            postcard::from_bytes(&postcard::to_stdvec(&totals).unwrap()).unwrap()
        };
        let (job, ids) = JobTotals::of(tasks.iter().map(task).collect()).unwrap();
        let describe = |id: &TotalId| format!("{}{}", job.name(*id).unwrap(), job.sum(*id).bytes);
        (ids.iter().flatten().map(describe).collect(), ids.concat())
    }

    #[test]
    fn ids_follow_the_names_in_whatever_order_tasks_met_them() {
        let (described, ids) = merged(&[&["c", "a", "c"], &["b", "c"]]);
        assert_eq!(described, ["c3", "a1", "b1", "c3"]);
        assert_eq!(merged(&[&["a", "b", "c"]]).1, [ids[1], ids[2], ids[0]]);
    }
}
