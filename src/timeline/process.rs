//! Who a timeline belongs to.

use serde::{Deserialize, Serialize};

/// Cloned images share a machine id and containers share names, so it takes both to be one host.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Host {
    pub name: String,
    pub machine_id: String,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Process {
    pub host: Host,
    /// Facts about the host, by property name.
    pub host_facts: Vec<(String, String)>,
    pub pid: i64,
    pub command: String,
    /// On the host's clock; rocprofiler-systems does not record it.
    pub start: Option<u64>,
    pub rank: Option<u64>,
    /// Nanoseconds added to every recorded time.
    pub clock_shift: i64,
}

impl Process {
    /// `rank_digits` pads the rank with zeros, for viewers that sort by name.
    pub fn name(&self, rank_digits: usize) -> String {
        let program = self
            .command
            .split_whitespace()
            .next()
            .and_then(|path| path.rsplit('/').find(|part| !part.is_empty()));
        let name = format!("{} (pid {})", program.unwrap_or("process"), self.pid);
        match self.rank {
            Some(rank) => format!("Rank {rank:0rank_digits$}: {name}"),
            None => name,
        }
    }
}
