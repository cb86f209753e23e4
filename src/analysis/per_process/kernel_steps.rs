//! Finds steps in the repetition of a GPU's kernels, where no range marks them.
//!
//! A step runs every kernel that matters at least once. So a step ends when all of those have run and the program
//! comes round to the beginning again. That needs no exact period: the number of layers, of iterations of a solver
//! or of micro-batches may differ from step to step.

use std::cmp::Reverse;
use std::collections::VecDeque;

use anyhow::Result;
use foldhash::{HashMap, HashSet};

use super::gpu_work::GpuWork;
use super::slots::{Slot, Slots};
use crate::model::{Activity, Interval, Periods};
use crate::support::statistics::median;

/// The pattern is learnt from this many of the last kernels.
const MOST_SAMPLED: usize = 1 << 19;
/// The steady part of a run reaches over one of these places, wherever its start-up ends.
const PLACES: [f64; 3] = [0.5, 0.75, 0.9];
/// The kernels that matter take this share of the time. Less may miss what tells a step from a layer, and more may
/// take in what runs only every few steps. They are tried in this order.
const SHARES: [f64; 4] = [0.97, 0.9, 0.999, 1.0];
/// An optimiser is brief, but only it tells a step from a micro-batch.
const OPTIMISERS: [&str; 4] = ["adam", "sgd", "optimizer", "multi_tensor_apply"];
const FEWEST_STEPS: usize = 3;
const PLENTY_OF_STEPS: usize = 8;
/// Steps are alike if this share of them has a number of kernels within this factor of the median.
const LEAST_ALIKE: f64 = 0.75;
const ALIKE_FACTOR: f64 = 1.5;

struct Pattern {
    /// The kernels that matter.
    essential: HashSet<Slot>,
    /// A step ends with the last `closer` before an `opener`.
    closer: Slot,
    opener: Slot,
}

/// From the first kernel that matters, each ends where the next begins. Empty if the kernels do not repeat.
pub fn kernel_steps(work: &GpuWork<'_>, graphs: &Periods, slots: &mut Slots<'_>) -> Result<Vec<Interval>> {
    let mut sample = VecDeque::new();
    for_each_kernel(work, slots, |name, times| {
        if sample.len() == MOST_SAMPLED {
            sample.pop_front();
        }
        sample.push_back((name, times.duration() as f32));
    })?;
    let Some(pattern) = learn(sample.make_contiguous(), slots)? else { return Ok(Vec::new()) };
    drop(sample);
    let mut cutter = Cutter::new(&pattern);
    for_each_kernel(work, slots, |name, times| cutter.add(name, times))?;
    let steps = without_cuts_in(graphs, cutter.finish());
    Ok(if steps.len() < FEWEST_STEPS { Vec::new() } else { steps })
}

/// What repeats within one replay of a graph is its layers.
fn without_cuts_in(graphs: &Periods, mut steps: Vec<Interval>) -> Vec<Interval> {
    let graphs = graphs.as_slice();
    let mut start = steps.first().map_or(0, |first| first.start);
    steps.retain_mut(|step| {
        let around = graphs
            .get(graphs.partition_point(|graph| graph.end < step.end))
            .filter(|graph| graph.start < step.end);
        *step = Interval { start, end: around.map_or(step.end, |graph| graph.end).max(start) };
        start = step.end;
        step.duration() > 0
    });
    steps
}

fn for_each_kernel(
    work: &GpuWork<'_>,
    slots: &mut Slots<'_>,
    mut visit: impl FnMut(Slot, Interval),
) -> Result<()> {
    work.for_each(|work, is_plausible| {
        if is_plausible && work.activity == Activity::Compute {
            visit(slots.of(work.label, work.text), work.times);
        }
        Ok(())
    })
}

#[derive(Default)]
struct Use {
    first: usize,
    last: usize,
    count: usize,
    time: f64,
}

