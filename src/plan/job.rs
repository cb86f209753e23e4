//! Makes a job of the processes that were found: drops copies, gives ranks and runs, and applies the selection.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::{Result, ensure};

use super::job_process::JobProcess;
use super::{ranks, runs};
use crate::api::Remark;
use crate::api::Remarks;
use crate::api::{Alignment, IdSet, Options, Selection};
use crate::model::{Host, Process};
use crate::support::error::ErrorKind;
use crate::support::remedy::Remedy;
use crate::support::text::{listed, printable};

pub struct Job {
    /// The processes are in rank order.
    pub members: Vec<JobProcess>,
    /// The name of the variable, or of whatever else, that gave the ranks.
    pub rank_variable: Option<String>,
    /// False if the inputs hold several runs, and it is not known which hosts belong together.
    pub are_runs_told_apart: bool,
}

impl Job {
    pub fn new(members: Vec<JobProcess>, options: &Options, remarks: &mut Remarks<'_>) -> Result<Self> {
        let mut members = without_copies(members, remarks);
        warn_of_unknown_hosts(&members, remarks);
        let rank_variable = ranks::assign(&mut members, options)?;
        // Whoever asks for an alignment doubts the clocks.
        let trusts_wall_clocks = matches!(options.alignment, Alignment::Auto | Alignment::None);
        let are_runs_told_apart = runs::assign(&mut members, trusts_wall_clocks);
        ranks::count_ranks_of_earlier_runs(&mut members);
        remark_on_runs(&members, are_runs_told_apart, remarks);
        if let Some(origin) = &rank_variable {
            ranks::check(&members, origin, remarks);
        }
        members.sort_by_cached_key(|JobProcess { process, .. }| {
            (
                process.rank.is_none(),
                process.rank,
                process.host.clone(),
                process.pid,
                process.start,
                process.fingerprint.clone(),
            )
        });
        let mut job = Self { members, rank_variable, are_runs_told_apart };
        job.select(&options.selection, remarks)?;
        Ok(job)
    }

    fn select(&mut self, selection: &Selection, remarks: &mut Remarks<'_>) -> Result<()> {
        let has_rank = |process: &Process| {
            selection.ranks.as_ref().is_none_or(|ranks| process.rank.is_some_and(|rank| ranks.contains(rank)))
        };
        let is_on_host = |process: &Process| {
            selection.hosts.is_empty() || selection.hosts.iter().any(|name| names_host(name, &process.host))
        };
        for member in &mut self.members {
            member.is_selected = has_rank(&member.process) && is_on_host(&member.process);
        }
        let hosts: BTreeSet<_> = self.members.iter().map(|member| &member.process.host).collect();
        let ranks: IdSet = self.members.iter().filter_map(|member| member.process.rank).collect();
        let names_absent_ranks = selection.ranks.as_ref().is_some_and(|named| !named.is_within(&ranks));
        let remedy = (ranks.is_empty() && selection.ranks.is_some()).then_some(Remedy::RankFromPaths);
        let ranks = if ranks.is_empty() { "no recorded ranks".into() } else { format!("the ranks {ranks}") };
        let existing = format!("{ranks} and the hosts {}", listed(hosts.iter().map(|host| &host.name)));
        ensure!(
            self.members.iter().any(|member| member.is_selected),
            ErrorKind::Selection
                .error(format!("the selected ranks and hosts match no process\nThe inputs have {existing}."))
                .remedy(remedy)
        );
        if names_absent_ranks {
            remarks.warn(format!("--ranks names ranks that the inputs lack; they have {ranks}"));
        }
        for name in selection.hosts.iter().filter(|name| !hosts.iter().any(|host| names_host(name, host))) {
            remarks.warn(format!("no input is from the host {}", printable(name)));
        }
        Ok(())
    }
}

fn remark_on_runs(members: &[JobProcess], are_told_apart: bool, remarks: &mut Remarks<'_>) {
    let runs = members.iter().map(|member| member.run + 1).max().unwrap_or(0);
    if !are_told_apart {
        remarks.warn(
            "the inputs hold several runs, and nothing shows which hosts belong together, so each host stands alone\n\
             Name the files of one run, or put each run in a folder of its own."
                .into(),
        );
    } else if runs > 1 {
        remarks.note(format!(
            "the inputs hold {runs} runs, which are aligned apart; --report says which file is of which"
        ));
    }
}

/// A process that several inputs hold is read from the first of them by name. A PyTorch trace may lose its host along
/// with its name, so one that has a host goes first.
fn without_copies(mut members: Vec<JobProcess>, remarks: &mut Remarks<'_>) -> Vec<JobProcess> {
    let unknown = Host::unknown();
    members.sort_by_cached_key(|member| {
        (member.process.host == unknown, member.file.clone(), member.address.index)
    });
    let mut kept: Vec<JobProcess> = Vec::new();
    let mut with_same_identity: BTreeMap<_, Vec<usize>> = BTreeMap::new();
    let mut not_copies = Vec::new();
    for member in members {
        let process @ Process { fingerprint, .. } = &member.process;
        let start = process.start.or(process.first_event);
        // A wall clock's nanosecond tells a process from all others, whatever its host.
        let host = (!process.has_common_clock).then(|| process.host.clone());
        let earlier =
            with_same_identity.entry((host, process.pid, start, process.variables.clone())).or_default();
        let is_here = |other: &&usize| [&kept[**other].process.host, &unknown].contains(&&process.host);
        let is_original =
            |other: &&usize| !fingerprint.is_empty() && kept[**other].process.fingerprint == *fingerprint;
        match earlier.iter().filter(is_here).find(is_original) {
            Some(original) => kept[*original].copies.push(member.file),
            None => {
                not_copies.extend(earlier.iter().find(is_here).map(|_| member.file.clone()));
                earlier.push(kept.len());
                kept.push(member);
            }
        }
    }
    remarks.about_each(
        kept.iter().flat_map(|member| &member.copies),
        Remark::note("holds a process that another input holds too; it counts once"),
    );
    remarks.about_each(
        not_copies,
        Remark::warning("has the host, pid and start of another input, but is no copy of it; both are kept"),
    );
    kept
}

/// Files from different hosts would be shown with one clock and one set of GPUs.
fn warn_of_unknown_hosts(members: &[JobProcess], remarks: &mut Remarks<'_>) {
    let unknown = Host::unknown();
    let files: BTreeSet<_> = members
        .iter()
        .filter(|member| member.process.host == unknown && !member.process.has_common_clock)
        .map(|member| &member.file)
        .collect();
    if files.len() > 1 {
        remarks.about_each(
            files,
            Remark::warning(
                "records no host; all such inputs are taken to be from one, so convert those of different \
                 hosts one by one",
            ),
        );
    }
}

/// Schedulers know a host by the first part of its name.
pub(super) fn names_host(name: &str, host: &Host) -> bool {
    name == host.name || host.name.split('.').next() == Some(name)
}
