//! The statistics of some durations. They are kept in integers, so the order of adding does not matter.

use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Durations {
    pub count: u64,
    pub total: u128,
    pub min: u64,
    pub max: u64,
    squares: u128,
}

impl Durations {
    #[inline]
    pub fn add(&mut self, duration: u64) {
        let wide = u128::from(duration);
        self.merge(&Self { count: 1, total: wide, min: duration, max: duration, squares: wide * wide });
    }

    /// Adds `count` durations of which only the total is known. Each is taken to be their mean.
    pub fn add_alike(&mut self, count: u64, total: u64) {
        let (min, max) = (total / count.max(1), total.div_ceil(count.max(1)));
        let longer = u128::from(total % count.max(1));
        let squares = (u128::from(count) - longer) * u128::from(min).pow(2) + longer * u128::from(max).pow(2);
        self.merge(&Self { count, total: total.into(), min, max, squares });
    }

    #[inline]
    pub fn merge(&mut self, other: &Self) {
        if other.count == 0 {
            return;
        }
        self.min = if self.count == 0 { other.min } else { self.min.min(other.min) };
        self.max = self.max.max(other.max);
        self.count = self.count.saturating_add(other.count);
        self.total += other.total;
        self.squares = self.squares.saturating_add(other.squares);
    }

    pub fn mean(&self) -> f64 {
        self.total as f64 / self.count.max(1) as f64
    }

    /// The sample standard deviation, which is 0 for a single duration.
    pub fn standard_deviation(&self) -> f64 {
        if self.count < 2 {
            return 0.0;
        }
        // Squares of long, nearly equal durations would cancel in floating point. So the deviations are
        // taken from the whole part of the mean, which is exact, and only its fraction is left to round.
        let count = u128::from(self.count);
        let whole_mean = self.total / count;
        let remainder = self.total % count;
        let around_whole = self.squares.saturating_sub(whole_mean.saturating_mul(self.total + remainder));
        let around_mean = around_whole as f64 - (remainder as f64).powi(2) / count as f64;
        (around_mean.max(0.0) / (count - 1) as f64).sqrt()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_small_deviation_survives_long_durations() {
        let mut durations = Durations::default();
        for offset in [2, 4, 4, 4, 5, 5, 7, 10] {
            durations.add(3_600_000_000_000 + offset);
        }
        assert!((durations.standard_deviation() - 2.416_461_403_433_896).abs() < 1e-12);
    }
}
