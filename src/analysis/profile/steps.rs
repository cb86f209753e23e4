//! A process's steps: the occurrences of the family that best divides its run.

use std::cmp::Reverse;

use serde::{Deserialize, Serialize};

use super::families::FamilyProfile;
use super::numbering::FamilyNumbering;
use super::register::PlacedOccurrence;
use crate::model::Interval;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Steps {
    pub family_key: String,
    pub numbering: FamilyNumbering,
    /// Whether `--range` understands what the numbering calls them.
    pub is_nameable: bool,
    /// Steps whose positions are equal but for this many low bits share a group.
    pub shift: u32,
    pub groups: Vec<StepGroup>,
}

/// One step, or in a long run several in a row. Durations are sums.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct StepGroup {
    pub first: u64,
    pub last: u64,
    pub count: u64,
    pub host: Interval,
    /// As the GPU lived it.
    pub times: Interval,
    pub elapsed: u64,
    pub operations: u64,
    pub compute: u64,
    /// In RCCL's kernels and MPI's calls.
    pub communication: u64,
}

impl StepGroup {
    pub fn absorb(&mut self, later: &Self) {
        self.last = later.last;
        self.count += later.count;
        self.host = self.host.hull(later.host);
        self.times = self.times.hull(later.times);
        self.elapsed = self.elapsed.saturating_add(later.elapsed);
        self.operations += later.operations;
        self.compute = self.compute.saturating_add(later.compute);
        self.communication = self.communication.saturating_add(later.communication);
    }
}

/// The index of the family whose occurrences are steps. `busy` is the time that the GPUs worked in `times`.
///
/// Steps hold most of the work. Epochs, steps and layers may all do that, so of those it takes one that is
/// called a step, then one that occurs more than a few times, and then the outermost.
pub fn step_family(profiles: &[FamilyProfile], times: Interval, busy: u128) -> Option<usize> {
    const ENOUGH_FOR_A_PATTERN: u64 = 5;
    let has_launches = profiles.iter().any(|profile| profile.family.sums.gpu() > 0);
    let whole = if has_launches { busy } else { times.duration().into() };
    let held = |profile: &FamilyProfile| {
        let sums = &profile.family.sums;
        if has_launches { sums.gpu() } else { sums.host }
    };
    let is_candidate =
        |profile: &FamilyProfile| profile.family.sums.count >= 2 && held(profile) * 2 >= whole.max(1);
    let candidates = || profiles.iter().enumerate().filter(|(_, profile)| is_candidate(profile));
    let most_held = candidates().map(|(_, profile)| held(profile)).max()?;
    let preference = |(_, profile): &(usize, &FamilyProfile)| {
        let name = profile.family.key.to_lowercase();
        let count = profile.family.sums.count;
        let is_called_step = name.contains("step") || name.contains("iter");
        (!is_called_step, count < ENOUGH_FOR_A_PATTERN, count, Reverse(profile.family.sums.host))
    };
    let holding_most = candidates().filter(|(_, profile)| held(profile) * 5 >= most_held * 4);
    holding_most.min_by_key(preference).map(|(index, _)| index)
}

impl Steps {
    pub fn new(profile: &FamilyProfile) -> Self {
        Self {
            family_key: profile.family.key.clone(),
            numbering: profile.numbering.clone(),
            is_nameable: !profile.is_shadowed,
            shift: 0,
            groups: Vec::new(),
        }
    }

    pub fn add(&mut self, entry: &PlacedOccurrence<'_>, most_groups: usize) {
        let position = self.numbering.position(entry);
        let step = StepGroup {
            first: position,
            last: position,
            count: 1,
            host: entry.host,
            times: entry.elapsed,
            elapsed: entry.elapsed.duration(),
            operations: entry.work.count,
            compute: entry.work.compute_ns,
            communication: entry.work.communication_ns,
        };
        match self.groups.last_mut() {
            Some(group) if group.first >> self.shift == position >> self.shift => group.absorb(&step),
            _ => self.groups.push(step),
        }
        while self.groups.len() > most_groups {
            self.shift += 1;
            self.groups.dedup_by(|later, group| {
                let belongs = group.first >> self.shift == later.first >> self.shift;
                if belongs {
                    group.absorb(later);
                }
                belongs
            });
        }
    }

    pub fn add_mpi_call(&mut self, call: Interval) {
        let begun = self.groups.partition_point(|group| group.host.start <= call.start);
        if let Some(group) = self.groups[..begun].last_mut() {
            group.communication = group.communication.saturating_add(group.host.overlap(call));
        }
    }
}
