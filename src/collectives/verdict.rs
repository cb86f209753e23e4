//! Decides whether the best line between two hosts may be believed.
//!
//! A search always finds something, and between two runs of one program it finds something good. What two
//! runs cannot do is to share their accidents. So the line must beat every other shift, separately in most
//! parts of the recording, and the paired operations must be seen to wait for each other.

use std::ops::Range;

use super::agreement::{Coupling, Lag, RUN, WIDEST_SCATTER, WIDEST_SPREAD, centred, cluster_radius, scatter};
use super::line::{Estimate, Line};
use super::search::{closest, near_reach, propose};
use super::sighting::{FEWEST_MATCHES, Pair, Sighting, evidence, shared_range};
use super::statistics::{RESOLUTION, US, mean, median, part, spread_sample};

/// By how much the line's evidence must exceed that of the best other shifts: a factor of 3,000.
const CLEAR_LEAD: f64 = 8.0;

/// Why a host has no fit. A later reason says more than an earlier one.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Refusal {
    NoOperations,
    TooFew,
    NoCoincidence,
    Ambiguous,
    OtherSet,
    TooBrief,
    Disputed,
    ClockStep,
}

impl Refusal {
    /// Whether there is evidence against any line, so that other operations of the hosts need no try.
    pub fn is_final(self) -> bool {
        matches!(self, Self::Disputed | Self::ClockStep)
    }

    pub fn reason(self) -> String {
        match self {
            Self::NoOperations => "no RCCL kernels or blocking MPI collectives were recorded".into(),
            Self::TooFew => format!("fewer than {FEWEST_MATCHES} collectives were recorded"),
            Self::NoCoincidence => "its collectives do not end together with those of another host".into(),
            Self::Ambiguous => "its collectives fit another host's about as well at several offsets".into(),
            Self::OtherSet => "it shares collectives only with hosts outside the largest linked set".into(),
            Self::TooBrief => "it shares collectives for too short a part of its recording".into(),
            Self::Disputed => "different operations suggest different offsets to another host".into(),
            Self::ClockStep => "the offset to another host jumps, as if one of the clocks was set".into(),
        }
    }
}

/// A line from the source host's clock to the target host's that has passed every test.
#[derive(Clone, Copy)]
pub struct Link {
    pub line: Line,
    pub scatter: f64,
}

pub fn judge(source: &[Sighting], target: &[Sighting], line: Line) -> Result<Link, Refusal> {
    let rough = closest(&Pair::all(&source[shared_range(source, target, line)], target, line));
    let points: Vec<_> = rough.iter().map(|pair| pair.point(line)).collect();
    let line = Estimate::of(&points).ok_or(Refusal::NoCoincidence)?.line;
    let trial = Trial::new(source, target, line);

    let lags = trial.matched_lags();
    let scatter = scatter(&lags);
    if lags.len() < FEWEST_MATCHES || scatter > WIDEST_SCATTER {
        return Err(Refusal::NoCoincidence);
    }
    let is_exact = scatter <= 2.0 * RESOLUTION;
    match Coupling::of(&centred(&lags)) {
        Coupling::Waiting => {}
        Coupling::Unknown if is_exact => {}
        Coupling::Unknown | Coupling::Independent => return Err(Refusal::NoCoincidence),
    }

    let leads = trial.leads();
    let won = leads.iter().filter(|&&lead| lead > 0.0).count();
    if 3 * won >= leads.len() && (jumps(&lags) || trial.resumes_elsewhere()) {
        return Err(Refusal::ClockStep);
    }
    // A part with a unique event, such as a checkpoint, is won by another run of the program too.
    let ordinary_lead: f64 = leads[..leads.len() - leads.len() / 4].iter().map(|lead| lead.max(0.0)).sum();
    if 4 * won < 3 * leads.len() || ordinary_lead < CLEAR_LEAD {
        return Err(Refusal::Ambiguous);
    }
    Ok(Link { line, scatter })
}

struct Trial<'a> {
    source: &'a [Sighting],
    target: &'a [Sighting],
    line: Line,
    /// One for each of the source's sightings.
    pairs: Vec<Pair>,
    /// How near the ends of a match are.
    radius: f64,
}

impl<'a> Trial<'a> {
    fn new(source: &'a [Sighting], target: &'a [Sighting], line: Line) -> Self {
        let pairs = Pair::all(source, target, line);
        let radius = cluster_radius(pairs.iter().filter(|pair| pair.is_plausible()).map(|pair| pair.lag.end));
        Self { source, target, line, pairs, radius }
    }

