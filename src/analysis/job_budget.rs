//! The time budget of one run: how the mean steady step of its GPUs divides into compute, communication, copies and
//! idle time, and the standard errors of those times.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use anyhow::Result;

use super::analysed_process::{AnalysedProcess, GpuIndex};
use super::budget_parts::{MeanParts, Part};
use super::devices::devices;
use super::per_process::{GpuProfile, Resolution, Site, StepSource, TotalId};
use super::step_scatter::{Cycle, Sample, error_around_trend};
use super::step_table::StepTable;
use crate::support::sorting::ColdSort;
use crate::support::statistics::{lower_median, mean, median, robust_deviation};

/// A GPU with less than this share of the busiest GPU's work takes no part in the job. A launcher may only have probed
/// it.
const LEAST_WORK: f64 = 0.01;
/// Steps that were inferred from a GPU's kernels are not the job's steps if their length is off by this factor.
pub const OTHER_STEPS_FACTOR: f64 = 1.8;
/// Another run gets other GPUs, or the same GPUs at another temperature. The scatter between this run's GPUs estimates
/// the effect, up to this share of their compute time. A larger scatter means that their work differs.
const MOST_GPU_SCATTER: f64 = 0.015;
/// Work that only some steps have is named if it takes this share of the time.
const LEAST_OCCASIONAL_WORK: f64 = 0.02;

pub struct JobBudget {
    /// The GPUs that the budget averages over, in rank order.
    pub gpus: Vec<GpuIndex>,
    /// How many of the run's GPUs are left out because they take other steps than most, or none, or stand for a rank without a GPU.
    pub with_other_steps: usize,
    /// The users of each physical device.
    pub devices: Vec<Vec<GpuIndex>>,
    /// `None` if the budget is of the whole run.
    pub steps: Option<StepTable>,
    /// The largest number of steady steps that any GPU has.
    pub steady_steps: u64,
    pub step: MeanParts,
    /// The time in steps that are in no budget, divided by the number of steady steps. It could hide a change of that
    /// size.
    pub unjudged: f64,
    /// The steady steps, in order. If there are none, the whole run counts as one step.
    pub steady: Vec<SteadyColumn>,
    cycle: Cycle,
    /// The standard error of the mean step if some work recurs every few steps, like a checkpoint, and otherwise
    /// infinity.
    error_in_cycle: f64,
    gpu_scatter: f64,
}

pub struct SteadyColumn {
    /// An index into the columns of the [`StepTable`].
    pub column: usize,
    pub by_gpu: Vec<Option<MeanParts>>,
}

impl SteadyColumn {
    pub fn values(&self, measure: impl Fn(&MeanParts) -> f64) -> impl Iterator<Item = f64> {
        self.by_gpu.iter().flatten().map(measure)
    }
}

/// A phase or a kernel in the mean steady step.
#[derive(Clone, Copy, Default)]
pub struct MeanTime {
    pub parts: MeanParts,
    variance: f64,
}

impl JobBudget {
    /// Takes all GPUs of a run. Also returns those that are judged, in this budget or in that of another group.
    pub fn of_run(mut gpus: Vec<GpuIndex>, processes: &[AnalysedProcess]) -> Result<(Self, Vec<GpuIndex>)> {
        let devices = devices(gpus.iter().copied(), processes);
        let all = gpus.clone();
        if gpus.iter().any(|gpu| gpu.of(processes).device.is_some()) {
            gpus.retain(|gpu| gpu.of(processes).device.is_some());
        }
        let work = |gpu: &GpuIndex| gpu.of(processes).whole.total() - gpu.of(processes).whole[Part::Idle];
        let most_work = gpus.iter().map(work).max().unwrap_or(0);
        gpus.retain(|gpu| work(gpu) as f64 >= LEAST_WORK * most_work as f64);
        let working = gpus.clone();
        // A rank with little or no work on a GPU, like a master, still gets the budget of its group.
        let stands_for_rank = |gpu: &GpuIndex| {
            let has_working_gpu = working.binary_search_by_key(&gpu.process, |gpu| gpu.process).is_ok();
            gpu.gpu == 0 && !has_working_gpu && processes[gpu.process].rank.is_some()
        };
        let mut judged = Vec::from_iter(
            all.into_iter().filter(|gpu| working.binary_search(gpu).is_ok() || stands_for_rank(gpu)),
        );
        if gpus.iter().any(|gpu| !processes[gpu.process].is_incomplete) {
            [&mut gpus, &mut judged]
                .into_iter()
                .for_each(|gpus| gpus.retain(|gpu| !processes[gpu.process].is_incomplete));
        }
        keep_usual_steps(&mut gpus, processes);

        let most_columns = Resolution::for_job_of(judged.len()).steps;
        let budget = Self::of_peers(gpus, processes, most_columns)?;
        let unjudged_on = |gpu: &GpuIndex| match budget.gpus.binary_search(gpu) {
            Ok(_) => processes[gpu.process].profile.doubts.time_in_steps_without_work,
            Err(_) => gpu.of(processes).whole.total().saturating_sub(gpu.of(processes).start_up.total()),
        };
        let judged_steps: u64 = budget.profiles(processes).map(|gpu| gpu.steady_steps).sum();
        let unjudged = working.iter().map(unjudged_on).sum::<u64>() as f64 / judged_steps.max(1) as f64;
        Ok((Self { unjudged, with_other_steps: judged.len() - budget.gpus.len(), devices, ..budget }, judged))
    }

