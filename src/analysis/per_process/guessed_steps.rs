//! Finds steps in the repetition of a rank's kernels and MPI calls, where no range marks them.
//!
//! Many patterns are tried on the end of the run, and the one with the lowest [`Misfit`] cuts the whole run.

use std::cmp::Reverse;
use std::collections::VecDeque;

use anyhow::Result;
use foldhash::{HashMap, HashSet};

use super::slots::{Slot, Slots};
use super::step_misfit::{FEWEST_STEPS, Misfit};
use super::step_pattern::{Cutter, Occurrence, Pattern};
use crate::analysis::units::share;
use crate::model::naming::short_kernel_names;
use crate::model::{Interval, Periods};
use crate::support::sorting::ColdSort;
use crate::support::statistics::mean;

/// The pattern is learnt from this many of the last occurrences.
const MOST_SAMPLED: usize = 1 << 18;
/// The steady part of a run covers one of these fractions of the sample, wherever the start-up ends.
const PROBES: [f64; 3] = [0.5, 0.75, 0.9];
/// In some of the patterns that are tried, the essential names are those that take one of these shares of the work.
const SHARES: [f64; 4] = [0.97, 0.999, 0.9, 0.5];
/// In the others they occur at least some number of times. Each such number is this many times the one before, or more.
const NEXT_COUNT_FACTOR: f64 = 1.3;
/// A burst has at most this many rounds, and it takes this many bursts to show their period.
const MOST_ROUNDS: usize = 128;
const FEWEST_BURSTS: usize = 8;
/// Rounds that are a period apart differ by at most this share of the mean round. Multiples of the period do as well, so
/// the shortest one within this factor of the best is taken.
const MOST_DIFFERENCE: f64 = 0.25;
const NEARLY_AS_CLOSE: f64 = 1.5;
/// An optimiser is brief, but only it tells a step from a micro-batch.
const OPTIMISERS: [&str; 4] = ["adam", "sgd", "optimizer", "multi_tensor_apply"];

#[derive(Default)]
struct Use {
    first: usize,
    last: usize,
    count: usize,
    work: f64,
    time: f64,
}

