//! Finds the GPUs that keep the others waiting.
//!
//! In each step, a GPU's local time (compute, copy and idle) is compared with that of the median GPU. A GPU that only
//! waits, for the culprit or for a rank that the culprit held up, has no more local time than the rest and is never
//! blamed.

use super::evidence::Evidence;
use super::excess_over_median::{
    Blame, CLEAR_LEAD, excess_by_step, excesses, share_of_waiting_for, splits, wait_for, worst_excess,
};
use super::hidden_wait;
use crate::analysis::budget_parts::{MeanParts, Part};
use crate::support::statistics::{lower_median, mean, standard_error};

/// A smaller lead will do if it is this many standard errors, as it is for a GPU that is a little slow in every step.
const STEADY_LEAD: f64 = 1.5;
const LEAST_EVIDENCE: f64 = 3.0;
/// A lead must exceed the largest lead that chance would give by this many standard errors.
const BEYOND_CHANCE: f64 = 2.0;
/// Coming last in this share of the others' waiting shows a fault even in a few steps.
const ALWAYS_LAST: f64 = 0.9;
/// The culprits must explain this share of each step's largest excess. With less, the fault moves between GPUs.
const LEAST_EXPLAINED: f64 = 0.5;
/// This share of a delay's cost must show in the length of the steps, if enough steps are without the delay.
const LEAST_LENGTHENING: f64 = 0.25;
const FEWEST_UNDELAYED: usize = 5;

/// A GPU's idle time may be waiting that was not recorded, as MPI's is under rocprofv3. So work is compared as well as
/// local time, and work is the better evidence.
pub fn blame(evidence: &Evidence<'_>) -> Vec<Blame> {
    let is_work = |part| matches!(part, Part::Compute | Part::Copy);
    let by_work = Ranking::by(evidence, MeanParts::busy).blame(is_work);
    // Without steps, idle time is mostly start-up, whose length differs from rank to rank.
    if evidence.budget.steps.is_none() {
        return by_work.into_iter().collect();
    }
    let local_times = Ranking::by(evidence, MeanParts::local);
    match (by_work, local_times.blame(|part| is_work(part) || part == Part::Idle)) {
        (Some(work), Some(local))
            if local.culprits.contains(&work.culprits[0])
                && local.culprits.iter().all(|gpu| work.culprits.contains(gpu)) =>
        {
            vec![if local.cost > work.cost { local } else { work }]
        }
        (Some(work), Some(mut local)) => {
            local.culprits.retain(|gpu| !work.culprits.contains(gpu));
            let second = local_times.charge(local.culprits, &work.culprits, |part| part == Part::Idle);
            let second = second.filter(|second| is_late_host(evidence, second));
            [work].into_iter().chain(second).collect()
        }
        (None, None) => hidden_wait::blame(evidence).into_iter().collect(),
        (work, local) => work.or(local).into_iter().collect(),
    }
}

/// Beside a rank that is slow, idle time may be waiting for that one. So a range or a call must explain it, or most
/// ranks must be seen to wait for it.
fn is_late_host(evidence: &Evidence<'_>, blame: &Blame) -> bool {
    let others = (0..evidence.gpus.len()).filter(|gpu| !blame.culprits.contains(gpu));
    let awaited = lower_median(others.map(|gpu| wait_for(evidence, gpu, &blame.culprits)));
    blame.excesses.first().is_some_and(|first| {
        first.time >= evidence.least_cost() && (first.site.work.is_none() || 2.0 * awaited >= blame.cost)
    })
}

/// How far one measure of each GPU lies above that of the median GPU.
struct Ranking<'a> {
    evidence: &'a Evidence<'a>,
    by_step: Vec<Vec<Option<f64>>>,
    /// Each GPU's mean excess over the steps.
    excess: Vec<f64>,
}

impl<'a> Ranking<'a> {
    fn by(evidence: &'a Evidence<'a>, measure: fn(&MeanParts) -> f64) -> Self {
        let by_step = excess_by_step(evidence, measure);
        // An excess only costs what the others make up for it. Ranks that do not depend on each other differ at no cost.
        let made_up = excess_by_step(evidence, |parts| measure(parts) - parts.total());
        let mean_of =
            |by_step: &[Vec<Option<f64>>], gpu: usize| mean(by_step.iter().filter_map(|step| step[gpu]));
        let excess =
            (0..evidence.gpus.len()).map(|gpu| mean_of(&by_step, gpu).min(mean_of(&made_up, gpu))).collect();
        Self { evidence, by_step, excess }
    }

    fn excesses_of(&self, gpu: usize) -> impl Iterator<Item = f64> + Clone {
        self.by_step.iter().filter_map(move |step| step[gpu])
    }

    fn blame(&self, includes: impl Fn(Part) -> bool) -> Option<Blame> {
        let (culprits, _) =
            splits(self.evidence, &self.excess).find(|(culprits, next)| self.stand_out(culprits, *next))?;
        let delay = mean(self.by_step.iter().filter_map(|step| greatest(step, &culprits)));
        if delay < LEAST_EXPLAINED * mean(worst_excess(&self.by_step)) {
            return None;
        }
        self.charge(culprits, &[], includes)
    }

