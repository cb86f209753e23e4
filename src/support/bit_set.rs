//! A set of 64-bit numbers that is small when they lie close together, as the ids of rows do.

use std::ops::Range;

use foldhash::HashMap;
use serde::{Deserialize, Serialize};

/// A page takes 128 bytes, which is also what a number far from all others costs.
const WORDS_PER_PAGE: usize = 16;
const NUMBERS_PER_PAGE: u64 = 64 * WORDS_PER_PAGE as u64;

type Page = [u64; WORDS_PER_PAGE];
const EMPTY_PAGE: Page = [0; WORDS_PER_PAGE];
const FULL_PAGE: Page = [u64::MAX; WORDS_PER_PAGE];

#[derive(Default, Serialize, Deserialize)]
pub struct BitSet {
    /// `None` stands for a page that a union has filled, so that ids without gaps take almost no memory.
    pages: HashMap<u64, Option<Box<Page>>>,
}

impl BitSet {
    pub fn is_empty(&self) -> bool {
        self.pages.is_empty()
    }

    #[inline]
    pub fn contains(&self, number: u64) -> bool {
        self.page(number / NUMBERS_PER_PAGE)[word_index(number)] >> (number % 64) & 1 == 1
    }

    /// Returns whether the number is new to the set.
    #[inline]
    pub fn insert(&mut self, number: u64) -> bool {
        self.set_bits(number, 1)
    }

    pub fn insert_range(&mut self, mut numbers: Range<u64>) {
        while !numbers.is_empty() {
            let count = (numbers.end - numbers.start).min(64 - numbers.start % 64);
            self.set_bits(numbers.start, u64::MAX >> (64 - count));
            numbers.start += count;
        }
    }

    pub fn insert_all(&mut self, added: &Self) {
        added.pages.keys().for_each(|&index| self.unite_page(index, added.page(index)));
    }

    /// Inserts the numbers that are in both sets. Its time depends on the size of `smaller` alone.
    pub fn insert_common(&mut self, smaller: &Self, larger: &Self) {
        for &index in smaller.pages.keys() {
            let (left, right) = (smaller.page(index), larger.page(index));
            self.unite_page(index, &std::array::from_fn(|word| left[word] & right[word]));
        }
    }

    /// Counts the numbers of this set that `excluded` lacks.
    pub fn count_without(&self, excluded: &Self) -> u64 {
        let words = self.pages.keys().flat_map(|&index| self.page(index).iter().zip(excluded.page(index)));
        words.map(|(word, excluded)| u64::from((word & !excluded).count_ones())).sum()
    }

    #[inline]
    fn page(&self, index: u64) -> &Page {
        self.pages.get(&index).map_or(&EMPTY_PAGE, |page| page.as_deref().unwrap_or(&FULL_PAGE))
    }

    /// Sets `bits` from the number `first` on, within one word, and returns whether any of them was clear.
    #[inline]
    fn set_bits(&mut self, first: u64, bits: u64) -> bool {
        let page = self.pages.entry(first / NUMBERS_PER_PAGE).or_insert_with(|| Some(Box::new(EMPTY_PAGE)));
        let Some(page) = page else { return false };
        let word = &mut page[word_index(first)];
        let before = *word;
        *word |= bits << (first % 64);
        *word != before
    }

    fn unite_page(&mut self, index: u64, added: &Page) {
        let before = self.page(index);
        let united: Page = std::array::from_fn(|word| before[word] | added[word]);
        if united != *before {
            self.pages.insert(index, (united != FULL_PAGE).then(|| Box::new(united)));
        }
    }
}

fn word_index(number: u64) -> usize {
    (number % NUMBERS_PER_PAGE / 64) as usize
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use super::*;

    #[test]
    fn it_holds_what_a_plain_set_holds() {
        let mut random = fastrand::Rng::with_seed(1);
        for base in [0, u64::MAX - 12_000] {
            let [(left, plain_left), (right, plain_right)] = [(); 2].map(|()| {
                let (mut set, mut plain) = (BitSet::default(), BTreeSet::new());
                let start = base + random.u64(..3000);
                set.insert_range(start..start + 5000);
                plain.extend(start..start + 5000);
                for number in (0..500).map(|_| base + random.u64(..=12_000)) {
                    assert_eq!(set.insert(number), plain.insert(number));
                }
                (set, plain)
            });
            let (mut union, mut common) = (BitSet::default(), BitSet::default());
            union.insert_all(&left);
            union.insert_all(&right);
            common.insert_common(&left, &right);
            assert!(union.pages.values().any(Option::is_none));
            assert_eq!(union.count_without(&right), plain_left.difference(&plain_right).count() as u64);
            for number in base..=base + 12_000 {
                let (in_left, in_right) = (plain_left.contains(&number), plain_right.contains(&number));
                assert_eq!(common.contains(number), in_left && in_right);
                assert_eq!(union.insert(number), !in_left && !in_right);
            }
        }
    }
}
