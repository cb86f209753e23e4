//! Looks for a link between two hosts, among the many ways to pair their views.

use super::search::{Hypothesis, Scope, search};
use super::sighting::{Observation, View, shared_range};
use super::statistics::{MS, US};
use super::verdict::{Attempt, Link, Refusal, judge};
use crate::support::stop::Stop;

/// These bound what two hosts that share nothing cost.
const MOST_NEAR_ATTEMPTS: usize = 48;
const MOST_EXHAUSTIVE_ATTEMPTS: usize = 12;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Effort {
    /// Only for recordings that cover about the same time.
    Quick,
    Exhaustive,
}

/// The line leads from the first host's clock to the second's. A stop ends it early with a refusal.
pub fn link(from: &[View], to: &[View], effort: Effort, stop: &Stop) -> Result<Link, Refusal> {
    // A window of the shorter recording is more likely to lie within the longer one.
    let longest = |views: &[View]| views.iter().map(|view| duration(&view.all)).fold(0.0, f64::max);
    if longest(from) > 1.2 * longest(to) {
        return link(to, from, effort, stop).map(|link| Link { line: link.line.inverse(), ..link });
    }

    let likely = likely_attempts(from, to);
    let further = further_attempts(from, to);
    let most = if effort == Effort::Exhaustive { MOST_EXHAUSTIVE_ATTEMPTS } else { 0 };
    let exhaustive: Vec<_> = likely.iter().chain(&further).take(most).copied().collect();
    let near = Scope { position: 0.5, is_exhaustive: false };
    let everywhere = [0.5, 0.05, 0.95].map(|position| (&exhaustive, Scope { position, is_exhaustive: true }));

    let mut hearing = Hearing { refusal: Refusal::NoCoincidence, handovers: Vec::new(), tries: 0 };
    for (attempts, scope) in [(&likely, near), (&further, near)].into_iter().chain(everywhere) {
        let attempts = attempts.iter().take_while(|_| !stop.requested());
        let findings = attempts.filter_map(|&attempt| Finding::of(attempt, scope)).collect();
        if let Some(link) = hearing.best_link(findings)? {
            return Ok(link);
        }
    }
    Err(hearing.refusal)
}

fn duration(sightings: &[Observation]) -> f64 {
    sightings.last().map_or(0.0, |last| last.end - sightings[0].end)
}

fn attempts<'a>(
    sources: &'a [Vec<Observation>],
    from: &'a View,
    to: &'a View,
) -> impl Iterator<Item = Attempt<'a>> {
    let sources = if from.library == to.library { sources } else { &[] };
    sources.iter().map(|source| Attempt { source, surroundings: &from.all, target: &to.all })
}

/// How many of the source's views the first round covers. Where one host lacks a rank, the first view's
/// partner may be the one that is missing.
fn leading_views(from: &[View], to: &[View]) -> usize {
    from.len().min(if from.len() == to.len() { 1 } else { 2 })
}

fn likely_attempts<'a>(from: &'a [View], to: &'a [View]) -> Vec<Attempt<'a>> {
    let leading = &from[..leading_views(from, to)];
    let with = |other: &'a View| leading.iter().flat_map(move |view| attempts(&view.strands, view, other));
    to.iter().flat_map(with).take(MOST_NEAR_ATTEMPTS).collect()
}

/// Views at the same place on both hosts come first, as those usually share a communicator.
fn further_attempts<'a>(from: &'a [View], to: &'a [View]) -> Vec<Attempt<'a>> {
    let leading = leading_views(from, to);
    let places = (0..to.len())
        .flat_map(|feed_order| (0..from.len()).map(move |own| (own, (own + feed_order) % to.len())));
    let of_place = |(own, other): (usize, usize)| {
        let view = &from[own];
        let strands = if own < leading { &[] } else { view.strands.as_slice() };
        attempts(strands, view, &to[other]).chain(attempts(&view.kinds, view, &to[other]))
    };
    places.flat_map(of_place).take(MOST_NEAR_ATTEMPTS).collect()
}

