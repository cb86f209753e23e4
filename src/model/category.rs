//! The categories of the trace: the ones in AMD's Perfetto output, and the ones that other profilers add.

pub const HSA_API: &str = "hsa_api";
pub const HIP_API: &str = "hip_api";
pub const HIP_EVENT: &str = "hip_event";
pub const MARKER_API: &str = "marker_api";
/// Marks have a separate category, because AMD's tests expect `marker_api` to count only ranges in OTF2.
pub const MARKER_MARK: &str = "marker_mark";
pub const KERNEL_DISPATCH: &str = "kernel_dispatch";
pub const MEMORY_COPY: &str = "memory_copy";
pub const MEMORY_ALLOCATION: &str = "memory_allocation";
pub const SCRATCH_MEMORY: &str = "scratch_memory";
pub const RCCL_API: &str = "rccl_api";
pub const OPENMP: &str = "openmp";
pub const ROCDECODE_API: &str = "rocdecode_api";
pub const ROCJPEG_API: &str = "rocjpeg_api";
pub const ROCSHMEM_API: &str = "rocshmem_api";
pub const HIPFILE_API: &str = "hipfile_api";
pub const KFD_EVENTS: &str = "kfd_events";
pub const GPU_RANGE: &str = "gpu_range";
pub const GPU_GRAPH: &str = "gpu_graph";
/// Counters that were streamed during a kernel.
pub const SPM: &str = "spm";
pub const NONE: &str = "none";

pub const MPI: &str = "mpi";
pub const SHMEM: &str = "shmem";
pub const USER: &str = "user";
pub const PYTHON: &str = "python";
pub const KOKKOS: &str = "kokkos";
pub const PTHREAD: &str = "pthread";
/// The sizes of messages, which rocprofiler-systems records as samples.
pub const COMM_DATA: &str = "comm_data";
pub const AMD_SMI: &str = "amd_smi";

pub const CUDA_API: &str = "cuda_api";
/// The time that rocmProfileData's tracer takes itself.
pub const RPD_TRACER: &str = "rpd_tracer";

/// PyTorch's operators, the frames of Python functions, and the time that its profiler takes itself.
pub const OPERATOR: &str = "cpu_op";
pub const PYTHON_FUNCTION: &str = "python_function";
pub const PROFILER_OVERHEAD: &str = "overhead";

const ROCM_CATEGORIES: [&str; 18] = [
    HSA_API,
    HIP_API,
    HIP_EVENT,
    MARKER_API,
    MARKER_MARK,
    KERNEL_DISPATCH,
    MEMORY_COPY,
    MEMORY_ALLOCATION,
    SCRATCH_MEMORY,
    RCCL_API,
    OPENMP,
    ROCDECODE_API,
    ROCJPEG_API,
    ROCSHMEM_API,
    HIPFILE_API,
    KFD_EVENTS,
    GPU_RANGE,
    GPU_GRAPH,
];
const NON_ROCM_CATEGORIES: [&str; 19] = [
    NONE,
    SPM,
    MPI,
    SHMEM,
    USER,
    PYTHON,
    KOKKOS,
    PTHREAD,
    COMM_DATA,
    AMD_SMI,
    CUDA_API,
    RPD_TRACER,
    OPERATOR,
    PYTHON_FUNCTION,
    PROFILER_OVERHEAD,
    "cpu_frequency",
    "host",
    "numa",
    "vaapi",
];

pub fn is_of_rocm(category: &str) -> bool {
    ROCM_CATEGORIES.contains(&category)
}

/// Whether any profiler writes this category. A script may name a known category that one capture lacks.
pub fn is_known(named: &str) -> bool {
    let category = current_name(named);
    is_of_rocm(category) || is_sampled_stack(category) || NON_ROCM_CATEGORIES.contains(&category)
}

/// Whether a category that the user named stands for `category`.
pub fn covers(named: &str, category: &str) -> bool {
    current_name(named) == category || (named == MARKER_API && category == MARKER_MARK)
}

/// Translates a category as rocprofiler-systems records it, since scripts may use that spelling.
pub fn current_name(named: &str) -> &str {
    match named {
        "ompt" | "rocm_ompt_api" => OPENMP,
        _ if named.starts_with("rocm_kfd_") => KFD_EVENTS,
        _ => named,
    }
}

/// Sampled call stacks do not nest with traced calls.
pub fn is_sampled_stack(category: &str) -> bool {
    matches!(category, "timer_sampling" | "overflow_sampling")
}

/// The category in the trace of a mark that was recorded with `category`.
pub fn of_mark(category: &str) -> &str {
    if category == MARKER_API { MARKER_MARK } else { category }
}
