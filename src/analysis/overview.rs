//! Everything that is known of the job, which the summary and the page both show.

use std::collections::BTreeSet;

use anyhow::Result;

use super::findings::{self, Evidence, Finding};
use super::invocation::Invocation;
use super::notes::notes;
use super::participant::AnalysedProcess;
use super::profile::{JobTotals, NameTotals, ProcessProfile, Resolution};
use super::step_table::StepTable;
use crate::api::Options;
use crate::model::Interval;
use crate::plan::{JobProcess, Plan};
use crate::support::duration::duration;
use crate::support::id::Id;
use crate::support::text::counted;

pub struct Overview {
    /// In rank order.
    pub participants: Vec<AnalysedProcess>,
    pub totals: JobTotals,
    pub invocation: Invocation,
    pub steps: Option<StepTable>,
    pub findings: Vec<Finding>,
    pub notes: Vec<String>,
}

impl Overview {
    /// `profiles` are in rank order, and `totals` by task.
    pub fn new<'a>(
        plan: &Plan,
        options: &Options,
        profiles: impl Iterator<Item = (&'a JobProcess, ProcessProfile)>,
        totals: Vec<NameTotals>,
    ) -> Result<Self> {
        let (totals, new_ids) = JobTotals::of(totals)?;
        let mut participants = Vec::new();
        for (JobProcess { process, address, .. }, mut profile) in profiles {
            for total in &mut profile.totals {
                total.id = new_ids[address.task][total.id.index()];
            }
            profile.totals.sort_by_key(|total| total.id);
            let host = process.host.name.clone();
            participants.push(AnalysedProcess { host, pid: process.pid, rank: process.rank, profile });
        }

        let invocation = Invocation::of(options);
        let steps = StepTable::of(&participants, Resolution::for_job_of(participants.len()).steps);
        let findings = findings::find(&Evidence {
            participants: &participants,
            totals: &totals,
            steps: steps.as_ref(),
            has_all_rows: invocation.filters.is_empty(),
        });
        let notes = notes(plan, &participants, &invocation);
        Ok(Self { participants, totals, invocation, steps, findings, notes })
    }

    /// Of the work of the GPUs, or else of all rows.
    pub fn times(&self) -> Option<Interval> {
        let profiles = || self.participants.iter().map(|participant| &participant.profile);
        let of_gpus =
            profiles().flat_map(|profile| &profile.gpus).map(|gpu| gpu.times).reduce(Interval::hull);
        of_gpus.or_else(|| profiles().filter_map(|profile| profile.times).reduce(Interval::hull))
    }

    /// `16 processes on 2 hosts, 16 GPUs, 26.3 s`.
    pub fn headline(&self) -> String {
        let hosts: BTreeSet<_> = self.participants.iter().map(|participant| &participant.host).collect();
        let gpus: usize = self.participants.iter().map(|participant| participant.profile.gpus.len()).sum();
        format!(
            "{} on {}, {}, {}",
            counted(self.participants.len() as u64, "process", "processes"),
            counted(hosts.len() as u64, "host", "hosts"),
            counted(gpus as u64, "GPU", "GPUs"),
            duration(self.times().map_or(0, Interval::duration)),
        )
    }

    pub fn command(&self, finding: &Finding) -> String {
        finding.cut.command(&finding.trace_name, &self.invocation, &self.participants)
    }
}
