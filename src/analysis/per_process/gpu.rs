//! What is kept of one GPU of a process.

use std::cmp::Reverse;

use indexmap::IndexMap;
use serde::{Deserialize, Serialize};

use super::cause::CauseTotal;
use super::name_totals::TotalId;
use super::steps::StepRecords;
use crate::analysis::budget_parts::{MeanParts, Parts};
use crate::analysis::grid::Grid;
use crate::model::{AgentInfo, Interval};

/// The share of a bucket that is all of it.
pub const FULL: u8 = u8::MAX;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum StepSource {
    /// It has no steady steps, so the whole of it stands for one.
    None,
    Kernels,
    Ranges,
}

#[derive(Serialize, Deserialize)]
pub struct GpuProfile {
    pub name: String,
    pub number: u64,
    pub device: AgentInfo,
    /// From the first start to the last end of its work, within the selection.
    pub times: Interval,
    /// Of that, without what was not recorded.
    pub whole: Parts,
    pub grid: Grid,
    /// For each bucket, the share of each part.
    pub filled: Vec<Parts<u8>>,

    pub step_source: StepSource,
    /// The selected ones.
    pub steps: StepRecords,
    /// Selected or not.
    pub all_steps: usize,
    pub steady_steps: u64,
    /// All before the first steady step.
    pub start_up: Parts,
    /// The mean steady step, and the same by phase and by cause.
    pub step: MeanParts,
    pub phases: Vec<Phase>,
    /// The largest first.
    pub causes: Vec<CauseTotal>,
    /// Its wait by the rank that came last.
    pub awaited: Vec<(u32, f32)>,
}

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Phase {
    /// `None` for the time outside all phases.
    pub name: Option<TotalId>,
    pub parts: MeanParts,
    pub variance: f64,
}

impl GpuProfile {
    /// Sums all `causes` by phase, and keeps the `most` that take the most time.
    pub(super) fn set_causes(&mut self, mut causes: Vec<CauseTotal>, most: usize) {
        let mut phases: IndexMap<_, Phase> = IndexMap::new();
        for CauseTotal { cause, mean, variance, .. } in &causes {
            let phase =
                phases.entry(cause.phase).or_insert_with(|| Phase { name: cause.phase, ..Phase::default() });
            phase.parts[cause.site.part] += mean;
            phase.variance += variance;
        }
        causes.sort_by_key(|own| Reverse(own.mean as u64));
        causes.truncate(most);
        causes.shrink_to_fit();
        self.phases = phases.into_values().collect();
        self.causes = causes;
    }

    /// About how many nanoseconds of `times` belong to each part.
    pub fn parts_in(&self, times: Interval) -> MeanParts {
        let mut parts = MeanParts::default();
        for index in self.grid.indexes(times) {
            let overlap = self.grid.bucket(index).overlap(times) as f64;
            parts += Parts(self.filled[index].0.map(|share| overlap * f64::from(share) / f64::from(FULL)));
        }
        parts
    }
}
