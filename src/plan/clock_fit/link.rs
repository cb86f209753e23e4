//! Links two hosts by their best pair of sequences, if the evidence holds, and says how far off that can be.

use std::cmp::Reverse;

use super::line::Line;
use super::offset_search::{Found, MOST_PAIRS, Sequences};
use super::recording::{Basis, FEWEST_PAIRS, SUM_NS};
use super::refusal::Refusal;
use super::sequence::Sequence;
use crate::support::statistics::{
    highest_likely_slope, mean, median, quantile, robust_deviation, spread_positions,
};

/// Of pairs of sequences. Events repeat one for one on all hosts, so the best of them are known by their order.
const MOST_TRIES: usize = 20;
const ORDERED_TRIES: usize = 5;
/// No other sequence can give a much better link than one with this little doubt.
const LITTLE_DOUBT_NS: f64 = 15e3;
/// A clock that strays further than this from a line is not fitted with one.
pub const LARGEST_STRAY_NS: f64 = 2e6;
/// Events that scatter more than this do not follow the arrival of one message.
const ARRIVAL_SCATTER_NS: f64 = 30e3;
/// One host may always finish a collective later than another, by up to this share of the transfer.
pub const LAG_SHARE: f64 = 0.125;

#[derive(Clone, Copy)]
pub struct Link {
    /// From the own host's times to the other's.
    pub line: Line,
    /// An own time at which it is best known.
    pub middle: f64,
    pub bound: f64,
    /// The part of it that the differences themselves show.
    pub measured: f64,
    /// Links are chosen by this. What follows a collective at a steady distance scatters more than the collective does,
    /// and two long collectives that one event releases can end at a steady distance too.
    pub doubt: f64,
    pub scatter: f64,
    pub matched: usize,
    /// Otherwise one side may be a buffered send, or merely follow the other.
    pub both_wait: bool,
    /// Whether nearly all operations of the sequence agree, and are known to wait on both sides.
    pub is_settled: bool,
    /// Whether those are also most of the own host's operations, so that no other link need be looked for.
    pub is_of_most: bool,
}

impl Link {
    /// Of several parts of one sequence, some part always scatters less than the whole, by chance.
    fn cost(&self) -> f64 {
        match (self.is_of_most, self.is_settled) {
            (true, _) => self.doubt,
            (_, true) => 1.5 * self.doubt,
            _ if self.both_wait => 1.6 * self.doubt,
            // It only stands if the collectives of the whole job then show waiting on both sides.
            _ => 3.0 * self.doubt,
        }
    }
}

pub fn link(own: &[Sequence], other: &[Sequence], basis: Basis) -> Result<Link, Refusal> {
    let mut best: Result<Link, Refusal> = Err(Refusal::TooFew);
    let last_end =
        own.iter().filter_map(|own| own.operations.last()).map(|last| last.end).fold(0.0, f64::max);
    let operations: usize = own.iter().filter(|own| own.is_whole).map(|own| own.operations.len()).sum();
    let most_tries = if basis == Basis::Events { ORDERED_TRIES } else { MOST_TRIES };
    for (own, other) in promising_pairs(own, other, basis).into_iter().take(most_tries) {
        if best.is_ok_and(|link| {
            basis != Basis::Events && (link.is_of_most || link.is_settled && link.doubt < LITTLE_DOUBT_NS)
        }) {
            break;
        }
        let outcome = Attempt { own, other, basis, last_end }.link();
        // A part of the sequence may lie on one side of the jump, and fit.
        if matches!(outcome, Err(Refusal::NotStraight))
            && own.is_whole
            && other.is_whole
            && 2 * own.operations.len() > operations
        {
            return outcome;
        }
        let outcome =
            outcome.map(|link| Link { is_of_most: link.is_settled && 2 * link.matched > operations, ..link });
        best = match (best, outcome) {
            (Ok(old), Ok(new)) => Ok(if new.cost() < old.cost() { new } else { old }),
            (Err(old), Err(new)) => Err(old.max(new)),
            (old, new) => old.or(new),
        };
    }
    best
}

