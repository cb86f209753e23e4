//! Sweeps over a process's ranges and launches in time order.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BinaryHeap};
use std::sync::Arc;

use anyhow::Result;
use foldhash::HashMap;
use serde::{Deserialize, Serialize};

use super::occurrence::{Occurrence, Occurrences};
use super::open_ranges::OpenRangeTotals;
use super::rccl_calls::{RcclCall, RcclThread};
use super::work_totals::WorkTotals;
use crate::model::{Interval, NameId, Thread};
use crate::support::spill::{
    Feed, FeedOrder, Index, IndexBuilder, IndexFeed, Key, STREAM_BLOCK, Sorter, Store, decode, encode,
};

/// The role of a host row in the sweep over ranges.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub enum HostRow<'a> {
    Range { text: &'a str, is_written: bool, is_operator: bool },
    Rccl(NameId, RcclCall),
    OtherCall,
}

#[derive(Serialize, Deserialize)]
pub struct Launch {
    pub work: WorkTotals,
    /// The launch's correlation id, if some of its work waits for the context.
    pub context_id: Option<u64>,
    pub is_picked: bool,
}

/// The range and the RCCL call within which work was launched.
#[derive(Clone, Serialize, Deserialize)]
pub struct LaunchContext {
    launch_start: u64,
    /// Whether `--range` covers the launch.
    pub is_picked: bool,
    /// The innermost range of the launching thread, or else of the main thread.
    pub range_text: Option<Box<str>>,
    pub rccl_call: Option<NameId>,
}

pub struct LaunchContexts(Index<LaunchContext>);

impl LaunchContexts {
    /// `work` holds correlation ids and start times. Where launches share an id, the work gets the context of the last
    /// launch that started before it.
    pub fn of(&self, work: &[(u64, u64)]) -> Result<Vec<Option<LaunchContext>>> {
        let mut contexts: Vec<Option<LaunchContext>> = vec![None; work.len()];
        self.0.join(work.iter().map(|(id, _)| Some(*id)), |position, context| {
            let preference = |context: &LaunchContext| match context.launch_start {
                start if start <= work[position].1 => (true, start),
                start => (false, !start),
            };
            if contexts[position].as_ref().is_none_or(|best| preference(&context) > preference(best)) {
                contexts[position] = Some(context);
            }
        })?;
        Ok(contexts)
    }
}

pub struct Swept {
    pub occurrences: Occurrences,
    pub contexts: LaunchContexts,
    /// Whether some RCCL calls launched no kernel that is known to communicate.
    pub has_calls_without_kernel: bool,
}

/// Takes the host's ranges, launches and RCCL calls in any order.
pub struct RangeSweep {
    entries: Sorter<()>,
    store: Arc<Store>,
}

pub struct RangeSweepFeed<'a>(Feed<'a, ()>);

impl RangeSweepFeed<'_> {
    #[inline]
    pub fn push(
        &mut self,
        thread: Thread,
        times: Interval,
        host_row: HostRow<'_>,
        launch: Option<Launch>,
    ) -> Result<()> {
        if matches!(host_row, HostRow::OtherCall) && launch.is_none() {
            return Ok(());
        }
        // Where a range and a launching call have equal times, the call is inside the range.
        let length = times.duration().min(1 << 61) as i64;
        let key = Key {
            major: times.start,
            minor: -(2 * length + i64::from(!matches!(host_row, HostRow::OtherCall))),
        };
        self.0.push((), key, |record| encode(&(thread, times.duration(), host_row, launch), record))
    }

    pub fn finish(self) -> Result<()> {
        self.0.finish()
    }
}

impl RangeSweep {
    pub fn new(store: &Arc<Store>) -> Self {
        Self { entries: Sorter::new(store, STREAM_BLOCK), store: store.clone() }
    }

