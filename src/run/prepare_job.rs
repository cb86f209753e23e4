//! From the user's arguments to a job with ranks and clocks: all that converting and listing share.

use anyhow::{Result, ensure};
use indicatif::HumanBytes;
use parking_lot::Mutex;

use super::file_assignment::assign_files;
use super::input_log::{InputLog, PassResults};
use super::progress::Progress;
use super::resources::Resources;
use super::task::Task;
use super::task_inputs::{FoundInputs, TaskInputs};
use super::team::LeaderOnly;
use super::threads::Threads;
use super::worker::Worker;
use crate::api::Level;
use crate::model::Thread;
use crate::model::naming::KernelClassifier;
use crate::plan::prescan::{self, Prescan, PrescanNames, PrescanRequest};
use crate::plan::{self, AlignedJob, Job, PrescannedJob, ProcessAddress};
use crate::support::error::{ErrorKind, OrKind};
use crate::support::text::shown;
use crate::timeline::Needs;

/// What the leader holds of each while it matches them, roughly.
const BYTES_PER_OPERATION: u64 = 90;

/// A process to prescan, with its main thread.
type PrescanItem = (ProcessAddress, (PrescanRequest, Thread));

/// All tasks must call this.
pub fn prepare_job<'a>(
    task: Task<'a>,
    log: &mut InputLog<'_>,
    needs: &Needs,
    is_listing: bool,
) -> Result<(Worker<'a>, LeaderOnly<AlignedJob>)> {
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
    let (inputs, found) = team.agree(TaskInputs::open(task, &files, needs, &resources, &threads))?;
    let worker = Worker::new(task, &resources, threads, inputs);
    let (job, prescan_items) = team.lead(team.start(), Ok(found), |(), found| {
        let job = assemble(task, found, log).or_kind(ErrorKind::Input)?;
        let prescan_items = prescan_items(task, &job, is_listing);
        Ok((job, prescan_items))
    })?;

    let (job, ()) = team.lead_all(job, prescan_processes(&worker, &prescan_items), |job, answers| {
        Progress::begin_unmeasured(observer, "Scanning");
        let mut shared = PrescanNames::default();
        let mut passes = Vec::new();
        for (pass, own_shared) in answers {
            passes.push(pass);
            shared.merge(own_shared);
        }
        let (prescans, failed) = log.split_results(passes, &job.members)?;
        Ok((PrescannedJob::new(job, prescans, &failed, shared, options).or_kind(ErrorKind::Input)?, ()))
    })?;
    let needs_collectives = needs.activity || (options.additions.collectives && !is_listing);
    let job = align(task, &worker, job, needs_collectives, log)?;
    Ok((worker, job))
}

fn align(
    task: Task<'_>,
    worker: &Worker<'_>,
    job: LeaderOnly<PrescannedJob>,
    needs_collectives: bool,
    log: &mut InputLog<'_>,
) -> Result<LeaderOnly<AlignedJob>> {
    let Task { options, team, stop, observer } = task;
    let classifier = KernelClassifier::new(&options.communication)?;
    let answer = |requests: Vec<_>| {
        worker.each_process("Scanning", &requests, |request, source| {
            prescan::scan_operations(source, *request, &classifier)
        })
    };
    team.consult(job, answer, |mut job, ask| {
        let mut scan = |job: &mut PrescannedJob, requests: Vec<(ProcessAddress, _)>| {
            let passes = ask(plan::by_task(requests, team.size(), |(address, _)| *address))?;
            Progress::begin_unmeasured(observer, "Scanning");
            let (found, failed) = log.split_results(passes, job.members.iter().map(|(member, _)| member))?;
            job.remove(&failed).or_kind(ErrorKind::Input)?;
            let operations =
                found.values().flat_map(|own| &own.participants).map(|own| own.operations.len() as u64);
            worker.budget.note_held("the job's collectives", operations.sum::<u64>() * BYTES_PER_OPERATION);
            worker.threads.release_freed_memory();
            Ok(found)
        };
        let fit = |job: &_, basis, operations: &_| {
            let fit = worker.threads.run(|| plan::fit_job(job, basis, operations, stop));
            worker.threads.release_freed_memory();
            fit
        };
        let communication = plan::study_communication(&mut job, options, needs_collectives, &mut scan, &fit)?;
        let align = || AlignedJob::new(job, communication, &options.alignment, stop, &mut log.remarks);
        Ok(worker.threads.run(align).or_kind(ErrorKind::Alignment)?)
    })
}

/// Makes one job of what the tasks found.
fn assemble(task: Task<'_>, found: Vec<FoundInputs>, log: &mut InputLog<'_>) -> Result<Job> {
    let mut all = FoundInputs::default();

    for mut own in found {
        all.members.append(&mut own.members);
        all.faults.append(&mut own.faults);
        all.salvaged.append(&mut own.salvaged);
        all.files += own.files;
        all.remarks.append(&mut own.remarks);
    }
    log.input_files = log.skipped.len() + all.files;
    log.remarks.about_files(all.remarks);
    log.skip(all.faults)?;
    log.note_salvaged(all.salvaged);
    ensure!(!all.members.is_empty(), "none of the inputs is a usable rocPD, rpd or PyTorch capture");
    Job::new(all.members, task.options, &mut log.remarks)
}

/// For each task, those of its processes of which anything must be known in advance.
fn prescan_items(task: Task<'_>, job: &Job, is_listing: bool) -> Vec<Vec<PrescanItem>> {
    let request = plan::prescan_requests(job, task.options, is_listing);
    let asked = job.members.iter().zip(request).filter(|(_, request)| !request.is_empty());
    let prescan_items =
        asked.map(|(member, request)| (member.address, (request, member.process.main_thread())));
    plan::by_task(prescan_items, task.team.size(), |(address, _)| *address)
}

fn prescan_processes(
    worker: &Worker<'_>,
    prescan_items: &[PrescanItem],
) -> Result<(PassResults<Prescan>, PrescanNames)> {
    let shared = Mutex::new(PrescanNames::default());

    let pass = worker.each_process("Scanning", prescan_items, |(request, main_thread), source| {
        let (prescan, own_shared) = prescan::prescan(source, request, *main_thread)?;
        shared.lock().merge(own_shared);
        Ok(prescan)
    })?;
    Ok((pass, shared.into_inner()))
}
