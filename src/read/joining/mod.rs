//! Makes one process of the files that belong together: the files of PyTorch's profiling cycles, and each supplement
//! (like a log of MPI calls) with its owner, the process that it adds rows to.

mod lone_supplements;

use std::collections::{BTreeMap, BTreeSet};

use lone_supplements::LonePlace;
pub use lone_supplements::lone_placer;

use super::open_process::Contribution;
use super::source::{Cycle, Source, SourceRole, StoredRows, Supplement};
use crate::model::{Host, Interval, Process};

/// The ids of a later file's rows begin at a multiple of 2^40.
const ROW_ID_BITS: u32 = 40;
/// A database's ids are its rowids, which may be far above 2^40. The ids of supplements begin above those.
const FIRST_SUPPLEMENT_ID: u64 = 1 << 62;

/// A note for the user, with the position of the file that it is about.
pub type Note = (usize, &'static str);

pub struct FoundProcess {
    pub process: Process,
    /// The first is that of the file under which the process is known.
    pub contributions: Vec<Contribution>,
    /// Whether some of its rows may be lost, because a file was salvaged.
    pub is_incomplete: bool,
    source: &'static dyn Source,
}

impl FoundProcess {
    pub(super) fn new(
        (process, rows): (Process, Box<dyn StoredRows>),
        source: &'static dyn Source,
        file: usize,
        is_incomplete: bool,
    ) -> Self {
        let (rows, is_mpi_log) = (rows.into(), process.has_mpi_log);
        let contribution =
            Contribution { file, rows, is_mpi_log, first_row_id: 0, time_shift: 0, pause_before: None };
        Self { process, contributions: vec![contribution], is_incomplete, source }
    }

    pub fn is_supplement(&self) -> bool {
        self.source.role() == SourceRole::Supplement
    }

    pub fn as_supplement(&self) -> Supplement {
        let wall_clock_offset = self.contributions[0].rows.wall_clock_offset();
        Supplement { process: self.process.clone(), wall_clock_offset }
    }

    /// Only a supplement without an owner needs this, since the others take both from their owners.
    pub fn set_host_and_clock(&mut self, LonePlace { host, is_on_wall_clock, .. }: LonePlace) {
        let (process, contribution) = (&mut self.process, &mut self.contributions[0]);
        (process.host, process.has_common_clock) = (host, is_on_wall_clock);
        contribution.time_shift = if is_on_wall_clock { contribution.rows.wall_clock_offset() } else { 0 };
        for time in [&mut process.first_event, &mut process.last_event].into_iter().flatten() {
            *time = time.saturating_add(contribution.time_shift);
        }
    }

    fn next_row_id(&self) -> u64 {
        (self.contributions.len() as u64) << ROW_ID_BITS
    }
}

/// Gives the rows of each later cycle to the first cycle of its process, and drops the copies of cycles.
pub fn join_cycles(found: &mut Vec<FoundProcess>) -> Vec<Note> {
    let mut by_source: BTreeMap<_, Vec<usize>> = BTreeMap::new();
    for (position, FoundProcess { source, .. }) in found.iter().enumerate() {
        by_source.entry(source.noun()).or_default().push(position);
    }
    let mut notes = Vec::new();
    for positions in by_source.into_values() {
        let candidates = positions.iter().map(|position| &found[*position]);
        let candidates =
            Vec::from_iter(candidates.map(|found| (&found.process, &*found.contributions[0].rows)));
        for cycle in found[positions[0]].source.find_cycles(&candidates) {
            let (Cycle::Later { position, .. } | Cycle::Copy { position }) = cycle;
            let position = positions[position];
            let contribution = found[position].contributions.remove(0);
            let file = contribution.file;
            let Cycle::Later { first, .. } = cycle else {
                notes.push((file, "holds a profiling cycle that another input holds too; it counts once"));
                continue;
            };
            let [first, later] = found.get_disjoint_mut([positions[first], position]).expect("they are two");
            let pause = Interval {
                start: first.process.last_event.unwrap_or(0),
                end: later.process.first_event.unwrap_or(0),
            };
            let first_row_id = first.next_row_id();
            first.contributions.push(Contribution {
                first_row_id,
                pause_before: Some(pause),
                ..contribution
            });
            first.process.last_event = later.process.last_event;
            first.process.names_peers |= later.process.names_peers;
            first.is_incomplete |= later.is_incomplete;
            notes
                .push((file, "is a later profiling cycle of another input's process, and is joined to that"));
        }
    }
    found.retain(|found| !found.contributions.is_empty());
    notes
}

/// Gives the rows of each supplement to its owner. A supplement without one stays a process.
pub fn join_supplements(found: &mut Vec<FoundProcess>) -> Vec<Note> {
    let (supplements, mut processes): (Vec<_>, Vec<_>) =
        found.drain(..).partition(FoundProcess::is_supplement);
    let identities = Vec::from_iter(supplements.iter().map(FoundProcess::as_supplement));
    let all_owners = find_owners(&identities, &Vec::from_iter(processes.iter().map(|found| &found.process)));

    let mut notes = Vec::new();
    let mut joined = BTreeSet::new();
    for ((supplement, identity), owners) in supplements.into_iter().zip(&identities).zip(all_owners) {
        let Some(&first_owner) = owners.first() else {
            processes.push(supplement);
            continue;
        };
        let Contribution { file, rows, is_mpi_log, .. } = &supplement.contributions[0];
        let fingerprint = &identity.process.fingerprint;
        if !fingerprint.is_empty() && !joined.insert((first_owner, fingerprint)) {
            notes.push((*file, "holds what another input holds too; it counts once"));
            continue;
        }
        for owner in owners {
            let owner = &mut processes[owner];
            owner.contributions.push(Contribution {
                file: *file,
                rows: rows.clone(),
                is_mpi_log: *is_mpi_log,
                first_row_id: FIRST_SUPPLEMENT_ID + owner.next_row_id(),
                time_shift: identity.time_shift(&owner.process),
                pause_before: None,
            });
            owner.is_incomplete |= supplement.is_incomplete;
            add_facts(&mut owner.process, identity);
        }
    }
    *found = processes;
    notes
}

fn add_facts(owner: &mut Process, supplement: &Supplement) {
    let added = &supplement.process;
    let shift = supplement.time_shift(owner);
    let shifted = |time: Option<u64>| time.map(|time| time.saturating_add(shift));
    owner.first_event = owner.first_event.into_iter().chain(shifted(added.first_event)).min();
    owner.last_event = owner.last_event.max(shifted(added.last_event));
    owner.may_have_rows |= added.may_have_rows;
    owner.has_mpi_log |= added.has_mpi_log;
    owner.variables.extend(added.variables.clone());
    if owner.command.is_empty() {
        owner.command.clone_from(&added.command);
    }
    if owner.host == Host::unknown() {
        // With the machine id, it would count as sharing the clock of that machine's databases.
        owner.host = if owner.has_common_clock { added.host.by_name_alone() } else { added.host.clone() };
    }
}

/// Returns for each supplement the positions of the process that it adds to, and of that process's copies. There are
/// none if several processes fit, since containers repeat pids and a wrong guess would mix two ranks.
pub fn find_owners(supplements: &[Supplement], processes: &[&Process]) -> Vec<Vec<usize>> {
    let unknown = Host::unknown();
    let mut by_host_and_pid: BTreeMap<_, Vec<usize>> = BTreeMap::new();
    for (position, process) in processes.iter().enumerate() {
        by_host_and_pid.entry((&process.host.name, process.pid)).or_default().push(position);
    }
    let mut claiming_hosts = vec![BTreeSet::new(); processes.len()];
    let mut all_owners = Vec::new();
    for supplement in supplements {
        let Process { host, pid, .. } = &supplement.process;
        let fitting_on = |host| -> Vec<usize> {
            let candidates = by_host_and_pid.get(&(host, *pid)).into_iter().flatten().copied();
            candidates.filter(|position| supplement.fits(processes[*position])).collect()
        };
        let mut owners = fitting_on(&host.name);
        if owners.is_empty() {
            owners = fitting_on(&unknown.name);
            // In containers all ranks may have one pid, and then PyTorch's rank tells their traces apart.
            let rank = supplement.process.logged_rank();
            let has_rank =
                |owner: &usize| rank.is_some() && processes[*owner].variables.get("RANK") == rank.as_ref();
            if owners.iter().any(has_rank) {
                owners.retain(has_rank);
            }
        }
        owners.iter().for_each(|owner| _ = claiming_hosts[*owner].insert(&host.name));
        let fingerprints = Vec::from_iter(owners.iter().map(|owner| &processes[*owner].fingerprint));
        let are_copies = fingerprints.windows(2).all(|pair| pair[0] == pair[1] && !pair[0].is_empty());
        all_owners.push(if are_copies { owners } else { Vec::new() });
    }
    all_owners.iter_mut().for_each(|owners| owners.retain(|owner| claiming_hosts[*owner].len() == 1));
    all_owners
}

#[cfg(test)]
mod tests;
