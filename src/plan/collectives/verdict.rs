//! Decides whether the best line between two hosts may be believed.
//!
//! A search always finds something, and between two runs of one program it finds something good. What two
//! runs cannot do is to share their accidents. So the line must beat every other shift, separately in most
//! parts of the recording, and the paired operations must be seen to wait for each other.

use std::ops::Range;

use super::agreement::{Coupling, Lag, RUN, WIDEST_SCATTER, WIDEST_SPREAD, centred, cluster_radius, scatter};
use super::handover::{Match, could_be_handover};
use super::line::Line;
use super::search::{near_reach, propose, refit};
use super::sighting::{FEWEST_MATCHES, Observation, Pair, evidence, shared_range};
use super::slew::leads_off_line;
use super::statistics::{RESOLUTION, US, mean, median, part, spread_sample};

/// By how much the line's evidence must exceed that of the best other shifts: a factor of 20,000.
const CLEAR_LEAD: f64 = 10.0;

/// Why a host has no fit. A later reason says more than an earlier one.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Refusal {
    NoOperations,
    TooFew,
    NoCoincidence,
    Ambiguous,
    Handover,
    OtherSet,
    TooBrief,
    Disputed,
    ClockStep,
    Slew,
}

impl Refusal {
    pub fn reason(self) -> String {
        match self {
            Self::NoOperations => "no RCCL kernels or blocking MPI collectives were recorded".into(),
            Self::TooFew => format!("fewer than {FEWEST_MATCHES} collectives were recorded"),
            Self::NoCoincidence => "its collectives do not end together with those of another host".into(),
            Self::Ambiguous => "its collectives fit another host's about as well at several offsets".into(),
            Self::Handover => "what ends together with another host could be sends and receives".into(),
            Self::OtherSet => "it shares collectives only with hosts outside the largest linked set".into(),
            Self::TooBrief => "it shares collectives for too short a part of its recording".into(),
            Self::Disputed => "different operations suggest different offsets to another host".into(),
            Self::ClockStep => "the offset to another host jumps, as if one of the clocks was set".into(),
            Self::Slew => "the offset to another host bends, as if one clock's rate was changed".into(),
        }
    }
}

/// A line from the source host's clock to the target host's that has passed every test.
#[derive(Clone, Copy)]
pub struct Link {
    pub line: Line,
    pub scatter: f64,
}

/// Some of one view's sightings, to be found among all of another's.
#[derive(Clone, Copy)]
pub struct Attempt<'a> {
    pub source: &'a [Observation],
    /// All of the view that the source is taken from.
    pub surroundings: &'a [Observation],
    pub target: &'a [Observation],
}

/// `tries` counts the lines judged for these hosts, with this one. The more there are, the more is asked.
pub fn judge(attempt: Attempt<'_>, line: Line, tries: usize) -> Result<Link, Refusal> {
    let Attempt { source, surroundings, target } = attempt;
    let shared = &source[shared_range(source, target, line)];
    let line = refit(shared, target, line).ok_or(Refusal::NoCoincidence)?.line;
    let trial = Trial::new(source, target, line);

    let lags = trial.matched_lags();
    let scatter = scatter(&lags);
    if lags.len() < FEWEST_MATCHES || scatter > WIDEST_SCATTER {
        return Err(Refusal::NoCoincidence);
    }
    let is_exact = scatter <= 2.0 * RESOLUTION;
    let centred = centred(&lags);
    match Coupling::after_tries(&centred, tries) {
        Coupling::Waiting => {}
        Coupling::ProbablyWaiting | Coupling::Unknown if is_exact => {}
        _ => return Err(Refusal::NoCoincidence),
    }

    // Two separate runs of one program also end at a steady distance. So most pairs, not just a few, must show
    // that a late start on one host delays the end on the other.
    let mut by_start = centred;
    by_start.sort_by(|a, b| a.start.abs().total_cmp(&b.start.abs()));
    if Coupling::of(&by_start[..by_start.len() / 2]) == Coupling::Independent {
        return Err(Refusal::NoCoincidence);
    }

    // A kind can have too few operations beyond a step or a bend to show it.
    let strand: Vec<_> =
        surroundings.iter().filter(|other| other.strand() == source[0].strand()).copied().collect();
    if [source, &strand].iter().any(|own| leads_off_line(own, target, line, trial.radius)) {
        return Err(Refusal::Slew);
    }

    let leads = trial.leads();
    let won = leads.iter().filter(|&&lead| lead > 0.0).count();
    // A clock step leaves the parts on one side of it to win.
    let best_leads: f64 = leads.iter().map(|lead| lead.max(0.0)).sum();
    if 3 * won < leads.len() || best_leads < CLEAR_LEAD {
        return Err(Refusal::Ambiguous);
    }
    if could_be_handover(&trial.matches(), surroundings, target, line) {
        return Err(Refusal::Handover);
    }
    if jumps(&lags) || trial.resumes_elsewhere() || trial.widened_to(&strand).resumes_elsewhere() {
        return Err(Refusal::ClockStep);
    }
    // A part with a unique event, such as a checkpoint, is won by another run of the program too.
    let ordinary_lead: f64 = leads[..leads.len() - leads.len() / 4].iter().map(|lead| lead.max(0.0)).sum();
    if 4 * won < 3 * leads.len() || ordinary_lead < CLEAR_LEAD + 2.0 * (tries as f64).ln() {
        return Err(Refusal::Ambiguous);
    }

    Ok(Link { line, scatter })
}

