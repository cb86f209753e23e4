//! Draws up the report.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Instant;

use indicatif::{HumanBytes, HumanCount};
use serde::{Deserialize, Serialize};

use super::input_log::InputLog;
use super::task::Task;
use super::worker::MemoryUse;
use crate::api::{Account, Coalescing, Comparison, Output, ProcessReport, REPORT_VERSION, Report};
use crate::api::{Remark, Remarks, Summary};
use crate::model::{Anomalies, Anomaly, ProcessId, RowStats};
use crate::plan::exchanges::LinkCounts;
use crate::plan::{Plan, ProcessAddress};
use crate::support::id::Id;
use crate::support::text::{counted, escaped, printable};
use crate::timeline::{Coalesced, Timeline};
use crate::write::Written;

/// What became of one process's rows.
#[derive(Serialize, Deserialize)]
pub struct ProcessOutcome {
    pub stats: RowStats,
    anomalies: BTreeMap<Anomaly, u64>,
    coalesced: Coalesced,
    pub remarks: Vec<Remark>,
}

impl ProcessOutcome {
    pub fn new(timeline: Timeline, anomalies: &Anomalies) -> Self {
        let Timeline { stats, coalesced, remarks, .. } = timeline;
        Self { stats, anomalies: anomalies.counts(), coalesced, remarks }
    }
}

/// Outputs that are written but not published. `--max-size` may still discard them, and their warnings.
pub struct StagedResults {
    outcomes: Vec<(ProcessId, ProcessOutcome)>,
    coalesce_below: u64,
    pub links: LinkCounts,
    /// The flag says whether the output is a trace.
    outputs: Vec<(Output, bool)>,
    warnings: Vec<String>,
    comparison: Option<Comparison>,
    summary: Option<Summary>,
}

impl StagedResults {
    pub fn new(outcomes: Vec<(ProcessId, ProcessOutcome)>, coalesce_below: u64) -> Self {
        Self {
            outcomes,
            coalesce_below,
            links: LinkCounts::default(),
            outputs: Vec::new(),
            warnings: Vec::new(),
            comparison: None,
            summary: None,
        }
    }

    pub fn add_output(&mut self, output: Output, is_trace: bool, written: Written) {
        self.outputs.push((output, is_trace));
        self.warnings.extend(written.warnings);
        self.comparison = written.comparison.or(self.comparison.take());
        self.summary = written.summary.or(self.summary.take());
    }

    /// The selected processes with a log that could not be converted.
    pub fn skipped_logs<'a>(&self, plan: &'a Plan) -> impl Iterator<Item = ProcessAddress> + use<'a> {
        let converted = BTreeSet::from_iter(self.outcomes.iter().map(|(id, _)| *id));
        let skipped = plan.members.iter().filter(move |member| !converted.contains(&member.process.id));
        skipped.filter(|member| member.process.has_mpi_log).map(|member| member.address)
    }

    /// The size of the largest trace, in bytes.
    pub fn largest_trace(&self) -> u64 {
        self.outputs
            .iter()
            .filter(|(_, is_trace)| *is_trace)
            .map(|(output, _)| output.bytes)
            .max()
            .unwrap_or(0)
    }

    pub fn warn_of_anomalies(&self, plan: &Plan, remarks: &mut Remarks<'_>) {
        let mut found: BTreeMap<Anomaly, (u64, BTreeSet<&str>)> = BTreeMap::new();
        for (id, outcome) in &self.outcomes {
            for (anomaly, count) in &outcome.anomalies {
                let (total, files) = found.entry(*anomaly).or_default();
                *total += count;
                files.insert(&plan.members[id.index()].file);
            }
        }
        for (anomaly, (count, files)) in found {
            let place = match files.first() {
                Some(file) if files.len() == 1 => escaped(file),
                Some(file) => {
                    format!("{}, such as {}", counted(files.len() as u64, "file", "files"), escaped(file))
                }
                None => continue,
            };
            remarks.warn(format!(
                "{} {} in {place}: {}",
                HumanCount(count),
                anomaly.name(),
                anomaly.meaning()
            ));
        }
    }
}

