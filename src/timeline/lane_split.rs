//! Splits a track's sorted spans into lanes.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::sync::Arc;

use anyhow::Result;

use super::label::LabelId;
use super::lane_finder::LaneFinder;
use super::span::{Span, is_copy, may_leave_stack, span_times};
use super::track::Content;
use crate::model::Interval;
use crate::support::bit_set::BitSet;
use crate::support::spill::{Key, RecordWriter, SMALL_BLOCK, STREAM_BLOCK, Sorted, SortedRecords, Store};

/// Lanes past this many are rare and nearly empty, so they buffer less.
const BUSY_LANES: usize = 16;

/// A span with this label found no lane.
#[derive(Debug)]
pub struct NoLaneLeft(pub LabelId);

impl std::fmt::Display for NoLaneLeft {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str("too many spans overlap")
    }
}

impl std::error::Error for NoLaneLeft {}

/// Returns at least one lane.
///
/// A span takes the first lane that it fits. But a start/stop range that a call or a recorded parent crosses was not on
/// the call stack. If a crossed range took the first lane, the track is split again with that range kept out of it.
pub fn split_into_lanes(
    records: Sorted,
    content: Content,
    must_nest: bool,
    store: &Arc<Store>,
) -> Result<Vec<SortedRecords>> {
    if let Content::Metrics(_) = content {
        return Ok(vec![records.into_records()?]);
    }
    let mut lanes = Lanes::new(store, must_nest);
    let mut finder = LaneFinder::new(content.nests());
    let mut crossings = Crossings::default();
    let mut last_copy = None;
    records.drain(|key, record| {
        let times = span_times(key);
        // All copies of a batch carry its one start and end. They are nested, or they would take hundreds of lanes.
        let batch_lane = last_copy.filter(|(last, _)| *last == key && is_copy(record)).map(|(_, lane)| lane);
        let lane = batch_lane.unwrap_or_else(|| finder.place(times.start, times.end));
        if is_copy(record) {
            last_copy = Some((key, lane));
        }
        if content == Content::Calls {
            crossings.add(times, may_leave_stack(record), lane == Some(0));
        }
        lanes.push(lane, key, record)
    })?;
    let first_try = lanes.finish()?;
    if !crossings.has_crossed_first_lane {
        return Ok(first_try);
    }

    // Spans with equal times are in one lane, so merging the lanes gives the same order and ordinals again.
    let mut lanes = Lanes::new(store, must_nest);
    let mut stack = LaneFinder::with_one_lane();
    let mut further_lanes = LaneFinder::new(true);
    let mut ordinal = 0;
    Sorted::new(store, STREAM_BLOCK, first_try).drain(|key, record| {
        let Interval { start, end } = span_times(key);
        let on_stack = if crossings.crossed.contains(ordinal) { None } else { stack.place(start, end) };
        ordinal += 1;
        lanes.push(on_stack.or_else(|| Some(1 + further_lanes.place(start, end)?)), key, record)
    })?;
    lanes.finish()
}

/// Finds the ranges that end inside a later span which is surely on the stack.
#[derive(Default)]
struct Crossings {
    /// The ranges that may leave the stack: their end, their ordinal, and whether they have the first lane.
    open: BinaryHeap<Reverse<(u64, u64, bool)>>,
    next_ordinal: u64,
    crossed: BitSet,
    has_crossed_first_lane: bool,
}

impl Crossings {
    #[inline]
    fn add(&mut self, times: Interval, may_leave_stack: bool, has_first_lane: bool) {
        let reach = if may_leave_stack { times.start } else { times.end };
        while let Some(&Reverse((end, ordinal, had_first_lane))) = self.open.peek()
            && end < reach
        {
            self.open.pop();
            if end > times.start {
                self.crossed.insert(ordinal);
                self.has_crossed_first_lane |= had_first_lane;
            }
        }
        if may_leave_stack {
            self.open.push(Reverse((times.end, self.next_ordinal, has_first_lane)));
        }
        self.next_ordinal += 1;
    }
}

struct Lanes<'a> {
    store: &'a Arc<Store>,
    must_nest: bool,
    writers: Vec<RecordWriter>,
}

impl<'a> Lanes<'a> {
    fn new(store: &'a Arc<Store>, must_nest: bool) -> Self {
        Self { store, must_nest, writers: vec![RecordWriter::new(store, STREAM_BLOCK)] }
    }

    #[inline]
    fn push(&mut self, lane: Option<usize>, key: Key, record: &[u8]) -> Result<()> {
        let Some(lane) = lane.or((!self.must_nest).then(|| self.writers.len() - 1)) else {
            return Err(NoLaneLeft(Span::decode(span_times(key), record)?.label).into());
        };
        if lane == self.writers.len() {
            self.writers.push(RecordWriter::new(
                self.store,
                if lane < BUSY_LANES { STREAM_BLOCK } else { SMALL_BLOCK },
            ));
        }
        self.writers[lane].push(key, record)
    }

    fn finish(self) -> Result<Vec<SortedRecords>> {
        self.store.note_held("the lanes of one track", (self.writers.len() * SMALL_BLOCK) as u64);
        self.writers.into_iter().map(RecordWriter::finish).collect()
    }
}
