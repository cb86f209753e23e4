//! Reads as little of a job as gives its hosts their clocks, and then whatever the matching of collectives needs.
//!
//! What is read for the fit depends on the inputs alone, so that no selection or output changes a time.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use anyhow::Result;

use super::clock_fit::{Basis, HostFit, HostRecording, Refusal, fit_clocks};
use super::collectives::Participant;
use super::job_process::{ClockOwner, JobProcess, ProcessAddress};
use super::prescan::{Depth, OperationRequest, ProcessOperations};
use super::prescanned_job::PrescannedJob;
use crate::api::{Alignment, Options};
use crate::model::Clock;
use crate::support::statistics::spread_positions;
use crate::support::stop::Stop;

/// Of a larger job, one process of each host is tried first.
const SMALL_JOB: usize = 32;

pub type JobOperations = BTreeMap<ProcessAddress, ProcessOperations>;
/// Has the tasks read some processes. Those that fail leave the job.
pub type Scanner<'a> =
    dyn FnMut(&mut PrescannedJob, Vec<(ProcessAddress, OperationRequest)>) -> Result<JobOperations> + 'a;

#[derive(Clone)]
pub struct JobFit {
    pub basis: Basis,
    pub fits: BTreeMap<ClockOwner, Result<HostFit, Refusal>>,
}

#[derive(Default)]
pub struct Communication {
    /// `None` if there is one clock, or if nothing needs it.
    pub fit: Option<JobFit>,
    /// Empty unless an output needs the collectives.
    pub operations: JobOperations,
}

impl JobFit {
    /// `recorded` gives what a process adds to its host's recording.
    pub fn new<'a>(
        job: &PrescannedJob,
        basis: Basis,
        recorded: impl Fn(&JobProcess) -> &'a [Participant],
        stop: &Stop,
    ) -> Result<Self> {
        let mut runs: BTreeMap<usize, (Vec<_>, Vec<_>)> = BTreeMap::new();
        for (owner, members) in job.by_clock() {
            let participants: Vec<_> = members.iter().flat_map(|member| recorded(member)).collect();
            let first_operation =
                participants.iter().filter_map(|own| Some(own.operations.first()?.start)).min();
            let first_events = members.iter().map(|member| &member.process);
            let first_event = first_events
                .filter_map(|own| own.first_event.filter(|time| own.plausible_times().contains(*time)))
                .min();
            let (owners, hosts) = runs.entry(owner.run).or_default();
            owners.push(owner);
            hosts.push(HostRecording { origin: first_event.or(first_operation).unwrap_or(0), participants });
        }
        let mut fits = BTreeMap::new();
        for (owners, hosts) in runs.into_values().filter(|(owners, _)| owners.len() > 1) {
            fits.extend(owners.into_iter().zip(fit_clocks(&hosts, basis, stop)?));
        }
        Ok(Self { basis, fits })
    }

    pub fn fitted(&self) -> usize {
        self.fits.values().flatten().count()
    }

    pub fn of(&self, owner: &ClockOwner) -> Option<&HostFit> {
        self.fits.get(owner)?.as_ref().ok()
    }

    /// For clocks that should agree as they are: the shifts of those that the fit shows to be off from most others.
    pub fn wall_clock_corrections(&self) -> BTreeMap<ClockOwner, Clock> {
        let fitted: Vec<_> = self.fits.iter().filter_map(|(owner, fit)| Some((owner, fit.ok()?))).collect();
        fitted.chunk_by(|(a, _), (b, _)| a.run == b.run).flat_map(Self::corrections_in_run).collect()
    }

    fn corrections_in_run(fitted: &[(&ClockOwner, HostFit)]) -> BTreeMap<ClockOwner, Clock> {
        let offset = |fit: &HostFit| fit.clock.shift_at(fit.middle);
        let agree = |a: &HostFit, b: &HostFit| {
            offset(a).abs_diff(offset(b)) <= a.error_bound_ns.max(b.error_bound_ns)
        };
        let support = |own: &HostFit| fitted.iter().filter(|(_, other)| agree(own, other)).count();
        let sample = spread_positions(fitted.len(), 64).map(|position| fitted[position].1);
        let Some(reference) = sample.min_by_key(|own| Reverse(support(own))) else { return BTreeMap::new() };
        let off = fitted.iter().filter(|(_, fit)| !agree(fit, &reference));
        off.map(|(owner, fit)| {
            ((*owner).clone(), Clock { shift_ns: offset(fit) - offset(&reference), ..Clock::default() })
        })
        .collect()
    }

    fn is_settled(&self, clocks: usize) -> bool {
        self.fits.values().flatten().filter(|fit| fit.is_settled).count() == clocks
    }
}

