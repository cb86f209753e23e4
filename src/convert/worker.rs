//! A task's share of the databases, and the threads that work through it.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::panic::{self, AssertUnwindSafe};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, Result, anyhow};
use parking_lot::Mutex;
use rayon::prelude::*;
use rayon::{ThreadPool, ThreadPoolBuilder};
use serde::{Deserialize, Serialize};

use super::process;
use super::progress::{Progress, Share};
use super::resources::{Resources, peak_memory};
use super::share::Files;
use crate::error::{Fatal, Foreign};
use crate::job::{Member, rank_variables};
use crate::observer::{Level, Observer};
use crate::options::Options;
use crate::perfetto::Identity;
use crate::report::Skipped;
use crate::rocpd::{self, Database, Layout};
use crate::spill::{Budget, Store};
use crate::stop::Stop;
use crate::timeline::{Anomalies, Anomaly, Process, Recipe, Tally, Timeline};

/// A process for a task to read.
#[derive(Serialize, Deserialize)]
pub struct Assignment {
    /// Its position in the job.
    pub member: usize,
    pub slot: usize,
    pub process: Process,
    pub identity: Identity,
}

/// What a task found in its files.
#[derive(Default, Serialize, Deserialize)]
pub struct Findings {
    pub members: Vec<Member>,
    pub faults: Vec<Skipped>,
    /// Each a text, and the file that it is about.
    pub notes: Vec<(String, String)>,
    pub warnings: Vec<(String, String)>,
}

#[derive(Serialize, Deserialize)]
pub struct Outcome<T> {
    pub result: T,
    pub tally: Tally,
    pub anomalies: BTreeMap<Anomaly, u64>,
}

/// By position in the job. Without `--keep-going`, what was not begun before a fault is missing.
pub type Outcomes<T> = Vec<(usize, Result<Outcome<T>, Skipped>)>;

#[derive(Serialize, Deserialize)]
pub struct MemoryUse {
    pub spilled_bytes: u64,
    pub peak_over_limit: Option<u64>,
}

struct Recording {
    path: PathBuf,
    shown: String,
    file_bytes: u64,
    /// How many processes the file holds.
    file_processes: u64,
    layout: Layout,
}

pub struct Worker<'a> {
    options: &'a Options,
    observer: &'a dyn Observer,
    stop: &'a Stop,
    pool: ThreadPool,
    memory_limit: u64,
    budget: Arc<Budget>,
    recordings: Vec<Recording>,
}

impl<'a> Worker<'a> {
    pub fn new(
        options: &'a Options,
        observer: &'a dyn Observer,
        stop: &'a Stop,
        resources: &Resources,
    ) -> Result<Self> {
        let Resources { threads, memory_limit, record_bytes, temp_dir } = resources;
        let pool = ThreadPoolBuilder::new()
            .num_threads(*threads)
            .build()
            .context("cannot start the worker threads")?;
        let (memory, folder) = (indicatif::HumanBytes(*record_bytes), temp_dir.display());
        observer.remark(
            Level::Detail,
            &format!("threads: {threads}; rows may fill {memory} before they spill to {folder}"),
        );
        Ok(Self {
            options,
            observer,
            stop,
            pool,
            memory_limit: *memory_limit,
            budget: Budget::new(*record_bytes, temp_dir.clone()),
            recordings: Vec::new(),
        })
    }

    pub fn memory_use(&self) -> MemoryUse {
        let peak_over_limit = peak_memory().filter(|peak| *peak > self.memory_limit);
        MemoryUse { spilled_bytes: self.budget.spilled_bytes(), peak_over_limit }
    }

    /// Runs `work` on the task's threads. A panic becomes an error, so that other tasks hear of it.
    pub fn run<T: Send>(&self, work: impl FnOnce() -> Result<T> + Send) -> Result<T> {
        let outcome = panic::catch_unwind(AssertUnwindSafe(|| self.pool.install(work)));
        self.stop.check()?;
        outcome.unwrap_or_else(|_| Err(anyhow!("internal error; please report it with the message above")))
    }

