//! A declared table as one file has it, and the queries that can be made of it.

use std::fmt;
use std::marker::PhantomData;
use std::ops::{ControlFlow, RangeInclusive};

use anyhow::{Result, bail, ensure};

use super::database::{Database, out_of_order, quoted};
use super::schema::{RelationKind, Schema};
use super::table::{Declaration, Fields, MOST_COLUMNS, Table};

/// Which of a declaration's names to look for.
#[derive(Clone, Copy)]
pub enum TableOrView<'a> {
    /// The table's name, followed by this suffix.
    Table(&'a str),
    View,
}

/// A required column is missing.
#[derive(Debug)]
pub struct Mismatch(pub String);

impl fmt::Display for Mismatch {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

impl std::error::Error for Mismatch {}

#[derive(Clone)]
pub struct Relation {
    pub declaration: &'static Declaration,
    /// The name, quoted for SQL.
    name: String,
    kind: RelationKind,
    /// The name that each declared column has in this file.
    column_names: Vec<Option<&'static str>>,
    /// The first and the last rowid, once [`Self::measure`] has found them.
    pub(super) rowids: Option<RangeInclusive<i64>>,
    /// Whether queries keep to `rowids`, although the table may have more rows.
    pub(super) is_slice: bool,
    /// An SQL condition that picks one process's rows, where several share the relation.
    pub filter: Option<String>,
}

/// The values of a table's first declared column, in its first and last row.
pub struct Ends {
    pub first: Option<i64>,
    pub last: Option<i64>,
    pub last_rowid: i64,
    /// The larger of those two rows' values in the second declared column, which in a table of spans is the end.
    pub largest_of_second_column: Option<i64>,
}

impl Relation {
    /// Returns the relation with the names of all its columns, or `None` if the file lacks it.
    pub fn find(
        database: &Database,
        schema: &Schema,
        declaration: &'static Declaration,
        table_or_view: TableOrView<'_>,
    ) -> Result<Option<(Self, Vec<String>)>> {
        let name = match table_or_view {
            TableOrView::Table(suffix) => format!("{}{suffix}", declaration.name),
            TableOrView::View => declaration.view.to_owned(),
        };
        let Some(kind) = schema.kind(&name) else { return Ok(None) };
        let present = database.column_names(&name)?;
        let mut column_names = Vec::new();
        for column in declaration.columns {
            let (shown, candidates) = match table_or_view {
                TableOrView::Table(_) => (declaration.name, [column.name, ""]),
                TableOrView::View => (declaration.view, column.in_view),
            };
            let is_present = |candidate: &&str| {
                !candidate.is_empty() && present.iter().any(|name| name.eq_ignore_ascii_case(candidate))
            };
            let found = candidates.into_iter().find(is_present);
            if found.is_none() && column.is_required {
                bail!(Mismatch(format!("`{shown}` has no column `{}`", candidates[0])));
            }
            column_names.push(found);
        }
        let relation = Self {
            declaration,
            name: quoted(&name),
            kind,
            column_names,
            rowids: None,
            is_slice: false,
            filter: None,
        };
        Ok(Some((relation, present)))
    }

    pub fn has_rowids(&self) -> bool {
        self.kind == RelationKind::Table
    }

    /// Finds a table's first and last rowid, by which it is cut into ranges. Returns `None` if the table is empty.
    pub fn measure(&mut self, database: &Database) -> Result<Option<Ends>> {
        let name = &self.name;
        let [column, second] = [0, 1]
            .map(|position| self.column_names.get(position).copied().flatten().map_or("NULL".into(), quoted));
        let end = |order| {
            format!(
                "(SELECT rowid AS id, {column} AS value, {second} AS second FROM {name} ORDER BY rowid {order} LIMIT 1)"
            )
        };
        let source = format!("{} AS first, {} AS last", end("ASC"), end("DESC"));
        let mut ends = None;
        database.scan(
            "first.id, first.value, last.id, last.value, first.second, last.second",
            &source,
            &mut |values| {
                let [first_rowid, first, last_rowid, last] = [0, 1, 2, 3].map(|place| values.integer(place));
                let last_rowid = last_rowid.unwrap_or(0);
                self.rowids = Some(first_rowid.unwrap_or(0)..=last_rowid);
                let largest_of_second_column = values.integer(4).max(values.integer(5));
                ends = Some(Ends { first, last, last_rowid, largest_of_second_column });
                Ok(ControlFlow::Continue(()))
            },
        )?;
        Ok(ends)
    }

    /// A slice of the table. It must have rows with the first and the last of these rowids.
    pub fn within(self, rowids: RangeInclusive<i64>) -> Self {
        Self { rowids: Some(rowids), is_slice: true, ..self }
    }

