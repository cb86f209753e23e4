//! One GPU's steps (iterations of the program's main loop), and which of them are steady and not warm-up.

use std::sync::Arc;

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::launches::LaunchedStep;
use crate::analysis::budget_parts::Parts;
use crate::model::{Interval, Periods};
use crate::support::spill::{KeptRecords, RecordWriter, STREAM_BLOCK, Store, decode, encode};
use crate::support::statistics::median;

/// A step at the beginning is still warming up if it takes this many times as long as the median step.
const WARM_UP_FACTOR: f64 = 1.25;
/// Compiling and tuning can come back after a step of the usual length, but only this early.
const LATEST_WARM_UP: usize = 10;
/// In a shorter run, warm-up itself can reach into the second quarter.
const FEWEST_TO_SHRINK: usize = 16;
/// Up to this share of a step may lie between the range of the step before and its own, and still be cut by its name.
const MOST_BEFORE_RANGE: f64 = 0.3;

#[derive(Clone, Copy)]
pub struct Step {
    pub number: u64,
    pub times: Interval,
    pub is_selected: bool,
    pub is_steady: bool,
    pub is_within_range: bool,
}

/// A step lasts from the end of the previous step's work to the end of its work. The first step of a recording, or the
/// first after a pause, has no previous step and starts with its range.
pub fn steps_of_ranges(
    launched: &[LaunchedStep],
    unrecorded: &Periods,
    is_selected: impl Fn(&LaunchedStep) -> bool,
) -> Vec<Step> {
    // The ends are set backwards, so that one kernel with a wild end cannot swallow the steps after it.
    let mut end = u64::MAX;
    let step = |launched: &LaunchedStep| {
        end = end.min(launched.work.end);
        Step {
            number: launched.range.number,
            times: Interval::at(end),
            is_selected: is_selected(launched),
            is_steady: true,
            is_within_range: true,
        }
    };
    let mut steps: Vec<_> = launched.iter().rev().map(step).collect();
    steps.reverse();
    let mut previous_end = None;
    for (step, launched) in steps.iter_mut().zip(launched) {
        let earliest = launched.range.times.start.max(launched.earlier_work_end).min(launched.work.start);
        let is_recorded =
            |end: &u64| *end >= earliest || !unrecorded.meet(Interval { start: *end, end: earliest });
        let start = previous_end.filter(is_recorded);
        step.is_steady = start.is_some() || previous_end.is_none();
        step.times.start = start.unwrap_or(earliest).min(step.times.end);
        let before_range = earliest.saturating_sub(step.times.start);
        step.is_within_range = before_range as f64 <= MOST_BEFORE_RANGE * step.times.duration() as f64;
        previous_end = Some(step.times.end);
    }
    steps
}

/// Warm-up is not steady, and neither is a step that was only partly recorded. A step after a pause is steady only if
/// no other step is, since the ranks reach it at different times.
pub fn mark_unsteady(steps: &mut [Step], unrecorded: &Periods) {
    let lengths = Vec::from_iter(steps.iter().map(|step| step.times.duration() as f64));
    let warm_up = warm_up(&lengths);
    let is_whole = |position: usize, step: &Step| position >= warm_up && unrecorded.overlap(step.times) == 0;
    let has_others =
        steps.iter().enumerate().any(|(position, step)| step.is_steady && is_whole(position, step));
    for (position, step) in steps.iter_mut().enumerate() {
        step.is_steady = (step.is_steady || !has_others) && is_whole(position, step);
    }
}

/// Returns how many steps the warm-up takes.
fn warm_up(lengths: &[f64]) -> usize {
    if lengths.len() < 3 {
        return usize::from(matches!(lengths, [first, second] if *first > WARM_UP_FACTOR * second));
    }
    let [second_quarter, second_half] =
        [lengths.len() / 4..lengths.len() / 2, lengths.len() / 2..lengths.len()]
            .map(|part| median(lengths[part].iter().copied()));
    // Where steps keep shrinking, as a factorisation's do, each step is compared with the next few and not with the
    // median.
    if lengths.len() >= FEWEST_TO_SHRINK && second_quarter > WARM_UP_FACTOR * second_half {
        let is_slow = |five: &&[f64]| five[0] > WARM_UP_FACTOR * median(five[1..].iter().copied());
        return 1 + lengths[1..].windows(5).take(lengths.len() / 4).take_while(is_slow).count();
    }
    // The first step has no step before it, and the ranks come to it at different times.
    let usual = median(lengths[1..].iter().copied());
    let slow = lengths[1..]
        .iter()
        .take(lengths.len() / 4)
        .take_while(|length| **length > WARM_UP_FACTOR * usual)
        .count();
    let early = LATEST_WARM_UP.min(lengths.len() / 4);
    let longest_later = lengths[early..].iter().copied().fold(0.0, f64::max);
    let last_outlier = lengths[..early].iter().rposition(|length| *length > WARM_UP_FACTOR * longest_later);
    1 + slow.max(last_outlier.unwrap_or(0))
}

/// A step, with its time by part.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct StepRecord {
    pub number: u64,
    pub times: Interval,
    pub is_steady: bool,
    /// Whether its range and the work of that range cover it. They do not if a checkpoint lies before the range.
    pub is_within_range: bool,
    pub parts: Parts,
}

/// One GPU's steps in order. They can spill to disk.
#[derive(Default, Serialize, Deserialize)]
pub struct StepRecords {
    run: KeptRecords,
    pub count: usize,
}

impl StepRecords {
    pub fn for_each(&self, mut visit: impl FnMut(StepRecord) -> Result<()>) -> Result<()> {
        self.run.0.for_each(|_, mut record| visit(decode(&mut record)?))
    }
}

pub struct StepRecordsWriter {
    writer: RecordWriter,
    record: Vec<u8>,
    count: usize,
}

impl StepRecordsWriter {
    pub fn new(store: &Arc<Store>) -> Self {
        Self { writer: RecordWriter::new(store, STREAM_BLOCK), record: Vec::new(), count: 0 }
    }

    pub fn push(&mut self, row: &StepRecord) -> Result<()> {
        self.record.clear();
        encode(row, &mut self.record);
        self.count += 1;
        self.writer.push(0.into(), &self.record)
    }

    pub fn finish(self) -> Result<StepRecords> {
        Ok(StepRecords { run: KeptRecords(self.writer.finish()?), count: self.count })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn warm_up_is_what_only_the_beginning_has() {
        let of = |slow: &[usize]| {
            warm_up(&Vec::from_iter((0..40).map(|at| if slow.contains(&at) { 9.0 } else { 1.0 })))
        };
        assert_eq!([of(&[]), of(&[0, 1, 2]), of(&[0, 3]), of(&[3, 13, 23]), of(&[25])], [1, 3, 4, 1, 1]);
        let mut shrinking = Vec::from_iter((6..46).rev().map(|size| f64::from(size * size)));
        assert_eq!(warm_up(&shrinking), 1);
        shrinking[1] *= 3.0;
        assert_eq!(warm_up(&shrinking), 2);
        assert_eq!([warm_up(&[5.0]), warm_up(&[5.0, 5.0]), warm_up(&[9.0, 5.0])], [0, 0, 1]);
    }
}
