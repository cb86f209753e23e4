//! Sorts a process's ranges into families, and counts them as `--range` does.
//!
//! There may be millions of distinct texts, so only the first few are remembered. Every pass over one timeline
//! gives the same positions and numbers.

use anyhow::Result;
use foldhash::HashMap;
use foldhash::fast::RandomState;
use indexmap::IndexSet;

use crate::model::Interval;
use crate::model::naming::{family_key, short_range_name};
use crate::timeline::attribution::{Occurrence, Occurrences, WorkTotals};

const MOST_FAMILIES: usize = 1024;
const MOST_NAMES: usize = 4096;
/// A longer one is of no use in a table or a command.
const LONGEST_NAME: usize = 512;

/// An occurrence, with its place in its family.
pub struct PlacedOccurrence<'a> {
    /// Families are numbered in the order in which they first occur.
    pub family: usize,
    /// Without the fields of `emit_nvtx`.
    pub name: &'a str,
    /// The 7 of `step 7`.
    pub number: Option<u64>,
    /// Among the occurrences of the family, from 1.
    pub ordinal: u64,
    /// Among those of the same name, if that is remembered.
    pub repeat: Option<u64>,
    /// One that is not only counts for the numbers of the others.
    pub is_selected: bool,
    pub host: Interval,
    pub elapsed: Interval,
    pub work: &'a WorkTotals,
}

#[derive(Clone, Copy)]
struct Known {
    family: usize,
    number: Option<u64>,
    shared_ids: Option<u64>,
}

#[derive(Default)]
pub struct Register {
    /// Each is the same in every process.
    pub keys: IndexSet<Box<str>, RandomState>,
    /// Selected occurrences whose family found no room.
    pub left_out: u64,
    ordinals: Vec<u64>,
    names: HashMap<Box<str>, Known>,
    key: String,
}

impl Register {
    /// `clip` is what the selection cuts spans to.
    pub fn pass(
        occurrences: &Occurrences,
        clip: Interval,
        mut visit: impl FnMut(&PlacedOccurrence<'_>),
    ) -> Result<Self> {
        let mut register = Self::default();
        occurrences.for_each(|occurrence| {
            match register.enter(occurrence, clip) {
                Some(entry) => visit(&entry),
                None => register.left_out += u64::from(occurrence.is_written),
            }
            Ok(())
        })?;
        Ok(register)
    }

    fn enter<'a>(&mut self, occurrence: &'a Occurrence<'_>, clip: Interval) -> Option<PlacedOccurrence<'a>> {
        let name = short_range_name(occurrence.text);
        let known = match self.names.get_mut(name) {
            Some(known) => {
                known.shared_ids = known.shared_ids.map(|shared_ids| shared_ids + 1);
                *known
            }
            None => self.learn(name)?,
        };
        self.ordinals[known.family] += 1;
        let clipped = |times: Interval| if times.meets(clip) { times.clipped_to(clip) } else { times };
        Some(PlacedOccurrence {
            family: known.family,
            name,
            number: known.number,
            ordinal: self.ordinals[known.family],
            repeat: known.shared_ids,
            is_selected: occurrence.is_written,
            host: clipped(occurrence.times),
            elapsed: clipped(occurrence.elapsed()),
            work: &occurrence.work,
        })
    }

    fn learn(&mut self, name: &str) -> Option<Known> {
        if name.len() > LONGEST_NAME {
            return None;
        }
        let number = family_key(name, &mut self.key);
        let family = match self.keys.get_index_of(self.key.as_str()) {
            Some(family) => family,
            None if self.keys.len() == MOST_FAMILIES => return None,
            None => {
                self.ordinals.push(0);
                self.keys.insert_full(self.key.as_str().into()).0
            }
        };
        let has_room = self.names.len() < MOST_NAMES;
        let known = Known { family, number, shared_ids: has_room.then_some(1) };
        if has_room {
            self.names.insert(name.into(), known);
        }
        Some(known)
    }

    /// The families for which `--range` would take `NAME#3` as a recorded text, since there are such texts.
    pub fn shadowed(&self) -> Vec<usize> {
        let mut key = String::new();
        let family_of = |name: &str| {
            family_key(name, &mut key);
            self.keys.get_index_of(key.as_str())
        };
        self.keys.iter().filter_map(|key| key.strip_suffix("#0")).filter_map(family_of).collect()
    }
}
