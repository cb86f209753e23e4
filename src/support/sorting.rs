//! Stable sorts for short lists and for code that runs rarely. Their names begin with `cold_`, after such cold paths.
//!
//! Each call of a standard sort compiles to kilobytes of code, which makes the first build long. These sorts share one
//! copy, at the price of an indirect call for each comparison and a list of positions. Sort rows with the standard ones.

use std::cmp::Ordering;

pub trait ColdSort<T> {
    fn cold_sort_by(&mut self, compare: impl Fn(&T, &T) -> Ordering);

    fn cold_sort_by_key<K: Ord>(&mut self, key: impl Fn(&T) -> K) {
        self.cold_sort_by(|a, b| key(a).cmp(&key(b)));
    }

    fn cold_sort(&mut self)
    where
        T: Ord,
    {
        self.cold_sort_by(T::cmp);
    }
}

impl<T> ColdSort<T> for [T] {
    fn cold_sort_by(&mut self, compare: impl Fn(&T, &T) -> Ordering) {
        let order = sorted_positions(self.len(), &|a, b| compare(&self[a], &self[b]));
        permute(order, &mut |a, b| self.swap(a, b));
    }
}

/// Returns the positions below `count` in the order that `compare` gives them. Equal ones keep their order.
pub fn sorted_positions(count: usize, compare: &dyn Fn(usize, usize) -> Ordering) -> Vec<usize> {
    let mut positions: Vec<usize> = (0..count).collect();
    positions.sort_by(|a, b| compare(*a, *b));
    positions
}

/// Moves the item at `sources[position]` to `position`, by following each cycle of the permutation.
fn permute(mut sources: Vec<usize>, swap: &mut dyn FnMut(usize, usize)) {
    for start in 0..sources.len() {
        let mut position = start;
        loop {
            let source = std::mem::replace(&mut sources[position], position);
            if source == start {
                break;
            }
            swap(position, source);
            position = source;
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_order_is_that_of_the_standard_stable_sort() {
        let mut random = fastrand::Rng::with_seed(1);
        for count in 0..100 {
            let mut expected: Vec<(u8, usize)> = (0..count).map(|number| (random.u8(..9), number)).collect();
            let mut by_key = expected.clone();
            expected.sort_by_key(|(key, _)| *key);
            by_key.cold_sort_by_key(|(key, _)| *key);
            assert_eq!(by_key, expected);
        }
    }
}
