//! Some of OTF2's enumerations, as far as version 3.0 has them.

use otf2_sys::*;

macro_rules! enumeration {
    ($name:ident { $($variant:ident = $code:ident,)* }) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        #[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
        #[repr(u8)]
        #[non_exhaustive]
        pub enum $name { $($variant = $code as u8,)* }
    };
}

enumeration!(RegionRole {
    Function = OTF2_REGION_ROLE_FUNCTION,
    Wrapper = OTF2_REGION_ROLE_WRAPPER,
    Code = OTF2_REGION_ROLE_CODE,
    DataTransfer = OTF2_REGION_ROLE_DATA_TRANSFER,
    Allocate = OTF2_REGION_ROLE_ALLOCATE,
    Deallocate = OTF2_REGION_ROLE_DEALLOCATE,
    FileIo = OTF2_REGION_ROLE_FILE_IO,
    PointToPoint = OTF2_REGION_ROLE_POINT2POINT,
    Barrier = OTF2_REGION_ROLE_BARRIER,
    OneToAll = OTF2_REGION_ROLE_COLL_ONE2ALL,
    AllToOne = OTF2_REGION_ROLE_COLL_ALL2ONE,
    AllToAll = OTF2_REGION_ROLE_COLL_ALL2ALL,
    OtherCollective = OTF2_REGION_ROLE_COLL_OTHER,
    Artificial = OTF2_REGION_ROLE_ARTIFICIAL,
});

enumeration!(Paradigm {
    Unknown = OTF2_PARADIGM_UNKNOWN,
    None = OTF2_PARADIGM_NONE,
    User = OTF2_PARADIGM_USER,
    Sampling = OTF2_PARADIGM_SAMPLING,
    Mpi = OTF2_PARADIGM_MPI,
    Shmem = OTF2_PARADIGM_SHMEM,
    OpenMp = OTF2_PARADIGM_OPENMP,
    Pthread = OTF2_PARADIGM_PTHREAD,
    Hip = OTF2_PARADIGM_HIP,
    Cuda = OTF2_PARADIGM_CUDA,
    Kokkos = OTF2_PARADIGM_KOKKOS,
});

enumeration!(ParadigmClass {
    Process = OTF2_PARADIGM_CLASS_PROCESS,
    ThreadForkJoin = OTF2_PARADIGM_CLASS_THREAD_FORK_JOIN,
    ThreadCreateWait = OTF2_PARADIGM_CLASS_THREAD_CREATE_WAIT,
    Accelerator = OTF2_PARADIGM_CLASS_ACCELERATOR,
});

enumeration!(Domain {
    Machine = OTF2_SYSTEM_TREE_DOMAIN_MACHINE,
    SharedMemory = OTF2_SYSTEM_TREE_DOMAIN_SHARED_MEMORY,
    AcceleratorDevice = OTF2_SYSTEM_TREE_DOMAIN_ACCELERATOR_DEVICE,
});

enumeration!(LocationGroupType {
    Process = OTF2_LOCATION_GROUP_TYPE_PROCESS,
    Accelerator = OTF2_LOCATION_GROUP_TYPE_ACCELERATOR,
});

enumeration!(LocationType {
    CpuThread = OTF2_LOCATION_TYPE_CPU_THREAD,
    AcceleratorStream = OTF2_LOCATION_TYPE_ACCELERATOR_STREAM,
    Metric = OTF2_LOCATION_TYPE_METRIC,
});

enumeration!(GroupType {
    Regions = OTF2_GROUP_TYPE_REGIONS,
    CommLocations = OTF2_GROUP_TYPE_COMM_LOCATIONS,
    CommGroup = OTF2_GROUP_TYPE_COMM_GROUP,
});

enumeration!(MetricMode {
    AbsolutePoint = OTF2_METRIC_ABSOLUTE_POINT,
    AbsoluteNext = OTF2_METRIC_ABSOLUTE_NEXT,
    AccumulatedPoint = OTF2_METRIC_ACCUMULATED_POINT,
    RelativePoint = OTF2_METRIC_RELATIVE_POINT,
});

enumeration!(Base {
    Binary = OTF2_BASE_BINARY,
    Decimal = OTF2_BASE_DECIMAL,
});

enumeration!(MappingType {
    String = OTF2_MAPPING_STRING,
    Region = OTF2_MAPPING_REGION,
    Attribute = OTF2_MAPPING_ATTRIBUTE,
    Metric = OTF2_MAPPING_METRIC,
    Comm = OTF2_MAPPING_COMM,
    RmaWin = OTF2_MAPPING_RMA_WIN,
});

enumeration!(CollectiveOp {
    Barrier = OTF2_COLLECTIVE_OP_BARRIER,
    Bcast = OTF2_COLLECTIVE_OP_BCAST,
    Gather = OTF2_COLLECTIVE_OP_GATHER,
    Gatherv = OTF2_COLLECTIVE_OP_GATHERV,
    Scatter = OTF2_COLLECTIVE_OP_SCATTER,
    Scatterv = OTF2_COLLECTIVE_OP_SCATTERV,
    Allgather = OTF2_COLLECTIVE_OP_ALLGATHER,
    Allgatherv = OTF2_COLLECTIVE_OP_ALLGATHERV,
    Alltoall = OTF2_COLLECTIVE_OP_ALLTOALL,
    Alltoallv = OTF2_COLLECTIVE_OP_ALLTOALLV,
    Alltoallw = OTF2_COLLECTIVE_OP_ALLTOALLW,
    Allreduce = OTF2_COLLECTIVE_OP_ALLREDUCE,
    Reduce = OTF2_COLLECTIVE_OP_REDUCE,
    ReduceScatter = OTF2_COLLECTIVE_OP_REDUCE_SCATTER,
    ReduceScatterBlock = OTF2_COLLECTIVE_OP_REDUCE_SCATTER_BLOCK,
    Scan = OTF2_COLLECTIVE_OP_SCAN,
    Exscan = OTF2_COLLECTIVE_OP_EXSCAN,
    CreateHandle = OTF2_COLLECTIVE_OP_CREATE_HANDLE,
});
