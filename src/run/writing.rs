//! Builds each process's timeline and passes it to the sinks, which write the output formats.

use std::collections::BTreeSet;
use std::ffi::OsString;
use std::path::Path;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use anyhow::{Result, ensure};
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use super::exchanges::link_exchanges;
use super::input_log::{InputLog, PassResults};
use super::output_stages::OutputStages;
use super::progress::Progress;
use super::reporting::{ProcessOutcome, StagedResults};
use super::size_search::{Decision, SizeSearch};
use super::task::Task;
use super::team::LeaderOnly;
use super::worker::Worker;
use crate::api::{Output, Summary};
use crate::model::{Anomalies, ProcessId, RowStats};
use crate::plan::exchanges::KeptCalls;
use crate::plan::{Assignment, JobProcess, JobSettings, Plan, RecordsByProcess, check_matches};
use crate::read::OpenProcess;
use crate::support::error::{Error, ErrorKind, OrKind};
use crate::support::system::hostname;
use crate::support::text::shown;
use crate::timeline::{self, ExchangeLinks, ProcessPlan, SizeEstimate, Timeline, TimelineSettings};
use crate::write::staging;
use crate::write::{self, AnyFormat, AnyMerged, AnySink, SinkContext, SinkMessage, Written};

/// Building a timeline takes about this share of a process's time, and the sinks take the rest.
const BUILDING_SHARE: f64 = 0.7;

pub struct Writing<'a> {
    pub task: Task<'a>,
    pub worker: &'a Worker<'a>,
    pub job_settings: &'a JobSettings,
    /// This task's processes.
    pub assignments: &'a [Assignment],
    /// The folders of the stages, in the order of [`write::wanted`].
    pub folders: &'a [OsString],
    pub base: Option<&'a Summary>,
}

struct ActiveSink<'a> {
    format: &'static AnyFormat,
    context: SinkContext<'a>,
    sink: Box<dyn AnySink + 'a>,
}

/// What became of one process, and each sink's result for it.
type Converted = (ProcessOutcome, Vec<SinkMessage>);

/// All that a task sends after converting. It holds no events.
#[derive(Serialize, Deserialize)]
struct TaskResults {
    pass: PassResults<Converted>,
    /// Each sink's result for the whole task.
    task_results: Vec<SinkMessage>,
}

