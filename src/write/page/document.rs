//! Fills the page's template, which escapes every text.

use std::io::Write;

use anyhow::Result;
use askama::Template;

use super::data::Data;
use crate::analysis::units::{estimated_size, share};
use crate::analysis::{Cell, Finding, FindingKind, GpuTime, Overview, Sheet};
use crate::support::text::{counted, escaped};

const MOST_GPU_ROWS: usize = 1024;
const MOST_NAME_ROWS: usize = 100;
const LONGEST_TEXT: usize = 240;

/// The parts share one scope, and each uses only those before it.
const SCRIPT: &str = concat!(
    include_str!("script/format.js"),
    include_str!("script/model.js"),
    include_str!("script/selection.js"),
    include_str!("script/map.js"),
    include_str!("script/gestures.js"),
    include_str!("script/time_map.js"),
    include_str!("script/step_map.js"),
    include_str!("script/tables.js"),
    include_str!("script/main.js"),
);

#[derive(Template)]
#[template(path = "page.html")]
struct Document<'a> {
    headline: String,
    notes: &'a [String],
    /// Of the time of all GPUs.
    shares: Vec<Share>,
    findings: Vec<ShownFinding>,
    tables: Vec<ShownTable>,
    data: Data<'a>,
    style: &'static str,
    script: &'static str,
}

struct Share {
    class: &'static str,
    title: &'static str,
    percent: String,
}

struct ShownFinding {
    title: &'static str,
    /// Alternately plain text and a name.
    pieces: Vec<String>,
    command: String,
    size: String,
}

struct ShownTable {
    name: &'static str,
    title: &'static str,
    /// Each with whether it holds text.
    columns: Vec<(&'static str, bool)>,
    /// Each cell with the number to sort it by.
    rows: Vec<Vec<(String, Option<f32>)>>,
    remark: Option<String>,
}

pub fn write(overview: &Overview, out: &mut dyn Write) -> Result<()> {
    let tables = [
        ("GPUs", overview.gpus_table(), MOST_GPU_ROWS),
        ("Kernels", overview.kernels_table(), MOST_NAME_ROWS),
        ("Ranges", overview.ranges_table(), MOST_NAME_ROWS),
        ("Calls", overview.calls_table(), MOST_NAME_ROWS),
        ("Copies", overview.copies_table(), MOST_NAME_ROWS),
    ];
    let tables = tables.iter().filter(|(_, table, _)| !table.rows.is_empty());
    let document = Document {
        headline: overview.headline(),
        notes: &overview.notes,
        shares: shares(overview),
        findings: overview.findings.iter().map(|finding| shown_finding(finding, overview)).collect(),
        tables: tables.map(|(title, table, most)| shown_table(title, table, *most)).collect::<Result<_>>()?,
        data: Data::new(overview),
        style: include_str!("page.css"),
        script: SCRIPT,
    };
    Ok(out.write_all(document.render()?.as_bytes())?)
}

fn shares(overview: &Overview) -> Vec<Share> {
    let sum = |part: fn(&GpuTime) -> u64| overview.gpus().map(|(_, gpu)| part(gpu) as f64).sum::<f64>();
    let whole = sum(|gpu| gpu.times.duration());
    let of = |class, title, part| Share {
        class,
        title,
        percent: format!("{:.1}", 100.0 * share(sum(part), whole)),
    };
    vec![
        of("compute", "Compute", |gpu| gpu.compute),
        of("communication", "Exposed communication", |gpu| gpu.exposed_communication),
        of("copy", "Exposed copy", |gpu| gpu.exposed_copy),
        of("idle", "Idle", |gpu| gpu.idle),
    ]
}

fn shown_finding(finding: &Finding, overview: &Overview) -> ShownFinding {
    ShownFinding {
        title: match finding.kind {
            FindingKind::Straggler => "Straggler",
            FindingKind::SlowRange => "Slow range",
            FindingKind::Idle => "Idle GPU",
            FindingKind::ExposedCommunication => "Communication",
        },
        pieces: finding.text.split('`').map(String::from).collect(),
        command: overview.command(finding),
        size: estimated_size(finding.cut.estimated_bytes(&overview.participants)),
    }
}

fn shown_table(title: &'static str, table: &Sheet, most: usize) -> Result<ShownTable> {
    let titles = table.titles();
    let row = |cells: &Vec<Cell>| titles.iter().map(|(index, _)| shown_cell(&cells[*index])).collect();
    let remark = (table.rows.len() > most).then(|| {
        let all = counted(table.rows.len() as u64, "row", "rows");
        format!(
            "These are the first {most} of {all}. --summary {} --summary-format csv gives all.",
            table.name
        )
    });
    Ok(ShownTable {
        name: table.name,
        title,
        columns: titles.iter().map(|(index, title)| (*title, table.holds_text(*index))).collect(),
        rows: table.rows.iter().take(most).map(row).collect::<Result<_>>()?,
        remark,
    })
}

fn shown_cell(cell: &Cell) -> Result<(String, Option<f32>)> {
    let text = cell.shown()?;
    let kept = &text[..text.floor_char_boundary(LONGEST_TEXT)];
    let shown = escaped(kept) + if kept.len() < text.len() { "..." } else { "" };
    Ok((shown, cell.number().map(|number| number as f32)))
}
