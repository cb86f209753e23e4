//! Sorts a process's ranges into families, whose texts differ only in their numbers, and counts them as `--range` does.
//!
//! There may be millions of distinct texts, so only the first few are remembered. Every pass over one timeline
//! gives the same positions and numbers.

use foldhash::HashMap;
use foldhash::fast::RandomState;
use indexmap::IndexSet;

use crate::model::is_mpi_range;
use crate::model::naming::{Numbers, family_key};

const MOST_FAMILIES: usize = 1024;
const MOST_NAMES: usize = 4096;
/// A longer name is of no use in a table or a command.
const LONGEST_NAME: usize = 512;

/// An occurrence's position in its family.
#[derive(Clone)]
pub struct InFamily {
    /// Families are numbered in the order in which they first occur.
    pub family: usize,
    /// The 7 of `step 7`.
    pub numbers: Numbers,
    /// The position among the family's occurrences, from 1.
    pub ordinal: u64,
    /// The position among the occurrences with the same text, if that text is remembered.
    pub repeat: Option<u64>,
}

#[derive(Default)]
pub struct FamilyIndex {
    /// A family's key is the same in every process.
    pub keys: IndexSet<Box<str>, RandomState>,
    ordinals: Vec<u64>,
    names: HashMap<Box<str>, InFamily>,
    key: String,
}

impl FamilyIndex {
    /// Takes a `plain_range_name`. Returns `None` for an MPI call, and if there is no room for another family.
    pub fn enter(&mut self, name: &str) -> Option<InFamily> {
        let mut in_family = match self.names.get_mut(name) {
            Some(known) => {
                known.repeat = known.repeat.map(|repeat| repeat + 1);
                known.clone()
            }
            None => self.learn(name)?,
        };
        self.ordinals[in_family.family] += 1;
        in_family.ordinal = self.ordinals[in_family.family];
        Some(in_family)
    }

    fn learn(&mut self, name: &str) -> Option<InFamily> {
        if name.len() > LONGEST_NAME || is_mpi_range(name) {
            return None;
        }
        let numbers = family_key(name, &mut self.key);
        let family = match self.keys.get_index_of(self.key.as_str()) {
            Some(family) => family,
            None if self.keys.len() == MOST_FAMILIES => return None,
            None => {
                self.ordinals.push(0);
                self.keys.insert_full(self.key.as_str().into()).0
            }
        };
        let has_room = self.names.len() < MOST_NAMES;
        let in_family = InFamily { family, numbers, ordinal: 0, repeat: has_room.then_some(1) };
        if has_room {
            self.names.insert(name.into(), in_family.clone());
        }
        Some(in_family)
    }
}
