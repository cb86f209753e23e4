//! Makes the profile of one process. Apart from its steps, a profile does not grow with the rows.

mod cause;
mod class;
mod density;
mod durations;
mod families;
mod family_index;
mod gpu;
mod gpu_work;
mod host_sweep;
mod kernel_steps;
mod launches;
mod name_totals;
mod process;
mod quantiles;
mod range_roles;
mod resolution;
mod settings;
mod slots;
mod steps;
mod time_totals;
mod work_and_gaps;
mod work_reader;

pub use cause::{CauseTotal, Site};
pub use class::Class;
pub use density::PROCESS_BYTES;
pub use families::{Family, RangeSums};
pub use gpu::{FULL, GpuProfile, StepSource};
pub use name_totals::{JobTotals, NameTotals, Sum, TotalId};
pub use process::{Doubts, ProcessProfile};
pub use quantiles::Quantiles;
pub use range_roles::StepFamily;
pub use resolution::Resolution;
pub use settings::ProfileSettings;
pub use slots::{MOST_TEXTS, OTHER_TEXTS};
pub use steps::StepRecord;