/// Returns steps that adjoin, or none if nothing repeats. `for_each` visits the occurrences in order. If the user has
/// `named` a kernel or a call, each of its occurrences ends a step.
pub fn guess_steps(
    graphs: &Periods,
    named: Option<&str>,
    slots: &mut Slots<'_>,
    mut for_each: impl FnMut(&mut Slots<'_>, &mut dyn FnMut(Occurrence)) -> Result<()>,
) -> Result<Vec<Interval>> {
    let (mut sample, mut is_whole) = (VecDeque::new(), true);
    for_each(slots, &mut |occurrence| {
        if sample.len() == MOST_SAMPLED {
            is_whole = false;
            sample.pop_front();
        }
        sample.push_back(occurrence);
    })?;
    let sample = &*sample.make_contiguous();
    let uses = uses(sample);
    let pattern = match named {
        Some(named) => named_pattern(named, &uses, slots)?,
        None => best_pattern(sample, &uses, slots)?,
    };
    let Some(pattern) = pattern else { return Ok(Vec::new()) };
    let mut cutter = Cutter::new(&pattern);
    let mut add = |occurrence: Occurrence| cutter.add(occurrence.name, occurrence.times);
    match is_whole {
        true => sample.iter().copied().for_each(add),
        false => for_each(slots, &mut add)?,
    }
    let steps = without_cuts_in(graphs, cutter.finish());
    Ok(if steps.len() < FEWEST_STEPS { Vec::new() } else { steps })
}

/// The names that recur, the one with most work first.
fn uses(sample: &[Occurrence]) -> Vec<(Slot, Use)> {
    let mut uses: HashMap<Slot, Use> = HashMap::default();
    for (position, Occurrence { name, work, times, .. }) in sample.iter().enumerate() {
        let usage = uses.entry(*name).or_insert(Use { first: position, ..Use::default() });
        (usage.last, usage.count, usage.work) = (position, usage.count + 1, usage.work + *work as f64);
        usage.time += times.duration() as f64;
    }
    let mut uses = Vec::from_iter(uses.into_iter().filter(|(_, usage)| usage.count >= FEWEST_STEPS));
    uses.cold_sort_by_key(|(_, usage)| (Reverse(usage.work as u64), usage.first));
    uses
}

/// A kernel may be named in full or as the tables shorten it. Of a function's call sites, the one used most is taken.
fn named_pattern(named: &str, uses: &[(Slot, Use)], slots: &Slots<'_>) -> Result<Option<Pattern>> {
    let mut best: Option<(Slot, usize)> = None;
    for (slot, usage) in uses {
        let name = slots.name(*slot)?.1;
        let is_named = name == named || (name.contains(named) && short_kernel_names(&[&name])[0] == named);
        if is_named && best.is_none_or(|(_, count)| usage.count > count) {
            best = Some((*slot, usage.count));
        }
    }
    Ok(best.map(|(slot, _)| Pattern::of_one(slot)))
}

fn best_pattern(sample: &[Occurrence], uses: &[(Slot, Use)], slots: &Slots<'_>) -> Result<Option<Pattern>> {
    let mut optimisers = HashSet::default();
    for (name, _) in uses {
        let text = slots.name(*name)?.1.to_lowercase();
        optimisers.extend(OPTIMISERS.iter().any(|word| text.contains(word)).then_some(*name));
    }
    let in_loops = uses.iter().map(|(_, usage)| usage.time).sum();
    let best_of = |patterns: &mut dyn Iterator<Item = Pattern>| {
        Misfit::best(
            patterns
                .filter_map(|pattern| Some((Misfit::of(&pattern, sample, in_loops, &optimisers)?, pattern)))
                .collect(),
        )
    };
    let patterns = candidates(sample, uses, &optimisers);
    let in_bursts = || best_of(&mut patterns.iter().filter_map(|pattern| in_bursts(pattern, sample)));
    Ok(best_of(&mut patterns.iter().cloned()).or_else(in_bursts))
}

/// The rounds of a pattern may come in bursts, as the blocks of a wavefront do. Then their lengths repeat from step to step.
fn in_bursts(pattern: &Pattern, sample: &[Occurrence]) -> Option<Pattern> {
    let mut cutter = Cutter::new(pattern);
    sample.iter().for_each(|each| cutter.add(each.name, each.times));
    let lengths = Vec::from_iter(cutter.finish().iter().skip(1).map(|round| round.duration() as f64));
    let difference = |rounds: usize| {
        let differences = lengths.iter().zip(&lengths[rounds..]).map(|(one, later)| (one - later).abs());
        share(mean(differences), mean(lengths.iter().copied()))
    };
    let most_rounds = MOST_ROUNDS.min(lengths.len() / FEWEST_BURSTS);
    let differences = Vec::from_iter((2..=most_rounds).map(|rounds| (rounds, difference(rounds))));
    let least = differences.iter().map(|(_, difference)| *difference).reduce(f64::min)?;
    let (rounds, _) =
        differences.into_iter().find(|(_, difference)| *difference <= NEARLY_AS_CLOSE * least)?;
    (least <= MOST_DIFFERENCE).then(|| Pattern { rounds, ..pattern.clone() })
}

fn candidates(sample: &[Occurrence], uses: &[(Slot, Use)], optimisers: &HashSet<Slot>) -> Vec<Pattern> {
    // Training is where the optimiser runs, however much else comes after it.
    let optimiser = uses.iter().find(|(name, _)| optimisers.contains(name));
    let training = optimiser.map(|(_, usage)| usage.first.midpoint(usage.last));
    let probes = training.into_iter().chain(PROBES.map(|probe| (probe * sample.len() as f64) as usize));
    let recurring_at = |probe: usize| {
        Vec::from_iter(uses.iter().filter(|(_, usage)| (usage.first..=usage.last).contains(&probe)))
    };
    let loops = Vec::from_iter(probes.map(recurring_at));
    let with_most_work = |names: &[&(Slot, Use)], share: f64| {
        let mut left = share * names.iter().map(|(_, usage)| usage.work).sum::<f64>();
        let is_needed = |(_, usage): &&&(Slot, Use)| {
            let is_needed = left > 0.0;
            left -= usage.work;
            is_needed
        };
        names.iter().take_while(is_needed).map(|(name, _)| *name).collect::<HashSet<Slot>>()
    };
    let by_work = SHARES
        .into_iter()
        .flat_map(|share| loops.iter().map(move |names| (names, with_most_work(names, share))));
    let by_count = loops.iter().flat_map(|names| {
        let as_frequent =
            |count: usize| names.iter().filter(move |(_, usage)| usage.count >= count).map(|(name, _)| *name);
        rarest_of_each_count(names)
            .into_iter()
            .map(move |(_, rarest)| (names, as_frequent(rarest.count).collect()))
    });

    let mut patterns: Vec<Pattern> = Vec::new();
    for (names, mut essential) in by_work.chain(by_count) {
        essential.extend(names.iter().map(|(name, _)| *name).filter(|name| optimisers.contains(name)));
        let uses = names.iter().filter(|(name, _)| essential.contains(name)).map(|(_, usage)| usage);
        if patterns.iter().all(|pattern| pattern.essential != essential)
            && let Some(end) = end_of_loop(uses)
        {
            patterns
                .extend(Pattern::ending_with(sample[..=end].iter().rev().map(|each| each.name), essential));
        }
    }
    // Steps may differ in their kernels, as a prefill and a decode do. Then only one kernel may be in all of them.
    let singles = rarest_of_each_count(&loops[0]).into_iter().map(|(name, _)| Pattern::of_one(*name));
    patterns.extend(singles.filter(|single| !patterns.contains(single)).collect::<Vec<_>>());
    patterns
}

/// One name for each clearly different number of occurrences, the rarest first.
fn rarest_of_each_count<'a>(names: &[&'a (Slot, Use)]) -> Vec<&'a (Slot, Use)> {
    let mut names = names.to_vec();
    names.cold_sort_by_key(|(_, usage)| (usage.count, Reverse(usage.last)));
    names.dedup_by(|(_, next), (_, kept)| (next.count as f64) < NEXT_COUNT_FACTOR * kept.count as f64);
    names
}

/// The last position of the loop in which all these names recur. Some may go on for long after it, as in an evaluation.
fn end_of_loop<'a>(uses: impl Iterator<Item = &'a Use> + Clone) -> Option<usize> {
    let step = uses.clone().map(|usage| (usage.last - usage.first) / (usage.count - 1)).max()?;
    let limit = uses.clone().map(|usage| usage.last).min()? + 2 * step;
    uses.map(|usage| usage.last).filter(|last| *last <= limit).max()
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
