//! Finds a group that GPUs of other roles wait for, as workers wait for a master that is always busy.

use super::limits::LEAST_SHARE;
use super::slow_peers::LOCAL;
use crate::analysis::budget_parts::Part;
use crate::analysis::findings::evidence::Evidence;
use crate::analysis::findings::measure::{Baseline, Peers, Suspect};
use crate::analysis::per_process::GpuProfile;
use crate::analysis::units::share;
use crate::support::statistics::mean;

/// This share of the others' waiting must lead back to the group.
const LEAST_TRACED: f64 = 0.5;

/// The GPUs that are `slower` than the rest of the group do not make it a bottleneck. If it is one, they are its worst.
pub fn suspect(
    evidence: &Evidence<'_>,
    group: usize,
    groups: &[Peers<'_>],
    slower: &[usize],
) -> Option<Suspect> {
    let (own, peers) = (&evidence.groups.groups[group], &groups[group]);
    let traced = &evidence.groups.traced;
    let caused: f64 =
        (0..peers.gpus.len()).map(|row| traced.caused_by(peers.position(row), |role| role != own.role)).sum();
    if caused == 0.0 {
        return None;
    }
    let others = evidence
        .groups
        .groups
        .iter()
        .zip(groups)
        .filter(|(other, _)| other.component == own.component && other.role != own.role);
    let waiters: Vec<&GpuProfile> = others.flat_map(|(_, peers)| &peers.gpus).copied().collect();
    let waited: f64 = waiters.iter().map(|gpu| gpu.step[Part::Wait] * gpu.steady_steps as f64).sum();
    // A few ranks that serve many, as for I/O, are meant to wait.
    if waiters.len() < peers.gpus.len() || caused < LEAST_TRACED * waited {
        return None;
    }

    // The two sides may have different steps, so they are compared by shares of their time.
    let step = peers.budget.step.total();
    let local = step * mean(waiters.iter().map(|gpu| share(gpu.step.local(), gpu.step.total())));
    let rows = peers.others(slower);
    let estimate = mean(rows.iter().map(|row| peers.gpus[*row].step.local())) - local;
    let baseline = Baseline::NoWork;
    (estimate >= LEAST_SHARE * step).then_some(Suspect {
        group,
        rows: [slower, &rows].concat(),
        baseline,
        parts: LOCAL,
        series: None,
        estimate,
        is_replayed: true,
    })
}
