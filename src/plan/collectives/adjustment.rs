//! Fits every host's line to all the collectives that it shares with others.
//!
//! The hosts are placed one by one, each against those placed before, and then each again against all
//! others. That is exact for a chain and for collectives of all hosts, and close to it in between.

use std::cmp::Reverse;

use super::line::{Correction, Estimate, Line, USUAL_DRIFT};
use super::sighting::FEWEST_MATCHES;
use super::statistics::root_mean_square;

/// A drift that is known this well is kept even if it is near 0.
const WELL_KNOWN_DRIFT: f64 = 5e-6;

/// When a collective ended on one host.
#[derive(Clone, Copy)]
pub struct HostEnd {
    /// Counted from 0 without gaps.
    pub collective: usize,
    /// By the host's own clock.
    pub time: f64,
    /// The same for all hosts of the collective, and higher where its ends scatter less.
    pub weight: f64,
}

#[derive(Clone, Copy)]
pub struct Adjusted {
    pub estimate: Estimate,
    pub residual: f64,
    pub matched: usize,
}

/// Takes each host's endings. The axis is the clock of one of the hosts that get a result.
pub fn adjust(endings: &[Vec<HostEnd>], collectives: usize) -> Vec<Option<Adjusted>> {
    let mut consensus = Consensus(vec![RowStats::default(); collectives]);
    let mut estimates = vec![None; endings.len()];
    let order = placing_order(endings, collectives);
    let Some((&root, others)) = order.split_first().filter(|(_, others)| !others.is_empty()) else {
        return vec![None; endings.len()];
    };

    // Pivoting on the middle of its endings, like every other host's.
    let middle = endings[root][endings[root].len() / 2].time;
    let fixed = Estimate { line: Line { pivot: middle, ..Line::default() }, drift_error: 0.0 };
    consensus.add(&endings[root], fixed.line);
    estimates[root] = Some(fixed);
    for &host in others.iter().chain(others) {
        if let Some(earlier) = estimates[host] {
            consensus.remove(&endings[host], earlier.line);
        }
        estimates[host] = Estimate::of(&consensus.points(&endings[host])).map(without_doubtful_drift);
        if let Some(estimate) = estimates[host] {
            consensus.add(&endings[host], estimate.line);
        }
    }

    let summarise = |(endings, estimate): (&Vec<HostEnd>, Option<Estimate>)| {
        let estimate = estimate?;
        consensus.remove(endings, estimate.line);
        let points = consensus.points(endings);
        consensus.add(endings, estimate.line);
        let residual =
            root_mean_square(points.iter().map(|point| point.shift - estimate.line.shift_at(point.time)));
        Some(Adjusted { estimate, residual, matched: points.len() })
    };
    endings.iter().zip(estimates).map(summarise).collect()
}

fn without_doubtful_drift(estimate: Estimate) -> Estimate {
    if estimate.drift_error <= WELL_KNOWN_DRIFT || estimate.line.drift.abs() >= 2.5 * estimate.drift_error {
        return estimate;
    }
    let drift_error = estimate.drift_error.hypot(estimate.line.drift).min(USUAL_DRIFT);
    Estimate { line: Line { drift: 0.0, ..estimate.line }, drift_error }
}

/// First the host with the most endings, and then always the one that shares the most with those before.
fn placing_order(endings: &[Vec<HostEnd>], collectives: usize) -> Vec<usize> {
    let mut hosts_of = vec![Vec::new(); collectives];
    for (host, endings) in endings.iter().enumerate() {
        for ending in endings {
            hosts_of[ending.collective].push(host);
        }
    }
    let mut waiting: Vec<_> = (0..endings.len()).collect();
    let mut shared = vec![0; endings.len()];
    let mut order = Vec::new();
    let mut next = waiting.iter().copied().min_by_key(|&host| Reverse(endings[host].len()));
    while let Some(host) = next {
        order.push(host);
        waiting.retain(|&other| other != host);
        for ending in &endings[host] {
            for other in std::mem::take(&mut hosts_of[ending.collective]) {
                shared[other] += 1;
            }
        }
        let ready = waiting.iter().copied().filter(|&other| shared[other] >= FEWEST_MATCHES);
        next = ready.min_by_key(|&other| Reverse(shared[other]));
    }
    order
}

/// When each collective ended on the axis, according to the hosts that have been added.
struct Consensus(Vec<RowStats>);

#[derive(Clone, Copy, Default)]
struct RowStats {
    hosts: u32,
    /// The first time added. The sum is of differences from it, so that it stays exact.
    base: f64,
    sum: f64,
}

impl Consensus {
    fn add(&mut self, endings: &[HostEnd], line: Line) {
        for ending in endings {
            let stats = &mut self.0[ending.collective];
            let time = line.apply(ending.time);
            if stats.hosts == 0 {
                *stats = RowStats { base: time, ..RowStats::default() };
            }
            stats.hosts += 1;
            stats.sum += time - stats.base;
        }
    }

    fn remove(&mut self, endings: &[HostEnd], line: Line) {
        for ending in endings {
            let stats = &mut self.0[ending.collective];
            stats.hosts -= 1;
            stats.sum -= line.apply(ending.time) - stats.base;
        }
    }

    /// Where the endings of a host that is not added should move to.
    fn points(&self, endings: &[HostEnd]) -> Vec<Correction> {
        let point = |ending: &HostEnd| {
            let stats = self.0[ending.collective];
            let shift = || stats.base - ending.time + stats.sum / f64::from(stats.hosts);
            (stats.hosts > 0).then(|| Correction { time: ending.time, shift: shift(), weight: ending.weight })
        };
        endings.iter().filter_map(point).collect()
    }
}
