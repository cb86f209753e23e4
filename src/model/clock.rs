//! Puts a host's recorded times on the job's axis.

use anyhow::{Result, anyhow};
use serde::{Deserialize, Serialize};

use super::interval::Interval;

/// Perfetto's timestamps are signed.
const LATEST_TIME: u64 = i64::MAX as u64;

/// The default changes nothing. The drift is never negative, so no two times fall together.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Clock {
    /// The recorded time at which the shift is exactly `shift_ns`.
    pub origin: u64,
    pub shift_ns: i64,
    /// How fast the shift grows, in nanoseconds a millisecond.
    pub drift_ppm: f64,
}

impl Clock {
    #[inline]
    pub fn shift_at(self, time: u64) -> i64 {
        if self.drift_ppm == 0.0 {
            return self.shift_ns;
        }
        let since_origin = time.wrapping_sub(self.origin) as i64 as f64;
        let drift = since_origin * self.drift_ppm * 1e-6;
        // `round` is a library call on the processors that the packages are built for.
        self.shift_ns.saturating_add((drift + 0.5_f64.copysign(drift)) as i64)
    }

    #[inline]
    pub fn align(self, times: Interval) -> Result<Interval> {
        let align = |time: u64| {
            let shift = self.shift_at(time);
            let aligned = time.checked_add_signed(shift).filter(|time| *time <= LATEST_TIME);
            aligned.ok_or_else(|| anyhow!("the clock shift of {shift} ns takes the time {time} out of range"))
        };
        Ok(Interval { start: align(times.start)?, end: align(times.end)? })
    }

    /// For planning. A time out of range is reported when its row is read.
    pub fn align_loosely(self, times: Interval) -> Interval {
        let align = |time: u64| time.saturating_add_signed(self.shift_at(time));
        Interval { start: align(times.start), end: align(times.end) }
    }
}
