//! When a Perfetto trace is written, and what it takes from a timeline.

use std::path::Path;

use anyhow::Result;

use super::earlier_output;
use super::process::grouping;
use super::writer::TraceWriter;
use crate::api::{Annotations, Options};
use crate::timeline::Needs;
use crate::write::sink::{Format, SinkContext};
use crate::write::staging::OutputLayout;

pub struct Perfetto;

impl Format for Perfetto {
    type Sink<'a> = TraceWriter<'a>;

    const NAME: &'static str = "pftrace";
    const ENDINGS: &'static [&'static str] =
        &[".pftrace", ".pftrace.gz", ".perfetto-trace", ".perfetto-trace.gz"];
    const LAYOUT: OutputLayout = OutputLayout::trace(&[], earlier_output::check);
    const IS_TRACE: bool = true;

    fn target(options: &Options) -> Option<&Path> {
        options.perfetto.as_deref()
    }

    fn needs(options: &Options) -> Needs {
        Needs {
            groupings: vec![grouping(options)],
            attributes: true,
            nesting: true,
            flows: true,
            row_origin: options.annotations == Annotations::Amd,
            memory: true,
            counters: true,
            ..Needs::default()
        }
    }

    fn start(context: SinkContext<'_>) -> Result<TraceWriter<'_>> {
        Ok(TraceWriter::new(context))
    }
}
