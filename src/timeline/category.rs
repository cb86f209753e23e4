//! The categories of the trace, which are those of AMD's Perfetto output.

pub const HIP_API: &str = "hip_api";
pub const HIP_EVENT: &str = "hip_event";
pub const MARKER_API: &str = "marker_api";
/// Apart from `marker_api` because AMD's tests expect that to count ranges alone in OTF2.
pub const MARKER_MARK: &str = "marker_mark";
pub const KERNEL_DISPATCH: &str = "kernel_dispatch";
pub const MEMORY_COPY: &str = "memory_copy";
pub const MEMORY_ALLOCATION: &str = "memory_allocation";
pub const RCCL_API: &str = "rccl_api";
pub const OPENMP: &str = "openmp";
pub const ROCSHMEM_API: &str = "rocshmem_api";
pub const HIPFILE_API: &str = "hipfile_api";
pub const KFD_EVENTS: &str = "kfd_events";
pub const GPU_RANGE: &str = "gpu_range";
/// Counters that were streamed during a kernel.
pub const SPM: &str = "spm";
pub const NONE: &str = "none";

/// Each category of the trace, with the names that rocprofv3 records for it.
const RECORDED_AS: &[(&str, &[&str])] = &[
    ("hsa_api", &["HSA_CORE_API", "HSA_AMD_EXT_API", "HSA_IMAGE_EXT_API", "HSA_FINALIZE_EXT_API"]),
    (HIP_API, &["HIP_RUNTIME_API", "HIP_COMPILER_API", "HIP_STREAM", "HIP_GRAPH"]),
    (HIP_EVENT, &["HIP_EVENT"]),
    (MARKER_API, &["MARKER_CORE_API", "MARKER_CORE_RANGE_API", "MARKER_CONTROL_API", "MARKER_NAME_API"]),
    (KERNEL_DISPATCH, &["KERNEL_DISPATCH"]),
    (MEMORY_COPY, &["MEMORY_COPY"]),
    (MEMORY_ALLOCATION, &["MEMORY_ALLOCATION"]),
    ("scratch_memory", &["SCRATCH_MEMORY"]),
    (RCCL_API, &["RCCL_API"]),
    (OPENMP, &["OMPT"]),
    ("rocdecode_api", &["ROCDECODE_API"]),
    ("rocjpeg_api", &["ROCJPEG_API"]),
    (ROCSHMEM_API, &["ROCSHMEM_API"]),
    (HIPFILE_API, &["HIPFILE_API"]),
    (
        KFD_EVENTS,
        &["KFD_EVENT_PAGE_MIGRATE", "KFD_EVENT_PAGE_FAULT", "KFD_EVENT_QUEUE", "KFD_EVENT_UNMAP_FROM_GPU"],
    ),
    (KFD_EVENTS, &["KFD_EVENT_DROPPED_EVENTS", "KFD_PAGE_MIGRATE", "KFD_PAGE_FAULT", "KFD_QUEUE"]),
    (MARKER_MARK, &[]),
    (GPU_RANGE, &[]),
    (NONE, &[]),
];

/// The trace's category for a recorded one.
pub fn of(recorded: &str) -> &str {
    // `_EXT` marks the same calls recorded with their arguments.
    let plain = recorded.strip_suffix("_EXT").unwrap_or(recorded);
    if let Some((category, _)) = RECORDED_AS.iter().find(|(_, names)| names.contains(&plain)) {
        return category;
    }
    let from_rocprofiler_systems = !recorded.is_empty() && !recorded.contains(char::is_uppercase);
    match recorded.strip_prefix("rocm_") {
        Some(category) if is_standard(category) => category,
        _ if from_rocprofiler_systems => recorded,
        _ => NONE,
    }
}

pub fn is_standard(category: &str) -> bool {
    RECORDED_AS.iter().any(|(standard, _)| *standard == category)
}

/// Whether some capture may have it, so that a script may name it for one that does not.
pub fn is_known(category: &str) -> bool {
    const OF_ROCPROFILER_SYSTEMS: [&str; 11] = [
        "amd_smi",
        "cpu_frequency",
        "host",
        "user",
        "python",
        "mpi",
        "pthread",
        "kokkos",
        "ompt",
        "numa",
        "vaapi",
    ];
    is_standard(category)
        || is_sampled_stack(category)
        || category == SPM
        || OF_ROCPROFILER_SYSTEMS.contains(&category)
}

/// Whether a category that the user named stands for `category`.
pub fn covers(named: &str, category: &str) -> bool {
    named == category || (named == MARKER_API && category == MARKER_MARK)
}

/// Sampled call stacks do not nest with traced calls.
pub fn is_sampled_stack(category: &str) -> bool {
    matches!(category, "timer_sampling" | "overflow_sampling")
}

#[cfg(test)]
mod tests {
    #[test]
    fn both_profilers_names_map_to_one_set() {
        for (recorded, category) in [
            ("HIP_RUNTIME_API_EXT", "hip_api"),
            ("HSA_AMD_EXT_API", "hsa_api"),
            ("HIPFILE_API_EXT", "hipfile_api"),
            ("KFD_QUEUE", "kfd_events"),
            ("OMPT", "openmp"),
            ("rocm_marker_api", "marker_api"),
            ("rocm_page_migration", "rocm_page_migration"),
            ("pthread", "pthread"),
            ("RUNTIME_INITIALIZATION", "none"),
            ("", "none"),
        ] {
            assert_eq!(super::of(recorded), category);
        }
    }
}
