//! Goes through the dependencies of a run's GPUs in the order of time.
//!
//! One pass follows each wait back to its origin (`tracing.rs`). Another works out what each GPU would save if some
//! time were taken out of the job (`savings.rs`). Nothing ends before the things that it depends on begin, so a pass
//! only remembers the messages and collectives that are under way.

mod pass;
mod savings;
mod tracing;
mod under_way;

pub use self::savings::{Changes, MOST_SCENARIOS, PerScenario, Saving, savings};
pub use self::tracing::TracedWaiting;

#[cfg(test)]
mod test_jobs;
