//! What a first look at one process must answer, and so what it must read.

use serde::{Deserialize, Serialize};

use crate::model::naming::{Pick, RangeName, is_rccl_kernel};
use crate::model::{mpi_function, role_of_communication};
use crate::read::{Choice, Wanted};

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Questions {
    /// The times of the first and the last event.
    pub extent: bool,
    /// All that `--list` shows.
    pub contents: bool,
    pub kernel_names: bool,
    pub landmarks: Vec<Landmark>,
    /// RCCL's kernels and MPI's blocking collectives.
    pub operations: bool,
    /// What each of those kernels does, from its call.
    pub patterns: bool,
    /// The first call of each of RCCL's collectives.
    pub rccl_calls: bool,
}

/// A range or mark that the user named.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Landmark {
    pub typed: String,
    pub purpose: Motive,
}

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
pub enum Motive {
    /// For this, a call of that name will do too.
    Alignment,
    Bound,
    Range,
}

impl Landmark {
    /// Whether the answer depends on the work that it caused.
    fn needs_work(&self) -> bool {
        self.purpose == Motive::Range
            || RangeName::interpretations(&self.typed).iter().any(|name| name.pick == Pick::Slowest)
    }
}

impl Questions {
    pub fn is_empty(&self) -> bool {
        *self == Self::default()
    }

    pub(super) fn credits_ranges(&self) -> bool {
        self.landmarks.iter().any(Landmark::needs_work)
    }

    fn named(&self, is_chosen: fn(&str) -> bool) -> Choice {
        if self.extent { Choice::All } else { Choice::Named(is_chosen) }
    }

    pub(super) fn wanted(&self) -> Wanted {
        let is_about_all_rows = self.contents || self.credits_ranges();
        let meaning = self.contents || self.patterns || !self.landmarks.is_empty();
        let otherwise = if self.extent { Choice::Outermost } else { Choice::Nothing };
        Wanted {
            kernels: match () {
                () if is_about_all_rows || self.kernel_names => Choice::All,
                () if self.operations => self.named(is_rccl_kernel),
                () => otherwise,
            },
            regions: match () {
                () if is_about_all_rows || meaning => Choice::All,
                () if self.rccl_calls => self.named(is_collective),
                () if self.operations => self.named(is_mpi_collective),
                () => otherwise,
            },
            // Marks are among them.
            other_rows: is_about_all_rows || self.extent || !self.landmarks.is_empty(),
            meaning,
            details: false,
            arguments: false,
            kernel_range_texts: false,
            pedigrees: false,
        }
    }
}

fn is_collective(name: &str) -> bool {
    role_of_communication(name).is_some_and(|role| role.is_collective())
}

fn is_mpi_collective(name: &str) -> bool {
    mpi_function(name).is_some() && is_collective(name)
}
