//! The command that cuts a small Perfetto trace out of the job.

use std::collections::BTreeSet;

use super::invocation::Invocation;
use super::shell::{flag, is_typable};
use crate::analysis::analysed_process::AnalysedProcess;
use crate::analysis::per_process::PROCESS_BYTES;
use crate::api::IdSet;
use crate::model::Interval;

/// A finding's trace should open at once.
const MOST_MEGABYTES: u64 = 50;

/// Some processes of the job, over a stretch of time.
#[derive(Clone, Debug)]
pub struct Cut {
    /// Indexes into the job's processes.
    pub processes: Vec<usize>,
    pub times: Interval,
    /// The value of `--range` that selects the same steps. Without it, `times` becomes the window.
    pub range: Option<String>,
}

/// Flags pick processes by rank or by host, and so may pick more than were wanted.
struct ProcessFlags<'a> {
    ranks: Option<IdSet>,
    hosts: Option<BTreeSet<&'a str>>,
}

impl<'a> ProcessFlags<'a> {
    fn of(cut: &Cut, all: &'a [AnalysedProcess]) -> Self {
        let wanted = || cut.processes.iter().map(|index| &all[*index]);
        let mut choice = Self { ranks: None, hosts: None };
        let picks_others = |choice: &Self| choice.picked(all).count() > cut.processes.len();
        if picks_others(&choice) {
            choice.ranks = wanted().map(|process| process.rank).collect();
        }
        if picks_others(&choice) {
            let host =
                |process: &'a AnalysedProcess| is_host_nameable(&process.host).then_some(&*process.host);
            choice.hosts = wanted().map(host).collect();
        }
        choice
    }

    fn picked(&self, all: &[AnalysedProcess]) -> impl Iterator<Item = usize> {
        (0..all.len()).filter(|index| {
            let process = &all[*index];
            let has_rank = |ranks: &IdSet| process.rank.is_some_and(|rank| ranks.contains(rank));
            let has_host = |hosts: &BTreeSet<&str>| hosts.contains(&*process.host);
            self.ranks.as_ref().is_none_or(has_rank) && self.hosts.as_ref().is_none_or(has_host)
        })
    }
}

/// Whether `--hosts` can take the name.
pub fn is_host_nameable(host: &str) -> bool {
    !host.is_empty() && !host.contains(',') && !host.starts_with('-') && is_typable(host)
}

impl Cut {
    /// The indexes of the processes that its command keeps.
    pub fn kept(&self, all: &[AnalysedProcess]) -> Vec<usize> {
        ProcessFlags::of(self, all).picked(all).collect()
    }

    pub fn estimated_bytes(&self, all: &[AnalysedProcess]) -> u64 {
        let bytes = |index: usize| PROCESS_BYTES + all[index].profile.density.bytes_in(self.times);
        self.kept(all).into_iter().map(bytes).sum::<f64>() as u64
    }

    /// Returns a command that writes `NAME.pftrace`.
    pub fn command(&self, name: &str, invocation: &Invocation, all: &[AnalysedProcess]) -> String {
        let choice = ProcessFlags::of(self, all);
        let mut words = vec![invocation.start.clone()];
        words.extend(
            choice.ranks.map(|ranks| flag("--ranks", ranks.to_string())).or(invocation.ranks.clone()),
        );
        words.extend(
            choice
                .hosts
                .map(|hosts| flag("--hosts", Vec::from_iter(hosts).join(",")))
                .or(invocation.hosts.clone()),
        );
        match self.range.as_ref().filter(|range| is_typable(range)) {
            Some(range) => words.push(flag("--range", range)),
            None => {
                words.extend(invocation.ranges.clone());
                words.push(format!("--start {} --end {} --clip", self.times.start, self.times.end));
            }
        }
        if self.estimated_bytes(all) > MOST_MEGABYTES << 20 {
            words.push(format!("--max-size {MOST_MEGABYTES}M"));
        }
        words.push(invocation.names.clone());
        words.push(flag("-o", format!("{name}.pftrace")));
        words.join(" ")
    }
}
