//! Groups the processes by run (one execution of the user's program), and works out the time budget of each run's step.

use std::collections::BTreeMap;
use std::sync::Arc;

use anyhow::Result;

use super::analysed_process::{AnalysedProcess, GpuIndex};
use super::efficiency::Efficiency;
use super::groups::Groups;
use super::job_budget::JobBudget;
use super::per_process::{GpuProfile, ProcessProfile};

/// A run with less than this share of the largest one's work is a test or a helper, and not what the user came for.
const LEAST_SHARE_OF_WORK: f64 = 0.1;

/// A run with its time budget, if it can have one.
pub struct JudgedRun {
    /// Runs count from 1, as in the report.
    pub number: usize,
    /// The indexes of the run's processes that use a GPU or have a log of MPI calls.
    pub processes: Vec<usize>,
    /// This is `None` if no time of a rank is selected, or if it is not known which hosts belong to the run.
    pub budget: Option<Arc<JobBudget>>,
    /// There are none without a budget.
    pub groups: Groups,
    /// It is worked out with the findings.
    pub efficiency: Option<Efficiency>,
    /// Whether the run did at least [`LEAST_SHARE_OF_WORK`] of the work of the largest run.
    pub is_large: bool,
}

/// Returns the runs in which a GPU did work or MPI's calls were logged, the earliest first. `are_told_apart` says whether
/// it is known which hosts belong to which run.
pub fn judge_runs(processes: &[AnalysedProcess], are_told_apart: bool) -> Result<Vec<JudgedRun>> {
    let mut by_run: BTreeMap<usize, Vec<usize>> = BTreeMap::new();
    let takes_part = |profile: &ProcessProfile| !profile.gpus.is_empty() || profile.mpi.is_some();
    for (index, process) in processes.iter().enumerate().filter(|(_, process)| takes_part(&process.profile)) {
        by_run.entry(process.run).or_default().push(index);
    }
    // A budget must not mix hosts of different runs. That cannot happen if only one run is selected.
    let can_have_budget = are_told_apart || by_run.len() == 1;
    let gpus_of = |indexes: &[usize]| {
        let of_process = |&process: &usize| {
            (0..processes[process].profile.gpus.len()).map(move |gpu| GpuIndex { process, gpu })
        };
        Vec::from_iter(indexes.iter().flat_map(of_process))
    };
    let work = |indexes: &Vec<usize>| -> u64 {
        let work_of =
            |gpu: &GpuProfile| if gpu.device.is_some() { gpu.whole.busy() } else { gpu.whole.total() };
        gpus_of(indexes).iter().map(|gpu| work_of(gpu.of(processes))).sum()
    };
    let most_work = by_run.values().map(work).max().unwrap_or(0);
    let judge = |(run, indexes): (usize, Vec<usize>)| {
        let (gpus, mut budget, mut groups) = (gpus_of(&indexes), None, Groups::default());
        if can_have_budget && !gpus.is_empty() {
            let (whole, judged) = JobBudget::of_run(gpus, processes)?;
            groups = Groups::of(judged, budget.insert(Arc::new(whole)), processes)?;
        }
        Ok(JudgedRun {
            number: run + 1,
            budget,
            groups,
            efficiency: None,
            is_large: work(&indexes) as f64 >= LEAST_SHARE_OF_WORK * most_work as f64,
            processes: indexes,
        })
    };
    by_run.into_iter().map(judge).collect()
}