/// Whether the n-th operations of the two are known to be one.
fn is_given(own: &Sequence, other: &Sequence, basis: Basis) -> bool {
    let is_one_group = own.channel.is_named()
        && own.channel == other.channel
        && own.kind.is_none_or(|kind| !kind.is_point_to_point());
    own.operations.len() == other.operations.len()
        && (basis == Basis::Marker
            || (basis == Basis::Collectives && is_one_group && own.is_whole && other.is_whole))
}

/// Equally long sequences come first, by how well their n-th operations agree.
fn promising_pairs<'a>(
    own: &'a [Sequence],
    other: &'a [Sequence],
    basis: Basis,
) -> Vec<(&'a Sequence, &'a Sequence)> {
    let (mut ordered, mut rest) = (Vec::new(), Vec::new());
    for (own, other) in own.iter().flat_map(|own| other.iter().map(move |other| (own, other))) {
        let (count, other_count) = (own.operations.len(), other.operations.len());
        if !own.may_meet(other) || (count.min(other_count) < FEWEST_PAIRS && !is_given(own, other, basis)) {
            continue;
        }
        let is_equal = count == other_count;
        let sequences = Sequences { own: &own.operations, other: &other.operations };
        let trial = is_equal.then(|| sequences.by_order(false, 32)).flatten();
        match trial.filter(|trial| trial.score.exp() < LARGEST_STRAY_NS || basis != Basis::Collectives) {
            // Of two that agree alike, the longer gives the better line.
            Some(trial) => ordered.push((trial.score - (count as f64).ln() / 4.0, own, other)),
            None if other.is_whole || is_given(own, other, basis) => rest.push((own, other)),
            None => {}
        }
    }
    ordered.sort_by(|a, b| a.0.total_cmp(&b.0));
    rest.sort_by_key(|(own, other)| {
        (own.place.abs_diff(other.place), !own.is_whole, Reverse(own.operations.len()))
    });
    let mut ordered = ordered.into_iter().map(|(_, own, other)| (own, other));
    let first: Vec<_> = ordered.by_ref().take(ORDERED_TRIES).collect();
    first.into_iter().chain(rest).chain(ordered).collect()
}

struct Attempt<'a> {
    own: &'a Sequence,
    other: &'a Sequence,
    basis: Basis,
    /// Of all the own host's operations.
    last_end: f64,
}

/// An own operation and the other's that ends nearest to it.
#[derive(Clone, Copy)]
struct Pair {
    own: usize,
    other: usize,
    /// How much later the other's ends, and starts.
    end_difference: f64,
    start_difference: f64,
    /// How near the other's neighbours end.
    spacing: f64,
}

impl Pair {
    /// Whether it is much nearer than chance would have it.
    fn is_near(&self, scatter: f64) -> bool {
        self.end_difference.abs() <= (self.spacing / 20.0).min(LARGEST_STRAY_NS).max(6.0 * scatter)
    }
}

