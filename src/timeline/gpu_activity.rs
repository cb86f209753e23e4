//! When each GPU was busy, and with what, whichever tracks its work is on.

use std::sync::Arc;

use anyhow::Result;
use parking_lot::Mutex;

use super::span::{span_key, span_times};
use crate::model::Activity;
use crate::model::{AgentId, Extent, Interval};
use crate::support::id::Id;
use crate::support::spill::{Feed, FeedOrder, Run, STREAM_BLOCK, Sorter, Store, decode, encode};

/// One GPU's kernels and copies, in the order of their starts.
pub struct GpuActivity {
    pub agent: AgentId,
    /// Of those that are written.
    pub written: Extent,
    /// Also of those that only their category or their length keeps out of the trace.
    pub(super) all: Extent,
    records: Run,
}

impl GpuActivity {
    /// Visits those that are written.
    pub fn for_each(&self, mut visit: impl FnMut(Interval, Activity) -> Result<()>) -> Result<()> {
        self.for_each_of_all(
            |times, activity, is_written| if is_written { visit(times, activity) } else { Ok(()) },
        )
    }

    pub(super) fn for_each_of_all(
        &self,
        mut visit: impl FnMut(Interval, Activity, bool) -> Result<()>,
    ) -> Result<()> {
        self.records.for_each(|key, mut record| {
            let (activity, is_written) = decode(&mut record)?;
            visit(span_times(key), activity, is_written)
        })
    }
}

/// For each agent, the extents of its written work and of all its work.
type Extents = Vec<[Extent; 2]>;

pub struct Activities {
    records: Sorter<AgentId>,
    extents: Mutex<Extents>,
}

impl Activities {
    pub fn new(store: &Arc<Store>, agents: usize) -> Self {
        Self {
            records: Sorter::new(store, STREAM_BLOCK),
            extents: Mutex::new(vec![Default::default(); agents]),
        }
    }

    pub fn feed(&self, feed_order: FeedOrder) -> ActivitiesFeed<'_> {
        let extents = vec![Default::default(); self.extents.lock().len()];
        ActivitiesFeed { activities: self, records: self.records.feed(feed_order), extents }
    }

    pub fn finish(self) -> Result<Vec<GpuActivity>> {
        let extents = self.extents.into_inner();
        let mut gpus = Vec::new();
        for (agent, records) in self.records.into_groups()? {
            let [written, all] = extents[agent.index()];
            gpus.push(GpuActivity { agent, written, all, records: records.into_run()? });
        }
        Ok(gpus)
    }
}

pub struct ActivitiesFeed<'a> {
    activities: &'a Activities,
    records: Feed<'a, AgentId>,
    extents: Extents,
}

impl ActivitiesFeed<'_> {
    #[inline]
    pub fn push(
        &mut self,
        agent: AgentId,
        times: Interval,
        activity: Activity,
        is_written: bool,
    ) -> Result<()> {
        let [written, all] = &mut self.extents[agent.index()];
        all.cover(times);
        if is_written {
            written.cover(times);
        }
        self.records.push(agent, span_key(times, false), |record| encode(&(activity, is_written), record))
    }

    pub fn finish(self) -> Result<()> {
        for (total, own) in
            self.activities.extents.lock().as_flattened_mut().iter_mut().zip(self.extents.as_flattened())
        {
            total.merge(*own);
        }
        self.records.finish()
    }
}
