//! A process of the job: where to read it, and whether it is selected.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::model::{Host, Process};
use crate::support::spill::SortedRecords;

/// The task that reads a process, and the process's position among that task's processes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct ProcessAddress {
    pub task: usize,
    pub index: usize,
}

pub type RecordsByProcess = BTreeMap<ProcessAddress, SortedRecords>;

/// Deals `items` out to the tasks that hold their processes.
pub fn by_task<T>(
    items: impl IntoIterator<Item = T>,
    tasks: usize,
    address: impl Fn(&T) -> ProcessAddress,
) -> Vec<Vec<T>> {
    let mut by_task: Vec<Vec<T>> = (0..tasks).map(|_| Vec::new()).collect();
    for item in items {
        by_task[address(&item).task].push(item);
    }
    by_task
}

#[derive(Serialize, Deserialize)]
pub struct JobProcess {
    pub process: Process,
    pub address: ProcessAddress,
    pub file: String,
    /// The other files that hold the same process.
    pub copies: Vec<String>,
    /// Which of the runs among the inputs it is part of. They count from 0, the earliest first.
    pub run: usize,
    pub is_selected: bool,
    /// Whether it was salvaged, so that some of its rows may be missing.
    pub is_incomplete: bool,
}

/// The processes of one run that share a clock. They are those of a host, or a single one whose file names no host.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct ClockOwner {
    pub run: usize,
    pub host: Host,
    /// The rank and the pid of that single process.
    pub process: Option<(Option<u64>, i64)>,
}

impl JobProcess {
    pub fn new(process: Process, address: ProcessAddress, file: String, is_incomplete: bool) -> Self {
        Self { process, address, file, copies: Vec::new(), run: 0, is_selected: true, is_incomplete }
    }

    pub fn clock_owner(&self) -> ClockOwner {
        let Process { host, has_common_clock, rank, pid, .. } = &self.process;
        ClockOwner {
            run: self.run,
            host: host.clone(),
            process: (*has_common_clock && *host == Host::unknown()).then_some((*rank, *pid)),
        }
    }
}

impl ClockOwner {
    pub fn name(&self) -> String {
        match self.process {
            Some((Some(rank), _)) => format!("rank {rank}"),
            Some((None, pid)) => format!("pid {pid}"),
            None => self.host.name.clone(),
        }
    }
}
