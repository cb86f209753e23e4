//! The runs that the inputs hold, each with its budget.

use std::collections::BTreeMap;

use anyhow::Result;

use super::analysed_process::AnalysedProcess;
use super::job_budget::JobBudget;
use super::per_process::ProcessProfile;

/// A run with less than this share of the largest one's work is a test or a helper, and not what the user came for.
const LEAST_WORK: f64 = 0.1;

pub struct JudgedRun {
    /// Runs count from 1, as in the report.
    pub number: usize,
    /// The indexes of its processes that use a GPU. In inputs without GPUs, they are those with a log.
    pub processes: Vec<usize>,
    /// `None` without GPUs, or if it is not known which hosts belong together.
    pub budget: Option<JobBudget>,
    pub is_large: bool,
}

/// The runs in which a GPU did work, or without any the runs that were logged. The earliest comes first.
pub fn judge_runs(processes: &[AnalysedProcess], are_told_apart: bool) -> Result<Vec<JudgedRun>> {
    let mut by_run: BTreeMap<usize, Vec<usize>> = BTreeMap::new();
    let has_gpus = processes.iter().any(|process| !process.profile.gpus.is_empty());
    let counts =
        |profile: &ProcessProfile| if has_gpus { !profile.gpus.is_empty() } else { profile.mpi.is_some() };
    for (index, process) in processes.iter().enumerate().filter(|(_, process)| counts(&process.profile)) {
        by_run.entry(process.run).or_default().push(index);
    }
    // A selection that keeps one host's share of one run leaves nothing to mix up.
    let can_be_judged = has_gpus && (are_told_apart || by_run.len() == 1);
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
            budget: can_be_judged.then(|| JobBudget::of(&indexes, processes)).transpose()?,
            is_large: work(&indexes) as f64 >= LEAST_WORK * most_work as f64,
            processes: indexes,
        })
    };
    by_run.into_iter().map(judge).collect()
}
