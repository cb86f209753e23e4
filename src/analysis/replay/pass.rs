//! Merges the records of all GPUs by their times.
//!
//! A pass runs on one thread. So that it does little else, other threads decode and merge a share of the GPUs each, some
//! records ahead.

use std::cmp::Reverse;
use std::collections::binary_heap::PeekMut;
use std::collections::{BinaryHeap, VecDeque};

use anyhow::Result;
use rayon::prelude::*;

use crate::analysis::per_process::{CauseTime, GpuProfile, ReplayRecord};
use crate::support::spill::{Key, RecordCursor};

/// These are enough to be worth waking a thread for, and still fit a core's cache.
const RECORDS_AHEAD: usize = 2048;
/// With more shares, merging them would cost the pass more than they save it.
const MOST_SHARES: usize = 16;

pub trait Pass {
    /// Takes a record of the GPU at this position, with its time and the GPU's time since its record before.
    fn add(&mut self, gpu: usize, time: u64, record: &ReplayRecord, before: &[CauseTime]);
}

/// A record's key and its GPU's position. The heaps have the lowest on top.
type Order = Reverse<(Key, usize)>;

pub fn run(gpus: &[&GpuProfile], pass: &mut impl Pass) -> Result<()> {
    let in_a_share = gpus.len().div_ceil(rayon::current_num_threads().min(MOST_SHARES)).max(1);
    let share = |(number, gpus)| Share::new(number * in_a_share, gpus);
    let mut shares: Vec<_> = gpus.par_chunks(in_a_share).enumerate().map(share).collect::<Result<_>>()?;
    let mut heads = BinaryHeap::from_iter(shares.iter().filter_map(Share::next_order));
    while let Some(mut head) = heads.peek_mut() {
        let Reverse((key, gpu)) = *head;
        let position = gpu / in_a_share;
        let Share { ahead, times, times_used, .. } = &mut shares[position];
        let (_, record, causes) = &ahead[0];
        pass.add(gpu, key.major, record, &times[*times_used..][..*causes]);
        *times_used += causes;
        ahead.pop_front();
        if ahead.is_empty() {
            shares.par_iter_mut().try_for_each(Share::read_ahead)?;
        }
        match shares[position].next_order() {
            Some(order) => *head = order,
            None => _ = PeekMut::pop(head),
        }
    }
    Ok(())
}

/// Consecutive GPUs, with the next of their records in order.
struct Share<'a> {
    first_gpu: usize,
    cursors: Vec<RecordCursor<'a>>,
    heads: BinaryHeap<Order>,
    /// Each record has the number of its entries in `times`.
    ahead: VecDeque<(Order, ReplayRecord, usize)>,
    times: Vec<CauseTime>,
    times_used: usize,
}

impl<'a> Share<'a> {
    fn new(first_gpu: usize, gpus: &[&'a GpuProfile]) -> Result<Self> {
        let cursors = gpus.iter().map(|gpu| RecordCursor::new(&gpu.replay.0)).collect::<Result<Vec<_>>>()?;
        let first = |(cursor, gpu): (&RecordCursor<'_>, usize)| Some(Reverse((cursor.key()?, gpu)));
        let heads = cursors.iter().zip(first_gpu..).filter_map(first).collect();
        let mut share =
            Self { first_gpu, cursors, heads, ahead: VecDeque::new(), times: Vec::new(), times_used: 0 };
        share.read_ahead()?;
        Ok(share)
    }

    fn next_order(&self) -> Option<Order> {
        self.ahead.front().map(|(order, ..)| *order)
    }

    fn read_ahead(&mut self) -> Result<()> {
        self.times.drain(..std::mem::take(&mut self.times_used));
        // A record can have thousands of causes, so those count too.
        while self.ahead.len().max(self.times.len() / 8) < RECORDS_AHEAD
            && let Some(mut head) = self.heads.peek_mut()
        {
            let Reverse((_, gpu)) = *head;
            let (cursor, known) = (&mut self.cursors[gpu - self.first_gpu], self.times.len());
            let record = ReplayRecord::read(cursor.body(), &mut self.times)?;
            self.ahead.push_back((*head, record, self.times.len() - known));
            cursor.advance()?;
            match cursor.key() {
                Some(key) => *head = Reverse((key, gpu)),
                None => _ = PeekMut::pop(head),
            }
        }
        Ok(())
    }
}
