//! Joins GPU work with the call that launched it, by their correlation id.
//!
//! Calls should not share an id. If they do, a kernel or copy belongs to the last of those calls that started before
//! it. Shared ids show only once all calls have been read, so the process is then read again.

use std::sync::Arc;

use anyhow::Result;
use serde::{Deserialize, Serialize};
use smallvec::SmallVec;

use super::work_totals::{AgentExtents, WorkTotals};
use crate::model::{Activity, Agent, Clock, Interval, Region, Row, Sample};
use crate::read::{HostReader, HostReceiver};
use crate::support::spill::{FeedOrder, Index, IndexBuilder, IndexFeed, Store};

/// Where HIP calls were not traced, one range may launch millions of kernels, and no viewer survives that
/// many arrows from one span.
const MOST_FLOWS: usize = 100_000;

/// What the selection makes of some GPU work.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum SelectionResult {
    Written,
    /// The work is kept out of the trace only by its category or its duration, so it still counts as work.
    CountsAsWork,
    OutsideWindow,
    Filtered,
}

/// What a launching call needs to know of one kernel, copy or HIP event.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct LinkedWork {
    pub start: u64,
    pub duration: u64,
    /// The nanoseconds that the window cut off the beginning and the end.
    pub clipped_ends: [u64; 2],
    pub agent: Agent,
    /// This is `None` for a row that keeps no GPU busy, like a HIP event.
    pub activity: Option<Activity>,
    pub selection: SelectionResult,
    /// The id of the arrow from the call, if one is to be drawn. Ids are unique within the process.
    pub flow: Option<u64>,
    pub is_of_known_graph: bool,
    /// Whether the sweep must find the ranges and the RCCL call around the launch.
    pub wants_context: bool,
}

#[derive(Clone, Copy)]
pub struct Flow {
    pub id: u64,
    /// The times of the work that the arrow leads to.
    pub times: Interval,
}

/// What one call or range launched.
#[derive(Default)]
pub struct Launched {
    pub has_written_work: bool,
    pub work: WorkTotals,
    /// The extent of all the work, whether it is selected or not.
    pub extents: AgentExtents,
    /// The copies of one batch are all recorded with its start and end.
    last_copy: Option<Interval>,
    pub outside_window: u64,
    pub has_known_graph: bool,
    pub wants_context: bool,
    pub flows: SmallVec<[Flow; 1]>,
    pub flows_past_limit: u64,
}

/// The start and row id of every launching call, by correlation id.
#[derive(Default)]
pub struct SharedIds(Index<(u64, u64)>);

/// Calls `read` as if no calls shared an id, and again if it finds that some do.
pub fn until_unambiguous<T>(mut read: impl FnMut(&SharedIds) -> Result<Result<T, SharedIds>>) -> Result<T> {
    let mut shared_ids = SharedIds::default();
    loop {
        match read(&shared_ids)? {
            Ok(result) => return Ok(result),
            Err(found) => shared_ids = found,
        }
    }
}

/// Collects the GPU's work by correlation id. An entry of `None` only says that the call has work in the trace.
pub struct LaunchIndexBuilder(IndexBuilder<Option<LinkedWork>>, Arc<Store>);

pub type LaunchIndexFeed<'a> = IndexFeed<'a, Option<LinkedWork>>;

impl LaunchIndexBuilder {
    pub fn new(store: &Arc<Store>) -> Self {
        Self(IndexBuilder::new(store), store.clone())
    }

    pub fn feed(&self, feed_order: FeedOrder) -> LaunchIndexFeed<'_> {
        self.0.feed(feed_order)
    }

    /// Reads the host's rows, and tells each what it launched. `clock` has been applied to the work, and is applied to
    /// the calls here. Returns the ids for the next reading if calls unexpectedly share some.
    pub fn read_host_rows<R: LinkedHostReceiver>(
        self,
        reader: Box<dyn HostReader + '_>,
        shared_ids: &SharedIds,
        clock: &Clock,
        receiver: impl Fn(FeedOrder) -> R + Sync,
    ) -> Result<Option<SharedIds>> {
        let index = LaunchIndex { operations: self.0.build()?, shared_ids, clock };
        let launchers = IndexBuilder::new(&self.1);
        reader.read(&|order| {
            Box::new(Linker { index: &index, launchers: launchers.feed(order), receiver: receiver(order) })
        })?;
        let launchers = launchers.build()?;
        Ok((shared_ids.0.is_empty() && launchers.has_repeated_id()?).then_some(SharedIds(launchers)))
    }
}

/// Receives one worker thread's share of the host's rows.
pub trait LinkedHostReceiver {
    fn region(&mut self, row: &Row<Region>, launched: Option<&Launched>) -> Result<()>;
    fn sample(&mut self, row: &Row<Sample>) -> Result<()>;
    fn finish(self) -> Result<()>;
}

struct Linker<'a, R> {
    index: &'a LaunchIndex<'a>,
    launchers: IndexFeed<'a, (u64, u64)>,
    receiver: R,
}

impl<R: LinkedHostReceiver> HostReceiver for Linker<'_, R> {
    fn regions(&mut self, rows: &[Row<Region>]) -> Result<()> {
        let mut batch = self.index.join(rows)?;
        for (position, row) in rows.iter().enumerate() {
            let mut single_row;
            let (joined, position) = if batch.is_short_of_flows && rows.len() > 1 {
                single_row = self.index.join(std::slice::from_ref(row))?;
                (&mut single_row, 0)
            } else {
                (&mut batch, position)
            };
            let launched = joined.slots[position].map(|slot| &joined.launched[slot as usize]);
            if launched.is_some() && joined.has_operations {
                self.launchers.push(row.correlation_id, &self.index.order(row))?;
            }
            self.receiver.region(row, launched)?;
        }
        Ok(())
    }

    fn samples(&mut self, rows: &[Row<Sample>]) -> Result<()> {
        rows.iter().try_for_each(|row| self.receiver.sample(row))
    }

    fn finish(self: Box<Self>) -> Result<()> {
        self.launchers.finish()?;
        self.receiver.finish()
    }
}

