//! Finds the occurrences of the ranges and marks that the user named.

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::request::{NamedRange, RangeUse};
use crate::model::Extent;
use crate::model::naming::{Pick, RangeName};
use crate::timeline::attribution::{Occurrence, Occurrences, PickedRange};

/// How a name, understood in one way, occurs in one process.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct RangeMatches {
    /// Of the text, whichever of them the name picks.
    pub occurrences: u64,
    /// Of those that it picks.
    pub extent: Extent,
    /// Those that it picks, if they are needed one by one. For `#slowest` that is all, since the job decides.
    pub found: Vec<RangeMatch>,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct RangeMatch {
    pub range: PickedRange,
    pub elapsed_ns: u64,
    /// Only for `#slowest` among several texts.
    pub text: Option<Box<str>>,
}

/// Each named range with the ways to understand its name.
pub struct RangeSearch<'a>(Vec<(&'a NamedRange, Vec<RangeName>)>);

impl<'a> RangeSearch<'a> {
    pub fn new(named_ranges: &'a [NamedRange]) -> Self {
        Self(
            named_ranges
                .iter()
                .map(|named_range| (named_range, RangeName::interpretations(&named_range.typed)))
                .collect(),
        )
    }

    #[inline]
    pub fn wants(&self, text: &str, is_call: bool) -> bool {
        let mut asked =
            self.0.iter().filter(|(named_range, _)| !is_call || named_range.used_for == RangeUse::Alignment);
        asked.any(|(_, names)| names.iter().any(|name| name.matches(text)))
    }

    /// Calls are passed as ranges that are not written.
    pub fn range_matches(&self, occurrences: &Occurrences) -> Result<Vec<Vec<RangeMatches>>> {
        let mut range_matches: Vec<Vec<_>> =
            self.0.iter().map(|(_, names)| vec![RangeMatches::default(); names.len()]).collect();
        occurrences.for_each(|occurrence| {
            for ((named_range, names), range_matches) in self.0.iter().zip(&mut range_matches) {
                let counts = occurrence.is_written || named_range.used_for == RangeUse::Alignment;
                for (name, matches) in names
                    .iter()
                    .zip(range_matches)
                    .filter(|(name, _)| counts && name.matches(occurrence.text))
                {
                    matches.see(occurrence, name, named_range.used_for);
                }
            }
            Ok(())
        })?;
        Ok(range_matches)
    }
}

impl RangeMatches {
    fn see(&mut self, occurrence: &Occurrence<'_>, name: &RangeName, used_for: RangeUse) {
        self.occurrences += 1;
        if matches!(name.pick, Pick::Numbers(first, last) if !(first..=last).contains(&self.occurrences)) {
            return;
        }
        let Occurrence { thread, times, .. } = *occurrence;
        self.extent.cover(times);
        if used_for != RangeUse::Bound || name.pick == Pick::Slowest {
            let with_work =
                [times].into_iter().chain(occurrence.work.times()).collect::<Extent>().get().unwrap_or(times);
            self.found.push(RangeMatch {
                range: PickedRange { thread, times, with_work },
                elapsed_ns: occurrence.elapsed().duration(),
                text: (name.pick == Pick::Slowest && name.is_span()).then(|| occurrence.text.into()),
            });
        }
    }
}