    pub fn feed(&self, feed_order: FeedOrder) -> RangeSweepFeed<'_> {
        RangeSweepFeed(self.entries.feed(feed_order))
    }

    pub fn sweep(self, main_thread: Thread, with_range_texts: bool) -> Result<Swept> {
        let occurrences = Sorter::new(&self.store, STREAM_BLOCK);
        let contexts = IndexBuilder::new(&self.store);
        let mut sweep = Sweep {
            main_thread,
            with_range_texts,
            threads: HashMap::default(),
            ends: BinaryHeap::new(),
            last_ordinal: 0,
            work_end: 0,
            occurrences: occurrences.feed(FeedOrder(0)),
            contexts: contexts.feed(FeedOrder(0)),
        };
        self.entries.into_sorted()?.drain(|key, mut record| {
            let (thread, duration, host_row, launch): (_, u64, _, _) = decode(&mut record)?;
            sweep.close_until(key.major)?;
            sweep.enter(thread, Interval { start: key.major, end: key.major + duration }, host_row, launch)
        })?;
        sweep.close_until(u64::MAX)?;
        let has_calls_without_kernel =
            sweep.threads.values().any(|thread| thread.rccl.has_calls_without_kernel());
        sweep.occurrences.finish()?;
        sweep.contexts.finish()?;
        Ok(Swept {
            occurrences: Occurrences(occurrences.into_sorted()?.into_records()?),
            contexts: LaunchContexts(contexts.build()?),
            has_calls_without_kernel,
        })
    }
}

#[derive(Default)]
struct ThreadState {
    totals: OpenRangeTotals,
    /// The open ranges by ordinal, so the last is the innermost.
    open: BTreeMap<u64, OpenRange>,
    rccl: RcclThread,
}

struct OpenRange {
    text: Box<str>,
    times: Interval,
    is_written: bool,
    is_operator: bool,
    earlier_work_end: u64,
    /// Where HIP calls were not traced, work has the id of the range itself. The time of such a launch is unknown, so
    /// the work only counts for the ranges that enclose this one.
    direct_work: WorkTotals,
}

struct Sweep<'a> {
    main_thread: Thread,
    with_range_texts: bool,
    threads: HashMap<Thread, ThreadState>,
    /// The earliest end comes first, and among equal ends that of the inner range.
    ends: BinaryHeap<(Reverse<u64>, u64, Thread)>,
    last_ordinal: u64,
    /// The latest end of all work launched so far.
    work_end: u64,
    occurrences: Feed<'a, ()>,
    contexts: IndexFeed<'a, LaunchContext>,
}

