//! From the user's arguments to a job with ranks and clocks: all that converting and listing share.

use anyhow::{Result, ensure};
use indicatif::HumanBytes;
use parking_lot::Mutex;

use super::file_assignment::assign_files;
use super::input_log::{FileRemarks, InputLog, PassResults};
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
use crate::read::inputs::read_offsets;
use crate::support::text::shown;

/// What the leader holds of each while it matches them, roughly.
const BYTES_PER_OPERATION: u64 = 120;

/// A process to take a first look at, with its main thread.
type Inquiry = (ProcessAddress, (PrescanRequest, Thread));

/// All tasks must call this.
pub fn prepare_job<'a>(
    task: Task<'a>,
    log: &mut InputLog<'_>,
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
    let (inputs, found) = team.agree(TaskInputs::open(task, &files, &resources, &threads))?;
    let worker = Worker::new(task, &resources, threads, inputs);
    let (job, inquiries) = team.lead(team.start(), Ok(found), |(), found| {
        let job = assemble(task, found, log)?;
        let inquiries = inquiries(task, &job, is_listing);
        Ok((job, inquiries))
    })?;

    let (job, ()) = team.lead_all(job, prescan_processes(&worker, &inquiries), |job, answers| {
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
        let job = PrescannedJob::new(job, prescans, &failed, shared, options)?;
        let align = || AlignedJob::new(job, options.alignment.as_ref(), read_offsets, stop, &mut log.remarks);
        Ok((worker.threads.run(align)?, ()))
    })?;
    Ok((worker, job))
}

/// Makes one job of what the tasks found.
fn assemble(task: Task<'_>, found: Vec<FoundInputs>, log: &mut InputLog<'_>) -> Result<Job> {
    let mut all = FoundInputs::default();
    let mut remarks = FileRemarks::default();
    for mut own in found {
        all.members.append(&mut own.members);
        all.faults.append(&mut own.faults);
        all.salvaged.append(&mut own.salvaged);
        all.files += own.files;
        remarks.merge(own.remarks);
    }
    log.input_files = log.skipped.len() + all.files;
    log.pass_on(remarks);
    log.skip(all.faults)?;
    log.note_salvaged(all.salvaged);
    ensure!(!all.members.is_empty(), "none of the inputs is a usable rocPD or rpd capture");
    Job::new(all.members, task.options, &mut log.remarks)
}

/// For each task, those of its processes of which anything must be known in advance.
fn inquiries(task: Task<'_>, job: &Job, is_listing: bool) -> Vec<Vec<Inquiry>> {
    let request = plan::request(job, task.options, is_listing);
    let asked = job.members.iter().zip(request).filter(|(_, request)| !request.is_empty());
    let inquiries = asked.map(|(member, request)| (member.address, (request, member.process.main_thread())));
    plan::by_task(inquiries, task.team.size(), |(address, _)| *address)
}

fn prescan_processes(
    worker: &Worker<'_>,
    inquiries: &[Inquiry],
) -> Result<(PassResults<Prescan>, PrescanNames)> {
    let shared = Mutex::new(PrescanNames::default());
    let items = inquiries.iter().map(|(address, asked)| (*address, asked));
    let pass = worker.each_process("Scanning", items, |(request, main_thread), reading| {
        let (prescan, own_shared) = prescan::take(
            reading.rows,
            reading.capture,
            request,
            *main_thread,
            reading.store,
            reading.progress,
        )?;
        shared.lock().merge(own_shared);
        Ok(prescan)
    })?;
    Ok((pass, shared.into_inner()))
}
