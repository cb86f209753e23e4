//! The summary: the findings and tables of a job, as text, JSON or CSV.

mod json;
mod shorten;
mod spreadsheet;
mod text;

use std::io::Write;
use std::path::Path;

use anyhow::Result;
use clap::ValueEnum;

use super::overview::{OverviewSink, Presentation};
use super::sink::{Format, SinkContext};
use crate::analysis::{Analyst, Overview};
use crate::api::{Options, SummaryFormat, SummaryTable};
use crate::timeline::Needs;
use crate::write::staging::{OutputLayout, check_file};

pub struct Summary;

impl Format for Summary {
    type Sink<'a> = OverviewSink<'a>;

    const NAME: &'static str = "summary";
    const ENDINGS: &'static [&'static str] = &[];
    const LAYOUT: OutputLayout = OutputLayout::text(check);
    const IS_TRACE: bool = false;

    fn target(options: &Options) -> Option<&Path> {
        Some(&options.summary.as_ref()?.path)
    }

    fn needs(_: &Options) -> Needs {
        Analyst::needs()
    }

    fn start(context: SinkContext<'_>) -> Result<OverviewSink<'_>> {
        Ok(OverviewSink::new(context, Presentation { write, how_to_open: |_| String::new() }))
    }
}

fn write(overview: &Overview, options: &Options, out: &mut dyn Write) -> Result<()> {
    let summary = options.summary.clone().unwrap_or_default();
    let is_wanted = |table: &&SummaryTable| match table {
        _ if !summary.tables.is_empty() => summary.tables.contains(table),
        SummaryTable::Comparison => options.compare.is_some(),
        SummaryTable::Runs => summary.format != SummaryFormat::Text || overview.runs.len() > 1,
        // Its first rows would say nothing.
        SummaryTable::Steps => summary.format != SummaryFormat::Text,
        _ => true,
    };
    let tables = SummaryTable::value_variants().iter().filter(is_wanted).map(|table| overview.table(*table));
    let tables = tables.collect::<Result<Vec<_>>>()?;
    match summary.format {
        SummaryFormat::Text => text::write(overview, &tables, summary.top, out),
        SummaryFormat::Json => json::write(&tables, overview.all_notes(), out),
        SummaryFormat::Csv => tables.iter().try_for_each(|table| spreadsheet::write(table, out)),
    }
}

fn check(path: &Path) -> Result<()> {
    let mut beginnings = vec![text::BEGINNING, json::BEGINNING];
    beginnings.extend(spreadsheet::BEGINNINGS);
    check_file(path, "a summary", |head, _| Ok(beginnings.iter().any(|own| head.starts_with(own.as_bytes()))))
}
