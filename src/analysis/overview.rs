//! Everything that is known of the job, which the summary and the page both show.

use std::collections::BTreeSet;
use std::path::Path;

use anyhow::{Result, bail};

use super::analysed_process::{AnalysedProcess, GpuIndex, has_only_logs};
use super::comparison::compare;
use super::devices::devices;
use super::findings::{self, Evidence, Finding};
use super::job_budget::JobBudget;
use super::notes::{Subject, is_fitted};
use super::per_process::{GpuProfile, JobTotals, NameTotals, ProcessProfile};
use super::runs::{JudgedRun, judge_runs};
use super::suggested_commands::Invocation;
use super::units::quoted;
use crate::api::{Comparison, Options, Summary, SummaryTable};
use crate::model::Interval;
use crate::plan::{JobProcess, Plan};
use crate::support::duration::duration;
use crate::support::error::ErrorKind;
use crate::support::id::Id;
use crate::support::text::{counted, shown};

const WARNING: &str = "Warning: ";
const MOST_FINDINGS: usize = 12;

pub struct Overview {
    /// The processes, in rank order.
    pub processes: Vec<AnalysedProcess>,
    pub totals: JobTotals,
    pub invocation: Invocation,
    /// What the user says marks the steps.
    pub(super) step_name: Option<String>,
    /// The runs, the earliest first.
    pub runs: Vec<JudgedRun>,
    /// The findings, the most costly first.
    pub findings: Vec<Finding>,
    pub notes: Vec<String>,
    /// The notes that the conversion has not yet shown to the user as warnings.
    pub warnings: Vec<String>,
    /// The comparison, and the summary of its base.
    pub comparison: Option<(Comparison, Summary)>,
}

impl Overview {
    /// `profiles` are in rank order, and `totals` has an entry for each task.
    pub fn new<'a>(
        plan: &Plan,
        options: &Options,
        profiles: impl Iterator<Item = (&'a JobProcess, ProcessProfile)>,
        totals: Vec<NameTotals>,
    ) -> Result<Self> {
        let (totals, new_ids) = JobTotals::of(totals)?;
        let mut processes = Vec::new();
        for (JobProcess { process, address, file, run, is_incomplete, .. }, mut profile) in profiles {
            profile.rename(|id| new_ids[address.task][id.index()]);
            let shifts = &plan.clocks.shifts;
            let unfitted_clock = shifts.iter().position(|shift| {
                let is_same_run = shift.run.is_none_or(|number| number == run + 1);
                shift.host == process.host.name && is_same_run && !is_fitted(&plan.clocks, shift)
            });
            processes.push(AnalysedProcess {
                host: process.host.name.clone(),
                pid: process.pid,
                rank: process.rank,
                file: file.clone(),
                run: *run,
                is_incomplete: *is_incomplete || profile.has_lost_work,
                time_axis: unfitted_clock.filter(|_| !process.has_common_clock).unwrap_or(usize::MAX),
                is_mpi_rank: process.rank.is_some() && !process.variables.contains_key("RANK"),
                profile,
            });
        }

        if let Some(name) = &options.step
            && processes.iter().flat_map(|process| &process.profile.gpus).all(|gpu| gpu.all_steps == 0)
        {
            let advice =
                "Name a range that launches work, or a kernel or a call that recurs, as the tables show it.";
            bail!(ErrorKind::Selection.error(format!("no steps are marked by {}\n{advice}", quoted(name))));
        }
        let mut runs = judge_runs(&processes, plan.are_runs_told_apart)?;
        let has_other_runs = runs.len() > 1;
        let mut findings = Vec::new();
        for run in runs.iter_mut().filter(|run| run.is_large) {
            let Some(budget) = &run.budget else { continue };
            if withheld_for(budget, &processes, options).is_none() {
                let evidence = Evidence {
                    processes: &processes,
                    totals: &totals,
                    budget,
                    groups: &run.groups,
                    has_other_runs,
                };
                let (found, efficiency) = findings::find(&evidence)?;
                run.efficiency = Some(efficiency);
                for mut finding in found {
                    finding.evidence.extend(has_other_runs.then(|| ("run", run.number.to_string())));
                    findings.push(finding);
                }
            }
        }
        Finding::rank(&mut findings);
        findings.truncate(MOST_FINDINGS);

        let invocation = Invocation::of(options);
        let shown_run = shown_run(&runs);
        let withheld = shown_run.and_then(|run| withheld_for(run.budget.as_ref()?, &processes, options));
        let subject = Subject { processes: &processes, runs: &runs, shown_run, filters: &invocation.filters };
        let (notes, warnings) = subject.notes(&plan.clocks, withheld);
        let step_name = options.step.clone();
        Ok(Self {
            processes,
            totals,
            invocation,
            step_name,
            runs,
            findings,
            notes,
            warnings,
            comparison: None,
        })
    }

    pub fn compare_with(&mut self, base: Summary, path: &Path) -> Result<()> {
        // A base of version 1 is compared by its ranges.
        let tables = [&SummaryTable::COMPARED[..], &[SummaryTable::Ranges]].concat();
        let mut comparison = compare(&base, &Summary::of(self, &tables, Vec::new())?)?;
        comparison.notes.insert(0, format!("The base is {}.", shown(path)));
        self.comparison = Some((comparison, base));
        Ok(())
    }

