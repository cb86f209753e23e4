//! The profile of one GPU of a process: its steps, and where its time went.

use std::cmp::Reverse;

use indexmap::IndexMap;
use serde::{Deserialize, Serialize};

use super::cause::CauseTotal;
use super::name_totals::TotalId;
use super::steps::StepRecords;
use crate::analysis::budget_parts::{MeanParts, Parts};
use crate::analysis::grid::Grid;
use crate::model::{AgentInfo, Interval};
use crate::support::sorting::ColdSort;
use crate::support::spill::KeptRecords;

/// The value of a share that fills its whole bucket.
pub const FULL: u8 = u8::MAX;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum StepSource {
    /// The GPU has no steady steps, so its whole time stands for one step.
    None,
    /// The steps were found in the repetition of the kernels and MPI calls.
    Repetition,
    Ranges,
}

/// A rank that has a log of its MPI calls and no GPU gets one of these too, in which its time outside MPI is the compute.
#[derive(Serialize, Deserialize)]
pub struct GpuProfile {
    pub name: String,
    pub number: u64,
    /// `None` for a rank without a GPU.
    pub device: Option<AgentInfo>,
    /// The time from the first start to the last end of the GPU's work, within the selection.
    pub times: Interval,
    /// The parts of `times`, without the time that was not recorded.
    pub whole: Parts,
    pub grid: Grid,
    /// The share of each part in each bucket of `grid`.
    pub filled: Vec<Parts<u8>>,

    pub step_source: StepSource,
    /// The selected steps.
    pub steps: StepRecords,
    /// How many steps there are, selected or not.
    pub all_steps: usize,
    pub steady_steps: u64,
    /// The time before the first steady step.
    pub start_up: Parts,
    /// The mean steady step. `phases` and `causes` divide the same time.
    pub step: MeanParts,
    pub phases: Vec<Phase>,
    /// The causes, the longest first.
    pub causes: Vec<CauseTotal>,
    /// The [`ReplayRecord`](super::ReplayRecord)s.
    pub replay: KeptRecords,
    /// Whether any steady step depends on another GPU, or another GPU on it.
    pub has_dependencies: bool,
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
        causes.cold_sort_by_key(|total| Reverse(total.mean as u64));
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
