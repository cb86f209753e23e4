//! The one score by which the ways to cut a run into steps are compared.

use foldhash::{HashMap, HashSet};

use super::slots::Slot;
use super::step_pattern::{Cutter, Occurrence, Pattern};
use crate::analysis::units::share;
use crate::model::Interval;
use crate::support::statistics::{lower_median, median};

pub const FEWEST_STEPS: usize = 3;
/// A step is like the median step if it is within this factor of it.
const ALIKE_FACTOR: f64 = 2.0;
/// At least this share of the steps must be alike, and a name is usual if this share of them has it.
const MOST: f64 = 0.75;
/// Steps that are alike must hold this share of the work from their beginning on.
const LEAST_COVERED: f64 = 0.5;
/// Steps like the median step must add up to this share of all work, and of the time in all kernels and calls that recur.
/// A loop in one of several stages does not.
const LEAST_OF_ALL: f64 = 0.1;
/// Steps of the median length must fill this share of the time. The blocks of a wavefront, which come in bursts, do not.
const LEAST_FILLED: f64 = 0.5;
/// How well they fill it is judged in this many parts of the run, so that one stall does not decide.
const PARTS: usize = 5;

/// Steps that are twice as long must explain this much more of the run. So 32 layers are one step if the rest of it
/// takes 3% of the time.
const PER_DOUBLING: f64 = 0.006;
/// The weight of steps whose work is unlike the median's. Batches differ in size, and are steps all the same.
const UNLIKE_WORK_WEIGHT: f64 = 0.2;
/// The weight of work that only some steps have, if the host stops for the GPU or for MPI in each step. Such a step is
/// an iteration of the program's loop, whereas a model's layers are launched without a stop.
const WEIGHT_WITH_STOPS: f64 = 0.05;
/// A pattern that covers less than this share of what another covers is of a lesser loop, like that of an evaluation.
const NEARLY_AS_MUCH: f64 = 0.8;
/// A smaller difference only comes from where in the step the cut is made.
const CLEAR_DIFFERENCE: f64 = 0.002;

pub struct Misfit {
    /// About the share of the work that the usual step does not explain, plus a little for its length.
    score: f64,
    /// How many kernels and calls are in the steps.
    covered: u64,
    /// Steps without the optimiser are micro-batches or an evaluation.
    has_optimiser: bool,
}

impl Misfit {
    /// Returns `None` if the pattern gives no steps that can be believed. `in_loops` is the time of all names that recur.
    pub fn of(
        pattern: &Pattern,
        sample: &[Occurrence],
        in_loops: f64,
        optimisers: &HashSet<Slot>,
    ) -> Option<Self> {
        let mut cutter = Cutter::new(pattern);
        (0..).zip(sample).for_each(|(start, each)| cutter.add(each.name, Interval { start, end: start + 1 }));
        let cuts = cutter.finish();
        let all = Vec::from_iter(cuts.iter().map(|step| &sample[step.start as usize..step.end as usize]));
        let usual_count = median(all.iter().map(|step| step.len() as f64));
        let steps =
            Vec::from_iter(all.iter().copied().filter(|step| is_alike(step.len() as f64, usual_count)));
        if steps.len() < FEWEST_STEPS || (steps.len() as f64) < MOST * all.len() as f64 {
            return None;
        }

        let works = Vec::from_iter(steps.iter().map(|step| work(step)));
        let (in_steps, usual_work) = (works.iter().sum::<f64>(), lower_median(works.iter().copied()));
        let is_usual = |steps_with: usize| steps_with as f64 >= MOST * steps.len() as f64;
        let names = names_in(&steps);
        let has_optimiser =
            optimisers.iter().any(|name| names.get(name).is_some_and(|name| is_usual(name.steps)));
        let is_main_loop = in_steps >= LEAST_COVERED * work(&sample[cuts[0].start as usize..])
            && median(steps.iter().map(|step| time(step))) * steps.len() as f64 >= LEAST_OF_ALL * in_loops
            && usual_work * steps.len() as f64 >= LEAST_OF_ALL * work(sample)
            && filled(&all) >= LEAST_FILLED;
        if !has_optimiser && !is_main_loop {
            return None;
        }

        let in_usual_names: u64 =
            names.values().filter(|name| is_usual(name.steps)).map(|name| name.work).sum();
        // The first step may hold the start-up.
        let in_odd_steps: f64 = all[1..]
            .iter()
            .filter(|step| !is_alike(step.len() as f64, usual_count))
            .map(|step| work(step))
            .sum();
        let occasional = 1.0 - share(in_usual_names as f64, in_steps + in_odd_steps);
        let unlike = share(works.iter().filter(|work| !is_alike(**work, usual_work)).sum(), in_steps);
        let has_stops = is_usual(steps.iter().filter(|step| step.iter().any(|each| each.is_stop)).count());
        let weight = if has_stops { WEIGHT_WITH_STOPS } else { 1.0 };
        Some(Self {
            score: weight * (occasional + UNLIKE_WORK_WEIGHT * unlike) + PER_DOUBLING * usual_count.log2(),
            covered: cuts[cuts.len() - 1].end - cuts[0].start,
            has_optimiser,
        })
    }

    /// Of patterns that fit equally well, the earliest is taken.
    pub fn best(mut scored: Vec<(Self, Pattern)>) -> Option<Pattern> {
        let has_optimiser = scored.iter().any(|(misfit, _)| misfit.has_optimiser);
        scored.retain(|(misfit, _)| misfit.has_optimiser == has_optimiser);
        let most_covered = scored.iter().map(|(misfit, _)| misfit.covered).max()?;
        scored.retain(|(misfit, _)| misfit.covered as f64 >= NEARLY_AS_MUCH * most_covered as f64);
        let least = scored.iter().map(|(misfit, _)| misfit.score).fold(f64::INFINITY, f64::min);
        scored
            .into_iter()
            .find(|(misfit, _)| misfit.score <= least + CLEAR_DIFFERENCE)
            .map(|(_, pattern)| pattern)
    }
}

fn is_alike(value: f64, usual: f64) -> bool {
    (usual / ALIKE_FACTOR..=usual * ALIKE_FACTOR).contains(&value)
}

fn work(occurrences: &[Occurrence]) -> f64 {
    occurrences.iter().map(|each| each.work as f64).sum()
}

fn time(occurrences: &[Occurrence]) -> f64 {
    occurrences.iter().map(|each| each.times.duration() as f64).sum()
}

#[derive(Default)]
struct NameInSteps {
    /// How many steps have the name, and the number of the last of them, from 1.
    steps: usize,
    last_step: usize,
    work: u64,
}

fn names_in(steps: &[&[Occurrence]]) -> HashMap<Slot, NameInSteps> {
    let mut names: HashMap<Slot, NameInSteps> = HashMap::default();
    for (number, step) in (1..).zip(steps) {
        for each in *step {
            let name = names.entry(each.name).or_default();
            name.steps += usize::from(std::mem::replace(&mut name.last_step, number) != number);
            name.work = name.work.saturating_add(each.work);
        }
    }
    names
}

/// The median length of the steps over their mean, in the median part of the run.
fn filled(steps: &[&[Occurrence]]) -> f64 {
    let ends = Vec::from_iter(steps.iter().filter_map(|step| step.last()).map(|last| last.times.end));
    let lengths = Vec::from_iter(ends.windows(2).map(|two| two[1].saturating_sub(two[0]) as f64));
    let of_part =
        |part: &[f64]| share(lower_median(part.iter().copied()) * part.len() as f64, part.iter().sum());
    median(lengths.chunks(lengths.len().div_ceil(PARTS).max(1)).map(of_part))
}
