//! The data in which findings are looked for. A GPU is known here by its position in the run's time budget.

use std::cell::OnceCell;
use std::collections::BTreeMap;

use foldhash::HashMap;

use super::change::Change;
use super::finding::{Finding, FindingKind};
use crate::analysis::analysed_process::AnalysedProcess;
use crate::analysis::budget_parts::MeanParts;
use crate::analysis::job_budget::JobBudget;
use crate::analysis::per_process::{CauseTotal, GpuProfile, JobTotals, TotalId};
use crate::analysis::suggested_commands::Cut;
use crate::model::Interval;
use crate::support::statistics::{lower_median, mean};

/// A cost below this share of a step is not worth a finding.
const LEAST_SHARE: f64 = 0.05;
/// A finding's trace shows at most this many processes.
const MOST_IN_A_CUT: usize = 4;
/// A cause is compared between GPUs only if some GPU spends this share of a step on it.
const LEAST_COMPARED: f64 = 0.0005;
/// A step with this many times the mean is where a loss happens. Otherwise any step shows it.
const OUTSTANDING: f64 = 2.0;

pub struct Evidence<'a> {
    pub processes: &'a [AnalysedProcess],
    pub totals: &'a JobTotals,
    pub budget: &'a JobBudget,
    /// Whether the inputs hold other runs, whose steps have the same names.
    pub has_other_runs: bool,
    pub(super) gpus: Vec<&'a GpuProfile>,
    pub(super) short_names: OnceCell<HashMap<TotalId, String>>,
}

/// What a finding's cut should show.
pub(super) struct Focus<'a> {
    /// The finding's measure in each steady step.
    pub series: &'a [f64],
    /// `None` picks the GPU that has the most local time in the chosen step.
    pub gpu: Option<usize>,
    /// Whether the loss lies within the ranges of the steps, and not between them.
    pub is_in_steps: bool,
}

impl<'a> Evidence<'a> {
    pub fn new(
        processes: &'a [AnalysedProcess],
        totals: &'a JobTotals,
        budget: &'a JobBudget,
        has_other_runs: bool,
    ) -> Self {
        let gpus = budget.profiles(processes).collect();
        Self { processes, totals, budget, has_other_runs, gpus, short_names: OnceCell::new() }
    }

    pub(super) fn process(&self, gpu: usize) -> &AnalysedProcess {
        &self.processes[self.budget.gpus[gpu].process]
    }

    /// The least cost that is worth a finding.
    pub(super) fn least_cost(&self) -> f64 {
        (LEAST_SHARE * self.budget.step.total()).max(1.0)
    }

    /// A measure of the median GPU in each steady step.
    pub(super) fn series(&self, measure: impl Fn(&MeanParts) -> f64 + Copy) -> Vec<f64> {
        self.budget.steady.iter().map(|column| lower_median(column.values(measure))).collect()
    }

    /// For each key, the mean time that each GPU spends on the causes that have it.
    pub(super) fn times_by<K: Ord + Copy>(
        &self,
        key: impl Fn(&CauseTotal) -> Option<K>,
    ) -> BTreeMap<K, Vec<f64>> {
        let mut sparse: BTreeMap<K, BTreeMap<usize, f64>> = BTreeMap::new();
        for (gpu, profile) in self.gpus.iter().enumerate() {
            for (key, total) in profile.causes.iter().filter_map(|total| Some((key(total)?, total))) {
                *sparse.entry(key).or_default().entry(gpu).or_default() += total.mean;
            }
        }
        sparse
            .retain(|_, times| times.values().any(|time| *time >= LEAST_COMPARED * self.budget.step.total()));
        let dense = |times: BTreeMap<usize, f64>| {
            (0..self.gpus.len()).map(|gpu| times.get(&gpu).copied().unwrap_or(0.0)).collect()
        };
        sparse.into_iter().map(|(key, times)| (key, dense(times))).collect()
    }

    /// Takes a position among the steady steps.
    pub(super) fn step_name(&self, steady: usize) -> Option<String> {
        let table = self.budget.steps.as_ref()?;
        let first = table.columns[self.budget.steady[steady].column].first;
        Some(table.name(first, first))
    }

    /// A finding that blames nobody. It has a `since` if its series steps up.
    pub(super) fn finding(&self, kind: FindingKind, cost: f64, text: String, focus: Focus<'_>) -> Finding {
        let Focus { series, gpu, is_in_steps } = focus;
        let onset = Change::of(series)
            .filter(|change| !change.is_gradual && change.cost >= cost / 4.0)
            .map(|change| change.at);
        let worst = (0..series.len()).max_by(|a, b| series[*a].total_cmp(&series[*b])).unwrap_or(0);
        let usual = mean(series.iter().copied());
        let is_uneven = series[worst] > OUTSTANDING * usual || kind == FindingKind::Trend;
        let steady = onset.unwrap_or(if is_uneven { worst } else { series.len() / 2 });
        let by_gpu = &self.budget.steady[steady].by_gpu;
        let local_time = |gpu: &usize| by_gpu[*gpu].map_or(0, |parts| parts.local() as u64);
        let gpu = gpu.or((0..self.gpus.len()).max_by_key(local_time)).unwrap_or(0);
        let since = onset.and_then(|onset| self.step_name(onset));
        Finding {
            kind,
            cost,
            text: format!("About {}{}: {text}", self.per_step(cost), self.since_clause(since.as_deref())),
            culprits: Vec::new(),
            since,
            range: self.step_name(steady),
            cut: self.cut(gpu, Some(self.budget.steady[steady].column), is_in_steps),
        }
    }

    /// A few processes around that of `gpu`, for the steps around a column of the table.
    pub(super) fn cut(&self, gpu: usize, column: Option<usize>, is_in_steps: bool) -> Cut {
        let first = gpu.saturating_sub(MOST_IN_A_CUT / 2).min(self.gpus.len().saturating_sub(MOST_IN_A_CUT));
        let gpus = first..self.gpus.len().min(first + MOST_IN_A_CUT);
        let mut processes = Vec::from_iter(gpus.clone().map(|gpu| self.budget.gpus[gpu].process));
        processes.dedup();
        let whole = gpus.clone().map(|gpu| self.gpus[gpu].times).reduce(Interval::hull).unwrap_or_default();
        let Some((table, column)) = self.budget.steps.as_ref().zip(column) else {
            return Cut { processes, times: whole, range: None };
        };
        let is_grouped = table.columns[column].first != table.columns[column].last;
        let reach = usize::from(!is_grouped);
        let columns = column.saturating_sub(reach)..=(column + reach).min(table.columns.len() - 1);
        let cells = table.cells[gpus].iter().flat_map(|row| &row[columns.clone()]).flatten();
        let is_nameable = is_in_steps && table.is_nameable() && !self.has_other_runs;
        Cut {
            processes,
            times: cells.map(|cell| cell.times).reduce(Interval::hull).unwrap_or(whole),
            range: is_nameable.then(|| {
                table.name(table.columns[*columns.start()].first, table.columns[*columns.end()].last)
            }),
        }
    }

    /// Whether most of the time of the causes that are relevant lies within the ranges of the steps.
    pub(super) fn is_in_steps(&self, gpus: &[usize], is_relevant: impl Fn(&CauseTotal) -> bool) -> bool {
        let causes = gpus.iter().flat_map(|gpu| &self.gpus[*gpu].causes).filter(|total| is_relevant(total));
        causes.map(|total| if total.cause.is_in_step { total.mean } else { -total.mean }).sum::<f64>() >= 0.0
    }
}
