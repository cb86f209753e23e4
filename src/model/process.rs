//! Who a timeline belongs to.

use serde::{Deserialize, Serialize};

use super::clock::Clock;
use super::row::Thread;
use crate::support::id::id;

id!(
    /// A process's position in the job, which is in rank order.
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
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Process {
    pub host: Host,
    /// Facts about the host, by property name.
    pub host_facts: Vec<(String, String)>,
    pub pid: i64,
    pub command: String,
    /// On the host's clock, where they were recorded.
    pub start: Option<u64>,
    pub end: Option<u64>,
    /// The earliest start among the first and last rows of its tables: its first event, known without a scan.
    pub first_event: Option<u64>,
    /// These two depend on the other processes, so a source leaves them at their defaults.
    pub rank: Option<u64>,
    pub clock: Clock,
}

impl Process {
    pub fn main_thread(&self) -> Thread {
        Thread::Known(self.pid)
    }

    /// The last part of the command's first word.
    pub fn program(&self) -> Option<&str> {
        self.command.split_whitespace().next()?.rsplit('/').find(|part| !part.is_empty())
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
