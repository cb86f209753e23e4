//! The summary: the findings and tables of a job, as text, JSON or CSV.

mod json;
mod shorten;
mod spreadsheet;
mod text;

use std::io::Write;
use std::path::Path;

use anyhow::Result;

use super::overview::{OverviewSink, Presentation};
use super::sink::{Format, SinkContext};
use crate::analysis::{Analyst, Overview, Sheet};
use crate::api::{Options, SummaryFormat, SummaryTable};
use crate::timeline::Needs;
use crate::write::staging::{OutputLayout, check_file};

type MakeTable = fn(&Overview) -> Sheet;

/// In the order in which they are written.
const TABLES: [(SummaryTable, MakeTable); 6] = [
    (SummaryTable::Findings, Overview::findings_table),
    (SummaryTable::Gpus, Overview::gpus_table),
    (SummaryTable::Kernels, Overview::kernels_table),
    (SummaryTable::Ranges, Overview::ranges_table),
    (SummaryTable::Calls, Overview::calls_table),
    (SummaryTable::Copies, Overview::copies_table),
];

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

fn wanted(options: &Options) -> impl Iterator<Item = MakeTable> {
    let named = options.summary.as_ref().map_or(&[][..], |summary| &summary.tables);
    TABLES
        .into_iter()
        .filter(move |(table, _)| named.is_empty() || named.contains(table))
        .map(|(_, make)| make)
}

fn write(overview: &Overview, options: &Options, out: &mut dyn Write) -> Result<()> {
    let summary = options.summary.clone().unwrap_or_default();
    let tables: Vec<_> = wanted(options).map(|make| make(overview)).collect();
    match summary.format {
        SummaryFormat::Text => text::write(overview, &tables, summary.top, out),
        SummaryFormat::Json => json::write(&tables, &overview.notes, out),
        SummaryFormat::Csv => tables.iter().try_for_each(|table| spreadsheet::write(table, out)),
    }
}

fn check(path: &Path) -> Result<()> {
    let mut beginnings = vec![text::BEGINNING, json::BEGINNING];
    beginnings.extend(spreadsheet::BEGINNINGS);
    check_file(path, "a summary", |head, _| Ok(beginnings.iter().any(|own| head.starts_with(own.as_bytes()))))
}