/// What the leader holds between merging and finishing: the results so far, and what each sink has merged.
type Merged = (StagedResults, Vec<AnyMerged>);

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
        let Some(limit) = options.max_size.filter(|_| self.has_traces()) else {
            return self.write_linked(plan, stages, &settings, log);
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
            let staged = self.write_linked(plan, stages, &settings, log)?;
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
            SizeEstimate::of(&build(
                source,
                settings,
                process_plan,
                ExchangeLinks::Trial,
                &Anomalies::default(),
            )?)
        })
    }

    fn has_traces(&self) -> bool {
        write::wanted(self.task.options).any(|(format, _)| format.is_trace)
    }

    /// Readers of OTF2 match by order, so a trace must have a message or collective on all of its ranks or on none. If
    /// a process with a log is skipped after its peers were written, they are written again without it.
    fn write_linked(
        &self,
        plan: LeaderOnly<&Plan>,
        stages: LeaderOnly<&OutputStages>,
        settings: &TimelineSettings<'_>,
        log: &mut InputLog<'_>,
    ) -> Result<LeaderOnly<StagedResults>> {
        if !self.job_settings.has_logs {
            return self.write(plan, settings, &RecordsByProcess::new(), log);
        }
        let team = self.task.team;
        let mut kept = self.kept_calls(plan, settings, log)?;
        loop {
            let (links, counts) = link_exchanges(
                self.task,
                self.worker,
                plan.and(kept.as_ref()),
                self.has_traces(),
                settings.needs.activity,
            )?;
            let mut staged = self.write(plan, settings, &links, log)?;
            let state = plan.and(stages).and(kept.as_mut()).and(staged.as_mut()).and(counts);
            let (_, is_done) =
                team.lead_all(state, Ok(()), |((((plan, stages), kept), staged), counts), _| {
                    staged.links = counts;
                    let known = kept.skipped.len();
                    kept.skipped.extend(staged.skipped_logs(plan));
                    let is_done = kept.skipped.len() == known || !self.has_traces();
                    if !is_done {
                        stages.clear()?;
                    }
                    Ok(((), is_done))
                })?;
            if is_done {
                return Ok(staged);
            }
        }
    }

    /// Whether a call is merged into a block depends on its neighbours, so only its timeline can tell whether it stays.
    fn kept_calls(
        &self,
        plan: LeaderOnly<&Plan>,
        settings: &TimelineSettings<'_>,
        log: &mut InputLog<'_>,
    ) -> Result<LeaderOnly<KeptCalls>> {
        let may_cut = self.has_traces() && !settings.keeps_all_calls();
        let is_tried = |(_, process_plan): &&Assignment| may_cut && process_plan.process.has_mpi_log;
        let tried = Vec::from_iter(self.assignments.iter().filter(is_tried).cloned());
        let pass = self.worker.each_process("Selecting", &tried, |process_plan, source| {
            build(source, settings, process_plan, ExchangeLinks::Trial, &Anomalies::default())?
                .calls_with_exchanges()
        });
        self.task.team.collect(plan, pass, |plan, passes| {
            let (rows, skipped) = log.split_results(passes, &plan.members)?;
            Ok(KeptCalls { rows, skipped })
        })
    }

    fn write(
        &self,
        plan: LeaderOnly<&Plan>,
        settings: &TimelineSettings<'_>,
        links: &RecordsByProcess,
        log: &mut InputLog<'_>,
    ) -> Result<LeaderOnly<StagedResults>> {
        let Task { team, observer, .. } = self.task;
        let sinks = team.agree(self.start_sinks())?;
        let results = self.write_processes(&sinks, settings, links);
        self.worker.threads.release_freed_memory();
        Progress::begin_unmeasured(observer, "Finishing");
        let (merged, instructions) = team
            .lead(plan, results, |plan, results| self.merge_results(&sinks, plan, results, settings, log))?;
        let completed = self.worker.threads.run(|| complete_outputs(&sinks, instructions));
        team.collect(merged, completed, |merged, _| {
            self.finish_outputs(&sinks, merged, &log.remarks.warnings)
        })
    }

    /// Runs on the leader, and returns the sinks' instructions for each task.
    fn merge_results(
        &self,
        sinks: &[ActiveSink<'_>],
        plan: &Plan,
        by_task: Vec<TaskResults>,
        settings: &TimelineSettings<'_>,
        log: &mut InputLog<'_>,
    ) -> Result<(Merged, Vec<Vec<SinkMessage>>)> {
        if by_task.len() > 1 {
            let bytes = postcard::experimental::serialized_size(&by_task)?;
            log.remarks.detail(format!("the summaries of {} tasks hold {bytes} bytes", by_task.len()));
        }
        let (passes, task_results): (Vec<_>, Vec<_>) =
            by_task.into_iter().map(|results| (results.pass, results.task_results)).unzip();
        let (outcomes, process_results) = receive(plan, passes, log)?;
        let mut total = RowStats::default();
        outcomes.iter().for_each(|(_, outcome)| total.merge(&outcome.stats));
        let staged = StagedResults::new(outcomes, settings.coalesce_below);
        staged.warn_of_anomalies(plan, &mut log.remarks);
        check_matches(&total, self.task.options, plan.window, &mut log.remarks)
            .or_kind(ErrorKind::Selection)?;
        let (by_sink, instructions) =
            self.worker.threads.run(|| merge(sinks, plan, process_results, task_results))?;
        Ok(((staged, by_sink), instructions))
    }

    /// Runs on the leader.
    fn finish_outputs(
        &self,
        sinks: &[ActiveSink<'_>],
        (mut staged, by_sink): Merged,
        warnings: &[String],
    ) -> Result<StagedResults> {
        for (active, merged) in sinks.iter().zip(by_sink) {
            let written =
                self.worker.threads.run(|| active.as_output_error(active.sink.finish(merged, warnings)))?;
            staged.add_output(
                active.as_output_error(active.output(&written))?,
                active.format.is_trace,
                written,
            );
        }
        Ok(staged)
    }

    fn start_sinks(&self) -> Result<Vec<ActiveSink<'_>>> {
        let Task { options, stop, .. } = self.task;
        let mut sinks = Vec::new();
        for ((format, target), folder) in write::wanted(options).zip(self.folders) {
            let folder = Path::new(folder);
            // Only traces are written by all tasks.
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

    /// A job with too many OTF2 locations must be refused before their files are written. If the job would exceed the
    /// limit were all processes like this one, the process is put off until all locations are counted. All tasks must
    /// call this.
    fn write_processes(
        &self,
        sinks: &[ActiveSink<'_>],
        settings: &TimelineSettings<'_>,
        links: &RecordsByProcess,
    ) -> Result<TaskResults> {
        let items = self
            .assignments
            .iter()
            .map(|(address, plan)| (*address, (plan, ExchangeLinks::Planned(links.get(address)))));
        let items = Vec::from_iter(items);
        let job_settings = self.job_settings;
        let locations_so_far = AtomicUsize::new(0);
        let first = self.worker.each_process("Converting", &items, |&(plan, links), source| {
            convert(sinks, settings, job_settings, plan, links, source, Some(&locations_so_far))
        });
        let PassResults { results, remarks } = self.task.team.agree(first)?;
        let locations = Ok(locations_so_far.into_inner());
        self.task
            .team
            .decide_for_all(locations, |by_task| check_locations(sinks, by_task.into_iter().sum()))?;

        let put_off = results.iter().filter(|(_, result)| matches!(result, Ok(None)));
        let put_off = BTreeSet::from_iter(put_off.map(|(address, _)| *address));
        let put_off = Vec::from_iter(items.into_iter().filter(|(address, _)| put_off.contains(address)));
        let second = self.worker.each_process("Converting", &put_off, |&(plan, links), source| {
            convert(sinks, settings, job_settings, plan, links, source, None)
        })?;
        let results = results.into_iter().chain(second.results);
        let pass = PassResults {
            results: results.filter_map(|(address, result)| Some((address, result.transpose()?))).collect(),
            remarks: [remarks, second.remarks].concat(),
        };
        let task_results = self
            .worker
            .threads
            .run(|| sinks.iter().map(|active| active.as_output_error(active.sink.finish_task())).collect())?;
        Ok(TaskResults { pass, task_results })
    }
}

/// Builds and writes one process. While the locations are still being counted, it may be put off, which gives `None`.
fn convert(
    sinks: &[ActiveSink<'_>],
    settings: &TimelineSettings<'_>,
    job_settings: &JobSettings,
    process_plan: &ProcessPlan,
    links: ExchangeLinks<'_>,
    source: OpenProcess<'_>,
    locations_so_far: Option<&AtomicUsize>,
) -> Result<Option<Converted>> {
    let process = &process_plan.process;
    let anomalies = Anomalies::default();
    let timeline = build(source, settings, process_plan, links, &anomalies)?;
    if let Some(so_far) = locations_so_far {
        let by_sink = sinks.iter().map(|active| active.sink.locations(process, &timeline));
        let locations = by_sink.sum::<Result<usize>>()?;
        check_locations(sinks, so_far.fetch_add(locations, Relaxed) + locations)?;
        if check_locations(sinks, locations * job_settings.processes).is_err() {
            return Ok(None);
        }
    }
    let write =
        |active: &ActiveSink<'_>| active.as_output_error(active.sink.write_process(process, &timeline));
    let results = sinks.par_iter().map(write).collect::<Result<_>>()?;
    Ok(Some((ProcessOutcome::new(timeline, &anomalies), results)))
}

fn check_locations(sinks: &[ActiveSink<'_>], locations: usize) -> Result<()> {
    sinks.iter().try_for_each(|active| active.sink.check_locations(locations))
}

fn complete_outputs(sinks: &[ActiveSink<'_>], instructions: Vec<SinkMessage>) -> Result<()> {
    let mut by_sink = sinks.iter().zip(instructions);
    by_sink.try_for_each(|(active, instructions)| active.as_output_error(active.sink.complete(instructions)))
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
    links: ExchangeLinks<'_>,
    anomalies: &Anomalies,
) -> Result<Timeline> {
    let progress = &|done| (source.progress)(done * BUILDING_SHARE);
    timeline::build(OpenProcess { progress, ..source }, settings, process_plan, links, anomalies)
}

/// The converted processes in rank order, each with the results of all sinks.
type ProcessResults<'a> = Vec<(&'a JobProcess, Vec<SinkMessage>)>;

fn receive<'p>(
    plan: &'p Plan,
    passes: Vec<PassResults<Converted>>,
    log: &mut InputLog<'_>,
) -> Result<(Vec<(ProcessId, ProcessOutcome)>, ProcessResults<'p>)> {
    let (mut converted, _) = log.split_results(passes, &plan.members)?;
    ensure!(!converted.is_empty(), ErrorKind::Input.error("none of the inputs could be read"));
    let mut outcomes = Vec::new();
    let mut results = Vec::new();
    let mut remarks = Vec::new();
    for member in &plan.members {
        let Some((mut outcome, sink_results)) = converted.remove(&member.address) else { continue };
        remarks.extend(outcome.remarks.drain(..).map(|remark| (&member.file, remark)));
        outcomes.push((member.process.id, outcome));
        results.push((member, sink_results));
    }
    log.remarks.about_files(remarks);
    Ok((outcomes, results))
}

/// Both `task_results` and the returned instructions have a list for each task, with an entry for each sink.
fn merge(
    sinks: &[ActiveSink<'_>],
    plan: &Plan,
    mut process_results: ProcessResults<'_>,
    mut task_results: Vec<Vec<SinkMessage>>,
) -> Result<(Vec<AnyMerged>, Vec<Vec<SinkMessage>>)> {
    let mut all_merged = Vec::new();
    let mut instructions: Vec<Vec<SinkMessage>> = task_results.iter().map(|_| Vec::new()).collect();
    for active in sinks {
        let by_process = process_results.iter_mut().map(|(member, all)| (*member, all.remove(0)));
        let by_task = task_results.iter_mut().map(|all| all.remove(0));
        let (merged, sink_instructions) =
            active.as_output_error(active.sink.merge(plan, by_process.collect(), by_task.collect()))?;
        all_merged.push(merged);
        instructions.iter_mut().zip(sink_instructions).for_each(|(all, message)| all.push(message));
    }
    Ok((all_merged, instructions))
}
