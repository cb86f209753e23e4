//! What the matching is given, and what it gives back.

use serde::{Deserialize, Serialize};

pub use crate::model::Library;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Pattern {
    Barrier,
    AllToAll,
    OneToAll,
    AllToOne,
    PointToPoint,
}

/// An RCCL kernel or a blocking MPI collective call, in its host's recorded nanoseconds.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Operation {
    pub start: u64,
    pub end: u64,
    pub library: Library,
    /// Equal for operations on one GPU stream or queue, or on one thread for MPI. Only comparable within a
    /// participant.
    pub channel: u64,
    /// What it does, if known.
    pub pattern: Option<Pattern>,
}

impl Operation {
    /// Whether some members may leave before others have come, as the root of a broadcast may.
    pub(super) fn may_end_early(&self) -> bool {
        matches!(self.pattern, Some(Pattern::OneToAll | Pattern::AllToOne | Pattern::PointToPoint))
    }
}

/// One process.
#[derive(Clone, Copy)]
pub struct Participant<'a> {
    pub host: usize,
    /// In order of start. May be empty.
    pub operations: &'a [Operation],
}

/// Puts one host's times on the common axis.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct HostFit {
    /// The recorded time at which the shift is `shift_ns`.
    pub origin: u64,
    pub shift_ns: i64,
    pub drift_ppm: f64,
    /// The root mean square of how far this host's ends lie from the other hosts' after the fit.
    pub residual_ns: u64,
    /// How many collectives it shares with other hosts.
    pub matched: u64,
}

impl HostFit {
    pub fn aligned(&self, time: u64) -> i128 {
        let elapsed = i128::from(time) - i128::from(self.origin);
        let drifted = (elapsed as f64 * self.drift_ppm * 1e-6).round() as i64;
        i128::from(time) + i128::from(self.shift_ns) + i128::from(drifted)
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Collective {
    /// A participant and one of its operations, in order of participant. There are at least two, and none
    /// ends before another starts.
    pub members: Vec<(usize, usize)>,
}
