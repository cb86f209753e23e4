//! Summary statistics, most of them robust against outliers.

/// Returns the value below which `share` of the values lie, or 0 if there are none.
pub fn quantile(values: impl IntoIterator<Item = f64>, share: f64) -> f64 {
    let mut values = Vec::from_iter(values);
    let Some(last) = values.len().checked_sub(1) else { return 0.0 };
    let place = last as f64 * share;
    let (_, &mut below, above) = values.select_nth_unstable_by(place as usize, f64::total_cmp);
    let next = above.iter().copied().reduce(f64::min).unwrap_or(below);
    below + (next - below) * place.fract()
}

pub fn median(values: impl IntoIterator<Item = f64>) -> f64 {
    quantile(values, 0.5)
}

/// Returns the lower of the middle two values, so that the result occurred, or 0 if there are none.
pub fn lower_median(values: impl IntoIterator<Item = f64>) -> f64 {
    let mut values = Vec::from_iter(values);
    let Some(last) = values.len().checked_sub(1) else { return 0.0 };
    *values.select_nth_unstable_by(last / 2, f64::total_cmp).1
}

/// Returns the standard error of the mean, or `None` for fewer than two values.
pub fn standard_error(values: impl IntoIterator<Item = f64>) -> Option<f64> {
    let values = Vec::from_iter(values);
    let middle = mean(values.iter().copied());
    let variance = mean(values.iter().map(|value| (value - middle).powi(2)));
    (values.len() > 1).then(|| (variance / (values.len() - 1) as f64).sqrt())
}

/// Returns 0 if there are no values.
pub fn mean(values: impl IntoIterator<Item = f64>) -> f64 {
    let (sum, count) = values.into_iter().fold((0.0, 0_u64), |(sum, count), value| (sum + value, count + 1));
    sum / count.max(1) as f64
}

/// The median absolute deviation, scaled to equal the standard deviation of normally distributed values.
pub fn robust_deviation(values: impl Iterator<Item = f64> + Clone) -> f64 {
    let middle = median(values.clone());
    1.48 * median(values.map(|value| (value - middle).abs()))
}

/// Returns at most `most` positions below `length`, rising and evenly spread. Their distances vary, since a fixed
/// stride could hit the same place of a loop every time.
pub fn spread_positions(length: usize, most: usize) -> impl ExactSizeIterator<Item = usize> + Clone + use<> {
    const GOLDEN_RATIO: f64 = 1.618_033_988_749_895;
    let count = length.min(most);
    (0..count).map(move |number| {
        if count == length {
            return number;
        }
        let (first, next) = (number * length / count, (number + 1) * length / count);
        // On plain x86-64, `f64::fract` is a call into the C library.
        let turns = number as f64 * GOLDEN_RATIO;
        first + ((turns - turns as i64 as f64) * (next - first) as f64) as usize
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_quantile_lies_between_its_neighbours() {
        assert_eq!(median([4.0, 1.0, 2.0, 9.0]), 3.0);
        assert_eq!([0.0, 1.0].map(|share| quantile([4.0, 1.0, 2.0], share)), [1.0, 4.0]);
        assert_eq!(median([]), 0.0);
    }

    #[test]
    fn spread_positions_reach_every_place_of_a_loop() {
        assert_eq!(Vec::from_iter(spread_positions(3, 8)), [0, 1, 2]);
        let positions = Vec::from_iter(spread_positions(64, 16));
        assert!(
            positions.is_sorted()
                && (0..4).all(|place| positions.iter().any(|position| position % 4 == place))
        );
    }
}