    fn stand_out(&self, culprits: &[usize], next: usize) -> bool {
        let (excess, least) = (&self.excess, culprits[culprits.len() - 1]);
        let leads = self.by_step.iter().filter_map(|step| Some(step[least]? - step[next]?));
        let is_steady =
            standard_error(leads).is_some_and(|error| excess[least] - excess[next] >= LEAST_EVIDENCE * error);
        excess[least] >= excess[next] * if is_steady { STEADY_LEAD } else { CLEAR_LEAD }
            && !self.may_be_chance(culprits)
    }

    /// Where work varies from step to step, as with the lengths of sequences, some GPU draws the most by chance.
    fn may_be_chance(&self, culprits: &[usize]) -> bool {
        let others = Vec::from_iter((0..self.excess.len()).filter(|gpu| !culprits.contains(gpu)));
        let errors = others.iter().filter_map(|gpu| standard_error(self.excesses_of(*gpu)));
        let error = (mean(errors.map(|error| error * error)) * (1.0 + 1.0 / others.len() as f64)).sqrt();
        let lead = mean(self.excesses_of(culprits[culprits.len() - 1]))
            - mean(others.iter().map(|gpu| mean(self.excesses_of(*gpu))));
        // The greatest of n normal values is about this many standard deviations.
        let greatest_by_chance = (2.0 * (self.excess.len() as f64).ln()).sqrt();
        lead < (greatest_by_chance + BEYOND_CHANCE) * error
            && share_of_waiting_for(self.evidence, culprits) < ALWAYS_LAST
    }

    /// The cost is what a step would save without the culprits' excess, if the GPUs `blamed_already` had none either.
    fn charge(
        &self,
        culprits: Vec<usize>,
        blamed_already: &[usize],
        includes: impl Fn(Part) -> bool,
    ) -> Option<Blame> {
        let evidence = self.evidence;
        // Culprits that are late at different moments wait for each other, and their delays add up.
        let mutual_wait = mean(culprits.iter().map(|gpu| wait_for(evidence, *gpu, &culprits)));
        let excess = (mean(culprits.iter().map(|gpu| self.excess[*gpu])) + mutual_wait)
            .max(self.excess[*culprits.first()?]);
        // Without the culprits, each step would wait for the next slowest GPU.
        let others = Vec::from_iter(
            (0..self.excess.len()).filter(|gpu| !culprits.contains(gpu) && !blamed_already.contains(gpu)),
        );
        let lost_anyway =
            |step: &Vec<Option<f64>>| Some(greatest(step, &culprits)?.min(greatest(step, &others)?.max(0.0)));
        let cost = excess - mean(self.by_step.iter().filter_map(lost_anyway)).max(0.0);

        let series = Vec::from_iter(self.by_step.iter().map(|step| greatest(step, &culprits).unwrap_or(0.0)));
        let has_no_effect =
            lengthening(evidence, &culprits, &series).is_some_and(|time| time < LEAST_LENGTHENING * cost);
        let excesses = excesses(evidence, &culprits, includes);
        // A rank with more neighbours has more of the copies that all ranks make, and those are the fault.
        let is_common_copy = excesses
            .first()
            .is_some_and(|first| first.site.part == Part::Copy && first.usual >= first.time / 2.0);
        (cost >= evidence.least_cost() / 2.0 && !has_no_effect && !is_common_copy).then_some(Blame {
            culprits,
            cost,
            series: Some(series),
            excesses,
        })
    }
}

fn greatest(step: &[Option<f64>], gpus: &[usize]) -> Option<f64> {
    gpus.iter().filter_map(|gpu| step[*gpu]).reduce(f64::max)
}

/// How much longer the culprits' mean step is than their steps without the delay, if there are enough of those.
///
/// A rank that has fallen behind and keeps pace is waited for in every step, and makes none of them longer.
fn lengthening(evidence: &Evidence<'_>, culprits: &[usize], delays: &[f64]) -> Option<f64> {
    let steps = evidence.budget.steady.iter().zip(delays).filter_map(|(column, delay)| {
        let mut recorded = culprits.iter().filter_map(|gpu| column.by_gpu[*gpu].as_ref()).peekable();
        // Steps may differ in what all have to compute and transfer.
        let usual_work = lower_median(column.values(|parts| parts.busy() + parts[Part::Transfer]));
        recorded.peek().is_some().then(|| (mean(recorded.map(MeanParts::total)) - usual_work, *delay))
    });
    let (lengths, delays): (Vec<_>, Vec<_>) = steps.unzip();
    let typical = mean(delays.iter().copied());
    let undelayed = lengths.iter().zip(delays).filter(|(_, delay)| *delay < typical / 2.0);
    let undelayed = Vec::from_iter(undelayed.map(|(length, _)| *length));
    (undelayed.len() >= FEWEST_UNDELAYED).then(|| mean(lengths) - lower_median(undelayed))
}
