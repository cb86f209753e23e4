//! Whether a series of steps goes up, and whether it creeps or jumps.

use crate::support::statistics::{mean, median};

/// The medians of this many blocks are fitted, so that a checkpoint or one slow step is no change.
const MOST_BLOCKS: usize = 24;
const FEWEST_BLOCKS: usize = 6;
const SHORTEST_BLOCK: usize = 3;
/// A rise must exceed this many standard errors. The bar is high because the best of many positions of a jump is taken.
const LEAST_EVIDENCE: f64 = 6.0;

pub struct Change {
    /// The position of the first value after a jump, or 0.
    pub at: usize,
    pub is_gradual: bool,
    /// The levels at the beginning and at the end.
    pub before: f64,
    pub after: f64,
    /// How far the mean lies above `before`.
    pub cost: f64,
}

impl Change {
    pub fn of(series: &[f64]) -> Option<Self> {
        let least_length = if series.len() >= FEWEST_BLOCKS * SHORTEST_BLOCK { SHORTEST_BLOCK } else { 1 };
        let count = (series.len() / least_length).min(MOST_BLOCKS);
        if count < FEWEST_BLOCKS {
            return None;
        }
        let edge = |block: usize| block * series.len() / count;
        let blocks = Vec::from_iter(
            (0..count).map(|block| median(series[edge(block)..edge(block + 1)].iter().copied())),
        );
        let line = Fit::of(&blocks, |block| (block as f64 + 0.5) / count as f64);
        let jumps = (1..count - 1).map(|split| (split, Fit::of(&blocks, |block| f64::from(block >= split))));
        let (split, jump) = jumps.min_by(|(_, a), (_, b)| a.misfit.total_cmp(&b.misfit))?;
        let is_gradual = line.misfit < jump.misfit;
        let Fit { before, rise, error, .. } = if is_gradual { line } else { jump };
        if rise <= LEAST_EVIDENCE * error {
            return None;
        }

        if is_gradual {
            return Some(Self { at: 0, is_gradual, before, after: before + rise, cost: rise / 2.0 });
        }
        let near = edge(split - 1)..edge(split + 1);
        let misplaced = |at: &usize| {
            near.clone().filter(|index| (index >= at) != (series[*index] > before + rise / 2.0)).count()
        };
        let at = near.clone().skip(1).min_by_key(misplaced)?;
        let [before, after] = [&series[..at], &series[at..]].map(|part| median(part.iter().copied()));
        Some(Self {
            at,
            is_gradual,
            before,
            after,
            cost: (after - before) * (series.len() - at) as f64 / series.len() as f64,
        })
    }
}

/// `before + rise * shape`, by least squares.
struct Fit {
    before: f64,
    rise: f64,
    /// The standard error of `rise`.
    error: f64,
    misfit: f64,
}

impl Fit {
    fn of(values: &[f64], shape: impl Fn(usize) -> f64) -> Self {
        let points = || values.iter().enumerate().map(|(at, value)| (shape(at), *value));
        let (mean_x, mean_y) = (mean(points().map(|(x, _)| x)), mean(values.iter().copied()));
        let spread: f64 = points().map(|(x, _)| (x - mean_x).powi(2)).sum();
        let rise = points().map(|(x, y)| (x - mean_x) * (y - mean_y)).sum::<f64>() / spread;
        let before = mean_y - rise * mean_x;
        let misfit: f64 = points().map(|(x, y)| (y - before - rise * x).powi(2)).sum();
        Self { before, rise, error: (misfit / (values.len() - 2) as f64 / spread).sqrt(), misfit }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_jump_and_a_creep_are_told_apart_and_noise_is_neither() {
        for seed in 0..200 {
            let mut random = fastrand::Rng::with_seed(seed);
            let mut series = |level: fn(usize) -> f64| {
                let spike = |at: usize| if at % 10 == 9 { 400.0 } else { 0.0 };
                Change::of(&Vec::from_iter((0..60).map(|at| level(at) + 4.0 * random.f64() + spike(at))))
            };
            let jump = series(|at| if at >= 23 { 120.0 } else { 100.0 }).unwrap();
            assert_eq!((jump.at, jump.is_gradual), (23, false));
            let creep = series(|at| 100.0 + at as f64 / 2.0).unwrap();
            assert!(creep.is_gradual && (creep.cost - 15.0).abs() < 2.0);
            assert!(series(|_| 100.0).is_none_or(|change| change.cost < 2.0));
            assert!(series(|at| 200.0 - at as f64).is_none());
        }
    }
}
