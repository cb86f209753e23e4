//! The decisions that span processes: who they are, their order, their clocks and the time window.
//! Nothing here reads rows or files.

mod census;
mod clocks;
mod matches;
mod ranks;
mod window;

use std::collections::{BTreeMap, BTreeSet};

use anyhow::{Result, ensure};
use serde::{Deserialize, Serialize};

use crate::observer::Remarks;
use crate::options::{IdSet, Options, Selection};
use crate::timeline::{Host, Process};
use crate::wording::listed;
pub use census::{Census, Questions, most_frequent};
pub use matches::check_matches;
pub use ranks::rank_variables;

/// A recorded process, and where to find it.
#[derive(Serialize, Deserialize)]
pub struct Member {
    pub process: Process,
    pub file: String,
    /// The task that converts it, and its position among that task's recordings.
    pub task: usize,
    pub slot: usize,
    pub fingerprint: String,
    pub variables: BTreeMap<String, u64>,
    pub has_rows: bool,
    pub is_selected: bool,
    /// Only taken where an option needs it.
    pub census: Option<Census>,
}

#[derive(Default)]
pub struct Job {
    /// In rank order.
    pub members: Vec<Member>,
    pub rank_variable: Option<String>,
}

impl Job {
    pub fn new(mut members: Vec<Member>, options: &Options, remarks: &mut Remarks<'_>) -> Result<Self> {
        members.sort_by(|a, b| (&a.file, a.slot).cmp(&(&b.file, b.slot)));
        let mut seen = BTreeSet::new();
        let (mut members, repeats): (Vec<_>, Vec<_>) = members.into_iter().partition(|member| {
            let Member { fingerprint, process, .. } = member;
            fingerprint.is_empty()
                || seen.insert((fingerprint.clone(), process.host.clone(), process.pid, process.start))
        });
        remarks.note_on(
            repeats.iter().map(|member| &member.file),
            "holds a process that another input holds too; it counts once",
        );

        let rank_variable = ranks::assign(&mut members, options.rank_variable.as_deref(), remarks)?;
        members.sort_by_cached_key(|Member { process, fingerprint, .. }| {
            (
                process.rank.is_none(),
                process.rank,
                process.host.clone(),
                process.pid,
                process.start,
                fingerprint.clone(),
            )
        });
        let mut job = Self { members, rank_variable };
        job.select(&options.selection, remarks)?;
        Ok(job)
    }

    pub fn selected(&self) -> impl Iterator<Item = &Member> {
        self.members.iter().filter(|member| member.is_selected)
    }

    pub fn hosts(&self) -> BTreeSet<&Host> {
        self.members.iter().map(|member| &member.process.host).collect()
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
        let hosts = self.hosts();
        let ranks: IdSet = self.members.iter().filter_map(|member| member.process.rank).collect();
        let ranks = if ranks.is_empty() { "no recorded ranks".into() } else { format!("the ranks {ranks}") };
        let existing = format!("{ranks} and the hosts {}", listed(hosts.iter().map(|host| &host.name)));
        ensure!(
            self.selected().next().is_some(),
            "--ranks and --hosts match no process\nThe inputs have {existing}."
        );
        for name in selection.hosts.iter().filter(|name| !hosts.iter().any(|host| names_host(name, host))) {
            remarks.warn(format!("no input is from the host {name}"));
        }
        Ok(())
    }
}

/// Schedulers know a host by the first part of its name.
fn names_host(name: &str, host: &Host) -> bool {
    name == host.name || host.name.split('.').next() == Some(name)
}
