//! Our words in those of OTF2 3.0.

use otf2_sys as sys;

use crate::model::{Paradigm, RegionGroup, Role, ValueMode, mpi_function};

/// OTF2 3.0 has no role for a kernel.
pub fn role(role: Role) -> sys::OTF2_RegionRole_enum {
    match role {
        Role::Function => sys::OTF2_REGION_ROLE_FUNCTION,
        Role::ApiCall => sys::OTF2_REGION_ROLE_WRAPPER,
        Role::UserCode => sys::OTF2_REGION_ROLE_CODE,
        Role::Transfer => sys::OTF2_REGION_ROLE_DATA_TRANSFER,
        Role::Allocate => sys::OTF2_REGION_ROLE_ALLOCATE,
        Role::Deallocate => sys::OTF2_REGION_ROLE_DEALLOCATE,
        Role::FileIo => sys::OTF2_REGION_ROLE_FILE_IO,
        Role::PointToPoint => sys::OTF2_REGION_ROLE_POINT2POINT,
        Role::Barrier => sys::OTF2_REGION_ROLE_BARRIER,
        Role::OneToAll => sys::OTF2_REGION_ROLE_COLL_ONE2ALL,
        Role::AllToOne => sys::OTF2_REGION_ROLE_COLL_ALL2ONE,
        Role::AllToAll => sys::OTF2_REGION_ROLE_COLL_ALL2ALL,
        Role::OtherCollective => sys::OTF2_REGION_ROLE_COLL_OTHER,
        Role::Artificial => sys::OTF2_REGION_ROLE_ARTIFICIAL,
    }
}

pub fn paradigm(paradigm: Paradigm) -> sys::OTF2_Paradigm_enum {
    match paradigm {
        Paradigm::Hip => sys::OTF2_PARADIGM_HIP,
        Paradigm::User => sys::OTF2_PARADIGM_USER,
        Paradigm::OpenMp => sys::OTF2_PARADIGM_OPENMP,
        Paradigm::Mpi => sys::OTF2_PARADIGM_MPI,
        Paradigm::Pthread => sys::OTF2_PARADIGM_PTHREAD,
        Paradigm::Shmem => sys::OTF2_PARADIGM_SHMEM,
        Paradigm::Kokkos => sys::OTF2_PARADIGM_KOKKOS,
        Paradigm::Sampling => sys::OTF2_PARADIGM_SAMPLING,
        Paradigm::Other => sys::OTF2_PARADIGM_NONE,
    }
}

/// What OTF2 says of a paradigm that is a way of running in parallel.
pub struct ParallelParadigm {
    pub name: &'static str,
    pub class: sys::OTF2_ParadigmClass_enum,
    pub is_rma_only: bool,
}

pub fn parallel_paradigm(paradigm: Paradigm) -> Option<ParallelParadigm> {
    let (name, class, is_rma_only) = match paradigm {
        Paradigm::Hip => ("HIP", sys::OTF2_PARADIGM_CLASS_ACCELERATOR, true),
        Paradigm::Kokkos => ("Kokkos", sys::OTF2_PARADIGM_CLASS_ACCELERATOR, true),
        Paradigm::Shmem => ("SHMEM", sys::OTF2_PARADIGM_CLASS_PROCESS, true),
        Paradigm::Mpi => ("MPI", sys::OTF2_PARADIGM_CLASS_PROCESS, false),
        Paradigm::OpenMp => ("OpenMP", sys::OTF2_PARADIGM_CLASS_THREAD_FORK_JOIN, false),
        Paradigm::Pthread => ("Pthread", sys::OTF2_PARADIGM_CLASS_THREAD_CREATE_WAIT, false),
        Paradigm::User | Paradigm::Sampling | Paradigm::Other => return None,
    };
    Some(ParallelParadigm { name, class, is_rma_only })
}

/// Score-P's names, where it has such a group.
pub fn region_group(purpose: RegionGroup) -> &'static str {
    match purpose {
        RegionGroup::Launch => "HIP_LAUNCH",
        RegionGroup::Synchronisation => "HIP_SYNC",
        RegionGroup::Copy => "HIP_MEMCPY",
        RegionGroup::Allocation => "HIP_MALLOC",
        RegionGroup::Rccl => "RCCL",
        RegionGroup::Mpi => "MPI",
    }
}

pub fn metric_mode(value_mode: ValueMode) -> sys::OTF2_MetricMode_enum {
    match value_mode {
        ValueMode::Point => sys::OTF2_METRIC_ABSOLUTE_POINT,
        ValueMode::Step => sys::OTF2_METRIC_ABSOLUTE_NEXT,
        ValueMode::Total => sys::OTF2_METRIC_ACCUMULATED_POINT,
        ValueMode::Change => sys::OTF2_METRIC_RELATIVE_POINT,
    }
}

/// The operation of a function of RCCL or MPI. OTF2 has no unknown operation, so any other name gives a
/// barrier: that its members ended together is all that we know of it.
pub fn collective_operation(name: &str) -> sys::OTF2_CollectiveOp_enum {
    let function = name.strip_prefix("nccl").or_else(|| mpi_function(name)).unwrap_or_default();
    match function.to_ascii_lowercase().replace('_', "").as_str() {
        "broadcast" | "bcast" => sys::OTF2_COLLECTIVE_OP_BCAST,
        "gather" => sys::OTF2_COLLECTIVE_OP_GATHER,
        "gatherv" => sys::OTF2_COLLECTIVE_OP_GATHERV,
        "scatter" => sys::OTF2_COLLECTIVE_OP_SCATTER,
        "scatterv" => sys::OTF2_COLLECTIVE_OP_SCATTERV,
        "allgather" => sys::OTF2_COLLECTIVE_OP_ALLGATHER,
        "allgatherv" => sys::OTF2_COLLECTIVE_OP_ALLGATHERV,
        "alltoall" => sys::OTF2_COLLECTIVE_OP_ALLTOALL,
        "alltoallv" => sys::OTF2_COLLECTIVE_OP_ALLTOALLV,
        "alltoallw" => sys::OTF2_COLLECTIVE_OP_ALLTOALLW,
        "allreduce" | "allreducewithbias" => sys::OTF2_COLLECTIVE_OP_ALLREDUCE,
        "reduce" => sys::OTF2_COLLECTIVE_OP_REDUCE,
        "reducescatter" => sys::OTF2_COLLECTIVE_OP_REDUCE_SCATTER,
        "reducescatterblock" => sys::OTF2_COLLECTIVE_OP_REDUCE_SCATTER_BLOCK,
        "scan" => sys::OTF2_COLLECTIVE_OP_SCAN,
        "exscan" => sys::OTF2_COLLECTIVE_OP_EXSCAN,
        _ => sys::OTF2_COLLECTIVE_OP_BARRIER,
    }
}
