//! Recognises the kernels in which RCCL and NCCL communicate.

const PREFIXES: [&str; 5] =
    ["ncclDevKernel_", "ncclDevKernelDebug_", "ncclKernel_", "rcclGenericKernel", "mscclKernel_"];

/// `name` may be mangled.
pub fn is_rccl_kernel(name: &str) -> bool {
    let function = match name.strip_prefix("_Z") {
        Some(rest) => rest.trim_start_matches(|c: char| c.is_ascii_digit()),
        None => name.strip_prefix("void ").unwrap_or(name),
    };
    PREFIXES.iter().any(|prefix| function.starts_with(prefix))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_function_decides_and_not_its_arguments() {
        for name in [
            "ncclDevKernel_Generic(ncclDevKernelArgsStorage<4096ul>)",
            "ncclDevKernelDebug_Generic_4(ncclDevKernelArgsStorage<4096ul>) [clone .kd]",
            "_Z42ncclKernel_SendRecv_RING_SIMPLE_Sum_int8_tP11ncclDevComm.kd",
            "void rcclGenericKernel<1, false>(ncclDevKernelArgsStorage<4096ul>)",
            "mscclKernel_Sum_half_Simple_false(ncclDevComm*, mscclAlgo*, mscclWork*)",
        ] {
            assert!(is_rccl_kernel(name), "{name}");
        }
        for name in ["", "my_ncclKernel_copy", "void pack<ncclKernel_x>(ncclDevKernelArgsStorage<4096ul>)"] {
            assert!(!is_rccl_kernel(name), "{name}");
        }
    }
}
