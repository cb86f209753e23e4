//! The GPUs of one budget, side by side. A GPU is known here by its row, which is its position in that budget.

use std::collections::{BTreeMap, BTreeSet};

use crate::analysis::analysed_process::{AnalysedProcess, GpuIndex};
use crate::analysis::budget_parts::MeanParts;
use crate::analysis::findings::evidence::Evidence;
use crate::analysis::job_budget::{JobBudget, SteadyColumn};
use crate::analysis::per_process::{CauseTotal, GpuProfile};
use crate::support::statistics::{lower_median, mean};

/// A cause is compared between GPUs only if some GPU spends this share of a step on it.
const LEAST_COMPARED: f64 = 0.0005;

/// A value for each steady step, and in it for each GPU that has the step.
pub type ByStep = Vec<Vec<Option<f64>>>;

pub struct Peers<'a> {
    pub evidence: &'a Evidence<'a>,
    pub budget: &'a JobBudget,
    pub gpus: Vec<&'a GpuProfile>,
}

impl<'a> Peers<'a> {
    pub fn new(evidence: &'a Evidence<'a>, budget: &'a JobBudget) -> Self {
        Self { evidence, budget, gpus: budget.profiles(evidence.processes).collect() }
    }

    pub fn process(&self, row: usize) -> &'a AnalysedProcess {
        &self.evidence.processes[self.budget.gpus[row].process]
    }

    /// The GPU's position in a replay.
    pub fn position(&self, row: usize) -> usize {
        self.evidence.groups.position(self.budget.gpus[row])
    }

    pub fn indexes(&self, rows: &[usize]) -> Vec<GpuIndex> {
        rows.iter().map(|row| self.budget.gpus[*row]).collect()
    }

    pub fn others(&self, rows: &[usize]) -> Vec<usize> {
        let rows = BTreeSet::from_iter(rows);
        (0..self.gpus.len()).filter(|row| !rows.contains(row)).collect()
    }

    /// A measure of each GPU's mean step.
    pub fn by_gpu(&self, measure: impl Fn(&MeanParts) -> f64) -> Vec<f64> {
        self.gpus.iter().map(|gpu| measure(&gpu.step)).collect()
    }

    /// A measure of the median GPU in each steady step.
    pub fn series(&self, measure: impl Fn(&MeanParts) -> f64 + Copy) -> Vec<f64> {
        self.budget.steady.iter().map(|column| lower_median(column.values(measure))).collect()
    }

    /// The mean over the steps of the largest value that any GPU has.
    pub fn mean_of_most(&self, measure: impl Fn(&MeanParts) -> f64 + Copy) -> f64 {
        mean(self.budget.steady.iter().map(|column| column.values(measure).fold(0.0, f64::max)))
    }

    /// How far a measure lies above that of the median GPU.
    pub fn excess_by_step(&self, measure: impl Fn(&MeanParts) -> f64 + Copy) -> ByStep {
        let excess_in = |column: &SteadyColumn| {
            let usual = lower_median(column.values(measure));
            column.by_gpu.iter().map(|parts| Some(measure(parts.as_ref()?) - usual)).collect()
        };
        self.budget.steady.iter().map(excess_in).collect()
    }

    /// For each key, the mean time that each GPU spends on the causes that have it.
    pub fn times_by<K: Ord + Copy>(&self, key: impl Fn(&CauseTotal) -> Option<K>) -> BTreeMap<K, Vec<f64>> {
        let mut sparse: BTreeMap<K, BTreeMap<usize, f64>> = BTreeMap::new();
        for (row, profile) in self.gpus.iter().enumerate() {
            for (key, total) in profile.causes.iter().filter_map(|total| Some((key(total)?, total))) {
                *sparse.entry(key).or_default().entry(row).or_default() += total.mean;
            }
        }
        sparse
            .retain(|_, times| times.values().any(|time| *time >= LEAST_COMPARED * self.budget.step.total()));
        let dense = |times: BTreeMap<usize, f64>| {
            (0..self.gpus.len()).map(|row| times.get(&row).copied().unwrap_or(0.0)).collect()
        };
        sparse.into_iter().map(|(key, times)| (key, dense(times))).collect()
    }

    /// The waiting in all steady steps of the run that leads back to these GPUs.
    pub fn waiting_caused_by(&self, rows: &[usize]) -> f64 {
        rows.iter().map(|row| self.evidence.groups.traced.caused_by(self.position(*row), |_| true)).sum()
    }

    /// Takes a position among the steady steps.
    pub fn step_name(&self, steady: usize) -> Option<String> {
        let table = self.budget.steps.as_ref()?;
        let first = table.columns[self.budget.steady[steady].column].first;
        Some(table.name(first, first))
    }
}

/// The greatest excess in each step.
pub fn worst_excess(by_step: &ByStep) -> Vec<f64> {
    by_step.iter().map(|step| step.iter().flatten().copied().fold(0.0, f64::max)).collect()
}

/// The mean of the culprits' values, and the median of the others'.
pub fn against_others(values: &[f64], culprits: &[usize]) -> (f64, f64) {
    let culprits = BTreeSet::from_iter(culprits.iter().copied());
    let others = (0..values.len()).filter(|row| !culprits.contains(row));
    (mean(culprits.iter().map(|row| values[*row])), lower_median(others.map(|row| values[row])))
}
