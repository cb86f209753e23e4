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
    /// From the first start to the last end on each GPU.
    pub by_agent: SmallVec<[(Agent, Extent); 1]>,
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
        self.on(agent).cover(times);
    }

    #[inline]
    pub fn merge(&mut self, other: &Self) {
        self.count += other.count;
        self.compute_ns = self.compute_ns.saturating_add(other.compute_ns);
        self.communication_ns = self.communication_ns.saturating_add(other.communication_ns);
        self.copy_ns = self.copy_ns.saturating_add(other.copy_ns);
        for (agent, extent) in &other.by_agent {
            self.on(*agent).merge(*extent);
        }
    }

    /// From the first start to the last end on any GPU.
    #[inline]
    pub fn times(&self) -> Option<Interval> {
        self.by_agent.iter().filter_map(|(_, extent)| extent.get()).collect::<Extent>().get()
    }

    #[inline]
    fn on(&mut self, agent: Agent) -> &mut Extent {
        let position = self.by_agent.iter().position(|(own, _)| *own == agent).unwrap_or_else(|| {
            self.by_agent.push((agent, Extent::default()));
            self.by_agent.len() - 1
        });
        &mut self.by_agent[position].1
    }
}
