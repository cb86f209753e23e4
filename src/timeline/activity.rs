//! Logs the work of each GPU and the calls of the host in time order, whichever tracks they are drawn on. The analysis
//! reads only these logs and the ranges.
//!
//! Rows that the selection keeps out of a trace are included, since the gaps that a filter leaves were not idle time.

use std::collections::BTreeMap;
use std::sync::Arc;

use anyhow::Result;
use foldhash::HashMap;
use parking_lot::Mutex;
use serde::{Deserialize, Serialize};
use smallvec::{SmallVec, smallvec};

use super::attribution::SelectionResult;
use super::dependency::{
    Awaited, Begin, Completion, DependencyEvent, DependencyKey, DependencyKind, ShiftedEvent,
};
use super::exchange_links::CallLinks;
use super::label::LabelId;
use super::selected_row::{SelectedRegion, SelectedWork};
use super::settings::ProcessPlan;
use super::span::{span_key, span_times};
use super::track::Content;
use super::work_row::WorkRow;
use crate::model::{
    Activity, Agent, ExchangePart, Interval, Library, NameId, RegionGroup, RegionName, Row, RowKind, Thread,
};
use crate::support::parallel::heaviest_first;
use crate::support::spill::{
    Feed, FeedOrder, Key, RecordCursor, STREAM_BLOCK, SortedRecords, Sorter, Store, decode, encode,
};

/// A kernel, a copy or a migration of pages.
#[derive(Serialize, Deserialize)]
pub struct Work<'a> {
    #[serde(skip)]
    pub times: Interval,
    pub label: LabelId,
    /// If the kernel is named after the range that launched it, this is the range's text, and the label has no name.
    pub text: Option<&'a str>,
    pub activity: Activity,
    pub selection: SelectionResult,
    pub thread: Thread,
    pub correlation_id: u64,
    /// A kernel's queue and stream.
    pub channel: [Option<u64>; 2],
    pub bytes: Option<u64>,
    pub wait: Option<Wait>,
}

/// A call, or a range that wraps an MPI call or that launched work itself.
#[derive(Serialize, Deserialize)]
pub struct Call<'a> {
    #[serde(skip)]
    pub times: Interval,
    pub label: LabelId,
    pub text: Option<&'a str>,
    /// Whether the selection keeps the call in the trace.
    pub is_written: bool,
    pub thread: Thread,
    pub correlation_id: u64,
    pub wait: Option<Wait>,
    /// The call site, which is the code that made the call. Only a log of MPI calls records it.
    pub site: Option<NameId>,
    pub failed_polls: Option<FailedPolls>,
    /// For a logged call that receives, the rank whose send began last, and when, counted from the start of this call.
    pub latest_sender: Option<(u32, i64)>,
}

/// Consecutive calls like `MPI_Test` or `MPI_Iprobe` that found nothing, which were logged as one call.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct FailedPolls {
    pub count: u64,
    pub time_inside: u64,
}

impl FailedPolls {
    /// The time inside the polls during `part` nanoseconds of the run, over which they are taken to be spread evenly.
    pub fn time_inside_part(self, part: u64, run: Interval) -> u64 {
        let inside = self.time_inside.min(run.duration());
        (u128::from(inside) * u128::from(part) / u128::from(run.duration().max(1))) as u64
    }
}

/// The times of the work that a call launched on each GPU, which are decoded only on request.
pub struct LaunchedTimes<'a> {
    /// The rest of the call's record, in which times count from the call's start.
    record: &'a [u8],
    call_start: u64,
}

impl LaunchedTimes<'_> {
    pub fn is_empty(&self) -> bool {
        self.record.is_empty()
    }

    #[inline]
    pub fn take(&mut self) -> Result<Option<(Agent, Interval)>> {
        if self.is_empty() {
            return Ok(None);
        }
        let (agent, delay, duration): (Agent, u64, u64) = decode(&mut self.record)?;
        let start = self.call_start.wrapping_add(delay);
        Ok(Some((agent, Interval { start, end: start + duration })))
    }
}

/// How long a call or a kernel waited for other ranks. It is known for RCCL's and MPI's matched collectives, and for the
/// calls of a log.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Wait {
    /// The nanoseconds from its start until the last thing that it depends on began, and at most its duration. They are
    /// negative if that began earlier, and `None` if it depends on nothing.
    pub until: Option<i64>,
    /// Whether all ranks that it may depend on are among the inputs. It is `None` if those ranks are not known.
    pub is_whole: Option<bool>,
}

