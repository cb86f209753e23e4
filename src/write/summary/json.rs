//! The summary as JSON: a list of objects for each table, with one object on each line.

use std::io::Write;

use anyhow::Result;
use serde::{Serialize, Serializer};

use crate::analysis::{Cell, Sheet};
use crate::support::text::inert_json;

pub const BEGINNING: &str = "{\n  \"summary_version\": ";
/// Fields may be added within a version, but none is removed or changes its meaning.
const SUMMARY_VERSION: u32 = 1;

struct Row<'a> {
    table: &'a Sheet,
    cells: &'a [Cell],
}

impl Serialize for Row<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_map(self.table.keys().map(|(index, key)| (key, &self.cells[index])))
    }
}

pub fn write(tables: &[Sheet], notes: &[String], out: &mut dyn Write) -> Result<()> {
    write!(out, "{BEGINNING}{SUMMARY_VERSION}")?;
    write_list("notes", notes, out)?;
    for table in tables {
        write_list(table.name, table.rows.iter().map(|cells| Row { table, cells }), out)?;
    }
    Ok(writeln!(out, "\n}}")?)
}

fn write_list(name: &str, items: impl IntoIterator<Item: Serialize>, out: &mut dyn Write) -> Result<()> {
    write!(out, ",\n  \"{name}\": [")?;
    let mut is_empty = true;
    for item in items {
        let comma = if is_empty { "" } else { "," };
        write!(out, "{comma}\n    {}", inert_json(&serde_json::to_string(&item)?))?;
        is_empty = false;
    }
    Ok(write!(out, "{}]", if is_empty { "" } else { "\n  " })?)
}
