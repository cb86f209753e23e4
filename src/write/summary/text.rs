//! The summary for a terminal: the findings, and the top of each table.

use std::io::Write;

use anyhow::Result;
use unicode_width::UnicodeWidthStr;

use super::shorten::shortened;

use crate::analysis::units::estimated_size;
use crate::analysis::{Overview, Sheet};
use crate::model::naming::short_kernel_names;
use crate::support::text::{counted, escaped};

pub const BEGINNING: &str = "Summary of ";
const USUAL_TOP: usize = 8;
const WIDTH: usize = 120;
const INDENT: &str = "  ";
const GAP: &str = "  ";
/// For a column of text that is not the last.
const WIDEST_INNER_TEXT: usize = 24;
const NARROWEST_NAME: usize = 32;
/// Two hosts of eight are shown whole.
const LEAST_GPUS_SHOWN: usize = 16;

pub fn write(overview: &Overview, tables: &[Sheet], top: Option<usize>, out: &mut dyn Write) -> Result<()> {
    let top = top.unwrap_or(USUAL_TOP);
    writeln!(out, "{BEGINNING}{}", overview.headline())?;
    for note in &overview.notes {
        write_wrapped("", &format!("note: {note}"), out)?;
    }
    for table in tables {
        match table.name {
            "findings" => write_findings(overview, out)?,
            // A table that was asked for alone must not leave the user wondering.
            _ if table.rows.is_empty() && tables.len() > 1 => {}
            _ if table.rows.is_empty() => writeln!(out, "\n{}: none", table.name)?,
            "gpus" => write_gpus(overview, table, top.max(LEAST_GPUS_SHOWN), out)?,
            _ => {
                let shown = table.rows.len().min(top);
                let part = if shown < table.rows.len() {
                    format!(": the top {shown} of {}", rows(table))
                } else {
                    String::new()
                };
                writeln!(out, "\n{}{part}", table.name)?;
                write_rows(table, &Vec::from_iter(0..shown), out)?;
            }
        }
    }
    Ok(())
}

fn rows(table: &Sheet) -> String {
    counted(table.rows.len() as u64, "row", "rows") + " (--top shows more)"
}

fn write_findings(overview: &Overview, out: &mut dyn Write) -> Result<()> {
    if overview.findings.is_empty() {
        return Ok(writeln!(out, "\nfindings: none")?);
    }
    writeln!(out, "\nfindings, each with a command that cuts a trace of it")?;
    for finding in &overview.findings {
        let bytes = estimated_size(finding.cut.estimated_bytes(&overview.participants));
        let text = format!("{}: {} Its trace takes about {bytes}.", finding.kind.name(), finding.text);
        write_wrapped(INDENT, &text, out)?;
        writeln!(out, "{INDENT}{INDENT}{}", overview.command(finding))?;
    }
    Ok(())
}

fn write_wrapped(indent: &str, text: &str, out: &mut dyn Write) -> Result<()> {
    let options = textwrap::Options::new(WIDTH).initial_indent(indent).subsequent_indent(indent);
    let options = options.word_splitter(textwrap::WordSplitter::NoHyphenation);
    Ok(writeln!(out, "{}", textwrap::fill(text, options))?)
}

/// Of many GPUs, those at both ends tell the most.
fn write_gpus(overview: &Overview, table: &Sheet, most: usize, out: &mut dyn Write) -> Result<()> {
    let mut shown = Vec::from_iter(0..table.rows.len());
    if shown.len() > most {
        let compute: Vec<u64> = overview.gpus().map(|(_, gpu)| gpu.compute).collect();
        shown.sort_by_key(|row| std::cmp::Reverse(compute[*row]));
        let least = most / 2;
        shown.drain(most - least..table.rows.len() - least);
        writeln!(
            out,
            "\ngpus: the {} that compute most and the {least} that compute least, of {}",
            most - least,
            rows(table)
        )?;
    } else {
        writeln!(out, "\ngpus")?;
    }
    write_rows(table, &shown, out)
}

/// The name comes last, where it can take what room is left.
fn write_rows(table: &Sheet, rows: &[usize], out: &mut dyn Write) -> Result<()> {
    let mut columns = table.titles();
    columns.sort_by_key(|(_, title)| *title == "name");
    let mut lines = vec![String::from(INDENT); rows.len() + 1];
    for (index, title) in columns {
        let room = if title == "name" {
            WIDTH.saturating_sub(lines[0].len()).max(NARROWEST_NAME)
        } else {
            WIDEST_INNER_TEXT
        };
        let mut cells = rows.iter().map(|row| table.rows[*row][index].shown()).collect::<Result<Vec<_>>>()?;
        if (table.name, title) == ("kernels", "name") {
            shorten_kernel_names(&mut cells, table, index, room)?;
        }
        let cells = shortened(&Vec::from_iter(cells.iter().map(|cell| escaped(cell))), room);
        let cells: Vec<String> = std::iter::once(title.into()).chain(cells).collect();
        let width = cells.iter().map(|cell| cell.width()).max().unwrap_or(0);
        let is_text = table.holds_text(index);
        for (line, cell) in lines.iter_mut().zip(&cells) {
            let padding = " ".repeat(width - cell.width());
            line.extend(if is_text { [cell, &*padding, GAP] } else { [&*padding, cell, GAP] });
        }
    }
    Ok(lines.iter().try_for_each(|line| writeln!(out, "{}", line.trim_end()))?)
}

/// The beginning of a long name tells little, since many are `void at::native::` and so on.
fn shorten_kernel_names(names: &mut [String], table: &Sheet, column: usize, room: usize) -> Result<()> {
    let all = table.rows.iter().map(|row| row[column].shown()).collect::<Result<Vec<_>>>()?;
    let short_names = short_kernel_names(&Vec::from_iter(all.iter().map(String::as_str)));
    for (name, short_name) in names.iter_mut().zip(short_names) {
        if name.width() > room {
            *name = short_name;
        }
    }
    Ok(())
}
