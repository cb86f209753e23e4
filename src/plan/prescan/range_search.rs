//! Finds the occurrences of the ranges and marks that the user named.

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::request::{NamedRange, RangeUse};
use crate::model::Extent;
use crate::model::naming::{Pick, RangeName};
use crate::timeline::attribution::{Occurrence, Occurrences, PickedRange};

/// The matches in one process for one interpretation of a name.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct RangeMatches {
    /// How often the text occurs, including the occurrences that the name does not pick.
    pub occurrences: u64,
    /// The extent of the picked occurrences.
    pub extent: Extent,
    /// The picked occurrences, if they are needed one by one. `#slowest` needs all, since it is decided across the job.
    pub found: Vec<RangeMatch>,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct RangeMatch {
    pub range: PickedRange,
    pub elapsed_ns: u64,
    /// The text is kept only where `#slowest` chooses among several texts.
    pub text: Option<Box<str>>,
}

/// The named ranges, each with the possible interpretations of its name.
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

    /// A call is among the occurrences as a range that is not written, and only counts for alignment.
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
                    matches.add(occurrence, name, named_range.used_for);
                }
            }
            Ok(())
        })?;
        Ok(range_matches)
    }
}

impl RangeMatches {
    fn add(&mut self, occurrence: &Occurrence<'_>, name: &RangeName, used_for: RangeUse) {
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
