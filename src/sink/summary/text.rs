//! The summary for a terminal: the findings, and the top of each table.

use std::io::{Result, Write};

use unicode_width::{UnicodeWidthChar, UnicodeWidthStr};

use crate::analysis::units::size;
use crate::analysis::{Overview, Table};
use crate::wording::{counted, escaped};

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
/// More than any line has room for.
const MOST_CHARACTERS: usize = 4 * WIDTH;

pub fn write(overview: &Overview, tables: &[Table], top: Option<usize>, out: &mut dyn Write) -> Result<()> {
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

fn rows(table: &Table) -> String {
    counted(table.rows.len() as u64, "row", "rows") + " (--top shows more)"
}

fn write_findings(overview: &Overview, out: &mut dyn Write) -> Result<()> {
    if overview.findings.is_empty() {
        return writeln!(out, "\nfindings: none");
    }
    writeln!(out, "\nfindings, each with a command that cuts a trace of it")?;
    for finding in &overview.findings {
        let bytes = size(finding.cut.estimated_bytes(&overview.participants) as f64);
        let text = format!("{}: {} Its trace takes about {bytes}.", finding.kind.name(), finding.text);
        write_wrapped(INDENT, &text, out)?;
        writeln!(out, "{INDENT}{INDENT}{}", overview.command(finding))?;
    }
    Ok(())
}

fn write_wrapped(indent: &str, text: &str, out: &mut dyn Write) -> Result<()> {
    let options = textwrap::Options::new(WIDTH).initial_indent(indent).subsequent_indent(indent);
    writeln!(out, "{}", textwrap::fill(text, options.word_splitter(textwrap::WordSplitter::NoHyphenation)))
}

/// Of many GPUs, those at both ends tell the most.
fn write_gpus(overview: &Overview, table: &Table, most: usize, out: &mut dyn Write) -> Result<()> {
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
fn write_rows(table: &Table, rows: &[usize], out: &mut dyn Write) -> Result<()> {
    let mut columns = table.titles();
    columns.sort_by_key(|(_, title)| *title == "name");
    let mut lines = vec![String::from(INDENT); rows.len() + 1];
    for (index, title) in columns {
        let room = if title == "name" {
            WIDTH.saturating_sub(lines[0].len()).max(NARROWEST_NAME)
        } else {
            WIDEST_INNER_TEXT
        };
        let cells = rows.iter().map(|row| fitted(&table.rows[*row][index].shown(), room));
        let cells: Vec<String> = std::iter::once(title.into()).chain(cells).collect();
        let width = cells.iter().map(|cell| cell.width()).max().unwrap_or(0);
        let is_text = table.holds_text(index);
        for (line, cell) in lines.iter_mut().zip(&cells) {
            let padding = " ".repeat(width - cell.width());
            line.extend(if is_text { [cell, &*padding, GAP] } else { [&*padding, cell, GAP] });
        }
    }
    lines.iter().try_for_each(|line| writeln!(out, "{}", line.trim_end()))
}

fn fitted(text: &str, room: usize) -> String {
    const CUT: &str = "...";
    let text = escaped(&text.chars().take(MOST_CHARACTERS).collect::<String>());
    if text.width() <= room {
        return text;
    }
    let mut used = CUT.len();
    let fits = |character: &char| {
        used += character.width().unwrap_or(0);
        used <= room
    };
    text.chars().take_while(fits).chain(CUT.chars()).collect()
}
