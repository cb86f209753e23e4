//! What a call launched and what a range caused. The projection, the selection and the summary all ask here.
//!
//! [`Launches`] joins GPU work with the call or range that has its correlation id. [`Causes`] then
//! sweeps over ranges and launches in time order: a range of the main thread covers what any thread
//! launches while it is open, and another thread's range covers its own thread's launches.

mod launches;
mod occurrence;
mod open_ranges;
mod picked_ranges;
mod range_sweep;
mod rccl_calls;
mod work_totals;

pub use launches::{
    Launched, Launches, LaunchesFeed, Linked, LinkedWork, Repeats, Standing, until_unambiguous,
};
pub use occurrence::{Occurrence, Occurrences};
pub use picked_ranges::{PickedRange, PickedRanges};
pub use range_sweep::{Causes, CausesFeed, Context, Contexts, HostPart, Launch};
pub use rccl_calls::RcclCall;
pub use work_totals::{Activity, Work};
