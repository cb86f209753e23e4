//! Takes each process's rank from its log of MPI calls, from its recorded environment, or from the path of its file.

use std::collections::BTreeSet;

use anyhow::{Result, ensure};
use regex::Regex;

use super::job_process::JobProcess;
use crate::api::Remarks;
use crate::api::{IdSet, Options};
use crate::model::{LOGGED_RANK, LOGGED_SIZE};
use crate::read::inputs::without_compression;
use crate::support::text::{counted, escaped, listed, printable};

/// What stands for the variable under `--rank-from`.
const FROM_PATHS: &str = "the paths";

/// The innermost launcher comes first, since under `srun torchrun`, a node's workers share `SLURM_PROCID`.
const USUAL_VARIABLES: [&str; 13] = [
    "ROCPROF_MPI_RANK_VAR",
    "MPI_COMM_WORLD_RANK",
    "RANK",
    "OMPI_COMM_WORLD_RANK",
    "MV2_COMM_WORLD_RANK",
    "PMIX_RANK",
    "PMI_RANK",
    "PALS_RANKID",
    "ALPS_APP_PE",
    "MPI_RANKID",
    "MPI_RANK",
    "FLUX_TASK_RANK",
    "SLURM_PROCID",
];

/// Each rank variable has one with the number of ranks, which shows whether the last ranks are missing.
const SIZE_VARIABLES: [(&str, &str); 9] = [
    (LOGGED_RANK, LOGGED_SIZE),
    ("ROCPROF_MPI_RANK_VAR", "ROCPROF_MPI_SIZE_VAR"),
    ("MPI_COMM_WORLD_RANK", "MPI_COMM_WORLD_SIZE"),
    ("RANK", "WORLD_SIZE"),
    ("OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE"),
    ("MV2_COMM_WORLD_RANK", "MV2_COMM_WORLD_SIZE"),
    ("PMI_RANK", "PMI_SIZE"),
    ("FLUX_TASK_RANK", "FLUX_JOB_SIZE"),
    ("SLURM_PROCID", "SLURM_NTASKS"),
];

/// Launchers give all processes of a run the same number in these.
pub const JOB_VARIABLES: [&str; 5] =
    ["SLURM_JOB_ID", "SLURM_STEP_ID", "LSB_JOBID", "PMI_JOBID", "OMPI_MCA_ess_base_jobid"];

/// The variables to look for, given the one that the user named.
pub fn rank_variables(named: Option<&str>) -> Vec<&str> {
    named.into_iter().chain(USUAL_VARIABLES).chain(size_variables()).chain(JOB_VARIABLES).collect()
}

pub fn size_variables() -> [&'static str; SIZE_VARIABLES.len()] {
    SIZE_VARIABLES.map(|(_, size)| size)
}

/// Returns where the ranks came from.
pub fn assign(members: &mut [JobProcess], options: &Options) -> Result<Option<String>> {
    let origin = match &options.rank_pattern {
        Some(pattern) => Some(from_paths(members, pattern)?),
        None => best_variable(members, options.rank_variable.as_deref())?
            .map(|variable| from_variable(members, variable)),
    };
    // The logs name their peers by these ranks, so nothing may overrule them.
    for JobProcess { process, .. } in members.iter_mut() {
        process.rank = process.logged_rank().or(process.rank);
    }
    let has_logs = members.iter().any(|member| member.process.has_mpi_log);
    Ok(if has_logs { Some(LOGGED_RANK) } else { origin }.map(Into::into))
}

pub fn count_ranks_of_earlier_runs(members: &mut [JobProcess]) {
    let mut sizes = vec![0; members.iter().map(|member| member.run + 1).max().unwrap_or(0)];
    for JobProcess { process, run, .. } in members.iter() {
        // A log's communicators also name the ranks that left no file, and those must not count as the next run's.
        let size =
            process.rank.map(|rank| rank.saturating_add(1)).max(process.variables.get(LOGGED_SIZE).copied());
        sizes[*run] = size.unwrap_or(0).max(sizes[*run]);
    }
    sizes.iter_mut().fold(0_u64, |before, size| before.saturating_add(std::mem::replace(size, before)));
    members.iter_mut().for_each(|member| member.process.ranks_before_run = sizes[member.run]);
}

