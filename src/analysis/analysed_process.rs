//! One process of the job, with the profile that sums up where its time went.

use super::per_process::{Family, GpuProfile, ProcessProfile};

pub struct AnalysedProcess {
    pub host: String,
    pub pid: i64,
    pub rank: Option<u64>,
    pub file: String,
    /// The index of its run among the runs that the inputs hold.
    pub run: usize,
    /// Whether the process was salvaged or has lost rows, so that a gap may not be idle time.
    pub is_incomplete: bool,
    /// Processes with equal values have times that can be compared to well within a step.
    pub time_axis: usize,
    /// Whether it has a rank that no framework for training gave it, so that it probably calls MPI.
    pub is_mpi_rank: bool,
    pub profile: ProcessProfile,
}

impl AnalysedProcess {
    /// `rank 5`, or `pid 4411`.
    pub fn name(&self) -> String {
        match self.rank {
            Some(rank) => format!("rank {rank}"),
            None => format!("pid {}", self.pid),
        }
    }
}

/// Whether MPI's calls were logged and no GPU worked. Then there is nothing to say of GPUs.
pub fn has_only_logs(processes: &[AnalysedProcess]) -> bool {
    !processes.iter().any(|process| process.profile.uses_gpus())
        && processes.iter().any(|process| process.profile.mpi.is_some())
}

/// A GPU as one process uses it: an index into the job's processes, and one into that process's GPUs.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct GpuIndex {
    pub process: usize,
    pub gpu: usize,
}

impl GpuIndex {
    pub fn all(processes: &[AnalysedProcess]) -> impl Iterator<Item = Self> {
        let gpus_of =
            |process: usize| (0..processes[process].profile.gpus.len()).map(move |gpu| Self { process, gpu });
        (0..processes.len()).flat_map(gpus_of)
    }

    pub fn of(self, processes: &[AnalysedProcess]) -> &GpuProfile {
        &processes[self.process].profile.gpus[self.gpu]
    }
}

/// What the family with this key is called in the whole job.
pub fn family_name(processes: &[AnalysedProcess], key: &str) -> String {
    let families = processes.iter().flat_map(|process| &process.profile.families);
    merged_name(families.filter(|family| family.key == key)).unwrap_or_else(|| key.into())
}

pub fn merged_name<'a>(mut families: impl Iterator<Item = &'a Family>) -> Option<String> {
    let mut name = families.next()?.name.clone();
    families.for_each(|family| name.merge(&family.name));
    Some(name.to_string())
}
