//! The command that cuts a small Perfetto trace out of the job.

use std::collections::BTreeSet;

use super::invocation::Invocation;
use super::participant::AnalysedProcess;
use super::profile::PROCESS_BYTES;
use super::shell::{flag, is_typable};
use crate::api::IdSet;
use crate::model::Interval;

/// A finding's trace should open at once.
const MOST_MEGABYTES: u64 = 50;

/// A part of the job.
#[derive(Clone, Debug)]
pub struct Cut {
    /// Indexes of participants.
    pub participants: Vec<usize>,
    pub times: Interval,
    /// What `--range` takes for the same part. Without it, the times make the window.
    pub range: Option<String>,
}

/// Flags pick processes by rank or by host, and so may pick more than were wanted.
struct ProcessFlags<'a> {
    ranks: Option<IdSet>,
    hosts: Option<BTreeSet<&'a str>>,
}

impl<'a> ProcessFlags<'a> {
    fn of(cut: &Cut, all: &'a [AnalysedProcess]) -> Self {
        let wanted = || cut.participants.iter().map(|index| &all[*index]);
        let mut choice = Self { ranks: None, hosts: None };
        let picks_others = |choice: &Self| choice.picked(all).count() > cut.participants.len();
        if picks_others(&choice) {
            choice.ranks = wanted().map(|participant| participant.rank).collect();
        }
        if picks_others(&choice) {
            let host = |participant: &'a AnalysedProcess| {
                is_host_nameable(&participant.host).then_some(&*participant.host)
            };
            choice.hosts = wanted().map(host).collect();
        }
        choice
    }

    fn picked<'b>(&self, all: &'b [AnalysedProcess]) -> impl Iterator<Item = &'b AnalysedProcess> {
        all.iter().filter(|participant| {
            let has_rank = |ranks: &IdSet| participant.rank.is_some_and(|rank| ranks.contains(rank));
            let has_host = |hosts: &BTreeSet<&str>| hosts.contains(&*participant.host);
            self.ranks.as_ref().is_none_or(has_rank) && self.hosts.as_ref().is_none_or(has_host)
        })
    }
}

/// Whether `--hosts` can take the name.
pub fn is_host_nameable(host: &str) -> bool {
    !host.is_empty() && !host.contains(',') && !host.starts_with('-') && is_typable(host)
}

impl Cut {
    pub fn estimated_bytes(&self, all: &[AnalysedProcess]) -> u64 {
        let choice = ProcessFlags::of(self, all);
        let bytes =
            |participant: &AnalysedProcess| PROCESS_BYTES + participant.profile.density.bytes_in(self.times);
        choice.picked(all).map(bytes).sum::<f64>() as u64
    }

    /// It writes `NAME.pftrace`.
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
