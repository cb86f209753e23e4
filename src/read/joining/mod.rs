//! Makes one process of the files that belong together: profiling cycles, and supplements with their owners.

use std::collections::{BTreeMap, BTreeSet};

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
        let contribution =
            Contribution { file, rows: rows.into(), first_row_id: 0, time_shift: 0, pause_before: None };
        Self { process, contributions: vec![contribution], is_incomplete, source }
    }

    pub fn is_supplement(&self) -> bool {
        self.source.role() == SourceRole::Supplement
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
    let identities = Vec::from_iter(supplements.iter().map(|supplement| Supplement {
        process: supplement.process.clone(),
        wall_clock_offset: supplement.contributions[0].rows.wall_clock_offset(),
    }));
    let all_owners = find_owners(&identities, &Vec::from_iter(processes.iter().map(|found| &found.process)));

    let mut notes = Vec::new();
    let mut joined = BTreeSet::new();
    for ((supplement, identity), owners) in supplements.into_iter().zip(&identities).zip(all_owners) {
        let Some(&first_owner) = owners.first() else {
            processes.push(supplement);
            continue;
        };
        let Contribution { file, rows, .. } = &supplement.contributions[0];
        let Process { host, variables, fingerprint, may_have_rows, has_mpi_log, .. } = &identity.process;
        if !fingerprint.is_empty() && !joined.insert((first_owner, fingerprint)) {
            notes.push((*file, "holds what another input holds too; it counts once"));
            continue;
        }
        for owner in owners {
            let owner = &mut processes[owner];
            owner.contributions.push(Contribution {
                file: *file,
                rows: rows.clone(),
                first_row_id: FIRST_SUPPLEMENT_ID + owner.next_row_id(),
                time_shift: identity.time_shift(&owner.process),
                pause_before: None,
            });
            owner.is_incomplete |= supplement.is_incomplete;
            owner.process.may_have_rows |= may_have_rows;
            owner.process.has_mpi_log |= has_mpi_log;
            owner.process.variables.extend(variables.clone());
            if owner.process.host == Host::unknown() {
                owner.process.host = host.clone();
            }
        }
    }
    *found = processes;
    notes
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
        }
        owners.iter().for_each(|owner| _ = claiming_hosts[*owner].insert(&host.name));
        let fingerprints = Vec::from_iter(owners.iter().map(|owner| &processes[*owner].fingerprint));
        let are_copies = fingerprints.windows(2).all(|pair| pair[0] == pair[1] && !pair[0].is_empty());
        all_owners.push(if are_copies { owners } else { Vec::new() });
    }
    all_owners.iter_mut().for_each(|owners| owners.retain(|owner| claiming_hosts[*owner].len() == 1));
    all_owners
}

impl Supplement {
    fn time_shift(&self, owner: &Process) -> u64 {
        if owner.has_common_clock { self.wall_clock_offset } else { 0 }
    }

    /// Whether neither the times nor a variable like the rank show that `owner` is another process.
    fn fits(&self, owner: &Process) -> bool {
        let shifted = |time: u64| time.saturating_add(self.time_shift(owner));
        let overlaps = |(times, owner_times): (Interval, Interval)| {
            Interval { start: shifted(times.start), end: shifted(times.end) }.meets(owner_times)
        };
        let agrees = |(name, value)| owner.variables.get::<String>(name).is_none_or(|known| known == value);
        self.process.lifetime().zip(owner.lifetime()).is_none_or(overlaps)
            && self.process.variables.iter().all(agrees)
    }
}

#[cfg(test)]
mod tests;
