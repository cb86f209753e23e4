//! Parses a file, and says which process it is of.

use std::io::Read;

use anyhow::{Result, bail};

use super::arguments::Shown;
use super::cycles::Cycles;
use super::event::Event;
use super::header::{Header, number};
use super::json_stream::{Flaw, JsonStream, parse_first};
use super::trace_builder::{ProcessFacts, TraceBuilder};
use crate::model::{Host, Interval, Process};
use crate::read::capture::Capture;
use crate::read::inputs::{NotACapture, read_decoded};
use crate::read::source::{FileContents, OpenContext, Source};
use crate::support::error::ErrorKind;
use crate::support::remedy::Remedy;
use crate::support::spill::IndexBuilder;

pub struct Pytorch;

impl Source for Pytorch {
    fn find_processes(&self, capture: &Capture, context: &OpenContext<'_>) -> Result<Option<FileContents>> {
        if !capture.is_trace {
            return Ok(None);
        }
        let shown = match (context.details, context.arguments) {
            (false, _) => Shown::Nothing,
            (true, false) => Shown::ShapesAndSizes,
            (true, true) => Shown::All,
        };
        let launches = IndexBuilder::new(context.store);
        let mut builder = TraceBuilder::new(context.store, &launches, shown);
        let mut header = Header::default();
        let outcome = read_decoded(&capture.path, context.allowance, &capture.stop, &mut |text| {
            parse(text, &mut header, &mut builder)
        });

        let mut contents = FileContents::default();
        let has_events = builder.facts.is_from_pytorch;
        match outcome.map_err(anyhow::Error::downcast::<Flaw>) {
            Ok(()) if has_events => {}
            Ok(()) if builder.facts.records == 0 && !header.job.rank.is_null() => {
                bail!(NotACapture::suspect("it holds no events"))
            }
            Ok(()) => {
                bail!(NotACapture::unrelated("a JSON file without the events that `torch.profiler` writes"))
            }
            Err(Ok(flaw)) if has_events && context.salvage => {
                contents.losses.push(format!("{flaw}, so whatever followed is lost"));
            }
            // Other programs write traces of this form too.
            Err(Ok(flaw)) if !has_events && builder.facts.records > 0 => {
                bail!(NotACapture::unrelated(flaw.to_string()))
            }
            Err(Ok(flaw)) => {
                bail!(ErrorKind::Input.error(flaw.to_string()).remedy(has_events.then_some(Remedy::Salvage)))
            }
            Err(Err(error)) => return Err(error),
        }
        let (mut trace, facts) = builder.finish(&header)?;
        trace.launches = launches.build()?;
        let process = process(&header, &facts, trace.times, context.name);
        contents.processes.push((process, Box::new(Cycles(vec![trace]))));
        Ok(Some(contents))
    }
}

fn parse(text: &mut dyn Read, header: &mut Header, builder: &mut TraceBuilder<'_>) -> Result<()> {
    let mut stream = JsonStream::new(text)?;
    stream.for_each_item(*b"{}", |stream| match stream.key()?.as_str() {
        "traceEvents" => stream.for_each_item(*b"[]", |stream| {
            stream.value(|text| {
                parse_first::<Event<'_>>(text).map(|(event, length)| (builder.add(&event), length))
            })?
        }),
        key => header.read(key, stream),
    })?;
    stream.expect_end()
}

fn process(header: &Header, facts: &ProcessFacts, times: Interval, file_name: &str) -> Process {
    let pid = facts.pid.unwrap_or(0);
    let name = header.host.clone().or_else(|| host_in_name(file_name, pid));
    let numbers =
        [("RANK", number(&header.job.rank).or(facts.rank)), ("WORLD_SIZE", number(&header.job.world_size))];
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
