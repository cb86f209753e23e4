//! Everything that is known of the job, which the summary and the page both show.

use std::collections::BTreeSet;

use anyhow::Result;

use super::findings::{self, Evidence, Finding};
use super::invocation::Invocation;
use super::notes::notes;
use super::participant::AnalysedProcess;
use super::profile::{Digest, JobTotals, NameTotals, Resolution};
use super::step_table::StepTable;
use crate::api::Options;
use crate::model::Interval;
use crate::plan::{Member, Plan};
use crate::support::id::Id;
use crate::support::text::{counted, duration};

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
    /// `digests` are in rank order, and `totals` by task.
    pub fn new<'a>(
        plan: &Plan,
        options: &Options,
        digests: impl Iterator<Item = (&'a Member, Digest)>,
        totals: Vec<NameTotals>,
    ) -> Result<Self> {
        let (totals, new_ids) = JobTotals::of(totals)?;
        let mut participants = Vec::new();
        for (Member { process, address, .. }, mut digest) in digests {
            for total in &mut digest.totals {
                total.id = new_ids[address.task][total.id.index()];
            }
            digest.totals.sort_by_key(|total| total.id);
            let host = process.host.name.clone();
            participants.push(AnalysedProcess { host, pid: process.pid, rank: process.rank, digest });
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
        let digests = || self.participants.iter().map(|participant| &participant.digest);
        let of_gpus = digests().flat_map(|digest| &digest.gpus).map(|gpu| gpu.times).reduce(Interval::hull);
        of_gpus.or_else(|| digests().filter_map(|digest| digest.times).reduce(Interval::hull))
    }

    /// `16 processes on 2 hosts, 16 GPUs, 26.3 s`.
    pub fn headline(&self) -> String {
        let hosts: BTreeSet<_> = self.participants.iter().map(|participant| &participant.host).collect();
        let gpus: usize = self.participants.iter().map(|participant| participant.digest.gpus.len()).sum();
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