impl Wait {
    pub fn nanoseconds(self) -> u64 {
        self.until.map_or(0, |until| until.max(0) as u64)
    }
}

/// The messages from one rank to another.
#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub struct Traffic {
    pub count: u64,
    pub bytes: u64,
}

impl Traffic {
    pub fn add(&mut self, other: Self) {
        self.count += other.count;
        self.bytes = self.bytes.saturating_add(other.bytes);
    }
}

/// [`Work`] or [`Call`] records in the order of their starts.
#[derive(Default)]
pub struct ActivityLog(SortedRecords);

impl ActivityLog {
    pub fn cursor(&self) -> Result<ActivityCursor<'_>> {
        Ok(ActivityCursor(RecordCursor::new(&self.0)?))
    }

    #[inline]
    pub fn for_each_work(&self, mut visit: impl FnMut(Work<'_>) -> Result<()>) -> Result<()> {
        self.0.for_each(|key, mut record| visit(Work { times: span_times(key), ..decode(&mut record)? }))
    }

    #[inline]
    pub fn for_each_call(&self, mut visit: impl FnMut(&Call<'_>) -> Result<()>) -> Result<()> {
        self.0.for_each(|key, mut record| visit(&Call { times: span_times(key), ..decode(&mut record)? }))
    }
}

pub struct ActivityCursor<'a>(RecordCursor<'a>);

impl ActivityCursor<'_> {
    /// Returns `None` past the last row.
    #[inline]
    pub fn times(&self) -> Option<Interval> {
        self.0.key().map(span_times)
    }

    #[inline]
    pub fn work(&self) -> Result<Work<'_>> {
        Ok(Work { times: self.times().unwrap_or_default(), ..decode(&mut self.0.body())? })
    }

    #[inline]
    pub fn call(&self) -> Result<(Call<'_>, LaunchedTimes<'_>)> {
        let (times, mut record) = (self.times().unwrap_or_default(), self.0.body());
        Ok((Call { times, ..decode(&mut record)? }, LaunchedTimes { record, call_start: times.start }))
    }

    #[inline]
    pub fn advance(&mut self) -> Result<()> {
        self.0.advance()
    }
}

#[derive(Default)]
pub struct ProcessActivity {
    /// The work of each agent. An agent is usually a GPU, but a copy within the host has a CPU as its agent.
    pub work: Vec<(Agent, ActivityLog)>,
    pub migrations: ActivityLog,
    pub calls: ActivityLog,
    /// The [`ShiftedEvent`]s of each GPU's kernels, and under `None` those of the calls. Their keys begin with their times.
    pub dependencies: BTreeMap<Option<Agent>, SortedRecords>,
    /// What the selected calls sent to each rank, whether or not its receive is among the inputs.
    pub sent: BTreeMap<u32, Traffic>,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
enum LogKind {
    Work(Agent),
    Migrations,
    Calls,
    Dependencies(Option<Agent>),
}

/// Collects the records of all worker threads, and sorts them into a [`ProcessActivity`].
pub struct ActivityRecords {
    records: Sorter<LogKind>,
    sent: Mutex<BTreeMap<u32, Traffic>>,
}

impl ActivityRecords {
    pub fn new(store: &Arc<Store>) -> Self {
        Self { records: Sorter::new(store, STREAM_BLOCK), sent: Mutex::default() }
    }

    pub fn feed<'a>(&'a self, process_plan: &'a ProcessPlan, feed_order: FeedOrder) -> ActivityFeed<'a> {
        ActivityFeed {
            records: self.records.feed(feed_order),
            process_plan,
            sent: HashMap::default(),
            all_sent: &self.sent,
        }
    }

