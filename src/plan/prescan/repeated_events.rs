//! Collects what may show when a message arrived, where MPI's calls were not recorded: ranges that repeat, and pauses
//! of the GPU between the same two kernels.

use std::cmp::Reverse;
use std::sync::Arc;

use anyhow::Result;
use foldhash::HashMap;
use parking_lot::Mutex;
use serde::{Deserialize, Serialize};

use crate::model::naming::family_key;
use crate::model::{Agent, Interval, Kernel, Library, NameId, Names, Region, Row};
use crate::plan::collectives::{Channel, FEWEST_OPERATIONS, Operation, Participant};
use crate::support::sorting::ColdSort;
use crate::support::spill::{FeedOrder, STREAM_BLOCK, SortedRecords, Sorter, Store, decode, encode};

/// So many ranges are kept, and so many pauses: those that take the most time.
const MOST_EVENTS: usize = 16;
/// So many occurrences are kept from the start, from the end, and from in between.
const KEPT: u64 = 256;
const BATCH_ROWS: usize = 1 << 16;

#[derive(Clone, Copy, Serialize, Deserialize)]
enum Kind {
    Kernel(Agent, NameId),
    Range(Channel),
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Event {
    Pause(Agent, [NameId; 2]),
    Range(Channel),
}

pub struct RepeatedEvents {
    plausible: Interval,
    batch: Mutex<Vec<(Interval, Kind)>>,
    by_start: Sorter<()>,
}

impl RepeatedEvents {
    pub fn new(store: &Arc<Store>, plausible: Interval) -> Self {
        Self { plausible, batch: Mutex::default(), by_start: Sorter::new(store, STREAM_BLOCK) }
    }

    pub fn add_kernel(&self, row: &Row<Kernel>) -> Result<()> {
        self.add(row.times(), Kind::Kernel(row.what.placement.agent, row.what.symbol.display_name))
    }

    pub fn add_range(&self, row: &Row<Region>, text: &str) -> Result<()> {
        let mut family = String::new();
        family_key(text, &mut family);
        self.add(row.times(), Kind::Range(Channel::named(family)))
    }

    fn add(&self, times: Option<Interval>, kind: Kind) -> Result<()> {
        let mut batch = self.batch.lock();
        batch.extend(times.filter(|times| self.plausible.encloses(*times)).map(|times| (times, kind)));
        if batch.len() < BATCH_ROWS { Ok(()) } else { self.sort_in(&mut batch) }
    }

    fn sort_in(&self, batch: &mut Vec<(Interval, Kind)>) -> Result<()> {
        let mut feed = self.by_start.feed(FeedOrder(0));
        for (times, kind) in batch.drain(..) {
            feed.push((), times.start.into(), |record| encode(&(times.duration(), kind), record))?;
        }
        feed.finish()
    }

    /// Each event is a channel, under a name that is the same in every process.
    pub fn finish(self, names: &Names) -> Result<Participant> {
        self.sort_in(&mut self.batch.lock())?;
        let rows = self.by_start.into_sorted()?.into_records()?;
        let mut totals = HashMap::<Event, (u64, u64)>::default();
        for_each_occurrence(&rows, |event, times| {
            let (time, count) = totals.entry(event).or_default();
            (*time, *count) = (time.saturating_add(times.duration()), *count + 1);
        })?;
        let mut ranked = Vec::new();
        for (event, (time, count)) in
            totals.into_iter().filter(|(_, (_, count))| *count >= FEWEST_OPERATIONS as u64)
        {
            let channel = match event {
                Event::Pause(_, [before, after]) => Channel::named([names.text(before)?, names.text(after)?]),
                Event::Range(channel) => channel,
            };
            ranked.push((Reverse(time), channel, event, count));
        }
        ranked.cold_sort_by_key(|(time, channel, ..)| (*time, *channel));
        let (ranges, mut pauses): (Vec<_>, Vec<_>) =
            ranked.into_iter().partition(|(_, _, event, _)| matches!(event, Event::Range(_)));
        let mut channels = foldhash::HashSet::default();
        // Several GPUs have the same pauses.
        pauses.retain(|(_, channel, ..)| channels.insert(*channel));
        let chosen = ranges.into_iter().take(MOST_EVENTS).chain(pauses.into_iter().take(MOST_EVENTS));
        let mut chosen: HashMap<_, _> =
            chosen.map(|(_, channel, event, count)| (event, (channel, count, 0..))).collect();

        let mut operations = Vec::new();
        for_each_occurrence(&rows, |event, Interval { start, end }| {
            if let Some((channel, count, numbers)) = chosen.get_mut(&event)
                && let Some(number) = numbers.next()
                && (number < KEPT || *count - number <= KEPT || number % count.div_ceil(KEPT) == 0)
            {
                operations.push(Operation {
                    start,
                    end,
                    row_id: 0,
                    channel: *channel,
                    site: 0,
                    kind: None,
                    names_peer: false,
                });
            }
        })?;
        operations.cold_sort_by_key(|operation| (operation.end, operation.channel, operation.start));
        Ok(Participant { library: Library::Mpi, operations, groups: Vec::new() })
    }
}

fn for_each_occurrence(rows: &SortedRecords, mut visit: impl FnMut(Event, Interval)) -> Result<()> {
    let mut last_kernels = HashMap::<Agent, (NameId, u64)>::default();
    rows.for_each(|key, mut record| {
        let (duration, kind): (u64, Kind) = decode(&mut record)?;
        let times = Interval { start: key.major, end: key.major + duration };
        match kind {
            Kind::Range(channel) => visit(Event::Range(channel), times),
            Kind::Kernel(gpu, name) => {
                if let Some((before, end)) = last_kernels.insert(gpu, (name, times.end)) {
                    visit(
                        Event::Pause(gpu, [before, name]),
                        Interval { start: end.min(times.start), end: times.start },
                    );
                }
            }
        }
        Ok(())
    })
}