#[derive(Clone, Copy)]
struct Finding<'a> {
    attempt: Attempt<'a>,
    candidate: Hypothesis,
    /// For how long the source goes on while the target is recorded.
    shared_time: f64,
}

impl<'a> Finding<'a> {
    fn of(attempt: Attempt<'a>, scope: Scope) -> Option<Self> {
        let candidate = search(attempt.source, attempt.target, scope)?;
        let shared = &attempt.source[shared_range(attempt.source, attempt.target, candidate.estimate.line)];
        (!shared.is_empty()).then(|| Self { attempt, candidate, shared_time: duration(shared) })
    }

    fn judge(&self, tries: usize) -> Result<Link, Refusal> {
        judge(self.attempt, self.candidate.estimate.line, tries)
    }

    /// Whether it is about as tight as the link, and puts the clocks elsewhere.
    fn contradicts(&self, link: Link) -> bool {
        let line = self.candidate.estimate.line;
        let distance = (link.line.shift_at(line.pivot) - line.shift).abs();
        self.candidate.scatter <= 2.0 * link.scatter && distance > (10.0 * link.scatter).max(0.5 * MS)
    }
}

/// What the findings that were refused so far have shown.
struct Hearing<'a> {
    refusal: Refusal,
    handovers: Vec<Finding<'a>>,
    tries: usize,
}

impl<'a> Hearing<'a> {
    /// Operations that only follow each other at a steady distance can pass for a collective, but a real one
    /// is tighter. So the tightest finding that passes wins, among those that cover most of the time.
    ///
    /// An error means that there is evidence against any line.
    fn best_link(&mut self, mut findings: Vec<Finding<'a>>) -> Result<Option<Link>, Refusal> {
        let longest = findings.iter().map(|finding| finding.shared_time).fold(0.0, f64::max);
        let is_brief = |finding: &Finding<'_>| finding.shared_time < 0.75 * longest;
        findings.sort_by(|a, b| a.candidate.scatter.total_cmp(&b.candidate.scatter));
        findings.sort_by_key(is_brief);

        for (index, finding) in findings.iter().enumerate() {
            self.tries += 1;
            let refusal = match finding.judge(self.tries) {
                Ok(link) => {
                    let later = findings[index + 1..].iter();
                    let rivals: Vec<_> =
                        later.filter(|other| !is_brief(other) && other.contradicts(link)).collect();
                    match self.error(finding, link, &rivals) {
                        Some(refusal) => refusal,
                        None => return Ok(Some(link)),
                    }
                }
                Err(Refusal::Handover) => {
                    self.handovers.push(*finding);
                    Refusal::Handover
                }
                Err(refusal) => refusal,
            };
            if matches!(refusal, Refusal::Disputed | Refusal::ClockStep | Refusal::Slew) {
                return Err(refusal);
            }
            self.refusal = self.refusal.max(refusal);
        }
        Ok(None)
    }

    /// What speaks against a finding that has passed on its own.
    fn error(&self, finding: &Finding<'_>, link: Link, rivals: &[&Finding<'_>]) -> Option<Refusal> {
        let has_same_source =
            |other: &&Finding<'_>| std::ptr::eq(other.attempt.source, finding.attempt.source);
        // Nothing is much tighter than the shortest collectives, whose ends lie a few microseconds apart.
        let is_tighter = |other: &&Finding<'_>| other.candidate.scatter.max(5.0 * US) < link.scatter;
        if self.handovers.iter().filter(is_tighter).any(|handover| handover.contradicts(link)) {
            Some(Refusal::Handover)
        } else if rivals.iter().any(|rival| rival.judge(self.tries).is_ok()) {
            Some(Refusal::Disputed)
        } else {
            rivals.iter().any(has_same_source).then_some(Refusal::Ambiguous)
        }
    }
}
