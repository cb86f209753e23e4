//! Finds the GPUs that keep the others waiting.
//!
//! In each step, a GPU's own time is held against that of the median GPU. One that only waits, for the culprit or for
//! a rank that the culprit held up, has no more own time than the rest, so it is never blamed.

use super::evidence::Evidence;
use super::excess_over_median::{
    Blame, CLEAR_LEAD, Excess, excess_by_step, excesses, splits, wait_for, worst_excess,
};
use super::hidden_wait;
use crate::analysis::budget_parts::{MeanParts, Part};
use crate::support::statistics::{lower_median, mean, standard_error};

/// A smaller lead will do if it is this many standard errors, as it is for a GPU that is a little slow in every step.
const STEADY_LEAD: f64 = 1.5;
const LEAST_EVIDENCE: f64 = 3.0;
/// Of the excess of whichever GPU has most in each step. With less, the fault moves about.
const LEAST_EXPLAINED: f64 = 0.5;
/// Of a delay's cost. At least this much must show in the length of the steps, if enough of them are without it.
const LEAST_LENGTHENING: f64 = 0.25;
const FEWEST_UNDELAYED: usize = 5;

/// A GPU's idle time may be waiting that was not recorded, as MPI's is under rocprofv3. So its work is compared as
/// well as its own time, and work is the better evidence.
pub fn blame(evidence: &Evidence<'_>) -> Vec<Blame> {
    let is_work = |part| matches!(part, Part::Compute | Part::Copy);
    let by_work = by_measure(evidence, MeanParts::busy, is_work);
    // Without steps, idle time is mostly start-up, which every rank does at its own pace.
    let has_steps = evidence.budget.steps.is_some();
    let by_own_time = has_steps
        .then(|| by_measure(evidence, MeanParts::own, |part| is_work(part) || part == Part::Idle))
        .flatten();
    match (by_work, by_own_time) {
        (Some(work), Some(own))
            if own.culprits.contains(&work.culprits[0])
                && own.culprits.iter().all(|gpu| work.culprits.contains(gpu)) =>
        {
            vec![if own.cost > work.cost { own } else { work }]
        }
        (Some(work), Some(mut own)) => {
            let is_named = |excess: &Excess| excess.place.part == Part::Idle && excess.place.work.is_none();
            own.culprits.retain(|gpu| !work.culprits.contains(gpu));
            own.excesses = excesses(evidence, &own.culprits, |part| part == Part::Idle);
            let is_second_fault = own
                .excesses
                .first()
                .is_some_and(|first| is_named(first) && first.time >= evidence.least_cost());
            [work].into_iter().chain(is_second_fault.then_some(own)).collect()
        }
        (None, None) if has_steps => hidden_wait::blame(evidence).into_iter().collect(),
        (work, own) => work.or(own).into_iter().collect(),
    }
}

fn by_measure(
    evidence: &Evidence<'_>,
    measure: fn(&MeanParts) -> f64,
    includes: impl Fn(Part) -> bool,
) -> Option<Blame> {
    let by_step = excess_by_step(evidence, measure);
    // An excess only costs what the others make up for it. Ranks that do not depend on each other differ at no cost.
    let made_up = excess_by_step(evidence, |parts| measure(parts) - parts.total());
    let mean_of =
        |by_step: &[Vec<Option<f64>>], gpu: usize| mean(by_step.iter().filter_map(|step| step[gpu]));
    let excess = Vec::from_iter(
        (0..evidence.gpus.len()).map(|gpu| mean_of(&by_step, gpu).min(mean_of(&made_up, gpu))),
    );
    let stands_out = |(culprits, next): &(Vec<usize>, usize)| {
        let least = culprits[culprits.len() - 1];
        let leads = by_step.iter().filter_map(|step| Some(step[least]? - step[*next]?));
        let is_steady = standard_error(leads)
            .is_some_and(|error| excess[least] - excess[*next] >= LEAST_EVIDENCE * error);
        excess[least] >= excess[*next] * if is_steady { STEADY_LEAD } else { CLEAR_LEAD }
    };
    let (culprits, _) = splits(evidence, &excess).find(stands_out)?;

    let of_culprits = |step: &Vec<Option<f64>>| culprits.iter().filter_map(|gpu| step[*gpu]).reduce(f64::max);
    let delay = mean(by_step.iter().filter_map(of_culprits));
    if delay < LEAST_EXPLAINED * mean(worst_excess(&by_step)) {
        return None;
    }
    let mutual_wait = mean(culprits.iter().map(|gpu| wait_for(evidence, *gpu, &culprits)));
    let cost = mean(culprits.iter().map(|gpu| excess[*gpu])) + mutual_wait;
    let cost = cost.max(excess[culprits[0]]);

    let series = Vec::from_iter(by_step.iter().map(|step| of_culprits(step).unwrap_or(0.0)));
    if lengthening(evidence, &culprits, &series).is_some_and(|time| time < LEAST_LENGTHENING * cost) {
        return None;
    }

    let excesses = excesses(evidence, &culprits, includes);
    // A rank with more neighbours has more of the copies that all ranks make, and those are the fault.
    let is_common_copy = excesses
        .first()
        .is_some_and(|first| first.place.part == Part::Copy && first.usual >= first.time / 2.0);
    (!is_common_copy).then_some(Blame { culprits, cost, mutual_wait, series: Some(series), excesses })
}

/// How much longer the culprits' mean step is than their steps without the delay, if there are enough of those.
///
/// A rank that has fallen behind and keeps pace is waited for in every step, and makes none of them longer.
fn lengthening(evidence: &Evidence<'_>, culprits: &[usize], delays: &[f64]) -> Option<f64> {
    let steps = evidence.budget.steady.iter().zip(delays).filter_map(|(column, delay)| {
        let mut recorded = culprits.iter().filter_map(|gpu| column.by_gpu[*gpu].as_ref()).peekable();
        recorded.peek().is_some().then(|| (mean(recorded.map(MeanParts::total)), *delay))
    });
    let (lengths, delays): (Vec<_>, Vec<_>) = steps.unzip();
    let typical = mean(delays.iter().copied());
    let undelayed = lengths.iter().zip(delays).filter(|(_, delay)| *delay < typical / 2.0);
    let undelayed = Vec::from_iter(undelayed.map(|(length, _)| *length));
    (undelayed.len() >= FEWEST_UNDELAYED).then(|| mean(lengths) - lower_median(undelayed))
}
