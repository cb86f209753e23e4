//! A straight map from one clock to another, and its fit to points.

use super::statistics::RESOLUTION;

/// By how much two quartz clocks commonly differ in rate.
pub const USUAL_DRIFT: f64 = 50e-6;
/// A larger difference is taken for two jobs of slightly different speed.
pub const LARGEST_DRIFT: f64 = 300e-6;

/// Adds `shift` to the time `pivot`, and `drift` more for each nanosecond after it.
#[derive(Clone, Copy, Debug, Default)]
pub struct Line {
    pub pivot: f64,
    pub shift: f64,
    pub drift: f64,
}

impl Line {
    pub fn shift_at(self, time: f64) -> f64 {
        self.shift + self.drift * (time - self.pivot)
    }

    pub fn apply(self, time: f64) -> f64 {
        time + self.shift_at(time)
    }

    pub fn moved(self, by: f64) -> Self {
        Self { shift: self.shift + by, ..self }
    }

    pub fn inverse(self) -> Self {
        Self { pivot: self.pivot + self.shift, shift: -self.shift, drift: -self.drift / (1.0 + self.drift) }
    }

    /// This map, and then `next`.
    pub fn then(self, next: Self) -> Self {
        Self {
            pivot: self.pivot,
            shift: self.shift + next.shift_at(self.pivot + self.shift),
            drift: self.drift + next.drift + self.drift * next.drift,
        }
    }
}

/// Says that `time` should move by `shift`.
#[derive(Clone, Copy)]
pub struct Correction {
    pub time: f64,
    pub shift: f64,
    pub weight: f64,
}

/// A line that pivots on the centre of its points.
#[derive(Clone, Copy)]
pub struct Estimate {
    pub line: Line,
    /// The standard error of the drift.
    pub drift_error: f64,
}

impl Estimate {
    /// Least squares. The drift is drawn towards 0 as far as the points leave it open, so that a short
    /// stretch of noisy points cannot suggest a wild one.
    pub fn of(points: &[Correction]) -> Option<Self> {
        if points.len() < 3 {
            return None;
        }
        let sum = |term: &dyn Fn(&Correction) -> f64| {
            points.iter().map(|point| point.weight * term(point)).sum::<f64>()
        };
        let weight = sum(&|_| 1.0);
        let pivot = sum(&|point| point.time) / weight;
        let shift = sum(&|point| point.shift) / weight;
        let leverage = sum(&|point| (point.time - pivot).powi(2));
        let covariance = sum(&|point| (point.time - pivot) * (point.shift - shift));

        let plain = Line { pivot, shift, drift: if leverage > 0.0 { covariance / leverage } else { 0.0 } };
        let misfit = sum(&|point| (point.shift - plain.shift_at(point.time)).powi(2));
        let variance = misfit.max(weight * (0.1 * RESOLUTION).powi(2)) / (points.len() - 2) as f64;
        let information = leverage + variance / USUAL_DRIFT.powi(2);
        let drift = (covariance / information).clamp(-LARGEST_DRIFT, LARGEST_DRIFT);
        Some(Self { line: Line { drift, ..plain }, drift_error: (variance / information).sqrt() })
    }
}
