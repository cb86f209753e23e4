//! Divides the GPUs of a run into groups of peers: those that have one role, and that depend on each other.
//!
//! A master and its workers, or the PME ranks of GROMACS and the others, have different roles. The members of an
//! ensemble have one role, but do not depend on each other.

use std::collections::BTreeMap;
use std::sync::Arc;

use anyhow::Result;
use foldhash::HashMap;

use super::analysed_process::{AnalysedProcess, GpuIndex};
use super::budget_parts::Part;
use super::job_budget::{JobBudget, OTHER_STEPS_FACTOR, kind_of_steps};
use super::per_process::{GpuProfile, Resolution, StepSource, TotalId};
use super::replay::TracedWaiting;
use crate::support::sorting::ColdSort;
use crate::support::statistics::mean;

/// Two GPUs have different roles if each spends more than this share of its compute in code that the other never runs.
const MOST_UNSHARED: f64 = 0.5;
/// A GPU is held against this many roles, the latest first, which bounds the time for a job in which all differ.
const MOST_ROLES_TRIED: usize = 64;
/// Without a log, GPUs may depend on each other unseen. They are known not to if their steps differ by this factor, and
/// if there are enough steps for that not to come from where the recording begins and ends.
const OTHER_PACE_FACTOR: f64 = 1.1;
const FEWEST_STEPS_FOR_A_PACE: u64 = 10;

#[derive(Default)]
pub struct Groups {
    /// The GPUs of all groups, in rank order. A replay knows a GPU by its position here.
    pub gpus: Vec<GpuIndex>,
    /// The groups, in the order of their first ranks.
    pub groups: Vec<Group>,
    pub traced: TracedWaiting,
}

pub struct Group {
    pub budget: Arc<JobBudget>,
    pub role: usize,
    /// Groups with different numbers do not depend on each other.
    pub component: usize,
}

impl Groups {
    /// `whole` is the budget of the run, which is used again if the run is one group.
    pub fn of(gpus: Vec<GpuIndex>, whole: &Arc<JobBudget>, processes: &[AnalysedProcess]) -> Result<Self> {
        let profiles = Vec::from_iter(gpus.iter().map(|gpu| gpu.of(processes)));
        let roles = roles(&gpus, processes);
        let traced = TracedWaiting::of(&profiles, &roles)?;
        let is_logged = gpus.iter().all(|gpu| processes[gpu.process].profile.mpi.is_some());
        let components = components(&profiles, &traced.components, is_logged);
        let mut members: indexmap::IndexMap<_, Vec<GpuIndex>> = Default::default();
        for (position, gpu) in gpus.iter().enumerate() {
            members.entry((roles[position], components[position])).or_default().push(*gpu);
        }
        let most_columns = Resolution::for_job_of(gpus.len()).steps;
        let group = |((role, component), members): (_, Vec<GpuIndex>)| {
            let budget = match members == whole.gpus {
                true => whole.clone(),
                false => Arc::new(JobBudget::of_peers(members, processes, most_columns)?),
            };
            Ok(Group { budget, role, component })
        };
        Ok(Self { groups: members.into_iter().map(group).collect::<Result<_>>()?, gpus, traced })
    }

    /// The GPU must be in a group.
    pub fn position(&self, gpu: GpuIndex) -> usize {
        self.gpus.partition_point(|other| *other < gpu)
    }
}

/// The code that a GPU runs in its steady steps, with the compute time of each kernel or call site.
struct Code(HashMap<TotalId, u64>);

impl Code {
    fn of(gpu: &GpuProfile) -> Self {
        let mut times = HashMap::default();
        for total in &gpu.causes {
            let site = total.cause.site;
            if let Some(name) = site.call.or(site.work).filter(|_| site.part != Part::Idle) {
                *times.entry(name).or_default() +=
                    if site.part == Part::Compute { total.mean as u64 } else { 0 };
            }
        }
        Self(times)
    }

    fn is_mostly_missing_in(&self, other: &Self) -> bool {
        let missing = self.0.iter().filter(|(name, _)| !other.0.contains_key(name)).map(|(_, time)| time);
        missing.sum::<u64>() as f64 > MOST_UNSHARED * self.0.values().sum::<u64>() as f64
    }
}

/// Each GPU takes the role of an earlier one that has the same steps and the same code, or else a new role.
fn roles(gpus: &[GpuIndex], processes: &[AnalysedProcess]) -> Vec<usize> {
    let mut firsts: Vec<(GpuIndex, Code)> = Vec::new();
    let role = |gpu: &GpuIndex| {
        let (profile, code) = (gpu.of(processes), Code::of(gpu.of(processes)));
        let is_alike = |(first, first_code): &(GpuIndex, Code)| {
            let ratio = profile.step.total() / first.of(processes).step.total();
            kind_of_steps(*gpu, processes) == kind_of_steps(*first, processes)
                && profile.device.is_some() == first.of(processes).device.is_some()
                && (profile.step_source != StepSource::Repetition
                    || ratio.max(1.0 / ratio) <= OTHER_STEPS_FACTOR)
                && !(code.is_mostly_missing_in(first_code) && first_code.is_mostly_missing_in(&code))
        };
        let known = (0..firsts.len()).rev().take(MOST_ROLES_TRIED).find(|role| is_alike(&firsts[*role]));
        known.unwrap_or_else(|| {
            firsts.push((*gpu, code));
            firsts.len() - 1
        })
    };
    gpus.iter().map(role).collect()
}

/// `joined` has equal numbers for GPUs that dependencies join.
fn components(gpus: &[&GpuProfile], joined: &[usize], is_logged: bool) -> Vec<usize> {
    let labels = joined.iter().copied();
    if is_logged {
        // Ranks that depend on no other stay together, or each would be a group.
        return labels
            .zip(gpus)
            .map(|(label, gpu)| if gpu.has_dependencies { label } else { usize::MAX })
            .collect();
    }
    if gpus.iter().any(|gpu| gpu.steady_steps < FEWEST_STEPS_FOR_A_PACE) {
        return vec![0; gpus.len()];
    }
    let mut steps: BTreeMap<usize, Vec<f64>> = BTreeMap::new();
    labels.clone().zip(gpus).for_each(|(label, gpu)| steps.entry(label).or_default().push(gpu.step.total()));
    let mut paces = Vec::from_iter(steps.into_iter().map(|(label, steps)| (mean(steps), label)));
    paces.cold_sort_by(|a, b| a.0.total_cmp(&b.0));
    let (mut numbers, mut number) = (BTreeMap::new(), 0);
    for (position, (pace, label)) in paces.iter().enumerate() {
        number += usize::from(position > 0 && *pace > OTHER_PACE_FACTOR * paces[position - 1].0);
        numbers.insert(*label, number);
    }
    labels.map(|label| numbers[&label]).collect()
}
