//! Reads the names of kernels, which are mostly those of C++ functions.

mod function;
mod mangled;
mod rccl;
mod short;
#[cfg(test)]
mod tests;
mod words;

pub use rccl::is_rccl_kernel;
pub use short::short_kernel_names;
