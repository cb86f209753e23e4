//! The part that a span plays, by which viewers colour it.

use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub enum Role {
    Function,
    ApiCall,
    UserCode,
    Transfer,
    Allocate,
    Deallocate,
    FileIo,
    PointToPoint,
    Barrier,
    OneToAll,
    AllToOne,
    AllToAll,
    /// A scan, or a kernel that communicates and whose call was not recorded.
    OtherCollective,
    /// The span is no code that ran, but a mark, a driver event or a projected range.
    Artificial,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub enum Paradigm {
    Hip,
    Cuda,
    User,
    OpenMp,
    Mpi,
    Pthread,
    Shmem,
    Kokkos,
    Sampling,
    Other,
}

/// What sets a span apart within its category.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub enum RegionGroup {
    Launch,
    Synchronisation,
    Copy,
    Allocation,
    /// RCCL's calls, and all kernels that communicate.
    Rccl,
    Mpi,
}

/// What keeps a GPU busy.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Activity {
    Compute,
    Communication,
    Copy,
}

pub fn launches_graph(call: &str) -> bool {
    ["hipGraphLaunch", "cudaGraphLaunch", "cuGraphLaunch"].iter().any(|name| call.starts_with(name))
}