    /// The GPUs must all have the same kind of steps.
    pub fn of_peers(gpus: Vec<GpuIndex>, processes: &[AnalysedProcess], most_columns: usize) -> Result<Self> {
        let profiles = || gpus.iter().map(|gpu| gpu.of(processes));
        let has_steps = profiles().all(|gpu| gpu.step_source != StepSource::None);
        let steps = has_steps.then(|| StepTable::of(&gpus, processes, most_columns)).transpose()?;
        let mut steady = Vec::from_iter(steps.iter().flat_map(steady_columns));
        if steady.is_empty() {
            steady.push(SteadyColumn { column: 0, by_gpu: profiles().map(|gpu| Some(gpu.step)).collect() });
        }
        let step = MeanParts::from_fn(|part| mean(profiles().map(|gpu| gpu.step[part])));
        let scatter = robust_deviation(profiles().map(|gpu| gpu.step[Part::Compute]));
        let lengths = samples(&steady, MeanParts::total);
        let cycle = Cycle::of(&lengths);
        let error_in_cycle = cycle.standard_error(&lengths).filter(|_| cycle != Cycle::NONE);
        Ok(Self {
            unjudged: 0.0,
            cycle,
            error_in_cycle: error_in_cycle.unwrap_or(f64::INFINITY),
            with_other_steps: 0,
            devices: Vec::new(),
            steps,
            steady_steps: profiles().map(|gpu| gpu.steady_steps).max().unwrap_or(0),
            step,
            steady,
            gpu_scatter: (scatter / step[Part::Compute].max(1.0)).min(MOST_GPU_SCATTER),
            gpus,
        })
    }

    pub fn profiles<'a>(&self, processes: &'a [AnalysedProcess]) -> impl Iterator<Item = &'a GpuProfile> {
        self.gpus.iter().map(|gpu| gpu.of(processes))
    }

    /// How many steady steps there are, or 0 for the budget of a whole run.
    pub fn counted_steps(&self) -> u64 {
        self.steps.as_ref().map_or(0, |_| self.steady_steps)
    }

    /// The median GPU's time before its first steady step.
    pub fn start_up(&self, processes: &[AnalysedProcess]) -> f64 {
        median(self.profiles(processes).map(|gpu| gpu.start_up.total() as f64))
    }

    /// Returns the phases, the longest first. `None` stands for the time outside all phases.
    pub fn phases(&self, processes: &[AnalysedProcess]) -> Vec<(Option<TotalId>, MeanTime)> {
        let all = self.profiles(processes).flat_map(|gpu| &gpu.phases);
        let mut phases =
            Vec::from_iter(self.means(all.map(|phase| (phase.name, phase.parts, phase.variance))));
        phases.cold_sort_by_key(|(_, entry)| Reverse(entry.parts.total() as u64));
        phases
    }

    /// The compute that takes most time among that which few steps have, and how many steps there are for each of those.
    pub fn occasional_work(&self, processes: &[AnalysedProcess]) -> Option<(Site, f64)> {
        let mut by_site: BTreeMap<Site, (f64, u64, u64)> = BTreeMap::new();
        for gpu in self.profiles(processes) {
            for total in gpu.causes.iter().filter(|total| total.cause.site.part == Part::Compute) {
                let (time, steps_with, steps) = by_site.entry(total.cause.site).or_default();
                (*time, *steps_with, *steps) =
                    (*time + total.mean, *steps_with + total.steps, *steps + gpu.steady_steps);
            }
        }
        let least = LEAST_OCCASIONAL_WORK * self.step.total() * self.gpus.len() as f64;
        let is_occasional = |(time, steps_with, steps): &(f64, u64, u64)| {
            *time >= least && 2 * steps_with <= *steps && *steps_with > self.gpus.len() as u64
        };
        let (site, (_, steps_with, steps)) = by_site
            .into_iter()
            .filter(|(_, sums)| is_occasional(sums))
            .max_by(|a, b| a.1.0.total_cmp(&b.1.0))?;
        Some((site, steps as f64 / steps_with as f64))
    }

    /// The compute time of each kernel in the mean steady step.
    pub fn kernels(&self, processes: &[AnalysedProcess]) -> BTreeMap<TotalId, MeanTime> {
        let all = self.profiles(processes).flat_map(|gpu| &gpu.causes);
        self.means(all.filter(|total| total.cause.site.part == Part::Compute).filter_map(|total| {
            let mut parts = MeanParts::default();
            parts[Part::Compute] = total.mean;
            Some((total.cause.site.work?, parts, total.variance))
        }))
    }

    fn means<K: Ord>(&self, items: impl Iterator<Item = (K, MeanParts, f64)>) -> BTreeMap<K, MeanTime> {
        let count = self.gpus.len() as f64;
        let mut entries: BTreeMap<K, MeanTime> = BTreeMap::new();
        for (key, parts, variance) in items {
            let entry = entries.entry(key).or_default();
            entry.parts += MeanParts::from_fn(|part| parts[part] / count);
            entry.variance += variance / count;
        }
        entries
    }

    /// The standard error of a phase's or a kernel's time, as an estimate of what another run would give. It is `None`
    /// for a single step.
    pub fn error_of_mean_time(&self, entry: &MeanTime) -> Option<f64> {
        let step_error = (entry.variance / self.steady_steps.saturating_sub(1).max(1) as f64).sqrt();
        // The variance of a phase or a kernel includes work that recurs every few steps. Without that work, it cannot
        // exceed the variance of the whole step.
        let step_error = step_error.min(self.error_in_cycle);
        (self.steady_steps > 1).then(|| step_error.hypot(self.gpu_scatter * entry.parts[Part::Compute]))
    }

    /// The standard error of a measure of the whole step. Ranks move in step, so only the steps count as samples.
    pub fn error_of(&self, measure: impl Fn(&MeanParts) -> f64 + Copy) -> Option<f64> {
        Some(self.with_gpu_scatter(self.cycle.standard_error(&samples(&self.steady, measure))?, measure))
    }

    /// The standard error of the step around its trend, if it has one. It is valid only for a comparison with a run of
    /// as many steps.
    pub fn error_around_trend(&self) -> Option<f64> {
        let error = error_around_trend(&samples(&self.steady, MeanParts::total))?;
        Some(self.with_gpu_scatter(error, MeanParts::total))
    }

    /// The length of the median step, and its standard error, which stays small despite checkpoints.
    pub fn median_step(&self) -> (f64, Option<f64>) {
        /// For normal values, the median's standard error is this many times the mean's.
        const MEDIAN_AGAINST_MEAN: f64 = 1.25;
        let lengths =
            Vec::from_iter(samples(&self.steady, MeanParts::total).into_iter().map(|(_, length)| length));
        let step_error =
            MEDIAN_AGAINST_MEAN * robust_deviation(lengths.iter().copied()) / (lengths.len() as f64).sqrt();
        let error = (lengths.len() > 2).then(|| self.with_gpu_scatter(step_error, MeanParts::total));
        (median(lengths), error)
    }

    /// A slower GPU computes for longer, and makes the others wait for longer.
    fn with_gpu_scatter(&self, error: f64, measure: impl Fn(&MeanParts) -> f64) -> f64 {
        let scatter = self.gpu_scatter * self.step[Part::Compute];
        let moved =
            MeanParts::from_fn(|part| if matches!(part, Part::Compute | Part::Wait) { scatter } else { 0.0 });
        error.hypot(measure(&moved).min(scatter))
    }
}