pub fn study_communication(
    job: &mut PrescannedJob,
    options: &Options,
    needs_collectives: bool,
    scan: &mut Scanner<'_>,
    fit: &dyn Fn(&PrescannedJob, Basis, &JobOperations) -> Result<JobFit>,
) -> Result<Communication> {
    let mut read = |job: &mut PrescannedJob, depth: Depth, is_sample: bool| {
        let mut requests = Vec::new();
        for members in job.by_clock().into_values() {
            let busy: Vec<_> = members.into_iter().filter(|member| member.process.may_have_rows).collect();
            // A helper that a rank has forked has that rank too.
            let is_first = |(position, member): &(usize, &&JobProcess)| {
                !is_sample
                    || *position == 0
                    || member.process.rank.is_some_and(|rank| Some(rank) == busy[0].process.rank)
            };
            let request =
                |member: &JobProcess| OperationRequest { depth, plausible: member.process.plausible_times() };
            requests.extend(
                busy.iter().enumerate().filter(is_first).map(|(_, member)| (member.address, request(member))),
            );
        }
        scan(job, requests)
    };
    let clocks = job.clocks_to_fit().len();
    let wants_fit =
        needs_collectives || matches!(options.alignment, Alignment::Auto | Alignment::Collectives);
    let mut result = Communication::default();
    if wants_fit && clocks > 1 {
        let is_large = job.members.len() > SMALL_JOB;
        let operations = read(job, Depth::Names, is_large)?;
        let mut best = fit(job, Basis::Collectives, &operations)?;
        let first_amount = amount(&operations);
        let has_operations = first_amount.0 > 0;
        drop(operations);
        if has_operations && !best.is_settled(clocks) {
            result.operations = read(job, Depth::Calls, false)?;
            if amount(&result.operations) != first_amount {
                best = fit(job, Basis::Collectives, &result.operations)?;
            }
        }

        if best.fitted() < clocks && !job.has_wall_clocks() {
            let sample = read(job, Depth::Events, true)?;
            if !has_operations {
                best = fit(job, Basis::Collectives, &sample)?;
            }
            if best.fitted() < clocks && options.alignment != Alignment::Collectives {
                let by_events = fit(job, Basis::Events, &sample)?;
                let has_no_collectives = best.fits.values().all(|fit| *fit == Err(Refusal::NoOperations));
                // Collectives that do not end together count for more than events that merely keep pace.
                let is_contradicted = by_events.fits.iter().any(|(owner, fit)| {
                    fit.is_ok_and(|fit| !fit.is_settled)
                        && best.fits.get(owner) == Some(&Err(Refusal::NoMatch))
                });
                if (by_events.fitted() > best.fitted() && !is_contradicted) || has_no_collectives {
                    best = by_events;
                }
            }
        }
        result.fit = Some(best);
    }
    if !needs_collectives {
        result.operations.clear();
    } else if result.operations.is_empty() {
        result.operations = read(job, Depth::Calls, false)?;
    }
    Ok(result)
}

/// How many operations there are, and of how many the kind is known.
fn amount(operations: &JobOperations) -> (usize, usize) {
    let all = operations.values().flat_map(|own| &own.participants).flat_map(|own| &own.operations);
    (all.clone().count(), all.filter(|own| own.kind.is_some()).count())
}

/// The fit to what some processes were found to do.
pub fn fit_job(job: &PrescannedJob, basis: Basis, operations: &JobOperations, stop: &Stop) -> Result<JobFit> {
    let recorded = |member: &JobProcess| match operations.get(&member.address) {
        Some(own) if basis == Basis::Events => own.events.as_slice(),
        Some(own) => &own.participants[..],
        None => &[],
    };
    JobFit::new(job, basis, recorded, stop)
}