struct LaunchIndex<'a> {
    operations: Index<Option<LinkedWork>>,
    shared_ids: &'a SharedIds,
    clock: &'a Clock,
}

/// The start times of the work that a call may claim, given the other calls with the same id.
#[derive(Clone, Copy)]
struct Claim {
    is_first: bool,
    until: u64,
}

impl LaunchIndex<'_> {
    fn order(&self, row: &Row<Region>) -> (u64, u64) {
        (self.clock.align_loosely(Interval::at(row.start)).start, row.id)
    }

    #[inline]
    fn join(&self, rows: &[Row<Region>]) -> Result<Joined> {
        let ids = || {
            rows.iter().map(|row| {
                (row.correlation_id != 0 && !row.what.is_instant && row.times().is_some())
                    .then_some(row.correlation_id)
            })
        };
        let mut calls = CallsWithId::default();
        let mut claims = Vec::new();
        if !self.shared_ids.0.is_empty() {
            claims = vec![Claim { is_first: true, until: u64::MAX }; rows.len()];
            self.shared_ids.0.join_once(ids(), |same_id, launcher| {
                let sorted = calls.sorted(same_id, |position| self.order(&rows[position]));
                match sorted.partition_point(|(order, _)| *order < launcher).checked_sub(1) {
                    Some(before) => {
                        claims[sorted[before].1].until = launcher.0.min(claims[sorted[before].1].until)
                    }
                    None => claims[sorted[0].1].is_first &= sorted[0].0 == launcher,
                }
            })?;
        }

        let mut joined = Joined { slots: vec![None; rows.len()], ..Joined::default() };
        let mut last_marked = None;
        self.operations.join_once(ids(), |same_id, operation| {
            // Every call with the id counts as a launcher, so that a repeat is noticed.
            let is_written =
                operation.is_none_or(|operation| operation.selection == SelectionResult::Written);
            if last_marked.replace((same_id[0].0, is_written)) != last_marked {
                same_id.iter().for_each(|(_, position)| joined.at(*position).has_written_work |= is_written);
            }
            let Some(operation) = operation else { return };
            joined.has_operations = true;
            let ((start, _), position) = match same_id {
                [(_, only)] => (self.order(&rows[*only]), *only),
                _ => {
                    let sorted = calls.sorted(same_id, |position| self.order(&rows[position]));
                    sorted[sorted
                        .partition_point(|((start, _), _)| *start <= operation.start)
                        .saturating_sub(1)]
                }
            };
            let is_claimed =
                |claim: &Claim| (claim.is_first || start <= operation.start) && operation.start < claim.until;
            if claims.get(position).is_none_or(is_claimed) {
                joined.add(position, &operation);
            }
        })?;
        Ok(joined)
    }
}

/// The rows of a batch that have one id, in the order of their starts.
#[derive(Default)]
struct CallsWithId {
    id: u64,
    sorted: Vec<((u64, u64), usize)>,
}

impl CallsWithId {
    fn sorted(
        &mut self,
        same_id: &[(u64, usize)],
        order: impl Fn(usize) -> (u64, u64),
    ) -> &[((u64, u64), usize)] {
        if std::mem::replace(&mut self.id, same_id[0].0) != self.id {
            self.sorted = same_id.iter().map(|(_, position)| (order(*position), *position)).collect();
            self.sorted.sort_unstable();
        }
        &self.sorted
    }
}

#[derive(Default)]
struct Joined {
    /// The position of each row's entry in `launched`.
    slots: Vec<Option<u32>>,
    launched: Vec<Launched>,
    flows: usize,
    is_short_of_flows: bool,
    has_operations: bool,
}

impl Joined {
    #[inline]
    fn at(&mut self, position: usize) -> &mut Launched {
        let slot = *self.slots[position].get_or_insert_with(|| {
            self.launched.push(Launched::default());
            self.launched.len() as u32 - 1
        });
        &mut self.launched[slot as usize]
    }

    #[inline]
    fn add(&mut self, position: usize, operation: &LinkedWork) {
        let has_room = self.flows < MOST_FLOWS;
        if operation.flow.is_some() {
            self.flows += 1;
            self.is_short_of_flows |= !has_room;
        }
        let times = Interval { start: operation.start, end: operation.start + operation.duration };
        let launched = self.at(position);
        launched.wants_context |= operation.wants_context;
        launched.has_known_graph |= operation.is_of_known_graph;
        let is_rest_of_batch =
            operation.activity == Some(Activity::Copy) && launched.last_copy.replace(times) == Some(times);
        if operation.activity.is_some() {
            let [before, after] = operation.clipped_ends;
            let whole = Interval { start: times.start - before, end: times.end + after };
            launched.extents.on(operation.agent).cover(whole);
            launched.work.unfiltered_ns = launched.work.unfiltered_ns.saturating_add(whole.duration());
        }
        match (operation.activity, operation.selection) {
            (Some(activity), SelectionResult::Written | SelectionResult::CountsAsWork) => {
                let counted = if is_rest_of_batch { Interval::at(times.start) } else { times };
                launched.work.add(operation.agent, activity, counted)
            }
            (Some(_), SelectionResult::OutsideWindow) => launched.outside_window += 1,
            _ => {}
        }
        match operation.flow {
            Some(id) if has_room => launched.flows.push(Flow { id, times }),
            Some(_) => launched.flows_past_limit += 1,
            None => {}
        }
    }
}
