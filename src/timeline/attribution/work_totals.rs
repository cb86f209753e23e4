//! The sum of some kernels and copies.

use serde::{Deserialize, Serialize};
use smallvec::SmallVec;

use crate::model::{Activity, Agent, Extent, Interval};

/// The times are sums of durations, so work that overlaps counts in full.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct WorkTotals {
    pub count: u64,
    pub compute_ns: u64,
    pub communication_ns: u64,
    pub copy_ns: u64,
    pub by_agent: AgentExtents,
    /// The time of all work, including what the selection leaves out.
    pub unfiltered_ns: u64,
}

/// The interval from the first start to the last end on each GPU.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct AgentExtents(SmallVec<[(Agent, Extent); 1]>);

impl AgentExtents {
    #[inline]
    pub fn iter(&self) -> impl Iterator<Item = (Agent, Interval)> {
        self.0.iter().filter_map(|(agent, extent)| Some((*agent, extent.get()?)))
    }

    #[inline]
    pub fn on(&mut self, agent: Agent) -> &mut Extent {
        let position = self.0.iter().position(|(known, _)| *known == agent).unwrap_or_else(|| {
            self.0.push((agent, Extent::default()));
            self.0.len() - 1
        });
        &mut self.0[position].1
    }
}

impl WorkTotals {
    #[inline]
    pub fn add(&mut self, agent: Agent, activity: Activity, times: Interval) {
        let sum = match activity {
            Activity::Compute => &mut self.compute_ns,
            Activity::Communication => &mut self.communication_ns,
            Activity::Copy => &mut self.copy_ns,
        };
        *sum = sum.saturating_add(times.duration());
        self.count += 1;
        self.by_agent.on(agent).cover(times);
    }

    #[inline]
    pub fn merge(&mut self, other: &Self) {
        self.count += other.count;
        self.compute_ns = self.compute_ns.saturating_add(other.compute_ns);
        self.communication_ns = self.communication_ns.saturating_add(other.communication_ns);
        self.copy_ns = self.copy_ns.saturating_add(other.copy_ns);
        self.unfiltered_ns = self.unfiltered_ns.saturating_add(other.unfiltered_ns);
        for (agent, times) in other.by_agent.iter() {
            self.by_agent.on(agent).cover(times);
        }
    }

    /// The interval from the first start to the last end on any GPU.
    #[inline]
    pub fn times(&self) -> Option<Interval> {
        self.by_agent.iter().map(|(_, times)| times).collect::<Extent>().get()
    }

    #[inline]
    pub fn is_empty(&self) -> bool {
        self.count == 0 && self.unfiltered_ns == 0
    }
}
