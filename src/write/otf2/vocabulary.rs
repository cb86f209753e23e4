//! Translates our roles, paradigms and operations into those of OTF2 3.0.

use otf2_writer as otf2;

use crate::model::{CollectiveKind, OperationKind, Paradigm, RegionGroup, Role, ValueMode};

/// OTF2 3.0 has no role for a kernel.
pub fn role(role: Role) -> otf2::RegionRole {
    match role {
        Role::Function => otf2::RegionRole::Function,
        Role::ApiCall => otf2::RegionRole::Wrapper,
        Role::UserCode => otf2::RegionRole::Code,
        Role::Transfer => otf2::RegionRole::DataTransfer,
        Role::Allocate => otf2::RegionRole::Allocate,
        Role::Deallocate => otf2::RegionRole::Deallocate,
        Role::FileIo => otf2::RegionRole::FileIo,
        Role::PointToPoint => otf2::RegionRole::PointToPoint,
        Role::Barrier => otf2::RegionRole::Barrier,
        Role::OneToAll => otf2::RegionRole::OneToAll,
        Role::AllToOne => otf2::RegionRole::AllToOne,
        Role::AllToAll => otf2::RegionRole::AllToAll,
        Role::OtherCollective => otf2::RegionRole::OtherCollective,
        Role::Artificial => otf2::RegionRole::Artificial,
    }
}

pub fn paradigm(paradigm: Paradigm) -> otf2::Paradigm {
    match paradigm {
        Paradigm::Hip => otf2::Paradigm::Hip,
        Paradigm::Cuda => otf2::Paradigm::Cuda,
        Paradigm::User => otf2::Paradigm::User,
        Paradigm::OpenMp => otf2::Paradigm::OpenMp,
        Paradigm::Mpi => otf2::Paradigm::Mpi,
        Paradigm::Pthread => otf2::Paradigm::Pthread,
        Paradigm::Shmem => otf2::Paradigm::Shmem,
        Paradigm::Kokkos => otf2::Paradigm::Kokkos,
        Paradigm::Sampling => otf2::Paradigm::Sampling,
        Paradigm::Other => otf2::Paradigm::None,
    }
}

/// What OTF2 says of a paradigm that is a way of running in parallel.
pub struct ParallelParadigm {
    pub name: &'static str,
    pub class: otf2::ParadigmClass,
    pub is_rma_only: bool,
}

pub fn parallel_paradigm(paradigm: Paradigm) -> Option<ParallelParadigm> {
    let (name, class, is_rma_only) = match paradigm {
        Paradigm::Hip => ("HIP", otf2::ParadigmClass::Accelerator, true),
        Paradigm::Cuda => ("CUDA", otf2::ParadigmClass::Accelerator, true),
        Paradigm::Kokkos => ("Kokkos", otf2::ParadigmClass::Accelerator, true),
        Paradigm::Shmem => ("SHMEM", otf2::ParadigmClass::Process, true),
        Paradigm::Mpi => ("MPI", otf2::ParadigmClass::Process, false),
        Paradigm::OpenMp => ("OpenMP", otf2::ParadigmClass::ThreadForkJoin, false),
        Paradigm::Pthread => ("Pthread", otf2::ParadigmClass::ThreadCreateWait, false),
        Paradigm::User | Paradigm::Sampling | Paradigm::Other => return None,
    };
    Some(ParallelParadigm { name, class, is_rma_only })
}

/// The names are Score-P's, where Score-P has such a group.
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

pub fn metric_mode(value_mode: ValueMode) -> otf2::MetricMode {
    match value_mode {
        ValueMode::Point => otf2::MetricMode::AbsolutePoint,
        ValueMode::Step => otf2::MetricMode::AbsoluteNext,
        ValueMode::Total => otf2::MetricMode::AccumulatedPoint,
        ValueMode::Change => otf2::MetricMode::RelativePoint,
    }
}

/// OTF2 has no operations among neighbours, so those get the one that they resemble.
pub fn recorded_operation(kind: CollectiveKind) -> Option<otf2::CollectiveOp> {
    match kind {
        CollectiveKind::Ordinary(kind) | CollectiveKind::AmongNeighbours(kind) => collective_operation(kind),
        CollectiveKind::MakeCommunicator => Some(otf2::CollectiveOp::CreateHandle),
    }
}

/// Returns `None` for sends and receives.
pub fn collective_operation(kind: OperationKind) -> Option<otf2::CollectiveOp> {
    use otf2::CollectiveOp as Op;
    Some(match kind {
        OperationKind::Send | OperationKind::Receive | OperationKind::SendAndReceive => return None,
        OperationKind::Barrier => Op::Barrier,
        OperationKind::Broadcast => Op::Bcast,
        OperationKind::Scatter => Op::Scatter,
        OperationKind::ScatterV => Op::Scatterv,
        OperationKind::Gather => Op::Gather,
        OperationKind::GatherV => Op::Gatherv,
        OperationKind::Reduce => Op::Reduce,
        OperationKind::Scan => Op::Scan,
        OperationKind::ExclusiveScan => Op::Exscan,
        OperationKind::AllReduce => Op::Allreduce,
        OperationKind::AllGather => Op::Allgather,
        OperationKind::AllGatherV => Op::Allgatherv,
        OperationKind::AllToAll => Op::Alltoall,
        OperationKind::AllToAllV => Op::Alltoallv,
        OperationKind::AllToAllW => Op::Alltoallw,
        OperationKind::ReduceScatter => Op::ReduceScatter,
        OperationKind::ReduceScatterBlock => Op::ReduceScatterBlock,
    })
}
