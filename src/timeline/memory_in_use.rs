//! Replays allocations and frees in time order, to give each free its size and each agent its bytes in use.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use anyhow::Result;
use foldhash::HashMap;
use parking_lot::Mutex;

use super::build_context::BuildContext;
use super::label::LabelKey;
use super::lane::Point;
use super::row_filter::{PendingRow, RowFilter};
use super::span::SpanRecord;
use super::track::{Content, TrackKey};
use super::track_records::TrackRecordsFeed;
use crate::model::{
    Agent, Allocation, Anomaly, Interval, MemoryLevel, MemoryOperation, Row, Series, SeriesOrigin, ValueMode,
    attribute,
};
use crate::support::spill::{Feed, FeedOrder, STREAM_BLOCK, Sorter, Store, decode, encode};

const NO_FREES: &str =
    "memory in use is not shown, since the profiler recorded allocations but not their frees";

/// A free can only be understood after its allocation, so these rows wait to be replayed in order.
pub struct MemoryOperations {
    rows: Sorter<()>,
    levels: Mutex<Levels>,
}

/// The kinds of memory for which allocations or frees were recorded.
#[derive(Default)]
struct Levels {
    allocated: BTreeSet<MemoryLevel>,
    freed: BTreeSet<MemoryLevel>,
    may_lack_frees: BTreeSet<MemoryLevel>,
}

pub struct MemoryOperationsFeed<'a> {
    operations: &'a MemoryOperations,
    rows: Feed<'a, ()>,
    levels: Levels,
}

impl MemoryOperationsFeed<'_> {
    /// Memory is surely held once an allocation returns, and surely not reused before a free begins.
    pub fn push(&mut self, row: &Row<Allocation>) -> Result<()> {
        let Allocation { operation, level, may_lack_free, .. } = row.what;
        let mut effective = row.start;
        match operation {
            MemoryOperation::Allocate => {
                effective = row.end.max(row.start);
                self.levels.allocated.insert(level);
                self.levels.may_lack_frees.extend(may_lack_free.then_some(level));
            }
            MemoryOperation::Free => _ = self.levels.freed.insert(level),
            MemoryOperation::Other => {}
        }
        self.rows.push((), effective.into(), |record| encode(row, record))
    }

    pub fn finish(mut self) -> Result<()> {
        let mut levels = self.operations.levels.lock();
        levels.allocated.append(&mut self.levels.allocated);
        levels.freed.append(&mut self.levels.freed);
        levels.may_lack_frees.append(&mut self.levels.may_lack_frees);
        drop(levels);
        self.rows.finish()
    }
}

impl MemoryOperations {
    pub fn new(store: &Arc<Store>) -> Self {
        Self { rows: Sorter::new(store, STREAM_BLOCK), levels: Mutex::default() }
    }

    pub fn feed(&self, feed_order: FeedOrder) -> MemoryOperationsFeed<'_> {
        MemoryOperationsFeed { operations: self, rows: self.rows.feed(feed_order), levels: Levels::default() }
    }

    /// Returns a note if a curve is withheld. A program that never frees has a curve that truly only climbs. But a
    /// climbing curve would be false if the program called `hipFree`, or if its profiler skips frees.
    pub fn replay(
        self,
        build: BuildContext<'_>,
        tracks: &mut TrackRecordsFeed<'_>,
    ) -> Result<Option<&'static str>> {
        let Levels { allocated, freed, mut may_lack_frees } = self.levels.into_inner();
        may_lack_frees.extend(build.labeler.has_seen_call_to_free().then_some(MemoryLevel::Real));
        let withheld = &(&allocated - &freed) & &may_lack_frees;
        let mut replay = MemoryReplay {
            build,
            filter: RowFilter::new(build),
            tracks,
            with_curve: if build.settings.needs.memory { &allocated - &withheld } else { BTreeSet::new() },
            periods_ahead: build.time_selection.periods.as_slice(),
            live: HashMap::default(),
            in_use: BTreeMap::new(),
            record: SpanRecord::default(),
        };
        let rows = self.rows.into_sorted()?;
        let store = rows.store();
        rows.drain(|_, mut record| replay.apply(decode(&mut record)?))?;
        let live_bytes = replay.live.capacity() * size_of::<(Handle, (Heap, u64))>();
        store.note_held("the allocations that are live at once", live_bytes as u64);
        replay.open_periods(u64::MAX)?;
        replay.filter.finish()?;
        Ok((build.settings.needs.memory && !withheld.is_empty()).then_some(NO_FREES))
    }
}

/// What ties a free to its allocation.
#[derive(PartialEq, Eq, Hash)]
enum Handle {
    Address(MemoryLevel, u64),
    /// Scratch memory has no address, and a queue holds one allocation of it at a time.
    Scratch(Option<u64>),
}

/// The memory that one curve shows.
type Heap = (Agent, MemoryLevel);

