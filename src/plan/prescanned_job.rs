//! A job with what the prescan found.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::{Result, ensure};

use super::job::Job;
use super::job_process::{JobProcess, ProcessAddress};
use super::prescan_requests::named_ranges;
use crate::api::Options;
use crate::model::{Extent, Host, Interval};
use crate::plan::prescan::{NamedRange, Prescan, PrescanNames};

pub struct PrescannedJob {
    /// In rank order.
    pub members: Vec<(JobProcess, Prescan)>,
    pub shared: PrescanNames,
    /// In the order of each prescan's `range_matches`.
    pub named_ranges: Vec<NamedRange>,
    pub rank_variable: Option<String>,
}

impl PrescannedJob {
    /// A process that was asked nothing has an empty prescan. Those that `failed` leave the job.
    pub fn new(
        job: Job,
        mut prescans: BTreeMap<ProcessAddress, Prescan>,
        failed: &BTreeSet<ProcessAddress>,
        shared: PrescanNames,
        options: &Options,
    ) -> Result<Self> {
        let members = job.members.into_iter().filter(|member| !failed.contains(&member.address));
        let with_prescan = |member: JobProcess| {
            let prescan = prescans.remove(&member.address).unwrap_or_default();
            (member, prescan)
        };
        let members = members.map(with_prescan).collect();
        let job = Self {
            members,
            shared,
            named_ranges: named_ranges(options).collect(),
            rank_variable: job.rank_variable,
        };
        ensure!(job.selected().next().is_some(), "none of the inputs could be read");
        Ok(job)
    }

    pub fn selected(&self) -> impl Iterator<Item = &(JobProcess, Prescan)> + Clone {
        self.members.iter().filter(|(member, _)| member.is_selected)
    }

    pub fn hosts(&self) -> BTreeSet<&Host> {
        self.members.iter().map(|(member, _)| &member.process.host).collect()
    }

    /// A host that only ran a launcher has no events to misplace.
    pub fn busy_hosts(&self) -> BTreeSet<&Host> {
        self.members
            .iter()
            .filter(|(member, _)| member.process.may_have_rows)
            .map(|(member, _)| &member.process.host)
            .collect()
    }

    /// From the first to the last event of the selected processes, if they were asked, by their clocks.
    pub fn times(&self) -> Option<Interval> {
        let aligned = |(member, prescan): &(JobProcess, Prescan)| {
            Some(member.process.clock.align_loosely(prescan.extent.get()?))
        };
        self.selected().filter_map(aligned).collect::<Extent>().get()
    }
}
