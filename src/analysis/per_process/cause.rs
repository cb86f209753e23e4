//! Why a GPU spent some time as it did.

use std::hash::{Hash, Hasher};

use serde::{Deserialize, Serialize};

use super::name_totals::TotalId;
use crate::analysis::budget_parts::Part;
use crate::support::id::Id;

/// `N` is the type of its names.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Cause<N> {
    pub site: Site<N>,
    /// The outermost range within the step.
    pub phase: Option<N>,
    /// Whether it is one of the gaps that a host leaves which merely cannot keep up.
    pub is_short_gap: bool,
    /// Whether a step's range holds it. An evaluation or a checkpoint often lies between two.
    pub is_in_step: bool,
}

/// What a finding can name, and what ranks are compared by.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Site<N = TotalId> {
    pub part: Part,
    /// The innermost range that the host was in, while the GPU had no work.
    pub range: Option<N>,
    /// The call that the host was in then, or that launched a copy.
    pub call: Option<N>,
    /// The kernel or copy. For a gap that no range within the step explains, the one that ended it.
    pub work: Option<N>,
    /// Whether the next work had been launched, so that the host is no cause of the gap.
    pub is_queued: bool,
}

/// One is looked up for every kernel and every gap, and a derived hash takes its fields one by one.
impl<N: Id> Hash for Cause<N> {
    #[inline]
    fn hash<H: Hasher>(&self, state: &mut H) {
        let Site { part, range, call, work, .. } = self.site;
        let names =
            [range, call, work, self.phase].map(|name| name.map_or(0, |name| name.index() as u128 + 1));
        state.write_u128(names.into_iter().fold(part as u128, |all, name| all << 31 ^ name));
    }
}

impl<N> Site<N> {
    pub fn of_work(part: Part, work: Option<N>) -> Self {
        Self { part, range: None, call: None, work, is_queued: false }
    }
}

impl<N> Cause<N> {
    pub fn renamed<M>(self, name: impl Fn(N) -> M) -> Cause<M> {
        let Site { part, range, call, work, is_queued } = self.site;
        let [range, call, work, phase] = [range, call, work, self.phase].map(|own| own.map(&name));
        Cause {
            site: Site { part, range, call, work, is_queued },
            phase,
            is_short_gap: self.is_short_gap,
            is_in_step: self.is_in_step,
        }
    }
}

/// A cause in the steady steps of one GPU.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct CauseTotal {
    pub cause: Cause<TotalId>,
    /// Of its nanoseconds in a step.
    pub mean: f64,
    pub variance: f64,
    /// How much more it takes in the last step than in the first, along a straight line.
    pub growth: f64,
    /// For a kernel, how often it ran, and the mean of its starts.
    pub count: u64,
    pub mean_start: u64,
}