    fn is_match(&self, pair: &Pair) -> bool {
        pair.is_plausible() && pair.lag.end.abs() <= self.radius
    }

    fn matched_lags(&self) -> Vec<Lag> {
        self.pairs.iter().filter(|pair| self.is_match(pair)).map(|pair| pair.lag).collect()
    }

    /// For each part of the shared time, how far the line's evidence exceeds that of the shift which suits
    /// that part best among all others. In ascending order.
    fn leads(&self) -> Vec<f64> {
        const MOST_PARTS: usize = 8;
        const RIVALS: usize = 12;
        let shared = &self.source[shared_range(self.source, self.target, self.line)];
        let parts = (shared.len() / FEWEST_MATCHES).clamp(2, MOST_PARTS);
        let reach = near_reach(self.source, self.target);
        let lead = |index| {
            let sample = spread_sample(&shared[part(shared.len(), index, parts)], RUN);
            let own = Pair::all(&sample, self.target, self.line);
            let is_rival = |pairs: &Vec<Pair>| {
                2 * pairs.iter().zip(&own).filter(|(rival, own)| rival.target == own.target).count()
                    < own.len()
            };
            let lines = propose(&sample, self.target, self.line, reach, f64::INFINITY, RIVALS);
            let rivals = lines.into_iter().map(|line| Pair::all(&sample, self.target, line)).filter(is_rival);
            evidence(&own) - rivals.map(|pairs| evidence(&pairs)).fold(0.0, f64::max)
        };
        let mut leads: Vec<_> = (0..parts).map(lead).collect();
        leads.sort_by(f64::total_cmp);
        leads
    }

    /// Whether the matches break off, and what both hosts have left over there matches under another shift.
    fn resumes_elsewhere(&self) -> bool {
        const SHORTEST_BREAK: usize = 3;
        let mut breaks = Vec::new();
        let mut position = 0;
        for run in self.pairs.chunk_by(|a, b| self.is_match(a) == self.is_match(b)) {
            if !self.is_match(&run[0]) {
                breaks.push(position..position + run.len());
            }
            position += run.len();
        }
        breaks.sort_by_key(|gap| std::cmp::Reverse(gap.len()));
        // Breaks that recur are the operations of each step that these hosts do not share.
        let usual = breaks.get(2).map_or(0, Range::len);
        let mut unusual = breaks.iter().take_while(|gap| gap.len() >= SHORTEST_BREAK.max(2 * usual));
        unusual.any(|gap| self.matches_elsewhere(gap))
    }

    fn matches_elsewhere(&self, gap: &Range<usize>) -> bool {
        const REACH: usize = 1024;
        let from = gap.start.checked_sub(1).map_or(0, |before| self.pairs[before].target + 1);
        let to = self.pairs.get(gap.end).map_or(self.target.len(), |after| after.target);
        let left_over = self.target.get(from..to).unwrap_or_default();
        let unmatched = &self.source[gap.clone()];

        // The hosts are compared right beside the last match, where both were still recording.
        let sampled = RUN.min(unmatched.len());
        let reached = REACH.min(left_over.len());
        let (sample, near) = if gap.start == 0 {
            (&unmatched[unmatched.len() - sampled..], &left_over[left_over.len() - reached..])
        } else {
            (&unmatched[..sampled], &left_over[..reached])
        };
        if near.is_empty() {
            return false;
        }
        let matches =
            |line: &Line| Pair::all(sample, near, *line).iter().filter(|pair| self.is_match(pair)).count();
        let lines = propose(sample, near, self.line, REACH, 2.0 * self.radius, 4);
        let mut others =
            lines.iter().filter(|line| (line.shift - self.line.shift).abs() > self.radius.max(SMALLEST_JUMP));
        others.any(|line| matches(line) >= (sample.len() / 2).max(3))
    }
}

/// A smaller change of the offset could be one of the collectives' algorithm.
const SMALLEST_JUMP: f64 = 200.0 * US;

/// Whether the lags change abruptly. A line can lean across a small step and still match every end.
fn jumps(lags: &[Lag]) -> bool {
    const SIDE: usize = 6;
    let noise = median(lags.windows(2).map(|pair| (pair[1].end - pair[0].end).abs()));
    let level = |side: &[Lag]| mean(side.iter().map(|lag| lag.end));
    let limit = (4.0 * noise).clamp(SMALLEST_JUMP, WIDEST_SPREAD);
    lags.windows(2 * SIDE).any(|around| (level(&around[SIDE..]) - level(&around[..SIDE])).abs() > limit)
}
