//! A table of typed cells, from which the text, JSON, CSV and HTML are all written.

use anyhow::Result;
use indicatif::HumanCount;
use serde::{Serialize, Serializer};

use crate::analysis::analysed_process::AnalysedProcess;
use crate::analysis::units::{first_of, share, size};
use crate::support::duration::duration;

type Visit<'v> = &'v mut dyn FnMut(&[Cell]) -> Result<()>;

/// Its rows are only made while they are written, since all of them may not fit into memory.
pub struct Sheet<'a> {
    /// As JSON and `--summary` call it.
    pub name: &'static str,
    pub len: usize,
    columns: Vec<Heading>,
    rows: Box<Rows<'a>>,
}

type Rows<'a> = dyn Fn(Visit<'_>) -> Result<()> + 'a;

/// Some rows for people, without the columns that would say nothing.
pub struct Excerpt {
    /// The title of each, and whether it holds text.
    pub columns: Vec<(&'static str, bool)>,
    pub rows: Vec<Vec<Cell>>,
}

#[derive(Clone, Copy)]
pub struct Heading {
    /// For programs.
    pub key: Option<&'static str>,
    /// For people.
    pub title: Option<&'static str>,
}

impl Heading {
    pub const fn both(key: &'static str, title: &'static str) -> Self {
        Self { key: Some(key), title: Some(title) }
    }

    pub const fn for_programs(key: &'static str) -> Self {
        Self { key: Some(key), title: None }
    }

    pub const fn shown_if(self, is_shown: bool) -> Self {
        if is_shown { self } else { Self { title: None, ..self } }
    }

    pub const fn for_people(title: &'static str) -> Self {
        Self { key: None, title: Some(title) }
    }
}

#[derive(Clone)]
pub enum Cell {
    Missing,
    /// As recorded, so it is neither printable nor safe.
    Text(String),
    Flag(bool),
    Id(i128),
    Count(u64),
    Nanoseconds(u128),
    /// A duration with a fraction, like a mean.
    Statistic(f64),
    /// A duration that is exact only if the flag says so.
    Estimate(u64, bool),
    Percent(f64),
    /// Of two quantities of one kind.
    Ratio(f64),
    /// A difference of nanoseconds.
    Change(i128),
    Bytes(u128),
    BytesPerSecond(f64),
    /// Programs get the rank, and people the pid where there is none.
    Process {
        rank: Option<u64>,
        pid: i64,
    },
    Ranks(Vec<u64>),
    /// Programs get all, and people the first.
    Files(Vec<String>),
}

impl Cell {
    pub fn process(process: &AnalysedProcess) -> Self {
        Self::Process { rank: process.rank, pid: process.pid }
    }

    pub fn percent(part: impl Into<u128>, whole: impl Into<u128>) -> Self {
        Self::Percent(100.0 * share(part.into() as f64, whole.into() as f64))
    }

    pub fn statistic(time: Option<f64>) -> Self {
        time.map_or(Self::Missing, |time| Self::Nanoseconds(time.round() as u128))
    }

    pub fn text(text: Option<impl Into<String>>) -> Self {
        text.map_or(Self::Missing, |text| Self::Text(text.into()))
    }

    /// For people. Text stays as recorded.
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
            Self::Ranks(ranks) => Vec::from_iter(ranks.iter().map(u64::to_string)).join(" "),
            Self::Files(files) => first_of(files),
            Self::Bytes(bytes) => size(*bytes as f64),
            Self::BytesPerSecond(rate) => format!("{}/s", size(*rate)),
            Self::Process { rank: Some(rank), .. } => rank.to_string(),
            Self::Process { rank: None, pid } => format!("pid {pid}"),
        }
    }

    /// What to sort by, unless it is text.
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
            Self::Process { rank, pid } => Some(rank.map_or(pid as f64, |rank| rank as f64)),
        }
    }
}

impl Serialize for Cell {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match self {
            Self::Missing => serializer.serialize_none(),
            Self::Text(text) => text.serialize(serializer),
            Self::Ranks(ranks) => ranks.serialize(serializer),
            Self::Files(files) => files.serialize(serializer),
            Self::Flag(flag) => flag.serialize(serializer),
            Self::Id(id) | Self::Change(id) => id.serialize(serializer),
            Self::Count(number) | Self::Estimate(number, _) => number.serialize(serializer),
            Self::Nanoseconds(number) | Self::Bytes(number) => number.serialize(serializer),
            Self::Statistic(number)
            | Self::Percent(number)
            | Self::Ratio(number)
            | Self::BytesPerSecond(number) => number.serialize(serializer),
            Self::Process { rank, .. } => rank.serialize(serializer),
        }
    }
}

impl<'a> Sheet<'a> {
    /// A row for each item, with a cell for each column.
    pub fn of_items<T: 'a>(
        name: &'static str,
        columns: Vec<Heading>,
        items: Vec<T>,
        row: impl Fn(&T) -> Result<Vec<Cell>> + 'a,
    ) -> Self {
        Self::new(name, columns, items.len(), move |visit| {
            items.iter().try_for_each(|item| visit(&row(item)?))
        })
    }

    pub fn new(
        name: &'static str,
        columns: Vec<Heading>,
        len: usize,
        rows: impl Fn(Visit<'_>) -> Result<()> + 'a,
    ) -> Self {
        Self { name, len, columns, rows: Box::new(rows) }
    }

    pub fn for_each_row(&self, mut visit: impl FnMut(&[Cell]) -> Result<()>) -> Result<()> {
        (self.rows)(&mut |cells| {
            debug_assert_eq!(cells.len(), self.columns.len());
            visit(cells)
        })
    }

    /// The index and key of each column for programs.
    pub fn keys(&self) -> impl Iterator<Item = (usize, &'static str)> {
        self.columns.iter().enumerate().filter_map(|(index, column)| Some((index, column.key?)))
    }

    /// A row as an object, on one line.
    pub fn as_json(&self, cells: &[Cell]) -> Result<String> {
        let mut json = Vec::new();
        serde_json::Serializer::new(&mut json)
            .collect_map(self.keys().map(|(index, key)| (key, &cells[index])))?;
        Ok(String::from_utf8(json)?)
    }

    /// Of the rows whose positions `keep` accepts.
    pub fn excerpt(&self, keep: impl Fn(usize) -> bool) -> Result<Excerpt> {
        let mut rows = Vec::new();
        let mut positions = 0..;
        self.for_each_row(|cells| {
            rows.extend(positions.next().filter(|position| keep(*position)).map(|_| cells.to_vec()));
            Ok(())
        })?;
        let has = |index: usize, test: fn(&Cell) -> bool| rows.iter().any(|row| test(&row[index]));
        let says_something =
            |cell: &Cell| !matches!(cell, Cell::Missing | Cell::Nanoseconds(0) | Cell::Percent(0.0));
        let titled =
            self.columns.iter().enumerate().filter_map(|(index, column)| Some((index, column.title?)));
        let shown = Vec::from_iter(titled.filter(|(index, _)| has(*index, says_something)));
        Ok(Excerpt {
            columns: shown
                .iter()
                .map(|(index, title)| {
                    (*title, has(*index, |cell| matches!(cell, Cell::Text(_) | Cell::Files(_))))
                })
                .collect(),
            rows: rows
                .iter()
                .map(|row| shown.iter().map(|(index, _)| row[*index].clone()).collect())
                .collect(),
        })
    }
}
