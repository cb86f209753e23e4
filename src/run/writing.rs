//! Builds each process's timeline and passes it through the sinks.

use std::ffi::OsString;
use std::path::Path;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use anyhow::{Result, ensure};
use foldhash::HashSet;
use parking_lot::Mutex;
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use super::input_log::{InputLog, PassResults};
use super::output_stages::OutputStages;
use super::progress::Progress;
use super::reporting::{ProcessOutcome, StagedResults};
use super::size_search::{Decision, SizeSearch};
use super::task::Task;
use super::team::LeaderOnly;
use super::worker::Worker;
use crate::api::{Output, Summary};
use crate::model::ProcessId;
use crate::model::{Anomalies, RowStats};
use crate::plan::JobProcess;
use crate::plan::{Assignment, JobSettings, Plan, check_matches};
use crate::read::OpenProcess;
use crate::support::error::{Error, ErrorKind, OrKind};
use crate::timeline::ProcessPlan;

use crate::support::system::hostname;
use crate::support::text::shown;
use crate::timeline::{self, SizeEstimate, Timeline, TimelineSettings};
use crate::write::staging;
use crate::write::{self, AnyFormat, AnyMerged, AnySink, SinkContext, SinkMessage, Written};

/// Of the time that a process takes; the rest is the sinks'.
const BUILDING_SHARE: f64 = 0.7;

pub struct Writing<'a> {
    pub task: Task<'a>,
    pub worker: &'a Worker<'a>,
    pub job_settings: &'a JobSettings,
    /// This task's processes.
    pub assignments: &'a [Assignment],
    /// The stages, in the order of [`write::wanted`].
    pub folders: &'a [OsString],
    pub base: Option<&'a Summary>,
}

struct ActiveSink<'a> {
    format: &'static AnyFormat,
    context: SinkContext<'a>,
    sink: Box<dyn AnySink + 'a>,
}

/// All that a task sends after converting. It holds no events.
#[derive(Serialize, Deserialize)]
struct TaskResults {
    /// For each process, with a result for each sink.
    pass: PassResults<(ProcessOutcome, Vec<SinkMessage>)>,
    /// For each sink.
    task_results: Vec<SinkMessage>,
}

