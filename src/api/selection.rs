//! Which processes and rows to keep.

use std::str::FromStr;

use anyhow::{Context, Result, bail, ensure};

use super::id_set::IdSet;
use crate::support::duration::{parse_duration, scaled};

/// The default keeps everything.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Selection {
    pub start: Option<Bound>,
    pub end: Option<Bound>,
    pub edges: Edges,
    pub ranks: Option<IdSet>,
    pub hosts: Vec<String>,
    /// The GPUs to keep, by the number in their names, which [`AgentIndex`](crate::AgentIndex) chooses.
    pub gpus: Option<IdSet>,
    pub categories: Vec<String>,
    pub excluded_categories: Vec<String>,
    /// Keeps the kernels that match any of these, each a name or a regular expression. Other rows stay.
    pub kernels: Vec<String>,
    /// The dispatch ids of the kernels to keep. Other rows stay.
    pub dispatches: Option<IdSet>,
    /// Spans shorter than this many nanoseconds are dropped. Marks and samples have no duration and stay.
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
    /// A percentage of the time from the first event to the last.
    Percent(f64),
    /// A range or mark, named like one of [`Selection::ranges`].
    Marker(String),
    /// Nanoseconds after the window's start, or after the first event if there is no start. Only an end can be this.
    Duration(u64),
}

/// Reads `123456`, `1.5e9`, `25%` or `+1.5s`.
impl FromStr for Bound {
    type Err = anyhow::Error;

    fn from_str(text: &str) -> Result<Self> {
        const EXPECTED: &str =
            "expected a timestamp in nanoseconds, a percentage like 25%, or an offset like +1.5s";
        let text = text.trim();
        if let Some(percent) = text.strip_suffix('%') {
            let percent = percent.trim().parse().ok().filter(|percent: &f64| percent.is_finite());
            return percent.map(Self::Percent).context(EXPECTED);
        }
        if let Some(offset) = text.strip_prefix('+') {
            return parse_duration(offset).map(Self::Offset);
        }
        let Some(time) = scaled(text, 1) else {
            ensure!(
                parse_duration(text).is_err(),
                "for the time {text} after the first event, write +{text}"
            );
            bail!(EXPECTED);
        };
        // Nobody means nanoseconds by `1.5`. A script may by `1.5e9` or `81234567890.5`.
        ensure!(
            time >= 1_000_000_000 || !text.contains('.') || text.contains(['e', 'E']),
            "a plain number is in nanoseconds; for {text} seconds after the first event, write +{text}s"
        );
        Ok(Self::Time(time))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_bound_is_a_timestamp_a_percentage_or_an_offset() {
        let bound = |text: &str| text.parse::<Bound>().ok();
        assert_eq!(bound("9007199254740993"), Some(Bound::Time(9_007_199_254_740_993)));
        assert_eq!(bound("1.5e9"), Some(Bound::Time(1_500_000_000)));
        assert_eq!(bound("12.5%"), Some(Bound::Percent(12.5)));
        assert_eq!(bound("+1.5s"), Some(Bound::Offset(1_500_000_000)));
        assert_eq!(bound("+4.35us"), Some(Bound::Offset(4_350)));
        for text in ["", "-5", "nan", "inf", "nan%", "1.5s", "1.5", "+", "+1", "+1 parsec", "1e30"] {
            assert_eq!(bound(text), None, "{text}");
        }
    }
}
