//! Finds the GPUs of a group that have more to do than their peers, beyond chance.
//!
//! In each step, a GPU's local time (compute, copy and idle) is compared with that of the median GPU. A GPU that only
//! waits, for the culprit or for a rank that the culprit held up, has no more local time than the rest.

use super::limits::least_cost;
use crate::analysis::budget_parts::{MeanParts, Part};
use crate::analysis::findings::measure::{Baseline, ByStep, Peers, Suspect, against_others, worst_excess};
use crate::analysis::units::share;
use crate::support::sorting::ColdSort;
use crate::support::statistics::{lower_median, mean, standard_error};

pub const WORK: &[Part] = &[Part::Compute, Part::Copy];
pub const LOCAL: &[Part] = &[Part::Compute, Part::Copy, Part::Idle];
pub const IDLE: &[Part] = &[Part::Idle];

/// Suspects stand out if the least of them has this many times the excess of the next GPU.
pub const CLEAR_LEAD: f64 = 3.0;
/// A smaller lead will do if it is this many standard errors, as it is for a GPU that is a little slow in every step.
const STEADY_LEAD: f64 = 1.5;
const LEAST_EVIDENCE: f64 = 3.0;
/// A lead must exceed the largest lead that chance would give by this many standard errors.
const BEYOND_CHANCE: f64 = 2.0;
/// Causing this share of the others' waiting shows a fault even in a few steps.
const NEARLY_ALL_WAITING: f64 = 0.9;
/// Without dependencies, suspects must explain this share of each step's largest excess. With less, the fault moves.
const LEAST_EXPLAINED: f64 = 0.5;
/// This share of a delay must show in the length of the steps, if enough steps are without the delay.
const LEAST_LENGTHENING: f64 = 0.25;
const FEWEST_UNDELAYED: usize = 5;

/// A GPU's idle time may be waiting that was not recorded, as MPI's is under rocprofv3. So work is compared as well as
/// local time, and work is the better evidence.
pub fn suspects(group: usize, peers: &Peers<'_>) -> Vec<Suspect> {
    let by_work = Ranking::by(group, peers, MeanParts::busy).suspect(WORK);
    // Without steps, idle time is mostly start-up, whose length differs from rank to rank.
    if peers.budget.steps.is_none() {
        return by_work.into_iter().collect();
    }
    let local_times = Ranking::by(group, peers, MeanParts::local);
    match (by_work, local_times.suspect(LOCAL)) {
        (Some(work), Some(local))
            if local.rows.contains(&work.rows[0]) && local.rows.iter().all(|row| work.rows.contains(row)) =>
        {
            vec![if local.estimate > work.estimate { local } else { work }]
        }
        (Some(work), Some(mut local)) => {
            local.rows.retain(|row| !work.rows.contains(row));
            let second = local_times.estimate(local.rows, &work.rows, IDLE);
            let second = second.filter(|second| second.is_replayed || is_late_in_a_range(peers, second));
            [work].into_iter().chain(second).collect()
        }
        (work, local) => work.or(local).into_iter().collect(),
    }
}

/// Beside a rank that is slow, idle time may be waiting for that one. So a range or a call must explain it.
fn is_late_in_a_range(peers: &Peers<'_>, suspect: &Suspect) -> bool {
    let by_site = peers.times_by(|total| {
        Some(total.cause.site).filter(|site| site.part == Part::Idle && site.work.is_none())
    });
    by_site
        .values()
        .map(|times| against_others(times, &suspect.rows))
        .any(|(own, usual)| own - usual >= least_cost(peers))
}

/// The ways to split GPUs by their excess, with at most half of them above and each of those worth a finding. The
/// split at the widest gap comes first. Each has the GPUs above, the worst first, and the next.
pub fn splits(excess: &[f64], least: f64) -> impl Iterator<Item = (Vec<usize>, usize)> + use<> {
    let mut order = Vec::from_iter(0..excess.len());
    order.cold_sort_by(|a, b| excess[*b].total_cmp(&excess[*a]));
    let gap = |count: &usize| excess[order[count - 1]] - excess[order[*count]].max(0.0);
    let mut counts =
        Vec::from_iter((1..=excess.len() / 2).take_while(|count| excess[order[count - 1]] >= least));
    counts.cold_sort_by(|a, b| gap(b).total_cmp(&gap(a)));
    counts.into_iter().map(move |count| (order[..count].to_vec(), order[count]))
}

/// How far one measure of each GPU lies above that of the median GPU.
struct Ranking<'a> {
    group: usize,
    peers: &'a Peers<'a>,
    by_step: ByStep,
    /// Each GPU's mean excess over the steps.
    excess: Vec<f64>,
}

impl<'a> Ranking<'a> {
    fn by(group: usize, peers: &'a Peers<'a>, measure: fn(&MeanParts) -> f64) -> Self {
        let by_step = peers.excess_by_step(measure);
        // An excess only costs what the others make up for it. Ranks that do not depend on each other differ at no cost.
        let made_up = peers.excess_by_step(|parts| measure(parts) - parts.total());
        let excess =
            (0..peers.gpus.len()).map(|row| mean_of(&by_step, row).min(mean_of(&made_up, row))).collect();
        Self { group, peers, by_step, excess }
    }

    fn suspect(&self, parts: &'static [Part]) -> Option<Suspect> {
        let (rows, next) =
            splits(&self.excess, least_cost(self.peers)).find(|(rows, next)| self.stand_out(rows, *next))?;
        let delay = mean(self.by_step.iter().filter_map(|step| greatest(step, &rows)));
        let is_clear =
            self.is_steady(&rows, next) || delay >= LEAST_EXPLAINED * mean(worst_excess(&self.by_step));
        self.estimate(rows, &[], parts).filter(|_| is_clear)
    }

