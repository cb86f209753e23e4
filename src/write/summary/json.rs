//! The summary as JSON: a list of objects for each table, with one object on each line.

use std::io::Write;

use anyhow::Result;
use serde::Serializer;

use crate::api::{Audience, Cell, SUMMARY_VERSION, Sheet};
use crate::support::text::inert_json;

pub const BEGINNING: &str = "{\n  \"summary_version\": ";

pub fn write<'a>(
    tables: &[Sheet<'_>],
    mut notes: impl Iterator<Item = &'a String>,
    out: &mut dyn Write,
) -> Result<()> {
    write!(out, "{BEGINNING}{SUMMARY_VERSION}")?;
    write_list("notes", out, |add| notes.try_for_each(|note| add(serde_json::to_string(note)?)))?;
    for table in tables {
        write_list(table.name, out, |add| {
            table.for_each_row(Audience::Programs, |cells| add(object(table, cells)?))
        })?;
    }
    Ok(writeln!(out, "\n}}")?)
}

fn object(table: &Sheet<'_>, cells: &[Cell]) -> Result<String> {
    let mut json = Vec::new();
    serde_json::Serializer::new(&mut json).collect_map(table.headings(Audience::Programs).zip(cells))?;
    Ok(String::from_utf8(json)?)
}

fn write_list(
    name: &str,
    out: &mut dyn Write,
    add_items: impl FnOnce(&mut dyn FnMut(String) -> Result<()>) -> Result<()>,
) -> Result<()> {
    write!(out, ",\n  \"{name}\": [")?;
    let mut is_empty = true;
    add_items(&mut |json| {
        let comma = if std::mem::take(&mut is_empty) { "" } else { "," };
        Ok(write!(out, "{comma}\n    {}", inert_json(&json))?)
    })?;
    Ok(write!(out, "{}]", if is_empty { "" } else { "\n  " })?)
}
