//! Selects by time: the window and the ranges that `--range` picked.

use super::attribution::PickedRanges;
use super::settings::{ProcessPlan, TimelineSettings};
use crate::api::Edges;
use crate::model::{Interval, Periods, Thread};

pub struct TimeSelection {
    pub window: Interval,
    edges: Edges,
    picked: Option<PickedRanges>,
    /// The window, or with `--range` the stretches of the window in which a picked range or its work ran.
    pub periods: Periods,
}

impl TimeSelection {
    pub fn new(settings: &TimelineSettings<'_>, process_plan: &ProcessPlan) -> Self {
        let window = settings.window;
        let periods = match &process_plan.ranges {
            Some(ranges) => {
                let in_window =
                    ranges.iter().map(|range| range.with_work).filter(|times| times.meets(window));
                in_window.map(|times| times.clipped_to(window)).collect()
            }
            None => Periods::from_iter([window]),
        };
        let picked = process_plan
            .ranges
            .as_ref()
            .map(|ranges| PickedRanges::new(ranges, process_plan.process.main_thread()));
        Self { window, edges: settings.options.selection.edges, picked, periods }
    }

    /// The interval that lanes must cut their spans to.
    pub fn clip(&self) -> Interval {
        if self.edges == Edges::Clip { self.window } else { Interval::EVERYTHING }
    }

    /// The times with which the window shows a span, or `None` if the span is outside.
    #[inline]
    pub fn shown(&self, times: Interval) -> Option<Interval> {
        match self.edges {
            Edges::Drop => self.window.encloses(times).then_some(times),
            Edges::Keep => self.window.meets(times).then_some(times),
            Edges::Clip => {
                // A neighbour that merely touches the window would remain as a span of length 0.
                let is_left = |clipped: &Interval| {
                    clipped.duration() > 0 || times.duration() == 0 || self.window.duration() == 0
                };
                self.window.meets(times).then(|| times.clipped_to(self.window)).filter(is_left)
            }
        }
    }

    #[inline]
    pub fn picks_ranges(&self) -> bool {
        self.picked.is_some()
    }

    /// Whether `--range` keeps what a thread did at these times.
    #[inline]
    pub fn covers(&self, thread: Thread, times: Interval, is_range: bool) -> bool {
        self.picked.as_ref().is_none_or(|picked| picked.cover(thread, times, is_range))
    }

    /// Whether `--range` keeps what belongs to no thread, like a sample.
    #[inline]
    pub fn is_during_ranges(&self, times: Interval) -> bool {
        self.picked.is_none() || self.periods.meet(times)
    }
}
