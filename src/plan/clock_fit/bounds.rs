//! Proves how far each clock can be off: any further, and some dependency would run backwards on the true clocks.

use std::collections::BTreeMap;

use super::curve::{Curve, LARGEST_DRIFT};
use super::dependency::Dependency;
use super::network::shortest_paths;

/// The tightest edge of each piece is looked for in its first and in its last third, so that the two lie well apart.
const PARTS_OF_A_PIECE: usize = 3;

/// For each host, the bound on its distance from the first host that it is linked with. `None` if the dependencies limit
/// it on one side only. `lengths` has each host's time from its first event to its last.
pub fn bounds(
    clocks: &[Curve],
    dependencies: &[Dependency<'_>],
    lengths: &[f64],
) -> Vec<Option<(usize, f64)>> {
    // Each edge has its time on the axis and its latency.
    let mut by_direction: BTreeMap<[usize; 2], Vec<(f64, f64)>> = BTreeMap::new();
    for edge in dependencies.iter().flat_map(|dependency| dependency.edges()) {
        let edges = by_direction.entry([edge.cause.host, edge.effect.host]).or_default();
        edges.push((edge.effect.on_axis(clocks), edge.latency(clocks)));
    }
    by_direction.values_mut().for_each(|edges| edges.sort_by(|a, b| a.0.total_cmp(&b.0)));
    let of_pair = |(&[a, b], forward): (&[usize; 2], &Vec<_>)| {
        let backward = by_direction.get(&[b, a]).filter(|_| a < b)?;
        let on_axis = |host: usize| [0.0, lengths[host]].map(|time| time + clocks[host].at(time));
        let times = [on_axis(a)[0].min(on_axis(b)[0]), on_axis(a)[1].max(on_axis(b)[1])];
        Some(([a, b], bound_of_pair([forward, backward], clocks[a].pieces(), times)))
    };
    let mut bounds: Vec<Option<(usize, f64)>> = vec![None; clocks.len()];
    for step in shortest_paths(clocks.len(), by_direction.iter().filter_map(of_pair)) {
        let (reference, _) = *bounds[step.from].get_or_insert((step.from, step.distance));
        bounds[step.host] = Some((reference, step.distance));
    }
    bounds
}

/// At the time of an edge, the two hosts are off by at most its latency in its direction. Between two such times, the error
/// is a straight line. Before the first and after the last, it grows no faster than that line, or than a clock drifts.
fn bound_of_pair(directions: [&[(f64, f64)]; 2], pieces: usize, [start, end]: [f64; 2]) -> f64 {
    let (mut largest, mut first, mut last) = (0.0_f64, f64::MIN, f64::MAX);
    for edges in directions {
        let parts = Vec::from_iter(edges.chunks(edges.len().div_ceil(PARTS_OF_A_PIECE * pieces)));
        let tightest =
            |part: &[(f64, f64)]| part.iter().copied().min_by(|a, b| a.1.total_cmp(&b.1)).unwrap_or_default();
        let (earliest, latest) = (tightest(parts[0]), tightest(parts[parts.len() - 1]));
        let inner = parts.iter().filter(|_| pieces > 1).map(|part| tightest(part).1);
        largest = inner.chain([earliest.1, latest.1]).fold(largest, f64::max);
        (first, last) = (first.max(earliest.0), last.min(latest.0));
    }
    let straight_for = (last - first).max(1.0) / pieces as f64;
    let growth = (2.0 * largest / straight_for).min(LARGEST_DRIFT);
    largest + growth * (first - start).max(end - last).max(0.0)
}
