//! One row of a viewer: spans that nest, or the points of some series.

use anyhow::Result;

use super::span::{Span, span_times};
use crate::model::{Interval, SeriesId};
use crate::support::spill::{SortedRecords, decode};

/// `depth` is the number of spans around this one.
pub enum LaneEvent<'a, T> {
    Enter {
        span: Span<'a>,
        depth: usize,
        state: &'a mut T,
    },
    /// `state` is what the visitor stored when the span was entered.
    Leave {
        time: u64,
        depth: usize,
        state: T,
    },
}

pub struct Lane {
    /// Spans are kept with their unclipped times, since those decide how they nest.
    pub(super) records: SortedRecords,
    pub(super) clip: Interval,
}

impl Lane {
    /// The lane's size in bytes, as a measure of the work of writing it.
    pub fn weight(&self) -> u64 {
        self.records.bytes()
    }

    /// Visits the spans in the order of their starts, with parents first.
    #[inline]
    pub fn for_each_span(&self, mut visit: impl FnMut(Span<'_>) -> Result<()>) -> Result<()> {
        self.records
            .for_each(|key, record| visit(Span::decode(span_times(key).clipped_to(self.clip), record)?))
    }

    /// Visits a lane of spans in time order. At equal times, what ends comes before what begins.
    #[inline]
    pub fn for_each_event<T: Default>(
        &self,
        mut visit: impl FnMut(LaneEvent<'_, T>) -> Result<()>,
    ) -> Result<()> {
        let mut open: Vec<(u64, T)> = Vec::new();
        let shown = |end: u64| end.min(self.clip.end);
        self.records.for_each(|key, record| {
            let times = span_times(key);
            while let Some((end, state)) = open.pop_if(|(end, _)| *end <= times.start) {
                visit(LaneEvent::Leave { time: shown(end), depth: open.len(), state })?;
            }
            let mut state = T::default();
            visit(LaneEvent::Enter {
                span: Span::decode(times.clipped_to(self.clip), record)?,
                depth: open.len(),
                state: &mut state,
            })?;
            open.push((times.end, state));
            Ok(())
        })?;
        while let Some((end, state)) = open.pop() {
            visit(LaneEvent::Leave { time: shown(end), depth: open.len(), state })?;
        }
        Ok(())
    }

    /// Visits a lane of points in time order.
    pub fn for_each_point(&self, mut visit: impl FnMut(u64, SeriesId, Point) -> Result<()>) -> Result<()> {
        self.records.for_each(|key, mut record| {
            let (series, point) = decode(&mut record)?;
            visit(key.major, series, point)
        })
    }
}

/// The value of a series at one time.
#[derive(Clone, Copy, serde::Serialize, serde::Deserialize)]
pub enum Point {
    Whole(u64),
    Real(f64),
}