fn learn(sample: &[(Slot, f32)], slots: &Slots<'_>) -> Result<Option<Pattern>> {
    let mut uses: HashMap<Slot, Use> = HashMap::default();
    for (position, (name, time)) in sample.iter().enumerate() {
        let own = uses.entry(*name).or_insert(Use { first: position, ..Use::default() });
        (own.last, own.count, own.time) = (position, own.count + 1, own.time + f64::from(*time));
    }
    let mut uses = Vec::from_iter(uses.into_iter().filter(|(_, own)| own.count >= FEWEST_STEPS));
    uses.sort_unstable_by_key(|(_, own)| (Reverse(own.time as u64), own.first));
    let mut optimisers = HashSet::default();
    for (name, _) in &uses {
        let text = slots.name(*name)?.1.to_lowercase();
        optimisers.extend(OPTIMISERS.iter().any(|word| text.contains(word)).then_some(*name));
    }

    let mut fallback = None;
    for share in SHARES {
        let mut tried = Vec::new();
        let mut best: Option<(Fit, Pattern)> = None;
        for place in PLACES.map(|place| (place * sample.len() as f64) as usize) {
            let recurring = || uses.iter().filter(|(_, own)| (own.first..=own.last).contains(&place));
            let mut left = share * recurring().map(|(_, own)| own.time).sum::<f64>();
            let matters = |(name, own): &&(Slot, Use)| {
                let is_needed = left > 0.0;
                left -= own.time;
                is_needed || optimisers.contains(name)
            };
            let essential: HashSet<Slot> = recurring().filter(matters).map(|(name, _)| *name).collect();
            if tried.contains(&essential) {
                continue;
            }
            tried.push(essential.clone());
            let Some(pattern) = Pattern::at_end_of(sample, essential) else { continue };
            if let Some(fit) = pattern
                .fit(sample)
                .filter(|fit| best.as_ref().is_none_or(|(best, _)| fit.kernels > best.kernels))
            {
                best = Some((fit, pattern));
            }
        }
        match best {
            Some((fit, pattern)) if fit.steps >= PLENTY_OF_STEPS => return Ok(Some(pattern)),
            _ => fallback = fallback.or(best),
        }
    }
    Ok(fallback.map(|(_, pattern)| pattern))
}

/// The steps that are alike, and the kernels in them.
struct Fit {
    steps: usize,
    kernels: f64,
}

impl Pattern {
    /// A run begins with start-up, but ends with a step. Going back from there, the opener is met last.
    fn at_end_of(sample: &[(Slot, f32)], essential: HashSet<Slot>) -> Option<Self> {
        let mut backwards =
            sample.iter().rev().map(|(name, _)| *name).filter(|name| essential.contains(name)).peekable();
        let closer = *backwards.peek()?;
        let mut seen = HashSet::default();
        let opener = backwards.find(|name| seen.insert(*name) && seen.len() == essential.len())?;
        Some(Self { essential, closer, opener })
    }

    fn fit(&self, sample: &[(Slot, f32)]) -> Option<Fit> {
        let mut cutter = Cutter::new(self);
        // With positions for times, a step's length is its number of kernels.
        (0..)
            .zip(sample)
            .for_each(|(start, (name, _))| cutter.add(*name, Interval { start, end: start + 1 }));
        let lengths = Vec::from_iter(cutter.finish().iter().map(|step| step.duration() as f64));
        let usual = median(lengths.iter().copied());
        let alike = || {
            lengths.iter().filter(|length| (usual / ALIKE_FACTOR..=usual * ALIKE_FACTOR).contains(*length))
        };
        let fit = Fit { steps: alike().count(), kernels: alike().sum() };
        (fit.steps >= FEWEST_STEPS && fit.steps as f64 >= LEAST_ALIKE * lengths.len() as f64).then_some(fit)
    }
}

/// Takes the kernels in order, and cuts them into steps.
struct Cutter<'a> {
    pattern: &'a Pattern,
    /// For each kernel that matters, the position at which it ran last. They count from 1.
    last_seen: HashMap<Slot, u64>,
    position: u64,
    /// The position and the time of the last step's end.
    cut: Option<(u64, u64)>,
    /// How many of the kernels that matter have run since.
    seen: usize,
    /// The position and the end of the latest closer.
    closer: (u64, u64),
    steps: Vec<Interval>,
}

impl<'a> Cutter<'a> {
    fn new(pattern: &'a Pattern) -> Self {
        let last_seen = pattern.essential.iter().map(|name| (*name, 0)).collect();
        Self { pattern, last_seen, position: 0, cut: None, seen: 0, closer: (0, 0), steps: Vec::new() }
    }

    #[inline]
    fn add(&mut self, name: Slot, times: Interval) {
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

    fn finish(mut self) -> Vec<Interval> {
        self.close_step();
        self.steps
    }
}
