//! The overview page: one HTML file that needs no network and no server.

mod bars;
mod data;
mod document;
mod maps;
mod matrix;
mod tables;

use std::path::Path;

use anyhow::Result;

use super::overview::{OverviewSink, Presentation};
use super::sink::{Format, SinkContext};
use crate::analysis::Analyst;
use crate::api::{Options, Summary};
use crate::support::text::shown;
use crate::timeline::Needs;
use crate::write::staging::{OutputLayout, check_file};

pub struct Page;

impl Format for Page {
    type Sink<'a> = OverviewSink<'a>;

    const NAME: &'static str = "html";
    const ENDINGS: &'static [&'static str] = &[".html"];
    const LAYOUT: OutputLayout = OutputLayout::text(check);
    const IS_TRACE: bool = false;

    fn target(options: &Options) -> Option<&Path> {
        options.html.as_deref()
    }

    fn needs(_: &Options) -> Needs {
        Analyst::needs()
    }

    fn start(context: SinkContext<'_>) -> Result<OverviewSink<'_>> {
        let presentation = Presentation {
            write: |overview, _, out| document::write(overview, out).map(|()| None),
            how_to_open: |target| format!("Open {} in a browser.", shown(target)),
        };
        Ok(OverviewSink::new(context, presentation))
    }
}

fn check(path: &Path) -> Result<()> {
    check_file(path, "an overview page", |head, _| {
        Ok(String::from_utf8_lossy(head).contains(Summary::PAGE_SIGNATURE))
    })
}
