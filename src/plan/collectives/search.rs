//! Searches for the line under which most ends of two hosts coincide.
//!
//! A short window of the source proposes shifts: drift cannot blur them there. Each proposal is then followed
//! over ever longer stretches, which reveals the drift. A shift that is wrong by whole steps looks good at
//! first, and falls behind as the steps' own variations add up.

use super::agreement::{WIDEST_SCATTER, WIDEST_SPREAD, cluster_radius};
use super::line::{Estimate, LARGEST_DRIFT, Line, USUAL_DRIFT};
use super::sighting::{Observation, Pair, evidence, shared_range};
use super::statistics::{RESOLUTION, nearest, root_mean_square, spread_sample, window};

const WINDOW: usize = 24;
const SAMPLE: usize = 32;
const GROWTH: usize = 4;
/// More are needed only where the steps hardly vary, and many shifts fit a short window alike.
const NEAR_PROPOSALS: usize = 8;
const EXHAUSTIVE_PROPOSALS: usize = 256;

/// Where a search looks.
#[derive(Clone, Copy)]
pub struct Scope {
    /// The place of the window in the source, from 0 to 1.
    pub position: f64,
    /// Whether to try all of the target, and not only the part near the same position.
    pub is_exhaustive: bool,
}

#[derive(Clone, Copy)]
pub struct Hypothesis {
    pub estimate: Estimate,
    /// Of the ends that coincide.
    pub scatter: f64,
    evidence: f64,
}

pub fn search(source: &[Observation], target: &[Observation], scope: Scope) -> Option<Hypothesis> {
    let place = |sightings: &[Observation]| ((sightings.len() - 1) as f64 * scope.position) as usize;
    let centre = place(source);
    let pivot = source[centre].end;
    let guess = Line { pivot, shift: target[place(target)].end - pivot, drift: 0.0 };
    let reach = if scope.is_exhaustive { target.len() } else { near_reach(source, target) };
    let mut stretch = &source[window(centre, WINDOW, source.len())];

    let blur = LARGEST_DRIFT * (stretch[stretch.len() - 1].end - stretch[0].end);
    let most = if scope.is_exhaustive { EXHAUSTIVE_PROPOSALS } else { NEAR_PROPOSALS };
    let proposals = propose(stretch, target, guess, reach, WIDEST_SPREAD + blur, most);
    let untested = |line| Hypothesis {
        estimate: Estimate { line, drift_error: USUAL_DRIFT },
        scatter: WIDEST_SPREAD,
        evidence: 0.0,
    };
    let mut candidates: Vec<_> = proposals.into_iter().map(untested).collect();
    loop {
        candidates = candidates.iter().filter_map(|candidate| candidate.follow(stretch, target)).collect();
        candidates.sort_by(|a, b| b.evidence.total_cmp(&a.evidence));
        let best = *candidates.first()?;
        if stretch.len() == source.len() {
            return Some(best);
        }
        candidates.retain(|candidate| candidate.evidence >= best.evidence - 0.6 * SAMPLE as f64);
        stretch = &source[window(centre, GROWTH * stretch.len(), source.len())];
    }
}

/// A number of the target's sightings that spans several of the source's.
pub fn near_reach(source: &[Observation], target: &[Observation]) -> usize {
    (16 * target.len() / source.len()).clamp(96, 4096)
}

/// Moved copies of `line` under which many ends of the sample meet one of the target's, to within `widest`.
/// Each end is tried with the `reach` ends around the place where the line puts it.
pub fn propose(
    sample: &[Observation],
    target: &[Observation],
    line: Line,
    reach: usize,
    widest: f64,
    most: usize,
) -> Vec<Line> {
    let mut moves = Vec::with_capacity(sample.len() * reach.min(target.len()));
    for sighting in sample {
        let end = line.apply(sighting.end);
        let near = window(nearest(target, end, |other| other.end), reach, target.len());
        moves.extend(target[near].iter().map(|other| (other.end - end) as i64));
    }
    moves.sort_unstable();
    // Most of the sample may be shared, or only a part.
    let sizes = [3 * sample.len() / 4, sample.len() / 4];
    let clusters =
        sizes.into_iter().flat_map(|size| tightest_clusters(&moves, size.max(3), widest, most / 2));
    clusters.map(|by| line.moved(by)).collect()
}

