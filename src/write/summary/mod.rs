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
use crate::analysis::{Analyst, Overview};
use crate::api::{self, Options, SummaryFormat, SummaryTable};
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

fn write(overview: &Overview, options: &Options, out: &mut dyn Write) -> Result<Option<api::Summary>> {
    let summary = options.summary.clone().unwrap_or_default();
    let is_wanted = |table: &SummaryTable| match table {
        _ if !summary.tables.is_empty() => summary.tables.contains(table),
        SummaryTable::Comparison => options.compare.is_some(),
        SummaryTable::Runs => summary.format != SummaryFormat::Text || overview.runs.len() > 1,
        SummaryTable::Groups => summary.format != SummaryFormat::Text || overview.has_several_groups(),
        // The text shows only a table's first rows, and the first steps say nothing.
        SummaryTable::Steps => summary.format != SummaryFormat::Text,
        _ => true,
    };
    let tables = Vec::from_iter(SummaryTable::ALL.iter().copied().filter(is_wanted));
    if summary.is_returned {
        return api::Summary::of(overview, &tables, overview.all_notes().cloned().collect()).map(Some);
    }
    let sheets = tables.iter().map(|table| table.sheet(overview)).collect::<Result<Vec<_>>>()?;
    match summary.format {
        SummaryFormat::Text => text::write(overview, &sheets, &summary, out)?,
        SummaryFormat::Json => json::write(&sheets, overview.all_notes(), out)?,
        SummaryFormat::Csv => sheets.iter().try_for_each(|sheet| spreadsheet::write(sheet, out))?,
    }
    Ok(None)
}

fn check(path: &Path) -> Result<()> {
    check_file(path, "a summary", |head, _| {
        let begins_with = |beginning: &str| head.starts_with(beginning.as_bytes());
        Ok(begins_with(api::Summary::TEXT_BEGINNING)
            || begins_with(json::BEGINNING)
            || api::Summary::begins_as_csv(head))
    })
}
