//! Small summaries of samples, and ways to draw them that need no randomness.

use std::ops::Range;

pub const US: f64 = 1e3;
pub const MS: f64 = 1e6;
/// Timestamps that differ by less than this say nothing more than equal ones.
pub const RESOLUTION: f64 = 0.5 * US;

/// The upper median, or 0 of nothing.
pub fn median(values: impl IntoIterator<Item = f64>) -> f64 {
    let mut values: Vec<_> = values.into_iter().collect();
    if values.is_empty() {
        return 0.0;
    }
    let middle = values.len() / 2;
    *values.select_nth_unstable_by(middle, f64::total_cmp).1
}

pub fn mean(values: impl IntoIterator<Item = f64>) -> f64 {
    let (sum, count) =
        values.into_iter().fold((0.0, 0_usize), |(sum, count), value| (sum + value, count + 1));
    sum / count.max(1) as f64
}

pub fn root_mean_square(values: impl IntoIterator<Item = f64>) -> f64 {
    mean(values.into_iter().map(|value| value * value)).sqrt()
}

/// The `index`-th of `count` nearly equal parts of `0..length`.
pub fn part(length: usize, index: usize, count: usize) -> Range<usize> {
    index * length / count..(index + 1) * length / count
}

/// At most `count` items from all over, in order. The stride varies, because a fixed one could pick the
/// same operation of every step.
pub fn spread_sample<T: Copy>(items: &[T], count: usize) -> Vec<T> {
    const GOLDEN_RATIO: f64 = 0.618_033_988_749_895;
    if items.len() <= count {
        return items.to_vec();
    }
    let pick = |index| {
        let part = &items[part(items.len(), index, count)];
        part[((index as f64 * GOLDEN_RATIO).fract() * part.len() as f64) as usize]
    };
    (0..count).map(pick).collect()
}

/// The `length` indexes around `centre`, moved or cut to fit into `0..limit`.
pub fn window(centre: usize, length: usize, limit: usize) -> Range<usize> {
    let start = centre.saturating_sub(length / 2).min(limit.saturating_sub(length));
    start..limit.min(start.saturating_add(length))
}

/// The index of the item whose time is nearest. The items are in order of time, and there is at least one.
pub fn nearest<T>(items: &[T], time: f64, time_of: impl Fn(&T) -> f64) -> usize {
    let after = items.partition_point(|item| time_of(item) < time).min(items.len() - 1);
    let before = after.saturating_sub(1);
    if time - time_of(&items[before]) <= time_of(&items[after]) - time { before } else { after }
}
