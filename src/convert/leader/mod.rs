//! The decisions that need every task's findings. They run on the first task only, in this file's order.

mod publish;

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;
use std::time::Instant;

use anyhow::{Result, bail, ensure};
use serde::{Deserialize, Serialize};

use super::resources::temp_dir;
use super::traces::{Folders, Numbering, TaskSummary};
use super::worker::{Assignment, Findings, Outcome, Outcomes};
use crate::input::read_offsets;
use crate::job::{Census, Job, Member, check_matches};
use crate::observer::{Observer, Remarks};
use crate::options::{Alignment, Options};
use crate::otf2::{Catalog, Definitions};
use crate::output::{Kind, Stage};
use crate::perfetto::Identity;
use crate::report::{Listing, ProcessReport, Skipped};
use crate::timeline::{Tally, Window};
use crate::wording::counted;

/// What a task is to convert, and how.
#[derive(Serialize, Deserialize)]
pub struct Plan {
    pub assignments: Vec<Assignment>,
    pub window: Window,
    pub alignment: Alignment,
}

#[derive(Default)]
struct Stages {
    otf2: Option<Stage>,
    perfetto: Option<Stage>,
    report: Option<Stage>,
}

/// A later stage may lie in a folder that an earlier one made, so they go in reverse.
impl Drop for Stages {
    fn drop(&mut self) {
        self.report = None;
        self.perfetto = None;
    }
}

pub struct Leader<'a> {
    options: &'a Options,
    tasks: usize,
    started: Instant,
    remarks: Remarks<'a>,
    stages: Stages,
    input_files: usize,
    skipped: Vec<Skipped>,
    job: Job,
    alignment: Alignment,
    window: Window,
    definitions: Option<Definitions>,
    processes: Vec<ProcessReport>,
    perfetto_plain_bytes: u64,
}

impl<'a> Leader<'a> {
    pub fn new(options: &'a Options, observer: &'a dyn Observer, tasks: usize) -> Self {
        Self {
            options,
            tasks,
            started: Instant::now(),
            remarks: Remarks::new(observer),
            stages: Stages::default(),
            input_files: 0,
            skipped: Vec::new(),
            job: Job::default(),
            alignment: Alignment::None,
            window: Window::EVERYTHING,
            definitions: None,
            processes: Vec::new(),
            perfetto_plain_bytes: 0,
        }
    }

    pub fn stage(&mut self) -> Result<Folders> {
        let temp_dir = temp_dir(self.options);
        let begin = |kind, target: &Option<PathBuf>| {
            target.as_ref().map(|target| Stage::begin(kind, target, &temp_dir)).transpose()
        };
        self.stages.otf2 = begin(Kind::Otf2, &self.options.otf2)?;
        self.stages.perfetto = begin(Kind::Perfetto, &self.options.perfetto)?;
        self.stages.report = begin(Kind::Report, &self.options.report)?;
        let folder = |stage: &Option<Stage>| stage.as_ref().map(|stage| stage.folder().into());
        Ok(Folders { otf2: folder(&self.stages.otf2), perfetto: folder(&self.stages.perfetto) })
    }

    pub fn inputs_found(&mut self, files: usize, faults: Vec<Skipped>) -> Result<()> {
        self.input_files = files + faults.len();
        self.skip(faults)
    }

    /// Makes one job of what the tasks found, and returns the processes that need a census.
    pub fn assemble(&mut self, findings: Vec<Findings>, is_listing: bool) -> Result<Vec<Vec<Assignment>>> {
        let (mut members, mut faults) = (Vec::new(), Vec::new());
        let (mut notes, mut warnings) = (BTreeMap::<_, Vec<_>>::new(), BTreeMap::<_, Vec<_>>::new());
        for mut task in findings {
            members.append(&mut task.members);
            faults.append(&mut task.faults);
            task.notes.into_iter().for_each(|(text, file)| notes.entry(text).or_default().push(file));
            task.warnings.into_iter().for_each(|(text, file)| warnings.entry(text).or_default().push(file));
        }
        notes.into_iter().for_each(|(text, files)| self.remarks.note_on(files, &text));
        warnings.into_iter().for_each(|(text, files)| self.remarks.warn_of(files, &text));
        self.skip(faults)?;
        ensure!(!members.is_empty(), "none of the inputs is a usable rocPD capture");

        self.job = Job::new(members, self.options, &mut self.remarks)?;
        self.alignment = self.job.alignment(self.options);
        Ok(self.assign(|member| member.needs_census(self.options, &self.alignment, is_listing)))
    }

    pub fn list(&mut self, censuses: Vec<Outcomes<Census>>) -> Result<Listing> {
        self.align(censuses)?;
        Ok(super::listing::listing(
            &self.job,
            self.options.agent_index,
            self.clocks(),
            std::mem::take(&mut self.skipped),
        ))
    }

    pub fn plan(&mut self, censuses: Vec<Outcomes<Census>>) -> Result<Vec<Plan>> {
        self.align(censuses)?;
        self.window = self.job.window(&self.options.selection, &mut self.remarks)?;
        let plan = |assignments| Plan { assignments, window: self.window, alignment: self.alignment.clone() };
        Ok(self.assign(|member| member.is_selected).into_iter().map(plan).collect())
    }

