//! Takes each process's rank from its recorded environment.

use std::collections::BTreeSet;

use anyhow::{Result, ensure};

use super::Member;
use crate::observer::Remarks;
use crate::options::IdSet;
use crate::wording::{counted, listed};

/// The innermost launcher first: under `srun torchrun`, a node's workers share `SLURM_PROCID`.
const USUAL_VARIABLES: [&str; 12] = [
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

/// Where a launcher says how many ranks it started, which shows if the last ones are missing.
const SIZE_VARIABLES: [(&str, &str); 7] = [
    ("MPI_COMM_WORLD_RANK", "MPI_COMM_WORLD_SIZE"),
    ("RANK", "WORLD_SIZE"),
    ("OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE"),
    ("MV2_COMM_WORLD_RANK", "MV2_COMM_WORLD_SIZE"),
    ("PMI_RANK", "PMI_SIZE"),
    ("FLUX_TASK_RANK", "FLUX_JOB_SIZE"),
    ("SLURM_PROCID", "SLURM_NTASKS"),
];

/// The variables to look for, given the one that the user named.
pub fn rank_variables(named: Option<&str>) -> Vec<&str> {
    named.into_iter().chain(USUAL_VARIABLES).chain(SIZE_VARIABLES.map(|(_, size)| size)).collect()
}

/// Returns the variable that was used.
pub fn assign(
    members: &mut [Member],
    named: Option<&str>,
    remarks: &mut Remarks<'_>,
) -> Result<Option<String>> {
    let is_recorded = |name: &&str| members.iter().any(|member| member.variables.contains_key(*name));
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
        let busy = members.iter().filter(|member| member.has_rows);
        busy.filter_map(|member| member.variables.get(*name)).collect::<BTreeSet<_>>().len()
    };
    // Of equals this gives the last, hence the reversal.
    let Some(variable) = named.or_else(|| recorded().rev().max_by_key(distinct_values)) else {
        return Ok(None);
    };

    let (mut ranks, mut shared) = (BTreeSet::new(), Vec::new());
    for member in members.iter_mut() {
        member.process.rank = member.variables.get(variable).copied();
        shared.extend(member.process.rank.filter(|rank| !ranks.insert(*rank)));
    }
    let size_variables = SIZE_VARIABLES.iter().filter(|(rank, _)| *rank == variable);
    let size = size_variables
        .flat_map(|(_, size)| members.iter().filter_map(|member| member.variables.get(*size)))
        .max();
    let gaps = ranks.iter().chain(size).copied().collect::<IdSet>().gaps();
    // One rank alone was picked by the user, not lost.
    if ranks.len() > 1 && !gaps.is_empty() {
        remarks.warn(format!("gaps in the ranks: {gaps} missing from the inputs (by {variable})"));
    }
    if !shared.is_empty() {
        remarks.note(format!("several processes have rank {}; all are kept", IdSet::from_iter(shared)));
    }
    let unranked = members.iter().filter(|member| member.process.rank.is_none()).count() as u64;
    if unranked > 0 {
        remarks.note(format!(
            "{} no {variable} and will come last",
            counted(unranked, "process has", "processes have")
        ));
    }
    Ok(Some(variable.into()))
}
