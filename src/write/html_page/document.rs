//! Fills the page's template, which escapes every text.

use std::io::Write;

use anyhow::Result;
use askama::Template;

use super::bars::{self, BarGroup};
use super::data::Data;
use super::tables::{ShownTable, tables};
use crate::analysis::units::estimated_size;
use crate::analysis::{FindingKind, Overview};

/// The scripts share one scope, and each uses only the scripts before it.
const SCRIPT: &str = concat!(
    include_str!("script/format.js"),
    include_str!("script/model.js"),
    include_str!("script/selection.js"),
    include_str!("script/map.js"),
    include_str!("script/gestures.js"),
    include_str!("script/time_map.js"),
    include_str!("script/step_map.js"),
    include_str!("script/budget.js"),
    include_str!("script/tables.js"),
    include_str!("script/main.js"),
);

#[derive(Template)]
#[template(path = "page.html")]
struct Document<'a> {
    headline: String,
    notes: Vec<&'a String>,
    comparison: Option<Pieces>,
    steps: Pieces,
    has_steps: bool,
    mpi: Option<Pieces>,
    has_only_logs: bool,
    bars: Vec<BarGroup>,
    findings: Vec<ShownFinding>,
    tables: Vec<ShownTable>,
    data: Data<'a>,
    style: &'static str,
    script: &'static str,
}

/// Pieces of a sentence that alternate between plain text and a name.
type Pieces = Vec<String>;

fn pieces(text: &str) -> Pieces {
    text.split('`').map(String::from).collect()
}

struct ShownFinding {
    title: &'static str,
    pieces: Pieces,
    command: String,
    size: String,
}

pub fn write(overview: &Overview, out: &mut dyn Write) -> Result<()> {
    let document = Document {
        headline: overview.headline(),
        notes: overview.all_notes().collect(),
        comparison: overview.comparison.as_ref().map(|(comparison, _)| pieces(&comparison.text)),
        steps: pieces(&overview.steps_text().unwrap_or_default()),
        has_steps: overview.budget().is_some_and(|budget| budget.steps.is_some()),
        mpi: overview.mpi_text().as_deref().map(pieces),
        has_only_logs: overview.has_only_logs(),
        bars: bars::groups(overview)?,
        findings: (0..overview.findings.len()).map(|position| shown_finding(position, overview)).collect(),
        tables: tables(overview)?,
        data: Data::new(overview),
        style: include_str!("page.css"),
        script: SCRIPT,
    };
    Ok(out.write_all(document.render()?.as_bytes())?)
}

fn shown_finding(position: usize, overview: &Overview) -> ShownFinding {
    let finding = &overview.findings[position];
    ShownFinding {
        title: match finding.kind {
            FindingKind::Straggler => "Straggler",
            FindingKind::Wait => "Waiting",
            FindingKind::ExposedCommunication => "Communication",
            FindingKind::Copy => "Copies",
            FindingKind::Idle => "Idle GPU",
            FindingKind::Trend => "Trend",
            FindingKind::StartUp => "Start-up",
        },
        pieces: pieces(&finding.text),
        command: overview.command(position),
        size: estimated_size(finding.cut.estimated_bytes(&overview.processes)),
    }
}
