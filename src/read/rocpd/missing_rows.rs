//! Checks the tables against each other, since SQLite passes over some damage in silence.
//!
//! Both profilers write an event for every timed row. So events that nothing refers to show that rows
//! are missing, whether a page has lost them or the writer was killed between two tables.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use parking_lot::Mutex;

use crate::support::bit_set::BitSet;

/// Ids this far apart belong to different series, like those of streamed counters, and leave no gap.
const NEW_SERIES: u64 = 1 << 32;

#[derive(Default)]
pub struct MissingRows {
    events: Mutex<BitSet>,
    referred_to: Mutex<BitSet>,
    missing_details: AtomicU64,
}

impl MissingRows {
    pub fn add_events(&self, ids: ConsecutiveIds) {
        self.events.lock().insert_all(&ids.finish());
    }

    pub fn add_references(&self, ids: ConsecutiveIds) {
        self.referred_to.lock().insert_all(&ids.finish());
    }

    /// Counts a gap in the rowids of counter values or arguments. Nothing refers to them, so only a gap shows a loss.
    #[inline]
    pub fn follow_rowid(&self, previous: &mut Option<u64>, rowid: u64) {
        let step = previous.replace(rowid).map_or(1, |previous| rowid.wrapping_sub(previous));
        if step > 1 && step < NEW_SERIES {
            self.missing_details.fetch_add(step - 1, Relaxed);
        }
    }

    pub fn events_without_row(&self) -> u64 {
        self.events.lock().count_without(&self.referred_to.lock())
    }

    pub fn missing_details(&self) -> u64 {
        self.missing_details.load(Relaxed)
    }
}

/// Gathers ids that mostly follow each other.
#[derive(Default)]
pub struct ConsecutiveIds {
    done: BitSet,
    open: std::ops::Range<u64>,
}

impl ConsecutiveIds {
    #[inline(always)]
    pub fn add(&mut self, id: u64) {
        if id != self.open.end {
            self.begin_range(id);
        }
        self.open.end = id.saturating_add(1);
    }

    fn begin_range(&mut self, id: u64) {
        self.done.insert_range(self.open.clone());
        self.open.start = id;
    }

    fn finish(mut self) -> BitSet {
        self.begin_range(0);
        self.done
    }
}
