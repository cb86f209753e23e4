//! The parts of a time budget. Each instant of a GPU is compute, transfer, wait, unsplit communication, copy or idle.

use std::ops::{AddAssign, Index, IndexMut};

use serde::{Deserialize, Serialize};

/// An instant belongs to the first of these parts that is going on.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub enum Part {
    Compute,
    /// Communication once its last member has arrived.
    Transfer,
    /// Communication before its last member has arrived.
    Wait,
    /// Communication whose members are not all known.
    Unsplit,
    Copy,
    Idle,
}

impl Part {
    pub const ALL: [Self; 6] =
        [Self::Compute, Self::Transfer, Self::Wait, Self::Unsplit, Self::Copy, Self::Idle];

    pub fn name(self) -> &'static str {
        ["compute", "transfer", "wait", "unsplit", "copy", "idle"][self as usize]
    }
}

/// The nanoseconds of each part.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Parts<T = u64>(pub [T; 6]);

pub type MeanParts = Parts<f64>;

impl<T: Copy + std::iter::Sum> Parts<T> {
    pub fn from_fn(time: impl FnMut(Part) -> T) -> Self {
        Self(Part::ALL.map(time))
    }

    pub fn total(&self) -> T {
        self.0.into_iter().sum()
    }

    pub fn communication(&self) -> T {
        self.sum_of([Part::Transfer, Part::Wait, Part::Unsplit])
    }

    /// The time in which the GPU computes or copies.
    pub fn busy(&self) -> T {
        self.sum_of([Part::Compute, Part::Copy])
    }

    /// The time outside communication, in which no other rank has a visible part.
    pub fn local(&self) -> T {
        self.sum_of([Part::Compute, Part::Copy, Part::Idle])
    }

    fn sum_of<const N: usize>(&self, parts: [Part; N]) -> T {
        parts.into_iter().map(|part| self[part]).sum()
    }
}

impl Parts {
    pub fn over(&self, count: u64) -> MeanParts {
        Parts(self.0.map(|time| time as f64 / count.max(1) as f64))
    }
}

impl MeanParts {
    pub fn rounded(&self) -> Parts {
        Parts(self.0.map(|time| time.round() as u64))
    }
}

impl<T> Index<Part> for Parts<T> {
    type Output = T;

    fn index(&self, part: Part) -> &T {
        &self.0[part as usize]
    }
}

impl<T> IndexMut<Part> for Parts<T> {
    fn index_mut(&mut self, part: Part) -> &mut T {
        &mut self.0[part as usize]
    }
}

impl<T: AddAssign> AddAssign for Parts<T> {
    fn add_assign(&mut self, other: Self) {
        self.0.iter_mut().zip(other.0).for_each(|(sum, time)| *sum += time);
    }
}
