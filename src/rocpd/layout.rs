//! Where one process's rows are: the result of probing a file's tables and columns.

use std::collections::BTreeMap;
use std::ops::RangeInclusive;

use anyhow::{Result, bail};

use super::schema::{Kind, Schema};
use super::sqlite::{Database, Fields, quoted};
use super::table::{Need, Table};
use crate::timeline::Anomaly;

/// The base tables of the recording with this suffix, or the public views.
#[derive(Clone, Copy)]
pub(super) enum Side<'a> {
    Base(&'a str),
    Views,
}

/// A table or view, ready to be queried.
#[derive(Clone)]
pub(super) struct Relation {
    /// As it stands after FROM.
    pub name: String,
    /// The select list for its decoder.
    pub columns: String,
    /// Picks this process's rows, where several processes share the relation.
    pub filter: Option<String>,
    /// `None` unless the table has rowids and may be large.
    pub rowids: Option<RangeInclusive<i64>>,
}

impl Relation {
    /// What follows FROM.
    pub fn source(&self, condition: Option<String>) -> String {
        match self.filter.iter().cloned().chain(condition).collect::<Vec<_>>().join(" AND ") {
            conditions if conditions.is_empty() => self.name.clone(),
            conditions => format!("{} WHERE {conditions}", self.name),
        }
    }
}

/// A relation that exists, with all its columns.
pub(super) struct Probe {
    pub relation: Relation,
    pub kind: Kind,
    pub present: Vec<String>,
}

/// A required column is missing. Unlike other errors, this leaves the views to try.
#[derive(Debug)]
pub(super) struct Mismatch(pub String);

impl std::fmt::Display for Mismatch {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(&self.0)
    }
}

impl std::error::Error for Mismatch {}

pub(super) fn probe(
    database: &Database,
    schema: &Schema,
    table: &Table,
    side: Side<'_>,
) -> Result<Option<Probe>> {
    let name = match side {
        Side::Base(suffix) => format!("{}{suffix}", table.base),
        Side::Views => table.view.to_owned(),
    };
    let Some(kind) = schema.kind(&name) else { return Ok(None) };
    let present = database.column_names(&name)?;
    let mut columns = Vec::new();
    for column in table.columns {
        let own = match side {
            Side::Base(_) if column.need == Need::ViewOnly => continue,
            Side::Base(_) => column.base,
            Side::Views => column.view,
        };
        match present.iter().any(|present| present == own) {
            true => columns.push(quoted(own)),
            false if column.need == Need::Required => {
                bail!(Mismatch(format!("`{}` has no column `{own}`", table.view)))
            }
            false => columns.push("NULL".into()),
        }
    }
    let relation = Relation { name: quoted(&name), columns: columns.join(", "), filter: None, rowids: None };
    Ok(Some(Probe { relation, kind, present }))
}

#[derive(Clone)]
pub struct Layout {
    pub(super) is_views: bool,
    /// By base name. Absent and empty tables are missing.
    pub(super) relations: BTreeMap<&'static str, Relation>,
    /// Whether other processes have rows in the same tables.
    pub(super) is_shared: bool,
    /// Rows that no relation here gives, by cause.
    pub(super) unread: Vec<(Anomaly, u64)>,
}

impl Layout {
    pub(super) fn get(&self, table: &Table) -> Option<&Relation> {
        self.relations.get(table.base)
    }

    pub(super) fn collect<T>(
        &self,
        database: &Database,
        table: &Table,
        decode: impl FnMut(Fields<'_>) -> Result<T>,
    ) -> Result<Vec<T>> {
        self.get(table).map_or(Ok(Vec::new()), |relation| {
            database.collect(&relation.columns, &relation.source(None), decode)
        })
    }

    /// A view is not run to find out.
    pub fn may_have_rows(&self) -> bool {
        super::survey::TIMED.iter().any(|table| self.get(table).is_some())
    }
}
