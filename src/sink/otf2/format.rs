//! OTF2 as one of the formats.

use std::path::Path;

use anyhow::Result;

use super::earlier::{self, PARTS};
use super::locations::grouping;
use super::writer::ArchiveWriter;
use crate::options::Options;
use crate::output::Shape;
use crate::sink::contract::{Format, Setting};
use crate::timeline::Needs;

pub struct Otf2;

impl Format for Otf2 {
    type Sink<'a> = ArchiveWriter<'a>;

    const NAME: &'static str = "otf2";
    const ENDINGS: &'static [&'static str] = &[".otf2"];
    const SHAPE: Shape = Shape { parts: PARTS, check: earlier::check };
    const IS_TRACE: bool = true;

    fn target(options: &Options) -> Option<&Path> {
        options.otf2.as_deref()
    }

    fn needs(options: &Options) -> Result<Needs> {
        Ok(Needs {
            groupings: vec![grouping(options)],
            attributes: true,
            nesting: true,
            transfers: options.additions.arrows,
            memory: options.additions.memory,
            counters: options.additions.counters,
            ..Needs::default()
        })
    }

    fn start(setting: Setting<'_>) -> Result<ArchiveWriter<'_>> {
        ArchiveWriter::new(setting)
    }
}