impl Attempt<'_> {
    fn sequences(&self) -> Sequences<'_> {
        Sequences { own: &self.own.operations, other: &self.other.operations }
    }

    fn link(&self) -> Result<Link, Refusal> {
        if is_given(self.own, self.other, self.basis) {
            let line = self.sequences().by_order(false, MOST_PAIRS).ok_or(Refusal::NoMatch)?.line;
            let positions = spread_positions(self.own.operations.len(), MOST_PAIRS);
            return Ok(self.measure(
                line,
                &positions.map(|own| self.pair(line, own, own)).collect::<Vec<_>>(),
                true,
            ));
        }
        // The recordings may have only their beginnings or ends in common.
        let count = self.own.operations.len();
        let mut refusal = Refusal::NoMatch;
        for seed in [count / 2, count / 10, count - 1 - count / 10] {
            match self.sequences().search(seed).ok_or(Refusal::NoMatch).and_then(|found| self.judge(&found)) {
                Ok(link) => return Ok(link),
                Err(reason) => refusal = refusal.max(reason),
            }
        }
        Err(refusal)
    }

    fn pair(&self, line: Line, own: usize, other: usize) -> Pair {
        let (ours, theirs) = (self.own.operations[own], &self.other.operations);
        let neighbours = [other.wrapping_sub(1), other + 1].map(|position| theirs.get(position));
        Pair {
            own,
            other,
            end_difference: theirs[other].end - line.apply(ours.end),
            start_difference: theirs[other].likely_start - line.apply(ours.likely_start),
            spacing: neighbours
                .iter()
                .flatten()
                .map(|next| (next.end - theirs[other].end).abs())
                .fold(f64::MAX, f64::min),
        }
    }

    /// Otherwise the own operation has no partner, and its distance to a neighbour's would pass for scatter.
    fn is_mutual(&self, line: Line, pair: &Pair) -> bool {
        let neighbours =
            [pair.own.wrapping_sub(1), pair.own + 1].map(|position| self.own.operations.get(position));
        let theirs = self.other.operations[pair.other].end;
        neighbours
            .iter()
            .flatten()
            .all(|next| (theirs - line.apply(next.end)).abs() >= pair.end_difference.abs())
    }

    fn judge(&self, found: &Found) -> Result<Link, Refusal> {
        let own = &self.own.operations;
        let pair = |own: usize, end| {
            Some(self.pair(found.line, own, self.sequences().nearest(found.line.apply(end))?))
        };
        let pairs: Vec<_> = spread_positions(own.len(), MOST_PAIRS)
            .filter_map(|position| pair(position, own[position].end))
            .collect();
        let scatter = scatter(&pairs);
        let is_close =
            |pair: &&Pair| pair.end_difference.abs() <= 6.0 * scatter && self.is_mutual(found.line, pair);
        let close: Vec<_> = pairs.iter().filter(is_close).copied().collect();
        let closeness = quantile(pairs.iter().map(|pair| pair.end_difference.abs() / pair.spacing), 0.4);
        let is_loose = scatter > LARGEST_STRAY_NS && self.basis == Basis::Collectives;
        if close.len() < FEWEST_PAIRS || closeness > 0.1 || is_loose {
            return Err(Refusal::NoMatch);
        }

        // Two runs of one program drift apart step by step, so that each difference is much like the one before. This
        // is 2 for differences that have nothing to do with each other, and about 15 / count for such runs.
        let changes =
            mean(close.windows(2).map(|two| (two[1].end_difference - two[0].end_difference).powi(2)));
        let independence =
            (changes + 1.0) / (mean(close.iter().map(|pair| pair.end_difference.powi(2))) + 1.0);
        let stays_together = independence * close.len() as f64 >= 120.0;
        let start_scatter = robust_deviation(close.iter().map(|pair| pair.start_difference));
        let clearly_waits = 5.0 * scatter < start_scatter;
        // A late start shows in the end in full where nobody waits, and not at all in a collective.
        let differences: Vec<_> =
            close.iter().map(|pair| (pair.start_difference, pair.end_difference)).collect();
        let waits =
            clearly_waits || (3.0 * start_scatter > scatter && highest_likely_slope(&differences) < 0.6);
        let is_arrival = waits && scatter < ARRIVAL_SCATTER_NS && independence > 1.2;
        let is_coupled = match found.is_unique {
            _ if self.basis == Basis::Events => {
                stays_together || (is_arrival && found.is_unique && close.len() >= 2 * FEWEST_PAIRS)
            }
            true => clearly_waits || stays_together || (waits && independence > 1.0),
            false => stays_together || (clearly_waits && independence > 1.0),
        };
        if !is_coupled || (!waits && self.basis == Basis::Collectives) {
            return Err(Refusal::NoMatch);
        }
        let stray = self.stray(found.line, &pairs, scatter);
        // Among hundreds of offsets, some fit a short stretch or a part of the operations by luck.
        let shorter = own.len().min(self.other.operations.len()).min(MOST_PAIRS);
        let is_pure = 10 * close.len() >= 8 * pairs.len();
        let is_convincing = match (found.is_by_order, is_pure) {
            (true, true) => true,
            (true, false) => clearly_waits && scatter < SUM_NS,
            (false, true) if close.len() < 2 * FEWEST_PAIRS => 20.0 * scatter < start_scatter,
            (false, true) if clearly_waits => true,
            (false, true) => {
                covers_both(&close, own.len())
                    && 4 * pairs.len() >= shorter
                    && (stays_together || independence > 1.5)
            }
            (false, false) => false,
        };
        if stray > LARGEST_STRAY_NS && (found.is_by_order || found.is_unique) {
            return Err(Refusal::NotStraight);
        }
        if !is_convincing {
            return Err(Refusal::NoMatch);
        }
        if !(found.is_unique || (found.is_by_order && is_pure)) {
            return Err(Refusal::Ambiguous);
        }

        let near: Vec<_> = pairs.into_iter().filter(|pair| pair.is_near(scatter)).collect();
        let mut link = self.measure(found.line, &near, self.basis != Basis::Events || is_arrival);
        if !link.both_wait && scatter > 2.0 * SUM_NS && self.basis == Basis::Collectives {
            return Err(Refusal::OneSided);
        }
        link.bound += stray;
        link.measured += stray;
        Ok(link)
    }

    /// How far off the line a stretch of the recording lies, as after a clock was set.
    fn stray(&self, line: Line, pairs: &[Pair], scatter: f64) -> f64 {
        let near = pairs.iter().filter(|pair| pair.is_near(scatter));
        let shift = median(near.clone().map(|pair| pair.other as f64 - pair.own as f64)) as isize;
        if 2 * near.clone().filter(|pair| pair.own.checked_add_signed(shift) == Some(pair.other)).count()
            < near.count()
        {
            // Without an order, all that shows is that nothing is near.
            let is_lost =
                |part: &[Pair]| 5 * part.iter().filter(|pair| pair.is_near(scatter)).count() < part.len();
            return if parts(pairs).any(is_lost) { f64::INFINITY } else { 0.0 };
        }
        let (own, other) = (&self.own.operations, &self.other.operations);
        let astray = |position: usize| {
            let time = line.apply(own[position].end);
            let nearest = self.sequences().nearest(time).map(|other| self.pair(line, position, other));
            let difference = other.get(position.checked_add_signed(shift)?)?.end - time;
            nearest.is_none_or(|pair| pair.end_difference.abs() > 6.0 * scatter).then_some((time, difference))
        };
        // Operations whose members do not end together, like broadcasts, are off by different amounts.
        let are_alike =
            |a: (f64, f64), b: (f64, f64)| (b.1 - a.1).abs() <= 6.0 * scatter + 1e-3 * (b.0 - a.0);
        let stretch = |first: usize| {
            let [a, b, c, d] = [astray(first)?, astray(first + 1)?, astray(first + 2)?, astray(first + 3)?];
            (are_alike(a, b) && are_alike(b, c) && are_alike(c, d)).then_some(a.1.abs().max(d.1.abs()))
        };
        spread_positions(own.len() - 3, MOST_PAIRS).filter_map(stretch).fold(0.0, f64::max)
    }

    /// `ends_together` says whether the pairs end by one cause, and do not merely keep pace.
    fn measure(&self, line: Line, pairs: &[Pair], ends_together: bool) -> Link {
        let (own, other) = (&self.own.operations, &self.other.operations);
        let points: Vec<_> = pairs.iter().map(|pair| (own[pair.own].end, other[pair.other].end)).collect();
        let (_, sums) = line.fitted_to(&points);
        let scatter = scatter(pairs);
        // Real ends scatter with a long tail, and one that lies in it has a partner all the same.
        let near: Vec<_> = pairs.iter().filter(|pair| pair.is_near(scatter)).copied().collect();
        let covers_both = covers_both(&near, own.len());
        let distances = || pairs.iter().map(|pair| pair.end_difference.abs());
        let stray = parts(pairs)
            .map(|part| median(part.iter().map(|pair| pair.end_difference)).abs())
            .fold(0.0, f64::max);
        let measured = quantile(distances(), 0.95).max(2.0 * stray)
            + 4.0 * sums.standard_error_at(0.0).max(sums.standard_error_at(self.last_end));

        // No end comes before the other's start, so a steady lag is less than the shortest time that either side takes.
        let own_durations = || pairs.iter().map(|pair| own[pair.own].end - own[pair.own].start);
        let other_durations = || pairs.iter().map(|pair| other[pair.other].end - other[pair.other].start);
        let shortest =
            [quantile(own_durations(), 0.05), quantile(other_durations(), 0.05)].map(|own| own.max(0.0));
        let (shorter, longer) = (shortest[0].min(shortest[1]), shortest[0].max(shortest[1]));
        // A buffered send ends long before its receive, and never waits for it.
        let are_recorded =
            [self.own, self.other].iter().any(|own| own.kind.is_some_and(|kind| !kind.is_point_to_point()));
        let are_alike = self.own.is_whole && self.other.is_whole && covers_both;
        let are_of_several = self.own.has_several_members && self.other.has_several_members;
        let is_sum = are_of_several && covers_both && shorter < SUM_NS;
        let is_collective = are_recorded || are_alike || is_sum;
        let both_wait = is_collective || longer <= 1.25 * shorter;
        // Neighbours in a halo exchange start level, and then each runs ahead of the slowest by a steady lead.
        let lead =
            if own.len() == other.len() { 2.0 * (other[0].end - line.apply(own[0].end)).abs() } else { 0.0 };
        let lag = match self.basis {
            Basis::Marker => 0.0,
            Basis::Collectives if is_collective => (LAG_SHARE * shorter).max(shorter.min(SUM_NS)),
            Basis::Collectives if both_wait => longer,
            Basis::Collectives => median(own_durations()).max(median(other_durations())),

            Basis::Events if ends_together => longer + lead,
            Basis::Events => {
                2.0 * quantile(own.windows(2).map(|two| two[1].end - two[0].end), 0.9)
                    + lead.max(distances().fold(0.0, f64::max))
            }
        };
        Link {
            line,
            middle: points[points.len() / 2].0,
            bound: measured + lag + 2_000.0,
            measured,
            doubt: 1_000.0
                + scatter
                + if self.basis == Basis::Events { lag } else { (shorter / 500.0).min(SUM_NS) },
            scatter,
            matched: pairs.len() * own.len() / own.len().min(MOST_PAIRS),
            is_settled: ends_together && both_wait && covers_both,
            both_wait,
            is_of_most: false,
        }
    }
}

/// The standard deviation of the ends that agree, which may be fewer than half.
fn scatter(pairs: &[Pair]) -> f64 {
    (quantile(pairs.iter().map(|pair| pair.end_difference.abs()), 0.4) / 0.52).max(100.0)
}

/// Whether the pairs, which are a sample of `count` own operations, leave out few operations of either host.
fn covers_both(pairs: &[Pair], count: usize) -> bool {
    let (first, last) = (pairs[0], pairs[pairs.len() - 1]);
    let passed = (last.own - first.own).max(last.other.abs_diff(first.other));
    (pairs.len() as f64) * (count as f64 / MOST_PAIRS as f64).max(1.0) >= 0.8 * passed as f64
}

/// Stretches of the recording, each with enough pairs to judge.
fn parts(pairs: &[Pair]) -> impl Iterator<Item = &[Pair]> {
    let count = (pairs.len() / FEWEST_PAIRS).clamp(1, 16);
    (0..count).map(move |part| &pairs[part * pairs.len() / count..(part + 1) * pairs.len() / count])
}
