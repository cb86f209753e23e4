//! The library's entry points, and the six steps of a conversion.

use std::ffi::OsString;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::time::Instant;

use anyhow::Result;

use super::input_log::InputLog;
use super::output_stages::OutputStages;
use super::prepare_job::{align_job, find_job, prescan_job};
use super::reporting::{self, StagedResults};
use super::task::Task;
use super::team::{LeaderOnly, Team};
use super::worker::Worker;
use super::writing::Writing;
use crate::analysis;
use crate::api::{Comparison, Listing, Observer, Options, Report, Summary};
use crate::plan::exchanges::Exchanges;
use crate::plan::{self, AlignedJob, Assignment, JobSettings, Plan};
use crate::support::error::{Error, ErrorKind, OrKind};
use crate::support::stop::Stop;
use crate::timeline::{Needs, TimelineSettings};
use crate::write;

/// Converts the inputs and publishes the outputs. After an error, earlier outputs are as they were.
pub fn convert(options: &Options) -> Result<Report, Error> {
    Ok(Converter::new(options).convert()?.expect("a task alone is the leader"))
}

/// Says where the time went. Any outputs in `options` are written too, but not their summary.
pub fn summarize(options: &Options) -> Result<Summary, Error> {
    Ok(Converter::new(options).summarize()?.expect("a task alone is the leader").0)
}

/// Says what changed from one run to another, for each steady step.
pub fn compare(base: &Summary, new: &Summary) -> Result<Comparison, Error> {
    analysis::compare(base, new).or_kind(ErrorKind::Input)
}

/// A conversion with more control than [`convert`] gives.
pub struct Converter<'a> {
    pub(super) options: &'a Options,
    pub(super) observer: &'a dyn Observer,
    pub(super) team: Option<&'a Team>,
    pub(super) stop: Stop,
}

impl<'a> Converter<'a> {
    pub fn new(options: &'a Options) -> Self {
        Self { options, observer: &(), team: None, stop: Stop::default() }
    }

    pub fn observer(self, observer: &'a dyn Observer) -> Self {
        Self { observer, ..self }
    }

    /// Once `flag` is set, the conversion cleans up and fails, unless it is already publishing.
    pub fn stop_on(self, flag: Arc<AtomicBool>) -> Self {
        Self { stop: Stop(flag), ..self }
    }

    /// All tasks of the team must make the same call with the same options, apart from the inputs.
    pub fn team(self, team: &'a Team) -> Self {
        Self { team: Some(team), ..self }
    }

    /// Returns the report on the team's leader, and `None` on its other tasks.
    pub fn convert(self) -> Result<Option<Report>, Error> {
        self.options.check()?;
        self.run_steps().or_kind(ErrorKind::Internal)
    }

    /// Every task runs all steps, which are numbered as in `docs/design.md`.
    fn run_steps(self) -> Result<Option<Report>> {
        let started = Instant::now();
        let alone = Team::default();
        let task @ Task { options, team, .. } = self.task(&alone);
        let mut settings = TimelineSettings::new(options, write::needs(options)?)?;
        let needs_collectives = settings.needs.activity || options.additions.collectives;
        let mut log = InputLog::new(task);

        // 1. The outputs are staged before any reading, so that an unwritable one fails at once.
        let (stages, folders) = stage_outputs(task)?;
        let base = options.compare.as_deref().map(|path| self.base(path, team)).transpose()?.flatten();
        let (base, base_report) = base.unzip();

        // 2. The inputs are opened, and their processes become a job.
        let (worker, job) = find_job(task, &settings.needs, &mut log)?;

        // 3. The job is prescanned, aligned and planned.
        let job = prescan_job(task, &worker, job, false, &mut log)?;
        let (job, exchanges) = align_job(task, &worker, job, needs_collectives, &mut log)?;
        let (plan, (job_settings, assignments)) = plan_job(task, job.and(exchanges), &mut log)?;
        worker.budget.set_aside(assignments.iter().map(|(_, plan)| plan.bytes_of_collectives()).sum());
        worker.threads.release_freed_memory();
        settings.window = job_settings.window;
        settings.short_kernel_names = &job_settings.short_kernel_names;

        // 4 and 5. The processes are written and the outputs are finished, until the traces fit `--max-size`.
        let writing = Writing {
            task,
            worker: &worker,
            job_settings: &job_settings,
            assignments: &assignments,
            folders: &folders,
            base: base.as_ref(),
        };
        let staged = writing.write_to_size(plan.as_ref(), stages.as_ref(), settings, &mut log)?;

        // 6. All outputs are published, or none.
        publish(task, &worker, plan.and(stages).and(staged), log, base_report, started)
    }

