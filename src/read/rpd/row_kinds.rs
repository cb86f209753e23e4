//! Tells what a row is from the names that the tracer gave it. Each of its back ends uses different names.

use crate::model::category::{CUDA_API, HIP_API, HSA_API, MARKER_API, NONE, RCCL_API, RPD_TRACER, USER};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum CallKind {
    Function,
    /// A ROCTx range or mark, whose text is in its arguments.
    Marker,
    /// A range that was recorded through the tracer's API, like a Python function.
    NamedRange,
}

/// Returns a call's kind and category. Version 2 has no domains, so the name has to tell.
pub fn call_kind(name: &str, domain: &str, is_annotation: bool) -> (CallKind, String) {
    if name == "UserMarker" {
        return (CallKind::Marker, MARKER_API.into());
    }
    let domain = if domain.is_empty() { domain_by_name(name).into() } else { domain.to_lowercase() };
    let function_category = match domain.as_str() {
        "hip" => Some(HIP_API),
        "hsa" => Some(HSA_API),
        "rccl" | "nccl" => Some(RCCL_API),
        "cuda" => Some(CUDA_API),
        RPD_TRACER => Some(RPD_TRACER),
        _ => None,
    };
    match (function_category, is_annotation, domain.is_empty()) {
        (Some(category), ..) => (CallKind::Function, category.into()),
        (None, true, true) => (CallKind::NamedRange, USER.into()),
        (None, true, false) => (CallKind::NamedRange, domain),
        (None, false, true) => (CallKind::Function, NONE.into()),
        (None, false, false) => (CallKind::Function, domain),
    }
}

fn domain_by_name(name: &str) -> &'static str {
    let has_prefix =
        |prefix| name.strip_prefix(prefix).is_some_and(|rest: &str| rest.starts_with(char::is_uppercase));
    let is_overhead = name.ends_with("Table::writeRows")
        || name.contains("DataSource::")
        || matches!(name, "hcc_activity_callback" | "rpdflush" | "BLOCKING");
    if is_overhead {
        RPD_TRACER
    } else if has_prefix("hip") || has_prefix("__hip") {
        "hip"
    } else if name.starts_with("hsa_") {
        "hsa"
    } else if has_prefix("nccl") {
        "rccl"
    } else if has_prefix("cuda") || has_prefix("cu") {
        "cuda"
    } else {
        ""
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum OpKind {
    Kernel,
    /// A fill has no source, and some back ends record neither end.
    Copy {
        source: Option<Side>,
        destination: Side,
    },
    Other,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Side {
    Host,
    Device,
}

pub fn op_kind(op_type: &str, description: &str) -> OpKind {
    let folded = |text: &str| text.to_ascii_lowercase().replace('_', "");
    let op_type = folded(op_type);
    if op_type.contains("kernel") || op_type == "task" {
        return OpKind::Kernel;
    }
    if !["copy", "memcpy", "memset", "fill"].iter().any(|word| op_type.contains(word)) {
        return OpKind::Other;
    }
    let words = op_type + &folded(description);
    let directions = [
        ("hosttodevice", Side::Host, Side::Device),
        ("devicetohost", Side::Device, Side::Host),
        ("devicetodevice", Side::Device, Side::Device),
        ("hosttohost", Side::Host, Side::Host),
    ];
    match directions.into_iter().find(|(direction, ..)| words.contains(direction)) {
        Some((_, source, destination)) => OpKind::Copy { source: Some(source), destination },
        None => OpKind::Copy { source: None, destination: Side::Device },
    }
}

/// The library through which the tracer recorded.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum BackEnd {
    /// roctracer records a launch's parameters as they were passed.
    Roctracer,
    /// rocprofiler-sdk records the dispatch, whose grid is in work-items.
    RocprofilerSdk,
}

impl BackEnd {
    /// Recognises a back end by the name under which it records the time of its callback.
    pub fn that_writes(name: &str) -> Option<Self> {
        match name {
            "hcc_activity_callback" => Some(Self::Roctracer),
            "RocprofDataSource::buffer_callback" => Some(Self::RocprofilerSdk),
            _ => None,
        }
    }
}

#[derive(Clone, Copy, PartialEq)]
pub enum GridUnit {
    WorkItems,
    Workgroups,
}

pub fn grid_unit(back_end: Option<BackEnd>, call: &str) -> Option<GridUnit> {
    if matches!(call, "hipExtModuleLaunchKernel" | "hipHccModuleLaunchKernel") {
        return Some(GridUnit::WorkItems);
    }
    back_end.map(|back_end| match back_end {
        BackEnd::Roctracer => GridUnit::Workgroups,
        BackEnd::RocprofilerSdk => GridUnit::WorkItems,
    })
}

/// Whether both back ends record the parameters of this call if it launches anything.
pub fn always_has_parameters(call: &str) -> bool {
    let launches = ["hipLaunchKernel", "hipModuleLaunchKernel", "hipExtModuleLaunchKernel"];
    launches.contains(&call) || matches!(call, "hipMemcpy" | "hipMemcpyAsync" | "hipMemcpyWithStream")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_call_is_known_by_its_domain_or_else_by_its_name() {
        for (name, domain, is_annotation, kind, category) in [
            ("UserMarker", "nvtx", true, CallKind::Marker, "marker_api"),
            ("__hipPushCallConfiguration", "", false, CallKind::Function, "hip_api"),
            ("ncclAllReduce", "", true, CallKind::Function, "rccl_api"),
            ("cuLaunchKernel", "", false, CallKind::Function, "cuda_api"),
            ("cumsum", "", true, CallKind::NamedRange, "user"),
            ("hip_setup", "", true, CallKind::NamedRange, "user"),
            ("hipLike", "Torch", true, CallKind::NamedRange, "torch"),
            ("OpTable::writeRows", "", true, CallKind::Function, "rpd_tracer"),
            ("SCRATCH_MEMORY_ALLOC", "scratch", false, CallKind::Function, "scratch"),
            ("aten::mm", "", false, CallKind::Function, "none"),
        ] {
            assert_eq!(call_kind(name, domain, is_annotation), (kind, category.into()), "{name}");
        }
    }

    #[test]
    fn the_back_ends_spell_one_direction_in_three_ways() {
        let to_host = OpKind::Copy { source: Some(Side::Device), destination: Side::Host };
        assert_eq!(op_kind("CopyDeviceToHost", ""), to_host);
        assert_eq!(op_kind("MEMORY_COPY_DEVICE_TO_HOST", "MEMORY_COPY_DEVICE_TO_HOST"), to_host);
        assert_eq!(op_kind("Memcpy", "hipMemcpyDeviceToHost"), to_host);
        assert_eq!(op_kind("Task", "copy_host_to_device"), OpKind::Kernel);
    }
}
