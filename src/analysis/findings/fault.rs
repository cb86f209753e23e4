//! What has been decided about a loss of time, before it is put into words. Times are nanoseconds in a steady step.

use crate::analysis::analysed_process::GpuIndex;
use crate::analysis::budget_parts::Part;
use crate::analysis::per_process::{Site, TotalId};
use crate::analysis::suggested_commands::Cut;

pub struct Fault {
    pub what: What,
    pub cost: Cost,
    pub timing: Timing,
    /// The step from which it holds, and the step that its cut is around.
    pub since: Option<String>,
    pub range: Option<String>,
    pub cut: Cut,
}

#[derive(Clone, Copy)]
pub struct Cost {
    pub time: f64,
    /// The length of the step that it is part of. If there are no steps, this is the whole run.
    pub step: f64,
    pub has_steps: bool,
}

/// In which steps a loss happens.
#[derive(Clone, Debug, PartialEq)]
pub enum Timing {
    Always,
    /// It begins at this position among the steady steps, and costs `time` in each from then on.
    Since {
        steady: usize,
        time: f64,
    },
    Periodic {
        period: u64,
        time: f64,
    },
    Sometimes {
        count: usize,
        of: usize,
        time: f64,
    },
}

pub enum What {
    Straggler(Straggler),
    /// The ranks wait for whichever has most to do in a step.
    Imbalance(Imbalance),
    /// The ranks would wait even if they had equal work and an instant network.
    Order {
        sites: Sites,
        is_for_receivers: bool,
    },
    /// The ranks wait for others that are not selected, or are incomplete.
    Absent {
        sites: Sites,
    },
    /// `slowest` are the GPUs that it takes much longer for, if there are any.
    Transfer {
        sites: Sites,
        slowest: Vec<GpuIndex>,
    },
    /// Messages take far longer than their size explains, although both sides are ready. The figures are the mean message's.
    Stalled {
        sites: Sites,
        time: f64,
        bytes: f64,
    },
    /// Communication that may be waiting or transfer.
    Unsplit {
        sites: Sites,
        slowest: Vec<GpuIndex>,
        is_unlogged_mpi: bool,
    },
    Copies {
        sites: Sites,
    },
    Gaps(Gaps),
    Trend(Trend),
    StartUp {
        gpu: GpuIndex,
        wait: f64,
    },
}

/// The sites that are worth naming with their times, the longest first.
pub type Sites = Vec<(Site, f64)>;

pub struct Straggler {
    /// The worst comes first.
    pub culprits: Vec<GpuIndex>,
    pub waiting: Vec<GpuIndex>,
    pub manner: Manner,
    /// The largest comes first. For a fault that only some steps have, these are the times in those steps.
    pub excesses: Vec<Excess>,
    /// By which share its kernels take longer than its peers', if the excess is in kernels.
    pub kernels_longer: Option<f64>,
    /// The share of the others' waiting that leads back to the culprits. It is `None` if the waiting was not recorded,
    /// and then the cost is an estimate.
    pub traced: Option<f64>,
    /// A culprit that computes much longer than the other culprits, and by how much.
    pub worst: Option<(GpuIndex, f64)>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Manner {
    /// Its main kernels all take longer, or it has only one.
    SlowerThroughout,
    /// It has more of some work, and as much as its peers of the rest.
    MoreWork,
    /// It has work that its peers lack.
    OwnWork,
    /// It has another role than those that wait for it, and is busier.
    Bottleneck,
    Copies,
    LateHost,
}

#[derive(Clone, Copy)]
pub struct Excess {
    pub site: Site,
    pub time: f64,
    /// The median time of its peers.
    pub usual: f64,
}

pub struct Imbalance {
    /// The site in which the GPUs differ most within a step.
    pub site: Option<Site>,
    /// The GPUs with the most and the least time there on average, if their difference explains much of the cost.
    pub extremes: Option<[(GpuIndex, f64); 2]>,
    pub is_estimate: bool,
}

pub struct Gaps {
    /// The range that holds them all.
    pub range: Option<TotalId>,
    pub sites: Sites,
    pub are_short: bool,
    /// The call that most of them follow, in which the host waits for the GPU, and how often a step makes it.
    pub synchronisation: Option<(TotalId, f64)>,
    /// Whether they are where an MPI job would be in its calls, which were not recorded.
    pub may_be_mpi: bool,
}

pub struct Trend {
    pub before: f64,
    pub after: f64,
    pub is_gradual: bool,
    /// Whether the times are those of the kernels and copies, and not of the whole step.
    pub is_of_work: bool,
    pub part: Part,
    pub site: Option<Site>,
}