    pub fn survey(&mut self, files: &Files, task: usize) -> Result<Findings> {
        let variables = rank_variables(self.options.rank_variable.as_deref());
        let progress = Progress::new(self.observer, "Opening", files.len() as u64);
        let survey = |path: &Path| {
            Database::open(path, self.stop).and_then(|database| rocpd::survey(&database, &variables))
        };
        let surveys: Vec<_> = self.run(|| {
            Ok(files
                .par_iter()
                .map(|(id, _)| survey(id.path.as_ref()))
                .inspect(|_| progress.advance(1))
                .collect())
        })?;

        let mut findings = Findings::default();
        for ((id, file), survey) in files.iter().zip(surveys) {
            let about_file = |text: String| (text, file.shown.clone());
            let survey = match survey {
                Ok(survey) => survey,
                Err(error) if error.is::<Foreign>() && !file.is_named => {
                    findings.notes.push(about_file(format!(
                        "passed over: {}",
                        error.to_string().lines().next().unwrap_or_default()
                    )));
                    continue;
                }
                Err(error) => {
                    findings.faults.push(Skipped::new(&file.shown, &error));
                    continue;
                }
            };
            findings.notes.extend(survey.notes.into_iter().map(about_file));
            findings.warnings.extend(survey.warnings.into_iter().map(about_file));
            let file_processes = survey.recordings.len() as u64;
            for rocpd::Recording { process, fingerprint, variables, layout } in survey.recordings {
                let (slot, has_rows, shown) =
                    (self.recordings.len(), layout.may_have_rows(), file.shown.clone());
                findings.members.push(Member {
                    process,
                    file: shown.clone(),
                    copies: Vec::new(),
                    task,
                    slot,
                    fingerprint,
                    variables,
                    has_rows,
                    is_selected: true,
                    census: None,
                });
                self.recordings.push(Recording {
                    path: id.path.clone().into(),
                    shown,
                    file_bytes: id.bytes,
                    file_processes,
                    layout,
                });
            }
        }
        Ok(findings)
    }

    /// Reads each process and passes its timeline to `consume`, whose errors are fatal.
    pub fn each_process<T: Send>(
        &self,
        activity: &'static str,
        recipe: &Recipe,
        assignments: &[Assignment],
        consume: impl Fn(&Assignment, &Timeline) -> Result<T> + Sync,
    ) -> Result<Outcomes<T>> {
        let mut queue: Vec<_> =
            assignments.iter().map(|assignment| (assignment, &self.recordings[assignment.slot])).collect();
        queue.sort_by_key(|(assignment, recording)| {
            (Reverse(recording.file_bytes), &recording.path, assignment.slot)
        });
        let weight = |recording: &Recording| recording.file_bytes / recording.file_processes;
        let progress = Progress::new(
            self.observer,
            activity,
            queue.iter().map(|(_, recording)| weight(recording)).sum(),
        );
        let queue = Mutex::new(queue.into_iter());
        let next = || queue.lock().next();
        let abandon_queue = || *queue.lock() = Default::default();

        // One loop per thread bounds the processes in flight; a thread whose loop ends helps the others.
        let work_through_queue = |_: rayon::BroadcastContext<'_>| -> Result<Outcomes<T>> {
            let (mut outcomes, mut merged_file) = (Vec::new(), None);
            while let Some((assignment, recording)) = next() {
                let (anomalies, share) = (Anomalies::default(), progress.share(weight(recording)));
                let outcome =
                    match self.read(assignment, recording, recipe, &mut merged_file, &anomalies, &share) {
                        Ok(timeline) => {
                            let result = consume(assignment, &timeline).inspect_err(|_| abandon_queue())?;
                            Ok(Outcome { result, tally: timeline.tally, anomalies: anomalies.counts() })
                        }
                        Err(error) if error.is::<Fatal>() => {
                            return Err(error).inspect_err(|_| abandon_queue());
                        }
                        Err(error) if recording.file_processes > 1 => {
                            let process = format!(
                                "its process {}",
                                crate::wording::printable(&assignment.process.name(0))
                            );
                            Err(Skipped::new(&recording.shown, &error.context(process)))
                        }
                        Err(error) => Err(Skipped::new(&recording.shown, &error)),
                    };
                if outcome.is_err() && !self.options.keep_going {
                    abandon_queue();
                }
                outcomes.push((assignment.member, outcome));
            }
            Ok(outcomes)
        };
        let per_thread: Vec<_> = self.run(|| rayon::broadcast(work_through_queue).into_iter().collect())?;
        Ok(per_thread.into_iter().flatten().collect())
    }

    /// A merged file stays open in `merged_file`, since opening it parses the tables of all its processes.
    fn read<'r>(
        &self,
        assignment: &Assignment,
        recording: &'r Recording,
        recipe: &Recipe,
        merged_file: &mut Option<(&'r Path, Database)>,
        anomalies: &Anomalies,
        progress: &Share<'_>,
    ) -> Result<Timeline> {
        let database = match merged_file.take().filter(|(path, _)| *path == recording.path) {
            Some((_, database)) => database,
            None => Database::open(&recording.path, self.stop)?,
        };
        let (shift, store) = (assignment.process.clock_shift, Store::new(&self.budget, self.stop));
        let unpacked =
            process::read(&database, &recording.layout, recipe, shift, &store, anomalies, progress)?;
        *merged_file = Some((recording.path.as_path(), database)).filter(|_| recording.file_processes > 1);
        process::pack(unpacked)
    }
}
