//! A set of numbers, written like `0,4-7`.

use std::fmt;
use std::ops::RangeInclusive;
use std::str::FromStr;

use anyhow::{Context, Result, bail, ensure};

const FEWEST_WITH_STRIDE: usize = 4;
/// Each id of a range with a stride takes memory.
const MOST_WITH_STRIDE: u64 = 1 << 20;

use crate::support::sorting::ColdSort;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct IdSet(Vec<RangeInclusive<u64>>);

impl IdSet {
    /// As it is displayed, but four or more single ids at equal distances are written like `64-126:2`.
    pub(crate) fn with_strides(&self) -> String {
        let (mut items, mut rest) = (Vec::new(), &self.0[..]);
        while let Some(first) = rest.first() {
            let stride = rest.get(1).map_or(0, |second| second.start() - first.start());
            let is_next = |(count, range): &(u64, &RangeInclusive<u64>)| {
                range.start() == range.end()
                    && Some(range.start() - first.start()) == stride.checked_mul(*count)
            };
            let count = (0..).zip(rest).take_while(is_next).count();
            let taken = if count < FEWEST_WITH_STRIDE { 1 } else { count };
            items.push(match taken {
                1 => Self(vec![first.clone()]).to_string(),
                _ => format!("{}-{}:{stride}", first.start(), rest[taken - 1].start()),
            });
            rest = &rest[taken..];
        }
        items.join(",")
    }

    pub fn contains(&self, id: u64) -> bool {
        self.0.get(self.0.partition_point(|range| *range.end() < id)).is_some_and(|range| range.contains(&id))
    }

    pub fn union(self, other: Self) -> Self {
        Self::from_ranges([self.0, other.0].concat())
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub(crate) fn is_within(&self, other: &Self) -> bool {
        self.0.iter().all(|inner| {
            other.0.iter().any(|outer| outer.contains(inner.start()) && outer.contains(inner.end()))
        })
    }

    /// The numbers from 0 to the largest member that are not members.
    pub(crate) fn gaps(&self) -> Self {
        let gap_starts = std::iter::once(0).chain(self.0.iter().map(|range| range.end().saturating_add(1)));
        let gaps = gap_starts.zip(&self.0).filter(|(start, next)| start < next.start());
        Self(gaps.map(|(start, next)| start..=next.start() - 1).collect())
    }

    fn from_ranges(mut ranges: Vec<RangeInclusive<u64>>) -> Self {
        ranges.cold_sort_by_key(|range| *range.start());
        ranges.dedup_by(|next, kept| {
            let touches = *next.start() <= kept.end().saturating_add(1);
            if touches {
                *kept = *kept.start()..=*kept.end().max(next.end());
            }
            touches
        });
        Self(ranges)
    }
}

impl FromIterator<u64> for IdSet {
    fn from_iter<I: IntoIterator<Item = u64>>(ids: I) -> Self {
        Self::from_ranges(ids.into_iter().map(|id| id..=id).collect())
    }
}

impl FromStr for IdSet {
    type Err = anyhow::Error;

    fn from_str(text: &str) -> Result<Self> {
        let number =
            |text: &str| text.trim().parse::<u64>().ok().context("expected numbers and ranges, like 0,4-7");
        let ranges = |item: &str| {
            let (item, stride) = item.split_once(':').unwrap_or((item, "1"));
            let (first, last) = item.split_once('-').unwrap_or((item, item));
            let range = number(first)?..=number(last)?;
            ensure!(!range.is_empty(), "the range {item} runs backwards");
            Ok(match number(stride)? {
                0 => bail!("the stride of {item} is 0"),
                1 => vec![range],
                stride => {
                    let count = (range.end() - range.start()) / stride;
                    ensure!(
                        count < MOST_WITH_STRIDE,
                        "{item} with a stride has more than {MOST_WITH_STRIDE} numbers"
                    );
                    range.step_by(stride as usize).map(|id| id..=id).collect()
                }
            })
        };
        Ok(Self::from_ranges(text.split(',').map(ranges).collect::<Result<Vec<_>>>()?.concat()))
    }
}

impl fmt::Display for IdSet {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let item = |range: &RangeInclusive<u64>| match (range.start(), range.end()) {
            (first, last) if first == last => first.to_string(),
            (first, last) => format!("{first}-{last}"),
        };
        f.write_str(&self.0.iter().map(item).collect::<Vec<_>>().join(","))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn ranges_in_any_order_merge_and_leave_gaps() {
        let set: IdSet = "9, 4-6,2,5-7".parse().unwrap();
        assert_eq!(set.to_string(), "2,4-7,9");
        assert_eq!(set.gaps().to_string(), "0-1,3,8");
        assert_eq!((0..11).filter(|id| set.contains(*id)).collect::<Vec<_>>(), [2, 4, 5, 6, 7, 9]);
    }

    #[test]
    fn a_stride_is_read_as_it_is_written() {
        for text in ["0-3,64-126:2,200", "1,3,5", "0-24:8,25-26"] {
            let set: IdSet = text.parse().unwrap();
            assert_eq!(set.with_strides().parse::<IdSet>().unwrap().to_string(), set.to_string());
        }
        assert_eq!(IdSet::from_iter((0..4).chain((64..127).step_by(2))).with_strides(), "0-3,64-126:2");
    }

    #[test]
    fn anything_else_is_refused() {
        for text in ["", "1,", "-1", "7-4", "a", "1-2-3", "0-8:0", "0-99999999999:2"] {
            assert!(text.parse::<IdSet>().is_err(), "{text}");
        }
    }
}
