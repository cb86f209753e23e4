//! Finds steps in the repetition of a GPU's kernels, where no range marks them.
//!
//! The essential kernels are those that take nearly all of the time, and a step runs each of them at least once. So a
//! step ends when all of them have run and the step's first kernel starts again. That needs no exact period: the number
//! of layers, of a solver's iterations or of micro-batches may differ from step to step.

use std::cmp::Reverse;
use std::collections::VecDeque;

use anyhow::Result;
use foldhash::{HashMap, HashSet};

use super::gpu_work::GpuWork;
use super::slots::{Slot, Slots};
use crate::model::{Activity, Interval, Periods};
use crate::support::sorting::ColdSort;
use crate::support::statistics::median;

/// The pattern is learnt from this many of the last kernels.
const MOST_SAMPLED: usize = 1 << 19;
/// The steady part of a run covers one of these fractions of the sample, wherever the start-up ends.
const PROBES: [f64; 3] = [0.5, 0.75, 0.9];
/// The essential kernels take this share of the time. A smaller share may miss the kernel that tells a step from a
/// layer, and a larger share may include a kernel that runs only every few steps. The shares are tried in this order.
const SHARES: [f64; 4] = [0.97, 0.9, 0.999, 1.0];
/// An optimiser is brief, but only it tells a step from a micro-batch.
const OPTIMISERS: [&str; 4] = ["adam", "sgd", "optimizer", "multi_tensor_apply"];
const FEWEST_STEPS: usize = 3;
const PLENTY_OF_STEPS: usize = 8;
/// Steps are alike if this share of them has a number of kernels within this factor of the median.
const LEAST_ALIKE: f64 = 0.75;
const ALIKE_FACTOR: f64 = 1.5;
/// Steps that a single kernel ends may differ by this larger factor, but must hold `LEAST_COVERED` of all kernels.
const LOOSELY_ALIKE_FACTOR: f64 = 2.0;
const LEAST_COVERED: f64 = 0.9;

struct Pattern {
    /// The kernels that every step runs.
    essential: HashSet<Slot>,
    /// A step ends with the last `closer` before an `opener`.
    closer: Slot,
    opener: Slot,
}

/// Returns steps that adjoin, starting at the first essential kernel. There are none if the kernels do not repeat.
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

/// Moves each cut out of the replays of graphs, since what repeats within a replay is layers and not steps.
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
        let usage = uses.entry(*name).or_insert(Use { first: position, ..Use::default() });
        (usage.last, usage.count, usage.time) = (position, usage.count + 1, usage.time + f64::from(*time));
    }
    let mut uses = Vec::from_iter(uses.into_iter().filter(|(_, usage)| usage.count >= FEWEST_STEPS));
    uses.cold_sort_by_key(|(_, usage)| (Reverse(usage.time as u64), usage.first));
    let mut optimisers = HashSet::default();
    for (name, _) in &uses {
        let text = slots.name(*name)?.1.to_lowercase();
        optimisers.extend(OPTIMISERS.iter().any(|word| text.contains(word)).then_some(*name));
    }

    Ok(match (by_essential_kernels(sample, &uses, &optimisers), by_one_kernel(sample, &uses)) {
        (Some((fit, by_all)), Some((fit_of_one, by_one))) if by_all.essential.is_disjoint(&optimisers) => {
            let misses_steps = fit.kernels < LEAST_COVERED * fit_of_one.kernels
                && by_one.has_steps_that_lack(&by_all, sample);
            // The levels of a multigrid cycle have the same kernels, but only whole cycles take the same time.
            let cuts_steps = fit_of_one.steps < fit.steps
                && by_all.fit_of_times(sample, LOOSELY_ALIKE_FACTOR).is_none()
                && by_one.fit_of_times(sample, ALIKE_FACTOR).is_some();
            Some(if misses_steps || cuts_steps { by_one } else { by_all })
        }
        (by_all, by_one) => by_all.or(by_one).map(|(_, pattern)| pattern),
    })
}

/// `uses` must be sorted by time, the longest first.
fn by_essential_kernels(
    sample: &[(Slot, f32)],
    uses: &[(Slot, Use)],
    optimisers: &HashSet<Slot>,
) -> Option<(Fit, Pattern)> {
    // Training is where the optimiser runs, however much else comes after it.
    let training = uses
        .iter()
        .find(|(name, _)| optimisers.contains(name))
        .map(|(_, usage)| usage.first.midpoint(usage.last));
    let probes = training.into_iter().chain(PROBES.map(|probe| (probe * sample.len() as f64) as usize));
    let mut fallback = None;
    for share in SHARES {
        let mut tried = Vec::new();
        let mut best: Option<(Fit, Pattern)> = None;
        for probe in probes.clone() {
            let recurring = || uses.iter().filter(|(_, usage)| (usage.first..=usage.last).contains(&probe));
            let mut left = share * recurring().map(|(_, usage)| usage.time).sum::<f64>();
            let is_essential = |(name, usage): &&(Slot, Use)| {
                let is_needed = left > 0.0;
                left -= usage.time;
                is_needed || optimisers.contains(name)
            };
            let essential: HashSet<Slot> = recurring().filter(is_essential).map(|(name, _)| *name).collect();
            if tried.contains(&essential) {
                continue;
            }
            tried.push(essential.clone());
            let Some(pattern) = Pattern::at_end_of(sample, uses, essential) else { continue };
            let Some(fit) = pattern.fit(sample) else { continue };
            // In a phase that repeats only part of a step, as an evaluation does, the layers look like steps.
            let is_better = |(best_fit, best): &(Fit, Pattern)| {
                let is_part = best_fit.steps >= PLENTY_OF_STEPS
                    && best.essential.is_superset(&pattern.essential)
                    && fit.steps > 2 * best_fit.steps;
                fit.kernels > best_fit.kernels && !is_part
            };
            if best.as_ref().is_none_or(is_better) {
                best = Some((fit, pattern));
            }
        }
        if best.as_ref().is_some_and(|(fit, _)| fit.steps >= PLENTY_OF_STEPS) {
            return best;
        }
        fallback = fallback.or(best);
    }
    fallback
}

