//! Finds the kernels, calls and ranges in which some GPUs spend more time than the median of the others.

use std::collections::BTreeSet;

use super::evidence::Evidence;
use crate::analysis::budget_parts::{MeanParts, Part};
use crate::analysis::job_budget::SteadyColumn;
use crate::analysis::per_process::Site;
use crate::analysis::units::share;
use crate::support::sorting::ColdSort;
use crate::support::statistics::{lower_median, mean};

/// Culprits stand out if the least of them has this many times the excess of the next GPU.
pub const CLEAR_LEAD: f64 = 3.0;

pub struct Blame {
    /// The GPUs at fault, the worst first.
    pub culprits: Vec<usize>,
    pub cost: f64,

    /// The worst culprit's excess in each steady step, if that is known.
    pub series: Option<Vec<f64>>,
    /// The sites where the culprits spend more than the median of the others, the largest excess first.
    pub excesses: Vec<Excess>,
}

#[derive(Clone, Copy)]
pub struct Excess {
    pub site: Site,
    pub time: f64,
    /// The median time of the other GPUs at the site. For a kernel that few run, only those GPUs count.
    pub usual: f64,
}

/// For each steady step and each GPU that has it, how far `measure` lies above that of the median GPU.
pub fn excess_by_step(
    evidence: &Evidence<'_>,
    measure: impl Fn(&MeanParts) -> f64 + Copy,
) -> Vec<Vec<Option<f64>>> {
    let excess_in = |column: &SteadyColumn| {
        let usual = lower_median(column.values(measure));
        column.by_gpu.iter().map(|parts| Some(measure(parts.as_ref()?) - usual)).collect()
    };
    evidence.budget.steady.iter().map(excess_in).collect()
}

/// The greatest excess in each step.
pub fn worst_excess(by_step: &[Vec<Option<f64>>]) -> Vec<f64> {
    by_step.iter().map(|step| step.iter().flatten().copied().fold(0.0, f64::max)).collect()
}

/// The ways to split GPUs by their excess, with at most half of them above and each of those worth a finding. The
/// split at the widest gap comes first. Each has the GPUs above, the worst first, and the next.
pub fn splits(evidence: &Evidence<'_>, excess: &[f64]) -> impl Iterator<Item = (Vec<usize>, usize)> + use<> {
    let mut order = Vec::from_iter(0..excess.len());
    order.cold_sort_by(|a, b| excess[*b].total_cmp(&excess[*a]));
    let gap = |count: &usize| excess[order[count - 1]] - excess[order[*count]].max(0.0);
    let mut counts = Vec::from_iter(
        (1..=excess.len() / 2).take_while(|count| excess[order[count - 1]] >= evidence.least_cost()),
    );
    counts.cold_sort_by(|a, b| gap(b).total_cmp(&gap(a)));
    counts.into_iter().map(move |count| (order[..count].to_vec(), order[count]))
}

/// How long in a step a GPU waits in operations to which one of the culprits comes last.
pub fn wait_for(evidence: &Evidence<'_>, gpu: usize, culprits: &[usize]) -> f64 {
    let is_culprit = |rank: u32| {
        culprits.iter().any(|culprit| *culprit != gpu && evidence.process(*culprit).rank == Some(rank.into()))
    };
    evidence.gpus[gpu]
        .awaited
        .iter()
        .filter(|(rank, _)| is_culprit(*rank))
        .map(|(_, time)| f64::from(*time))
        .sum()
}

/// How much of the others' waiting is in operations to which one of the culprits comes last.
pub fn share_of_waiting_for(evidence: &Evidence<'_>, culprits: &[usize]) -> f64 {
    let others = || (0..evidence.gpus.len()).filter(|gpu| !culprits.contains(gpu));
    share(
        others().map(|gpu| wait_for(evidence, gpu, culprits)).sum(),
        others().map(|gpu| evidence.gpus[gpu].step[Part::Wait]).sum(),
    )
}

/// The mean of the culprits' values, and the median of the others'.
pub fn against_others(values: &[f64], culprits: &[usize]) -> (f64, f64) {
    let culprits = BTreeSet::from_iter(culprits.iter().copied());
    let others = (0..values.len()).filter(|gpu| !culprits.contains(gpu));
    (mean(culprits.iter().map(|gpu| values[*gpu])), lower_median(others.map(|gpu| values[gpu])))
}

pub fn excesses(evidence: &Evidence<'_>, culprits: &[usize], includes: impl Fn(Part) -> bool) -> Vec<Excess> {
    let by_site = evidence.times_by(|total| Some(total.cause.site).filter(|site| includes(site.part)));
    let excess = |(site, times): (Site, Vec<f64>)| {
        let (culprit_time, mut usual) = against_others(&times, culprits);
        // A kernel of one component or stage is held against the others that run it.
        if site.part == Part::Compute && usual == 0.0 {
            let peers = (0..times.len()).filter(|gpu| times[*gpu] > 0.0 && !culprits.contains(gpu));
            usual = lower_median(peers.map(|gpu| times[gpu]));
        }
        (culprit_time > usual).then_some(Excess { site, time: culprit_time - usual, usual })
    };
    let mut excesses: Vec<_> = by_site.into_iter().filter_map(excess).collect();
    excesses.cold_sort_by(|a, b| b.time.total_cmp(&a.time));
    excesses
}
