//! Reads, shortens and folds the names of ranges and kernels. Nothing here knows of rows or traces.

mod family;
mod family_counts;
mod kernel_classifier;
mod kernel_name;
mod kernel_pattern;
mod range_name;
mod range_text;

pub use family::{FamilyName, Numbers, family_key, family_pattern, numbered};
pub use family_counts::FamilyCounts;
pub use kernel_classifier::KernelClassifier;
pub use kernel_name::{function_in_symbol, kernel_activity, short_kernel_names, user_code_name};
pub use kernel_pattern::{ELLIPSIS, KernelPattern};
pub use range_name::{Pick, RangeName};
pub use range_text::{is_operator, plain_range_name, range_fields, short_range_name};
