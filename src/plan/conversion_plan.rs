//! All that is decided before any process is converted.

use std::collections::BTreeMap;

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::clocks::AlignedJob;
use super::collective_labels::memberships;
use super::job_process::{JobProcess, ProcessAddress};
use super::named_ranges::require;
use super::seat::{Seat, seats};
use super::window::window;
use crate::api::Clocks;
use crate::api::Options;
use crate::api::Remarks;
use crate::model::Interval;
use crate::model::naming::short_kernel_names;
use crate::plan::prescan::RangeUse;
use crate::support::stop::Stop;
use crate::timeline::ProcessPlan;
use crate::timeline::attribution::PickedRange;

/// What the leader keeps.
pub struct Plan {
    /// The selected processes, by their seat's id.
    pub members: Vec<JobProcess>,
    pub clocks: Clocks,
    pub rank_variable: Option<String>,
    pub window: Interval,
}

/// What holds for every process.
#[derive(Clone, Serialize, Deserialize)]
pub struct JobSettings {
    pub window: Interval,
    pub short_kernel_names: BTreeMap<String, String>,
    /// Completes "aligned by". `None` if the clocks were left as they are.
    pub alignment: Option<String>,
    pub processes: usize,
}

#[derive(Serialize, Deserialize)]
pub struct Assignment {
    pub address: ProcessAddress,
    pub seat: Seat,
    pub process_plan: ProcessPlan,
}

impl Plan {
    pub fn new(
        aligned: AlignedJob,
        options: &Options,
        stop: &Stop,
        remarks: &mut Remarks<'_>,
    ) -> Result<(Self, JobSettings, Vec<Assignment>)> {
        let window = window(&aligned.job, &options.selection, remarks)?;
        let mut ranges: BTreeMap<ProcessAddress, Vec<PickedRange>> = BTreeMap::new();
        for name in &options.selection.ranges {
            for picked in require(&aligned.job, name, RangeUse::Range, remarks)? {
                let clock = picked.member.process.clock;
                let align = |range: PickedRange| PickedRange {
                    times: clock.align_loosely(range.times),
                    with_work: clock.align_loosely(range.with_work),
                    ..range
                };
                ranges.entry(picked.member.address).or_default().extend(picked.ranges.into_iter().map(align));
            }
        }
        let picks_ranges = !options.selection.ranges.is_empty();
        let lacks_ranges = |member: &&JobProcess| {
            picks_ranges && member.may_have_rows && !ranges.contains_key(&member.address)
        };
        let lacking = aligned.job.selected().map(|(member, _)| member).filter(lacks_ranges);
        remarks.warn_of(
            lacking.map(|member| &member.file),
            "has none of the ranges that --range names, so it is empty",
        );

        let all_memberships = match options.additions.collectives {
            true => memberships(&aligned, stop, remarks)?,
            false => vec![Vec::new(); aligned.job.members.len()],
        };
        let AlignedJob { job, clocks, .. } = aligned;
        let all_members = job.members.into_iter().map(|(member, _)| member);
        let (members, memberships): (Vec<_>, Vec<_>) =
            all_members.zip(all_memberships).filter(|(member, _)| member.is_selected).unzip();
        let mut assignments = Vec::new();
        for ((member, memberships), seat) in
            members.iter().zip(memberships).zip(seats(&members.iter().collect::<Vec<_>>()))
        {
            let ranges = picks_ranges.then(|| ranges.remove(&member.address).unwrap_or_default());
            assignments.push(Assignment {
                address: member.address,
                seat,
                process_plan: ProcessPlan { process: member.process.clone(), ranges, memberships },
            });
        }

        let full_names = job.shared.kernel_names;
        let short_names = short_kernel_names(&full_names.iter().map(String::as_str).collect::<Vec<_>>());
        let job_settings = JobSettings {
            window,
            short_kernel_names: full_names.into_iter().zip(short_names).collect(),
            alignment: (clocks.method != "none").then(|| clocks.description.clone()),
            processes: members.len(),
        };
        Ok((Self { members, clocks, rank_variable: job.rank_variable, window }, job_settings, assignments))
    }
}
