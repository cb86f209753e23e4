//! Counts the texts of ranges by family in bounded memory. The texts of a family differ only in their numbers.

use std::cmp::{Ordering, Reverse};
use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::family::{FamilyName, family_key};
use super::range_text::plain_range_name;
use crate::support::sorting::ColdSort;

const MOST_FAMILIES: usize = 2048;
const LONGEST_NAME: usize = 512;
const MOST_SUGGESTED: usize = 5;
/// The threshold is on the Jaro-Winkler scale, where 1 means equal.
const LEAST_SIMILARITY: f64 = 0.8;

/// Past the cap, the families with the shortest names are kept. That choice does not depend on the order of adding
/// and merging, the kept counts are exact, and the dropped texts are mostly ones with an id or an address in them.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct FamilyCounts {
    families: BTreeMap<Key, Family>,
    left_out: u64,
    /// This buffer is reused, so that `add` need not allocate.
    #[serde(skip)]
    scratch: Key,
}

/// A family's key. Shorter keys sort first.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
struct Key(String);

impl Ord for Key {
    fn cmp(&self, other: &Self) -> Ordering {
        self.0.len().cmp(&other.0.len()).then_with(|| self.0.cmp(&other.0))
    }
}

impl PartialOrd for Key {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
struct Family {
    name: FamilyName,
    count: u64,
}

impl FamilyCounts {
    pub fn add(&mut self, text: &str) {
        let name = plain_range_name(text);
        if name.len() > LONGEST_NAME {
            self.left_out += 1;
            return;
        }
        let mut key = std::mem::take(&mut self.scratch);
        let numbers = family_key(&name, &mut key.0);
        match self.families.get_mut(&key) {
            Some(family) => {
                family.name.add(&name, &numbers);
                family.count += 1;
            }
            None => self.insert(&key, 1, || FamilyName::new(&name, &numbers)),
        }
        self.scratch = key;
    }

    pub fn merge(&mut self, other: &Self) {
        self.left_out += other.left_out;
        for (key, family) in &other.families {
            match self.families.get_mut(key) {
                Some(kept) => {
                    kept.name.merge(&family.name);
                    kept.count += family.count;
                }
                None => self.insert(key, family.count, || family.name.clone()),
            }
        }
    }

    fn insert(&mut self, key: &Key, count: u64, name: impl FnOnce() -> FamilyName) {
        if self.families.len() >= MOST_FAMILIES
            && let Some(last) = self.families.last_entry()
        {
            if key > last.key() {
                self.left_out += count;
                return;
            }
            self.left_out += last.remove().count;
        }
        self.families.insert(key.clone(), Family { name: name(), count });
    }

    /// The name and count of each family that was kept, the most frequent first and then by name.
    pub fn most_frequent(&self) -> Vec<(String, u64)> {
        let mut counts: Vec<_> =
            self.families.values().map(|family| (family.name.to_string(), family.count)).collect();
        counts.cold_sort();
        counts.cold_sort_by_key(|&(_, count)| Reverse(count));
        counts
    }

    /// How many occurrences are in no family that was kept.
    pub fn left_out(&self) -> u64 {
        self.left_out
    }

    /// The few families whose names are nearest to `asked`, or the most frequent if none is near.
    pub fn nearest(&self, asked: &str) -> Vec<String> {
        let asked = letters(asked.strip_suffix("#slowest").unwrap_or(asked));
        let mut scored: Vec<_> = self
            .most_frequent()
            .into_iter()
            .map(|(name, _)| (similarity(&asked, &letters(&name)), name))
            .collect();
        if scored.iter().any(|&(score, _)| score >= LEAST_SIMILARITY) {
            scored.retain(|&(score, _)| score >= LEAST_SIMILARITY);
            scored.cold_sort_by(|a, b| b.0.total_cmp(&a.0));
        }
        scored.into_iter().take(MOST_SUGGESTED).map(|(_, name)| name).collect()
    }
}

/// Numbers, separators and case say little about which family was meant.
fn letters(name: &str) -> String {
    name.chars().filter(|c| c.is_alphabetic()).flat_map(char::to_lowercase).take(LONGEST_NAME).collect()
}

/// A part of a name is near too, as `step` is to `ProfilerStep`.
fn similarity(asked: &str, name: &str) -> f64 {
    let score = strsim::jaro_winkler(asked, name);
    if !asked.is_empty() && name.contains(asked) { score.max(LEAST_SIMILARITY) } else { score }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn counted(texts: &[impl AsRef<str>]) -> FamilyCounts {
        let mut counts = FamilyCounts::default();
        texts.iter().for_each(|text| counts.add(text.as_ref()));
        counts
    }

    #[test]
    fn members_are_counted_together() {
        let long = "x".repeat(LONGEST_NAME + 1);
        let counts = counted(&["step 10", "load", "add, seq = 1", "step 2", "add, seq = 2", "step 2", &long]);
        let expected = [("step {2..10}", 3), ("add", 2), ("load", 1)];
        assert_eq!(counts.most_frequent(), expected.map(|(name, count)| (name.to_owned(), count)));
        assert_eq!(counts.left_out(), 1);
    }

    #[test]
    fn past_the_cap_the_order_of_adding_and_merging_leaves_no_mark() {
        let mut random = fastrand::Rng::with_seed(1);
        let mut texts: Vec<_> = (0..20_000).map(|_| format!("buffer x{}x", random.u32(..5000))).collect();
        texts.extend((0..40).map(|step| format!("step {step}")));
        let whole = counted(&texts);
        let kept = whole.most_frequent();
        assert_eq!(kept.len(), MOST_FAMILIES);
        assert_eq!(kept[0], ("step {0..39}".to_owned(), 40));
        assert_eq!(kept.iter().map(|(_, count)| count).sum::<u64>() + whole.left_out(), 20_040);

        random.shuffle(&mut texts);
        let mut merged = FamilyCounts::default();
        for part in texts.chunks(7000) {
            let sent = postcard::to_stdvec(&counted(part)).unwrap();
            merged.merge(&postcard::from_bytes(&sent).unwrap());
        }
        assert_eq!(merged.most_frequent(), kept);
        assert_eq!(merged.left_out(), whole.left_out());
    }

    #[test]
    fn a_mistyped_name_finds_its_family() {
        let counts = counted(&["forward", "forward", "step 0", "step 39", "decode", "ProfilerStep#1"]);
        assert_eq!(counts.nearest("stpe 25"), ["step {0..39}"]);
        assert_eq!(counts.nearest("Step {50..60}"), ["step {0..39}", "ProfilerStep#1"]);
        assert_eq!(counts.nearest("decod#slowest"), ["decode"]);
        assert_eq!(counts.nearest("xyz"), ["forward", "step {0..39}", "ProfilerStep#1", "decode"]);
    }
}
