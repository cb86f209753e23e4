//! Tells the scatter of the steps from what their program does on purpose: work that comes back every so many steps,
//! like a checkpoint, or work that grows or shrinks, like that of a factorisation.

use crate::support::statistics::mean;

const LONGEST_CYCLE: usize = 1_000;
/// Two outliers are always a whole number of steps apart, so it takes more than two rounds to show a cycle.
const FEWEST_ROUNDS: f64 = 2.5;
/// The best of many lengths explains some variance by chance. A true cycle leaves at most this share of the variance.
const MOST_LEFT: f64 = 0.25;
/// A random walk looks like a trend too, so a trend must leave less.
const MOST_LEFT_BY_TREND: f64 = 0.05;
const FEWEST_FOR_TREND: usize = 12;

/// A step's position in the run, and a time in it.
pub type Sample = (usize, f64);

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Cycle {
    steps: usize,
}

impl Cycle {
    /// Every step is like the one before, up to chance.
    pub const NONE: Self = Self { steps: 1 };

    pub fn of(samples: &[Sample]) -> Self {
        let longest = LONGEST_CYCLE.min((samples.len() as f64 / FEWEST_ROUNDS) as usize);
        let mut best = (Self::NONE, Self::NONE.variance(samples));
        for cycle in (2..=longest).map(|steps| Self { steps }) {
            let variance = cycle.variance(samples);
            if variance < MOST_LEFT * best.1 {
                best = (cycle, variance);
            }
        }
        best.0
    }

    /// The standard error of the samples' mean, or `None` for fewer than two samples. It includes the bias from the
    /// run's incomplete last round, since another run may stop elsewhere in the cycle.
    pub fn standard_error(self, samples: &[Sample]) -> Option<f64> {
        let mean_of_whole_rounds = mean(self.means(samples).into_iter().flatten());
        // The bias is a bound and not a deviation. The test multiplies the error again, so a part of the bias is
        // enough.
        let bias = (mean(samples.iter().map(|(_, time)| *time)) - mean_of_whole_rounds) / 1.5;
        (samples.len() > 1).then(|| (self.variance(samples) / samples.len() as f64).sqrt().hypot(bias))
    }

    /// The mean at each position of the cycle that has samples.
    fn means(self, samples: &[Sample]) -> Vec<Option<f64>> {
        let mut sums = vec![(0.0, 0); self.steps];
        for (position, time) in samples {
            let (sum, count) = &mut sums[position % self.steps];
            (*sum, *count) = (*sum + time, *count + 1);
        }
        sums.into_iter().map(|(sum, count)| (count > 0).then(|| sum / f64::from(count))).collect()
    }

    /// The variance of the samples around the means of their positions in the cycle.
    fn variance(self, samples: &[Sample]) -> f64 {
        let means = self.means(samples);
        let square = |(position, time): &Sample| (time - means[position % self.steps].unwrap_or(0.0)).powi(2);
        let freedom = samples.len() - means.iter().flatten().count();
        samples.iter().map(square).sum::<f64>() / freedom.max(1) as f64
    }
}

/// The standard error of the samples' mean if they lie close to a parabola, and only their distance from it is chance.
pub fn error_around_trend(samples: &[Sample]) -> Option<f64> {
    let dot = |a: &[f64], b: &[f64]| a.iter().zip(b).map(|(a, b)| a * b).sum::<f64>();
    let remove = |from: &mut [f64], shape: &[f64]| {
        let factor = dot(from, shape) / dot(shape, shape);
        from.iter_mut().zip(shape).for_each(|(value, shape)| *value -= factor * shape);
    };
    if samples.len() < FEWEST_FOR_TREND {
        return None;
    }
    let mut left = Vec::from_iter(samples.iter().map(|(_, time)| *time));
    let mut shapes: Vec<Vec<f64>> = Vec::new();
    let squares = [0, 1, 2].map(|power| {
        let mut shape = Vec::from_iter(samples.iter().map(|(position, _)| (*position as f64).powi(power)));
        shapes.iter().for_each(|earlier| remove(&mut shape, earlier));
        remove(&mut left, &shape);
        shapes.push(shape);
        dot(&left, &left)
    });
    let count = samples.len() as f64;
    (squares[2] < MOST_LEFT_BY_TREND * squares[0]).then(|| (squares[2] / (count - 3.0) / count).sqrt())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn run(random: &mut fastrand::Rng, steps: usize, is_long: impl Fn(usize) -> bool) -> Vec<Sample> {
        (0..steps)
            .map(|at| (at, 100.0 + 4.0 * random.f64() + if is_long(at) { 300.0 } else { 0.0 }))
            .collect()
    }

    #[test]
    fn a_checkpoint_is_a_cycle_and_its_error_covers_where_a_run_stops() {
        let mut random = fastrand::Rng::with_seed(1);
        for steps in 30..130 {
            let samples = run(&mut random, steps, |at| at % 10 == 7);
            let cycle = Cycle::of(&samples);
            assert_eq!(cycle.steps, 10);
            let error = cycle.standard_error(&samples).unwrap();
            assert!((mean(samples.iter().map(|(_, time)| *time)) - 132.0).abs() < 3.5 * error && error < 7.0);
        }
    }

    #[test]
    fn only_the_distance_from_a_trend_is_scatter() {
        let flat = run(&mut fastrand::Rng::with_seed(3), 50, |_| false);
        let bent = Vec::from_iter(flat.iter().map(|(at, time)| (*at, time + (at * at) as f64)));
        let error = Cycle::NONE.standard_error(&flat).unwrap();
        assert_eq!(error_around_trend(&flat), None);
        assert!((error_around_trend(&bent).unwrap() / error - 1.0).abs() < 0.1);
    }

    #[test]
    fn noise_and_pauses_at_random_seldom_pass_for_one() {
        let mut random = fastrand::Rng::with_seed(2);
        let mut has_cycle = |share: f64| {
            let steps = random.usize(10..100);
            let pauses = Vec::from_iter((0..steps).map(|_| random.f64() < share));
            Cycle::of(&run(&mut random, steps, |at| pauses[at])) != Cycle::NONE
        };
        for share in [0.0, 0.05, 0.2] {
            assert!((0..1_000).filter(|_| has_cycle(share)).count() <= 10);
        }
    }
}
