//! What each GPU and the host did, in time order and whichever tracks it is on.
//!
//! It includes what the selection keeps out of a trace, since the gaps that a filter leaves were not idle time.

use std::sync::Arc;

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::attribution::{AgentExtents, SelectionResult};
use super::label::LabelId;
use super::settings::Membership;
use super::span::{span_key, span_times};
use crate::model::{Activity, Agent, Interval, Thread};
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
    /// What it is called, if its label has no name.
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
    pub is_written: bool,
    pub thread: Thread,
    pub correlation_id: u64,
    pub wait: Option<Wait>,
}

/// The times of the work that a call launched, on each GPU. They are decoded only on request.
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

/// How long an operation had to wait for the last of its members.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Wait {
    pub nanoseconds: u64,
    /// Whether all members are among the inputs, where their number is known.
    pub is_whole: Option<bool>,
    pub last_rank: Option<u32>,
}

impl Wait {
    pub(super) fn of(membership: Membership) -> Option<Self> {
        let Membership { wait_ns, is_whole, last_rank, has_others, .. } = membership;
        has_others.then_some(Self { nanoseconds: wait_ns, is_whole, last_rank })
    }
}

/// In the order of their starts.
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
    /// `None` past the last row.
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
    /// By the agent that it keeps busy, which for a copy within the host is no GPU.
    pub work: Vec<(Agent, ActivityLog)>,
    pub migrations: ActivityLog,
    pub calls: ActivityLog,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
enum Group {
    Work(Agent),
    Migrations,
    Calls,
}

pub struct ActivityRecords(Sorter<Group>);

impl ActivityRecords {
    pub fn new(store: &Arc<Store>) -> Self {
        Self(Sorter::new(store, STREAM_BLOCK))
    }

    pub fn feed(&self, feed_order: FeedOrder) -> ActivityFeed<'_> {
        ActivityFeed(self.0.feed(feed_order))
    }

    pub fn finish(self) -> Result<ProcessActivity> {
        let mut activity = ProcessActivity::default();
        let groups = self.0.into_groups()?;
        let weights = groups.iter().map(|(_, records)| records.bytes()).collect();
        for (group, rows) in heaviest_first(groups, weights, |(group, records)| {
            Ok((group, ActivityLog(records.into_records()?)))
        })? {
            match group {
                Group::Work(agent) => activity.work.push((agent, rows)),
                Group::Migrations => activity.migrations = rows,
                Group::Calls => activity.calls = rows,
            }
        }
        Ok(activity)
    }
}

pub struct ActivityFeed<'a>(Feed<'a, Group>);

impl ActivityFeed<'_> {
    #[inline]
    pub fn work(&mut self, agent: Agent, work: &Work<'_>) -> Result<()> {
        self.0.push(Group::Work(agent), span_key(work.times, false), |record| encode(work, record))
    }

    pub fn migration(&mut self, work: &Work<'_>) -> Result<()> {
        self.0.push(Group::Migrations, span_key(work.times, false), |record| encode(work, record))
    }

    #[inline]
    pub fn call(&mut self, call: &Call<'_>, launched: Option<&AgentExtents>) -> Result<()> {
        self.0.push(Group::Calls, span_key(call.times, true), |record| {
            encode(call, record);
            for (agent, work) in launched.into_iter().flat_map(AgentExtents::iter) {
                encode(&(agent, work.start.wrapping_sub(call.times.start), work.duration()), record);
            }
        })
    }

    pub fn finish(self) -> Result<()> {
        self.0.finish()
    }
}
