//! The logged exchanges of a run that span hosts, and in which no effect can precede any cause. They are kept as records
//! that can spill, since the clock fit reads them several times.

use anyhow::Result;

use crate::support::spill::{SortedRecords, decode, encode};

/// A host, and a recorded time on it. Causes are starts of calls, and effects are ends.
pub type HostTime = (usize, u64);

/// The records are those that [`Self::encode`] makes.
pub struct LoggedDependencies(pub Vec<SortedRecords>);

impl LoggedDependencies {
    /// The effects of a blocking barrier and its like `end_together`.
    pub fn encode(causes: &[HostTime], effects: &[HostTime], end_together: bool, record: &mut Vec<u8>) {
        encode(&(causes.len(), end_together), record);
        causes.iter().chain(effects).for_each(|time| encode(time, record));
    }

    /// Calls `visit(causes, effects, end_together)`, in the same order each time.
    pub fn for_each(&self, mut visit: impl FnMut(&[HostTime], &[HostTime], bool)) -> Result<()> {
        let mut times = Vec::new();
        let mut read = |_, mut record: &[u8]| {
            let (causes, end_together): (usize, bool) = decode(&mut record)?;
            times.clear();
            while !record.is_empty() {
                times.push(decode(&mut record)?);
            }
            visit(&times[..causes], &times[causes..], end_together);
            Ok(())
        };
        self.0.iter().try_for_each(|records| records.for_each(&mut read))
    }
}