pub fn remark_on_memory(uses: &[MemoryUse], remarks: &mut Remarks<'_>) {
    remarks.detail(format!("spilled {}", HumanBytes(uses.iter().map(|task| task.spilled_bytes).sum())));
    let over_limit = uses.iter().filter(|task| task.peak > task.limit);
    if let Some(worst) = over_limit.max_by_key(|task| task.peak) {
        remarks.warn(memory_warning(worst));
    }
}

/// A cause is only named if it accounts for a good part of the excess.
fn memory_warning(MemoryUse { limit, peak, largest_held: (held, what), .. }: &MemoryUse) -> String {
    let fact = format!("memory use reached {}, past the limit of {}", HumanBytes(*peak), HumanBytes(*limit));
    if held * 4 >= peak - limit {
        format!("{fact}, since {what} ({}) cannot spill", HumanBytes(*held))
    } else {
        fact
    }
}

pub fn report(
    task: Task<'_>,
    plan: Plan,
    staged: StagedResults,
    mut log: InputLog<'_>,
    started: Instant,
) -> Report {
    let mut total = Account::default();
    let mut coalesced = Coalesced::default();
    let mut processes = Vec::new();
    for (id, outcome) in staged.outcomes {
        let member = &plan.members[id.index()];
        let process = &member.process;
        let account = Account {
            rows: outcome.stats.rows(),
            rows_by_kind: outcome.stats.kinds,
            anomalies: outcome.anomalies,
            other_events: outcome.stats.other_events,
        };
        let by_task =
            if task.team.size() > 1 { format!(" by task {}", member.address.task) } else { String::new() };
        log.remarks.detail(format!(
            "{} on {}: {} of {} rows written{by_task} from {}",
            printable(&process.name(0)),
            printable(&process.host.name),
            account.rows.written,
            account.rows.read,
            escaped(&member.file)
        ));
        total.add(&account);
        coalesced += outcome.coalesced;
        processes.push(ProcessReport {
            file: member.file.clone(),
            host: process.host.name.clone(),
            pid: process.pid,
            rank: process.rank,
            clock_shift_ns: process.clock.shift_ns,
            account,
            run: member.run + 1,
        });
    }
    for warning in staged.links.warnings().chain(staged.warnings) {
        log.remarks.warn(warning);
    }

    let selection = &task.options.selection;
    let coalescing =
        Coalescing { below_ns: staged.coalesce_below, rows: coalesced.spans, blocks: coalesced.blocks };
    let (messages, collectives) = plan.exchanges.counts(staged.links).unzip();
    Report {
        report_version: REPORT_VERSION,
        tool_version: env!("CARGO_PKG_VERSION").into(),
        outputs: staged.outputs.into_iter().map(|(output, _)| output).collect(),
        rank_variable: plan.rank_variable,
        clocks: plan.clocks,
        window_start_ns: selection.start.as_ref().map(|_| plan.window.start),
        window_end_ns: selection.end.as_ref().map(|_| plan.window.end),
        account: total,
        processes,
        skipped: log.skipped.into_iter().collect(),
        salvaged: log.salvaged,
        coalesced: (staged.coalesce_below > 0).then_some(coalescing),
        gate: staged.comparison.as_ref().map(|comparison| comparison.gate),
        comparison: staged.comparison.map(|mut comparison| comparison.rows.swap_remove(0)),
        summary: staged.summary,
        messages,
        collectives,
        warnings: log.remarks.warnings,
        notes: log.remarks.notes,
        seconds: started.elapsed().as_secs_f64(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_memory_warning_only_blames_what_is_large_enough_to_be_the_cause() {
        let warning = |held: u64| {
            memory_warning(&MemoryUse {
                spilled_bytes: 0,
                limit: 100 << 20,
                peak: 180 << 20,
                largest_held: (held << 20, "the names".into()),
            })
        };
        assert!(warning(90).ends_with("since the names (90.00 MiB) cannot spill"));
        assert!(warning(1).ends_with("past the limit of 100.00 MiB"));
    }
}
