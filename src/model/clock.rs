//! Puts a host's recorded times on the job's axis.

use anyhow::{Result, anyhow};
use serde::{Deserialize, Serialize};

use super::interval::Interval;

/// Perfetto's timestamps are signed.
const LATEST_TIME: u64 = i64::MAX as u64;

/// The default changes nothing. The shift never shrinks, so no two times fall together.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Clock {
    /// The recorded time at which the shift is exactly `shift_ns`.
    pub origin: u64,
    pub shift_ns: i64,
    /// How fast the shift grows, in nanoseconds a millisecond.
    pub drift_ppm: f64,
    pub bend: Option<Bend>,
}

/// What is added to a straight line, where a time service has changed a clock's rate.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Bend {
    /// The recorded time of the first knot. Before it and after the last, nothing is added.
    pub start_ns: u64,
    pub piece_ns: f64,
    /// The bend at each knot. It is straight between two.
    pub knots_ns: Vec<f64>,
}

impl Bend {
    /// The recorded time of each knot, and the bend there.
    pub fn knots(&self) -> impl Iterator<Item = (u64, f64)> {
        (0..)
            .zip(&self.knots_ns)
            .map(|(knot, bend)| (self.start_ns + (f64::from(knot) * self.piece_ns) as u64, *bend))
    }

    fn at(&self, time: u64) -> f64 {
        let position = time.saturating_sub(self.start_ns) as f64 / self.piece_ns;
        match self.knots_ns.get(position as usize..) {
            Some([left, right, ..]) => left + position.fract() * (right - left),
            _ => 0.0,
        }
    }
}

impl Clock {
    pub fn shifted_by(shift_ns: i64) -> Self {
        Self { shift_ns, ..Self::default() }
    }

    #[inline]
    pub fn shift_at(&self, time: u64) -> i64 {
        if self.drift_ppm == 0.0 && self.bend.is_none() {
            return self.shift_ns;
        }
        let since_origin = time.wrapping_sub(self.origin) as i64 as f64;
        let growth =
            since_origin * self.drift_ppm * 1e-6 + self.bend.as_ref().map_or(0.0, |bend| bend.at(time));
        // `round` is a library call on the processors that the packages are built for.
        self.shift_ns.saturating_add((growth + 0.5_f64.copysign(growth)) as i64)
    }

    #[inline]
    pub fn align(&self, times: Interval) -> Result<Interval> {
        let align = |time: u64| {
            let shift = self.shift_at(time);
            let aligned = time.checked_add_signed(shift).filter(|time| *time <= LATEST_TIME);
            aligned.ok_or_else(|| anyhow!("the clock shift of {shift} ns takes the time {time} out of range"))
        };
        Ok(Interval { start: align(times.start)?, end: align(times.end)? })
    }

    /// A time out of range is clamped, which suits planning. It is reported when its row is read.
    pub fn align_loosely(&self, times: Interval) -> Interval {
        let align = |time: u64| time.saturating_add_signed(self.shift_at(time));
        Interval { start: align(times.start), end: align(times.end) }
    }
}
