//! One table as CSV.

use std::io::Write;

use anyhow::Result;

use crate::api::{Audience, Cell, Sheet};
use crate::support::text::{escaped, shell_word};

pub fn write(table: &Sheet<'_>, out: &mut dyn Write) -> Result<()> {
    // Many spreadsheets also split at semicolons. A cell that holds the comment character is quoted.
    let mut writer = csv::WriterBuilder::new().comment(Some(b';')).from_writer(out);
    writer.write_record(table.headings(Audience::Programs))?;
    table.for_each_row(Audience::Programs, |cells| {
        for cell in cells {
            writer.write_field(field(cell)?)?;
        }
        Ok(writer.write_record(None::<&[u8]>)?)
    })?;
    Ok(writer.flush()?)
}

fn field(cell: &Cell) -> Result<String> {
    Ok(match cell {
        Cell::Missing => String::new(),
        Cell::Text(_) | Cell::Ranks(_) => inert(&cell.shown()),
        Cell::Files(files) => inert(&Vec::from_iter(files.iter().map(|file| shell_word(file))).join(" ")),
        number => serde_json::to_string(number)?,
    })
}

/// A spreadsheet runs a cell that begins like a formula, even in quotes, unless an apostrophe stands first.
fn inert(text: &str) -> String {
    let text = escaped(text);
    if text.trim_start().starts_with(['=', '+', '-', '@']) { format!("'{text}") } else { text }
}
