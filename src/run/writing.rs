//! Builds each process's timeline and passes it through the sinks.

use std::ffi::OsString;
use std::path::Path;

use anyhow::{Result, ensure};
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use super::input_log::{FileRemarks, Log, Pass};
use super::output_stages::Stages;
use super::progress::Progress;
use super::reporting::{Draft, Receipt};
use super::size_search::{Decision, SizeSearch};
use super::task::Task;
use super::team::Led;
use super::worker::{OpenProcess, Worker};
use crate::api::Output;
use crate::model::{Anomalies, Tally};
use crate::plan::{Assignment, Plan, Seat, Terms, check_matches};
use crate::support::error::Fatal;
use crate::support::placeholders::hostname;
use crate::support::text::shown;
use crate::timeline::{self, Recipe, Timeline, Weights};
use crate::write::staging;
use crate::write::{self, AnyConclusion, AnyFormat, AnySink, Parcel, Setting, Taken};

/// Of the time that a process takes; the rest is the sinks'.
const BUILDING_SHARE: f64 = 0.7;

pub struct Writing<'a> {
    pub task: Task<'a>,
    pub worker: &'a Worker<'a>,
    pub terms: &'a Terms,
    /// This task's processes.
    pub assignments: &'a [Assignment],
    /// The stages, in the order of [`write::wanted`].
    pub folders: &'a [OsString],
}

struct Started<'a> {
    format: &'static AnyFormat,
    setting: Setting<'a>,
    sink: Box<dyn AnySink + 'a>,
}

/// All that a task sends after converting. It holds no events.
#[derive(Serialize, Deserialize)]
struct Delivery {
    /// For each process, with a digest for each sink.
    pass: Pass<(Seat, Receipt, Vec<Parcel>)>,
    /// For each sink.
    tables: Vec<Parcel>,
}

impl Writing<'_> {
    /// Writes the outputs to their stages, and under `--max-size` again until they fit. All tasks must call this.
    pub fn write_to_size(
        &self,
        plan: Led<&Plan>,
        stages: Led<&Stages>,
        mut recipe: Recipe<'_>,
        log: &mut Log<'_>,
    ) -> Result<Led<Draft>> {
        let Task { options, team, .. } = self.task;
        let has_traces = write::wanted(options).any(|(format, _)| format.is_trace);
        let Some(limit) = options.max_size.filter(|_| has_traces) else {
            return self.write(plan, &recipe, log);
        };

        recipe.coalesce_below = 0;
        let (mut search, threshold) = team.lead_all(plan, self.weigh(&recipe), |plan, passes| {
            let mut total = Weights::default();
            log.sift(passes, &plan.members)?.0.values().for_each(|weights| total.merge(weights));
            let search = SizeSearch::new(total, limit);
            let threshold = search.threshold();
            Ok((search, threshold))
        })?;
        recipe.coalesce_below = threshold;
        loop {
            let draft = self.write(plan, &recipe, log)?;
            let state = search.as_mut().and(draft.as_ref()).and(stages);
            let (_, verdict) = team.lead_all(state, Ok(()), |((search, draft), stages), _| {
                let verdict = search.judge(draft.largest_trace())?;
                if verdict != Decision::Keep {
                    stages.clear()?;
                }
                Ok(((), verdict))
            })?;
            match verdict {
                Decision::Keep => return Ok(draft),
                Decision::TryAgain { threshold } => recipe.coalesce_below = threshold,
            }
        }
    }

    fn weigh(&self, recipe: &Recipe<'_>) -> Result<Pass<Weights>> {
        self.worker.each_process(
            "Sizing",
            self.assignments.iter().map(|own| (own.address, own)),
            |assignment, reading| Weights::of(&build(assignment, &reading, recipe, &Anomalies::default())?),
        )
    }

    fn write(&self, plan: Led<&Plan>, recipe: &Recipe<'_>, log: &mut Log<'_>) -> Result<Led<Draft>> {
        let Task { options, team, observer, .. } = self.task;
        let threads = &self.worker.threads;
        let sinks = team.agree(self.start_sinks())?;
        let delivery = self.deliver(&sinks, recipe);
        Progress::begin_unmeasured(observer, "Finishing");

        let (concluded, directions) = team.lead(plan, delivery, |plan, deliveries| {
            if team.size() > 1 {
                let bytes = postcard::experimental::serialized_size(&deliveries)?;
                log.remarks.detail(format!("the summaries of {} tasks hold {bytes} bytes", team.size()));
            }
            let (passes, tables): (Vec<_>, Vec<_>) =
                deliveries.into_iter().map(|own| (own.pass, own.tables)).unzip();
            let (receipts, taken) = receive(plan, passes, log)?;
            let mut total = Tally::default();
            receipts.iter().for_each(|(_, receipt)| total.merge(&receipt.tally));
            let draft = Draft::new(receipts, recipe.coalesce_below);
            draft.warn_of_anomalies(plan, &mut log.remarks);
            check_matches(&total, options, plan.window, &mut log.remarks)?;
            let (conclusions, directions) = threads.run(|| conclude(&sinks, plan, taken, tables))?;
            Ok(((draft, conclusions), directions))
        })?;

        let complete =
            |(started, directions): (&Started<'_>, Parcel)| started.blame(started.sink.complete(directions));
        let completed = threads.run(|| sinks.iter().zip(directions).try_for_each(complete));
        let (draft, ()) = team.lead_all(concluded, completed, |(mut draft, conclusions), _| {
            for (started, conclusion) in sinks.iter().zip(conclusions) {
                let (output, warnings) = threads.run(|| started.blame(started.seal(conclusion)))?;
                draft.add_output(output, started.format.is_trace, warnings);
            }
            Ok((draft, ()))
        })?;
        Ok(draft)
    }

    fn start_sinks(&self) -> Result<Vec<Started<'_>>> {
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
            let setting =
                Setting { options, terms: self.terms, target, folder, budget: &self.worker.budget, stop };
            sinks.push(Started { format, setting, sink: blame(target, (format.start)(setting))? });
        }
        Ok(sinks)
    }

    fn deliver(&self, sinks: &[Started<'_>], recipe: &Recipe<'_>) -> Result<Delivery> {
        let items = self.assignments.iter().map(|own| (own.address, own));
        let pass = self.worker.each_process("Converting", items, |assignment, reading| {
            let anomalies = Anomalies::default();
            let timeline = build(assignment, &reading, recipe, &anomalies)?;
            let take = |started: &Started<'_>| {
                started.blame(started.sink.take(
                    &assignment.seat,
                    &assignment.instructions.process,
                    &timeline,
                ))
            };
            let digests = sinks.par_iter().map(take).collect::<Result<_>>()?;
            Ok((assignment.seat, Receipt::new(timeline, &anomalies), digests))
        })?;
        let tables = self
            .worker
            .threads
            .run(|| sinks.iter().map(|started| started.blame(started.sink.tables())).collect())?;
        Ok(Delivery { pass, tables })
    }
}