/// Steps may differ in their kernels, as a prefill and a decode do, or widely in their number of kernels. Then a step
/// ends with the rarest kernel that recurs regularly throughout the run.
fn by_one_kernel(sample: &[(Slot, f32)], uses: &[(Slot, Use)]) -> Option<(Fit, Pattern)> {
    let mut positions: HashMap<Slot, Vec<u32>> = HashMap::default();
    (0..).zip(sample).for_each(|(position, (name, _))| positions.entry(*name).or_default().push(position));
    let regular =
        uses.iter().filter(|(_, usage)| usage.count > PLENTY_OF_STEPS).filter_map(|(name, usage)| {
            let distances = Vec::from_iter(positions[name].windows(2).map(|two| f64::from(two[1] - two[0])));
            let fit = Fit::of(&distances, LOOSELY_ALIKE_FACTOR)?;
            let after_start_up = (sample.len() - usage.first).max(sample.len() / 2);
            (fit.kernels >= LEAST_COVERED * after_start_up as f64).then_some((fit, *name, usage))
        });
    let (fit, name, _) = regular.min_by_key(|(_, _, usage)| (usage.count, Reverse(usage.last)))?;
    Some((fit, Pattern { essential: HashSet::from_iter([name]), closer: name, opener: name }))
}

/// How many steps are alike, and how many kernels those steps hold.
struct Fit {
    steps: usize,
    kernels: f64,
}

impl Fit {
    /// Takes the number of kernels in each step, or their time.
    fn of(lengths: &[f64], factor: f64) -> Option<Self> {
        let usual = median(lengths.iter().copied());
        let alike = || lengths.iter().filter(|length| (usual / factor..=usual * factor).contains(*length));
        let fit = Self { steps: alike().count(), kernels: alike().sum() };
        (fit.steps >= FEWEST_STEPS && fit.steps as f64 >= LEAST_ALIKE * lengths.len() as f64).then_some(fit)
    }
}

impl Pattern {
    /// A run begins with start-up, but its loop ends with a whole step. So the closer is the loop's last essential
    /// kernel, and the opener is the last essential kernel that a walk backwards from there meets for the first time.
    fn at_end_of(sample: &[(Slot, f32)], uses: &[(Slot, Use)], essential: HashSet<Slot>) -> Option<Self> {
        let uses = || uses.iter().filter(|(name, _)| essential.contains(name)).map(|(_, usage)| usage);
        // Some of the kernels may go on for long after the loop, as in a final evaluation.
        let step = uses().map(|usage| (usage.last - usage.first) / (usage.count - 1)).max()?;
        let limit = uses().map(|usage| usage.last).min()? + 2 * step;
        let end = uses().map(|usage| usage.last).filter(|last| *last <= limit).max()?;
        let mut backwards = sample[..=end]
            .iter()
            .rev()
            .map(|(name, _)| *name)
            .filter(|name| essential.contains(name))
            .peekable();
        let closer = *backwards.peek()?;
        let mut seen = HashSet::default();
        let opener = backwards.find(|name| seen.insert(*name) && seen.len() == essential.len())?;
        Some(Self { essential, closer, opener })
    }

    fn fit(&self, sample: &[(Slot, f32)]) -> Option<Fit> {
        Fit::of(&self.lengths(sample, |_| 1), ALIKE_FACTOR)
    }

    fn fit_of_times(&self, sample: &[(Slot, f32)], factor: f64) -> Option<Fit> {
        Fit::of(&self.lengths(sample, |time| time as u64), factor)
    }

    /// The length of each step, where `length` turns a kernel's duration into its weight.
    fn lengths(&self, sample: &[(Slot, f32)], length: fn(f32) -> u64) -> Vec<f64> {
        let mut cutter = Cutter::new(self);
        let mut start = 0_u64;
        for (name, time) in sample {
            let end = start.saturating_add(length(*time));
            cutter.add(*name, Interval { start, end });
            start = end;
        }
        cutter.finish().iter().map(|step| step.duration() as f64).collect()
    }

    /// Whether some step of this pattern lacks a kernel that is essential to `other`.
    fn has_steps_that_lack(&self, other: &Self, sample: &[(Slot, f32)]) -> bool {
        let steps = sample.split_inclusive(|(name, _)| *name == self.closer).skip(1);
        steps
            .filter(|step| step[step.len() - 1].0 == self.closer)
            .any(|step| !other.essential.is_subset(&step.iter().map(|(name, _)| *name).collect()))
    }
}

/// Takes the kernels in order, and cuts them into steps.
struct Cutter<'a> {
    pattern: &'a Pattern,
    /// The position at which each essential kernel ran last. Positions count from 1.
    last_seen: HashMap<Slot, u64>,
    position: u64,
    /// The position and the time of the last step's end.
    cut: Option<(u64, u64)>,
    /// How many of the essential kernels have run since the last cut.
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