/// The middles of the narrowest runs of `size` sorted values.
fn tightest_clusters(sorted: &[i64], size: usize, widest: f64, most: usize) -> Vec<f64> {
    const FEWEST: usize = 4;
    let width = |first: usize| sorted[first + size - 1].abs_diff(sorted[first]);
    let firsts = (sorted.len() + 1).saturating_sub(size);
    let mut clusters: Vec<usize> = Vec::new();
    for first in (0..firsts).filter(|&first| width(first) as f64 <= widest) {
        match clusters.last_mut() {
            Some(last) if first < *last + size => {
                *last = std::cmp::min_by_key(*last, first, |&first| width(first))
            }
            _ => clusters.push(first),
        }
    }
    if clusters.len() > most {
        clusters.select_nth_unstable_by_key(most, |&first| (width(first), first));
        clusters.truncate(most);
    }
    clusters.sort_unstable_by_key(|&first| (width(first), first));
    let limit = clusters.first().map_or(0.0, |&first| 3.0 * (width(first) as f64 + RESOLUTION));
    let comparable = clusters.partition_point(|&first| width(first) as f64 <= limit);
    clusters.iter().take(comparable.max(FEWEST)).map(|&first| sorted[first + size / 2] as f64).collect()
}

impl Hypothesis {
    /// Fits it again, to a longer stretch of the source.
    fn follow(&self, stretch: &[Observation], target: &[Observation]) -> Option<Self> {
        let sample = spread_sample(&stretch[shared_range(stretch, target, self.estimate.line)], SAMPLE);
        let estimate = refit(&sample, target, self.best_drift(&sample, target))?;
        let pairs = Pair::all(&sample, target, estimate.line);
        let close = closest(&pairs);
        let scatter = root_mean_square(close.iter().map(|pair| pair.lag.end)).max(RESOLUTION);
        let is_alive = 4 * close.len() >= pairs.len() && scatter <= 1.5 * WIDEST_SCATTER;
        is_alive.then(|| Self { estimate, scatter, evidence: evidence(&pairs) })
    }

    /// Across a long pause, an uncertain drift can put an end nearer to a neighbour of its partner, or out
    /// of reach. So this tries the drifts that make one of the outermost ends meet any of the target's.
    fn best_drift(&self, sample: &[Observation], target: &[Observation]) -> Line {
        const MOST_TRIED: usize = 256;
        let Estimate { line, drift_error } = self.estimate;
        let mut lines = Vec::new();
        for sighting in sample.iter().take(2).chain(sample.iter().rev().take(2)) {
            let distance = sighting.end - line.pivot;
            let doubt = 4.0 * drift_error * distance.abs();
            if doubt <= self.scatter || 2.0 * doubt <= sighting.spacing.min(WIDEST_SPREAD) {
                continue;
            }
            let end = line.apply(sighting.end);
            let near = &target[window(nearest(target, end, |other| other.end), MOST_TRIED, target.len())];
            let misses = near.iter().map(|other| other.end - end).filter(|miss| miss.abs() <= doubt);
            lines.extend(misses.map(|miss| Line { drift: line.drift + miss / distance, ..line }));
        }
        if lines.is_empty() {
            return line;
        }
        let scored =
            lines.into_iter().chain([line]).map(|line| (evidence(&Pair::all(sample, target, line)), line));
        scored.max_by(|a, b| a.0.total_cmp(&b.0)).map_or(line, |best| best.1)
    }
}

/// The line through the ends that coincide under a rough one.
pub fn refit(source: &[Observation], target: &[Observation], rough: Line) -> Option<Estimate> {
    let close = closest(&Pair::all(source, target, rough));
    Estimate::of(&close.iter().map(|pair| pair.point(rough)).collect::<Vec<_>>())
}

/// The pairs whose ends coincide, without those that are merely near.
fn closest(pairs: &[Pair]) -> Vec<Pair> {
    let plausible = pairs.iter().filter(|pair| pair.is_plausible());
    let radius = cluster_radius(plausible.clone().map(|pair| pair.lag.end));
    plausible.filter(|pair| pair.lag.end.abs() <= radius).copied().collect()
}
