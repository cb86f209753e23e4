//! The steps from the user's arguments to a job with ranks and clocks, which converting and listing share.
//!
//! All tasks must call each public function.

use std::collections::BTreeMap;

use anyhow::{Result, ensure};
use indicatif::HumanBytes;
use parking_lot::Mutex;

use super::exchanges::match_exchanges;
use super::file_assignment::assign_files;
use super::input_log::{InputLog, PassResults};
use super::progress::Progress;
use super::resources::Resources;
use super::task::Task;
use super::task_inputs::{FoundInputs, TaskInputs};
use super::team::{Ask, LeaderOnly};
use super::threads::Threads;
use super::worker::Worker;
use crate::api::Level;
use crate::model::Thread;
use crate::model::naming::KernelClassifier;
use crate::plan::exchanges::Exchanges;
use crate::plan::prescan::{
    self, OperationRequest, Prescan, PrescanNames, PrescanRequest, ProcessOperations,
};
use crate::plan::{self, AlignedJob, Job, PrescannedJob, ProcessAddress};
use crate::read::SOURCES;
use crate::support::error::{ErrorKind, OrKind};
use crate::support::text::shown;
use crate::timeline::Needs;

/// Roughly what the leader holds of each collective operation while it matches them.
const BYTES_PER_OPERATION: u64 = 90;

/// A process to prescan, with its main thread.
type PrescanItem = (ProcessAddress, (PrescanRequest, Thread));
type OperationRequests = Vec<(ProcessAddress, OperationRequest)>;
/// Has each task read the collective operations of some of its processes.
type AskForOperations<'a> = Ask<'a, OperationRequests, PassResults<ProcessOperations>>;

/// Each task opens its files and finds their processes. The leader makes a job of them.
pub fn find_job<'a>(
    task: Task<'a>,
    needs: &Needs,
    log: &mut InputLog<'_>,
) -> Result<(Worker<'a>, LeaderOnly<Job>)> {
    let Task { options, team, stop, observer } = task;
    let resources = Resources::for_task(options, team)?;
    let threads = team.agree(Threads::start(resources.threads, stop))?;
    let room = HumanBytes(resources.record_bytes);
    let folder = shown(&resources.temp_dir);
    observer.remark(
        Level::Detail,
        &format!("threads: {}; rows may fill {room} before they spill to {folder}", resources.threads),
    );

    let files = assign_files(options, team, log)?;
    let (inputs, found) = team.agree(TaskInputs::open(task, files, needs, &resources, &threads))?;
    let job = team.collect(team.start(), Ok(found), |(), found| {
        Ok(assemble(task, found, log).or_kind(ErrorKind::Input)?)
    })?;
    Ok((Worker::new(task, &resources, threads, inputs), job))
}

fn assemble(task: Task<'_>, by_task: Vec<FoundInputs>, log: &mut InputLog<'_>) -> Result<Job> {
    let mut all = FoundInputs::default();
    for mut found in by_task {
        all.members.append(&mut found.members);
        all.faults.append(&mut found.faults);
        all.salvaged.append(&mut found.salvaged);
        all.files += found.files;
        all.remarks.append(&mut found.remarks);
    }
    log.input_files = log.skipped.len() + all.files;
    log.remarks.about_files(all.remarks);
    log.skip(all.faults)?;
    log.note_salvaged(all.salvaged);
    let nouns = Vec::from_iter(SOURCES.iter().map(|source| source.noun()));
    ensure!(!all.members.is_empty(), "none of the inputs is a usable {}", nouns.join(" or "));
    Job::new(all.members, task.options, &mut log.remarks)
}

/// The tasks read whatever the options need to know of the rows in advance.
pub fn prescan_job(
    task: Task<'_>,
    worker: &Worker<'_>,
    job: LeaderOnly<Job>,
    is_listing: bool,
    log: &mut InputLog<'_>,
) -> Result<LeaderOnly<PrescannedJob>> {
    let Task { options, team, observer, .. } = task;
    let (_, items) =
        team.lead(job.as_ref(), Ok(()), |job, _| Ok(((), prescan_items(task, job, is_listing))))?;
    team.collect(job, prescan_processes(worker, &items), |job, by_task| {
        Progress::begin_unmeasured(observer, "Scanning");
        let (passes, names_by_task): (Vec<_>, Vec<_>) = by_task.into_iter().unzip();
        let mut all_names = PrescanNames::default();
        names_by_task.into_iter().for_each(|names| all_names.merge(names));
        let (prescans, failed) = log.split_results(passes, &job.members)?;
        Ok(PrescannedJob::new(job, prescans, &failed, all_names, options).or_kind(ErrorKind::Input)?)
    })
}

