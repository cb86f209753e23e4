//! One occurrence of a range, with the work that it caused.

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::work_totals::WorkTotals;
use crate::model::{Interval, Thread};
use crate::support::spill::{RecordCursor, SortedRecords, decode};

#[derive(Serialize, Deserialize)]
pub struct Occurrence<'a> {
    pub text: &'a str,
    pub thread: Thread,
    /// The times of the range itself, on the host.
    pub times: Interval,
    /// Whether the range itself is in the selection. An unselected range still counts for the number in `NAME#3`.
    pub is_written: bool,
    /// Whether the range is one of PyTorch's operators.
    pub is_operator: bool,
    pub work: WorkTotals,
    /// The end of the work that was launched before this range, or 0 if there was none.
    pub earlier_work_end: u64,
}

impl Occurrence<'_> {
    /// The time that the job spent on the range: from when the GPU could begin its work, until both the work and the
    /// range had ended. A host that runs ahead of the GPU does not distort this time, and a host that stalls lengthens
    /// it.
    pub fn elapsed(&self) -> Interval {
        let Some(work) = self.work.times() else { return self.times };
        // If a recording begins partway through a run, the work of its first ranges queues behind work whose launches
        // were not recorded.
        let delay = work.start.saturating_sub(self.times.end);
        let is_behind_unknown_work = self.earlier_work_end == 0 && delay > self.times.duration() / 10;
        let gpu_is_free = if is_behind_unknown_work { work.start } else { self.earlier_work_end };
        let start = self.times.start.max(gpu_is_free).min(work.start);
        Interval { start, end: work.end.max(self.times.end) }
    }
}

/// The ranges of one process in the order of their starts, with parents first.
#[derive(Default)]
pub struct Occurrences(pub(super) SortedRecords);

impl Occurrences {
    pub fn cursor(&self) -> Result<OccurrenceCursor<'_>> {
        Ok(OccurrenceCursor(RecordCursor::new(&self.0)?))
    }

    pub fn for_each(&self, mut visit: impl FnMut(&Occurrence<'_>) -> Result<()>) -> Result<()> {
        self.0.for_each(|_, mut record| visit(&decode(&mut record)?))
    }
}

pub struct OccurrenceCursor<'a>(RecordCursor<'a>);

impl OccurrenceCursor<'_> {
    /// Returns `None` past the last range.
    #[inline]
    pub fn start(&self) -> Option<u64> {
        self.0.key().map(|key| key.major)
    }

    pub fn occurrence(&self) -> Result<Occurrence<'_>> {
        decode(&mut self.0.body())
    }

    pub fn advance(&mut self) -> Result<()> {
        self.0.advance()
    }
}
