//! A job with what the first look found.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::{Result, ensure};

use super::job::Roster;
use super::job_process::{Address, Member};
use super::prescan_requests::landmarks;
use crate::api::Options;
use crate::model::{Extent, Host, Interval};
use crate::plan::prescan::{Landmark, Look, SharedLook};

pub struct Looked {
    /// In rank order.
    pub members: Vec<(Member, Look)>,
    pub shared: SharedLook,
    /// In the order of each look's sightings.
    pub landmarks: Vec<Landmark>,
    pub rank_variable: Option<String>,
}

impl Looked {
    /// A process that was asked nothing has no look. Those that `failed` leave the job.
    pub fn new(
        roster: Roster,
        mut looks: BTreeMap<Address, Look>,
        failed: &BTreeSet<Address>,
        shared: SharedLook,
        options: &Options,
    ) -> Result<Self> {
        let members = roster.members.into_iter().filter(|member| !failed.contains(&member.address));
        let with_look = |member: Member| {
            let look = looks.remove(&member.address).unwrap_or_default();
            (member, look)
        };
        let members = members.map(with_look).collect();
        let job = Self {
            members,
            shared,
            landmarks: landmarks(options).collect(),
            rank_variable: roster.rank_variable,
        };
        ensure!(job.selected().next().is_some(), "none of the inputs could be read");
        Ok(job)
    }

    pub fn selected(&self) -> impl Iterator<Item = &(Member, Look)> + Clone {
        self.members.iter().filter(|(member, _)| member.is_selected)
    }

    pub fn hosts(&self) -> BTreeSet<&Host> {
        self.members.iter().map(|(member, _)| &member.process.host).collect()
    }

    /// A host that only ran a launcher has no events to misplace.
    pub fn busy_hosts(&self) -> BTreeSet<&Host> {
        self.members
            .iter()
            .filter(|(member, _)| member.may_have_rows)
            .map(|(member, _)| &member.process.host)
            .collect()
    }

    /// From the first to the last event of the selected processes, if they were asked, by their clocks.
    pub fn times(&self) -> Option<Interval> {
        let aligned =
            |(member, look): &(Member, Look)| Some(member.process.clock.align_loosely(look.extent.get()?));
        self.selected().filter_map(aligned).collect::<Extent>().get()
    }
}
