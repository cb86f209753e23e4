//! Tells a collective from the hand-over between two stages of a pipeline.
//!
//! A receive waits for the stage before it, and so ends a steady time after whatever that stage did last.
//! The two look like one collective in which one host is always late, and would put the clocks off by that
//! time. What gives them away is that they are different places in two different programs.

use super::line::Line;
use super::sighting::{Observation, Pair};
use super::statistics::{US, median};

/// A collective of a few numbers, such as a norm over all stages, is at most this long on the host that comes
/// last, and its ends are at most this far apart.
const SHORT: f64 = 250.0 * US;
const TIGHT: f64 = 10.0 * US;
/// What no other rank of its host takes part in is more likely a send, and so must be shorter still.
const SHORT_IF_ALONE: f64 = 100.0 * US;

pub struct Match {
    pub source: Observation,
    pub target: Observation,
}

/// `sources` and `targets` are all sightings of the two views. There are at least two matches.
pub fn could_be_handover(
    matches: &[Match],
    sources: &[Observation],
    targets: &[Observation],
    line: Line,
) -> bool {
    let are_named = matches.iter().all(|pair| pair.source.is_named && pair.target.is_named);
    let shorter: Vec<_> =
        matches.iter().map(|pair| pair.source.duration().min(pair.target.duration())).collect();
    if are_named {
        return false;
    }

    let source = Side::new(matches.iter().map(|pair| pair.source).collect(), sources);
    let target = Side::new(matches.iter().map(|pair| pair.target).collect(), targets);
    if source.is_most_of_all() && target.is_most_of_all() {
        return false;
    }
    let miss = median(matches.iter().map(|pair| (pair.target.end - line.apply(pair.source.end)).abs()));
    let last_to_come = if source.duration() <= target.duration() { &source } else { &target };
    let short = if last_to_come.is_mostly_alone() { SHORT_IF_ALONE } else { SHORT };
    let is_short_and_tight = median(shorter.iter().copied()) <= short && miss <= TIGHT;
    // The other stages have finished long before. Hosts that come together get no such benefit of the doubt.
    let is_awaited = source.duration().max(target.duration()) >= 10.0 * last_to_come.duration();
    if is_short_and_tight && is_awaited && !last_to_come.goes_on_to_send() {
        return false;
    }
    // Two stages that both wait for a third spend much of their time on it.
    let period = matches[matches.len() - 1].source.end - matches[0].source.end;
    if shorter.iter().sum::<f64>() > period / 4.0 {
        return true;
    }
    // One host that is always the last may be a straggler, but then both run the same program.
    if !wait_in_turn(matches, miss) && !source.mirrors(&target) {
        return true;
    }
    let are_in_step =
        source.keeps_step_with(targets, line) && target.keeps_step_with(sources, line.inverse());
    !(are_in_step || source.is_most_of_its_strand() && target.is_most_of_its_strand())
}

/// Whether each host is sometimes the one that comes late, and then holds the other up. A send that is
/// buffered takes the same time whenever its receiver comes.
fn wait_in_turn(matches: &[Match], miss: f64) -> bool {
    let durations = |pair: &Match| [pair.source.duration(), pair.target.duration()];
    let waits_of = |own: usize| -> Vec<_> {
        matches.iter().map(durations).filter(|both| both[own] - both[1 - own] > 3.0 * miss).collect()
    };
    let waits = [waits_of(0), waits_of(1)];
    let is_held_up = |own: usize| {
        let wait = median(waits[own].iter().map(|both| both[own] - both[1 - own]));
        let when_early = median(waits[own].iter().map(|both| both[own]));
        let when_late = median(waits[1 - own].iter().map(|both| both[own]));
        10 * waits[own].len() >= matches.len() && when_early - when_late >= 0.5 * wait
    };
    is_held_up(0) && is_held_up(1)
}

/// One host's part in the matches.
struct Side<'a> {
    matched: Vec<Observation>,
    /// From the first match to the last.
    all: &'a [Observation],
}

impl<'a> Side<'a> {
    fn new(matched: Vec<Observation>, all: &'a [Observation]) -> Self {
        let from = all.partition_point(|other| other.end < matched[0].end);
        let to = all.partition_point(|other| other.end <= matched[matched.len() - 1].end);
        Self { matched, all: &all[from..to] }
    }

    fn duration(&self) -> f64 {
        median(self.matched.iter().map(Observation::duration))
    }

    fn is_mostly_alone(&self) -> bool {
        is_most(self.matched.iter().filter(|sighting| sighting.is_alone).count(), self.matched.len())
    }

    /// Whether both hosts do much the same from each match to the next, operation by operation.
    fn mirrors(&self, other: &Self) -> bool {
        let are_alike = |(own, theirs): &(&Observation, &Observation)| {
            let durations = [own, theirs].map(|sighting| sighting.duration() + 2.0 * TIGHT);
            own.is_alone == theirs.is_alone
                && durations[0].max(durations[1]) <= 1.5 * durations[0].min(durations[1])
        };
        let mut alike = 0;
        let mut compared = 0;
        for (own, theirs) in self.between_matches().zip(other.between_matches()) {
            alike += own.iter().zip(theirs).filter(are_alike).count();
            compared += own.len().max(theirs.len());
        }
        self.is_mostly_alone() == other.is_mostly_alone() && is_most(alike, compared)
    }

    fn between_matches(&self) -> impl Iterator<Item = &[Observation]> {
        self.matched.windows(2).map(|pair| {
            let from = self.all.partition_point(|other| other.end <= pair[0].end);
            let to = self.all.partition_point(|other| other.end < pair[1].end);
            &self.all[from..to.max(from)]
        })
    }

    /// Whether an operation that nobody on the host shares often follows at once.
    fn goes_on_to_send(&self) -> bool {
        let sends_next = |sighting: &&Observation| {
            let next = self.all.get(self.all.partition_point(|other| other.end <= sighting.end));
            next.is_some_and(|next| next.is_alone && next.last_start - sighting.end <= SHORT)
        };
        4 * self.matched.iter().filter(sends_next).count() >= self.matched.len()
    }

    fn is_most_of_all(&self) -> bool {
        is_most(self.matched.len(), self.all.len())
    }

    fn is_most_of_its_strand(&self) -> bool {
        let mut strands: Vec<_> = self.matched.iter().map(Observation::strand).collect();
        strands.sort_unstable();
        let commonest = strands.chunk_by(|a, b| a == b).max_by_key(|same| same.len()).unwrap_or_default();
        is_most(commonest.len(), self.all.iter().filter(|other| other.strand() == commonest[0]).count())
    }

    /// Whether the other host does about the same at about the same time, shared or not.
    fn keeps_step_with(&self, others: &[Observation], line: Line) -> bool {
        let near = Pair::all(self.all, others, line).iter().filter(|pair| pair.chance < 0.5).count();
        4 * near >= 3 * self.all.len()
    }
}

/// Clearly more than the half that the sends are of sends and receives.
fn is_most(part: usize, whole: usize) -> bool {
    10 * part >= 6 * whole
}
