//! Gives every instant of a GPU to one part of the time budget (compute, wait, idle and so on) and to one cause.
//!
//! While work runs, the cause is that work. In a gap, it is what the thread that launches the next work is doing,
//! unless that work had been launched already.

use std::cmp::Reverse;
use std::collections::{BinaryHeap, VecDeque};

use anyhow::Result;
use foldhash::HashMap;

use super::cause::{Cause, CauseId, Site};
use super::host_sweep::HostSweep;
use super::launches::Launch;
use super::range_roles::RangeKind;
use super::settings::ProfileSettings;
use super::slots::{Slot, Slots};
use super::time_totals::{TimeTotals, Totalled};
use crate::analysis::budget_parts::Part;
use crate::model::{Activity, Interval, Periods, Thread};
use crate::support::spill::{RecordCursor, decode};
use crate::timeline::{ActivityCursor, Timeline, Work};

/// A gap of up to this many nanoseconds is about what a few launches take on a host that does nothing else.
const LONGEST_SHORT_GAP: u64 = 100_000;
const FEWEST_LAUNCHES_PURGED: usize = 64;

/// Where work overlaps, the earliest layer gets the time. Page faults come first, since a kernel stands still during
/// one.
const LAYERS: [Part; 6] = [Part::Copy, Part::Compute, Part::Transfer, Part::Wait, Part::Unsplit, Part::Copy];
const PAGE_FAULTS: usize = 0;

fn layer_of(part: Part) -> usize {
    part as usize + 1
}

pub struct Account<'a> {
    time_totals: TimeTotals<'a>,
    timeline: &'a Timeline,
    settings: &'a ProfileSettings<'a>,
    host: HostSweep<'a>,
    launch_records: RecordCursor<'a>,
    /// The launches whose work has begun, by correlation id.
    launches: HashMap<u64, Launch>,
    purge_at: usize,
    migrations: Option<ActivityCursor<'a>>,
    unrecorded: &'a Periods,
    /// All time before this has been charged.
    now: u64,
    /// The ends of the running work in each layer, ascending. Work that ends before earlier work of its layer is left out.
    layers: [VecDeque<(u64, CauseId)>; 6],
    /// The start, end, layer and cause of communication whose last member has not arrived yet.
    arrivals: BinaryHeap<Reverse<(u64, u64, usize, CauseId)>>,
}

/// The work that ends a gap.
struct Next {
    name: Option<Slot>,
    thread: Thread,
    launch: Option<Launch>,
}

/// What an account reads besides the work.
pub struct Surroundings<'a> {
    pub timeline: &'a Timeline,
    pub settings: &'a ProfileSettings<'a>,
    pub host: HostSweep<'a>,
    pub launches: RecordCursor<'a>,
    pub migrations: Option<ActivityCursor<'a>>,
    pub unrecorded: &'a Periods,
}

impl<'a> Account<'a> {
    pub fn new(time_totals: TimeTotals<'a>, start: u64, surroundings: Surroundings<'a>) -> Self {
        let Surroundings { timeline, settings, host, launches, migrations, unrecorded } = surroundings;
        Self {
            time_totals,
            timeline,
            settings,
            host,
            launch_records: launches,
            launches: HashMap::default(),
            purge_at: FEWEST_LAUNCHES_PURGED,
            migrations,
            unrecorded,
            now: start,
            layers: Default::default(),
            arrivals: BinaryHeap::new(),
        }
    }

    /// Work must come in the order of its starts.
    #[inline]
    pub fn add(&mut self, work: &Work<'_>, name: Slot, slots: &mut Slots<'_>) -> Result<()> {
        let launch = self.launch_of(work)?;
        let Interval { start, end } = work.times;
        let thread = launch.map_or(work.thread, |launch| launch.thread);
        self.advance_to(start, &Next { name: Some(name), thread, launch }, slots)?;
        let cause = |part, call| {
            let site = Site { call, ..Site::of_work(part, Some(name)) };
            Cause::new(
                site,
                launch.and_then(|launch| launch.phase),
                launch.is_some_and(|launch| launch.is_in_step),
            )
        };
        match work.activity {
            Activity::Compute => {
                let cause_id = self.time_totals.open(cause(Part::Compute, None));
                self.time_totals.count(cause_id, start)?;
                self.start_in_layer(layer_of(Part::Compute), end, cause_id);
            }
            Activity::Copy => {
                let cause_id =
                    self.time_totals.open(cause(Part::Copy, launch.and_then(|launch| launch.call)));
                self.start_in_layer(layer_of(Part::Copy), end, cause_id);
            }
            Activity::Communication => {
                let (wait, after) = self.settings.split(work.wait);
                let arrival = start + wait;
                if arrival > start {
                    let cause_id = self.time_totals.open(cause(Part::Wait, None));
                    self.start_in_layer(layer_of(Part::Wait), arrival, cause_id);
                }
                let cause_id = self.time_totals.open(cause(after, None));
                self.arrivals.push(Reverse((arrival, end, layer_of(after), cause_id)));
            }
        }
        Ok(())
    }

