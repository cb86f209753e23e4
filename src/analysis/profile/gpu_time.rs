//! Divides a GPU's time as TraceLens does.
//!
//! From the first start to the last end of its work, compute is the union of the kernels that are not RCCL's.
//! Exposed communication is RCCL's time outside that, exposed copy is copy time outside both, and the rest is idle.

use anyhow::Result;
use serde::{Deserialize, Serialize};

use crate::analysis::grid::Grid;
use crate::model::Activity;
use crate::model::AgentIndex;
use crate::model::{Interval, Inventory};
use crate::support::id::Id;
use crate::timeline::GpuActivity;

/// Enough to tell a gap that stands out from the longest of many like it.
const GAPS_KEPT: usize = 8;
/// The share of a bucket that is all of it.
pub const FULL: u8 = u8::MAX;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct GpuTime {
    pub name: String,
    pub number: u64,
    pub times: Interval,
    pub compute: u64,
    pub exposed_communication: u64,
    pub exposed_copy: u64,
    pub idle: u64,
    pub grid: Grid,
    /// For each bucket, the shares that are filled by compute, by that and communication, and by all work.
    pub filled: Vec<[u8; 3]>,
    /// The longest first.
    pub gaps: Vec<Interval>,
}

/// The union of intervals that come in order of start.
struct Union {
    until: u64,
    by_bucket: Vec<u64>,
}

impl Union {
    #[inline]
    fn add(&mut self, times: Interval, grid: &Grid) {
        if times.end > self.until {
            grid.spread(Interval { start: times.start.max(self.until), end: times.end }, &mut self.by_bucket);
            self.until = times.end;
        }
    }

    fn length(&self) -> u64 {
        self.by_bucket.iter().sum()
    }
}

impl GpuTime {
    /// `None` if none of its work is selected.
    pub fn of(
        gpu: &GpuActivity,
        inventory: &Inventory,
        agent_index: AgentIndex,
        buckets: usize,
    ) -> Result<Option<Self>> {
        let Some(span) = gpu.written.get() else { return Ok(None) };
        let agent = &inventory.agents[gpu.agent.index()];
        let grid = Grid::covering(span, buckets);
        let union = || Union { until: span.start, by_bucket: vec![0; grid.buckets] };
        let mut compute = union();
        let mut kernels = union();
        let mut busy = union();
        let mut gaps = Vec::new();
        gpu.for_each(|times, activity| {
            if times.start > busy.until {
                keep_if_long(Interval { start: busy.until, end: times.start }, &mut gaps);
            }
            busy.add(times, &grid);
            if activity != Activity::Copy {
                kernels.add(times, &grid);
            }
            if activity == Activity::Compute {
                compute.add(times, &grid);
            }
            Ok(())
        })?;

        let share = |time: u64| (time as f64 / grid.width() as f64 * f64::from(FULL)).round() as u8;
        let filled = |bucket: usize| [&compute, &kernels, &busy].map(|union| share(union.by_bucket[bucket]));
        Ok(Some(Self {
            name: agent.name(agent_index),
            number: agent.number(agent_index),
            times: span,
            compute: compute.length(),
            exposed_communication: kernels.length() - compute.length(),
            exposed_copy: busy.length() - kernels.length(),
            idle: span.duration() - busy.length(),
            grid,
            filled: (0..grid.buckets).map(filled).collect(),
            gaps,
        }))
    }

    /// About how many nanoseconds of `times` are filled by compute, by that and communication, and by all work.
    pub fn filled_in(&self, times: Interval) -> [f64; 3] {
        let mut sums = [0.0; 3];
        for index in self.grid.indexes(times) {
            let overlap = self.grid.bucket(index).overlap(times) as f64;
            for (sum, share) in sums.iter_mut().zip(self.filled[index]) {
                *sum += overlap * f64::from(share) / f64::from(FULL);
            }
        }
        sums
    }
}

#[inline]
fn keep_if_long(gap: Interval, longest: &mut Vec<Interval>) {
    if longest.get(GAPS_KEPT - 1).is_none_or(|shortest| gap.duration() > shortest.duration()) {
        longest.insert(longest.partition_point(|other| other.duration() >= gap.duration()), gap);
        longest.truncate(GAPS_KEPT);
    }
}
