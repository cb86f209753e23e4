//! The ranges that `--range` picked in one process, and what they cover.

use std::cmp::Reverse;

use foldhash::HashMap;
use serde::{Deserialize, Serialize};

use crate::model::{Interval, Thread};
use crate::support::sorting::ColdSort;

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct PickedRange {
    pub thread: Thread,
    pub times: Interval,
    /// The extent of the range and of the work that it caused.
    pub with_work: Interval,
}

pub struct PickedRanges {
    main_thread: Thread,
    /// No interval encloses another, so both the starts and the ends rise.
    by_thread: HashMap<Thread, Vec<Interval>>,
}

impl PickedRanges {
    pub fn new(ranges: &[PickedRange], main_thread: Thread) -> Self {
        let mut by_thread: HashMap<Thread, Vec<Interval>> = HashMap::default();
        for range in ranges {
            by_thread.entry(range.thread).or_default().push(range.times);
        }
        for intervals in by_thread.values_mut() {
            intervals.cold_sort_by_key(|times| (times.start, Reverse(times.end)));
            intervals.dedup_by(|next, kept| kept.encloses(*next));
        }
        Self { main_thread, by_thread }
    }

    /// A call is covered if it begins while a picked range is open, and a range if it also ends there.
    #[inline]
    pub fn cover(&self, thread: Thread, times: Interval, is_range: bool) -> bool {
        [self.main_thread, thread].iter().filter_map(|owner| self.by_thread.get(owner)).any(|picked| {
            let begun = &picked[..picked.partition_point(|range| range.start <= times.start)];
            begun.last().is_some_and(|range| range.encloses(times) || (!is_range && times.start < range.end))
        })
    }
}
