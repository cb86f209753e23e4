//! How fast a process's kernels ran in each slice of its time, for comparing ranks that have no steps.

use serde::{Deserialize, Serialize};

use super::totals::{Slot, Totals};
use crate::analysis::grid::Grid;
use crate::model::Interval;
use crate::support::id::Id;

const SLICES: usize = 64;
/// Slices take memory for each name, so only this many names have them.
const MOST_NAMES: usize = 4096;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Pace {
    pub grid: Grid,
    pub slices: Vec<Slice>,
}

/// Nanoseconds. A kernel belongs to the slice in which it starts.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct Slice {
    /// What its compute kernels took.
    pub actual: f32,
    /// What they would have taken, each at the mean of its name in this process.
    pub expected: f32,
    in_mpi: f32,
}

impl Pace {
    /// About how many nanoseconds of `times` the host was in MPI.
    pub fn in_mpi(&self, times: Interval) -> f64 {
        let part = |index: usize| self.grid.bucket(index).overlap(times) as f64 / self.grid.width() as f64;
        self.grid.indexes(times).map(|index| f64::from(self.slices[index].in_mpi) * part(index)).sum()
    }
}

pub struct PaceMeter {
    grid: Grid,
    actual: Vec<u128>,
    in_mpi: Vec<u64>,
    launches_by_slot: Vec<Option<Box<[u64; SLICES]>>>,
    names: usize,
}

impl PaceMeter {
    pub fn new(times: Interval) -> Self {
        let grid = Grid::covering(times, SLICES);
        Self {
            grid,
            actual: vec![0; grid.buckets],
            in_mpi: vec![0; grid.buckets],
            launches_by_slot: Vec::new(),
            names: 0,
        }
    }

    #[inline]
    pub fn add_kernel(&mut self, slot: Slot, times: Interval) {
        let Some(slice) = self.grid.index(times.start) else { return };
        if slot.index() >= self.launches_by_slot.len() {
            self.launches_by_slot.resize(slot.index() + 1, None);
        }
        let launches = &mut self.launches_by_slot[slot.index()];
        if launches.is_none() && self.names < MOST_NAMES {
            *launches = Some(Box::new([0; SLICES]));
            self.names += 1;
        }
        let Some(launches) = launches else { return };
        launches[slice] += 1;
        self.actual[slice] += u128::from(times.duration());
    }

    pub fn add_mpi_call(&mut self, times: Interval) {
        self.grid.spread(times, &mut self.in_mpi);
    }

    pub fn finish(self, totals: &Totals) -> Pace {
        let slice = |index: usize| {
            // In integers, so that the order of the slots makes no difference.
            let expected = self.launches_by_slot.iter().enumerate().filter_map(|(slot, launches)| {
                let durations = totals.sum(Slot::from_index(slot)).durations;
                Some(u128::from(launches.as_ref()?[index]) * durations.total / u128::from(durations.count))
            });
            Slice {
                actual: self.actual[index] as f32,
                expected: expected.sum::<u128>() as f32,
                // Several threads may be in MPI at once.
                in_mpi: self.in_mpi[index].min(self.grid.width()) as f32,
            }
        };
        Pace { grid: self.grid, slices: (0..self.grid.buckets).map(slice).collect() }
    }
}
