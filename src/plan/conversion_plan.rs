//! All that is decided before any process is converted.

use std::collections::{BTreeMap, BTreeSet};
use std::hash::{DefaultHasher, Hash, Hasher};

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::clocks::AlignedJob;
use super::collective_labels::{label_collectives, matching_clock};
use super::exchanges::{Exchanges, PlannedExchanges};
use super::job_process::{JobProcess, ProcessAddress};
use super::log_placements::place_logs;
use super::named_ranges::require;
use super::ranks::missing_ranks;
use super::window::window;
use crate::api::Clocks;
use crate::api::Options;
use crate::api::Remark;
use crate::api::Remarks;
use crate::model::Clock;
use crate::model::Interval;
use crate::model::ProcessId;
use crate::model::naming::short_kernel_names;
use crate::plan::prescan::RangeUse;
use crate::support::id::Id;
use crate::support::stop::Stop;
use crate::timeline::ProcessPlan;
use crate::timeline::attribution::PickedRange;

/// The decisions that the leader keeps for the outputs and the report.
pub struct Plan {
    /// The selected processes, by their ids.
    pub members: Vec<JobProcess>,
    pub clocks: Clocks,
    pub rank_variable: Option<String>,
    pub window: Interval,
    pub are_runs_told_apart: bool,
    pub exchanges: PlannedExchanges,
    /// These two are those of [`super::collective_labels::Labels`].
    groups: Vec<Option<Vec<u64>>>,
    group_of_collectives: Vec<u32>,
}

/// What holds for every process.
#[derive(Clone, Serialize, Deserialize)]
pub struct JobSettings {
    pub window: Interval,
    pub short_kernel_names: BTreeMap<String, String>,
    /// It completes "aligned by". `None` if the clocks were left as they are.
    pub alignment: Option<String>,
    pub processes: usize,
    /// The number of digits of the highest rank.
    pub rank_digits: usize,
    /// Whether the job had ranks that the inputs do not.
    pub lacks_ranks: bool,
    /// Whether any process has a log of its MPI calls.
    pub has_logs: bool,
}

/// A process for a task to convert.
pub type Assignment = (ProcessAddress, ProcessPlan);

impl Plan {
    pub fn new(
        aligned: AlignedJob,
        exchanges: Exchanges,
        options: &Options,
        stop: &Stop,
        remarks: &mut Remarks<'_>,
    ) -> Result<(Self, JobSettings, Vec<Assignment>)> {
        let window = window(&aligned.job, &options.selection, remarks)?;
        let mut ranges: BTreeMap<ProcessAddress, Vec<PickedRange>> = BTreeMap::new();
        for name in &options.selection.ranges {
            for picked in require(&aligned.job, name, RangeUse::Range, remarks)? {
                let clock = &picked.member.process.clock;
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
            picks_ranges && member.process.may_have_rows && !ranges.contains_key(&member.address)
        };
        let lacking = aligned.job.selected().map(|(member, _)| member).filter(lacks_ranges);
        remarks.about_each(
            lacking.map(|member| &member.file),
            Remark::warning("has none of the ranges that --range names, so it is empty"),
        );

        let lacks_ranks = aligned.job.rank_variable.as_deref().is_some_and(|origin| {
            !missing_ranks(aligned.job.members.iter().map(|(member, _)| member), origin).is_empty()
        });
        let labels = label_collectives(&aligned, lacks_ranks, stop)?;
        labels
            .notes()
            .into_iter()
            .filter(|_| options.additions.collectives)
            .for_each(|note| remarks.note(note));
        // Recorded collectives share their ids with inferred ones, which a trace only has on request.
        let taken_ids = if options.additions.collectives { labels.group_of.len() as u64 } else { 0 };
        let has_logs = !exchanges.is_empty();
        let exchanges = PlannedExchanges::new(exchanges, place_logs(&aligned), taken_ids + 1);
        let as_recorded = Clock::default();
        let clock_of = |(member, _): &(JobProcess, _)| {
            (member.address, matching_clock(&aligned, member, &as_recorded).unwrap_or(&as_recorded).clone())
        };
        let mut matching_clocks: BTreeMap<_, _> = aligned.job.members.iter().map(clock_of).collect();
        let AlignedJob { job, clocks, communication } = aligned;
        let fits = communication.fit.into_iter().flat_map(|fit| fit.fits);
        let mut wild: BTreeMap<_, _> =
            fits.filter_map(|(owner, fit)| Some((owner, fit.ok()?.wild))).collect();
        let all_members = job.members.into_iter().map(|(member, _)| member);
        let labels_by_process = labels.memberships.into_iter().zip(labels.message_ends);
        let (mut members, labels_of_members): (Vec<_>, Vec<_>) =
            all_members.zip(labels_by_process).filter(|(member, _)| member.is_selected).unzip();
        identify(&mut members);
        let mut assignments = Vec::new();
        for (member, (memberships, message_ends)) in members.iter().zip(labels_of_members) {
            let ranges = picks_ranges.then(|| ranges.remove(&member.address).unwrap_or_default());
            // The fit does not tell a host's processes apart, so the first stands for all.
            let wild_times = wild.remove(&member.clock_owner()).unwrap_or(0);
            assignments.push((
                member.address,
                ProcessPlan {
                    process: member.process.clone(),
                    matching_clock: matching_clocks.remove(&member.address).unwrap_or_default(),
                    ranges,
                    memberships,
                    message_ends,
                    wild_times,
                },
            ));
        }

        let full_names = job.shared.kernel_names;
        let short_names = short_kernel_names(&full_names.iter().map(String::as_str).collect::<Vec<_>>());
        let job_settings = JobSettings {
            window,
            short_kernel_names: full_names.into_iter().zip(short_names).collect(),
            alignment: (clocks.method != "none").then(|| clocks.description.clone()),
            processes: members.len(),
            lacks_ranks,
            has_logs,
            rank_digits: members
                .iter()
                .filter_map(|member| member.process.rank)
                .max()
                .unwrap_or(0)
                .to_string()
                .len(),
        };
        Ok((
            Self {
                members,
                clocks,
                rank_variable: job.rank_variable,
                window,
                are_runs_told_apart: job.are_runs_told_apart,
                exchanges,
                groups: labels.groups,
                group_of_collectives: labels.group_of,
            },
            job_settings,
            assignments,
        ))
    }

    /// The positions of all ranks of an MPI collective's communicator, whether or not they are selected.
    pub fn mpi_positions_of_collective(&self, id: u64) -> Option<&[u64]> {
        self.groups[self.group_of_collectives[id as usize - 1] as usize].as_deref()
    }

    /// One more than the highest position in any of MPI's communicators.
    pub fn mpi_positions_in_use(&self) -> u64 {
        self.groups.iter().flatten().flatten().max().map_or(0, |last| last.saturating_add(1))
    }
}

/// Gives the selected processes, which are in rank order, what tells them apart in a trace.
fn identify(members: &mut [JobProcess]) {
    let mut pids = BTreeSet::new();
    let mut twins: BTreeMap<_, u32> = BTreeMap::new();
    for (position, JobProcess { process, .. }) in members.iter_mut().enumerate() {
        let identity = (process.host.clone(), process.pid, process.start.or(process.first_event));
        let twins_so_far = twins.entry(identity.clone()).and_modify(|count| *count += 1).or_default();
        let mut key = DefaultHasher::new();
        (identity, twins_so_far).hash(&mut key);
        process.id = ProcessId::from_index(position);
        process.has_taken_pid = !pids.insert(process.pid);
        process.key = key.finish();
    }
}
