//! The straight line that takes one clock's times to another's.

use crate::model::Clock;
use crate::support::statistics::densest;

/// Quartz clocks differ by about this. It keeps a short recording from showing a drift that is only scatter.
const USUAL_DRIFT: f64 = 50e-6;
/// The share of the points that must follow the line. The others may be of other collectives.
const FOLLOWING_SHARE: f64 = 0.4;

/// Adds `shift + slope * time`.
#[derive(Clone, Copy, Debug, Default)]
pub struct Line {
    pub shift: f64,
    pub slope: f64,
}

impl Line {
    #[inline]
    pub fn apply(self, time: f64) -> f64 {
        time + self.shift + self.slope * time
    }

    pub fn then(self, next: Self) -> Self {
        Self { shift: next.apply(self.shift), slope: self.slope + next.slope + self.slope * next.slope }
    }

    pub fn inverse(self) -> Self {
        Self { shift: -self.shift / (1.0 + self.slope), slope: -self.slope / (1.0 + self.slope) }
    }

    /// For times that count from `origin`, and an axis that counts from `axis_origin`.
    pub fn clock(self, origin: u64, axis_origin: u64) -> Clock {
        let shift_ns = (axis_origin.wrapping_sub(origin) as i64).saturating_add(self.shift.round() as i64);
        Clock { origin, shift_ns, drift_ppm: self.slope * 1e6 }
    }

    /// Moves the line to where the points lie densest. A point is one moment by the first clock and by the second.
    pub fn fitted_to(mut self, points: &[(f64, f64)]) -> (Self, Sums) {
        let following = ((points.len() as f64 * FOLLOWING_SHARE).ceil() as usize).max(6);
        let mut sums = Sums::default();
        for _ in 0..8 {
            let earlier_scatter = sums.scatter;
            let dense = densest(points.iter().map(|(own, other)| other - self.apply(*own)), following);
            self.shift += dense.centre;
            // That share of a normal distribution is about one standard deviation wide.
            sums = Sums { scatter: dense.width.max(100.0), ..Sums::default() };
            for (own, other) in points {
                let residual = other - self.apply(*own);
                sums.add(*own, residual, weight(residual, 6.0 * sums.scatter));
            }
            self = sums.corrected(self);
            if (0.7..1.4).contains(&(sums.scatter / earlier_scatter)) {
                break;
            }
        }
        (self, sums)
    }
}

/// Tukey's: 1 on the line, and 0 from `limit` on.
#[inline]
pub fn weight(residual: f64, limit: f64) -> f64 {
    (1.0 - (residual / limit).powi(2)).max(0.0).powi(2)
}

/// What weighted least squares need to know of some residuals.
#[derive(Clone, Copy, Default)]
pub struct Sums {
    /// The standard deviation of a residual of average weight.
    pub scatter: f64,
    count: f64,
    weight: f64,
    mean_time: f64,
    mean_residual: f64,
    time_squares: f64,
    products: f64,
}

impl Sums {
    pub fn new(scatter: f64) -> Self {
        Self { scatter, ..Self::default() }
    }

    #[inline]
    pub fn add(&mut self, time: f64, residual: f64, weight: f64) {
        if weight > 0.0 {
            self.count += 1.0;
            self.weight += weight;
            let step = time - self.mean_time;
            self.mean_time += step * weight / self.weight;
            self.mean_residual += (residual - self.mean_residual) * weight / self.weight;
            self.time_squares += weight * step * (time - self.mean_time);
            self.products += weight * step * (residual - self.mean_residual);
        }
    }

    fn prior(&self) -> f64 {
        (self.scatter / USUAL_DRIFT).powi(2) * (self.weight + 1e-12) / self.count.max(1.0)
    }

    /// `line` is the one that the residuals are from.
    pub fn corrected(&self, line: Line) -> Line {
        if self.count == 0.0 {
            return line;
        }
        let turn = (self.products - self.prior() * line.slope) / (self.time_squares + self.prior());
        Line { shift: line.shift + self.mean_residual - turn * self.mean_time, slope: line.slope + turn }
    }

    pub fn standard_error_at(&self, time: f64) -> f64 {
        let of_slope = (time - self.mean_time).powi(2) / (self.time_squares + self.prior());
        self.scatter * (1.0 / self.weight.max(1.0) + of_slope).sqrt()
    }
}
