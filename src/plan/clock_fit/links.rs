//! Estimates the offset between two hosts from the dependencies that they share.

use std::collections::BTreeMap;

use rayon::prelude::*;

use super::curve::{Curve, FittedCurve, NEIGHBOURHOOD, Point, TIMER_NOISE_NS};
use super::dependency::{Dependencies, Dependency, Edge, Ending, SourceId};
use crate::support::statistics::median;

/// The quickest message is looked for in this many stretches of each piece, so that a curve can be fitted to those.
const STRETCHES_IN_A_PIECE: usize = 16;

/// What is added to a time of the first host to get the same moment on the second.
pub struct Link {
    pub hosts: [usize; 2],
    pub offset: Curve,
    /// Links are chosen by this. It is an estimate, and no bound.
    pub uncertainty: f64,
    pub scatter: f64,
    /// How far a stretch of the measurements lies off the curve, as after a clock was set.
    pub stray: f64,
}

/// What one source says of two hosts. All offsets are from the first host to the second, at times of the first.
#[derive(Default)]
struct Measurements {
    of_ends: Vec<Point>,
    /// An edge to the second host gives an upper limit, and one from it a lower limit.
    upper_limits: Vec<Point>,
    lower_limits: Vec<Point>,
}

/// `lengths` has each host's time from its first event to its last.
pub fn estimate(all: &Dependencies, kept: &[Dependency<'_>], lengths: &[f64], pieces: usize) -> Vec<Link> {
    let mut by_pair: BTreeMap<([usize; 2], SourceId), Measurements> = BTreeMap::new();
    for dependency in kept {
        if all.ending(dependency.source) == Ending::SoonAfterCause {
            for Edge { cause, effect } in dependency.edges() {
                let (first, second) =
                    if cause.host < effect.host { (cause, effect) } else { (effect, cause) };
                let pair = by_pair.entry(([first.host, second.host], dependency.source)).or_default();
                let limits =
                    if cause.host < effect.host { &mut pair.upper_limits } else { &mut pair.lower_limits };
                limits.push((first.time, second.time - first.time));
            }
        } else if let Some((first, others)) = dependency.effects.split_first() {
            for other in others {
                let pair = by_pair.entry(([first.host, other.host], dependency.source)).or_default();
                pair.of_ends.push((first.time, other.time - first.time));
            }
        }
    }
    let link = |((hosts, source), mut measured): (([usize; 2], SourceId), Measurements)| {
        for points in [&mut measured.of_ends, &mut measured.upper_limits, &mut measured.lower_limits] {
            points.sort_by(|a, b| a.0.total_cmp(&b.0));
        }
        let times = [0.0, lengths[hosts[0]]];
        match all.ending(source) {
            Ending::Together { within_ns } => {
                Link::of_ends(hosts, &measured.of_ends, within_ns, pieces, times)
            }
            Ending::SoonAfterCause => Link::of_limits(hosts, &measured, pieces, times),
        }
    };
    Vec::from_iter(by_pair).into_par_iter().map(link).collect()
}

impl Link {
    /// For operations that end together, the latencies are smallest where their ends agree.
    pub fn of_ends(
        hosts: [usize; 2],
        points: &[Point],
        within_ns: f64,
        pieces: usize,
        times: [f64; 2],
    ) -> Self {
        let FittedCurve { curve, scatter, error } = Curve::fit(points, pieces, times);
        let stray_of = |neighbours: &[Point]| {
            median(neighbours.iter().map(|(time, offset)| offset - curve.at(*time))).abs()
        };
        let stray = points.chunks_exact(NEIGHBOURHOOD).map(stray_of).fold(0.0, f64::max);
        Self { hosts, offset: curve, uncertainty: error + within_ns, scatter, stray }
    }

    /// The quickest messages of each direction give a limit. Those that were waited for all take about the least latency,
    /// while others lie at the mercy of the receiver's pace. So the offset is nearer to the limit that scatters less.
    fn of_limits(hosts: [usize; 2], measured: &Measurements, pieces: usize, times: [f64; 2]) -> Self {
        let upper = quickest(&measured.upper_limits, 1.0, pieces, times);
        let lower = quickest(&measured.lower_limits, -1.0, pieces, times);
        let (offset, uncertainty, scatter) = match (upper, lower) {
            (Some(upper), Some(lower)) => {
                let variance = |limit: &FittedCurve| limit.scatter.max(TIMER_NOISE_NS).powi(2);
                let toward_lower = variance(&upper) / (variance(&upper) + variance(&lower));
                let width = |time: f64| upper.curve.at(time) - lower.curve.at(time);
                let extent = [upper.curve.start, upper.curve.start + upper.curve.piece_ns * pieces as f64];
                let offset =
                    Curve::sampled(extent, pieces, |time| upper.curve.at(time) - toward_lower * width(time));
                let nearer = toward_lower.min(1.0 - toward_lower);
                let error = (toward_lower * lower.error).hypot((1.0 - toward_lower) * upper.error);
                let scatter = upper.scatter.min(lower.scatter);
                (offset, error + scatter + nearer * width(extent[0]).abs(), scatter)
            }
            (upper, lower) => {
                let FittedCurve { curve, scatter, error } = upper.or(lower).expect("a pair has an edge");
                (curve, error + scatter + ONE_WAY_UNCERTAINTY_NS, scatter)
            }
        };
        Self { hosts, offset, uncertainty, scatter, stray: 0.0 }
    }
}

/// Messages in one direction alone do not show how long the quickest took. Most networks need less than this.
const ONE_WAY_UNCERTAINTY_NS: f64 = 100e3;

/// A curve through the tightest limit of each stretch. `sign` is 1 for upper limits, and -1 for lower ones.
fn quickest(limits: &[Point], sign: f64, pieces: usize, times: [f64; 2]) -> Option<FittedCurve> {
    let stretch = limits.len().div_ceil(STRETCHES_IN_A_PIECE * pieces).max(1);
    let fit = |drift: &dyn Fn(f64) -> f64| {
        let looseness = |(time, offset): &&Point| sign * (offset - drift(*time));
        let tightest =
            |stretch: &[Point]| stretch.iter().min_by(|a, b| looseness(a).total_cmp(&looseness(b))).copied();
        let points = Vec::from_iter(limits.chunks(stretch).filter_map(tightest));
        (!points.is_empty()).then(|| Curve::fit(&points, pieces, times))
    };
    // The drift within a stretch can exceed the latency, so the tightest are chosen again once it is known.
    let rough = fit(&|_| 0.0)?;
    fit(&|time| rough.curve.at(time))
}
