//! Looks for a link between two hosts, among the many ways to pair their views.

use super::agreement::{WIDEST_SCATTER, WIDEST_SPREAD};
use super::search::{Candidate, Scope, search};
use super::sighting::{Sighting, View, shared_range};
use super::verdict::{Link, Refusal, judge};
use crate::stop::Stop;

/// These bound what two hosts that share nothing cost.
const MOST_NEAR_ATTEMPTS: usize = 48;
const MOST_EXHAUSTIVE_ATTEMPTS: usize = 12;

#[derive(Clone, Copy)]
struct Attempt<'a> {
    source: &'a [Sighting],
    target: &'a [Sighting],
}

/// The line leads from the first host's clock to the second's. A stop ends it early with a refusal.
pub fn link(from: &[View], to: &[View], stop: &Stop) -> Result<Link, Refusal> {
    // A window of the shorter recording is more likely to lie within the longer one.
    let longest = |views: &[View]| views.iter().map(|view| duration(&view.all)).fold(0.0, f64::max);
    if longest(from) > 1.2 * longest(to) {
        return link(to, from, stop).map(|link| Link { line: link.line.inverse(), ..link });
    }

    let likely = likely_attempts(from, to);
    let further = further_attempts(from, to);
    let exhaustive: Vec<_> = likely.iter().chain(&further).take(MOST_EXHAUSTIVE_ATTEMPTS).copied().collect();
    let near = Scope { position: 0.5, is_exhaustive: false };
    let everywhere = [0.5, 0.05, 0.95].map(|position| (&exhaustive, Scope { position, is_exhaustive: true }));

    let mut refusal = Refusal::NoCoincidence;
    for (attempts, scope) in [(&likely, near), (&further, near)].into_iter().chain(everywhere) {
        match best_link(attempts, scope, stop) {
            Ok(link) => return Ok(link),
            Err(refusal) if refusal.is_final() => return Err(refusal),
            Err(other) => refusal = refusal.max(other),
        }
    }
    Err(refusal)
}

fn duration(sightings: &[Sighting]) -> f64 {
    sightings.last().map_or(0.0, |last| last.end - sightings[0].end)
}

fn attempts<'a>(
    sources: &'a [Vec<Sighting>],
    from: &View,
    to: &'a View,
) -> impl Iterator<Item = Attempt<'a>> + use<'a> {
    let sources = if from.library == to.library { sources } else { &[] };
    sources.iter().map(|source| Attempt { source, target: &to.all })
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
    let places =
        (0..to.len()).flat_map(|turn| (0..from.len()).map(move |own| (own, (own + turn) % to.len())));
    let of_place = |(own, other): (usize, usize)| {
        let view = &from[own];
        let strands = if own < leading { &[] } else { view.strands.as_slice() };
        attempts(strands, view, &to[other]).chain(attempts(&view.kinds, view, &to[other]))
    };
    places.flat_map(of_place).take(MOST_NEAR_ATTEMPTS).collect()
}

struct Finding<'a> {
    attempt: Attempt<'a>,
    candidate: Candidate,
    /// The ends of the source's sightings that fall into the time which both hosts recorded.
    first: f64,
    last: f64,
}

impl<'a> Finding<'a> {
    fn of(attempt: Attempt<'a>, scope: Scope) -> Option<Self> {
        let candidate = search(attempt.source, attempt.target, scope)?;
        let shared = &attempt.source[shared_range(attempt.source, attempt.target, candidate.estimate.line)];
        let finding = Self { attempt, candidate, first: shared.first()?.end, last: shared.last()?.end };
        (candidate.scatter <= 1.5 * WIDEST_SCATTER).then_some(finding)
    }

    fn judge(&self) -> Result<Link, Refusal> {
        judge(self.attempt.source, self.attempt.target, self.candidate.estimate.line)
    }

    /// Whether it is about as tight as the link, and puts the clocks elsewhere.
    fn contradicts(&self, link: Link) -> bool {
        let line = self.candidate.estimate.line;
        let distance = (link.line.shift_at(line.pivot) - line.shift).abs();
        self.candidate.scatter <= 2.0 * link.scatter && distance > WIDEST_SPREAD
    }
}

/// Operations that only follow each other at a steady distance can pass for a collective, but a real one is
/// tighter. So the tightest finding that passes wins, among those that cover most of the time.
fn best_link(attempts: &[Attempt<'_>], scope: Scope, stop: &Stop) -> Result<Link, Refusal> {
    let attempts = attempts.iter().take_while(|_| !stop.requested());
    let mut findings: Vec<_> = attempts.filter_map(|&attempt| Finding::of(attempt, scope)).collect();
    let longest = findings.iter().map(|finding| finding.last - finding.first).fold(0.0, f64::max);
    let is_brief = |finding: &Finding<'_>| finding.last - finding.first < 0.75 * longest;
    findings.sort_by(|a, b| {
        is_brief(a).cmp(&is_brief(b)).then(a.candidate.scatter.total_cmp(&b.candidate.scatter))
    });

    let mut refusal = Refusal::NoCoincidence;
    for (index, finding) in findings.iter().enumerate() {
        match finding.judge() {
            Ok(link) => {
                let mut others = findings[index + 1..].iter().filter(|other| !is_brief(other));
                let is_disputed = others.any(|other| other.contradicts(link) && other.judge().is_ok());
                return if is_disputed { Err(Refusal::Disputed) } else { Ok(link) };
            }
            Err(refusal) if refusal.is_final() => return Err(refusal),
            Err(other) => refusal = refusal.max(other),
        }
    }
    Err(refusal)
}
