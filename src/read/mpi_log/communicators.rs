//! Turns a log's communicators into those of the inventory, whose members are world ranks.

use std::sync::Arc;

use anyhow::{Result, ensure};
use foldhash::HashMap;
use mpi_log::{Group, Origin};

use crate::model::Communicator;
use crate::support::spill::{RecordWriter, SortedRecords, Store, decode, encode};

/// A few bytes of a log can describe any number of members. This is far more than the distinct groups of a real job have.
const MOST_MEMBERS: u64 = 1 << 26;

/// The id, the key, whether it is the world, the members and the remote members.
type Stored<G> = (u32, Option<u64>, bool, G, Option<G>);

pub fn store_communicator(defined: &mpi_log::Communicator, writer: &mut RecordWriter) -> Result<()> {
    let mpi_log::Communicator { id, key, origin, members, remote_members, .. } = defined;
    let stored: Stored<&Group> = (*id, *key, *origin == Origin::World, members, remote_members.as_ref());
    let mut body = Vec::new();
    encode(&stored, &mut body);
    writer.push(Default::default(), &body)
}

/// Returns the communicators, and the log's id of each in ascending order. One that reaches into another
/// `MPI_COMM_WORLD` is left out, since its members have no ranks here.
pub fn load_communicators(
    stored: &SortedRecords,
    world_size: u32,
    store: &Store,
) -> Result<(Vec<Communicator>, Vec<u32>)> {
    let mut lists = MemberLists { by_group: HashMap::default(), members: 0, world_size };
    let (mut communicators, mut ids) = (Vec::new(), Vec::new());
    stored.for_each(|_, mut body| {
        let (id, key, is_world, members, remote_members): Stored<Group> = decode(&mut body)?;
        let remote_members = remote_members.map(|group| lists.list(group)).transpose()?;
        if let Some(members) = lists.list(members)?
            && remote_members.as_ref().is_none_or(Option::is_some)
            && ids.last() < Some(&id)
        {
            communicators.push(Communicator {
                key,
                is_world,
                members,
                remote_members: remote_members.flatten(),
            });
            ids.push(id);
        }
        Ok(())
    })?;
    let bytes = size_of_val(&*communicators) as u64 + lists.members * size_of::<u32>() as u64;
    store.note_held("the communicators of one process", bytes);
    Ok((communicators, ids))
}

struct MemberLists {
    by_group: HashMap<Group, Option<Arc<[u32]>>>,
    members: u64,
    world_size: u32,
}

impl MemberLists {
    fn list(&mut self, group: Group) -> Result<Option<Arc<[u32]>>> {
        if let Some(known) = self.by_group.get(&group) {
            return Ok(known.clone());
        }
        self.members += u64::from(group.size());
        ensure!(
            self.members <= MOST_MEMBERS,
            "its communicators have more than {} members in all, which is the limit",
            indicatif::HumanCount(MOST_MEMBERS)
        );
        let list: Option<Arc<[u32]>> =
            group.world_ranks().map(|rank| rank.filter(|rank| *rank < self.world_size)).collect();
        self.by_group.insert(group, list.clone());
        Ok(list)
    }
}
