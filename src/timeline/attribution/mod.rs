//! Works out what a call launched and what a range caused, for the GPU ranges, the selection and the summary.
//!
//! [`LaunchIndexBuilder`] joins GPU work with the call or range that has its correlation id. [`RangeSweep`] then sweeps
//! over ranges and launches in time order. A range of the main thread covers what any thread launches while the range
//! is open. A range of another thread covers only that thread's launches.

mod launches;
mod occurrence;
mod open_ranges;
mod picked_ranges;
mod range_sweep;
mod rccl_calls;
mod rccl_launches;
mod work_totals;

pub use launches::{
    LaunchIndexBuilder, LaunchIndexFeed, Launched, LinkedHostReceiver, LinkedWork, SelectionResult,
    SharedIds, until_unambiguous,
};
pub use occurrence::{Occurrence, OccurrenceCursor, Occurrences};
pub use picked_ranges::{PickedRange, PickedRanges};
pub use range_sweep::{HostRow, Launch, LaunchContext, LaunchContexts, RangeSweep, RangeSweepFeed, Swept};
pub use rccl_calls::RcclCall;
pub use rccl_launches::{RcclCalls, RcclLaunches};
pub use work_totals::WorkTotals;
