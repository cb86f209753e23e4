//! Finds the collectives of a job whose clocks are settled.

use std::collections::BTreeMap;

use anyhow::Result;
use rayon::prelude::*;

use super::grouping::{InDoubt, join_collectives};
use super::operation::{Collective, HostFit, Library, Operation, Participant, Pattern};
use super::pool::{EntryId, Pool};
use super::recurrence::without_strays;
use crate::support::stop::Stop;

/// `axes[host]` is `None` for a host that is not on the common axis, whose participants can then only be
/// matched with each other. The result is in order of the last member's start, first for the common axis and
/// then for each other host.
pub fn find_collectives(
    participants: &[Participant<'_>],
    axes: &[Option<HostFit>],
    stop: &Stop,
) -> Result<Vec<Collective>> {
    let mut by_lone_host = BTreeMap::<Option<usize>, Vec<usize>>::new();
    for (index, participant) in participants.iter().enumerate() {
        let lone_host = axes[participant.host].is_none().then_some(participant.host);
        if !participant.operations.is_empty() {
            by_lone_host.entry(lone_host).or_default().push(index);
        }
    }
    let found: Vec<_> = by_lone_host
        .par_iter()
        .map(|(_, indexes)| find_on_one_axis(participants, indexes, axes, stop))
        .collect::<Result<_>>()?;
    Ok(found.into_iter().flatten().collect())
}

fn find_on_one_axis(
    participants: &[Participant<'_>],
    indexes: &[usize],
    axes: &[Option<HostFit>],
    stop: &Stop,
) -> Result<Vec<Collective>> {
    let aligned = |host: usize, time: u64| axes[host].map_or(time.into(), |fit| fit.aligned(time));
    let first = participants[indexes[0]];
    let origin = aligned(first.host, first.operations[first.operations.len() / 2].start);

    let mut found = Vec::new();
    for library in Library::ALL {
        let is_wanted = |operation: &Operation| {
            operation.library == library && operation.pattern != Some(Pattern::PointToPoint)
        };
        let mut pool = Pool::new(0.0);
        for &index in indexes {
            let Participant { host, operations } = participants[index];
            pool.add(index, operations, is_wanted, |time| (aligned(host, time) - origin) as f64);
        }
        join_collectives(&mut pool, InDoubt::LeaveApart, stop)?;
        let joined = pool.leaders().filter(|&leader| pool.group(leader).size > 1);
        found.extend(joined.map(|leader| (pool.group(leader).last_start, collective(&pool, leader))));
    }
    found.sort_by(|a, b| a.0.total_cmp(&b.0));
    Ok(without_strays(found.into_iter().map(|(_, collective)| collective).collect()))
}

fn collective(pool: &Pool, leader: EntryId) -> Collective {
    let entries = pool.members(leader).map(|id| pool.entry(id));
    let mut members: Vec<_> =
        entries.map(|entry| (pool.participant(entry.seat), entry.operation as usize)).collect();
    members.sort_unstable();
    Collective { members }
}
