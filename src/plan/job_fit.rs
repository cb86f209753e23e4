//! Reads as little of a job as gives its hosts their clocks, and then whatever the matching of collectives needs.
//!
//! What is read for the fit depends on the inputs alone, so that no selection or output changes a time.

use std::collections::{BTreeMap, BTreeSet};
use std::iter::repeat;

use anyhow::Result;
use foldhash::HashMap;

use super::collectives::{Basis, ClockEvidence, FittedClock, HostRecording, Logged, Participant, Refusal};
use super::exchanges::Exchanges;
use super::job_process::{ClockOwner, JobProcess, ProcessAddress};
use super::logged_dependencies::LoggedDependencies;
use super::prescan::{Depth, OperationRequest, ProcessOperations};
use super::prescanned_job::PrescannedJob;
use super::wall_clocks;
use crate::api::{Alignment, Options};
use crate::model::{Clock, Extent, Interval, Library, Process};
use crate::support::stop::Stop;

/// In a job of more processes, one of each host is tried first.
const SMALL_JOB: usize = 32;

pub type JobOperations = BTreeMap<ProcessAddress, ProcessOperations>;
/// Has the tasks read some processes. Those that fail leave the job.
pub type Scanner<'a> =
    dyn FnMut(&mut PrescannedJob, Vec<(ProcessAddress, OperationRequest)>) -> Result<JobOperations> + 'a;

#[derive(Clone, Default)]
pub struct JobFit {
    /// It lacks the clock of a run that has only one.
    pub fits: BTreeMap<ClockOwner, Result<FittedClock, (Basis, Refusal)>>,
    /// The kinds of evidence that some run needed.
    pub bases: BTreeSet<Basis>,
    /// Wall clocks should agree as they are. These are the corrections of those that do not.
    pub wall_clock_corrections: BTreeMap<ClockOwner, Clock>,
    /// Whether some run has more than one group, or a host that its collectives do not link.
    is_intricate: bool,
}

#[derive(Default)]
pub struct Communication {
    /// `None` if there is one clock, or if nothing needs it.
    pub fit: Option<JobFit>,
    /// It is empty unless an output needs the collectives.
    pub operations: JobOperations,
}

/// The processes that read one clock.
pub type HostProcesses<'a> = (ClockOwner, Vec<&'a JobProcess>);

