//! Everything that is known of the job, which the summary and the page both show.

use std::cmp::Reverse;
use std::collections::BTreeSet;
use std::path::Path;

use anyhow::Result;

use super::analysed_process::{AnalysedProcess, GpuIndex, has_only_logs};
use super::budget_parts::Part;
use super::comparison::compare;
use super::devices::devices;
use super::findings::{self, Evidence, Finding};
use super::job_budget::JobBudget;
use super::notes::{Subject, is_fitted};
use super::per_process::{GpuProfile, JobTotals, NameTotals, ProcessProfile};
use super::runs::{JudgedRun, judge_runs};
use super::suggested_commands::Invocation;
use super::units::{quoted, time};
use crate::api::{Comparison, Options, Summary, SummaryTable};
use crate::model::Interval;
use crate::plan::{JobProcess, Plan};
use crate::support::duration::duration;
use crate::support::id::Id;
use crate::support::sorting::ColdSort;
use crate::support::text::{counted, shown};

const MOST_FINDINGS: usize = 12;
/// The median step is named too if it differs from the mean step by more than this share.
const NOTABLE_DIFFERENCE: f64 = 0.05;

pub struct Overview {
    /// The processes, in rank order.
    pub processes: Vec<AnalysedProcess>,
    pub totals: JobTotals,
    pub invocation: Invocation,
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
                profile,
            });
        }

        let runs = judge_runs(&processes, plan.are_runs_told_apart)?;
        let has_other_runs = runs.len() > 1;
        let mut findings = Vec::new();
        for run in runs.iter().filter(|run| run.is_large) {
            let Some(budget) = &run.budget else { continue };
            if withheld_for(budget, &processes, options).is_none() {
                for mut finding in
                    findings::find(&Evidence::new(&processes, &totals, budget, has_other_runs))?
                {
                    finding.text.extend(has_other_runs.then(|| format!(" This is run {}.", run.number)));
                    findings.push(finding);
                }
            }
        }
        findings.cold_sort_by_key(|finding| Reverse(finding.cost as u64));
        findings.truncate(MOST_FINDINGS);

        let invocation = Invocation::of(options);
        let shown_run = shown_run(&runs);
        let withheld = shown_run.and_then(|run| withheld_for(run.budget.as_ref()?, &processes, options));
        let subject = Subject { processes: &processes, runs: &runs, shown_run, filters: &invocation.filters };
        let (notes, warnings) = subject.notes(&plan.clocks, withheld);
        Ok(Self { processes, totals, invocation, runs, findings, notes, warnings, comparison: None })
    }

    pub fn compare_with(&mut self, base: Summary, path: &Path) -> Result<()> {
        // A base of version 1 is compared by its ranges.
        let tables = [&SummaryTable::COMPARED[..], &[SummaryTable::Ranges]].concat();
        let mut comparison = compare(&base, &Summary::of(self, &tables, Vec::new())?)?;
        comparison.notes.insert(0, format!("The base is {}.", shown(path)));
        self.comparison = Some((comparison, base));
        Ok(())
    }

    /// The notes on this job, and then the notes on the comparison.
    pub fn all_notes(&self) -> impl Iterator<Item = &String> {
        self.notes.iter().chain(self.comparison.iter().flat_map(|(comparison, _)| &comparison.notes))
    }

    /// `None` if no GPU did any work, or if the runs could not be told apart.
    pub fn budget(&self) -> Option<&JobBudget> {
        shown_run(&self.runs)?.budget.as_ref()
    }

    pub fn has_only_logs(&self) -> bool {
        has_only_logs(&self.processes)
    }

    /// The [`AnalysedProcess::run`] of the run that is shown.
    pub(super) fn shown_run_index(&self) -> Option<usize> {
        Some(shown_run(&self.runs)?.number - 1)
    }

    /// The GPUs of the run whose budget is shown. Another run's GPUs may have worked days earlier.
    pub fn shown_gpus(&self) -> impl Iterator<Item = (usize, &GpuProfile)> {
        let indexes = shown_run(&self.runs).into_iter().flat_map(|run| &run.processes);
        indexes.flat_map(|index| self.processes[*index].profile.gpus.iter().map(|gpu| (*index, gpu)))
    }

    pub fn gpus(&self) -> impl Iterator<Item = (&AnalysedProcess, &GpuProfile)> {
        GpuIndex::all(&self.processes).map(|gpu| (&self.processes[gpu.process], gpu.of(&self.processes)))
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

    /// Says which steps the budget averages over, and how they were found.
    pub fn steps_text(&self) -> Option<String> {
        let budget = self.budget()?;
        let length = time(budget.step.total());
        let Some(table) = &budget.steps else {
            return Some(format!(
                "No steps were found, so this is the whole of {length}, with any start-up."
            ));
        };
        let mut text = format!("{} of {length}", counted(budget.steady_steps, "steady step", "steady steps"));
        let (median_step, _) = budget.median_step();
        if (median_step - budget.step.total()).abs() > NOTABLE_DIFFERENCE * median_step {
            text += &format!(" on average, with a median of {}", time(median_step));
        }
        let start_up = budget.start_up(&self.processes);
        if start_up > 0.0 {
            text += &format!(", after {} of start-up and warm-up", time(start_up));
        }
        text += &match &table.family {
            Some(family) => format!(". The steps are the ranges {}", quoted(&family.name.to_string())),
            None => ". The steps were inferred from the repetition of the kernels".into(),
        };
        if let Some((number, longest)) = table.slowest.filter(|_| budget.steady_steps > 1) {
            text += &format!(
                "; the slowest is {}, with {}",
                quoted(&table.name(number, number)),
                duration(longest)
            );
        }
        Some(text + ".")
    }

    /// `compute 92 ms   transfer 14 ms`, and so on.
    pub fn parts_text(&self) -> Option<String> {
        let step = self.budget()?.step.rounded();
        let parts = Part::ALL.into_iter().filter(|part| step[*part] > 0);
        Some(
            Vec::from_iter(parts.map(|part| format!("{} {}", part.name(), duration(step[part])))).join("   "),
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
