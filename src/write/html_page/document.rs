//! Fills the page's template, which escapes every text.

use std::io::Write;

use anyhow::Result;
use askama::Template;

use super::bars::{self, BarGroup};
use super::data::Data;
use super::matrix::{Matrix, matrix};
use super::tables::{ShownTable, tables};
use crate::analysis::Overview;
use crate::analysis::units::estimated_size;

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
    inputs: &'a str,
    base: Option<&'a str>,
    headline: String,
    matrix: Option<Matrix>,
    notes: Vec<&'a String>,
    comparison: Option<Pieces>,
    steps: Pieces,
    has_steps: bool,
    mpi: Option<Pieces>,
    efficiency: Vec<(&'static str, String)>,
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
    title: Pieces,
    cost: String,
    rows: Vec<(&'static str, Pieces)>,
    command: String,
    size: String,
}

pub fn write(overview: &Overview, out: &mut dyn Write) -> Result<()> {
    let document = Document {
        inputs: &overview.invocation.input_names,
        base: overview.invocation.base_name.as_deref(),
        headline: overview.headline(),
        matrix: matrix(overview)?,
        notes: overview.all_notes().collect(),
        comparison: overview.comparison.as_ref().map(|(comparison, _)| pieces(&comparison.text)),
        steps: pieces(&overview.steps_text().unwrap_or_default()),
        has_steps: overview.budget().is_some_and(|budget| budget.steps.is_some()),
        mpi: overview.mpi_text().as_deref().map(pieces),
        efficiency: overview.efficiency_lines()?,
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
    let advice = finding.advice.iter().map(|advice| ("try", advice));
    let rows = finding.evidence.iter().map(|(label, text)| (*label, text)).chain(advice);
    ShownFinding {
        title: pieces(&finding.title),
        cost: finding.cost_text.clone(),
        rows: rows.map(|(label, text)| (label, pieces(text))).collect(),
        command: overview.command(position),
        size: estimated_size(finding.cut.estimated_bytes(&overview.processes)),
    }
}