    /// Reads the selected processes and writes nothing. Returns the listing on the team's leader.
    pub fn list(self) -> Result<Option<Listing>, Error> {
        self.options.check()?;
        let alone = Team::default();
        let task = self.task(&alone);
        let mut log = InputLog::new(task);
        let job = job_to_list(task, &mut log).or_kind(ErrorKind::Internal)?;
        let listing = |job| {
            plan::listing(job, self.options.agent_index, log.skipped.into_iter().collect(), log.salvaged)
        };
        Ok(job.into_inner().map(listing))
    }

    fn task<'s>(&'s self, alone: &'s Team) -> Task<'s> {
        Task {
            options: self.options,
            observer: self.observer,
            team: self.team.unwrap_or(alone),
            stop: &self.stop,
        }
    }
}

fn job_to_list(task: Task<'_>, log: &mut InputLog<'_>) -> Result<LeaderOnly<AlignedJob>> {
    let (worker, job) = find_job(task, &Needs::default(), log)?;
    let job = prescan_job(task, &worker, job, true, log)?;
    Ok(align_job(task, &worker, job, false, log)?.0)
}

/// The leader holds the stages, and every task learns their folders.
fn stage_outputs(Task { options, team, .. }: Task<'_>) -> Result<(LeaderOnly<OutputStages>, Vec<OsString>)> {
    team.lead_all(team.start(), Ok(()), |(), _| {
        let stages = OutputStages::begin(options).or_kind(ErrorKind::Output)?;
        let folders = stages.folders();
        Ok((stages, folders))
    })
}

/// What a task is told of the plan: the settings of the whole job, and the plans of its processes.
type TaskPlan = (JobSettings, Vec<Assignment>);

fn plan_job(
    Task { options, team, stop, .. }: Task<'_>,
    job: LeaderOnly<(AlignedJob, Exchanges)>,
    log: &mut InputLog<'_>,
) -> Result<(LeaderOnly<Plan>, TaskPlan)> {
    team.lead(job, Ok(()), |(job, exchanges), _| {
        let (plan, mut job_settings, assignments) =
            Plan::new(job, exchanges, options, stop, &mut log.remarks).or_kind(ErrorKind::Selection)?;
        job_settings.lacks_ranks |= !log.skipped.is_empty();
        let by_task = plan::by_task(assignments, team.size(), |(address, _)| *address);
        Ok((plan, by_task.into_iter().map(|assignments| (job_settings.clone(), assignments)).collect()))
    })
}

fn publish(
    task: Task<'_>,
    worker: &Worker<'_>,
    written: LeaderOnly<((Plan, OutputStages), StagedResults)>,
    mut log: InputLog<'_>,
    base_report: Option<Report>,
    started: Instant,
) -> Result<Option<Report>> {
    let memory_use = task.stop.check().map(|()| worker.memory_use());
    let report = task.team.collect(written, memory_use, |((plan, stages), staged), memory_uses| {
        reporting::remark_on_memory(&memory_uses, &mut log.remarks);
        let mut report = reporting::report(task, plan, staged, log, started);
        if let Some(Report { skipped, salvaged, .. }) = base_report {
            report.skipped.extend(skipped);
            report.salvaged.extend(salvaged);
        }
        stages.publish(&report, task.stop).or_kind(ErrorKind::Output)?;
        Ok(report)
    })?;
    Ok(report.into_inner())
}
