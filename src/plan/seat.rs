//! A process's place among those that are converted together.

use std::collections::{BTreeMap, BTreeSet};
use std::hash::{DefaultHasher, Hash, Hasher};

use serde::{Deserialize, Serialize};

use super::job_process::JobProcess;
use crate::model::ProcessId;
use crate::support::id::Id;

#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Seat {
    pub id: ProcessId,
    /// Whether an earlier process has its pid, as happens across hosts.
    pub has_taken_pid: bool,
    /// Enough for the highest rank.
    pub rank_digits: usize,
    /// Random, but the same for this process in whatever company it is converted.
    pub key: u64,
}

/// `members` are in rank order.
pub fn seats(members: &[&JobProcess]) -> Vec<Seat> {
    let highest_rank = members.iter().filter_map(|member| member.process.rank).max();
    let rank_digits = highest_rank.unwrap_or(0).to_string().len();
    let mut pids = BTreeSet::new();
    let mut twins: BTreeMap<_, u32> = BTreeMap::new();
    let mut seats = Vec::new();
    for (position, JobProcess { process, .. }) in members.iter().enumerate() {
        let identity = (&process.host, process.pid, process.start.or(process.first_event));
        let twins_so_far = twins.entry(identity).and_modify(|count| *count += 1).or_default();
        let mut key = DefaultHasher::new();
        (identity, twins_so_far).hash(&mut key);
        seats.push(Seat {
            id: ProcessId::from_index(position),
            has_taken_pid: !pids.insert(process.pid),
            rank_digits,
            key: key.finish(),
        });
    }
    seats
}
