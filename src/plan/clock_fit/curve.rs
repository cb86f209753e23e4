//! An offset between two clocks as it changes with time, and its fit to noisy measurements.

use crate::support::statistics::{median, robust_deviation, spread_positions};

/// Two quartz clocks usually differ by about this share. A drift that the measurements cannot show is taken to be small.
pub const USUAL_DRIFT: f64 = 50e-6;
/// A time service slews a clock by at most 500 ppm, and two quartz clocks differ by at most 100 more.
pub const LARGEST_DRIFT: f64 = 600e-6;
/// Timers and wake-ups make any measured time uncertain by this much.
pub const TIMER_NOISE_NS: f64 = 500.0;
/// A measurement this many deviations off has half the weight. That loses 5% of the precision where none is off.
const HALF_WEIGHT_DEVIATIONS: f64 = 2.4;
/// The weights have settled after so many rounds, even if some measurements are days off.
const REWEIGHTINGS: usize = 12;
/// More measurements would cost time, and change little.
const MOST_POINTS: usize = 2048;
/// The median of so many neighbours follows a bend, but no outlier.
pub const NEIGHBOURHOOD: usize = 8;

/// A time, and the offset that was measured at it.
pub type Point = (f64, f64);

/// Straight pieces of equal length. The first and the last go on beyond its ends.
#[derive(Clone, Debug, PartialEq)]
pub struct Curve {
    pub start: f64,
    pub piece_ns: f64,
    /// The offset at the start of each piece, and at the end of the last.
    pub knots: Vec<f64>,
}

pub struct FittedCurve {
    pub curve: Curve,
    /// The deviation of the measurements from it.
    pub scatter: f64,
    /// Its standard error at the worse end of the times that were asked for.
    pub error: f64,
}

impl Curve {
    /// Takes its values at the knots from `offset_at`.
    pub fn sampled([start, end]: [f64; 2], pieces: usize, offset_at: impl Fn(f64) -> f64) -> Self {
        let piece_ns = ((end - start) / pieces as f64).max(1.0);
        Self {
            start,
            piece_ns,
            knots: (0..=pieces).map(|knot| offset_at(start + knot as f64 * piece_ns)).collect(),
        }
    }

    pub fn pieces(&self) -> usize {
        self.knots.len() - 1
    }

    /// The two knots that decide the offset at a time, each with its weight.
    #[inline]
    pub fn knots_around(&self, time: f64) -> [(usize, f64); 2] {
        let position = (time - self.start) / self.piece_ns;
        let piece = (position as usize).min(self.pieces() - 1);
        let share = position - piece as f64;
        [(piece, 1.0 - share), (piece + 1, share)]
    }

    #[inline]
    pub fn at(&self, time: f64) -> f64 {
        let [(left, _), (right, share)] = self.knots_around(time);
        self.knots[left] + share * (self.knots[right] - self.knots[left])
    }

    /// The time that this offset takes to `shifted`. Each round gains the four digits by which a drift is below 1.
    pub fn time_before_shift(&self, shifted: f64) -> f64 {
        const ROUNDS: usize = 4;
        (0..ROUNDS).fold(self.start, |time, _| shifted - self.at(time))
    }

    pub fn drifts(&self) -> impl Iterator<Item = f64> {
        self.knots.windows(2).map(|pair| (pair[1] - pair[0]) / self.piece_ns)
    }