    /// Gives every written process its place in the traces.
    pub fn number(&mut self, summaries: Vec<TaskSummary>) -> Result<Vec<Numbering>> {
        let spilled: u64 = summaries.iter().map(|summary| summary.memory.spilled_bytes).sum();
        self.remarks.detail(format!("spilled {}", indicatif::HumanBytes(spilled)));
        if let Some(peak) = summaries.iter().filter_map(|summary| summary.memory.peak_over_limit).max() {
            self.remarks.warn(format!(
                "memory use reached {}, past the limit, since distinct names and arguments do not spill",
                indicatif::HumanBytes(peak)
            ));
        }
        if self.tasks > 1 {
            let bytes = postcard::experimental::serialized_size(&summaries)?;
            self.remarks.detail(format!("the summaries of {} tasks hold {bytes} bytes", self.tasks));
        }
        let (outcomes, catalogs): (Vec<_>, Vec<_>) =
            summaries.into_iter().map(|summary| (summary.outcomes, summary.catalog)).unzip();
        let outcomes = self.successes(outcomes)?;
        ensure!(!outcomes.is_empty(), "none of the inputs could be read");
        let mut total = Tally::default();
        for (member, outcome) in &outcomes {
            total.merge(&outcome.tally);
            self.report_on(*member, outcome);
        }
        self.warn_of_anomalies();
        check_matches(&total, &self.options.selection, self.window, &mut self.remarks)?;

        let (catalog, translations) = Catalog::merge(catalogs);
        let members = &self.job.members;
        if self.options.otf2.is_some() {
            let summaries = outcomes.iter().filter_map(|(member, outcome)| {
                Some((&members[*member].process, outcome.result.otf2.as_ref()?))
            });
            let summaries: Vec<_> = summaries.collect();
            self.definitions = Some(Definitions::new(
                catalog,
                &summaries,
                &self.alignment.description(),
                self.options.agent_index,
            )?);
        }
        let definition_chunk = self.definitions.as_ref().map_or(0, |definitions| definitions.chunk);
        let numbering = |translation| Numbering { translation, definition_chunk, places: BTreeMap::new() };
        let mut numberings: Vec<_> = translations.into_iter().map(numbering).collect();
        let mut offset = 0;
        for (position, (member, outcome)) in outcomes.iter().enumerate() {
            let global_ids =
                self.definitions.as_ref().map(|definitions| definitions.global_ids[position].clone());
            numberings[members[*member].task]
                .places
                .insert(*member, (global_ids.unwrap_or_default(), offset));
            offset += outcome.result.perfetto_bytes;
            self.perfetto_plain_bytes += outcome.result.perfetto_plain_bytes;
        }
        Ok(numberings)
    }

    /// `None` on the other tasks.
    pub fn definitions(&self) -> Option<&Definitions> {
        self.definitions.as_ref()
    }

    fn align(&mut self, censuses: Vec<Outcomes<Census>>) -> Result<()> {
        let failed: BTreeSet<_> = censuses
            .iter()
            .flatten()
            .filter(|(_, outcome)| outcome.is_err())
            .map(|(member, _)| *member)
            .collect();
        for (member, outcome) in self.successes(censuses)? {
            self.job.members[member].census = Some(outcome.result);
        }
        let members = std::mem::take(&mut self.job.members).into_iter().enumerate();
        self.job.members =
            members.filter(|(position, _)| !failed.contains(position)).map(|(_, member)| member).collect();
        ensure!(self.job.selected().next().is_some(), "none of the inputs could be read");

        let offsets =
            if let Alignment::File(path) = &self.alignment { read_offsets(path)? } else { BTreeMap::new() };
        self.job.align(&self.alignment, &offsets)
    }

    /// For each task, those of its processes that are `wanted`.
    fn assign(&self, wanted: impl Fn(&Member) -> bool) -> Vec<Vec<Assignment>> {
        let members: Vec<_> =
            self.job.members.iter().enumerate().filter(|(_, member)| wanted(member)).collect();
        let identities =
            Identity::of_each(&members.iter().map(|(_, member)| &member.process).collect::<Vec<_>>());
        let mut assignments: Vec<_> = (0..self.tasks).map(|_| Vec::new()).collect();
        for ((position, member), identity) in members.into_iter().zip(identities) {
            assignments[member.task].push(Assignment {
                member: position,
                slot: member.slot,
                process: member.process.clone(),
                identity,
            });
        }
        assignments
    }

    /// In the order of the job. The rest are skipped, if that is allowed.
    fn successes<T>(&mut self, outcomes: Vec<Outcomes<T>>) -> Result<BTreeMap<usize, Outcome<T>>> {
        let (mut successes, mut faults) = (BTreeMap::new(), Vec::new());
        for (member, outcome) in outcomes.into_iter().flatten() {
            match outcome {
                Ok(outcome) => _ = successes.insert(member, outcome),
                Err(mut fault) => {
                    if let Some(copy) = self.job.members[member].copies.first() {
                        fault.reason +=
                            &format!("\n{copy} holds the same process; leave this file out to read that.");
                    }
                    faults.push(fault);
                }
            }
        }
        self.skip(faults)?;
        Ok(successes)
    }

    fn skip(&mut self, mut faults: Vec<Skipped>) -> Result<()> {
        faults.sort();
        faults.dedup();
        if let (Some(Skipped { file, reason }), false) = (faults.first(), self.options.keep_going) {
            let more = faults.len() as u64 - 1;
            let others = self.input_files.saturating_sub(faults.len()) as u64;
            let mut message = format!("{file}: {reason}");
            if more > 0 {
                message +=
                    &format!("\n{} cannot be converted either.", counted(more, "more input", "more inputs"));
            }
            if others > 0 {
                message += &format!(
                    "\nPass --keep-going to convert the other {}.",
                    counted(others, "input", "inputs")
                );
            }
            bail!(message);
        }
        for fault in faults {
            self.remarks.warn(format!("skipped {}: {}", fault.file, fault.reason));
            self.skipped.push(fault);
        }
        Ok(())
    }
}