impl Writing<'_> {
    /// Writes the outputs to their stages, and under `--max-size` again until they fit. All tasks must call this.
    pub fn write_to_size(
        &self,
        plan: LeaderOnly<&Plan>,
        stages: LeaderOnly<&OutputStages>,
        mut settings: TimelineSettings<'_>,
        log: &mut InputLog<'_>,
    ) -> Result<LeaderOnly<StagedResults>> {
        let Task { options, team, .. } = self.task;
        let has_traces = write::wanted(options).any(|(format, _)| format.is_trace);
        let Some(limit) = options.max_size.filter(|_| has_traces) else {
            return self.write(plan, &settings, log);
        };

        settings.coalesce_below = 0;
        let (mut search, threshold) = team.lead_all(plan, self.weigh(&settings), |plan, passes| {
            let mut total = SizeEstimate::default();
            log.split_results(passes, &plan.members)?.0.values().for_each(|weights| total.merge(weights));
            let search = SizeSearch::new(total, limit);
            let threshold = search.threshold();
            Ok((search, threshold))
        })?;
        settings.coalesce_below = threshold;
        loop {
            let staged = self.write(plan, &settings, log)?;
            let state = search.as_mut().and(staged.as_ref()).and(stages);
            let (_, decision) = team.lead_all(state, Ok(()), |((search, staged), stages), _| {
                let decision = search.judge(staged.largest_trace())?;
                if decision != Decision::Keep {
                    stages.clear()?;
                }
                Ok(((), decision))
            })?;
            match decision {
                Decision::Keep => return Ok(staged),
                Decision::TryAgain { threshold } => settings.coalesce_below = threshold,
            }
        }
    }

    fn weigh(&self, settings: &TimelineSettings<'_>) -> Result<PassResults<SizeEstimate>> {
        self.worker.each_process("Sizing", self.assignments, |process_plan, source| {
            SizeEstimate::of(&build(source, settings, process_plan, &Anomalies::default())?)
        })
    }

    fn write(
        &self,
        plan: LeaderOnly<&Plan>,
        settings: &TimelineSettings<'_>,
        log: &mut InputLog<'_>,
    ) -> Result<LeaderOnly<StagedResults>> {
        let Task { options, team, observer, .. } = self.task;
        let threads = &self.worker.threads;
        let sinks = team.agree(self.start_sinks())?;
        let results = self.write_processes(&sinks, settings);
        Progress::begin_unmeasured(observer, "Finishing");

        let (merged, instructions) = team.lead(plan, results, |plan, all_results| {
            if team.size() > 1 {
                let bytes = postcard::experimental::serialized_size(&all_results)?;
                log.remarks.detail(format!("the summaries of {} tasks hold {bytes} bytes", team.size()));
            }
            let (passes, task_results): (Vec<_>, Vec<_>) =
                all_results.into_iter().map(|own| (own.pass, own.task_results)).unzip();
            let (outcomes, process_results) = receive(plan, passes, log)?;
            let mut total = RowStats::default();
            outcomes.iter().for_each(|(_, outcome)| total.merge(&outcome.stats));
            let staged = StagedResults::new(outcomes, settings.coalesce_below);
            staged.warn_of_anomalies(plan, &mut log.remarks);
            check_matches(&total, options, plan.window, &mut log.remarks).or_kind(ErrorKind::Selection)?;
            let (all_merged, instructions) =
                threads.run(|| merge(&sinks, plan, process_results, task_results))?;
            Ok(((staged, all_merged), instructions))
        })?;

        let complete = |(active, instructions): (&ActiveSink<'_>, SinkMessage)| {
            active.as_output_error(active.sink.complete(instructions))
        };
        let completed = threads.run(|| sinks.iter().zip(instructions).try_for_each(complete));
        let (staged, ()) = team.lead_all(merged, completed, |(mut staged, all_merged), _| {
            for (active, merged) in sinks.iter().zip(all_merged) {
                let warnings = &log.remarks.warnings;
                let written = threads.run(|| active.as_output_error(active.sink.finish(merged, warnings)))?;
                staged.add_output(
                    active.as_output_error(active.output(&written))?,
                    active.format.is_trace,
                    written,
                );
            }
            Ok((staged, ()))
        })?;
        Ok(staged)
    }

    fn start_sinks(&self) -> Result<Vec<ActiveSink<'_>>> {
        let Task { options, stop, .. } = self.task;
        let mut sinks = Vec::new();
        for ((format, target), folder) in write::wanted(options).zip(self.folders) {
            let folder = Path::new(folder);
            // What is no trace is written by the leader alone.
            ensure!(
                !format.is_trace || folder.is_dir(),
                ErrorKind::Output.error(format!("the host {} cannot see {}\n\
                 The output, or the temporary folder if that is a stream, must be on a file system that all tasks share.",
                hostname(),
                shown(folder)))
            );
            let context = SinkContext {
                options,
                job_settings: self.job_settings,
                base: self.base,
                target,
                folder,
                budget: &self.worker.budget,
                stop,
            };
            sinks.push(ActiveSink {
                format,
                context,
                sink: as_output_error(target, (format.start)(context))?,
            });
        }
        Ok(sinks)
    }

    /// A job with too many locations is refused before their files are written. So a process is put off until all are
    /// counted, if the job could not have as many for each of its processes. All tasks must call this.
    fn write_processes(
        &self,
        sinks: &[ActiveSink<'_>],
        settings: &TimelineSettings<'_>,
    ) -> Result<TaskResults> {
        let check = |locations| sinks.iter().try_for_each(|active| active.sink.check_locations(locations));
        let own_locations = AtomicUsize::new(0);
        let put_off = Mutex::new(HashSet::default());
        let convert = |process_plan: &ProcessPlan, source: OpenProcess<'_>, is_counted: bool| {
            let process = &process_plan.process;
            let anomalies = Anomalies::default();
            let timeline = build(source, settings, process_plan, &anomalies)?;
            if !is_counted {
                let locations = sinks
                    .iter()
                    .map(|active| active.sink.locations(process, &timeline))
                    .sum::<Result<usize>>()?;
                check(own_locations.fetch_add(locations, Relaxed) + locations)?;
                if check(locations * self.job_settings.processes).is_err() {
                    put_off.lock().insert(process.id);
                    return Ok(None);
                }
            }
            let write_process = |active: &ActiveSink<'_>| {
                active.as_output_error(active.sink.write_process(process, &timeline))
            };
            let results = sinks.par_iter().map(write_process).collect::<Result<_>>()?;
            Ok(Some((ProcessOutcome::new(timeline, &anomalies), results)))
        };
        let first = self
            .worker
            .each_process("Converting", self.assignments, |plan, source| convert(plan, source, false));
        let count = Ok(own_locations.load(Relaxed));
        let first = self.task.team.agree(first)?;
        self.task.team.decide_for_all(count, |counts| check(counts.into_iter().sum()))?;

        let put_off = std::mem::take(&mut *put_off.lock());
        let rest = self.assignments.iter().filter(|(_, plan)| put_off.contains(&plan.process.id));
        let rest: Vec<_> = rest.cloned().collect();
        let mut passes = vec![first];
        if !rest.is_empty() {
            passes.push(
                self.worker.each_process("Converting", &rest, |plan, source| convert(plan, source, true))?,
            );
        }
        let mut pass = PassResults { results: Vec::new(), remarks: Vec::new() };
        for PassResults { results, remarks } in passes {
            pass.results.extend(
                results.into_iter().filter_map(|(address, result)| Some((address, result.transpose()?))),
            );
            pass.remarks.extend(remarks);
        }
        let task_results = self
            .worker
            .threads
            .run(|| sinks.iter().map(|active| active.as_output_error(active.sink.finish_task())).collect())?;
        Ok(TaskResults { pass, task_results })
    }
}