    #[inline]
    fn launch_of(&mut self, work: &Work<'_>) -> Result<Option<Launch>> {
        if self.launches.len() >= self.purge_at {
            self.launches.retain(|_, launch| launch.end >= work.times.start);
            self.purge_at = FEWEST_LAUNCHES_PURGED.max(2 * self.launches.len());
        }
        while self.launch_records.key().is_some_and(|key| key.major <= work.times.start) {
            let launch: Launch = decode(&mut self.launch_records.body())?;
            self.launches.insert(launch.correlation_id, launch);
            self.launch_records.advance()?;
        }
        Ok(self.launches.get(&work.correlation_id).copied())
    }

    #[inline]
    fn start_in_layer(&mut self, layer: usize, end: u64, cause_id: CauseId) {
        if self.layers[layer].back().is_none_or(|(latest, _)| *latest < end) {
            self.layers[layer].push_back((end, cause_id));
        }
    }

    pub fn finish(mut self, end: u64, slots: &mut Slots<'_>) -> Result<Totalled> {
        self.advance_to(end, &Next { name: None, thread: Thread::None, launch: None }, slots)?;
        self.time_totals.finish()
    }

    /// Charges all time before `time`, when the `next` work starts.
    #[inline]
    fn advance_to(&mut self, time: u64, next: &Next, slots: &mut Slots<'_>) -> Result<()> {
        while self.now < time {
            let mut until = time.min(self.start_migrations(next.thread, slots)?);
            while let Some(&Reverse((start, end, layer, cause_id))) = self.arrivals.peek() {
                if start > self.now {
                    until = until.min(start);
                    break;
                }
                self.arrivals.pop();
                self.start_in_layer(layer, end, cause_id);
            }
            let mut top = None;
            for (running, part) in self.layers.iter_mut().zip(LAYERS) {
                while running.front().is_some_and(|(end, _)| *end <= self.now) {
                    running.pop_front();
                }
                top = top.or(running.front().map(|(end, cause_id)| (*end, part, *cause_id)));
            }
            match top {
                Some((end, part, cause_id)) => {
                    until = until.min(end);
                    self.time_totals.charge(Interval { start: self.now, end: until }, part, cause_id)?;
                }
                None => self.charge_gap(Interval { start: self.now, end: until }, next, slots)?,
            }
            self.now = until;
        }
        Ok(())
    }

    /// Starts the migrations that have begun, and returns when the next migration begins.
    #[inline]
    fn start_migrations(&mut self, thread: Thread, slots: &mut Slots<'_>) -> Result<u64> {
        while let Some(cursor) = &mut self.migrations
            && let Some(times) = cursor.times()
        {
            if times.start > self.now {
                return Ok(times.start);
            }
            let label = cursor.work()?.label;
            cursor.advance()?;
            let is_fault =
                self.timeline.names.get(self.timeline.label(label).name)?.contains("PAGEFAULT_GPU");
            self.host.advance_to(self.now, slots)?;
            let host = self.host.state(thread, self.now);
            let site = Site::of_work(Part::Copy, Some(slots.of(label, None)));
            let cause_id = self.time_totals.open(Cause::new(site, host.phase, host.step.is_some()));
            self.start_in_layer(
                if is_fault { PAGE_FAULTS } else { layer_of(Part::Copy) },
                times.end,
                cause_id,
            );
        }
        Ok(u64::MAX)
    }

    fn charge_gap(&mut self, gap: Interval, next: &Next, slots: &mut Slots<'_>) -> Result<()> {
        if self.unrecorded.meet(gap) {
            return Ok(());
        }
        let is_short = gap.duration() <= LONGEST_SHORT_GAP;
        if let Some(launch) = next.launch.filter(|launch| launch.returned <= gap.start) {
            let site = Site { is_queued: true, ..Site::of_work(Part::Idle, next.name.filter(|_| !is_short)) };
            let cause_id = self.time_totals.open(Cause::new(site, launch.phase, launch.is_in_step));
            return self.time_totals.charge(gap, Part::Idle, cause_id);
        }
        let mut start = gap.start;
        while start < gap.end {
            let next_change = self.host.advance_to(start, slots)?;
            let host = self.host.state(next.thread, start);
            let end = gap.end.min(next_change).min(host.until);
            let has_plain_range = host.range.is_some_and(|range| range.kind == RangeKind::Plain);
            let is_idle = host.part == Part::Idle;
            let cause_id = self.time_totals.open(Cause {
                site: Site {
                    part: host.part,
                    range: host.range.map(|range| range.name),
                    call: host.call,
                    work: next.name.filter(|_| is_idle && !has_plain_range && host.call.is_none()),
                    is_queued: false,
                },
                phase: host.phase,
                is_short_gap: is_idle && is_short,
                is_in_step: host.step.is_some(),
                synchronisation: self.host.synchronisation(next.thread, gap.start).filter(|_| is_idle),
            });
            self.time_totals.charge(Interval { start, end }, host.part, cause_id)?;
            start = end;
        }
        Ok(())
    }
}
