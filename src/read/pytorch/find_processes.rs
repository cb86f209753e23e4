//! Parses a file, and says which process it recorded.

use std::path::Path;

use anyhow::{Result, bail};

use super::arguments::Shown;
use super::cycles::{find_cycles, hash_of_rank};
use super::header::{Header, number};
use super::json_stream::Flaw;
use super::parser::Parser;
use super::recognition::{Pytorch, names_a_trace};
use super::trace_builder::{ProcessFacts, TraceBuilder};
use crate::model::{Host, Interval, Process};
use crate::read::capture::Capture;
use crate::read::inputs::{Head, NotACapture, read_decoded};
use crate::read::source::{Cycle, FileContents, OpenContext, Source, SourceRole, StoredRows, TaskHint};
use crate::support::error::ErrorKind;
use crate::support::remedy::Remedy;
use crate::support::spill::IndexBuilder;
use crate::support::text::counted;

impl Source for Pytorch {
    fn role(&self) -> SourceRole {
        let note = "a JSON trace that is passed over, since there are databases; name it to convert it";
        SourceRole::Substitute { note }
    }

    fn find_cycles(&self, traces: &[(&Process, &dyn StoredRows)]) -> Vec<Cycle> {
        find_cycles(traces)
    }

    fn task_hint(&self, head: &Head) -> Option<TaskHint> {
        Some(TaskHint::Together(hash_of_rank(head)))
    }

    fn find_processes(&self, capture: &Capture, context: &OpenContext<'_>) -> Result<FileContents> {
        let shown = match (context.details, context.arguments) {
            (false, _) => Shown::Nothing,
            (true, false) => Shown::ShapesAndSizes,
            (true, true) => Shown::All,
        };
        let (launches, roots) = (IndexBuilder::new(context.store), IndexBuilder::new(context.store));
        let mut parser =
            Parser::new(TraceBuilder::new(context.store, &launches, &roots, shown), context.salvage);
        let outcome =
            read_decoded(&capture.path, context.allowance, &capture.stop, &mut |text| parser.parse(text));
        let last_flaw = outcome.err().map(anyhow::Error::downcast::<Flaw>).transpose()?;
        let mut contents = FileContents {
            losses: losses(&parser, last_flaw, &capture.shown, context.salvage)?,
            ..FileContents::default()
        };

        let Parser { builder, header, .. } = parser;
        let (mut trace, facts) = builder.finish(&header)?;
        (trace.launches, trace.roots) = (launches.build()?, roots.build()?);
        let names_peers = !trace.communicators.is_empty();
        let process = Process { names_peers, ..process(&header, &facts, trace.times, &capture.shown) };
        contents.processes.push((process, Box::new(trace)));
        Ok(contents)
    }
}

/// Says what `--salvage` had to do without, or why the file is not converted. Nothing was read after `last_flaw`.
fn losses(
    parser: &Parser<'_>,
    last_flaw: Option<Flaw>,
    file_name: &str,
    salvage: bool,
) -> Result<Vec<String>> {
    let Parser { builder: TraceBuilder { facts, .. }, header, skipped, .. } = parser;
    let first_flaw = skipped.as_ref().map(|(flaw, _)| flaw).or(last_flaw.as_ref());
    if !facts.is_from_pytorch {
        let has_rank = !header.job.rank.is_null();
        let is_expected = has_rank || names_a_trace(Path::new(file_name.trim_end_matches(')')));
        let no_events = "a JSON file without the events that `torch.profiler` writes";
        match first_flaw {
            Some(flaw) if is_expected || facts.records == 0 => {
                bail!(ErrorKind::Input.error(flaw.to_string()))
            }
            // Other programs write traces of this form too.
            Some(flaw) => bail!(NotACapture::noted(flaw.to_string())),
            None if is_expected && facts.records == 0 => bail!(NotACapture::suspect("it holds no events")),
            None if is_expected => bail!(NotACapture::suspect(no_events)),
            None => bail!(NotACapture::unrelated(no_events)),
        }
    }
    if let Some(flaw) = first_flaw.filter(|_| !salvage) {
        let outlook =
            if skipped.is_some() { "\nAll that is valid before and after it can be kept." } else { "" };
        bail!(ErrorKind::Input.error(format!("{flaw}{outlook}")).remedy(Some(Remedy::Salvage)));
    }
    let skipped = skipped.iter().map(|(flaw, count)| {
        let invalid =
            counted(*count, "invalid event or header entry is", "invalid events or header entries are");
        format!("{flaw}; {invalid} left out")
    });
    Ok(skipped.chain(last_flaw.map(|flaw| format!("{flaw}, so whatever followed is lost"))).collect())
}

fn process(header: &Header, facts: &ProcessFacts, times: Interval, file_name: &str) -> Process {
    let pid = facts.pid.unwrap_or(0);
    let name = header.host.clone().or_else(|| host_in_name(file_name, pid));
    let numbers = [("RANK", facts.rank), ("WORLD_SIZE", number(&header.job.world_size))];
    let mut process = Process {
        host: name
            .map_or(Host::unknown(), |name| Host { name: name.replace('\0', "\u{fffd}"), ..Host::default() }),
        pid,
        main_tid: facts.step_thread,
        command: facts.program_names.get(&pid).map(|name| name.replace('\0', "\u{fffd}")).unwrap_or_default(),
        first_event: Some(times.start).filter(|start| *start > 0),
        last_event: Some(times.end).filter(|end| *end > 0),
        has_common_clock: true,
        fingerprint: format!("{:?} {} {}", numbers[0].1, facts.records, times.end),
        may_have_rows: true,
        ..Process::default()
    };
    process.variables.extend(numbers.into_iter().filter_map(|(name, value)| Some((name.to_owned(), value?))));
    process
}

/// PyTorch's default name is `HOST_PID.TIME.pt.trace.json`. The pid tells that from a name that the user chose.
fn host_in_name(path: &str, pid: i64) -> Option<String> {
    let (host, rest) = path.rsplit(['/', '(']).next()?.rsplit_once(&format!("_{pid}."))?;
    (pid > 0 && !host.is_empty() && rest.contains(".pt.trace.json")).then(|| host.into())
}