/// Remarks on ranks that are missing, or that a run has twice. `origin` is where the ranks came from.
pub fn check(members: &[JobProcess], origin: &str, remarks: &mut Remarks<'_>) {
    let mut ranks = BTreeSet::new();
    let is_repeated = |member: &&JobProcess| !ranks.insert((member.run, member.process.rank));
    let shared: IdSet = members.iter().filter(is_repeated).filter_map(|member| member.process.rank).collect();
    let gaps = missing_ranks(members.iter(), origin);
    let distinct_ranks: BTreeSet<_> = members.iter().filter_map(|member| member.process.rank).collect();
    // One rank alone was picked by the user, not lost.
    if distinct_ranks.len() > 1 && !gaps.is_empty() {
        remarks.warn(format!("gaps in the ranks: {gaps} missing from the inputs (by {origin})"));
    }
    if !shared.is_empty() {
        remarks.note(format!("several processes have rank {shared}; all are kept"));
    }
    let unranked = members.iter().filter(|member| member.process.rank.is_none()).count() as u64;
    if unranked > 0 {
        let what = match origin {
            FROM_PATHS => "rank in the path",
            LOGGED_RANK => "rank",
            _ => origin,
        };
        remarks.note(format!(
            "{} no {what} and will come last",
            counted(unranked, "process has", "processes have")
        ));
    }
}

/// `origin` is where the ranks came from.
pub fn missing_ranks<'a>(members: impl Iterator<Item = &'a JobProcess> + Clone, origin: &str) -> IdSet {
    let size_variables = SIZE_VARIABLES.iter().filter(|(rank, _)| *rank == origin);
    let sizes = size_variables
        .flat_map(|(_, size)| members.clone().filter_map(|member| member.process.variables.get(*size)));
    let size = sizes.max().copied();
    members.filter_map(|member| member.process.rank).chain(size).collect::<IdSet>().gaps()
}

fn from_paths(members: &mut [JobProcess], pattern: &str) -> Result<&'static str> {
    let regex = Regex::new(pattern)?;
    for member in members.iter_mut() {
        // The last match, since the folders above may have numbers too.
        let unpacked = as_unpacked(&member.file);
        let found = [&member.file, &unpacked].into_iter().find_map(|path| regex.captures_iter(path).last());
        let number = found.and_then(|groups| groups.iter().skip(1).flatten().next().or(groups.get(0)));
        member.process.rank = number.and_then(|number| number.as_str().parse().ok());
    }
    ensure!(
        members.iter().any(|member| member.process.rank.is_some()),
        "the rank pattern `{}` finds no number in the inputs' paths, such as {}\n\
         Put the rank's digits in parentheses, as in '-(\\d+)\\.db'.",
        printable(pattern),
        escaped(&members[0].file)
    );
    Ok(FROM_PATHS)
}

/// `job.tar/n1/run.db` for `job.tar(n1/run.db.gz)`, so that a pattern that works on a folder works on its archive.
fn as_unpacked(file: &str) -> String {
    let path = file.strip_suffix(')').map_or(file.into(), |rest| rest.replace('(', "/"));
    without_compression(path.as_ref()).display().to_string()
}

fn from_variable<'a>(members: &mut [JobProcess], variable: &'a str) -> &'a str {
    members
        .iter_mut()
        .for_each(|member| member.process.rank = member.process.variables.get(variable).copied());
    variable
}

fn best_variable<'a>(members: &[JobProcess], named: Option<&'a str>) -> Result<Option<&'a str>> {
    let is_recorded = |name: &&str| members.iter().any(|member| member.process.variables.contains_key(*name));
    let recorded = || USUAL_VARIABLES.into_iter().filter(is_recorded);
    if let Some(name) = named {
        let others = listed(recorded());
        ensure!(
            is_recorded(&name),
            "no process recorded a number in {name}\nOf the usual rank variables, they have: {others}."
        );
    }
    // Launchers and idle helpers inherit some variables too, so only busy processes count.
    let distinct_values = |name: &&str| {
        let busy = members.iter().filter(|member| member.process.may_have_rows);
        busy.filter_map(|member| member.process.variables.get(*name)).collect::<BTreeSet<_>>().len()
    };
    // A variable that contradicts a log counts something else, so it cannot rank the processes that have none.
    let agrees_with_logs = |name: &&str| {
        let mut both = members.iter().filter_map(|JobProcess { process, .. }| {
            process.logged_rank().zip(process.variables.get(*name).copied())
        });
        both.all(|(logged, value)| logged == value)
    };
    // `max_by_key` takes the last of equals, and the first should win.
    Ok(named.or_else(|| recorded().filter(agrees_with_logs).rev().max_by_key(distinct_values)))
}