    /// A warning qualifies the result, so its first line is kept with the result. Further lines are only advice.
    pub fn add_warnings(&mut self, warnings: &[String]) {
        let first_lines = warnings.iter().filter_map(|warning| warning.lines().next());
        self.notes.splice(..0, first_lines.map(|line| format!("{WARNING}{line}")));
    }

    /// Whether the conversion shows this note as a warning too.
    pub fn is_warning(&self, note: &String) -> bool {
        note.starts_with(WARNING) || self.warnings.contains(note)
    }

    /// The notes on this job, and then the notes on the comparison.
    pub fn all_notes(&self) -> impl Iterator<Item = &String> {
        self.notes.iter().chain(self.comparison.iter().flat_map(|(comparison, _)| &comparison.notes))
    }

    /// `None` if there is neither work on a GPU nor a log, or if the runs could not be told apart.
    pub fn budget(&self) -> Option<&JobBudget> {
        self.shown_run()?.budget.as_deref()
    }

    pub(super) fn shown_run(&self) -> Option<&JudgedRun> {
        shown_run(&self.runs)
    }

    /// Without steps, GPUs differ in their start-ups too, so their groups are not worth showing.
    pub fn has_several_groups(&self) -> bool {
        self.shown_run().is_some_and(|run| {
            run.groups.groups.len() > 1 && run.groups.groups.iter().any(|group| group.budget.steps.is_some())
        })
    }

    pub fn has_only_logs(&self) -> bool {
        has_only_logs(&self.processes)
    }

    /// The [`AnalysedProcess::run`] of the run that is shown.
    pub(super) fn shown_run_index(&self) -> Option<usize> {
        Some(shown_run(&self.runs)?.number - 1)
    }

    pub fn shown_processes(&self) -> impl Iterator<Item = &AnalysedProcess> {
        self.shown_run().into_iter().flat_map(|run| &run.processes).map(|index| &self.processes[*index])
    }

    /// The GPUs of the run whose budget is shown. Another run's GPUs may have worked days earlier.
    pub fn shown_gpus(&self) -> impl Iterator<Item = (usize, &GpuProfile)> {
        let indexes = shown_run(&self.runs).into_iter().flat_map(|run| &run.processes);
        indexes.flat_map(|index| self.processes[*index].profile.gpus.iter().map(|gpu| (*index, gpu)))
    }

    pub fn gpus(&self) -> impl Iterator<Item = (&AnalysedProcess, &GpuProfile)> {
        let all =
            GpuIndex::all(&self.processes).map(|gpu| (&self.processes[gpu.process], gpu.of(&self.processes)));
        all.filter(|(_, gpu)| gpu.device.is_some())
    }

    /// The time in which the shown GPUs worked. Without GPUs, it is the time that the rows cover.
    pub fn times(&self) -> Option<Interval> {
        let gpu_times = self.shown_gpus().map(|(_, gpu)| gpu.times).reduce(Interval::hull);
        gpu_times.or_else(|| {
            let run = self.shown_run_index();
            let shown = self.processes.iter().filter(|process| run.is_none_or(|run| run == process.run));
            shown.filter_map(|process| process.profile.times).reduce(Interval::hull)
        })
    }

    /// `16 processes on 2 hosts, 16 GPUs, 26.3 s`.
    pub fn headline(&self) -> String {
        let hosts: BTreeSet<_> = self.processes.iter().map(|process| &process.host).collect();
        let gpus = match self.budget() {
            Some(budget) => budget.devices.len(),
            None => devices(GpuIndex::all(&self.processes), &self.processes).len(),
        };
        let gpus = if self.has_only_logs() { String::new() } else { counted(gpus as u64, "GPU, ", "GPUs, ") };
        format!(
            "{} on {}, {gpus}{}",
            counted(self.processes.len() as u64, "process", "processes"),
            counted(hosts.len() as u64, "host", "hosts"),
            duration(self.times().map_or(0, Interval::duration)),
        )
    }

    /// The command that cuts a trace of the finding at this position. No two commands write the same file.
    pub fn command(&self, position: usize) -> String {
        let Finding { kind, cut, .. } = &self.findings[position];
        let mut name = kind.name().replace('_', "-");
        let earlier = self.findings[..position].iter().filter(|other| other.kind == *kind).count();
        if earlier > 0 {
            name += &format!("-{}", earlier + 1);
        }
        cut.command(&name, &self.invocation, &self.processes)
    }
}

/// The latest run that is not small.
fn shown_run(runs: &[JudgedRun]) -> Option<&JudgedRun> {
    runs.iter().rfind(|run| run.is_large)
}

/// Why a run has no findings, whatever its budget says.
fn withheld_for(
    budget: &JobBudget,
    processes: &[AnalysedProcess],
    options: &Options,
) -> Option<&'static str> {
    if budget.gpus.iter().any(|gpu| processes[gpu.process].is_incomplete) {
        Some("every process is incomplete")
    } else if budget.steps.is_none() && !options.selection.ranges.is_empty() {
        Some("--range keeps no steady step")
    } else {
        None
    }
}