    pub fn finish(self) -> Result<ProcessActivity> {
        let mut activity = ProcessActivity { sent: self.sent.into_inner(), ..ProcessActivity::default() };
        let groups = self.records.into_groups()?;
        let weights = groups.iter().map(|(_, records)| records.bytes()).collect();
        for (group, rows) in heaviest_first(groups, weights, |(group, records)| {
            Ok((group, ActivityLog(records.into_records()?)))
        })? {
            match group {
                LogKind::Work(agent) => activity.work.push((agent, rows)),
                LogKind::Migrations => activity.migrations = rows,
                LogKind::Calls => activity.calls = rows,
                LogKind::Dependencies(agent) => _ = activity.dependencies.insert(agent, rows.0),
            }
        }
        Ok(activity)
    }
}

/// One worker thread's handle for adding to the [`ActivityRecords`].
pub struct ActivityFeed<'a> {
    records: Feed<'a, LogKind>,
    process_plan: &'a ProcessPlan,
    sent: HashMap<u32, Traffic>,
    all_sent: &'a Mutex<BTreeMap<u32, Traffic>>,
}

impl ActivityFeed<'_> {
    #[inline]
    pub fn add_work(&mut self, selected: &SelectedWork<'_>) -> Result<()> {
        let SelectedWork { work, class, times, selection, text, .. } = *selected;
        let Some(activity) = class.activity else { return Ok(()) };
        let (mut channel, mut bytes, mut wait) = ([None; 2], None, None);
        match work {
            WorkRow::Kernel(row) if activity == Activity::Communication => {
                wait = self.add_membership(Some(work.device()), Library::Rccl, row, times)?;
            }
            WorkRow::Kernel(Row { what, .. }) => channel = [what.placement.queue, what.placement.stream],
            WorkRow::Copy(row) => bytes = row.what.bytes,
            WorkRow::HipEvent(_) => {}
        }
        let (label, thread, correlation_id) = (class.label, work.thread(), work.correlation_id());
        let logged_work =
            Work { times, label, text, activity, selection, thread, correlation_id, channel, bytes, wait };
        self.records
            .push(LogKind::Work(work.device()), span_key(times, false), |record| encode(&logged_work, record))
    }

    #[inline]
    pub fn add_region(&mut self, region: &SelectedRegion<'_>) -> Result<()> {
        match region.class {
            class if class.is_instant => Ok(()),
            class if class.activity == Some(Activity::Copy) => self.add_migration(region),
            _ => self.add_call(region),
        }
    }

    fn add_migration(&mut self, region: &SelectedRegion<'_>) -> Result<()> {
        let SelectedRegion { row, class, times, shown, .. } = *region;
        let migration = Work {
            times,
            label: class.label,
            text: None,
            activity: Activity::Copy,
            selection: if shown.is_some() { SelectionResult::Written } else { SelectionResult::Filtered },
            thread: row.thread,
            correlation_id: row.correlation_id,
            channel: [None; 2],
            bytes: row.readings().first().map(|reading| reading.value as u64),
            wait: None,
        };
        self.records.push(LogKind::Migrations, span_key(times, false), |record| encode(&migration, record))
    }

    #[inline]
    fn add_call(&mut self, region: &SelectedRegion<'_>) -> Result<()> {
        let SelectedRegion { row, class, times, shown, launched, links, .. } = *region;
        let is_mpi = class.purpose == Some(RegionGroup::Mpi);
        let is_call = class.kind == RowKind::Call && class.host_content == Content::Calls;
        if !is_call && !is_mpi && launched.is_none() {
            return Ok(());
        }
        let text = match &row.what.title {
            RegionName::Text { text, .. } if is_mpi => Some(text.trim_end()),
            _ => None,
        };
        for event in row.logged().filter(|_| shown.is_some()).into_iter().flat_map(|logged| &logged.events) {
            if let ExchangePart::Send { receiver, bytes, .. } = event.part
                && event.stage.begins()
            {
                self.sent.entry(receiver).or_default().add(Traffic { count: 1, bytes });
            }
        }
        let wait = match row.logged() {
            Some(_) => Some(self.add_links(links, row.start, times)?),
            None if is_mpi => self.add_membership(None, Library::Mpi, row, times)?,
            None => None,
        };
        let Row { thread, correlation_id, .. } = *row;
        let logged = row.logged();
        let call = Call {
            times,
            label: class.label,
            text,
            is_written: shown.is_some(),
            thread,
            correlation_id,
            wait,
            site: logged.map(|logged| logged.site),
            failed_polls: logged
                .and_then(|logged| logged.failed_polls)
                .map(|(count, time_inside)| FailedPolls { count, time_inside }),
            latest_sender: links.and_then(|links| links.latest_sender),
        };
        self.records.push(LogKind::Calls, span_key(times, true), |record| {
            encode(&call, record);
            for (agent, work) in launched.into_iter().flat_map(|launched| launched.extents.iter()) {
                encode(&(agent, work.start.wrapping_sub(times.start), work.duration()), record);
            }
        })
    }

    /// Adds the dependencies of a row that is in a matched collective, and returns its wait.
    fn add_membership<T>(
        &mut self,
        gpu: Option<Agent>,
        library: Library,
        row: &Row<T>,
        times: Interval,
    ) -> Result<Option<Wait>> {
        let membership = self.process_plan.membership(library, row.id, times);
        let Some(member) = membership.filter(|member| member.has_others) else { return Ok(None) };
        let key = DependencyKey { kind: DependencyKind::MatchedMembers, id: member.id.into() };
        let begins = DependencyEvent::Begins(smallvec![Begin { key, dependents: member.selected_members }]);
        let completion =
            Completion { keys: smallvec![key], needed: 1, duration: times.duration(), wait: member.wait_ns };
        for event in [begins, DependencyEvent::Ends(completion)] {
            self.add_event(gpu, row.start, times, event)?;
        }
        Ok(Some(Wait { until: Some(member.wait_ns as i64), is_whole: member.is_whole }))
    }

    /// Adds the dependencies of a logged call, and returns its wait.
    #[inline]
    fn add_links(&mut self, links: Option<&CallLinks>, recorded_start: u64, times: Interval) -> Result<Wait> {
        let Some(CallLinks { begins, awaited, has_unmatched, .. }) = links else {
            return Ok(Wait { until: None, is_whole: Some(true) });
        };
        for together in begins.chunk_by(|one, other| one.1 == other.1) {
            let (event, lead) =
                (DependencyEvent::Begins(together.iter().map(|(begin, _)| *begin).collect()), together[0].1);
            self.add_event(
                None,
                recorded_start.saturating_sub(lead),
                Interval::at(times.start.saturating_sub(lead)),
                event,
            )?;
        }
        let last = awaited.iter().map(|awaited| awaited.began).max();
        let wait = Wait {
            until: last.map(|last| last.min(times.duration() as i64)),
            // A send may have waited for a receiver whose log is missing.
            is_whole: if *has_unmatched { Some(false) } else { last.map(|_| true) },
        };
        if let Some(last) = last {
            // A call that waits for something else may see a receive posted by chance, without needing it.
            let is_needed =
                |awaited: &&Awaited| awaited.key.kind != DependencyKind::Receiver || awaited.began == last;
            let mut keys = SmallVec::from_iter(awaited.iter().filter(is_needed).map(|awaited| awaited.key));
            let needed = keys.len();
            keys.extend(awaited.iter().filter(|awaited| !is_needed(awaited)).map(|awaited| awaited.key));
            let completion =
                Completion { keys, needed, duration: times.duration(), wait: wait.nanoseconds() };
            self.add_event(None, recorded_start, times, DependencyEvent::Ends(completion))?;
        }
        Ok(wait)
    }

    #[inline]
    fn add_event(
        &mut self,
        gpu: Option<Agent>,
        recorded_start: u64,
        times: Interval,
        event: DependencyEvent,
    ) -> Result<()> {
        // At one instant, earlier calls end first, and a call without length begins before it ends.
        let key = match event {
            DependencyEvent::Begins(_) => Key { major: times.start, minor: 0 },
            DependencyEvent::Ends(_) => {
                Key { major: times.end, minor: if times.duration() > 0 { -1 } else { 1 } }
            }
        };
        let matched_start =
            recorded_start.wrapping_add_signed(self.process_plan.matching_clock.shift_at(recorded_start));
        let shifted: ShiftedEvent = (matched_start.wrapping_sub(times.start) as i64, event);
        self.records.push(LogKind::Dependencies(gpu), key, |record| encode(&shifted, record))
    }

    pub fn finish(self) -> Result<()> {
        let mut all_sent = self.all_sent.lock();
        self.sent
            .into_iter()
            .for_each(|(receiver, traffic)| all_sent.entry(receiver).or_default().add(traffic));
        drop(all_sent);
        self.records.finish()
    }
}