impl Started<'_> {
    fn blame<T>(&self, result: Result<T>) -> Result<T> {
        blame(self.setting.target, result)
    }

    fn seal(&self, conclusion: AnyConclusion) -> Result<(Output, Vec<String>)> {
        let written = self.sink.seal(conclusion)?;
        let output = Output {
            format: self.format.name,
            path: self.setting.target.display().to_string(),
            bytes: staging::bytes_in(self.setting.folder)?,
            locations: written.locations,
            how_to_open: written.how_to_open,
        };
        Ok((output, written.warnings))
    }
}

/// A sink's failure is the output's, so `--keep-going` must not skip the input that met it.
fn blame<T>(target: &Path, result: Result<T>) -> Result<T> {
    result.map_err(|error| match error.is::<Fatal>() {
        true => error,
        false => Fatal(format!("cannot write the output {}: {error:#}", shown(target))).into(),
    })
}

fn build(
    assignment: &Assignment,
    reading: &OpenProcess<'_>,
    recipe: &Recipe<'_>,
    anomalies: &Anomalies,
) -> Result<Timeline> {
    let progress = |done| (reading.progress)(done * BUILDING_SHARE);
    timeline::build(
        reading.rows,
        reading.capture,
        recipe,
        &assignment.instructions,
        reading.store,
        anomalies,
        &progress,
    )
}

/// For each converted process in rank order, its digests.
type Digests<'a> = Vec<Taken<'a, Vec<Parcel>>>;

fn receive<'p>(
    plan: &'p Plan,
    passes: Vec<Pass<(Seat, Receipt, Vec<Parcel>)>>,
    log: &mut Log<'_>,
) -> Result<(Vec<(Seat, Receipt)>, Digests<'p>)> {
    let (mut converted, _) = log.sift(passes, &plan.members)?;
    ensure!(!converted.is_empty(), "none of the inputs could be read");
    let mut receipts = Vec::new();
    let mut taken = Vec::new();
    let mut remarks = FileRemarks::default();
    for member in &plan.members {
        let Some((seat, mut receipt, digest)) = converted.remove(&member.address) else { continue };
        receipt.notes.drain(..).for_each(|note| remarks.note(&member.file, note));
        receipt.warnings.drain(..).for_each(|warning| remarks.warn(&member.file, warning));
        receipts.push((seat, receipt));
        taken.push(Taken { member, seat, digest });
    }
    log.pass_on(remarks);
    Ok((receipts, taken))
}

/// `tables` and the directions are by task, and then by sink.
fn conclude(
    sinks: &[Started<'_>],
    plan: &Plan,
    mut taken: Digests<'_>,
    mut tables: Vec<Vec<Parcel>>,
) -> Result<(Vec<AnyConclusion>, Vec<Vec<Parcel>>)> {
    let mut conclusions = Vec::new();
    let mut directions: Vec<Vec<Parcel>> = tables.iter().map(|_| Vec::new()).collect();
    for started in sinks {
        let own_taken = taken.iter_mut().map(|all| Taken {
            member: all.member,
            seat: all.seat,
            digest: all.digest.remove(0),
        });
        let own_tables = tables.iter_mut().map(|all| all.remove(0));
        let (conclusion, own_directions) =
            started.blame(started.sink.conclude(plan, own_taken.collect(), own_tables.collect()))?;
        conclusions.push(conclusion);
        directions.iter_mut().zip(own_directions).for_each(|(all, own)| all.push(own));
    }
    Ok((conclusions, directions))
}
