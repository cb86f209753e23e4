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
use crate::plan::prescan::{self, Prescan, PrescanNames, PrescanRequest};
use crate::plan::{self, AlignedJob, Job, PrescannedJob, ProcessAddress};
use crate::support::error::{ErrorKind, OrKind};
use crate::support::text::shown;
use crate::timeline::Needs;

/// What the leader holds of each while it matches them, roughly.
const BYTES_PER_OPERATION: u64 = 120;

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
        let operations: usize = prescans.values().map(|prescan| prescan.operations.len()).sum();
        worker.budget.note_held("the job's collectives", operations as u64 * BYTES_PER_OPERATION);
        let job = PrescannedJob::new(job, prescans, &failed, shared, options).or_kind(ErrorKind::Input)?;
        let align = || AlignedJob::new(job, &options.alignment, stop, &mut log.remarks);
        Ok((worker.threads.run(align).or_kind(ErrorKind::Alignment)?, ()))
    })?;
    Ok((worker, job))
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
