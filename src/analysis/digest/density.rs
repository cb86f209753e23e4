//! How a process's rows are spread over time, for estimating the size of a cut.

use serde::{Deserialize, Serialize};

use crate::analysis::grid::Grid;
use crate::analysis::units::share;
use crate::model::Interval;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Density {
    grid: Grid,
    /// By the bucket in which they start.
    spans: Vec<u32>,
    /// Rows that are no spans, like samples. They are taken to be spread evenly.
    others_per_nanosecond: f64,
}

impl Density {
    pub fn new(times: Interval, buckets: usize) -> Self {
        let grid = Grid::covering(times, buckets);
        Self { grid, spans: vec![0; grid.buckets], others_per_nanosecond: 0.0 }
    }

    #[inline]
    pub fn add_span(&mut self, start: u64) {
        if let Some(index) = self.grid.index(start) {
            self.spans[index] = self.spans[index].saturating_add(1);
        }
    }

    pub fn set_others(&mut self, rows: u64, times: Interval) {
        self.others_per_nanosecond = share(rows as f64, times.duration() as f64);
    }

    pub fn rows_in(&self, times: Interval) -> f64 {
        let rows = |index: usize| {
            let rate = f64::from(self.spans[index]) / self.grid.width() as f64 + self.others_per_nanosecond;
            rate * self.grid.bucket(index).overlap(times) as f64
        };
        self.grid.indexes(times).map(rows).sum()
    }
}
