//! Says from a kernel's name whether it computes, communicates or copies.

use super::function::Function;
use super::mangled;
use crate::model::role::Activity;

/// Each entry has a namespace that the function or its arguments must be in, if any, and the function's prefixes.
const COMMUNICATING: &[(&str, &[&str])] = &[
    ("", &["ncclDevKernel", "ncclKernel_", "ncclSymDevKernel", "ncclSymkDevKernel", "rcclGenericKernel"]),
    ("", &["rccl_main_kernel", "mscclKernel_", "ddaAll", "ddaReduceScatter", "ddaBroadcast", "ncclGin"]),
    ("mscclpp", &["allreduce", "allgather"]),
    // These kernels are from vLLM, SGLang and AITER.
    ("", &["cross_device_reduce", "allreduce_prototype_"]),
    (
        "aiter",
        &[
            "reduce_scatter_",
            "allgather_",
            "allreduce_",
            "qknorm_allreduce_",
            "allReduce",
            "ar_",
            "ag_",
            "rs_",
        ],
    ),
    // These kernels are from MoRI, DeepEP and rocSHMEM.
    ("", &["EpDispatch", "EpCombine", "OneShotAll"]),
    ("deep_ep", &["dispatch", "combine", "notify_dispatch", "cached_notify", "barrier"]),
    ("dpsk::ep", &["dispatch", "combine", "notify_dispatch", "cached_notify", "barrier"]),
    ("", &["rocshmem_barrier", "rocshmem_sync", "rocshmem_alltoall", "rocshmem_broadcast"]),
    ("", &["rocshmem_put", "rocshmem_get", "rocshmem_signal_wait"]),
    // These kernels are from PyTorch's symmetric memory.
    ("", &["multimem_all_", "multimem_one_shot_", "one_shot_all_reduce", "two_shot_all_reduce"]),
    ("symmetric_memory::", &["barrier_kernel", "wait_signal_kernel"]),
];
/// Every function in these namespaces communicates. They are RCCL's and PyTorch's.
const COMMUNICATING_NAMESPACES: [&str; 2] = ["gin::sdma::", "c10d::nccl_extension::"];
/// HIP copies within a GPU by kernels whose names begin like this.
const COPYING: &str = "__amd_rocclr_copyBuffer";

/// `name` may be mangled.
pub fn kernel_activity(name: &str) -> Activity {
    if name.starts_with(COPYING) {
        return Activity::Copy;
    }
    let parsed = mangled::function_name(name).map(|(function, _)| function);
    let parsed = parsed.or_else(|| Some(Function::parse(name)?.name));
    // A name that was cut off cannot be parsed.
    let qualified =
        parsed.as_deref().or(name.trim_start_matches("void ").split(['<', '(']).next()).unwrap_or(name);
    let function = qualified.rsplit("::").next().unwrap_or(qualified);
    let is_listed = |(namespace, starts): &(&str, &[&str])| {
        starts.iter().any(|start| function.starts_with(start))
            && (qualified.contains(namespace) || name.contains(namespace))
    };
    let is_in_namespace = COMMUNICATING_NAMESPACES.iter().any(|namespace| qualified.starts_with(namespace));
    if is_in_namespace || COMMUNICATING.iter().any(is_listed) {
        Activity::Communication
    } else {
        Activity::Compute
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_function_decides_and_not_its_arguments() {
        for name in [
            "ncclDevKernelDebug_Generic_4(ncclDevKernelArgsStorage<4096ul>) [clone .kd]",
            "_Z42ncclKernel_SendRecv_RING_SIMPLE_Sum_int8_tP11ncclDevComm.kd",
            "void rcclGenericKernel<1, false>(ncclDevKernelArgsStorage<4096ul>)",
            "void dda::common::ddaAllGatherIpc<float, 8>(float**)",
            "void allreduce8<half>(half*, mscclpp::Channel*)",
            "_ZN5aiter26cross_device_reduce_1stageIDF16bLi4EEEvPv",
            "void deep_ep::internode_ll::combine<7168>(void*",
            "void (anonymous namespace)::multimem_all_reduce_kernel<c10::BFloat16, 16>(void*)",
            "EpCombineInterNodeKernel_fp8",
            "_ZN3gin4sdma25ginAllReduceTwoShotKernelIfEEv11ncclDevComm",
            "_ZN4c10d16symmetric_memory14barrier_kernelEPPjiiim",
        ] {
            assert_eq!(kernel_activity(name), Activity::Communication, "{name}");
        }
        for name in [
            "",
            "my_ncclKernel_copy",
            "void pack<ncclKernel_x>(ncclDevKernelArgsStorage<4096ul>)",
            "void oneRankReduce<FuncSum<float> >(void*)",
            "void deep_ep::layout::get_dispatch_layout<256>(long const*)",
            "combine(float*)",
            "barrier_kernel(int*)",
            "void fill<gin::sdma::Queue>(gin::sdma::Queue*)",
            "__amd_rocclr_fillBufferAligned",
        ] {
            assert_eq!(kernel_activity(name), Activity::Compute, "{name}");
        }
        assert_eq!(kernel_activity("__amd_rocclr_copyBufferRect.kd"), Activity::Copy);
    }
}
