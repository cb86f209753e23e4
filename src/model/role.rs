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
    /// A scan, or an RCCL kernel whose call was not recorded.
    OtherCollective,
    /// Not code that ran: a mark, a driver event or a projected range.
    Artificial,
}

impl Role {
    pub fn is_collective(self) -> bool {
        matches!(
            self,
            Self::Barrier | Self::OneToAll | Self::AllToOne | Self::AllToAll | Self::OtherCollective
        )
    }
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

/// A library of collective operations. RCCL's are kernels, and MPI's are calls.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub enum Library {
    Rccl,
    Mpi,
}

impl Library {
    pub const ALL: [Self; 2] = [Self::Rccl, Self::Mpi];
}

/// What sets a span apart within its category.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub enum RegionGroup {
    Launch,
    Synchronisation,
    Copy,
    Allocation,
    /// Its calls and its kernels.
    Rccl,
    Mpi,
}

/// `Allreduce` for `MPI_Allreduce` and `PMPI_Allreduce`, also in Fortran's spellings.
pub fn mpi_function(name: &str) -> Option<&str> {
    let (library, function) = name.split_once('_')?;
    let is_mpi = library.eq_ignore_ascii_case("mpi") || library.eq_ignore_ascii_case("pmpi");
    is_mpi.then(|| function.trim_end_matches('_'))
}

/// The role of a function of RCCL or MPI that communicates. One that only starts a collective has none.
pub fn role_of_communication(name: &str) -> Option<Role> {
    let function = name.strip_prefix("nccl").or_else(|| mpi_function(name))?;
    Some(match function.to_ascii_lowercase().replace('_', "").as_str() {
        "send" | "recv" | "isend" | "irecv" | "ssend" | "issend" | "bsend" | "ibsend" | "rsend"
        | "irsend" | "sendrecv" | "sendrecvreplace" | "mrecv" | "imrecv" => Role::PointToPoint,
        "barrier" => Role::Barrier,
        "broadcast" | "bcast" | "scatter" | "scatterv" => Role::OneToAll,
        "reduce" | "gather" | "gatherv" => Role::AllToOne,
        "allreduce" | "allreducewithbias" | "allgather" | "allgatherv" | "reducescatter"
        | "reducescatterblock" | "alltoall" | "alltoallv" | "alltoallw" => Role::AllToAll,
        "scan" | "exscan" => Role::OtherCollective,
        _ => return None,
    })
}
