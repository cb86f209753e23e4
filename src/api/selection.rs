//! Which processes and rows to keep.

use std::str::FromStr;

use anyhow::{Context, Result};

use super::id_set::IdSet;

/// The default keeps everything.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Selection {
    pub start: Option<Bound>,
    pub end: Option<Bound>,
    pub edges: Edges,
    pub ranks: Option<IdSet>,
    pub hosts: Vec<String>,
    /// By the number in the GPU's name, which [`AgentIndex`](crate::AgentIndex) chooses.
    pub gpus: Option<IdSet>,
    pub categories: Vec<String>,
    pub excluded_categories: Vec<String>,
    /// A regular expression that kernels must match. Other rows stay.
    pub kernels: Option<String>,
    /// The dispatch ids of the kernels to keep. Other rows stay.
    pub dispatches: Option<IdSet>,
    /// In nanoseconds. Marks and samples have no duration and stay.
    pub min_duration: u64,
    /// Keeps these ranges and what they caused. Each is like `step 25`, `decode#3`, `step {20..22}` or `decode#slowest`.
    pub ranges: Vec<String>,
}

impl Selection {
    pub(crate) fn bounds(&self) -> impl Iterator<Item = &Bound> {
        self.start.iter().chain(&self.end)
    }

    pub(crate) fn has_marker_bound(&self) -> bool {
        self.bounds().any(|bound| matches!(bound, Bound::Marker(_)))
    }
}

/// What becomes of a span that crosses an edge of the time window.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Edges {
    #[default]
    Drop,
    Keep,
    Clip,
}

/// One end of the time window, on the aligned time axis.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum Bound {
    /// A timestamp in nanoseconds.
    Time(u64),
    /// Nanoseconds after the first event.
    Offset(u64),
    /// Of the time from the first event to the last.
    Percent(f64),
    /// A range or mark, named like one of [`Selection::ranges`].
    Marker(String),
    /// For the end: nanoseconds after the start of the window, or after the first event if it has none.
    Duration(u64),
}

/// Reads `123456`, `1.5e9`, `25%` or `+1.5s`.
impl FromStr for Bound {
    type Err = anyhow::Error;

    fn from_str(text: &str) -> Result<Self> {
        let text = text.trim();
        let bound = if let Some(percent) = text.strip_suffix('%') {
            percent.trim().parse().ok().filter(|percent: &f64| percent.is_finite()).map(Self::Percent)
        } else if let Some(offset) = text.strip_prefix('+') {
            parse_duration(offset).ok().map(Self::Offset)
        } else {
            scaled(text, 1).map(Self::Time)
        };
        bound.context("expected a timestamp in nanoseconds, a percentage like 25%, or an offset like +1.5s")
    }
}

/// Reads `5us`, `1.5s` and the like as nanoseconds. A bare number is nanoseconds.
pub fn parse_duration(text: &str) -> Result<u64> {
    const SECOND: u64 = 1_000_000_000;
    const UNITS: [(&str, u64); 9] = [
        ("ns", 1),
        ("us", 1_000),
        ("µs", 1_000),
        ("ms", 1_000_000),
        ("s", SECOND),
        ("min", 60 * SECOND),
        ("m", 60 * SECOND),
        ("h", 3_600 * SECOND),
        ("", 1),
    ];
    let nanoseconds = UNITS.iter().find_map(|(unit, scale)| scaled(text.strip_suffix(unit)?.trim(), *scale));
    nanoseconds.context("expected a duration like 500ns, 5us, 20ms or 1.5s")
}

/// Whole numbers skip the double, which cannot hold the timestamps of a host that is up for over 104 days.
fn scaled(number: &str, scale: u64) -> Option<u64> {
    if let Ok(whole) = number.parse::<u64>() {
        return whole.checked_mul(scale);
    }
    let value = number.parse::<f64>().ok()? * scale as f64;
    (0.0..u64::MAX as f64).contains(&value).then(|| value.round() as u64)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_bound_is_a_timestamp_a_percentage_or_an_offset() {
        let bound = |text: &str| text.parse::<Bound>().ok();
        assert_eq!(bound("9007199254740993"), Some(Bound::Time(9_007_199_254_740_993)));
        assert_eq!(bound("1.5e3"), Some(Bound::Time(1_500)));
        assert_eq!(bound("12.5%"), Some(Bound::Percent(12.5)));
        assert_eq!(bound("+1.5s"), Some(Bound::Offset(1_500_000_000)));
        assert_eq!(bound("+4.35us"), Some(Bound::Offset(4_350)));
        for text in ["", "-5", "nan", "inf", "nan%", "1.5s", "+", "+1 parsec", "1e30"] {
            assert_eq!(bound(text), None, "{text}");
        }
    }
}
