//! Intervals of time, and sets of them.

use serde::{Deserialize, Serialize};

/// A closed interval: both ends belong to it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Interval {
    pub start: u64,
    pub end: u64,
}

impl Interval {
    pub const EVERYTHING: Self = Self { start: 0, end: u64::MAX };

    #[inline]
    pub fn at(time: u64) -> Self {
        Self { start: time, end: time }
    }

    #[inline]
    pub fn duration(self) -> u64 {
        self.end - self.start
    }

    #[inline]
    pub fn contains(self, time: u64) -> bool {
        self.start <= time && time <= self.end
    }

    #[inline]
    pub fn encloses(self, other: Self) -> bool {
        self.start <= other.start && other.end <= self.end
    }

    #[inline]
    pub fn meets(self, other: Self) -> bool {
        self.start <= other.end && other.start <= self.end
    }

    /// The length of the time that both intervals cover.
    #[inline]
    pub fn overlap(self, other: Self) -> u64 {
        self.end.min(other.end).saturating_sub(self.start.max(other.start))
    }

    /// The smallest interval around both.
    pub fn hull(self, other: Self) -> Self {
        Self { start: self.start.min(other.start), end: self.end.max(other.end) }
    }

    /// Moves each end outwards by `margin`.
    pub fn widened(self, margin: u64) -> Self {
        Self { start: self.start.saturating_sub(margin), end: self.end.saturating_add(margin) }
    }

    /// Cuts the interval to `bounds`, which it must meet.
    #[inline]
    pub fn clipped_to(self, bounds: Self) -> Self {
        Self { start: self.start.max(bounds.start), end: self.end.min(bounds.end) }
    }
}

/// The smallest interval around all that were added. It is empty until the first is added.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Extent(Interval);

impl Default for Extent {
    fn default() -> Self {
        Self(Interval { start: u64::MAX, end: 0 })
    }
}

impl Extent {
    #[inline]
    pub fn cover(&mut self, times: Interval) {
        self.0.start = self.0.start.min(times.start);
        self.0.end = self.0.end.max(times.end);
    }

    #[inline]
    pub fn merge(&mut self, other: Self) {
        self.cover(other.0);
    }

    #[inline]
    pub fn get(self) -> Option<Interval> {
        (self.0.start <= self.0.end).then_some(self.0)
    }
}

impl FromIterator<Interval> for Extent {
    fn from_iter<I: IntoIterator<Item = Interval>>(intervals: I) -> Self {
        let mut extent = Self::default();
        intervals.into_iter().for_each(|interval| extent.cover(interval));
        extent
    }
}

/// The union of some intervals, as disjoint intervals in order.
#[derive(Clone, Debug, Default)]
pub struct Periods(Vec<Interval>);

impl Periods {
    pub fn as_slice(&self) -> &[Interval] {
        &self.0
    }

    #[inline]
    pub fn meet(&self, times: Interval) -> bool {
        let first_not_over = self.0.partition_point(|period| period.end < times.start);
        self.0.get(first_not_over).is_some_and(|period| period.meets(times))
    }

    /// The length of the time in which the periods overlap `times`.
    pub fn overlap(&self, times: Interval) -> u64 {
        let first_not_over = self.0.partition_point(|period| period.end < times.start);
        let meeting = self.0[first_not_over..].iter().take_while(|period| period.meets(times));
        meeting.map(|period| period.overlap(times)).sum()
    }
}

impl FromIterator<Interval> for Periods {
    fn from_iter<I: IntoIterator<Item = Interval>>(intervals: I) -> Self {
        let mut periods: Vec<_> = intervals.into_iter().collect();
        periods.sort_unstable();
        periods.dedup_by(|next, kept| {
            let overlaps = next.start <= kept.end;
            if overlaps {
                kept.end = kept.end.max(next.end);
            }
            overlaps
        });
        Self(periods)
    }
}
