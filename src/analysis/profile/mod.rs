//! What is kept of one process. It does not grow with the number of rows.

mod class;
mod density;
mod families;
mod gpu_time;
mod name_totals;
mod numbering;
mod outliers;
mod pace;
mod process;
mod ranges;
mod register;
mod resolution;
mod stalls;
mod steps;
mod totals;

pub use class::Class;
pub use density::PROCESS_BYTES;
pub use families::{Family, RangeSums};
pub use gpu_time::{FULL, GpuTime};
pub use name_totals::{JobTotals, NameTotals, Sum, Total, TotalId};
pub use numbering::FamilyNumbering;
pub use outliers::Outlier;
pub use process::ProcessProfile;
pub use resolution::Resolution;
pub use stalls::Stall;
pub use steps::{StepGroup, Steps};
pub use totals::{MOST_TEXTS, OTHER_TEXTS};
