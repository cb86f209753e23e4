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

use super::attribution::SelectionResult;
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
    Feed, FeedOrder, RecordCursor, STREAM_BLOCK, SortedRecords, Sorter, Store, decode, encode,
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

/// How long a rank waited in an RCCL or MPI collective for the last rank to arrive.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Wait {
    pub nanoseconds: u64,
    /// Whether all ranks of the collective are among the inputs. It is `None` if their number is not known.
    pub is_whole: Option<bool>,
    /// The rank that arrived last.
    pub last_rank: Option<u32>,
}

/// The messages from one rank to another.
#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub struct Traffic {
    pub count: u64,
    pub bytes: u64,
}

impl Traffic {
    fn add(&mut self, other: Self) {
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
    /// What the selected calls sent to each rank, whether or not its receive is among the inputs.
    pub sent: BTreeMap<u32, Traffic>,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
enum LogKind {
    Work(Agent),
    Migrations,
    Calls,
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
                wait = self.wait(Library::Rccl, row.id, times);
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
        let wait = match links.and_then(|links| links.collective) {
            Some(collective) => collective.wait_within(times).map(|nanoseconds| Wait {
                nanoseconds,
                is_whole: Some(true),
                last_rank: collective.last_rank,
            }),
            None if is_mpi => self.wait(Library::Mpi, row.id, times),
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
        };
        self.records.push(LogKind::Calls, span_key(times, true), |record| {
            encode(&call, record);
            for (agent, work) in launched.into_iter().flat_map(|launched| launched.extents.iter()) {
                encode(&(agent, work.start.wrapping_sub(times.start), work.duration()), record);
            }
        })
    }

    fn wait(&self, library: Library, row_id: u64, times: Interval) -> Option<Wait> {
        let member =
            self.process_plan.membership(library, row_id, times).filter(|member| member.has_others)?;
        Some(Wait { nanoseconds: member.wait_ns, is_whole: member.is_whole, last_rank: member.last_rank })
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