/// Returns for each task the processes of which anything must be known in advance.
fn prescan_items(task: Task<'_>, job: &Job, is_listing: bool) -> Vec<Vec<PrescanItem>> {
    let requests = plan::prescan_requests(job, task.options, is_listing);
    let asked = job.members.iter().zip(requests).filter(|(_, request)| !request.is_empty());
    let items = asked.map(|(member, request)| (member.address, (request, member.process.main_thread())));
    plan::by_task(items, task.team.size(), |(address, _)| *address)
}

fn prescan_processes(
    worker: &Worker<'_>,
    items: &[PrescanItem],
) -> Result<(PassResults<Prescan>, PrescanNames)> {
    let all_names = Mutex::new(PrescanNames::default());
    let pass = worker.each_process("Scanning", items, |(request, main_thread), source| {
        let (prescan, names) = prescan::prescan(source, request, *main_thread)?;
        all_names.lock().merge(names);
        Ok(prescan)
    })?;
    Ok((pass, all_names.into_inner()))
}

/// The leader matches what was recorded, fits the clocks and infers the other collectives, and the tasks read what it
/// asks for.
pub fn align_job(
    task: Task<'_>,
    worker: &Worker<'_>,
    mut job: LeaderOnly<PrescannedJob>,
    needs_collectives: bool,
    log: &mut InputLog<'_>,
) -> Result<(LeaderOnly<AlignedJob>, LeaderOnly<Exchanges>)> {
    let exchanges = match_exchanges(task, worker, job.as_mut(), log)?;
    let classifier = KernelClassifier::new(&task.options.communication)?;
    let answer = |requests: OperationRequests| {
        worker.each_process("Scanning", &requests, |request, source| {
            prescan::scan_operations(source, *request, &classifier)
        })
    };
    let aligned = task.team.consult(job.and(exchanges.as_ref()), answer, |(job, exchanges), ask| {
        align(task, worker, job, exchanges, needs_collectives, ask, log)
    })?;
    Ok((aligned, exchanges))
}

fn align(
    task: Task<'_>,
    worker: &Worker<'_>,
    mut job: PrescannedJob,
    exchanges: &Exchanges,
    needs_collectives: bool,
    ask: &mut AskForOperations<'_>,
    log: &mut InputLog<'_>,
) -> Result<AlignedJob> {
    let Task { options, stop, .. } = task;
    let mut scan = |job: &mut _, requests| gather_operations(task, worker, job, requests, ask, log);
    let fit = |job: &_, operations: &_| {
        let fit = worker.threads.run(|| plan::fit_job(job, operations, exchanges, stop));
        worker.threads.release_freed_memory();
        fit
    };
    // The lines between PyTorch's sends and receives need no flag.
    let names_peers = job.members.iter().any(|(member, _)| member.process.names_peers);
    let needs_collectives = needs_collectives || names_peers;
    let communication =
        plan::study_communication(&mut job, exchanges, options, needs_collectives, &mut scan, &fit)?;
    let align = || AlignedJob::new(job, communication, &options.alignment, stop, &mut log.remarks);
    Ok(worker.threads.run(align).or_kind(ErrorKind::Alignment)?)
}

/// A process that cannot be read leaves the job.
fn gather_operations(
    task: Task<'_>,
    worker: &Worker<'_>,
    job: &mut PrescannedJob,
    requests: OperationRequests,
    ask: &mut AskForOperations<'_>,
    log: &mut InputLog<'_>,
) -> Result<BTreeMap<ProcessAddress, ProcessOperations>> {
    let passes = ask(plan::by_task(requests, task.team.size(), |(address, _)| *address))?;
    Progress::begin_unmeasured(task.observer, "Scanning");
    let (found, failed) = log.split_results(passes, job.members.iter().map(|(member, _)| member))?;
    job.remove(&failed).or_kind(ErrorKind::Input)?;
    let participants = found.values().flat_map(|process| &process.participants);
    let operations: usize = participants.map(|participant| participant.operations.len()).sum();
    worker.budget.note_held("the job's collectives", operations as u64 * BYTES_PER_OPERATION);
    worker.threads.release_freed_memory();
    Ok(found)
}
