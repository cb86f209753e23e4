//! The division of a stretch of time into buckets.

use std::ops::Range;

use serde::{Deserialize, Serialize};

use crate::model::Interval;

/// Buckets whose width is a power of two, counted from time 0. Each process chooses its grid alone, and yet each bucket
/// of a finer grid lies within one bucket of a coarser grid.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Grid {
    /// The width is `1 << shift`.
    pub shift: u32,
    first: u64,
    pub buckets: usize,
}

impl Grid {
    /// The finest grid of at most `most` buckets, which must be two or more.
    pub fn covering(times: Interval, most: usize) -> Self {
        let fits = |shift: &u32| (times.end >> shift) - (times.start >> shift) < most as u64;
        Self::with_shift(times, (0..63).find(fits).unwrap_or(63))
    }

    pub fn with_shift(times: Interval, shift: u32) -> Self {
        let first = times.start >> shift;
        Self { shift, first, buckets: ((times.end >> shift) - first) as usize + 1 }
    }

    pub fn width(&self) -> u64 {
        1 << self.shift
    }

    pub fn bucket(&self, index: usize) -> Interval {
        let start = (self.first + index as u64) << self.shift;
        Interval { start, end: start.saturating_add(self.width()) }
    }

    #[inline]
    pub fn index(&self, time: u64) -> Option<usize> {
        let index = (time >> self.shift).checked_sub(self.first)?;
        (index < self.buckets as u64).then_some(index as usize)
    }

    /// The buckets that `times` reaches into.
    #[inline]
    pub fn indexes(&self, times: Interval) -> Range<usize> {
        let clamped = |bucket: u64| bucket.saturating_sub(self.first).min(self.buckets as u64) as usize;
        clamped(times.start >> self.shift)..clamped((times.end >> self.shift).saturating_add(1))
    }
}