    /// Whether the last of `rows` is ahead of the `next` GPU by more than the scatter of the steps.
    fn is_steady(&self, rows: &[usize], next: usize) -> bool {
        let last = rows[rows.len() - 1];
        let leads = self.by_step.iter().filter_map(|step| Some(step[last]? - step[next]?));
        standard_error(leads)
            .is_some_and(|error| self.excess[last] - self.excess[next] >= LEAST_EVIDENCE * error)
    }

    fn stand_out(&self, rows: &[usize], next: usize) -> bool {
        let lead = if self.is_steady(rows, next) { STEADY_LEAD } else { CLEAR_LEAD };
        self.excess[rows[rows.len() - 1]] >= self.excess[next] * lead && !self.may_be_chance(rows)
    }

    /// Where work varies from step to step, as with the lengths of sequences, some GPU draws the most by chance.
    fn may_be_chance(&self, rows: &[usize]) -> bool {
        let others = self.peers.others(rows);
        let errors =
            others.iter().filter_map(|row| standard_error(self.by_step.iter().filter_map(|step| step[*row])));
        let error = (mean(errors.map(|error| error * error)) * (1.0 + 1.0 / others.len() as f64)).sqrt();
        let lead = mean_of(&self.by_step, rows[rows.len() - 1])
            - mean(others.iter().map(|row| mean_of(&self.by_step, *row)));
        // The greatest of n normal values is about this many standard deviations.
        let greatest_by_chance = (2.0 * (self.excess.len() as f64).ln()).sqrt();
        let caused = self.peers.waiting_caused_by(rows);
        lead < (greatest_by_chance + BEYOND_CHANCE) * error
            && share(caused, caused + self.peers.waiting_caused_by(&others)) < NEARLY_ALL_WAITING
    }

    /// Estimates what a step would save without the excess of `rows`, if the GPUs `blamed_already` had none either.
    fn estimate(
        &self,
        rows: Vec<usize>,
        blamed_already: &[usize],
        parts: &'static [Part],
    ) -> Option<Suspect> {
        let (peers, excess) = (self.peers, self.excess[*rows.first()?]);
        // Without the suspects, each step would wait for the next slowest GPU.
        let others = peers.others(&[&rows, blamed_already].concat());
        let lost_anyway =
            |step: &Vec<Option<f64>>| Some(greatest(step, &rows)?.min(greatest(step, &others)?.max(0.0)));
        let estimate = excess - mean(self.by_step.iter().filter_map(lost_anyway)).max(0.0);

        let (own, usual) =
            against_others(&peers.by_gpu(|parts| parts[Part::Wait] + parts[Part::Transfer]), &rows);
        let is_replayed = 2.0 * (usual - own) >= mean(rows.iter().map(|row| self.excess[*row]))
            && peers.gpus.iter().all(|gpu| gpu.has_dependencies);
        let series = Vec::from_iter(self.by_step.iter().map(|step| greatest(step, &rows).unwrap_or(0.0)));
        let has_no_effect =
            lengthening(peers, &rows, &series).is_some_and(|time| time < LEAST_LENGTHENING * estimate);
        let suspect = Suspect {
            group: self.group,
            rows,
            baseline: Baseline::Peers,
            parts,
            series: Some(series),
            estimate,
            is_replayed,
        };
        (!has_no_effect && !has_more_of_common_copies(peers, &suspect)).then_some(suspect)
    }
}

/// A rank with more neighbours has more of the copies that all ranks make, and those are the fault.
fn has_more_of_common_copies(peers: &Peers<'_>, suspect: &Suspect) -> bool {
    let by_site =
        peers.times_by(|total| Some(total.cause.site).filter(|site| suspect.parts.contains(&site.part)));
    let times = by_site.iter().map(|(site, times)| (site.part, against_others(times, &suspect.rows)));
    let largest = times.max_by(|(_, a), (_, b)| (a.0 - a.1).total_cmp(&(b.0 - b.1)));
    largest.is_some_and(|(part, (own, usual))| part == Part::Copy && usual >= (own - usual) / 2.0)
}

fn mean_of(by_step: &ByStep, row: usize) -> f64 {
    mean(by_step.iter().filter_map(|step| step[row]))
}

fn greatest(step: &[Option<f64>], rows: &[usize]) -> Option<f64> {
    rows.iter().filter_map(|row| step[*row]).reduce(f64::max)
}

/// How much longer the suspects' mean step is than their steps without the delay, if there are enough of those.
///
/// A rank that has fallen behind and keeps pace is waited for in every step, and makes none of them longer. A replay
/// cannot see that, since it does not know what sets the pace of the hosts.
fn lengthening(peers: &Peers<'_>, rows: &[usize], delays: &[f64]) -> Option<f64> {
    let steps = peers.budget.steady.iter().zip(delays).filter_map(|(column, delay)| {
        let mut recorded = rows.iter().filter_map(|row| column.by_gpu[*row].as_ref()).peekable();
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

#[cfg(test)]
mod tests {
    use super::splits;

    #[test]
    fn the_widest_gap_comes_first_and_at_most_half_are_suspects() {
        let found = |excess: &[f64]| Vec::from_iter(splits(excess, 1.0));
        assert_eq!(
            found(&[0.0, 9.0, 0.1, 8.0, 0.0, 2.0]),
            [(vec![1, 3], 5), (vec![1, 3, 5], 2), (vec![1], 3)]
        );
        assert_eq!(found(&[0.5, 0.0, 0.9]), []);
        assert_eq!(found(&[5.0]), []);
    }
}
