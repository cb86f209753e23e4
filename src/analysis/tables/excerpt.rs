//! How a table's rows are shown to people, in the text and on the page alike.

use anyhow::Result;
use indicatif::HumanCount;

use crate::analysis::units::{first_of, rank_list, size};
use crate::api::{Audience, Cell, Sheet};
use crate::support::duration::duration;

/// Some rows of a table, without the columns that are empty or zero in all of them.
pub struct Excerpt {
    pub rows: usize,
    pub columns: Vec<ExcerptColumn>,
}

pub struct ExcerptColumn {
    pub title: &'static str,
    pub cells: Vec<Cell>,
}

impl Excerpt {
    /// Takes the rows whose positions `keep` accepts.
    pub fn of(table: &Sheet<'_>, keep: impl Fn(usize) -> bool) -> Result<Self> {
        let titles = table.headings(Audience::People);
        let mut columns = Vec::from_iter(titles.map(|title| ExcerptColumn { title, cells: Vec::new() }));
        let (mut position, mut rows) = (0, 0);
        table.for_each_row(Audience::People, |cells| {
            if keep(position) {
                columns.iter_mut().zip(cells).for_each(|(column, cell)| column.cells.push(cell.clone()));
                rows += 1;
            }
            position += 1;
            Ok(())
        })?;
        let is_blank =
            |cell: &Cell| matches!(cell, Cell::Missing | Cell::Nanoseconds(0) | Cell::Percent(0.0));
        columns.retain(|column| !column.cells.iter().all(is_blank));
        Ok(Self { rows, columns })
    }
}

impl ExcerptColumn {
    pub fn is_text(&self) -> bool {
        self.cells.iter().any(|cell| matches!(cell, Cell::Text(_) | Cell::Files(_) | Cell::Ranks(_)))
    }
}

impl Cell {
    /// Text stays as it was recorded, so the caller must escape it.
    pub fn shown(&self) -> String {
        match self {
            Self::Missing => "-".into(),
            Self::Text(text) => text.clone(),
            Self::Flag(flag) => if *flag { "yes" } else { "no" }.into(),
            Self::Id(id) => id.to_string(),
            Self::Count(count) => HumanCount(*count).to_string(),
            Self::Nanoseconds(time) => duration((*time).try_into().unwrap_or(u64::MAX)),
            Self::Statistic(time) => duration(time.round() as u64),
            Self::Estimate(time, true) => duration(*time),
            Self::Estimate(time, false) => format!("~{}", duration(*time)),
            Self::Percent(percent) => format!("{percent:.1}%"),
            Self::Ratio(ratio) => format!("{ratio:.2}"),
            Self::Change(time) => {
                format!("{}{}", if *time < 0 { '-' } else { '+' }, duration(time.unsigned_abs() as u64))
            }
            Self::Ranks(ranks) => rank_list(ranks),
            Self::Files(files) => first_of(files),
            Self::Bytes(bytes) => size(*bytes as f64),
            Self::BytesPerSecond(rate) => format!("{}/s", size(*rate)),
            Self::Process(Some(rank), _) => rank.to_string(),
            Self::Process(None, pid) => format!("pid {pid}"),
        }
    }

    /// The number that a column is sorted by, or `None` for text.
    pub fn number(&self) -> Option<f64> {
        match *self {
            Self::Missing | Self::Text(_) | Self::Ranks(_) | Self::Files(_) | Self::Flag(_) => None,
            Self::Id(id) | Self::Change(id) => Some(id as f64),
            Self::Count(number) | Self::Estimate(number, _) => Some(number as f64),
            Self::Nanoseconds(number) | Self::Bytes(number) => Some(number as f64),
            Self::Statistic(number)
            | Self::Percent(number)
            | Self::Ratio(number)
            | Self::BytesPerSecond(number) => Some(number),
            Self::Process(rank, pid) => Some(rank.map_or(pid as f64, |rank| rank as f64)),
        }
    }
}