struct Trial<'a> {
    source: &'a [Observation],
    target: &'a [Observation],
    line: Line,
    /// One for each of the source's sightings.
    pairs: Vec<Pair>,
    /// How near the ends of a match are.
    radius: f64,
}

impl<'a> Trial<'a> {
    fn new(source: &'a [Observation], target: &'a [Observation], line: Line) -> Self {
        let pairs = Pair::all(source, target, line);
        let radius = cluster_radius(pairs.iter().filter(|pair| pair.is_plausible()).map(|pair| pair.lag.end));
        Self { source, target, line, pairs, radius }
    }

    fn widened_to(&self, source: &'a [Observation]) -> Self {
        Self { source, pairs: Pair::all(source, self.target, self.line), ..*self }
    }

    fn is_match(&self, pair: &Pair) -> bool {
        pair.is_plausible() && pair.lag.end.abs() <= self.radius
    }

    fn matched_lags(&self) -> Vec<Lag> {
        self.pairs.iter().filter(|pair| self.is_match(pair)).map(|pair| pair.lag).collect()
    }

    fn matches(&self) -> Vec<Match> {
        let matched = self.source.iter().zip(&self.pairs).filter(|(_, pair)| self.is_match(pair));
        matched.map(|(&source, pair)| Match { source, target: self.target[pair.target] }).collect()
    }

    /// For each part of the shared time, how far the line's evidence exceeds that of the shift which suits
    /// that part best among all others. In ascending order.
    fn leads(&self) -> Vec<f64> {
        const MOST_PARTS: usize = 8;
        const RIVALS: usize = 8;
        const SCORED: usize = 64;
        let shared = &self.source[shared_range(self.source, self.target, self.line)];
        let parts = (shared.len() / FEWEST_MATCHES).clamp(2, MOST_PARTS);
        let reach = near_reach(self.source, self.target);
        let lead = |index| {
            let sample = spread_sample(&shared[part(shared.len(), index, parts)], SCORED);
            let own = Pair::all(&sample, self.target, self.line);
            let is_rival = |pairs: &Vec<Pair>| {
                2 * pairs.iter().zip(&own).filter(|(rival, own)| rival.target == own.target).count()
                    < own.len()
            };
            let lines =
                propose(&spread_sample(&sample, RUN), self.target, self.line, reach, f64::INFINITY, RIVALS);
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
        let recurring: usize = breaks.iter().skip(2).map(Range::len).sum();
        let matched = self.pairs.iter().filter(|pair| self.is_match(pair)).count();
        // Among many unshared operations, some stretch always fits somewhere.
        let shortest =
            if 4 * recurring > matched { RUN.max(4 * usual) } else { SHORTEST_BREAK.max(2 * usual) };
        let mut unusual = breaks.iter().take_while(|gap| gap.len() >= shortest);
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
        let mut others = lines
            .iter()
            .filter(|line| (line.shift - self.line.shift).abs() > (2.0 * self.radius).max(SMALLEST_JUMP));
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