impl Sweep<'_> {
    fn enter(
        &mut self,
        thread: Thread,
        times: Interval,
        host_row: HostRow<'_>,
        mut launch: Option<Launch>,
    ) -> Result<()> {
        let work = launch.as_mut().map(|launch| std::mem::take(&mut launch.work)).unwrap_or_default();
        let also_credits_main = thread != self.main_thread && !work.is_empty();
        let state = self.threads.entry(thread).or_default();
        if let HostRow::Rccl(name, call) = host_row {
            state.rccl.enter(name, call, times);
        }
        if let HostRow::Range { text, is_written, is_operator } = host_row {
            self.last_ordinal += 1;
            let range = OpenRange {
                text: text.into(),
                times,
                is_written,
                is_operator,
                earlier_work_end: self.work_end,
                direct_work: work,
            };
            state.open.insert(self.last_ordinal, range);
            state.totals.open(self.last_ordinal);
            self.ends.push((Reverse(times.end), self.last_ordinal, thread));
            if also_credits_main {
                self.threads.entry(self.main_thread).or_default().totals.open(self.last_ordinal);
            }
        } else {
            state.totals.credit(&work);
            if also_credits_main {
                self.threads.entry(self.main_thread).or_default().totals.credit(&work);
            }
            self.work_end = self.work_end.max(work.times().map_or(0, |times| times.end));
        }

        let Some(Launch { context_id: Some(id), is_picked, .. }) = launch else { return Ok(()) };
        let (in_call, in_range) = self.threads.entry(thread).or_default().rccl.attribute_launch(times.start);
        let innermost = |owner: &Thread| Some(self.threads.get(owner)?.open.last_key_value()?.1.text.clone());
        let context = LaunchContext {
            launch_start: times.start,
            is_picked,
            range_text: [thread, self.main_thread]
                .iter()
                .filter(|_| self.with_range_texts)
                .find_map(innermost),
            rccl_call: in_call.or(in_range),
        };
        self.contexts.push(id, &context)
    }

    fn close_until(&mut self, time: u64) -> Result<()> {
        while let Some(&(Reverse(end), ordinal, thread)) = self.ends.peek()
            && end <= time
        {
            self.ends.pop();
            let state = self.threads.entry(thread).or_default();
            let Some(range) = state.open.remove(&ordinal) else { continue };
            let work = state.totals.close(ordinal, &range.direct_work);
            if thread != self.main_thread && !range.direct_work.is_empty() {
                self.threads.entry(self.main_thread).or_default().totals.close(ordinal, &range.direct_work);
            }
            self.work_end = self.work_end.max(range.direct_work.times().map_or(0, |times| times.end));
            let OpenRange { ref text, times, is_written, is_operator, earlier_work_end, .. } = range;
            let occurrence =
                Occurrence { text, thread, times, is_written, is_operator, work, earlier_work_end };
            let key = Key { major: times.start, minor: ordinal as i64 };
            self.occurrences.push((), key, |record| encode(&occurrence, record))?;
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::{Activity, Agent};
    use crate::support::spill::Budget;
    use crate::timeline::attribution::picked_ranges::{PickedRange, PickedRanges};

    #[test]
    fn a_range_is_credited_with_exactly_the_launches_that_picking_it_would_keep() {
        let mut random = fastrand::Rng::with_seed(4);
        let main_thread = Thread::Known(0);
        for _ in 0..20 {
            let store = Store::new(&Budget::new(u64::MAX, std::env::temp_dir()), &Default::default());
            let sweep = RangeSweep::new(&store);
            let mut feed = sweep.feed(FeedOrder(0));
            let mut rows = Vec::new();
            for number in 0..400 {
                // No two rows have the same length, since then the order of the rows would say which is inside.
                let start = random.u64(1..3_000);
                let times = Interval { start, end: start + 1 + number };
                let (thread, is_range) = (Thread::Known(random.i64(0..3)), random.bool());
                let mut work = WorkTotals::default();
                if !is_range || random.bool() {
                    work.add(
                        Agent::None,
                        Activity::Compute,
                        Interval { start: start + 7, end: start + random.u64(7..99) },
                    );
                }
                let host_row = if is_range {
                    HostRow::Range { text: "", is_written: true, is_operator: false }
                } else {
                    HostRow::OtherCall
                };
                // A call that begins together with a shorter range was already open.
                let is_ambiguous =
                    |(_, earlier, _, _): &(Thread, Interval, bool, WorkTotals)| earlier.start == start;
                if !rows.iter().any(is_ambiguous) {
                    feed.push(
                        thread,
                        times,
                        host_row,
                        Some(Launch { work: work.clone(), context_id: None, is_picked: true }),
                    )
                    .unwrap();
                    rows.push((thread, times, is_range, work));
                }
            }
            feed.finish().unwrap();

            let mut seen = 0;
            let check = |range: &Occurrence<'_>| {
                let picked = PickedRanges::new(
                    &[PickedRange { thread: range.thread, times: range.times, with_work: range.times }],
                    main_thread,
                );
                let mut expected = WorkTotals::default();
                let covered = rows
                    .iter()
                    .filter(|(thread, times, is_range, _)| picked.cover(*thread, *times, *is_range));
                covered.for_each(|(.., work)| expected.merge(work));
                assert_eq!(range.work, expected);
                seen += 1;
                Ok(())
            };
            sweep.sweep(main_thread, false).unwrap().occurrences.for_each(check).unwrap();
            assert_eq!(seen, rows.iter().filter(|(_, _, is_range, _)| *is_range).count());
        }
    }
}
