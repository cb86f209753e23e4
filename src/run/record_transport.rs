//! Moves the records of processes between the converter's MPI tasks and the first of them, the leader, in rounds of
//! bounded size.
//!
//! All tasks must call each function. A single task sends its records to itself in the same way.

use std::collections::BTreeMap;
use std::sync::Arc;

use anyhow::Result;
use parking_lot::Mutex;

use super::team::{LeaderOnly, Team};
use crate::plan::{self, ProcessAddress, RecordsByProcess};
use crate::support::spill::{Parcel, Store};

/// The leader holds a round's bytes a few times over while it packs them, and the smallest memory limit must allow that.
const BYTES_PER_ROUND: usize = 2 << 20;
/// A task sends whole blocks, so the bytes of a round can be shared among only so many.
const MOST_SENDERS_PER_ROUND: usize = 32;

type Parcels = Vec<(ProcessAddress, Parcel)>;

/// The leader gets the records of all tasks, and keeps them in `store`.
pub fn gather(
    team: &Team,
    records: RecordsByProcess,
    store: &Arc<Store>,
) -> Result<LeaderOnly<RecordsByProcess>> {
    let unsent = Mutex::new(records);
    let send = |allowance: usize| {
        let mut unsent = unsent.lock();
        Ok((take_parcels(&mut unsent, allowance)?, !unsent.is_empty()))
    };
    team.consult(team.start(), send, |(), ask| {
        let mut received = BTreeMap::new();
        let mut unfinished = Vec::from_iter(0..team.size());
        while !unfinished.is_empty() {
            let senders = &unfinished[..unfinished.len().min(MOST_SENDERS_PER_ROUND)];
            let mut allowances = vec![0; team.size()];
            senders.iter().for_each(|task| allowances[*task] = BYTES_PER_ROUND / senders.len());
            unfinished.clear();
            for (task, (parcels, has_more)) in ask(allowances)?.into_iter().enumerate() {
                add_parcels(&mut received, parcels, store)?;
                unfinished.extend(has_more.then_some(task));
            }
        }
        Ok(received)
    })
}

/// Each task gets the records of its processes, and keeps them in `store`.
pub fn scatter(
    team: &Team,
    records: LeaderOnly<RecordsByProcess>,
    store: &Arc<Store>,
) -> Result<RecordsByProcess> {
    let received = Mutex::new(BTreeMap::new());
    let receive = |parcels: Parcels| add_parcels(&mut received.lock(), parcels, store);
    team.consult(records, receive, |mut unsent, ask| {
        while !unsent.is_empty() {
            let parcels = take_parcels(&mut unsent, BYTES_PER_ROUND)?;
            ask(plan::by_task(parcels, team.size(), |(address, _)| *address))?;
        }
        Ok(())
    })?;
    Ok(received.into_inner())
}

fn take_parcels(unsent: &mut RecordsByProcess, mut allowance: usize) -> Result<Parcels> {
    let mut parcels = Vec::new();
    while allowance > 0
        && let Some(mut first) = unsent.first_entry()
    {
        parcels.push((*first.key(), first.get_mut().take_parcel(&mut allowance)?));
        if first.get().is_empty() {
            first.remove();
        }
    }
    Ok(parcels)
}

fn add_parcels(received: &mut RecordsByProcess, parcels: Parcels, store: &Arc<Store>) -> Result<()> {
    parcels
        .into_iter()
        .try_for_each(|(address, parcel)| received.entry(address).or_default().add_parcel(parcel, store))
}
