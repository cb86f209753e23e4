//! Draws up the report, and publishes it with the traces.

use std::collections::BTreeSet;
use std::fs::File;
use std::io::Write;

use anyhow::{Context, Result};
use indicatif::{HumanBytes, HumanCount};

use super::Leader;
use crate::convert::traces::Written;
use crate::convert::worker::Outcome;
use crate::job::Member;
use crate::output::{self, STAGED_NAME};
use crate::report::{Account, ClockShift, Clocks, Output, ProcessReport, REPORT_VERSION, Report};
use crate::stop::Stop;
use crate::wording::{counted, printable};

/// About what a desktop viewer loads.
const LARGE_TRACE_BYTES: u64 = 1_000_000_000;
/// An OTF2 reader holds a file open for each location, and the usual limit is 1,024 in all.
const MANY_LOCATIONS: u64 = 1_000;

impl Leader<'_> {
    pub(super) fn report_on(&mut self, member: usize, outcome: &Outcome<Written>) {
        let Member { process, file, task, .. } = &self.job.members[member];
        let rows = outcome.tally.rows();
        let by_task = if self.tasks > 1 { format!(" by task {task}") } else { String::new() };
        let (name, host) = (printable(&process.name(0)), printable(&process.host.name));
        self.remarks.detail(format!(
            "{name} on {host}: {} of {} rows written{by_task} from {file}",
            rows.written, rows.read
        ));
        self.processes.push(ProcessReport {
            file: file.clone(),
            host: process.host.name.clone(),
            pid: process.pid,
            rank: process.rank,
            clock_shift_ns: process.clock_shift,
            account: Account {
                rows,
                rows_by_kind: outcome.tally.kinds.clone(),
                anomalies: outcome.anomalies.clone(),
            },
        });
    }

    pub(super) fn warn_of_anomalies(&mut self) {
        for (anomaly, count) in self.account().anomalies {
            let files: BTreeSet<_> = self
                .processes
                .iter()
                .filter(|process| process.account.anomalies.contains_key(&anomaly))
                .map(|process| &process.file)
                .collect();
            let place = match files.first() {
                Some(file) if files.len() == 1 => file.to_string(),
                _ => counted(files.len() as u64, "file", "files"),
            };
            self.remarks.warn(format!(
                "{} {} in {place}: {}",
                HumanCount(count),
                anomaly.name(),
                anomaly.meaning()
            ));
        }
    }

    pub(super) fn clocks(&self) -> Clocks {
        let mut seen = BTreeSet::new();
        let firsts =
            self.job.selected().map(|member| &member.process).filter(|process| seen.insert(&process.host));
        let shifts = firsts
            .map(|process| ClockShift { host: process.host.name.clone(), shift_ns: process.clock_shift })
            .collect();
        Clocks { method: self.alignment.method(), description: self.alignment.description(), shifts }
    }

    pub fn publish(&mut self, stop: &Stop) -> Result<Report> {
        let outputs = self.outputs()?;
        let selection = &self.options.selection;
        self.skipped.sort();
        let report = Report {
            report_version: REPORT_VERSION,
            tool_version: env!("CARGO_PKG_VERSION").into(),
            outputs,
            rank_variable: self.job.rank_variable.clone(),
            clocks: self.clocks(),
            window_start_ns: selection.start.as_ref().map(|_| self.window.start),
            window_end_ns: selection.end.as_ref().map(|_| self.window.end),
            account: self.account(),
            processes: std::mem::take(&mut self.processes),
            skipped: std::mem::take(&mut self.skipped),
            warnings: std::mem::take(&mut self.remarks.warnings),
            notes: std::mem::take(&mut self.remarks.notes),
            seconds: self.started.elapsed().as_secs_f64(),
        };
        if let Some((stage, target)) = self.stages.report.as_ref().zip(self.options.report.as_ref()) {
            let write = || {
                let mut file = File::create(stage.folder().join(STAGED_NAME))?;
                file.write_all((serde_json::to_string_pretty(&report)? + "\n").as_bytes())?;
                output::close(file)
            };
            write().with_context(|| format!("cannot write the report {}", target.display()))?;
        }
        let stages = &self.stages;
        output::publish(
            &[&stages.otf2, &stages.perfetto, &stages.report].into_iter().flatten().collect::<Vec<_>>(),
            stop,
        )?;
        Ok(report)
    }

    fn account(&self) -> Account {
        let mut total = Account::default();
        for ProcessReport { account, .. } in &self.processes {
            total.rows += account.rows;
            account
                .rows_by_kind
                .iter()
                .for_each(|(kind, rows)| *total.rows_by_kind.entry(*kind).or_default() += *rows);
            account
                .anomalies
                .iter()
                .for_each(|(anomaly, count)| *total.anomalies.entry(*anomaly).or_default() += count);
        }
        total
    }

    fn outputs(&mut self) -> Result<Vec<Output>> {
        let mut outputs = Vec::new();
        if let Some((stage, target)) = self.stages.otf2.as_ref().zip(self.options.otf2.as_ref()) {
            let locations = self.definitions.as_ref().map(|definitions| definitions.locations);
            outputs.push(Output {
                format: "otf2",
                path: target.display().to_string(),
                bytes: stage.bytes()?,
                locations,
            });
        }
        if let Some((stage, target)) = self.stages.perfetto.as_ref().zip(self.options.perfetto.as_ref()) {
            outputs.push(Output {
                format: "pftrace",
                path: target.display().to_string(),
                bytes: stage.bytes()?,
                locations: None,
            });
        }
        for output in &outputs {
            let loaded_bytes =
                if output.locations.is_some() { output.bytes } else { self.perfetto_plain_bytes };
            size_warnings(output, loaded_bytes).into_iter().for_each(|warning| self.remarks.warn(warning));
        }
        Ok(outputs)
    }
}

/// `loaded_bytes` is the size without compression.
fn size_warnings(Output { path, locations, .. }: &Output, loaded_bytes: u64) -> Vec<String> {
    let too_large = (loaded_bytes > LARGE_TRACE_BYTES).then(|| {
        format!(
            "{path} holds {}, more than a desktop viewer may open\n\
             Cut it down with --start and --end, --ranks, --exclude-categories or --min-duration; --list shows what there is.",
            HumanBytes(loaded_bytes)
        )
    });
    let too_many = locations.filter(|count| *count > MANY_LOCATIONS).map(|count| {
        format!(
            "{path} has {} locations, and a reader opens a file for each\n\
             Raise `ulimit -n` for the viewer, or use --ranks, --hosts, --gpus or --group-by queue.",
            HumanCount(count)
        )
    });
    too_large.into_iter().chain(too_many).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_trace_of_over_a_gigabyte_is_warned_of_with_the_flags_that_help() {
        let output = Output { format: "pftrace", path: "x.pftrace".into(), bytes: 1, locations: None };
        assert!(size_warnings(&output, 999_000_000).is_empty());
        assert!(size_warnings(&output, 1_100_000_000)[0].contains("--start and --end"));
    }
}
