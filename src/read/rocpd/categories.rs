//! Translates the categories that the two profilers record into those of the trace.

use crate::model::category::{self, *};

/// Each category of the trace, with the names that rocprofv3 records for it.
const RECORDED_AS: &[(&str, &[&str])] = &[
    (HSA_API, &["HSA_CORE_API", "HSA_AMD_EXT_API", "HSA_IMAGE_EXT_API", "HSA_FINALIZE_EXT_API"]),
    (HIP_API, &["HIP_RUNTIME_API", "HIP_COMPILER_API", "HIP_STREAM", "HIP_GRAPH"]),
    (HIP_EVENT, &["HIP_EVENT"]),
    (MARKER_API, &["MARKER_CORE_API", "MARKER_CORE_RANGE_API", "MARKER_CONTROL_API", "MARKER_NAME_API"]),
    (KERNEL_DISPATCH, &["KERNEL_DISPATCH"]),
    (MEMORY_COPY, &["MEMORY_COPY"]),
    (MEMORY_ALLOCATION, &["MEMORY_ALLOCATION"]),
    (SCRATCH_MEMORY, &["SCRATCH_MEMORY"]),
    (RCCL_API, &["RCCL_API"]),
    (OPENMP, &["OMPT"]),
    (ROCDECODE_API, &["ROCDECODE_API"]),
    (ROCJPEG_API, &["ROCJPEG_API"]),
    (ROCSHMEM_API, &["ROCSHMEM_API"]),
    (HIPFILE_API, &["HIPFILE_API"]),
    (
        KFD_EVENTS,
        &["KFD_EVENT_PAGE_MIGRATE", "KFD_EVENT_PAGE_FAULT", "KFD_EVENT_QUEUE", "KFD_EVENT_UNMAP_FROM_GPU"],
    ),
    (KFD_EVENTS, &["KFD_EVENT_DROPPED_EVENTS", "KFD_PAGE_MIGRATE", "KFD_PAGE_FAULT", "KFD_QUEUE"]),
];

pub fn category_of(recorded: &str) -> &str {
    // `_EXT` marks the same calls recorded with their arguments.
    let plain = recorded.strip_suffix("_EXT").unwrap_or(recorded);
    if let Some((category, _)) = RECORDED_AS.iter().find(|(_, names)| names.contains(&plain)) {
        return category;
    }
    // The counters of bytes sent and received have their track's name for a category, like `RCCL Comm Send`.
    match recorded.split_once(" Comm ") {
        Some(("RCCL", _)) => return RCCL_API,
        Some(("MPI", _)) => return MPI,
        Some(_) => return COMM_DATA,
        None => {}
    }
    match recorded.strip_prefix("rocm_") {
        Some(unprefixed) if category::is_of_rocm(unprefixed) => unprefixed,
        _ if is_of_rocprofiler_systems(recorded) => category::current_name(recorded),
        _ => NONE,
    }
}

pub fn is_of_rocprofiler_systems(recorded: &str) -> bool {
    !recorded.is_empty() && !recorded.contains(char::is_uppercase)
}

/// Whether the category's regions are named by the user, and not for a function that was traced.
pub fn holds_ranges(recorded: &str) -> bool {
    let are_calls_to_roctx = matches!(recorded, "MARKER_CONTROL_API" | "MARKER_NAME_API");
    matches!(category_of(recorded), MARKER_API | USER | PYTHON | KOKKOS) && !are_calls_to_roctx
}

/// Whether a sample without a value can be a mark or a call that took no time, and not a counter that lost its value.
pub fn holds_instants(recorded: &str) -> bool {
    let category = category_of(recorded);
    holds_ranges(recorded)
        || (category::is_of_rocm(category) && category != KERNEL_DISPATCH && !recorded.contains(" Comm "))
}

/// Schema 4 names a region by the user's text, and has the function as its message. Schema 3 has them the other way round.
pub const MARK_FUNCTION: &str = "roctxMarkA";
pub const RANGE_FUNCTIONS: [&str; 4] =
    ["roctxThreadRangeA", "roctxProcessRangeA", "roctxRangePushA", "roctxRangeStartA"];

/// rocprofv3 records this call in the category of ranges.
pub const CALL_AMONG_RANGES: &str = "roctxGetThreadId";

#[cfg(test)]
mod tests {
    #[test]
    fn both_profilers_names_map_to_one_set() {
        for (recorded, category) in [
            ("HIP_RUNTIME_API_EXT", "hip_api"),
            ("HSA_AMD_EXT_API", "hsa_api"),
            ("HIPFILE_API_EXT", "hipfile_api"),
            ("KFD_QUEUE", "kfd_events"),
            ("rocm_kfd_event_queue", "kfd_events"),
            ("OMPT", "openmp"),
            ("ompt", "openmp"),
            ("RCCL Comm Send", "rccl_api"),
            ("rocm_marker_api", "marker_api"),
            ("rocm_page_migration", "rocm_page_migration"),
            ("pthread", "pthread"),
            ("RUNTIME_INITIALIZATION", "none"),
            ("", "none"),
        ] {
            assert_eq!(super::category_of(recorded), category);
        }
    }
}