fn samples(steady: &[SteadyColumn], measure: impl Fn(&MeanParts) -> f64 + Copy) -> Vec<Sample> {
    steady.iter().map(|steady| (steady.column, mean(steady.values(measure)))).collect()
}

fn steady_columns(table: &StepTable) -> impl Iterator<Item = SteadyColumn> {
    let column = |column: usize| {
        let by_gpu =
            table.cells.iter().map(|row| row[column].filter(|cell| cell.is_steady).map(|cell| cell.mean()));
        SteadyColumn { column, by_gpu: by_gpu.collect() }
    };
    (0..table.columns.len()).map(column).filter(|steady| steady.by_gpu.iter().any(Option::is_some))
}

/// Where a GPU's steps come from, with the key of the ranges that mark them.
pub fn kind_of_steps(gpu: GpuIndex, processes: &[AnalysedProcess]) -> (StepSource, Option<&String>) {
    let source = gpu.of(processes).step_source;
    let family = processes[gpu.process].profile.step_family.as_ref().filter(|_| source == StepSource::Ranges);
    (source, family.map(|family| &family.key))
}

/// Keeps the GPUs with the kind of steps that most have.
fn keep_usual_steps(gpus: &mut Vec<GpuIndex>, processes: &[AnalysedProcess]) {
    let kind = |gpu: &GpuIndex| kind_of_steps(*gpu, processes);
    let mut votes: BTreeMap<_, usize> = BTreeMap::new();
    gpus.iter().for_each(|gpu| *votes.entry(kind(gpu)).or_default() += 1);
    let Some((usual, _)) = votes.into_iter().max_by_key(|(_, votes)| *votes) else { return };
    gpus.retain(|gpu| kind(gpu) == usual);
    if usual.0 == StepSource::Repetition {
        let length = |gpu: &GpuIndex| gpu.of(processes).step.total();
        let usual = lower_median(gpus.iter().map(length));
        gpus.retain(|gpu| (usual / OTHER_STEPS_FACTOR..=usual * OTHER_STEPS_FACTOR).contains(&length(gpu)));
    }
}
