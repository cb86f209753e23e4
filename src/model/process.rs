//! A profiled process and its host.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::clock::Clock;
use super::interval::Interval;
use super::row::Thread;
use crate::support::id::id;

/// A row further than this from its process's lifetime is on another clock, however late the profiler flushed.
pub const FAR_APART_NS: u64 = 60_000_000_000;

/// A log gives its process the rank and the size of `MPI_COMM_WORLD` as if they were variables with these names.
pub const LOGGED_RANK: &str = "MPI_Comm_rank";
pub const LOGGED_SIZE: &str = "MPI_Comm_size";

id!(
    /// A process's position among those that are converted, which are in rank order.
    ProcessId
);

/// Cloned images share a machine id and containers share names, so it takes both to be one host.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Host {
    pub name: String,
    pub machine_id: String,
}

impl Host {
    pub fn unknown() -> Self {
        Self { name: "unknown host".into(), machine_id: String::new() }
    }

    /// The host as a profiler knows it that records no machine id.
    pub fn by_name_alone(&self) -> Self {
        Self { name: self.name.clone(), machine_id: String::new() }
    }
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Process {
    pub host: Host,
    /// Facts about the host, by property name.
    pub host_facts: Vec<(String, String)>,
    pub pid: i64,
    /// The main thread's id, if it is not the pid.
    pub main_tid: Option<i64>,
    pub command: String,
    /// The process's start and end on the host's clock, if they were recorded.
    pub start: Option<u64>,
    pub end: Option<u64>,
    /// The earliest start among the first and last rows of its tables: its first event, known without a scan.
    pub first_event: Option<u64>,
    /// The time of its last event, where that is known without a scan.
    pub last_event: Option<u64>,
    /// Whether its times can be compared with other hosts' as they are, like those of a wall clock.
    pub has_common_clock: bool,
    /// Two copies of one recording have equal fingerprints. It is empty if the file has nothing to make one from.
    pub fingerprint: String,
    /// The requested environment variables that hold a number.
    pub variables: BTreeMap<String, u64>,
    /// This is false for a launcher or an idle helper.
    pub may_have_rows: bool,
    /// Whether the recorder logged its MPI calls.
    pub has_mpi_log: bool,
    /// Whether some of its kernels name the rank that they send to or receive from.
    pub names_peers: bool,

    // The remaining fields depend on the other processes, so a source leaves them at their defaults.
    pub rank: Option<u64>,
    /// The number of ranks in all earlier runs, since MPI's ranks have one list in a trace.
    pub ranks_before_run: u64,
    pub clock: Clock,
    pub id: ProcessId,
    /// Whether an earlier converted process has the same pid, as happens across hosts.
    pub has_taken_pid: bool,
    /// A number that looks random, but is the same for this process whichever others are converted with it.
    pub key: u64,
}

impl Process {
    /// Its rank in `MPI_COMM_WORLD`, if its MPI calls were logged.
    pub fn logged_rank(&self) -> Option<u64> {
        self.variables.get(LOGGED_RANK).copied()
    }

    /// Its place in the list of all MPI ranks, which is its rank unless there are several runs.
    pub fn mpi_position(&self) -> Option<u64> {
        self.rank?.checked_add(self.ranks_before_run)
    }

    pub fn main_thread(&self) -> Thread {
        Thread::Known(self.main_tid.unwrap_or(self.pid))
    }

    /// The time from the process's start to its end. If those were not recorded, its first and last events stand in.
    pub fn lifetime(&self) -> Option<Interval> {
        let span = |start: Option<u64>, end: Option<u64>| Some(Interval { start: start?, end: end? });
        let recorded = span(self.start, self.end).filter(|times| times.start < times.end);
        recorded.or(span(self.first_event, self.last_event.max(self.first_event)))
    }

    /// A recorded time outside this interval is on another clock.
    pub fn plausible_times(&self) -> Interval {
        match self.start.zip(self.end) {
            Some((start, end)) if start < end => Interval { start, end }.widened(FAR_APART_NS),
            _ => Interval::EVERYTHING,
        }
    }

    /// The last part of the command's first word. A process may have overwritten its command with one like
    /// `TOKEN=secret app`, which gives none.
    pub fn program(&self) -> Option<&str> {
        let word = self.command.split_whitespace().next()?;
        let is_assignment = word.split('/').next()?.contains('=');
        word.rsplit('/').find(|part| !part.is_empty()).filter(|_| !is_assignment)
    }

    /// `rank_digits` pads the rank with zeros, for viewers that sort by name.
    pub fn name(&self, rank_digits: usize) -> String {
        let name = format!("{} (pid {})", self.program().unwrap_or("process"), self.pid);
        match self.rank {
            Some(rank) => format!("Rank {rank:0rank_digits$}: {name}"),
            None => name,
        }
    }
}