struct MemoryReplay<'a, 't> {
    build: BuildContext<'a>,
    filter: RowFilter<'a>,
    tracks: &'a mut TrackRecordsFeed<'t>,
    with_curve: BTreeSet<MemoryLevel>,
    periods_ahead: &'a [Interval],
    live: HashMap<Handle, (Heap, u64)>,
    /// The bytes in use, in a type so wide that no sum of sizes overflows.
    in_use: BTreeMap<Heap, u128>,
    record: SpanRecord,
}

impl MemoryReplay<'_, '_> {
    fn apply(&mut self, mut row: Row<Allocation>) -> Result<()> {
        let Some(pending) = self.filter.read(LabelKey::Memory(row.what.level, row.what.operation), &row)?
        else {
            return Ok(());
        };
        let Interval { start, end } = pending.times;
        let what = &mut row.what;
        let handle = match what.level {
            MemoryLevel::Scratch => Some(Handle::Scratch(what.placement.queue)),
            // A null pointer is a failed allocation, or a free that does nothing.
            level => {
                what.address.filter(|address| *address != 0).map(|address| Handle::Address(level, address))
            }
        };
        match (what.operation, handle) {
            (MemoryOperation::Allocate, Some(handle)) => {
                self.open_periods(end)?;
                let heap = (what.placement.agent, what.level);
                let bytes = what.bytes.unwrap_or(0);
                // Memory that is handed out again was freed, though the free is not in the capture.
                if let Some((old_heap, old_bytes)) = self.live.insert(handle, (heap, bytes)) {
                    *self.in_use.entry(old_heap).or_default() -= u128::from(old_bytes);
                    if old_heap != heap {
                        self.add_point(old_heap, end)?;
                    }
                }
                *self.in_use.entry(heap).or_default() += u128::from(bytes);
                self.add_point(heap, end)?;
            }
            (MemoryOperation::Free, Some(handle)) => match self.live.remove(&handle) {
                Some((heap, bytes)) => {
                    self.open_periods(start)?;
                    what.placement.agent = heap.0;
                    what.bytes = Some(bytes);
                    *self.in_use.entry(heap).or_default() -= u128::from(bytes);
                    self.add_point(heap, start)?;
                }
                None => self.build.anomalies.note(Anomaly::UnmatchedFree),
            },
            _ => {}
        }
        self.write(&row, &pending)
    }

    fn write(&mut self, row: &Row<Allocation>, pending: &PendingRow) -> Result<()> {
        let BuildContext { settings, time_selection, inventory, names, .. } = self.build;
        let what = &row.what;
        let passes = self.filter.keeps_agents(&[what.placement.agent])
            && time_selection.covers(row.thread, pending.times, false);
        let Some(shown) = self.filter.admit(pending, passes) else { return Ok(()) };
        self.record.begin(pending.class.label, None, false);
        self.record.number(attribute::BYTES, what.bytes);
        self.record.number(attribute::ADDRESS, what.address);
        self.record.extras(row.extras.as_deref(), inventory, names)?;
        let content = match what.operation {
            MemoryOperation::Allocate => Content::Allocations,
            MemoryOperation::Free => Content::Frees,
            MemoryOperation::Other => Content::OtherMemory,
        };
        for &grouping in &settings.needs.groupings {
            let track = TrackKey::device(content, row.thread, what.placement, grouping);
            self.tracks.span(track, pending.times, shown, &self.record)?;
        }
        Ok(())
    }

    /// Gives each selected period that has begun by `time` an opening point for the memory that is already held.
    fn open_periods(&mut self, time: u64) -> Result<()> {
        while let [period, later @ ..] = self.periods_ahead
            && period.start <= time
        {
            let is_first = self.periods_ahead.len() == self.build.time_selection.periods.as_slice().len();
            self.periods_ahead = later;
            let held = self.in_use.iter().filter(|(_, bytes)| **bytes > 0 || !is_first);
            for heap in held.map(|(heap, _)| *heap).collect::<Vec<_>>() {
                self.add_point(heap, period.start)?;
            }
        }
        Ok(())
    }

    fn add_point(&mut self, heap: Heap, time: u64) -> Result<()> {
        let BuildContext { time_selection, names, .. } = self.build;
        let (agent, level) = heap;
        if !(self.with_curve.contains(&level)
            && time_selection.periods.meet(Interval::at(time))
            && self.filter.keeps_agents(&[agent]))
        {
            return Ok(());
        }
        let name = match level {
            MemoryLevel::Real => "Memory in use",
            MemoryLevel::Virtual => "Virtual memory in use",
            MemoryLevel::Scratch => "Scratch memory in use",
            MemoryLevel::Unknown => "Other memory in use",
        };
        let series =
            Series { name: names.intern(name)?, unit: names.intern("bytes")?, value_mode: ValueMode::Step };
        let bytes = u64::try_from(self.in_use[&heap]).unwrap_or(u64::MAX);
        self.tracks.point(SeriesOrigin::Memory, agent, series, time, Point::Whole(bytes))
    }
}
