//! The processes of a job that have a log.

use std::collections::BTreeMap;

use super::scan::{Group, Groups, LogFacts};
use crate::model::{Interval, LOGGED_RANK, LOGGED_SIZE, Process};
use crate::plan::job_process::{JobProcess, ProcessAddress};
use crate::plan::prescanned_job::PrescannedJob;

pub struct Log {
    pub address: ProcessAddress,
    pub run: usize,
    /// The rank and the size of `MPI_COMM_WORLD` are those of the log, whatever rank the process is shown with.
    pub rank: u32,
    pub world_size: u32,
    /// Logs with equal numbers read one clock.
    pub clock: usize,
    /// Each process is put on the wall clock by itself, so those of one host may be a little apart.
    pub has_wall_clock: bool,
    pub lifetime: Option<Interval>,
    /// `None` until the log has been read, and if that failed.
    pub facts: Option<LogFacts>,
}

/// The logs are in rank order.
#[derive(Default)]
pub struct Logs {
    pub(super) all: Vec<Log>,
    groups: Groups,
}

impl Logs {
    pub fn of(job: &PrescannedJob) -> Self {
        let mut clocks = BTreeMap::new();
        let log = |(member, _): &(JobProcess, _)| {
            let (rank, world_size) = place_in_world(&member.process)?;
            let next_clock = clocks.len();
            Some(Log {
                address: member.address,
                run: member.run,
                rank,
                world_size,
                clock: *clocks.entry(member.clock_owner()).or_insert(next_clock),
                has_wall_clock: member.process.has_common_clock,
                lifetime: member.process.lifetime(),
                facts: None,
            })
        };
        Self { all: job.members.iter().filter_map(log).collect(), groups: Groups::new() }
    }

    pub fn is_empty(&self) -> bool {
        self.all.is_empty()
    }

    /// The address and the position of each.
    pub fn positions(&self) -> impl Iterator<Item = (ProcessAddress, u32)> {
        self.all.iter().map(|log| log.address).zip(0..)
    }

    pub fn add_facts(&mut self, mut facts: BTreeMap<ProcessAddress, LogFacts>, groups_by_task: Vec<Groups>) {
        self.all.iter_mut().for_each(|log| log.facts = facts.remove(&log.address));
        self.groups.extend(groups_by_task.into_iter().flatten());
    }

    #[inline]
    pub(super) fn get(&self, position: u32) -> &Log {
        &self.all[position as usize]
    }

    /// The key of the group of a communicator, in a log that was read.
    pub(super) fn group_key(&self, log: u32, communicator: u32) -> u64 {
        self.get(log).facts.as_ref().expect("an end comes from a log that was read").groups
            [communicator as usize]
    }

    pub(super) fn group(&self, key: u64) -> &Group {
        &self.groups[&key]
    }
}

fn place_in_world(process: &Process) -> Option<(u32, u32)> {
    let number = |name: &str| u32::try_from(*process.variables.get(name)?).ok();
    number(LOGGED_RANK).zip(number(LOGGED_SIZE))
}