    /// `points` are in the order of their times, and there is at least one. `times` is where the error is wanted.
    pub fn fit(points: &[Point], pieces: usize, times: [f64; 2]) -> FittedCurve {
        let points =
            Vec::from_iter(spread_positions(points.len(), MOST_POINTS).map(|position| points[position]));
        let extent = [points[0].0, points[points.len() - 1].0];
        let residuals =
            |curve: &Curve| Vec::from_iter(points.iter().map(|(time, offset)| offset - curve.at(*time)));
        let usual_offset = median(points.iter().map(|(_, offset)| *offset));
        let mut curve = Self::sampled(extent, 1, |_| usual_offset);
        let mut weights = Vec::new();
        for _ in 0..REWEIGHTINGS {
            weights = weights_of(&residuals(&curve));
            curve.move_to(&points, &weights);
        }
        if pieces > 1 {
            let mut deviations = residuals(&curve);
            for neighbours in deviations.chunks_mut(NEIGHBOURHOOD) {
                let usual = median(neighbours.iter().copied());
                neighbours.iter_mut().for_each(|deviation| *deviation -= usual);
            }
            curve = Self::sampled(extent, pieces, |time| curve.at(time));
            weights = weights_of(&deviations);
            curve.move_to(&points, &weights);
        }
        let scatter = robust_deviation(residuals(&curve).into_iter());
        let error = standard_error(&points, &weights, times) * (pieces as f64).sqrt();
        FittedCurve { curve, scatter, error }
    }

    /// Weighted least squares. A measurement only touches two knots, so the equations are tridiagonal.
    fn move_to(&mut self, points: &[Point], weights: &[f64]) {
        let count = self.knots.len();
        let (mut diagonal, mut beside, mut wanted) = (vec![0.0; count], vec![0.0; count], vec![0.0; count]);
        for ((time, offset), weight) in points.iter().zip(weights) {
            let around @ [(left, left_share), (_, right_share)] = self.knots_around(*time);
            for (knot, share) in around {
                diagonal[knot] += weight * share * share;
                wanted[knot] += weight * share * (offset - self.at(*time));
            }
            beside[left] += weight * left_share * right_share;
        }
        let stiffness = (USUAL_DRIFT * self.piece_ns).max(1.0).powi(-2);
        for left in 0..count - 1 {
            let rise = self.knots[left + 1] - self.knots[left];
            (diagonal[left], diagonal[left + 1]) =
                (diagonal[left] + stiffness, diagonal[left + 1] + stiffness);
            (wanted[left], wanted[left + 1]) =
                (wanted[left] + stiffness * rise, wanted[left + 1] - stiffness * rise);
            beside[left] -= stiffness;
        }
        for knot in 1..count {
            let factor = beside[knot - 1] / diagonal[knot - 1];
            diagonal[knot] -= factor * beside[knot - 1];
            wanted[knot] -= factor * wanted[knot - 1];
        }
        let mut next_move = 0.0;
        for knot in (0..count).rev() {
            // Rounding can leave nothing of a weight that is tiny beside the stiffness.
            next_move = Some((wanted[knot] - beside[knot] * next_move) / diagonal[knot])
                .filter(|by| by.is_finite())
                .unwrap_or(0.0);
            self.knots[knot] += next_move;
        }
    }
}

/// Cauchy's weights, in units of one over a variance.
fn weights_of(residuals: &[f64]) -> Vec<f64> {
    let both_signs = residuals.iter().flat_map(|residual| [*residual, -residual]);
    let deviation = robust_deviation(both_signs).max(TIMER_NOISE_NS);
    residuals
        .iter()
        .map(|residual| 1.0 / (deviation.powi(2) + (residual / HALF_WEIGHT_DEVIATIONS).powi(2)))
        .collect()
}

/// That of a straight line through the points, at the worse of two times.
fn standard_error(points: &[Point], weights: &[f64], times: [f64; 2]) -> f64 {
    let weighted = |value: &dyn Fn(f64) -> f64| -> f64 {
        points.iter().zip(weights).map(|((time, _), weight)| weight * value(*time)).sum()
    };
    let total = weighted(&|_| 1.0);
    let middle = weighted(&|time| time) / total;
    let leverage = weighted(&|time| (time - middle).powi(2)) + USUAL_DRIFT.powi(-2);
    let furthest = times.map(|time| (time - middle).abs()).into_iter().fold(0.0, f64::max);
    (1.0 / total + furthest.powi(2) / leverage).sqrt()
}
