//! The data for the page's script. Every word of a command is quoted here, so that the script only joins words.

use serde::Serialize;

use super::maps::{self, StepMap, TimeMap};
use crate::analysis::suggested_commands::{flag, is_host_nameable, is_typable, quoted};
use crate::analysis::{AnalysedProcess, Finding, Overview, PROCESS_BYTES, StepTable};
use crate::support::text::printable;

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Data<'a> {
    hosts: Vec<Host>,
    /// Each process's rank, pid and index into `hosts`.
    processes: Vec<(Option<String>, String, usize)>,
    time_map: TimeMap,
    step_map: Option<StepMap>,
    /// The process, the number and the mean step of each GPU in the budget.
    budgets: Vec<(usize, u64, [u64; 6])>,
    /// The length of the base's mean step.
    base_step: Option<u64>,
    findings: Vec<FindingSelection>,
    command: CommandParts<'a>,
}

#[derive(Serialize)]
struct Host {
    name: String,
    /// The quoted name, if `--hosts` can take it.
    word: Option<String>,
}

#[derive(Serialize)]
struct FindingSelection {
    culprits: Vec<usize>,
    /// The processes that the finding's command keeps.
    processes: Vec<usize>,
    offsets: [f64; 2],
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct CommandParts<'a> {
    start: &'a str,
    ranks: Option<&'a str>,
    hosts: Option<&'a str>,
    ranges: Option<&'a str>,
    end: String,
    steps: Option<StepFlags>,
    process_bytes: f64,
}

#[derive(Serialize)]
struct StepFlags {
    /// The `--range` flag for each column of the step map, if that cuts all of the column's time.
    each: Vec<Option<String>>,
    /// The texts before and after `FIRST..LAST` in the flag for several steps.
    around: [String; 2],
}

impl<'a> Data<'a> {
    pub fn new(overview: &'a Overview) -> Self {
        let axis = maps::axis(overview);
        let budget = overview.budget();
        let steps = budget.and_then(|budget| budget.steps.as_ref());
        let mut names = indexmap::IndexSet::new();
        let process = |process: &'a AnalysedProcess| {
            let (host, _) = names.insert_full(&process.host);
            (process.rank.map(|rank| rank.to_string()), process.pid.to_string(), host)
        };
        let processes = overview.processes.iter().map(process).collect();
        let host = |name: &String| Host {
            name: printable(name),
            word: is_host_nameable(name).then(|| quoted(name)),
        };
        let selection = |finding: &'a Finding| FindingSelection {
            culprits: finding.culprits.iter().map(|gpu| gpu.process).collect(),
            processes: finding.cut.kept(&overview.processes),
            offsets: maps::offsets(finding.cut.times, axis),
        };
        let invocation = &overview.invocation;
        Self {
            hosts: names.into_iter().map(host).collect(),
            processes,
            time_map: TimeMap::new(overview, axis),
            step_map: steps.map(|steps| StepMap::new(steps, axis)),
            budgets: budget
                .iter()
                .flat_map(|budget| &budget.gpus)
                .map(|index| {
                    let gpu = index.of(&overview.processes);
                    (index.process, gpu.number, gpu.step.rounded().0)
                })
                .collect(),
            base_step: overview.comparison.as_ref().map(|(comparison, _)| comparison.rows[0].base_ns),
            findings: overview.findings.iter().map(selection).collect(),
            command: CommandParts {
                start: &invocation.start,
                ranks: invocation.ranks.as_deref(),
                hosts: invocation.hosts.as_deref(),
                ranges: invocation.ranges.as_deref(),
                end: format!("{} -o selection.pftrace", invocation.names),
                steps: steps
                    .filter(|steps| steps.is_nameable() && overview.runs.len() == 1)
                    .and_then(step_flags),
                process_bytes: PROCESS_BYTES,
            },
        }
    }
}

fn step_flags(steps: &StepTable) -> Option<StepFlags> {
    let range = |first, last| {
        Some(steps.name(first, last)).filter(|name| is_typable(name)).map(|name| flag("--range", name))
    };
    // Digits and dots are quoted alike whatever their value, so any numbers can take the place of these.
    let model = range(u64::MAX - 1, u64::MAX)?;
    let (before, after) = model.rsplit_once(&format!("{}..{}", u64::MAX - 1, u64::MAX))?;
    let each = steps
        .columns
        .iter()
        .map(|column| range(column.first, column.last).filter(|_| column.is_within_ranges))
        .collect();
    Some(StepFlags { each, around: [before.into(), after.into()] })
}
