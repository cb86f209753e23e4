//! Measures how two lists of operations relate, and decides whether they are the same collectives.

use crate::plan::clock_fit::TIMER_NOISE_NS;
use crate::support::statistics::{mean, median, quantile, spread_positions};

/// Fewer operations than this prove nothing by their times.
pub const FEWEST_OPERATIONS: usize = 8;
/// A score of so many standard errors is no chance.
pub const CLEARLY: f64 = 3.0;
/// More pairs would cost time, and change no verdict.
pub const MOST_MEASURED: usize = 512;
/// Wake-ups alone make the members of a collective end this far apart.
pub const WAKE_UP_NS: f64 = 20e3;
/// The members of a real collective end within this share of the time that it takes the last of them.
pub const END_SPREAD: f64 = 0.125;
/// On tens of hosts they have been seen to end 3 ms apart, but not twice that.
const LARGEST_END_SPREAD_NS: f64 = 6e6;
/// On a busy machine most ends may be late, so nearness is judged by the best quarter.
const NEAREST_SHARE: f64 = 0.25;
/// Two sets that end this many times further from each other than their members do may well be two groups.
const DISTINCT_FACTOR: f64 = 4.0;
/// Odds of e^4.5 are what a score of three standard errors gives, and odds of e^2 are reason for doubt.
const CLEAR_LOG_ODDS: f64 = CLEARLY * CLEARLY / 2.0;
const DOUBTFUL_LOG_ODDS: f64 = 2.0;
/// Of two sides that wait for each other, each comes last to at least this share of their collectives.
pub const LEAST_SHARE_OF_LAST: f64 = 0.2;
/// A steady lag counts this much beside scatter, since those further along a ring always end later.
const WEIGHT_OF_LAG: f64 = 0.25;

/// How much later one operation ends than its partner, and how much longer it takes.
#[derive(Clone, Copy)]
pub struct Difference {
    pub end: f64,
    pub duration: f64,
}

impl Difference {
    /// Takes the start and the end of each.
    pub fn between(a: [f64; 2], b: [f64; 2]) -> Self {
        Self { end: b[1] - a[1], duration: (b[1] - b[0]) - (a[1] - a[0]) }
    }

    pub fn second_is_last(self) -> bool {
        self.duration < self.end
    }
}

/// In standard errors, how much better the ends agree than the durations.
///
/// Members of one collective end together whoever comes late, so it is their durations that differ. Operations that have
/// nothing to do with each other take their usual time, so it is their ends that differ, and the score is negative.
pub fn waiting_score(differences: &[Difference]) -> f64 {
    let usual_end = median(differences.iter().map(|difference| difference.end));
    let usual_duration = median(differences.iter().map(|difference| difference.duration));
    let vote = |difference: &Difference| {
        size(difference.duration - usual_duration) - size(difference.end - usual_end)
    };
    let (count, usual) = (differences.len() as f64, mean(differences.iter().map(vote)));
    // The one that is added keeps a few votes that happen to agree from seeming certain.
    let variance =
        (1.0 + differences.iter().map(|difference| (vote(difference) - usual).powi(2)).sum::<f64>()) / count;
    usual * (count / variance).sqrt()
}

/// The logarithm of the odds that each side ends after its own start, against that both end after the later one.
///
/// It is near 0 where the starts vary too little to tell. Unlike a score, it adds up over several lists of operations.
fn log_odds_of_independence(differences: &[Difference]) -> f64 {
    let scatter = |value: fn(&Difference) -> f64| {
        let usual = median(differences.iter().map(value));
        mean(differences.iter().map(|difference| (value(difference) - usual).abs())).hypot(WAKE_UP_NS)
    };
    differences.len() as f64 * (scatter(|both| both.end) / scatter(|both| both.duration)).ln()
}

/// How much the usual distance of the ends depends on which side comes last. It is 0 if one side nearly always does.
///
/// A buffered send comes last and ends first, so messages in both directions show twice their latency here.
fn lead_of_last(differences: &[Difference]) -> f64 {
    let sides: [Vec<_>; 2] = differences.iter().partition(|both| both.second_is_last()).into();
    let are_both_common = sides.iter().all(|side| {
        side.len() >= FEWEST_OPERATIONS && side.len() as f64 >= LEAST_SHARE_OF_LAST * differences.len() as f64
    });
    let [a, b] = sides.map(|side| median(side.into_iter().map(|both: &Difference| both.end)));
    if are_both_common { (a - b).abs() } else { 0.0 }
}

/// A logarithm, whose mean needs no scale and is not ruled by the largest.
pub fn size(time: f64) -> f64 {
    (time.abs() + TIMER_NOISE_NS).ln()
}

#[derive(Clone, Copy, Debug, Default, PartialEq, PartialOrd)]
pub struct Measures {
    pub pairs: usize,
    /// How many operations the shorter list has while both were recorded.
    pub fewer: usize,
    /// Whether each of those has a partner, and the partners are the whole other list or have the same positions.
    pub keeps_one_order: bool,
    /// Whether they were recorded to be collectives, and so must have partners somewhere.
    pub are_collectives: bool,
    pub are_kernels: bool,
    /// Whether each list is of one participant, so that they may be sends and their receives.
    pub are_two_participants: bool,
    /// How near the ends of the best quarter are, and how long the shorter of a pair usually takes.
    pub nearness: f64,
    pub duration: f64,
    pub lead_of_last: f64,
    /// How far apart the ends usually are, and how far those of the members within either list are.
    pub distance: f64,
    pub distance_within: Option<f64>,
    pub waiting: f64,
    /// It only decides between two lists that each have several members.
    pub log_odds_of_independence: f64,
}

