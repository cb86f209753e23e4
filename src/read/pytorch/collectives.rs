//! Reads what PyTorch records of collectives: their groups, their roots and the rank of the process.
//!
//! The operator `record_param_comms` has all of it, and the kernels that it launches repeat all but `Rank`. That is the
//! root of an operation that has one, the peer of a send or a receive, and otherwise the process. Each counts within the group.

use std::hash::BuildHasher;

use anyhow::Result;
use foldhash::fast::{FixedState, RandomState};
use foldhash::{HashMap, HashSet};
use indexmap::{IndexMap, IndexSet};

use super::arguments::message_bytes;
use super::event::{Arguments, Raw};
use super::header::{Header, number};
use super::limits::check_count;
use super::parsed_trace::{Collective, NameIndex, Peer};
use crate::model::{Communicator, OperationKind, ProcessGroup};
use crate::support::spill::IndexFeed;

pub struct Collectives<'a> {
    /// The groups that have kernels.
    groups: IndexMap<String, ProcessGroup, RandomState>,
    /// The rank of this process in each group, by the group's name.
    ranks_in_groups: HashMap<String, u64>,
    /// The rank of this process in the group of all ranks.
    rank_in_job: Option<u64>,
    roots_and_peers: HashSet<u64>,
    /// The name of each group and the rank in the job with which a kernel exchanged a message.
    peers: IndexSet<(Option<String>, u32), RandomState>,
    roots: IndexFeed<'a, u64>,
}

/// The operation of a kernel or an operator, named like the range around its launch.
pub fn operation_name(arguments: &Arguments<'_>) -> Option<String> {
    arguments.string("Collective name").map(|name| format!("nccl:{name}"))
}

impl<'a> Collectives<'a> {
    pub fn new(roots: IndexFeed<'a, u64>) -> Self {
        let (groups, ranks_in_groups, roots_and_peers, peers) = Default::default();
        Self { groups, ranks_in_groups, rank_in_job: None, roots_and_peers, peers, roots }
    }

    /// Takes the arguments of a `record_param_comms`.
    pub fn add_operator(&mut self, arguments: &Arguments<'_>) -> Result<()> {
        let kind = operation_name(arguments).as_deref().and_then(OperationKind::of);
        let Some((kind, rank)) = kind.zip(arguments.unsigned("Rank")) else { return Ok(()) };
        if kind.is_rooted() {
            operator_keys(arguments).try_for_each(|key| self.roots.push(key, &rank))?;
        }
        if kind.is_rooted() || kind.is_point_to_point() {
            self.roots_and_peers.insert(rank);
            return check_count(self.roots_and_peers.len(), "ranks");
        }
        if arguments.string("Process Group Description").is_some_and(|text| text == "default_pg") {
            self.rank_in_job = Some(rank);
        }
        self.ranks_in_groups.extend(group_name(arguments).map(|name| (name, rank)));
        check_count(self.ranks_in_groups.len(), "process groups")
    }

    /// `name` is the index of `operation`.
    pub fn add_kernel(
        &mut self,
        operation: &str,
        name: NameIndex,
        arguments: &Arguments<'_>,
    ) -> Result<Collective> {
        let group = group_name(arguments).map(|name| {
            let entry = self.groups.entry(name.clone());
            let index = entry.index() as u32;
            entry.or_insert_with(|| ProcessGroup {
                name,
                description: arguments.string("Process Group Description").unwrap_or_default(),
                size: arguments.unsigned("Group size"),
                ranks: arguments.get("Process Group Ranks").and_then(Raw::numbers).unwrap_or_default(),
            });
            index
        });
        check_count(self.groups.len(), "process groups")?;
        let kind = OperationKind::of(operation);
        let has_root = kind.is_some_and(OperationKind::is_rooted);
        let peer = match kind {
            Some(OperationKind::Send) => arguments.unsigned("Dst Rank"),
            Some(OperationKind::Receive) => arguments.unsigned("Src Rank"),
            _ => None,
        };
        let peer = peer.and_then(|peer| u32::try_from(peer).ok()).map(|peer| Peer {
            communicator: self.peers.insert_full((group_name(arguments), peer)).0 as u32,
            rank: peer,
            receives: kind == Some(OperationKind::Send),
        });
        check_count(self.peers.len(), "peers")?;
        Ok(Collective {
            name,
            group,
            sequence: arguments.unsigned("Seq"),
            root_key: has_root.then(|| operator_keys(arguments).next()).flatten(),
            peer,
            bytes_sent: message_bytes(arguments, "In msg nelems"),
            bytes_received: message_bytes(arguments, "Out msg nelems"),
        })
    }

    /// The header of an on-demand trace has the `Rank` of the first collective, which may be a root or a peer.
    pub fn rank(&self, header: &Header) -> Option<u64> {
        match number(&header.job.rank) {
            Some(rank) if !self.roots_and_peers.contains(&rank) => Some(rank),
            in_header => self.rank_in_job.or(in_header),
        }
    }

    /// PyTorch gives two ranks that exchange single messages a communicator to themselves. There is none without a rank.
    pub fn communicators(&self, rank: Option<u64>) -> Vec<Communicator> {
        let Some(rank) = rank.and_then(|rank| u32::try_from(rank).ok()) else { return Vec::new() };
        let of_pair = |(group, peer): &(Option<String>, u32)| {
            let members = [rank.min(*peer), rank.max(*peer)];
            let key = Some(FixedState::default().hash_one((group, members)));
            Communicator { key, is_world: false, members: members.into(), remote_members: None }
        };
        self.peers.iter().map(of_pair).collect()
    }

    /// Returns the groups, each with the rank of this process in it.
    pub fn finish(self, header: &Header) -> Result<Vec<(ProcessGroup, Option<u64>)>> {
        let rank = self.rank(header);
        self.roots.finish()?;
        let complete = |mut group: ProcessGroup| {
            if group.ranks.is_empty() {
                group.ranks = header.ranks_of_group(&group.name).unwrap_or_default();
            }
            let listed =
                group.ranks.iter().position(|member| Some(*member) == rank).map(|position| position as u64);
            let rank_in_group = self.ranks_in_groups.get(&group.name).copied().or(listed);
            (group, rank_in_group)
        };
        Ok(self.groups.into_values().map(complete).collect())
    }
}

fn group_name(arguments: &Arguments<'_>) -> Option<String> {
    arguments.string("Process Group Name").filter(|name| !name.is_empty())
}

/// What an operator shares with its kernels: its id, and its number in its group. Either may be absent.
fn operator_keys(arguments: &Arguments<'_>) -> impl Iterator<Item = u64> {
    let numbered = group_name(arguments).zip(arguments.unsigned("Seq"));
    let by_number = numbered.map(|group_and_number| FixedState::default().hash_one(group_and_number));
    arguments.unsigned("External id").into_iter().chain(by_number)
}
