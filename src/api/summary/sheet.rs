//! A table whose rows are made one at a time, since all of them may not fit into memory.

use anyhow::Result;

use super::columns::{Audience, Cell, Condition, TableRow};

type Visit<'v, T> = &'v mut dyn FnMut(T) -> Result<()>;
type MakeRows<'a, R> = dyn Fn(Visit<'_, R>) -> Result<()> + 'a;
type MakeCells<'a> = dyn Fn(Audience, &mut dyn FnMut(&[Cell]) -> Result<()>) -> Result<()> + 'a;

pub struct Table<'a, R> {
    len: usize,
    conditions: Vec<Condition>,
    make_rows: Box<MakeRows<'a, R>>,
}

impl<'a, R: TableRow> Table<'a, R> {
    pub fn new(len: usize, make_rows: impl Fn(Visit<'_, R>) -> Result<()> + 'a) -> Self {
        Self { len, conditions: Vec::new(), make_rows: Box::new(make_rows) }
    }

    /// A table with one row for each item.
    pub fn of_items<T: 'a>(items: Vec<T>, row: impl Fn(&T) -> Result<R> + 'a) -> Self {
        Self::new(items.len(), move |visit| items.iter().try_for_each(|item| visit(row(item)?)))
    }

    /// Adds the columns that depend on `condition`, if it `holds`.
    pub fn with(mut self, condition: Condition, holds: bool) -> Self {
        self.conditions.extend(holds.then_some(condition));
        self
    }

    pub(super) fn into_rows(self) -> Result<Vec<R>> {
        let mut rows = Vec::with_capacity(self.len);
        (self.make_rows)(&mut |row| {
            rows.push(row);
            Ok(())
        })?;
        Ok(rows)
    }

    pub(super) fn into_sheet(self, name: &'static str) -> Sheet<'a> {
        let holds = |condition| self.conditions.contains(condition);
        let columns = Vec::from_iter(R::COLUMNS.iter().filter(|column| column.conditions.iter().all(holds)));
        Sheet {
            name,
            len: self.len,
            headings: columns.iter().map(|column| (column.audience, column.heading)).collect(),
            make_cells: Box::new(move |audience, visit| {
                let mut cells = Vec::new();
                (self.make_rows)(&mut |row| {
                    let wanted = columns.iter().filter(|column| column.audience == audience);
                    cells.clear();
                    cells.extend(wanted.map(|column| (column.cell)(&row)));
                    visit(&cells)
                })
            }),
        }
    }
}

/// A [`Table`] of any type of row, as cells. Each output format is written from this.
pub struct Sheet<'a> {
    /// The table's name in JSON and after `--summary`.
    pub name: &'static str,
    pub len: usize,
    headings: Vec<(Audience, &'static str)>,
    make_cells: Box<MakeCells<'a>>,
}

impl Sheet<'_> {
    pub fn headings(&self, audience: Audience) -> impl Iterator<Item = &'static str> {
        self.headings.iter().filter(move |(reader, _)| *reader == audience).map(|(_, heading)| *heading)
    }

    /// Each row has a cell for each of the audience's [`headings`](Self::headings).
    pub fn for_each_row(
        &self,
        audience: Audience,
        mut visit: impl FnMut(&[Cell]) -> Result<()>,
    ) -> Result<()> {
        (self.make_cells)(audience, &mut visit)
    }
}
