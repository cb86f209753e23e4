//! OTF2 as one of the formats.

use std::path::Path;

use anyhow::Result;

use super::earlier_output::{self, EXTENSIONS};
use super::locations::grouping;
use super::writer::ArchiveWriter;
use crate::api::Options;
use crate::timeline::Needs;
use crate::write::sink::{Format, SinkContext};
use crate::write::staging::OutputLayout;

pub struct Otf2;

impl Format for Otf2 {
    type Sink<'a> = ArchiveWriter<'a>;

    const NAME: &'static str = "otf2";
    const ENDINGS: &'static [&'static str] = &[".otf2"];
    const LAYOUT: OutputLayout = OutputLayout::trace(EXTENSIONS, earlier_output::check);
    const IS_TRACE: bool = true;

    fn target(options: &Options) -> Option<&Path> {
        options.otf2.as_deref()
    }

    fn needs(options: &Options) -> Needs {
        Needs {
            groupings: vec![grouping(options)],
            attributes: true,
            nesting: true,
            transfers: options.additions.arrows,
            memory: options.additions.memory,
            counters: options.additions.counters,
            ..Needs::default()
        }
    }

    fn start(context: SinkContext<'_>) -> Result<ArchiveWriter<'_>> {
        ArchiveWriter::new(context)
    }
}
