//! A job with what the prescan found.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::{Result, ensure};
use indexmap::IndexMap;

use super::job::Job;
use super::job_process::{ClockOwner, JobProcess, ProcessAddress};
use super::prescan_requests::named_ranges;
use crate::api::Options;
use crate::model::{Extent, Interval};
use crate::plan::prescan::{NamedRange, Prescan, PrescanNames};

pub struct PrescannedJob {
    /// The processes are in rank order.
    pub members: Vec<(JobProcess, Prescan)>,
    pub shared: PrescanNames,
    /// They are in the order of each prescan's `range_matches`.
    pub named_ranges: Vec<NamedRange>,
    pub rank_variable: Option<String>,
    pub are_runs_told_apart: bool,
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
        let with_prescan = |member: JobProcess| {
            let prescan = prescans.remove(&member.address).unwrap_or_default();
            (member, prescan)
        };
        let members = job.members.into_iter().map(with_prescan).collect();
        let mut job = Self {
            members,
            shared,
            named_ranges: named_ranges(options).collect(),
            rank_variable: job.rank_variable,
            are_runs_told_apart: job.are_runs_told_apart,
        };
        job.remove(failed)?;
        Ok(job)
    }

    pub fn selected(&self) -> impl Iterator<Item = &(JobProcess, Prescan)> + Clone {
        self.members.iter().filter(|(member, _)| member.is_selected)
    }

    /// The clocks come in the order of their lowest ranks, since neighbouring ranks communicate most.
    pub fn by_clock(&self) -> IndexMap<ClockOwner, Vec<&JobProcess>> {
        let mut owners = IndexMap::<_, Vec<_>>::new();
        self.members
            .iter()
            .for_each(|(member, _)| owners.entry(member.clock_owner()).or_default().push(member));
        owners
    }

    /// A host that only ran a launcher has no events to misplace.
    pub fn busy_clocks(&self) -> BTreeSet<ClockOwner> {
        let members = self.members.iter().map(|(member, _)| member);
        members.filter(|member| member.process.may_have_rows).map(JobProcess::clock_owner).collect()
    }

    /// Returns the clocks that have rows, in the runs that have more than one such clock.
    pub fn clocks_to_fit(&self) -> BTreeSet<ClockOwner> {
        let clocks = Vec::from_iter(self.busy_clocks());
        clocks.chunk_by(|a, b| a.run == b.run).filter(|run| run.len() > 1).flatten().cloned().collect()
    }

    pub fn hosts_with_rows(&self) -> usize {
        BTreeSet::from_iter(self.busy_clocks().into_iter().map(|owner| owner.host)).len()
    }

    pub fn has_several_runs(&self) -> bool {
        self.members.iter().any(|(member, _)| member.run > 0)
    }

    pub fn has_wall_clocks(&self) -> bool {
        self.members.iter().all(|(member, _)| member.process.has_common_clock)
    }

    pub fn remove(&mut self, failed: &BTreeSet<ProcessAddress>) -> Result<()> {
        self.members.retain(|(member, _)| !failed.contains(&member.address));
        ensure!(self.selected().next().is_some(), "none of the inputs could be read");
        Ok(())
    }

    /// Returns the aligned time from the first to the last event of the selected processes, if the prescan looked for it.
    pub fn times(&self) -> Option<Interval> {
        let aligned = |(member, prescan): &(JobProcess, Prescan)| {
            Some(member.process.clock.align_loosely(prescan.extent.get()?))
        };
        self.selected().filter_map(aligned).collect::<Extent>().get()
    }
}
