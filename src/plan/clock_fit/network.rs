//! Puts hosts on one axis, each by way of the least uncertain chain of links.

use petgraph::algo::dijkstra;
use petgraph::graph::{NodeIndex, UnGraph};
use petgraph::visit::EdgeRef;

use super::curve::Curve;
use super::links::Link;
use crate::model::{Bend, Clock, Interval};
use crate::support::sorting::ColdSort;

/// A host's place on the clock of the first host that it is linked with.
#[derive(Clone)]
pub struct Placement {
    pub reference: usize,
    pub clock: Curve,
    /// These two are the largest along its chain.
    pub scatter: f64,
    pub stray: f64,
}

/// Each host's curve has so many pieces over the times that `grids` gives for it.
pub fn place(links: &[Link], grids: &[[f64; 2]], pieces: usize) -> Vec<Placement> {
    let unlinked = |(host, grid): (usize, &[f64; 2])| Placement {
        reference: host,
        clock: Curve::sampled(*grid, pieces, |_| 0.0),
        scatter: 0.0,
        stray: 0.0,
    };
    let mut placements = Vec::from_iter(grids.iter().enumerate().map(unlinked));
    let variances = links.iter().map(|link| (link.hosts, link.uncertainty.powi(2)));
    for Step { host, from, link, .. } in shortest_paths(grids.len(), variances) {
        let (link, earlier) = (&links[link], &placements[from]);
        let offset_at = |time: f64| {
            let there = if link.hosts[0] == host {
                time + link.offset.at(time)
            } else {
                link.offset.time_before_shift(time)
            };
            there + earlier.clock.at(there) - time
        };
        let placed = Placement {
            reference: earlier.reference,
            clock: Curve::sampled(grids[host], pieces, offset_at),
            scatter: link.scatter.max(if from == earlier.reference { 0.0 } else { earlier.scatter }),
            stray: link.stray.max(earlier.stray),
        };
        // The reference scatters against the others as much as they do against it.
        if from == placed.reference && placements[from].scatter == 0.0 {
            placements[from].scatter = link.scatter;
        }
        placements[host] = placed;
    }
    placements
}

/// The corrections of the recorded times. `times` has each host's first and last event. Each axis runs at the rate of its
/// fastest clock, so that no shift shrinks.
pub fn as_clocks(placements: &[Placement], times: &[Interval]) -> Vec<Clock> {
    let mut least_drifts = vec![0.0_f64; placements.len()];
    for Placement { reference, clock, .. } in placements {
        least_drifts[*reference] = clock.drifts().fold(least_drifts[*reference], f64::min);
    }
    let as_clock = |(Placement { reference, clock: curve, .. }, recorded): (&Placement, &Interval)| {
        let least_drift = least_drifts[*reference];
        let shift_at = |time: f64| (curve.at(time) - least_drift * time) / (1.0 + least_drift);
        let knots =
            Vec::from_iter((0..=curve.pieces()).map(|knot| curve.start + knot as f64 * curve.piece_ns));
        let (first, last) = (knots[0], knots[knots.len() - 1]);
        let drift = ((shift_at(last) - shift_at(first)) / (last - first)).max(0.0);
        let line = |time: f64| shift_at(first) + drift * (time - first);
        let bend = Bend {
            start_ns: recorded.start.saturating_add_signed(first as i64),
            piece_ns: curve.piece_ns,
            knots_ns: knots.iter().map(|time| shift_at(*time) - line(*time)).collect(),
        };
        let to_reference = times[*reference].start.wrapping_sub(recorded.start).cast_signed();
        Clock {
            origin: recorded.start,
            shift_ns: to_reference.saturating_add(line(0.0).round() as i64),
            drift_ppm: drift * 1e6,
            bend: (curve.pieces() > 1).then_some(bend),
        }
    };
    placements.iter().zip(times).map(as_clock).collect()
}

/// The last link on the way to a host.
pub struct Step {
    pub host: usize,
    pub from: usize,
    /// A position among the links.
    pub link: usize,
    pub distance: f64,
}

/// From the first host of each linked set to its others, in an order in which each `from` has been reached before.
pub fn shortest_paths(hosts: usize, links: impl Iterator<Item = ([usize; 2], f64)>) -> Vec<Step> {
    let mut graph = UnGraph::<(), f64, usize>::default();
    (0..hosts).for_each(|_| _ = graph.add_node(()));
    links.for_each(|([a, b], length)| _ = graph.add_edge(a.into(), b.into(), length.max(1.0)));
    let mut steps = Vec::new();
    let mut is_reached = vec![false; hosts];
    for first in 0..hosts {
        if std::mem::replace(&mut is_reached[first], true) || graph.edges(first.into()).next().is_none() {
            continue;
        }
        let distances = dijkstra(&graph, first.into(), None, |edge| *edge.weight());
        let mut by_distance =
            Vec::from_iter(distances.iter().map(|(host, distance)| (*distance, host.index())));
        by_distance.cold_sort_by(|a, b| a.0.total_cmp(&b.0).then(a.1.cmp(&b.1)));
        for (distance, host) in by_distance.into_iter().filter(|(_, host)| *host != first) {
            let edges = graph.edges(NodeIndex::new(host)).filter(|edge| is_reached[edge.target().index()]);
            let ways = edges.map(|edge| (distances[&edge.target()] + edge.weight(), edge));
            if let Some((_, edge)) = ways.min_by(|a, b| a.0.total_cmp(&b.0)) {
                steps.push(Step { host, from: edge.target().index(), link: edge.id().index(), distance });
                is_reached[host] = true;
            }
        }
    }
    steps
}
