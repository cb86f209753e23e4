//! The strings, regions and attributes that some locations use, each once.

use std::hash::Hash;
use std::sync::Arc;

use foldhash::fast::RandomState;
use indexmap::IndexSet;
use serde::{Deserialize, Serialize};

use super::record::ScalarType;
use crate::timeline::{Paradigm, Role};

/// Numbers values from 0 in the order in which they are first seen.
#[derive(Serialize, Deserialize)]
#[serde(bound(deserialize = "T: Deserialize<'de> + Eq + Hash"))]
pub struct Registry<T>(pub IndexSet<T, RandomState>);

impl<T> Default for Registry<T> {
    fn default() -> Self {
        Self(IndexSet::default())
    }
}

impl<T: Eq + Hash> Registry<T> {
    pub fn id(&mut self, value: T) -> u32 {
        self.0.insert_full(value).0 as u32
    }
}

impl<T: Ord + Hash + Clone> Registry<T> {
    /// Returns the sorted union of `lists`, and the id that each of their values has in it.
    fn sorted_union(lists: Vec<Vec<T>>) -> (Self, Vec<Vec<u32>>) {
        let mut union = Self(lists.iter().flatten().cloned().collect());
        union.0.sort_unstable();
        let ids =
            lists.into_iter().map(|list| list.into_iter().map(|value| union.id(value)).collect()).collect();
        (union, ids)
    }
}

/// The numbers are ids of strings.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Region {
    pub category: u32,
    pub name: u32,
    pub canonical_name: u32,
    pub description: u32,
    pub role: Role,
    pub paradigm: Paradigm,
}

/// A task's catalog is numbered as its processes happen to finish; the merged one is sorted.
#[derive(Default, Serialize, Deserialize)]
pub struct Catalog {
    pub(super) strings: Registry<Arc<str>>,
    pub(super) regions: Registry<Region>,
    pub(super) attributes: Registry<(u32, ScalarType)>,
}

/// For each id in one numbering, the id in another.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Translation {
    pub(super) strings: Vec<u32>,
    pub(super) regions: Vec<u32>,
    pub(super) attributes: Vec<u32>,
}

impl Catalog {
    /// Sorting makes the global ids independent of how the work was shared out.
    pub fn merge(catalogs: Vec<Self>) -> (Self, Vec<Translation>) {
        let (strings, string_ids) = Registry::sorted_union(
            catalogs.iter().map(|own| own.strings.0.iter().cloned().collect()).collect(),
        );
        let (mut regions, mut attributes) = (Vec::new(), Vec::new());
        for (own, ids) in catalogs.iter().zip(&string_ids) {
            let global = |id: u32| ids[id as usize];
            let region = |own: &Region| Region {
                category: global(own.category),
                name: global(own.name),
                canonical_name: global(own.canonical_name),
                description: global(own.description),
                ..*own
            };
            regions.push(own.regions.0.iter().map(region).collect());
            attributes.push(own.attributes.0.iter().map(|(name, kind)| (global(*name), *kind)).collect());
        }
        let (regions, region_ids) = Registry::sorted_union(regions);
        let (attributes, attribute_ids) = Registry::sorted_union(attributes);
        let ids = string_ids.into_iter().zip(region_ids).zip(attribute_ids);
        let translations = ids
            .map(|((strings, regions), attributes)| Translation { strings, regions, attributes })
            .collect();
        (Self { strings, regions, attributes }, translations)
    }
}
