//! Finds the line on which one host's sequence ends together with another's.
//!
//! Steps resemble each other, so an offset that is wrong by whole steps fits too, but worse. Every offset that pairs one
//! operation with some other is tried on a short stretch, and those that stand are followed over ever longer ones.

use std::ops::Range;

use super::line::Line;
use super::recording::FEWEST_PAIRS;
use super::sequence::HostOperation;
use crate::support::statistics::{mean, median, spread_positions};

/// Offsets are tried this many operations around the one at which the recordings begin together, or end together.
const REACH: usize = 256;
/// Of the pairs of all trials in one round, and of one trial.
const PAIRS_A_ROUND: usize = 4096;
pub const MOST_PAIRS: usize = 2048;
/// No quartz is off by more, so such hosts merely ran at different speeds.
const LARGEST_DRIFT: f64 = 300e-6;

#[derive(Clone, Copy)]
pub struct Sequences<'a> {
    pub own: &'a [HostOperation],
    pub other: &'a [HostOperation],
}

#[derive(Clone, Copy)]
pub struct Trial {
    pub line: Line,
    /// The mean logarithm of the residuals, which needs no scale and is not ruled by the largest.
    pub score: f64,
    pairs: usize,
}

impl Trial {
    fn of(start: Line, points: &[(f64, f64)]) -> Option<Self> {
        let (line, _) = start.fitted_to(points);
        let score = mean(points.iter().map(|(own, other)| ((other - line.apply(*own)).abs() + 500.0).ln()));
        (line.slope.abs() <= LARGEST_DRIFT).then_some(Self { line, score, pairs: points.len() })
    }

    /// The logarithm of a normal deviate has a standard deviation of 1.1.
    fn standard_error(&self) -> f64 {
        1.1 / (self.pairs as f64).sqrt()
    }

    fn beats(&self, other: &Self, standard_errors: f64) -> bool {
        other.score - self.score > standard_errors * self.standard_error().hypot(other.standard_error())
    }

    /// A few pairs can agree by luck.
    fn cautious_score(&self) -> f64 {
        self.score + 3.0 * self.standard_error()
    }
}

pub struct Found {
    pub line: Line,
    /// Whether every other offset fits clearly worse.
    pub is_unique: bool,
    /// Whether the sequences are equally long, and it pairs the n-th with the n-th.
    pub is_by_order: bool,
}

impl Sequences<'_> {
    /// The other's operation that ends nearest to `time`. `None` outside its recording.
    #[inline]
    pub fn nearest(&self, time: f64) -> Option<usize> {
        let (first, last) = (self.other[0].end, self.other[self.other.len() - 1].end);
        let margin = (last - first) / self.other.len() as f64 / 4.0;
        let next = self.other.partition_point(|other| other.end < time).min(self.other.len() - 1);
        let is_previous = next > 0 && time - self.other[next - 1].end < self.other[next].end - time;
        (first - margin..=last + margin).contains(&time).then_some(next - usize::from(is_previous))
    }

    /// Pairs the first operations with each other, or the last.
    pub fn by_order(&self, from_end: bool, most: usize) -> Option<Trial> {
        let count = self.own.len().min(self.other.len());
        let skipped = |all: &[HostOperation]| if from_end { all.len() - count } else { 0 };
        let (own, other) = (&self.own[skipped(self.own)..], &self.other[skipped(self.other)..]);
        let points: Vec<_> =
            spread_positions(count, most).map(|position| (own[position].end, other[position].end)).collect();
        Trial::of(Line { shift: median(points.iter().map(|(own, other)| other - own)), slope: 0.0 }, &points)
    }

    fn follow(&self, line: Line, stretch: Range<usize>, most: usize) -> Option<Trial> {
        let own = &self.own[stretch.start..stretch.end.min(self.own.len())];
        let pair = |own: f64| Some((own, self.other[self.nearest(line.apply(own))?].end));
        let points: Vec<_> =
            spread_positions(own.len(), most).filter_map(|position| pair(own[position].end)).collect();
        (points.len() >= FEWEST_PAIRS).then(|| Trial::of(line, &points))?
    }

    /// `seed` is the own operation that is taken to have a counterpart.
    pub fn search(&self, seed: usize) -> Option<Found> {
        let Self { own, other } = *self;
        let around = |offset: f64| {
            let middle = other.partition_point(|other| other.end < own[seed].end + offset);
            middle.saturating_sub(REACH)..other.len().min(middle + REACH)
        };
        let at_start = around(other[0].end - own[0].end);
        let at_end = around(other[other.len() - 1].end - own[own.len() - 1].end);
        let counterparts = at_start.clone().chain(at_end.filter(|position| !at_start.contains(position)));
        let mut lines: Vec<_> = counterparts
            .map(|position| Line { shift: other[position].end - own[seed].end, slope: 0.0 })
            .collect();

        let mut reach = FEWEST_PAIRS;
        let mut trials = loop {
            let most = (PAIRS_A_ROUND / lines.len().max(1)).clamp(2 * FEWEST_PAIRS, MOST_PAIRS);
            let stretch = seed.saturating_sub(reach)..seed + reach;
            let mut trials: Vec<_> =
                lines.iter().filter_map(|line| self.follow(*line, stretch.clone(), most)).collect();
            trials.sort_by(|a, b| a.cautious_score().total_cmp(&b.cautious_score()));
            let best = trials.first().copied();
            trials.retain(|trial| best.is_none_or(|best| !best.beats(trial, 4.5)));
            if reach >= own.len() {
                if lines.len() <= 8 {
                    break trials;
                }
                trials.truncate((trials.len() / 4).max(8));
            }
            lines = trials.iter().map(|trial| trial.line).collect();
            reach = reach.saturating_mul(4);
        };

        let whole = |line| self.follow(line, 0..own.len(), MOST_PAIRS);
        let ordered = [false, true].map(|from_end| whole(self.by_order(from_end, MOST_PAIRS)?.line));
        trials = trials
            .iter()
            .filter_map(|trial| whole(trial.line))
            .chain(ordered.into_iter().flatten())
            .collect();
        let best = *trials.iter().min_by(|a, b| a.cautious_score().total_cmp(&b.cautious_score()))?;
        let by_order = ordered[0].filter(|trial| own.len() == other.len() && !best.beats(trial, 3.5));
        let chosen = by_order.unwrap_or(best);
        let counterpart = |trial: &Trial, position: usize| self.nearest(trial.line.apply(own[position].end));
        let is_same = |trial: &Trial| {
            let positions =
                spread_positions(own.len(), 32).filter(|position| counterpart(&chosen, *position).is_some());
            2 * positions
                .clone()
                .filter(|position| counterpart(trial, *position) == counterpart(&chosen, *position))
                .count()
                > positions.count()
        };
        let is_unique = trials.iter().all(|trial| chosen.beats(trial, 3.0) || is_same(trial));
        Some(Found { line: chosen.line, is_unique, is_by_order: by_order.is_some() })
    }
}
