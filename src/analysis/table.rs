//! A table of typed cells, from which the text, JSON, CSV and HTML are all written.

use std::sync::Arc;

use anyhow::Result;
use indicatif::HumanCount;
use serde::{Serialize, Serializer, ser};

use super::units::size;
use crate::model::{NameId, NameTable};
use crate::support::duration::duration;

pub struct Sheet {
    /// As JSON and `--summary` call it.
    pub name: &'static str,
    pub columns: Vec<Heading>,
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

    pub const fn for_people(title: &'static str) -> Self {
        Self { key: None, title: Some(title) }
    }
}

pub enum Cell {
    Missing,
    /// As recorded, so it is neither printable nor safe.
    Text(Arc<str>),
    /// A text that is only fetched when it is written, since all of them may not fit into memory.
    Name(Arc<NameTable>, NameId),
    Flag(bool),
    Id(i128),
    Count(u64),
    Nanoseconds(u128),
    /// A duration with a fraction, like a mean.
    Statistic(f64),
    /// A duration that is exact only if the flag says so.
    Estimate(u64, bool),
    Percent(f64),
    Bytes(u128),
    BytesPerSecond(f64),
    /// Programs get the rank, and people the pid where there is none.
    Process {
        rank: Option<u64>,
        pid: i64,
    },
}

impl Cell {
    pub fn text(text: Option<impl Into<Arc<str>>>) -> Self {
        text.map_or(Self::Missing, |text| Self::Text(text.into()))
    }

    /// For people. Text stays as recorded.
    pub fn shown(&self) -> Result<String> {
        Ok(match self {
            Self::Missing => "-".into(),
            Self::Text(text) => text.to_string(),
            Self::Name(names, name) => names.get(*name)?.into_owned(),
            Self::Flag(flag) => flag.to_string(),
            Self::Id(id) => id.to_string(),
            Self::Count(count) => HumanCount(*count).to_string(),
            Self::Nanoseconds(time) => duration((*time).try_into().unwrap_or(u64::MAX)),
            Self::Statistic(time) => duration(time.round() as u64),
            Self::Estimate(time, true) => duration(*time),
            Self::Estimate(time, false) => format!("~{}", duration(*time)),
            Self::Percent(percent) => format!("{percent:.1}%"),
            Self::Bytes(bytes) => size(*bytes as f64),
            Self::BytesPerSecond(rate) => format!("{}/s", size(*rate)),
            Self::Process { rank: Some(rank), .. } => rank.to_string(),
            Self::Process { rank: None, pid } => format!("pid {pid}"),
        })
    }

    /// What to sort by, unless it is text.
    pub fn number(&self) -> Option<f64> {
        match *self {
            Self::Missing | Self::Text(_) | Self::Name(..) | Self::Flag(_) => None,
            Self::Id(id) => Some(id as f64),
            Self::Count(number) | Self::Estimate(number, _) => Some(number as f64),
            Self::Nanoseconds(number) | Self::Bytes(number) => Some(number as f64),
            Self::Statistic(number) | Self::Percent(number) | Self::BytesPerSecond(number) => Some(number),
            Self::Process { rank, pid } => Some(rank.map_or(pid as f64, |rank| rank as f64)),
        }
    }
}

impl Serialize for Cell {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match self {
            Self::Missing => serializer.serialize_none(),
            Self::Text(text) => text.serialize(serializer),
            Self::Name(names, name) => names.get(*name).map_err(ser::Error::custom)?.serialize(serializer),
            Self::Flag(flag) => flag.serialize(serializer),
            Self::Id(id) => id.serialize(serializer),
            Self::Count(number) | Self::Estimate(number, _) => number.serialize(serializer),
            Self::Nanoseconds(number) | Self::Bytes(number) => number.serialize(serializer),
            Self::Statistic(number) | Self::Percent(number) | Self::BytesPerSecond(number) => {
                number.serialize(serializer)
            }
            Self::Process { rank, .. } => rank.serialize(serializer),
        }
    }
}

impl Sheet {
    /// Each row has a cell for each column, in the same order.
    pub fn new<const N: usize>(
        name: &'static str,
        columns: [Heading; N],
        rows: impl IntoIterator<Item = [Cell; N]>,
    ) -> Self {
        Self { name, columns: columns.into(), rows: rows.into_iter().map(Vec::from).collect() }
    }

    /// The index and key of each column for programs.
    pub fn keys(&self) -> impl Iterator<Item = (usize, &'static str)> {
        self.columns.iter().enumerate().filter_map(|(index, column)| Some((index, column.key?)))
    }

    /// The index and title of each column for people, apart from those that would say nothing.
    pub fn titles(&self) -> Vec<(usize, &'static str)> {
        let has_values = |index: usize| self.rows.iter().any(|row| !matches!(row[index], Cell::Missing));
        let titled =
            self.columns.iter().enumerate().filter_map(|(index, column)| Some((index, column.title?)));
        titled.filter(|(index, _)| has_values(*index)).collect()
    }

    pub fn holds_text(&self, column: usize) -> bool {
        self.rows.iter().any(|row| matches!(row[column], Cell::Text(_) | Cell::Name(..)))
    }
}
