//! Merges the records of all GPUs by their times.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::collections::binary_heap::PeekMut;

use anyhow::Result;

use crate::analysis::per_process::{CauseTime, GpuProfile, ReplayRecord};
use crate::support::spill::RecordCursor;

pub trait Pass {
    /// Takes a record of the GPU at this position, with its time and the GPU's time since its record before.
    fn add(&mut self, gpu: usize, time: u64, record: &ReplayRecord, before: &[CauseTime]);
}

pub fn run(gpus: &[&GpuProfile], pass: &mut impl Pass) -> Result<()> {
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