    /// Cuts the table into slices whose rowids differ only in the lowest `bits`. Where a table numbers its rows in series
    /// that lie far apart, a scan of the whole would have nearly all rows in one range.
    pub fn series(self, database: &Database, bits: u32) -> Result<Vec<Self>> {
        if !self.has_rowids() {
            return Ok(vec![self]);
        }
        let rowid = |clauses: String| -> Result<Option<i64>> {
            let sql = format!("SELECT rowid FROM {} NOT INDEXED {clauses} LIMIT 1", self.name);
            Ok(database.ask(&sql, |row| row.get(0))?.pop())
        };
        let mut slices = Vec::new();
        let mut next = rowid("ORDER BY rowid".into())?;
        while let Some(first) = next {
            let series = first..=first | ((1 << bits) - 1);
            let last = rowid(format!("WHERE rowid <= {} ORDER BY rowid DESC", series.end()))?;
            let last = last.filter(|last| series.contains(last)).ok_or_else(out_of_order)?;
            next = rowid(format!("WHERE rowid > {last} ORDER BY rowid"))?;
            ensure!(next.is_none_or(|next| next > *series.end()), out_of_order());
            slices.push(self.clone().within(first..=last));
        }
        Ok(slices)
    }

    pub fn query<T: Table>(&self) -> Query<'_, T> {
        assert_eq!(self.declaration.name, T::DECLARATION.name, "a relation is read as the table that it is");
        Query {
            relation: self,
            selected: u32::MAX,
            conditions: self.filter.iter().cloned().collect(),
            table: PhantomData,
        }
    }
}

/// A query selects all declared columns of all the process's rows, until it is narrowed.
pub struct Query<'a, T> {
    pub(super) relation: &'a Relation,
    /// A bit for each declared column.
    selected: u32,
    pub(super) conditions: Vec<String>,
    table: PhantomData<T>,
}

impl<T: Table> Query<'_, T> {
    pub fn only(mut self, columns: &[T]) -> Self {
        self.selected &= columns.iter().fold(0, |bits, column| bits | 1 << column.position());
        self
    }

    pub fn with(mut self, column: T, is_wanted: bool) -> Self {
        self.selected &= !(u32::from(!is_wanted) << column.position());
        self
    }

    pub fn with_details(mut self, are_wanted: bool) -> Self {
        for (position, column) in T::DECLARATION.columns.iter().enumerate() {
            self.selected &= !(u32::from(column.is_detail && !are_wanted) << position);
        }
        self
    }

    pub fn matching(mut self, condition: Option<String>) -> Self {
        self.conditions.extend(condition);
        self
    }

    /// Keeps the rows in which the column has one of these values.
    pub fn among(self, column: T, ids: &[i64]) -> Self {
        let ids: Vec<_> = ids.iter().map(i64::to_string).collect();
        let name = self.relation.column_names[column.position()].map(quoted);
        self.matching(name.map(|name| format!("{name} IN ({})", ids.join(", "))))
    }

    /// Keeps the rows in which the column has a value in this range.
    pub fn between(self, column: T, ids: RangeInclusive<i64>) -> Self {
        let name = self.relation.column_names[column.position()].map(quoted);
        self.matching(name.map(|name| format!("{name} BETWEEN {} AND {}", ids.start(), ids.end())))
    }

    /// Widens the query to the rows of all processes.
    pub fn unfiltered(mut self) -> Self {
        self.conditions.clear();
        self
    }

    /// The select list, which begins with the rowid, and the places of the declared columns in it.
    pub(super) fn columns(&self) -> (Vec<String>, [u8; MOST_COLUMNS]) {
        let mut list = vec![if self.relation.has_rowids() { "rowid" } else { "NULL" }.to_owned()];
        let mut places = [u8::MAX; MOST_COLUMNS];
        for (position, name) in self.relation.column_names.iter().enumerate() {
            if let Some(name) = name.filter(|_| self.selected >> position & 1 == 1) {
                places[position] = list.len() as u8;
                list.push(quoted(name));
            }
        }
        (list, places)
    }

    /// Returns the SQL after FROM. SQLite seeks by the first bounds that it meets, so a range's bounds come first.
    pub(super) fn source(&self, bounds: impl IntoIterator<Item = String>) -> String {
        let conditions: Vec<_> = bounds.into_iter().chain(self.conditions.iter().cloned()).collect();
        // An index that someone has added would give the rows in its own order.
        let hint = if self.relation.has_rowids() { " NOT INDEXED" } else { "" };
        let keyword = if conditions.is_empty() { "" } else { " WHERE " };
        format!("{}{hint}{keyword}{}", self.relation.name, conditions.join(" AND "))
    }

    pub fn for_each(
        &self,
        database: &Database,
        mut visit: impl FnMut(Fields<'_, T>) -> Result<()>,
    ) -> Result<()> {
        let (columns, places) = self.columns();
        let slice = self.relation.rowids.as_ref().filter(|_| self.relation.is_slice);
        let bounds = slice.map(|rowids| format!("rowid BETWEEN {} AND {}", rowids.start(), rowids.end()));
        let mut previous = None;
        database.scan(&columns.join(", "), &self.source(bounds), &mut |values| {
            // A damaged pointer can lead to another table's page, whose rows would pass for this table's.
            if let Some(rowid) = values.integer(0) {
                ensure!(previous.replace(rowid) < Some(rowid), out_of_order());
            }
            visit(Fields::new(values, &places)).map(ControlFlow::Continue)
        })
    }

    /// For tables that are small enough to hold.
    pub fn collect<R>(
        &self,
        database: &Database,
        mut decode: impl FnMut(Fields<'_, T>) -> Result<R>,
    ) -> Result<Vec<R>> {
        let mut rows = Vec::new();
        self.for_each(database, |fields| decode(fields).map(|row| rows.push(row)))?;
        Ok(rows)
    }
}
