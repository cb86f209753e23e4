//! Groups the processes by run (one execution of the user's program), and works out the time budget of each run's step.

use std::collections::BTreeMap;

use anyhow::Result;

use super::analysed_process::AnalysedProcess;
use super::job_budget::JobBudget;
use super::per_process::ProcessProfile;

/// A run with less than this share of the largest one's work is a test or a helper, and not what the user came for.
const LEAST_SHARE_OF_WORK: f64 = 0.1;

/// A run with its time budget, if it can have one.
pub struct JudgedRun {
    /// Runs count from 1, as in the report.
    pub number: usize,
    /// The indexes of the run's processes that use a GPU. If no input has a GPU, they are the processes with a log of
    /// MPI calls.
    pub processes: Vec<usize>,
    /// This is `None` if no GPU did work, or if it is not known which hosts belong to the run.
    pub budget: Option<JobBudget>,
    /// Whether the run did at least [`LEAST_SHARE_OF_WORK`] of the work of the largest run.
    pub is_large: bool,
}

/// Returns the runs in which a GPU did work, the earliest first. If no GPU did, it returns the runs with a log of MPI
/// calls. `are_told_apart` says whether it is known which hosts belong to which run.
pub fn judge_runs(processes: &[AnalysedProcess], are_told_apart: bool) -> Result<Vec<JudgedRun>> {
    let mut by_run: BTreeMap<usize, Vec<usize>> = BTreeMap::new();
    let has_gpus = processes.iter().any(|process| !process.profile.gpus.is_empty());
    let takes_part =
        |profile: &ProcessProfile| if has_gpus { !profile.gpus.is_empty() } else { profile.mpi.is_some() };
    for (index, process) in processes.iter().enumerate().filter(|(_, process)| takes_part(&process.profile)) {
        by_run.entry(process.run).or_default().push(index);
    }
    // A budget must not mix hosts of different runs. That cannot happen if only one run is selected.
    let can_have_budget = has_gpus && (are_told_apart || by_run.len() == 1);
    let work = |indexes: &Vec<usize>| -> u64 {
        let profiles = indexes.iter().map(|index| &processes[*index].profile);
        match has_gpus {
            true => profiles.flat_map(|profile| &profile.gpus).map(|gpu| gpu.whole.busy()).sum(),
            false => profiles.filter_map(|profile| profile.mpi).map(|mpi| mpi.span).sum(),
        }
    };
    let most_work = by_run.values().map(work).max().unwrap_or(0);
    let judge = |(run, indexes): (usize, Vec<usize>)| {
        Ok(JudgedRun {
            number: run + 1,
            budget: can_have_budget.then(|| JobBudget::of(&indexes, processes)).transpose()?,
            is_large: work(&indexes) as f64 >= LEAST_SHARE_OF_WORK * most_work as f64,
            processes: indexes,
        })
    };
    by_run.into_iter().map(judge).collect()
}
