//! From the user's arguments to a job with ranks and clocks: all that converting and listing share.

use anyhow::{Result, ensure};
use indicatif::HumanBytes;
use parking_lot::Mutex;

use super::file_assignment::allot;
use super::input_log::{FileRemarks, Log, Pass};
use super::progress::Progress;
use super::resources::Resources;
use super::task::Task;
use super::task_inputs::{Discoveries, Holdings};
use super::team::Led;
use super::threads::Threads;
use super::worker::Worker;
use crate::api::Level;
use crate::model::Thread;
use crate::plan::prescan::{self, Look, Questions, SharedLook};
use crate::plan::{self, Address, Aligned, Looked, Roster};
use crate::read::inputs::read_offsets;
use crate::support::text::shown;

/// What the leader holds of each while it matches them, roughly.
const BYTES_PER_OPERATION: u64 = 120;

/// A process to take a first look at, with its main thread.
type Inquiry = (Address, (Questions, Thread));

/// All tasks must call this.
pub fn explore<'a>(
    task: Task<'a>,
    log: &mut Log<'_>,
    is_listing: bool,
) -> Result<(Worker<'a>, Led<Aligned>)> {
    let Task { options, team, stop, observer } = task;
    let resources = Resources::for_task(options, team)?;
    let threads = team.agree(Threads::start(resources.threads, stop))?;
    let room = HumanBytes(resources.record_bytes);
    let folder = shown(&resources.temp_dir);
    observer.remark(
        Level::Detail,
        &format!("threads: {}; rows may fill {room} before they spill to {folder}", resources.threads),
    );

    let allotment = allot(options, team, log)?;
    let (holdings, discoveries) = team.agree(Holdings::open(task, &allotment, &resources, &threads))?;
    let worker = Worker::new(task, &resources, threads, holdings);
    let (roster, inquiries) = team.lead(team.start(), Ok(discoveries), |(), discoveries| {
        let roster = assemble(task, discoveries, log)?;
        let inquiries = inquiries(task, &roster, is_listing);
        Ok((roster, inquiries))
    })?;

    let (job, ()) = team.lead_all(roster, first_look(&worker, &inquiries), |roster, answers| {
        Progress::begin_unmeasured(observer, "Scanning");
        let mut shared = SharedLook::default();
        let mut passes = Vec::new();
        for (pass, own_shared) in answers {
            passes.push(pass);
            shared.merge(own_shared);
        }
        let (looks, failed) = log.sift(passes, &roster.members)?;
        let operations: usize = looks.values().map(|look| look.operations.len()).sum();
        worker.budget.note_held("the job's collectives", operations as u64 * BYTES_PER_OPERATION);
        let job = Looked::new(roster, looks, &failed, shared, options)?;
        let align = || Aligned::new(job, options.alignment.as_ref(), read_offsets, stop, &mut log.remarks);
        Ok((worker.threads.run(align)?, ()))
    })?;
    Ok((worker, job))
}

/// Makes one job of what the tasks found.
fn assemble(task: Task<'_>, discoveries: Vec<Discoveries>, log: &mut Log<'_>) -> Result<Roster> {
    let mut all = Discoveries::default();
    let mut remarks = FileRemarks::default();
    for mut own in discoveries {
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
    Roster::new(all.members, task.options, &mut log.remarks)
}

/// For each task, those of its processes of which anything must be known in advance.
fn inquiries(task: Task<'_>, roster: &Roster, is_listing: bool) -> Vec<Vec<Inquiry>> {
    let questions = plan::questions(roster, task.options, is_listing);
    let asked = roster.members.iter().zip(questions).filter(|(_, questions)| !questions.is_empty());
    let inquiries =
        asked.map(|(member, questions)| (member.address, (questions, member.process.main_thread())));
    plan::by_task(inquiries, task.team.size(), |(address, _)| *address)
}

fn first_look(worker: &Worker<'_>, inquiries: &[Inquiry]) -> Result<(Pass<Look>, SharedLook)> {
    let shared = Mutex::new(SharedLook::default());
    let items = inquiries.iter().map(|(address, asked)| (*address, asked));
    let pass = worker.each_process("Scanning", items, |(questions, main_thread), reading| {
        let (look, own_shared) = prescan::take(
            reading.rows,
            reading.capture,
            questions,
            *main_thread,
            reading.store,
            reading.progress,
        )?;
        shared.lock().merge(own_shared);
        Ok(look)
    })?;
    Ok((pass, shared.into_inner()))
}
