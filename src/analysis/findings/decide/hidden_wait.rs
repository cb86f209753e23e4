//! Finds a rank whose host is late where the waiting of the others was not recorded, and looks like idle time too.
//!
//! The rank at fault is longer in one range, and the others make up for it in another. But a rank that comes early to
//! an exchange is also longer in one range. What tells them apart is that only the one at fault is ever behind.

use std::collections::BTreeMap;

use super::limits::least_cost;
use super::slow_peers::{CLEAR_LEAD, IDLE, splits};
use crate::analysis::budget_parts::Part;
use crate::analysis::findings::measure::{Baseline, Peers, Suspect, against_others};
use crate::analysis::per_process::{GpuProfile, TotalId};
use crate::support::statistics::lower_median;

/// A culprit must lag by this share of its excess. Its neighbours are held up as well, so it does not lag by all of it.
const LEAST_LATENESS: f64 = 0.25;

pub fn suspect(group: usize, peers: &Peers<'_>) -> Option<Suspect> {
    let by_site = peers.times_by(|total| {
        let site = total.cause.site;
        (site.part == Part::Idle).then_some((site.range, site.work))
    });
    let starts = Vec::from_iter(peers.gpus.iter().map(|gpu| kernel_starts(gpu)));
    let local_times = Vec::from_iter(peers.gpus.iter().map(|gpu| gpu.step.local()));
    let suspects = |times: Vec<f64>| {
        let usual = lower_median(times.iter().copied());
        let excess = Vec::from_iter(times.iter().map(|time| time - usual));
        let (culprits, next) = splits(&excess, least_cost(peers)).next()?;
        let least = excess[culprits[culprits.len() - 1]];
        // What the others do not make up for in idle time is no hidden wait.
        let (local_time, usual_time) = against_others(&local_times, &culprits);
        let cost = excess[culprits[0]] - (local_time - usual_time).max(0.0);
        // Both ends of a slow link are longer in the exchange, and neither is at fault.
        let is_on_one_host =
            culprits.iter().all(|gpu| peers.process(*gpu).host == peers.process(culprits[0]).host);
        let is_clear = cost >= least_cost(peers).max(least / 2.0)
            && least >= CLEAR_LEAD * excess[next]
            && is_on_one_host;
        let is_late = |gpu: &usize| lateness(peers, &starts, *gpu) >= LEAST_LATENESS * least;
        (is_clear && culprits.iter().all(is_late)).then_some((culprits, cost))
    };
    let fewest = |(rows, cost): &(Vec<usize>, f64)| (rows.len(), std::cmp::Reverse(*cost as u64));
    let (rows, estimate) = by_site.into_values().filter_map(suspects).min_by_key(fewest)?;
    Some(Suspect {
        group,
        rows,
        baseline: Baseline::Peers,
        parts: IDLE,
        series: None,
        estimate,
        is_replayed: false,
    })
}

/// For each kernel, how often it ran in the steady steps, and the sum of its starts.
type KernelStarts = BTreeMap<TotalId, (u64, u128)>;

fn kernel_starts(gpu: &GpuProfile) -> KernelStarts {
    let mut starts = KernelStarts::new();
    for (kernel, total) in gpu
        .causes
        .iter()
        .filter(|total| total.count > 0)
        .filter_map(|total| Some((total.cause.site.work?, total)))
    {
        let (count, sum) = starts.entry(kernel).or_default();
        *count += total.count;
        *sum += u128::from(total.count) * u128::from(total.mean_start);
    }
    starts
}

/// The most by which the GPU starts any kernel later in a step than the median GPU does.
fn lateness(peers: &Peers<'_>, starts: &[KernelStarts], gpu: usize) -> f64 {
    let steps = peers.gpus[gpu].steady_steps;
    let is_peer = |other: &usize| {
        *other != gpu
            && peers.gpus[*other].steady_steps == steps
            && peers.process(*other).time_axis == peers.process(gpu).time_axis
    };
    let others = Vec::from_iter((0..starts.len()).filter(is_peer));
    let kernel_lateness = |(kernel, (count, sum)): (&TotalId, &(u64, u128))| {
        let alike = others
            .iter()
            .filter_map(|peer| starts[*peer].get(kernel))
            .filter(|(peer_count, _)| peer_count == count);
        lower_median(alike.map(|(_, peer_sum)| (*sum as i128 - *peer_sum as i128) as f64)) / steps as f64
    };
    starts[gpu].iter().map(kernel_lateness).fold(0.0, f64::max)
}
