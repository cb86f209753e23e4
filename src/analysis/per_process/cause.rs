//! Why a GPU spent some time as it did: the kernel or copy that it ran, or what the host did while it had no work.

use std::hash::{Hash, Hasher};

use serde::{Deserialize, Serialize};

use super::name_totals::TotalId;
use crate::analysis::budget_parts::Part;
use crate::support::id::{Id, id};

id!(
    /// A position among the causes of one GPU, in the order in which they first occurred.
    CauseId
);

/// `N` identifies a name: a `Slot` within one process, and a [`TotalId`] in the job.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Cause<N> {
    pub site: Site<N>,
    /// The outermost range within the step.
    pub phase: Option<N>,
    /// Whether the time is a short gap. A host that cannot launch kernels fast enough leaves many short gaps.
    pub is_short_gap: bool,
    /// Whether the time lies within a step's range. An evaluation or a checkpoint often lies between two steps.
    pub is_in_step: bool,
    /// For a gap, the call in which the host waited for the work before it.
    pub synchronisation: Option<N>,
}

/// Where in the program some time was spent. Findings name sites, and ranks are compared site by site.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Site<N = TotalId> {
    pub part: Part,
    /// The innermost range that the host was in, while the GPU had no work.
    pub range: Option<N>,
    /// The call that the host was in during the gap, or the call that launched a copy. For the compute of a rank
    /// without a GPU, it is the MPI call that follows.
    pub call: Option<N>,
    /// The kernel or copy. For a gap that no range or call explains, it is the work that ended the gap. For the
    /// compute of a rank without a GPU, it is the MPI call before it.
    pub work: Option<N>,
    /// Whether the next work had been launched, so that the host is no cause of the gap.
    pub is_queued: bool,
}

/// A cause is looked up for every kernel and every gap, and a derived hash would be slow with so many fields.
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
    #[inline]
    pub fn new(site: Site<N>, phase: Option<N>, is_in_step: bool) -> Self {
        Self { site, phase, is_short_gap: false, is_in_step, synchronisation: None }
    }

    pub fn renamed<M>(self, name: impl Fn(N) -> M) -> Cause<M> {
        let Site { part, range, call, work, is_queued } = self.site;
        let [range, call, work, phase] = [range, call, work, self.phase].map(|id| id.map(&name));
        Cause {
            site: Site { part, range, call, work, is_queued },
            phase,
            is_short_gap: self.is_short_gap,
            is_in_step: self.is_in_step,
            synchronisation: self.synchronisation.map(&name),
        }
    }
}

/// A cause in the steady steps of one GPU.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct CauseTotal {
    pub id: CauseId,
    pub cause: Cause<TotalId>,
    /// How many steady steps have the cause.
    pub steps: u64,
    /// The mean and the variance of the cause's nanoseconds in a step.
    pub mean: f64,
    pub variance: f64,
    /// How much longer the cause takes in the last step than in the first, along a fitted line.
    pub growth: f64,
    /// How often a kernel ran, and the mean of its start times.
    pub count: u64,
    pub mean_start: u64,
}
