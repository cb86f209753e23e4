//! What a reader must know to trust the figures.

use std::collections::BTreeSet;

use super::analysed_process::{AnalysedProcess, family_name, has_only_logs};
use super::per_process::{Doubts, MOST_TEXTS, OTHER_TEXTS};
use super::runs::JudgedRun;
use super::units::quoted;
use crate::api::{ClockShift, Clocks};
use crate::support::duration::duration;
use crate::support::remedy::Remedy;
use crate::support::text::{counted, listed};

pub const ONLY_LOGS: &str =
    "There are MPI's calls but no kernels here, so the time outside MPI counts as compute.";

/// What the notes are about.
pub struct Subject<'a> {
    pub processes: &'a [AnalysedProcess],
    pub runs: &'a [JudgedRun],
    pub shown_run: Option<&'a JudgedRun>,
    /// The flags that keep work out of the tables.
    pub filters: &'a [&'static str],
}

impl Subject<'_> {
    /// Returns all notes, and the notes that are also warnings. `withheld` says why there are no findings.
    pub fn notes(&self, clocks: &Clocks, withheld: Option<&str>) -> (Vec<String>, Vec<String>) {
        let total = |count: fn(&Doubts) -> u64| {
            Some(self.processes.iter().map(|process| count(&process.profile.doubts)).sum::<u64>())
                .filter(|sum| *sum > 0)
        };
        let warnings = [
            total(|doubts| doubts.graphs_without_work).map(|count| {
                format!(
                    "{} no GPU work, which the profiler probably lost. The gaps around them count as not \
                     recorded.",
                    counted(count, "graph launch has", "graph launches have")
                )
            }),
            total(|doubts| doubts.repaired_kernels).map(|count| {
                format!(
                    "{} long after later kernels of the same queue, which cannot be true. The budget and \
                     the tables of GPUs and kernels take the start of the next kernel for the end.",
                    counted(count, "kernel ends", "kernels end")
                )
            }),
            self.processes
                .iter()
                .map(|process| process.profile.doubts.time_in_steps_without_work)
                .max()
                .filter(|time| *time > 0)
                .map(|time| {
                    format!(
                        "Steps that take {} lack their GPU work, which the profiler probably lost. They are in no budget.",
                        duration(time)
                    )
                }),
        ];
        let warnings = Vec::from_iter(warnings.into_iter().flatten());
        let filters = self.filters;
        let others = [
            withheld.map(|reason| format!("Findings are withheld, since {reason}.")),
            has_only_logs(self.processes).then(|| ONLY_LOGS.into()),
            on_clocks(clocks),
            total(|doubts| doubts.pauses).map(|count| {
                format!("The time of {} of the profiler is in no budget.", counted(count, "pause", "pauses"))
            }),
            (!filters.is_empty()).then(|| {
                let which = match has_only_logs(self.processes) {
                    true => "The budget, the findings and the times in MPI include the calls",
                    false => "The budget, the findings and the GPUs' times include the work",
                };
                format!("{which} that {} left out of the other tables.", filters.join(" and "))
            }),
            total(|doubts| doubts.left_out_ranges).map(|count| {
                format!(
                    "The ranges table leaves out {}, of too many families or with too long names.",
                    counted(count, "range", "ranges")
                )
            }),
            total(|doubts| doubts.unnamed_kernels).map(|count| {
                format!(
                    "The kernels table has {} under `{OTHER_TEXTS}`, since a process tells {} apart.",
                    counted(count, "kernel", "kernels"),
                    counted(MOST_TEXTS as u64, "range's name", "ranges' names"),
                )
            }),
        ];
        let notes = warnings.iter().cloned().chain(self.on_processes().chain(others).flatten());
        (notes.collect(), warnings)
    }

    fn on_processes(&self) -> impl Iterator<Item = Option<String>> {
        let processes = self.processes;
        let budget = self.shown_run.and_then(|run| run.budget.as_ref());
        let incomplete = Vec::from_iter(
            processes.iter().filter(|process| process.is_incomplete).map(|process| process.name()),
        );
        let other_steps = budget.map_or(0, |budget| budget.with_other_steps) as u64;
        let shared =
            budget.map_or(0, |budget| budget.devices.iter().filter(|users| users.len() > 1).count()) as u64;
        let runs = self.runs.len();
        let lacks_ranks = budget.is_some_and(|budget| {
            budget.gpus.first().map(|gpu| gpu.process) != budget.gpus.last().map(|gpu| gpu.process)
        }) && processes.iter().all(|process| process.rank.is_none());
        [
            (!incomplete.is_empty()).then(|| {
                let effect = match has_only_logs(processes) {
                    true => "Calls that were lost look like time outside MPI, or shorten the span.",
                    false => {
                        "Rows that were lost look like idle time, so an incomplete process is not held against \
                         the others, and may be at fault unseen."
                    }
                };
                format!("Incomplete: {}. {effect}", listed(&incomplete))
            }),
            self.shown_run.filter(|_| runs > 1).map(|shown| match budget {
                Some(_) => format!(
                    "The inputs hold {runs} runs, which the table `runs` lists. Each is judged apart. The budget, \
                     the steps and the maps are those of run {}, and the other tables add all up.",
                    shown.number
                ),
                None => "Nothing is judged, since the runs could not be told apart. The table `runs` lists the \
                         processes that are known to have run together."
                    .into(),
            }),
            (other_steps > 0).then(|| {
                format!(
                    "The table `groups` has the budget of {} other steps than most, or none.",
                    counted(other_steps, "rank or GPU that takes", "ranks or GPUs that take")
                )
            }),
            processes.iter().find_map(|process| process.profile.other_steps.as_ref()).map(|key| {
                let name = quoted(&family_name(processes, key));
                format!("The ranges {name} look like steps too. For their budget, pass their name to --step.")
            }),
            (shared > 0).then(|| {
                format!(
                    "Several processes share {}. What is idle time for one of them may be another's turn.",
                    counted(shared, "GPU", "GPUs")
                )
            }),
            lacks_ranks.then(|| format!("No ranks were recorded. {}", Remedy::RankFromPaths.as_flags())),
        ]
        .into_iter()
    }
}

/// Whether a host is on the common axis to well within a step.
pub fn is_fitted(clocks: &Clocks, shift: &ClockShift) -> bool {
    matches!(clocks.method, "marker" | "file")
        || shift.fit.as_ref().is_some_and(|fit| fit.residual_ns.is_some())
}

fn on_clocks(clocks: &Clocks) -> Option<String> {
    let state = match clocks.method {
        _ if clocks.shifts.len()
            <= BTreeSet::from_iter(clocks.shifts.iter().map(|shift| shift.run)).len()
            || clocks.shifts.iter().all(|shift| shift.rank.is_some() || is_fitted(clocks, shift)) =>
        {
            return None;
        }
        "none" => "not aligned",
        _ => "only coarsely aligned",
    };
    Some(format!(
        "Hosts are {state}, so what looks simultaneous on two of them need not be. Durations are right."
    ))
}
