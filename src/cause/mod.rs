//! What a call launched and what a range caused. The projection, the selection and the summary all ask here.
//!
//! [`Launches`] joins GPU work with the call or range that has its correlation id. [`Causes`] then
//! sweeps over ranges and launches in time order: a range of the main thread covers what any thread
//! launches while it is open, and another thread's range covers its own thread's launches.

mod launches;
mod ledger;
mod occurrence;
mod picked;
mod rccl;
mod sweep;
mod work;

pub use launches::{
    Launched, Launches, LaunchesFeed, Linked, LinkedWork, Repeats, Standing, until_unambiguous,
};
pub use occurrence::{Occurrence, Occurrences};
pub use picked::{PickedRange, PickedRanges};
pub use rccl::RcclCall;
pub use sweep::{Causes, CausesFeed, Context, Contexts, HostPart, Launch};
pub use work::{Activity, Work};
