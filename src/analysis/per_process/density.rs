//! How the bytes of a process's Perfetto trace would be spread over time, for estimating the size of a cut.

use serde::{Deserialize, Serialize};

use crate::analysis::grid::Grid;
use crate::analysis::units::share;
use crate::model::Interval;

/// These are the rough sizes in a Perfetto trace with short names. `.ci/judges/page.py` checks them against real
/// traces.
pub const PROCESS_BYTES: f64 = 800.0;
const GPU_SPAN_BYTES: u64 = 120;
const HOST_SPAN_BYTES: u64 = 80;
const SAMPLE_BYTES: u64 = 30;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Density {
    grid: Grid,
    /// The bytes of the spans that start in each bucket.
    span_bytes: Vec<u64>,
    /// Samples are taken to be spread evenly.
    sample_bytes_per_nanosecond: f64,
}

impl Density {
    pub fn new(times: Interval, buckets: usize) -> Self {
        let grid = Grid::covering(times, buckets);
        Self { grid, span_bytes: vec![0; grid.buckets], sample_bytes_per_nanosecond: 0.0 }
    }

    #[inline]
    pub fn add_work(&mut self, start: u64, text: Option<&str>) {
        self.add(start, GPU_SPAN_BYTES, text);
    }

    #[inline]
    pub fn add_host_row(&mut self, start: u64, text: Option<&str>) {
        self.add(start, HOST_SPAN_BYTES, text);
    }

    #[inline]
    fn add(&mut self, start: u64, bytes: u64, text: Option<&str>) {
        if let Some(index) = self.grid.index(start) {
            self.span_bytes[index] += bytes + text.map_or(0, str::len) as u64;
        }
    }

    pub fn set_samples(&mut self, count: u64, times: Interval) {
        self.sample_bytes_per_nanosecond = share((count * SAMPLE_BYTES) as f64, times.duration() as f64);
    }

    pub fn bytes_in(&self, times: Interval) -> f64 {
        let bytes = |index: usize| {
            let rate =
                self.span_bytes[index] as f64 / self.grid.width() as f64 + self.sample_bytes_per_nanosecond;
            rate * self.grid.bucket(index).overlap(times) as f64
        };
        self.grid.indexes(times).map(bytes).sum()
    }
}
