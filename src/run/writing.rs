//! Builds each process's timeline and passes it through the sinks.

use std::ffi::OsString;
use std::path::Path;

use anyhow::{Result, ensure};
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use super::input_log::{FileRemarks, InputLog, PassResults};
use super::output_stages::OutputStages;
use super::progress::Progress;
use super::reporting::{ProcessOutcome, StagedResults};
use super::size_search::{Decision, SizeSearch};
use super::task::Task;
use super::team::LeaderOnly;
use super::worker::{OpenProcess, Worker};
use crate::api::Output;
use crate::model::{Anomalies, RowStats};
use crate::plan::{Assignment, JobSettings, Plan, Seat, check_matches};
use crate::support::error::Fatal;
use crate::support::placeholders::hostname;
use crate::support::text::shown;
use crate::timeline::{self, SizeEstimate, Timeline, TimelineSettings};
use crate::write::staging;
use crate::write::{self, AnyFormat, AnyMerged, AnySink, SinkContext, SinkMessage, Taken};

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
}

struct ActiveSink<'a> {
    format: &'static AnyFormat,
    context: SinkContext<'a>,
    sink: Box<dyn AnySink + 'a>,
}

/// All that a task sends after converting. It holds no events.
#[derive(Serialize, Deserialize)]
struct TaskResults {
    /// For each process, with a digest for each sink.
    pass: PassResults<(Seat, ProcessOutcome, Vec<SinkMessage>)>,
    /// For each sink.
    tables: Vec<SinkMessage>,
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
        self.worker.each_process(
            "Sizing",
            self.assignments.iter().map(|own| (own.address, own)),
            |assignment, reading| {
                SizeEstimate::of(&build(assignment, &reading, settings, &Anomalies::default())?)
            },
        )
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
            let (passes, tables): (Vec<_>, Vec<_>) =
                all_results.into_iter().map(|own| (own.pass, own.tables)).unzip();
            let (outcomes, taken) = receive(plan, passes, log)?;
            let mut total = RowStats::default();
            outcomes.iter().for_each(|(_, outcome)| total.merge(&outcome.stats));
            let staged = StagedResults::new(outcomes, settings.coalesce_below);
            staged.warn_of_anomalies(plan, &mut log.remarks);
            check_matches(&total, options, plan.window, &mut log.remarks)?;
            let (all_merged, instructions) = threads.run(|| merge(&sinks, plan, taken, tables))?;
            Ok(((staged, all_merged), instructions))
        })?;

        let complete = |(started, instructions): (&ActiveSink<'_>, SinkMessage)| {
            started.as_output_error(started.sink.complete(instructions))
        };
        let completed = threads.run(|| sinks.iter().zip(instructions).try_for_each(complete));
        let (staged, ()) = team.lead_all(merged, completed, |(mut staged, all_merged), _| {
            for (started, merged) in sinks.iter().zip(all_merged) {
                let (output, warnings) = threads.run(|| started.as_output_error(started.finish(merged)))?;
                staged.add_output(output, started.format.is_trace, warnings);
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
                "the host {} cannot see {}\n\
                 The output, or --temp-dir if that is a stream, must be on a file system that all tasks share.",
                hostname(),
                shown(folder)
            );
            let context = SinkContext {
                options,
                job_settings: self.job_settings,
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

    fn write_processes(
        &self,
        sinks: &[ActiveSink<'_>],
        settings: &TimelineSettings<'_>,
    ) -> Result<TaskResults> {
        let items = self.assignments.iter().map(|own| (own.address, own));
        let pass = self.worker.each_process("Converting", items, |assignment, reading| {
            let anomalies = Anomalies::default();
            let timeline = build(assignment, &reading, settings, &anomalies)?;
            let take = |started: &ActiveSink<'_>| {
                started.as_output_error(started.sink.take(
                    &assignment.seat,
                    &assignment.process_plan.process,
                    &timeline,
                ))
            };
            let results = sinks.par_iter().map(take).collect::<Result<_>>()?;
            Ok((assignment.seat, ProcessOutcome::new(timeline, &anomalies), results))
        })?;
        let tables = self
            .worker
            .threads
            .run(|| sinks.iter().map(|started| started.as_output_error(started.sink.tables())).collect())?;
        Ok(TaskResults { pass, tables })
    }
}

impl ActiveSink<'_> {
    fn as_output_error<T>(&self, result: Result<T>) -> Result<T> {
        as_output_error(self.context.target, result)
    }

    fn finish(&self, merged: AnyMerged) -> Result<(Output, Vec<String>)> {
        let written = self.sink.finish(merged)?;
        let output = Output {
            format: self.format.name,
            path: self.context.target.display().to_string(),
            bytes: staging::bytes_in(self.context.folder)?,
            locations: written.locations,
            how_to_open: written.how_to_open,
        };
        Ok((output, written.warnings))
    }
}

/// A sink's failure is the output's, so `--keep-going` must not skip the input that met it.
fn as_output_error<T>(target: &Path, result: Result<T>) -> Result<T> {
    result.map_err(|error| match error.is::<Fatal>() {
        true => error,
        false => Fatal(format!("cannot write the output {}: {error:#}", shown(target))).into(),
    })
}

fn build(
    assignment: &Assignment,
    reading: &OpenProcess<'_>,
    settings: &TimelineSettings<'_>,
    anomalies: &Anomalies,
) -> Result<Timeline> {
    let progress = |done| (reading.progress)(done * BUILDING_SHARE);
    timeline::build(
        reading.rows,
        reading.capture,
        settings,
        &assignment.process_plan,
        reading.store,
        anomalies,
        &progress,
    )
}

/// For each converted process in rank order, its digests.
type ProcessResults<'a> = Vec<Taken<'a, Vec<SinkMessage>>>;

fn receive<'p>(
    plan: &'p Plan,
    passes: Vec<PassResults<(Seat, ProcessOutcome, Vec<SinkMessage>)>>,
    log: &mut InputLog<'_>,
) -> Result<(Vec<(Seat, ProcessOutcome)>, ProcessResults<'p>)> {
    let (mut converted, _) = log.split_results(passes, &plan.members)?;
    ensure!(!converted.is_empty(), "none of the inputs could be read");
    let mut outcomes = Vec::new();
    let mut taken = Vec::new();
    let mut remarks = FileRemarks::default();
    for member in &plan.members {
        let Some((seat, mut outcome, result)) = converted.remove(&member.address) else { continue };
        outcome.notes.drain(..).for_each(|note| remarks.note(&member.file, note));
        outcome.warnings.drain(..).for_each(|warning| remarks.warn(&member.file, warning));
        outcomes.push((seat, outcome));
        taken.push(Taken { member, seat, result });
    }
    log.pass_on(remarks);
    Ok((outcomes, taken))
}

/// `tables` and the directions are by task, and then by sink.
fn merge(
    sinks: &[ActiveSink<'_>],
    plan: &Plan,
    mut taken: ProcessResults<'_>,
    mut tables: Vec<Vec<SinkMessage>>,
) -> Result<(Vec<AnyMerged>, Vec<Vec<SinkMessage>>)> {
    let mut all_merged = Vec::new();
    let mut instructions: Vec<Vec<SinkMessage>> = tables.iter().map(|_| Vec::new()).collect();
    for started in sinks {
        let own_taken = taken.iter_mut().map(|all| Taken {
            member: all.member,
            seat: all.seat,
            result: all.result.remove(0),
        });
        let own_tables = tables.iter_mut().map(|all| all.remove(0));
        let (merged, own_instructions) =
            started.as_output_error(started.sink.merge(plan, own_taken.collect(), own_tables.collect()))?;
        all_merged.push(merged);
        instructions.iter_mut().zip(own_instructions).for_each(|(all, own)| all.push(own));
    }
    Ok((all_merged, instructions))
}
