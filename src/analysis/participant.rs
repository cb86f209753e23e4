//! One process of the job, with its digest.

use super::profile::ProcessProfile;
use crate::support::text::printable;

pub struct AnalysedProcess {
    pub host: String,
    pub pid: i64,
    pub rank: Option<u64>,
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

    /// `rank 5 on node07`, to begin a sentence with.
    pub fn title(&self) -> String {
        let mut title = format!("{} on {}", self.name(), printable(&self.host));
        title[..1].make_ascii_uppercase();
        title
    }
}
