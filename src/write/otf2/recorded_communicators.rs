//! The recorded communicators that events use, each once.
//!
//! Every member records all members, which for 4,096 ranks would be 16 million entries. So a task keeps one list for all
//! of its processes, and the leader one for all tasks.

use std::collections::BTreeMap;
use std::hash::BuildHasher;
use std::sync::Arc;

use foldhash::fast::{FixedState, RandomState};
use indexmap::IndexSet;
use serde::{Deserialize, Serialize};

use crate::model::{Communicator, Process};

/// All members of a communicator get the same key, and no other communicator of the job has it.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct CommunicatorKey {
    ranks_before_run: u64,
    within_run: u64,
}

/// Positions in `MPI_LOCATIONS`, in a communicator's order.
pub type Members = Vec<u64>;

#[derive(Default, Serialize, Deserialize)]
pub struct RecordedCommunicators {
    /// A program may duplicate one communicator thousands of times, so equal lists are kept once.
    lists: IndexSet<Members, RandomState>,
    entries: BTreeMap<CommunicatorKey, Entry>,
}

#[derive(Serialize, Deserialize)]
pub struct Entry {
    pub name: String,
    /// A position among the lists of members.
    pub list: usize,
}

impl RecordedCommunicators {
    /// An intercommunicator becomes an ordinary one of both sides. OTF2 has a definition for it, but its Python reader,
    /// and so Pipit, cannot open an archive that has one.
    pub fn add(&mut self, process: &Process, communicator: &Communicator) -> CommunicatorKey {
        let Process { ranks_before_run, .. } = *process;
        let mut sides: Vec<&Arc<[u32]>> = vec![&communicator.members];
        sides.extend(&communicator.remote_members);
        // The sides share no rank, and each calls the other remote. This order is the same for both.
        sides.sort_by_key(|side| side.first());
        let within_run = communicator.key.unwrap_or_else(|| FixedState::default().hash_one(&sides));
        let key = CommunicatorKey { ranks_before_run, within_run };
        self.entries.entry(key).or_insert_with(|| {
            let position = |rank: &u32| ranks_before_run.saturating_add((*rank).into());
            let members = sides.iter().flat_map(|side| side.iter().map(position)).collect();
            Entry { name: communicator.name(), list: self.lists.insert_full(members).0 }
        });
        key
    }

    pub fn absorb(&mut self, other: Self) {
        let lists: Vec<_> = other.lists.into_iter().map(|list| self.lists.insert_full(list).0).collect();
        for (key, Entry { name, list }) in other.entries {
            self.entries.entry(key).or_insert(Entry { name, list: lists[list] });
        }
    }

    pub fn is_empty(&self) -> bool {
        self.entries.is_empty()
    }

    pub fn entry(&self, key: CommunicatorKey) -> &Entry {
        &self.entries[&key]
    }

    pub fn members(&self, entry: &Entry) -> &Members {
        &self.lists[entry.list]
    }

    /// One more than the highest position of any member.
    pub fn positions_in_use(&self) -> u64 {
        self.lists.iter().flatten().max().map_or(0, |last| last.saturating_add(1))
    }
}
