//! All that the page's script is given. Whatever goes into a command is quoted here, and only joined there.

use serde::Serialize;

use super::maps::{self, StepMap, TimeMap};
use crate::analysis::shell::{flag, is_typable, quoted};
use crate::analysis::{AnalysedProcess, Finding, Overview, PROCESS_BYTES, StepTable, is_host_nameable};
use crate::support::text::printable;

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Data<'a> {
    hosts: Vec<Host>,
    /// The rank, the pid and an index into the hosts.
    processes: Vec<(Option<String>, String, usize)>,
    time_map: TimeMap,
    step_map: Option<StepMap>,
    findings: Vec<FindingPlace<'a>>,
    command: CommandParts<'a>,
}

#[derive(Serialize)]
struct Host {
    name: String,
    /// For `--hosts`, if that can take it.
    word: Option<String>,
}

#[derive(Serialize)]
struct FindingPlace<'a> {
    process: usize,
    processes: &'a [usize],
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
    /// The `--range` flag for each column of the step map.
    each: Vec<String>,
    /// The flag for several steps is these around `FIRST..LAST`.
    around: [String; 2],
}

impl<'a> Data<'a> {
    pub fn new(overview: &'a Overview) -> Self {
        let axis = maps::axis(overview);
        let steps = &overview.steps;
        let mut names = indexmap::IndexSet::new();
        let process = |participant: &'a AnalysedProcess| {
            let (host, _) = names.insert_full(&participant.host);
            (participant.rank.map(|rank| rank.to_string()), participant.pid.to_string(), host)
        };
        let processes = overview.participants.iter().map(process).collect();
        let host = |name: &String| Host {
            name: printable(name),
            word: is_host_nameable(name).then(|| quoted(name)),
        };
        let place = |finding: &'a Finding| FindingPlace {
            process: finding.participant,
            processes: &finding.cut.participants,
            offsets: maps::offsets(finding.cut.times, axis),
        };
        let invocation = &overview.invocation;
        Self {
            hosts: names.into_iter().map(host).collect(),
            processes,
            time_map: TimeMap::new(overview, axis),
            step_map: steps.as_ref().map(|steps| StepMap::new(overview, steps, axis)),
            findings: overview.findings.iter().map(place).collect(),
            command: CommandParts {
                start: &invocation.start,
                ranks: invocation.ranks.as_deref(),
                hosts: invocation.hosts.as_deref(),
                ranges: invocation.ranges.as_deref(),
                end: format!("{} -o selection.pftrace", invocation.names),
                steps: steps.as_ref().and_then(step_flags),
                process_bytes: PROCESS_BYTES,
            },
        }
    }
}

fn step_flags(steps: &StepTable) -> Option<StepFlags> {
    let numbering = steps.numbering.as_ref()?;
    let range = |first, last| {
        Some(numbering.name(first, last)).filter(|name| is_typable(name)).map(|name| flag("--range", name))
    };
    // Digits and dots are quoted alike whatever their value, so any numbers can take the place of these.
    let model = range(u64::MAX - 1, u64::MAX)?;
    let (before, after) = model.rsplit_once(&format!("{}..{}", u64::MAX - 1, u64::MAX))?;
    let each = steps.columns.iter().map(|column| range(column.first, column.last)).collect::<Option<_>>()?;
    Some(StepFlags { each, around: [before.into(), after.into()] })
}
