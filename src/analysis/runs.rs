//! The runs that the inputs hold, each with its budget.

use std::collections::BTreeMap;

use anyhow::Result;

use super::analysed_process::AnalysedProcess;
use super::job_budget::JobBudget;

/// A run with less than this share of the largest one's work is a test or a helper, and not what the user came for.
const LEAST_WORK: f64 = 0.1;

pub struct JudgedRun {
    /// Runs count from 1, as in the report.
    pub number: usize,
    /// The indexes of its processes that use a GPU.
    pub processes: Vec<usize>,
    /// `None` if it is not known which hosts belong together.
    pub budget: Option<JobBudget>,
    pub is_large: bool,
}

/// The runs in which a GPU did work, the earliest first.
pub fn judge_runs(processes: &[AnalysedProcess], are_told_apart: bool) -> Result<Vec<JudgedRun>> {
    let mut by_run: BTreeMap<usize, Vec<usize>> = BTreeMap::new();
    for (index, process) in
        processes.iter().enumerate().filter(|(_, process)| !process.profile.gpus.is_empty())
    {
        by_run.entry(process.run).or_default().push(index);
    }
    // A selection that keeps one host's share of one run leaves nothing to mix up.
    let can_be_judged = are_told_apart || by_run.len() == 1;
    let work = |indexes: &Vec<usize>| -> u64 {
        indexes.iter().flat_map(|index| &processes[*index].profile.gpus).map(|gpu| gpu.whole.busy()).sum()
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
