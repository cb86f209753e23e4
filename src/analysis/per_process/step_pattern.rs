//! A way to cut a sequence of kernels and MPI calls into steps.
//!
//! Some names are essential, and a step has each of them at least once. So a step ends when all of them have occurred
//! and the step's first one comes again. That needs no exact period: the number of layers, of a solver's iterations or
//! of micro-batches may differ from step to step.

use foldhash::{HashMap, HashSet};

use super::slots::Slot;
use crate::model::Interval;

/// A kernel or a call.
#[derive(Clone, Copy)]
pub struct Occurrence {
    pub name: Slot,
    pub times: Interval,
    /// The nanoseconds of computation that it stands for.
    pub work: u64,
    /// Whether the host has stopped for the GPU or for MPI since the occurrence before.
    pub is_stop: bool,
}

#[derive(Clone, PartialEq)]
pub struct Pattern {
    pub essential: HashSet<Slot>,
    /// A step ends with the last `closer` before an `opener`.
    pub closer: Slot,
    pub opener: Slot,
    /// How many such rounds make one step. It is more than one where only their times tell them apart.
    pub rounds: usize,
}

impl Pattern {
    /// Each occurrence of the name ends a step.
    pub fn of_one(name: Slot) -> Self {
        Self { essential: HashSet::from_iter([name]), closer: name, opener: name, rounds: 1 }
    }

    /// Takes the names backwards from the end of a loop. A run begins with start-up, but its loop ends with a whole
    /// step. So the closer is the first essential name that this walk meets, and the opener is the last new one.
    pub fn ending_with(backwards: impl Iterator<Item = Slot>, essential: HashSet<Slot>) -> Option<Self> {
        let mut backwards = backwards.filter(|name| essential.contains(name)).peekable();
        let closer = *backwards.peek()?;
        let mut seen = HashSet::default();
        let opener = backwards.find(|name| seen.insert(*name) && seen.len() == essential.len())?;
        Some(Self { essential, closer, opener, rounds: 1 })
    }
}

/// Takes the names in order, and cuts them into steps.
pub struct Cutter<'a> {
    pattern: &'a Pattern,
    /// The position at which each essential name occurred last. Positions count from 1.
    last_seen: HashMap<Slot, u64>,
    position: u64,
    /// The position and the time of the last step's end.
    cut: Option<(u64, u64)>,
    /// How many of the essential names have occurred since the last cut.
    seen: usize,
    /// The position and the end of the latest closer.
    closer: (u64, u64),
    steps: Vec<Interval>,
}

impl<'a> Cutter<'a> {
    pub fn new(pattern: &'a Pattern) -> Self {
        let last_seen = pattern.essential.iter().map(|name| (*name, 0)).collect();
        Self { pattern, last_seen, position: 0, cut: None, seen: 0, closer: (0, 0), steps: Vec::new() }
    }

    #[inline]
    pub fn add(&mut self, name: Slot, times: Interval) {
        if name == self.pattern.opener {
            self.close_step();
        }
        let Some(last_seen) = self.last_seen.get_mut(&name) else { return };
        let (cut, _) = *self.cut.get_or_insert((0, times.start));
        self.position += 1;
        self.seen += usize::from(std::mem::replace(last_seen, self.position) <= cut);
        if name == self.pattern.closer {
            self.closer = (self.position, times.end);
        }
    }

    fn close_step(&mut self) {
        let Some((_, start)) = self.cut.filter(|_| self.seen == self.last_seen.len()) else { return };
        let (position, end) = (self.closer.0, self.closer.1.max(start));
        self.steps.push(Interval { start, end });
        self.cut = Some((position, end));
        self.seen = self.last_seen.values().filter(|last_seen| **last_seen > position).count();
    }

    pub fn finish(mut self) -> Vec<Interval> {
        self.close_step();
        if self.pattern.rounds == 1 {
            return self.steps;
        }
        self.steps
            .chunks_exact(self.pattern.rounds)
            .map(|rounds| rounds[0].hull(rounds[rounds.len() - 1]))
            .collect()
    }
}
