//! A sample of bounded size, from which the median of any number of values is estimated.

use serde::{Deserialize, Serialize};

use crate::support::sorting::ColdSort;

/// Keeps all values while it has room, and then a uniform sample. The seed is fixed, so that a summary is reproducible.
pub struct Reservoir {
    values: Vec<u64>,
    room: usize,
    count: u64,
    random: fastrand::Rng,
}

impl Reservoir {
    pub fn new(room: usize) -> Self {
        Self { values: Vec::new(), room, count: 0, random: fastrand::Rng::with_seed(0) }
    }

    pub fn add(&mut self, value: u64) {
        self.count += 1;
        if self.values.len() < self.room {
            self.values.push(value);
        } else if let Some(slot) = self.values.get_mut(self.random.u64(..self.count) as usize) {
            *slot = value;
        }
    }

    pub fn into_quantiles(mut self) -> Quantiles {
        self.values.sort_unstable();
        Quantiles { points: self.values, count: self.count }
    }
}

/// Sorted points that each stand for an equal share of `count` values.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Quantiles {
    points: Vec<u64>,
    count: u64,
}

impl Quantiles {
    pub fn is_exact(&self) -> bool {
        self.points.len() as u64 == self.count
    }

    pub fn thinned(&self, most: usize) -> Self {
        let kept = self.points.len().min(most);
        let middle_of = |index: usize| self.points[(2 * index + 1) * self.points.len() / (2 * kept)];
        Self { points: (0..kept).map(middle_of).collect(), count: self.count }
    }

    /// The lower median of all the values that the samples stand for.
    pub fn median_of<'a>(samples: impl IntoIterator<Item = &'a Self>) -> u64 {
        let mut weighted = Vec::new();
        let mut count = 0;
        for sample in samples {
            let weight = sample.count as f64 / sample.points.len() as f64;
            weighted.extend(sample.points.iter().map(|point| (*point, weight)));
            count += sample.count;
        }
        weighted.cold_sort_by_key(|(point, _)| *point);
        let mut passed = 0.0;
        let middle = weighted.iter().find(|(_, weight)| {
            passed += weight;
            2.0 * passed >= count as f64
        });
        middle.map_or(0, |(point, _)| *point)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn quantiles(values: impl Iterator<Item = u64>) -> Quantiles {
        let mut sample = Reservoir::new(4096);
        values.for_each(|value| sample.add(value));
        sample.into_quantiles()
    }

    #[test]
    fn few_values_have_an_exact_median() {
        let samples =
            [quantiles([9, 1, 5].into_iter()).thinned(3), quantiles([2, 7, 8].into_iter()).thinned(50)];
        assert!(samples.iter().all(Quantiles::is_exact));
        assert_eq!(Quantiles::median_of(&samples), 5);
    }

    #[test]
    fn many_values_have_a_close_one() {
        let samples = [quantiles(0..300_000).thinned(64), quantiles(300_000..400_000).thinned(64)];
        assert!(!samples[0].is_exact());
        assert!(Quantiles::median_of(&samples).abs_diff(200_000) < 10_000);
    }
}
