//! Goes through the dependencies of a run's GPUs in the order of time.
//!
//! One pass follows each wait back to its origin (`tracing.rs`). Another works out what each GPU would save if some
//! time were taken out of the job (`savings.rs`). Nothing ends before the things that it depends on begin, so a pass
//! only remembers the messages and collectives that are under way.

mod savings;
mod tracing;
mod under_way;

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::collections::binary_heap::PeekMut;

use anyhow::Result;

pub use self::savings::{Changes, MOST_SCENARIOS, PerScenario, Saving, savings};
pub use self::tracing::TracedWaiting;
use super::per_process::{CauseTime, GpuProfile, ReplayRecord};
use crate::support::spill::RecordCursor;

trait Pass {
    /// Takes a record of the GPU at this position, with its time and the GPU's time since its record before.
    fn add(&mut self, gpu: usize, time: u64, record: &ReplayRecord, before: &[CauseTime]);
}

fn run(gpus: &[&GpuProfile], pass: &mut impl Pass) -> Result<()> {
    let mut cursors = gpus.iter().map(|gpu| RecordCursor::new(&gpu.replay.0)).collect::<Result<Vec<_>>>()?;
    let first = |(gpu, cursor): (usize, &RecordCursor<'_>)| Some(Reverse((cursor.key()?, gpu)));
    let mut heads = BinaryHeap::from_iter(cursors.iter().enumerate().filter_map(first));
    let mut before = Vec::new();
    while let Some(mut head) = heads.peek_mut() {
        let Reverse((key, gpu)) = *head;
        let record = ReplayRecord::read(cursors[gpu].body(), &mut before)?;
        pass.add(gpu, key.major, &record, &before);
        cursors[gpu].advance()?;
        match cursors[gpu].key() {
            Some(key) => *head = Reverse((key, gpu)),
            None => _ = PeekMut::pop(head),
        }
    }
    Ok(())
}

#[cfg(test)]
mod test_jobs;