impl JobFit {
    /// Fits each run that has several clocks. `gather` adds the evidence for one, beside that of its logs.
    pub fn new(
        job: &PrescannedJob,
        exchanges: Option<&Exchanges>,
        stop: &Stop,
        gather: impl Fn(&[HostProcesses<'_>], &mut ClockEvidence) -> Result<()>,
    ) -> Result<Self> {
        let mut runs: BTreeMap<usize, Vec<HostProcesses<'_>>> = BTreeMap::new();
        let clocks_to_fit = job.clocks_to_fit();
        for host in job.by_clock().into_iter().filter(|(owner, _)| clocks_to_fit.contains(owner)) {
            runs.entry(host.0.run).or_default().push(host);
        }
        let mut fit = Self::default();
        for (run, hosts) in &runs {
            let mut evidence =
                ClockEvidence::new(hosts.iter().map(|(_, members)| times_of(members)).collect());
            let proven =
                exchanges.map_or(Ok(None), |exchanges| logged_dependencies(exchanges, *run, hosts))?;
            let logged = proven.as_ref().map(|proven| Logged::add(proven, &mut evidence)).transpose()?;
            gather(hosts, &mut evidence)?;
            let clocks = match logged {
                Some(logged) => logged.fit(&mut evidence, stop)?,
                None => evidence.fit(stop)?,
            };
            let owners = || hosts.iter().map(|(owner, _)| owner.clone());
            if job.has_wall_clocks() {
                let corrections = owners().zip(wall_clocks::corrections(&evidence, &clocks));
                fit.wall_clock_corrections
                    .extend(corrections.filter(|(_, clock)| *clock != Clock::default()));
            }
            fit.is_intricate |= !evidence.is_one_group || clocks.iter().any(Result::is_err);
            fit.bases.extend(evidence.bases());
            fit.fits.extend(owners().zip(clocks));
        }
        Ok(fit)
    }

    pub fn fitted(&self) -> impl Iterator<Item = &FittedClock> {
        self.fits.values().flatten()
    }

    pub fn is_complete(&self) -> bool {
        self.fits.values().all(Result::is_ok)
    }

    pub fn of(&self, owner: &ClockOwner) -> Option<&FittedClock> {
        self.fits.get(owner)?.as_ref().ok()
    }
}

fn logged_dependencies(
    exchanges: &Exchanges,
    run: usize,
    hosts: &[HostProcesses<'_>],
) -> Result<Option<LoggedDependencies>> {
    let members = hosts.iter().enumerate().flat_map(|(host, (_, members))| members.iter().zip(repeat(host)));
    let host_of: HashMap<_, _> = members.map(|(member, host)| (member.address, host)).collect();
    exchanges.dependencies(run, |address| host_of.get(&address).copied())
}

/// Returns the time from the first event of some processes to their last. A row from another clock does not count.
fn times_of(members: &[&JobProcess]) -> Interval {
    let times_of_process = |JobProcess { process, .. }: &&JobProcess| {
        let plausible = |time: Option<u64>| time.filter(|time| process.plausible_times().contains(*time));
        let first = plausible(process.first_event).or(process.start);
        first.into_iter().chain(plausible(process.last_event).or(process.end)).map(Interval::at)
    };
    members.iter().flat_map(times_of_process).collect::<Extent>().get().unwrap_or_default()
}

pub fn recordings<'a>(
    hosts: &[HostProcesses<'_>],
    recorded: impl Fn(&JobProcess) -> &'a [Participant],
) -> Vec<HostRecording<'a>> {
    let recording = |(_, members): &HostProcesses<'_>| HostRecording {
        processes: members.len(),
        participants: members.iter().flat_map(|member| recorded(member)).collect(),
    };
    hosts.iter().map(recording).collect()
}

/// Takes weaker evidence only for a run that the collectives do not link whole. It adds to them, and replaces nothing.
pub fn fit_job(
    job: &PrescannedJob,
    operations: &JobOperations,
    exchanges: &Exchanges,
    stop: &Stop,
) -> Result<JobFit> {
    JobFit::new(job, Some(exchanges), stop, |hosts, evidence| {
        let found = |member: &JobProcess| operations.get(&member.address);
        let collectives = recordings(hosts, |member| found(member).map_or(&[], |found| &found.participants));
        if !(job.has_wall_clocks() && evidence.add_collectives_as_recorded(&collectives, stop)?) {
            evidence.add_collectives(&collectives, stop)?;
        }
        if !evidence.links_all_hosts() {
            let processes = hosts
                .iter()
                .enumerate()
                .flat_map(|(host, (_, members))| members.iter().map(move |member| (host, member)));
            let calls = processes.filter_map(|(host, member)| Some((host, found(member)?.init_and_finalize)));
            evidence.add_init_and_finalize(&Vec::from_iter(calls));
            let events =
                recordings(hosts, |member| found(member).map_or(&[], |found| found.events.as_slice()));
            evidence.add_repeated_moments(&events, Basis::Events, stop)?;
        }
        Ok(())
    })
}

pub fn study_communication(
    job: &mut PrescannedJob,
    exchanges: &Exchanges,
    options: &Options,
    needs_collectives: bool,
    scan: &mut Scanner<'_>,
    fit: &dyn Fn(&PrescannedJob, &JobOperations) -> Result<JobFit>,
) -> Result<Communication> {
    let mut read =
        |job: &mut PrescannedJob, depth, is_sample| scan(job, requests(job, depth, is_sample, |_| true));
    // The waits of recorded collectives are always measured, and by fitted clocks.
    let wants_fit = needs_collectives
        || !exchanges.is_empty()
        || matches!(options.alignment, Alignment::Auto | Alignment::Collectives);
    let mut result = Communication::default();
    if wants_fit && !job.clocks_to_fit().is_empty() {
        let is_sample = job.members.len() > SMALL_JOB;
        let mut operations = read(job, Depth::Names, is_sample)?;
        let mut best = fit(job, &operations)?;
        // MPI's calls take so little time that those of a rank that was not read could run backwards.
        let needs_all = best.is_intricate || (is_sample && uses(&operations, &[Library::Mpi]));
        let rests_on_logs = best.is_complete() && best.bases.iter().eq([&Basis::Logs]);
        let may_use_events = !job.has_wall_clocks() && options.alignment != Alignment::Collectives;
        let mut events = None;
        if !rests_on_logs && !uses(&operations, &Library::ALL) {
            // The ranges that wrap MPI calls only show at a greater depth, which a sample reaches far sooner.
            operations = read(job, if may_use_events { Depth::Events } else { Depth::Calls }, true)?;
            events = Some(take_events(&mut operations));
        }
        let is_whole = needs_all && uses(&operations, &Library::ALL);
        if is_whole {
            drop(operations);
            operations = read(job, Depth::Calls, false)?;
            best = fit(job, &operations)?;
        }
        if !best.is_complete() || best.bases.iter().any(|basis| *basis > Basis::Collectives) {
            if events.is_none() && may_use_events {
                events = Some(take_events(&mut read(job, Depth::Events, true)?));
            }
            if let Some(events) = events {
                events.into_iter().for_each(|(address, events)| {
                    operations.entry(address).or_default().events = Some(events)
                });
                best = fit(job, &operations)?;
            }
        }
        result = Communication {
            fit: Some(best),
            operations: if is_whole { operations } else { JobOperations::new() },
        };
    }
    if !needs_collectives {
        result.operations.clear();
    } else if result.operations.is_empty() {
        result.operations = scan(job, requests(job, Depth::Calls, false, |run| !exchanges.has_logs(run)))?;
    }
    // Beside logs, inferred MPI collectives serve only the clocks. As labels they would double or contradict the logs.
    for (member, _) in job.members.iter().filter(|(member, _)| exchanges.has_logs(member.run)) {
        if let Some(operations) = result.operations.get_mut(&member.address) {
            operations.participants.retain(|participant| participant.library != Library::Mpi);
        }
    }
    Ok(result)
}

/// A sample has the first rank of each host, with any helper that it has forked. `wants_mpi` is asked about each run.
fn requests(
    job: &PrescannedJob,
    depth: Depth,
    is_sample: bool,
    wants_mpi: impl Fn(usize) -> bool,
) -> Vec<(ProcessAddress, OperationRequest)> {
    let lacks_log =
        |process: &Process| process.may_have_rows && process.rank.is_some() && !process.has_mpi_log;
    let wants_logged_calls = job.members.iter().any(|(member, _)| lacks_log(&member.process));
    let mut requests = Vec::new();
    for mut members in job.by_clock().into_values() {
        members.retain(|member| member.process.may_have_rows);
        let is_wanted = |(position, member): &(usize, &&JobProcess)| {
            !is_sample
                || *position == 0
                || member.process.rank.is_some_and(|rank| Some(rank) == members[0].process.rank)
        };
        let request = |member: &JobProcess| OperationRequest {
            depth,
            plausible: member.process.plausible_times(),
            wants_logged_calls,
            wants_mpi: wants_mpi(member.run),
        };
        requests.extend(
            members.iter().enumerate().filter(is_wanted).map(|(_, member)| (member.address, request(member))),
        );
    }
    requests
}

fn uses(operations: &JobOperations, libraries: &[Library]) -> bool {
    operations
        .values()
        .flat_map(|found| &found.participants)
        .any(|participant| libraries.contains(&participant.library))
}

fn take_events(operations: &mut JobOperations) -> Vec<(ProcessAddress, Participant)> {
    operations.iter_mut().filter_map(|(address, found)| Some((*address, found.events.take()?))).collect()
}
