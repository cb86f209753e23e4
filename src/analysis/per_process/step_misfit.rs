//! The one score by which the ways to cut a run into steps are compared.

use foldhash::{HashMap, HashSet};

use super::guessed_steps::Occurrence;
use super::slots::Slot;
use super::step_pattern::{Cutter, Pattern};
use crate::analysis::units::share;
use crate::model::Interval;
use crate::support::statistics::median;

pub const FEWEST_STEPS: usize = 3;
/// A step is like the median step if it is within this factor of it.
const ALIKE_FACTOR: f64 = 2.0;
/// At least this share of the steps must be alike, and a name is usual if this share of them has it.
const MOST: f64 = 0.75;
/// Steps must hold this share of the work from their beginning on. A loop within one of several stages does not.
const LEAST_COVERED: f64 = 0.5;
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
const OCCASIONAL_WEIGHT_WITH_STOPS: f64 = 0.05;
/// Steps without the optimiser are micro-batches or an evaluation, and lose to any that have it.
const WITHOUT_OPTIMISER: f64 = 1.0;
/// A smaller difference only comes from where in the step the cut is made.
const CLEAR_DIFFERENCE: f64 = 0.002;

/// About the share of the run that a pattern's steps do not explain, plus a little for their length.
pub struct Misfit(f64);

impl Misfit {
    /// Returns `None` if the pattern gives no steps that can be believed.
    pub fn of(pattern: &Pattern, sample: &[Occurrence], optimisers: &HashSet<Slot>) -> Option<Self> {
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
        let (in_steps, usual_work) = (works.iter().sum::<f64>(), median(works.iter().copied()));
        let is_usual = |steps_with: usize| steps_with as f64 >= MOST * steps.len() as f64;
        let names = names_in(&steps);
        let has_optimiser =
            optimisers.iter().any(|name| names.get(name).is_some_and(|name| is_usual(name.steps)));
        let covered = share(in_steps, work(&sample[cuts[0].start as usize..]));
        if !has_optimiser && (covered < LEAST_COVERED || filled(&all) < LEAST_FILLED) {
            return None;
        }

        let outside = 1.0 - steps.iter().map(|step| step.len()).sum::<usize>() as f64 / sample.len() as f64;
        let unlike = share(works.iter().filter(|work| !is_alike(**work, usual_work)).sum(), in_steps);
        let occasional = share(
            names.values().filter(|name| !is_usual(name.steps)).map(|name| name.work).sum::<u64>() as f64,
            in_steps,
        );
        let has_stops = is_usual(steps.iter().filter(|step| step.iter().any(|each| each.is_stop)).count());
        let weight = if has_stops { OCCASIONAL_WEIGHT_WITH_STOPS } else { 1.0 };
        let lacks_optimiser = f64::from(!optimisers.is_empty() && !has_optimiser);
        Some(Self(
            outside
                + weight * (occasional + UNLIKE_WORK_WEIGHT * unlike)
                + PER_DOUBLING * usual_count.log2()
                + WITHOUT_OPTIMISER * lacks_optimiser,
        ))
    }

    pub fn is_clearly_below(&self, other: &Self) -> bool {
        self.0 + CLEAR_DIFFERENCE < other.0
    }
}

fn is_alike(value: f64, usual: f64) -> bool {
    (usual / ALIKE_FACTOR..=usual * ALIKE_FACTOR).contains(&value)
}

fn work(occurrences: &[Occurrence]) -> f64 {
    occurrences.iter().map(|each| each.work as f64).sum()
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
    let of_part = |part: &[f64]| share(median(part.iter().copied()) * part.len() as f64, part.iter().sum());
    median(lengths.chunks(lengths.len().div_ceil(PARTS).max(1)).map(of_part))
}