#[derive(Clone, Copy, Debug, PartialEq, PartialOrd)]
pub enum Verdict {
    /// Their ends follow the later start.
    Waiting,
    /// Nothing contradicts the simplest explanation.
    OneOrder,
    Undecided,
    RunBackwards,
    EndApart,
    Independent,
}

impl Measures {
    /// Takes the starts and the ends of the pairs.
    pub fn with_times(self, pairs: &[([f64; 2], [f64; 2])]) -> Self {
        let sample = spread_positions(pairs.len(), MOST_MEASURED).map(|position| pairs[position]);
        let differences = &Vec::from_iter(sample.clone().map(|(a, b)| Difference::between(a, b)));
        let lag = median(differences.iter().map(|difference| difference.end));
        let scatter = mean(differences.iter().map(|difference| size(difference.end - lag))).exp();
        Self {
            nearness: quantile(differences.iter().map(|difference| difference.end.abs()), NEAREST_SHARE),
            duration: median(sample.map(|(a, b)| (a[1] - a[0]).min(b[1] - b[0]))),
            distance: scatter + WEIGHT_OF_LAG * lag.abs(),
            lead_of_last: lead_of_last(differences),
            waiting: waiting_score(differences),
            log_odds_of_independence: log_odds_of_independence(differences),
            ..self
        }
    }

    /// The times may be off by `tolerance`.
    pub fn verdict(&self, tolerance: f64) -> Verdict {
        let allowed = (END_SPREAD * self.duration).min(LARGEST_END_SPREAD_NS) + WAKE_UP_NS + tolerance;
        // On a busy host, whoever waits in an MPI call wakes late, so known collectives may depend on who comes last.
        let apart = if self.are_collectives { self.nearness } else { self.nearness.max(self.lead_of_last) };
        let end_together = apart <= allowed || (self.keeps_one_order && self.are_collectives);
        // A receive may end as long after its send as the transfer takes.
        let may_be_messages = self.are_two_participants
            && !self.are_collectives
            && apart <= self.duration + WAKE_UP_NS + tolerance;
        let are_distinct = self
            .distance_within
            .is_some_and(|within| self.distance > DISTINCT_FACTOR * within + WAKE_UP_NS + tolerance);
        let log_odds = self.distance_within.map_or(0.0, |_| self.log_odds_of_independence);
        match () {
            () if self.pairs == 0 || 2 * self.pairs < self.fewer => Verdict::RunBackwards,
            () if self.waiting < -CLEARLY => Verdict::Independent,
            () if self.waiting > CLEARLY && (end_together || may_be_messages) => Verdict::Waiting,
            () if !end_together || (self.are_kernels && are_distinct && apart > allowed) => Verdict::EndApart,
            () if log_odds > CLEAR_LOG_ODDS => Verdict::Independent,
            () if self.keeps_one_order && !are_distinct && log_odds < DOUBTFUL_LOG_ODDS => Verdict::OneOrder,
            () => Verdict::Undecided,
        }
    }

    /// Whether these are two groups of which neither waiting nor a contradiction says if they are one.
    pub fn are_weak(&self, tolerance: f64) -> bool {
        let without_odds = Self { log_odds_of_independence: 0.0, ..*self }.verdict(tolerance);
        self.distance_within.is_some() && matches!(without_odds, Verdict::OneOrder | Verdict::Undecided)
    }
}

impl Verdict {
    pub fn is_one(self) -> bool {
        matches!(self, Self::Waiting | Self::OneOrder)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_score_tells_waiting_from_running_side_by_side() {
        let mut random = fastrand::Rng::with_seed(1);
        let mut score = |shows_in_end: bool| {
            let difference = |_| {
                let (late_start, noise) = (1e6 * random.f64(), 5e4 * random.f64());
                let end = noise + if shows_in_end { late_start } else { 0.0 };
                Difference { end, duration: end - late_start }
            };
            waiting_score(&Vec::from_iter((0..20).map(difference)))
        };
        assert!(score(false) > CLEARLY && score(true) < -CLEARLY);
    }

    #[test]
    fn each_verdict_has_its_reason() {
        let plain = Measures {
            pairs: 20,
            fewer: 20,
            keeps_one_order: true,
            nearness: 1e4,
            duration: 1e6,
            distance: 2e4,
            ..Measures::default()
        };
        for (measures, verdict) in [
            (plain, Verdict::OneOrder),
            (Measures { pairs: 9, ..plain }, Verdict::RunBackwards),
            (Measures { waiting: -4.0, ..plain }, Verdict::Independent),
            (Measures { nearness: 5e5, ..plain }, Verdict::EndApart),
            (Measures { lead_of_last: 5e5, ..plain }, Verdict::EndApart),
            (Measures { nearness: 5e5, are_collectives: true, ..plain }, Verdict::OneOrder),
            (Measures { pairs: 15, keeps_one_order: false, waiting: 4.0, ..plain }, Verdict::Waiting),
            (Measures { pairs: 15, keeps_one_order: false, ..plain }, Verdict::Undecided),
            (Measures { distance: 1e5, distance_within: Some(2e3), ..plain }, Verdict::Undecided),
            (
                Measures { log_odds_of_independence: 3.0, distance_within: Some(1e4), ..plain },
                Verdict::Undecided,
            ),
            (
                Measures { log_odds_of_independence: 5.0, distance_within: Some(1e4), ..plain },
                Verdict::Independent,
            ),
        ] {
            assert_eq!(measures.verdict(0.0), verdict, "{measures:?}");
        }
    }
}
