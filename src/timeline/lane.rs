//! One row of a viewer: spans that nest, or the points of some series. Owns the form of both records.

use anyhow::Result;

use super::{Detail, LabelId, NameId, SeriesId, Value};
use crate::spill::{Key, Run, decode, encode};

/// Nearly all details are unsigned attributes, which are stored as just name + 1 and value.
const ANY_DETAIL: u32 = 0;

/// Orders spans by start. Where they nest the longer comes first, being the parent; elsewhere the
/// shorter, so that one of length 0 needs no lane of its own.
#[inline]
pub(super) fn span_key(start: u64, end: u64, nests: bool) -> Key {
    let duration = (end - start) as i64;
    Key { major: start, minor: if nests { -duration } else { duration } }
}

#[inline]
pub(super) fn span_times(key: Key) -> (u64, u64) {
    (key.major, key.major + key.minor.unsigned_abs())
}

#[inline]
pub(super) fn encode_span(label: LabelId, details: &[Detail], record: &mut Vec<u8>) {
    encode(&label, record);
    for detail in details {
        match *detail {
            Detail::Attribute(NameId(name), Value::Unsigned(number)) => encode(&(name + 1, number), record),
            _ => encode(&(ANY_DETAIL, detail), record),
        }
    }
}

#[inline(always)]
fn decode_detail(record: &mut &[u8]) -> Result<Detail> {
    match decode(record)? {
        ANY_DETAIL => decode(record),
        tag => Ok(Detail::Attribute(NameId(tag - 1), Value::Unsigned(decode(record)?))),
    }
}

pub(super) fn encode_point(series: SeriesId, value: Value, record: &mut Vec<u8>) {
    encode(&(series, value), record);
}

/// `depth` is the number of spans around this one.
pub enum Step<'a> {
    Enter { time: u64, label: LabelId, depth: usize, details: &'a [Detail] },
    Leave { time: u64, label: LabelId, depth: usize },
}

#[derive(Default)]
pub struct Lane(pub(super) Run);

impl Lane {
    /// A measure of the work of writing it.
    pub fn weight(&self) -> u64 {
        self.0.bytes()
    }

    /// Visits a lane of spans in time order. At equal times, what ends comes before what begins.
    #[inline]
    pub fn for_each_step(&self, mut visit: impl FnMut(Step<'_>) -> Result<()>) -> Result<()> {
        let mut open: Vec<(u64, LabelId)> = Vec::new();
        let mut details = Vec::new();
        self.0.for_each(|key, mut record| {
            let (start, end) = span_times(key);
            while let Some((time, label)) = open.pop_if(|(open_end, _)| *open_end <= start) {
                visit(Step::Leave { time, label, depth: open.len() })?;
            }
            let label = decode(&mut record)?;
            details.clear();
            while !record.is_empty() {
                details.push(decode_detail(&mut record)?);
            }
            visit(Step::Enter { time: start, label, depth: open.len(), details: &details })?;
            open.push((end, label));
            Ok(())
        })?;
        while let Some((time, label)) = open.pop() {
            visit(Step::Leave { time, label, depth: open.len() })?;
        }
        Ok(())
    }

    /// Visits a lane of points in time order.
    pub fn for_each_point(&self, mut visit: impl FnMut(u64, SeriesId, Value) -> Result<()>) -> Result<()> {
        self.0.for_each(|key, mut record| {
            let (series, value) = decode(&mut record)?;
            visit(key.major, series, value)
        })
    }
}
