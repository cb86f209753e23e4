//! Decides which of the measured differences are faults. Every limit here has a name, and a reason.

mod bottleneck;
mod communication;
mod gaps;
mod hidden_wait;
mod limits;
mod losses;
mod slow_peers;
mod start_up;
mod straggler;
mod suspects;
mod timing;
mod trend;
mod unequal_work;

pub use losses::Losses;
pub use start_up::start_up;
pub use straggler::straggler;
pub use suspects::suspects;
pub use trend::trend;
