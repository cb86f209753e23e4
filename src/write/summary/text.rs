//! The summary for a terminal: the budget of a step, the findings, and the top of each table.

use std::collections::{BTreeMap, BTreeSet};
use std::io::Write;

use anyhow::Result;
use unicode_width::UnicodeWidthStr;

use super::shorten::shortened;
use crate::analysis::{Excerpt, Overview, Part};
use crate::api::{Cell, Sheet, Summary, SummaryOptions};
use crate::model::naming::{short_kernel_names, user_code_name};
use crate::support::sorting::ColdSort;
use crate::support::text::{counted, escaped};

const USUAL_TOP: usize = 8;
const INDENT: &str = "  ";
/// The widest label of a finding's rows, with a blank.
const LABEL_WIDTH: usize = 9;
/// The costs of the findings end in this column, unless a title is longer.
const HEADLINE_WIDTH: usize = 80;
const GAP: &str = "  ";
/// A column of text is cut to this width, unless it is the last column.
const WIDEST_INNER_TEXT: usize = 24;
const NARROWEST_NAME: usize = 32;
/// Two hosts with eight GPUs each are shown whole.
const LEAST_RANKS_SHOWN: usize = 16;

struct Screen<'a> {
    out: &'a mut dyn Write,
    width: usize,
}

impl Screen<'_> {
    fn write_fmt(&mut self, arguments: std::fmt::Arguments<'_>) -> std::io::Result<()> {
        self.out.write_fmt(arguments)
    }
}

