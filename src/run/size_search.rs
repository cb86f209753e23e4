//! Finds the least coalescing with which the traces fit `--max-size`.
//!
//! The estimate says how much is left at each threshold, but only writing shows what that comes to in a
//! format, compressed or not. So each attempt corrects the estimate for the next.

use std::collections::BTreeMap;

use anyhow::{Result, bail};
use indicatif::HumanBytes;
use serde::{Deserialize, Serialize};

use crate::support::error::ErrorKind;
use crate::support::remedy::Remedy;
use crate::support::sorting::ColdSort;
use crate::timeline::{SizeEstimate, THRESHOLDS};

/// After this many attempts, any attempt that fits is kept.
const MOST_ATTEMPTS: usize = 6;
/// The whole trace is tried if it is estimated at up to this many times the limit. A trace that fits must not be
/// changed on the strength of an estimate, and compression makes estimates rough.
const LARGEST_OVERESTIMATE: f64 = 10.0;

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum Decision {
    Keep,
    TryAgain { threshold: u64 },
}

pub struct SizeSearch {
    /// The estimated size at each of the [`THRESHOLDS`].
    weights: Vec<u64>,
    limit: u64,
    /// The position of the threshold that is being tried.
    current: usize,
    /// The bytes that each position gave.
    attempts: BTreeMap<usize, u64>,
}

impl SizeSearch {
    pub fn new(weights: SizeEstimate, limit: u64) -> Self {
        Self::over((0..THRESHOLDS.len()).map(|position| weights.left_at(position)).collect(), limit)
    }

    fn over(weights: Vec<u64>, limit: u64) -> Self {
        let mut search = Self { weights, limit, current: 0, attempts: BTreeMap::new() };
        search.current = if search.whole_may_fit() { 0 } else { search.most_promising(0) };
        search
    }

    pub fn threshold(&self) -> u64 {
        THRESHOLDS[self.current]
    }

    /// Takes the size of the largest trace at the current threshold.
    pub fn judge(&mut self, bytes: u64) -> Result<Decision> {
        self.attempts.insert(self.current, bytes);
        let best =
            self.attempts.iter().find(|(_, bytes)| **bytes <= self.limit).map(|(position, _)| *position);
        let too_large = self.attempts.keys().rfind(|position| best.is_none_or(|best| **position < best));
        let least_untried = too_large.map_or(0, |position| position + 1);
        let next = match best {
            _ if self.whole_may_fit() => 0,
            Some(best) if self.attempts.len() >= MOST_ATTEMPTS || least_untried >= best => best,
            Some(best) => self.most_promising(least_untried).min(best),
            None if self.weights[self.current] == self.least_weight() => {
                let message = format!(
                    "the trace cannot be kept under {}: with everything merged that can be, it still holds {}\n\
                     Counters are never merged, so leaving them out may help.",
                    HumanBytes(self.limit),
                    HumanBytes(bytes)
                );
                bail!(ErrorKind::TooLarge.error(message).remedy(Remedy::SelectLess).remedy(Remedy::List))
            }
            None => self.most_promising(least_untried),
        };
        if next == self.current {
            return Ok(Decision::Keep);
        }
        self.current = next;
        Ok(Decision::TryAgain { threshold: self.threshold() })
    }

    fn whole_may_fit(&self) -> bool {
        !self.attempts.contains_key(&0) && self.estimate(0) <= self.limit as f64 * LARGEST_OVERESTIMATE
    }

    fn least_weight(&self) -> u64 {
        self.weights[self.weights.len() - 1]
    }

    /// The first position from `least` on that is expected to fit, or else the first that gives the smallest trace.
    fn most_promising(&self, least: usize) -> usize {
        let may_fit = |position: &usize| {
            self.estimate(*position) <= self.limit as f64 || self.weights[*position] == self.least_weight()
        };
        (least..self.weights.len()).find(may_fit).unwrap_or(self.weights.len() - 1)
    }

    /// The estimate lies on the line through the two nearest attempts, since a trace also has a part that never shrinks.
    fn estimate(&self, position: usize) -> f64 {
        let weight = self.weights[position] as f64;
        let mut known: Vec<_> =
            self.attempts.iter().map(|(tried, bytes)| (self.weights[*tried] as f64, *bytes as f64)).collect();
        known.cold_sort_by(|a, b| (a.0 - weight).abs().total_cmp(&(b.0 - weight).abs()));
        let Some(&(near_weight, near_bytes)) = known.first() else { return weight };
        let far = known.iter().find(|(far_weight, _)| *far_weight != near_weight);
        let slope = far.map(|(far_weight, far_bytes)| (far_bytes - near_bytes) / (far_weight - near_weight));
        let slope = slope.filter(|slope| *slope > 0.0).unwrap_or(near_bytes / near_weight.max(1.0));
        near_bytes + slope * (weight - near_weight)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_least_threshold_that_fits_is_found_whatever_a_format_spends() {
        let mut random = fastrand::Rng::with_seed(7);
        for _ in 0..500 {
            let mut weights = vec![random.u64(1_000..1_000_000_000)];
            for position in 1..THRESHOLDS.len() {
                let kept = if random.bool() { 1.0 } else { 0.6 + 0.4 * random.f64() };
                weights.push((weights[position - 1] as f64 * kept) as u64);
            }
            let (fixed, rate) = (random.u64(0..100_000), 0.05 + 2.0 * random.f64());
            let bytes = |position: usize| fixed + (weights[position] as f64 * rate) as u64;
            let limit = (bytes(0) as f64 * 10_f64.powf(0.5 - 4.0 * random.f64())) as u64;

            let mut search = SizeSearch::over(weights.clone(), limit);
            let chosen = loop {
                match search.judge(bytes(search.current)) {
                    Ok(Decision::TryAgain { .. }) => assert!(search.attempts.len() <= MOST_ATTEMPTS + 1),
                    decision => break decision.ok().map(|_| search.current),
                }
            };
            let least = (0..weights.len()).find(|position| bytes(*position) <= limit);
            assert_eq!(chosen.is_some(), least.is_some());
            // One attempt cannot tell the fixed part from the rest, which may cost a little detail.
            let is_close =
                |(chosen, least)| chosen == least || (least > 0 && bytes(least) - bytes(chosen) <= limit / 2);
            assert!(chosen.zip(least).is_none_or(is_close), "{chosen:?} for {least:?}");
        }
    }
}
