//! Reads the names of kernels, which are mostly those of C++ functions.

mod communication_kernels;
mod function;
mod mangled;
mod short;
#[cfg(test)]
mod tests;
mod user_code;
mod words;

pub use communication_kernels::kernel_activity;
pub use mangled::function_in_symbol;
pub use short::short_kernel_names;
pub use user_code::user_code_name;