pub fn write(
    overview: &Overview,
    tables: &[Sheet<'_>],
    options: &SummaryOptions,
    out: &mut dyn Write,
) -> Result<()> {
    let top = options.top.unwrap_or(USUAL_TOP);
    let out = &mut Screen { out, width: options.width };
    writeln!(out, "{}{}", Summary::TEXT_BEGINNING, overview.headline())?;
    for note in overview.all_notes().filter(|note| options.repeats_warnings || !overview.is_warning(note)) {
        write_wrapped("", "", &format!("note: {note}"), out)?;
    }
    for table in tables {
        match table.name {
            "findings" => write_findings(overview, out)?,
            "efficiency" => {
                let lines = overview.efficiency_lines()?;
                if !lines.is_empty() || tables.len() == 1 {
                    writeln!(out, "\nefficiency{}", if lines.is_empty() { ": none" } else { "" })?;
                }
                write_labelled(INDENT, &lines, out)?;
            }
            // A table that was asked for alone must not leave the user wondering.
            _ if table.len == 0 && tables.len() > 1 => {}
            _ if table.len == 0 => writeln!(out, "\n{}: none", table.name)?,
            // The findings have shown the only row.
            "budget" if table.len == 1 && tables.iter().any(|other| other.name == "findings") => {}
            "gpus" => {
                let compute = overview.gpus().map(|(_, gpu)| gpu.whole[Part::Compute]);
                write_extremes(
                    table,
                    compute.collect(),
                    ["that compute most", "that compute least"],
                    top,
                    out,
                )?;
            }
            "mpi" => {
                if let Some(text) = overview.mpi_text() {
                    writeln!(out)?;
                    write_wrapped("", "", &text, out)?;
                }
                let inside = overview.logged().map(|(_, mpi)| mpi.inside());
                write_extremes(table, inside.collect(), ["longest in MPI", "shortest"], top, out)?;
            }
            _ => {
                if let Some((comparison, _)) =
                    overview.comparison.as_ref().filter(|_| table.name == "comparison")
                {
                    writeln!(out)?;
                    write_wrapped("", "", &comparison.text, out)?;
                }
                let which = if matches!(table.name, "steps" | "runs" | "groups") { "first" } else { "top" };
                let extent = if top < table.len {
                    format!(": the {which} {top} of {}", rows(table))
                } else {
                    String::new()
                };
                writeln!(out, "\n{}{extent}", table.name)?;
                write_rows(
                    &Excerpt::of(table, |row| row < top)?,
                    matches!(table.name, "kernels" | "comparison"),
                    out,
                )?;
            }
        }
    }
    Ok(())
}

fn rows(table: &Sheet<'_>) -> String {
    counted(table.len as u64, "row", "rows") + " (--top shows more)"
}

fn write_findings(overview: &Overview, out: &mut Screen<'_>) -> Result<()> {
    if let Some((steps, parts)) = overview.steps_text().zip(overview.parts_text()) {
        writeln!(out)?;
        write_wrapped("", "", &steps, out)?;
        writeln!(out, "{INDENT}{parts}")?;
    }
    if overview.findings.is_empty() {
        return Ok(writeln!(out, "\nfindings: none")?);
    }
    writeln!(out, "\nfindings")?;
    for (position, finding) in overview.findings.iter().enumerate() {
        let padding = HEADLINE_WIDTH.saturating_sub(finding.title.width() + finding.cost_text.width());
        let headline = format!("{:>3}. {}{:padding$}{}", position + 1, finding.title, "", finding.cost_text);
        writeln!(out, "{}", headline.trim_end())?;
        let mut rows = finding.evidence.clone();
        rows.extend(finding.advice.clone().map(|advice| ("try", advice)));
        let indent = INDENT.repeat(4);
        write_labelled(&indent, &rows, out)?;
        // A command stays on one line, so that it can be copied.
        writeln!(out, "{indent}{:LABEL_WIDTH$}{}", "trace", overview.command(position))?;
    }
    Ok(())
}

/// A label that several rows have is written once.
fn write_labelled(indent: &str, rows: &[(&str, String)], out: &mut Screen<'_>) -> Result<()> {
    for (position, (label, text)) in rows.iter().enumerate() {
        let label = if position > 0 && rows[position - 1].0 == *label { "" } else { label };
        let [first, further] = [label, ""].map(|label| format!("{indent}{label:LABEL_WIDTH$}"));
        write_wrapped(&first, &further, text, out)?;
    }
    Ok(())
}

fn write_wrapped(first_indent: &str, indent: &str, text: &str, out: &mut Screen<'_>) -> Result<()> {
    let options = textwrap::Options::new(out.width).initial_indent(first_indent).subsequent_indent(indent);
    let options = options.word_splitter(textwrap::WordSplitter::NoHyphenation).break_words(false);
    Ok(writeln!(out, "{}", textwrap::fill(text, options))?)
}

/// If there are too many rows, this shows those with the most and with the least time, which `words` describe.
fn write_extremes(
    table: &Sheet<'_>,
    times: Vec<u64>,
    words: [&str; 2],
    top: usize,
    out: &mut Screen<'_>,
) -> Result<()> {
    let (name, most) = (table.name, top.max(LEAST_RANKS_SHOWN));
    let mut shown = Vec::from_iter(0..table.len);
    if shown.len() > most {
        shown.cold_sort_by_key(|row| std::cmp::Reverse(times[*row]));
        let least = most / 2;
        shown.drain(most - least..table.len - least);
        shown.cold_sort();
        writeln!(
            out,
            "\n{name}: the {} {} and the {least} {}, of {}",
            most - least,
            words[0],
            words[1],
            rows(table)
        )?;
    } else {
        writeln!(out, "\n{name}")?;
    }
    write_rows(&Excerpt::of(table, |row| shown.binary_search(&row).is_ok())?, false, out)
}

/// The name comes last, or else its site, where it can take what room is left.
fn write_rows(excerpt: &Excerpt, has_kernels: bool, out: &mut Screen<'_>) -> Result<()> {
    let (names, figures): (Vec<_>, Vec<_>) =
        excerpt.columns.iter().partition(|column| matches!(column.title, "name" | "site"));
    let last = names.last().map(|column| column.title);
    let mut lines = vec![String::from(INDENT); excerpt.rows + 1];
    for column in figures.into_iter().chain(names) {
        let (title, is_text) = (column.title, column.is_text());
        let room = if Some(title) == last {
            out.width.saturating_sub(lines[0].len()).max(NARROWEST_NAME)
        } else {
            WIDEST_INNER_TEXT
        };
        let mut cells = Vec::from_iter(column.cells.iter().map(Cell::shown));
        if has_kernels && title == "name" {
            shorten_kernel_names(&mut cells, room);
        }
        if title == "site" {
            shorten_sites(&mut cells, room);
        }
        let cells = shortened(&Vec::from_iter(cells.iter().map(|cell| escaped(cell))), room);
        let cells: Vec<String> = std::iter::once(title.into()).chain(cells).collect();
        let width = cells.iter().map(|cell| cell.width()).max().unwrap_or(0);
        for (line, cell) in lines.iter_mut().zip(&cells) {
            let padding = " ".repeat(width - cell.width());
            line.extend(if is_text { [cell, &*padding, GAP] } else { [&*padding, cell, GAP] });
        }
    }
    Ok(lines.iter().try_for_each(|line| writeln!(out, "{}", line.trim_end()))?)
}

/// A site like `solve (app+0x1f)` that is too long keeps only its function, unless another site is in that too.
fn shorten_sites(sites: &mut [String], room: usize) {
    let function = |site: &str| site.rsplit_once(" (").map_or(site, |(function, _)| function).to_owned();
    let mut in_function: BTreeMap<String, BTreeSet<String>> = BTreeMap::new();
    for site in sites.iter() {
        in_function.entry(function(site)).or_default().insert(site.clone());
    }
    for site in sites.iter_mut().filter(|site| site.width() > room && in_function[&function(site)].len() == 1)
    {
        *site = function(site);
    }
}

/// The beginning of a long name tells little, since many are `void at::native::` and so on.
fn shorten_kernel_names(names: &mut [String], room: usize) {
    let short_names = short_kernel_names(&Vec::from_iter(names.iter().map(String::as_str)));
    for (name, short_name) in names.iter_mut().zip(short_names) {
        if name.width() > room || user_code_name(name).is_some() {
            *name = short_name;
        }
    }
}