impl ActiveSink<'_> {
    fn as_output_error<T>(&self, result: Result<T>) -> Result<T> {
        as_output_error(self.context.target, result)
    }

    fn output(&self, written: &Written) -> Result<Output> {
        Ok(Output {
            format: self.format.name,
            path: self.context.target.display().to_string(),
            bytes: staging::bytes_in(self.context.folder)?,
            locations: written.locations,
            how_to_open: written.how_to_open.clone(),
        })
    }
}

/// A sink's failure that has no kind yet is the output's, so `--keep-going` must not skip the input that met it.
fn as_output_error<T>(target: &Path, result: Result<T>) -> Result<T> {
    result.map_err(|error| match error.is::<Error>() {
        true => error,
        false => {
            ErrorKind::Output.error(format!("cannot write the output {}: {error:#}", shown(target))).into()
        }
    })
}

fn build(
    source: OpenProcess<'_>,
    settings: &TimelineSettings<'_>,
    process_plan: &ProcessPlan,
    anomalies: &Anomalies,
) -> Result<Timeline> {
    let progress = &|done| (source.progress)(done * BUILDING_SHARE);
    timeline::build(OpenProcess { progress, ..source }, settings, process_plan, anomalies)
}

/// For each converted process in rank order, the result of each sink.
type ProcessResults<'a> = Vec<(&'a JobProcess, Vec<SinkMessage>)>;

fn receive<'p>(
    plan: &'p Plan,
    passes: Vec<PassResults<(ProcessOutcome, Vec<SinkMessage>)>>,
    log: &mut InputLog<'_>,
) -> Result<(Vec<(ProcessId, ProcessOutcome)>, ProcessResults<'p>)> {
    let (mut converted, _) = log.split_results(passes, &plan.members)?;
    ensure!(!converted.is_empty(), ErrorKind::Input.error("none of the inputs could be read"));
    let mut outcomes = Vec::new();
    let mut results = Vec::new();
    let mut remarks = Vec::new();
    for member in &plan.members {
        let Some((mut outcome, of_sinks)) = converted.remove(&member.address) else { continue };
        remarks.extend(outcome.remarks.drain(..).map(|remark| (&member.file, remark)));
        outcomes.push((member.process.id, outcome));
        results.push((member, of_sinks));
    }
    log.remarks.about_files(remarks);
    Ok((outcomes, results))
}

/// `task_results` and the instructions are by task, and then by sink.
fn merge(
    sinks: &[ActiveSink<'_>],
    plan: &Plan,
    mut process_results: ProcessResults<'_>,
    mut task_results: Vec<Vec<SinkMessage>>,
) -> Result<(Vec<AnyMerged>, Vec<Vec<SinkMessage>>)> {
    let mut all_merged = Vec::new();
    let mut instructions: Vec<Vec<SinkMessage>> = task_results.iter().map(|_| Vec::new()).collect();
    for active in sinks {
        let of_processes = process_results.iter_mut().map(|(member, all)| (*member, all.remove(0)));
        let of_tasks = task_results.iter_mut().map(|all| all.remove(0));
        let (merged, own_instructions) =
            active.as_output_error(active.sink.merge(plan, of_processes.collect(), of_tasks.collect()))?;
        all_merged.push(merged);
        instructions.iter_mut().zip(own_instructions).for_each(|(all, own)| all.push(own));
    }
    Ok((all_merged, instructions))
}
