//! Notices that one clock's rate was changed, so that a line holds for only a part of the recording.
//!
//! The matches then fade out. But the collectives go on, each a little further from the line than the one
//! before, and so they can be followed.

use super::agreement::{Coupling, WIDEST_SPREAD, centred};
use super::line::Line;
use super::sighting::{FEWEST_MATCHES, Observation, Pair};

/// A little over the limit that NTP keeps to.
const FASTEST_SLEW: f64 = 600e-6;

/// Whether the shared collectives lead further from the line than the ends of one collective ever lie apart.
/// `radius` is how near the ends of a match are.
pub fn leads_off_line(source: &[Observation], target: &[Observation], line: Line, radius: f64) -> bool {
    follow(source.iter(), target, line, radius) || follow(source.iter().rev(), target, line, radius)
}

fn follow<'a>(
    source: impl Iterator<Item = &'a Observation>,
    target: &[Observation],
    line: Line,
    radius: f64,
) -> bool {
    let is_match = |sighting: &Observation| Pair::new(sighting, target, line).lag.end.abs() <= radius;
    // The last end that had a partner, and how far from the line that lay.
    let mut last = None;
    let mut far_lags = Vec::new();
    let mut far_misses = 0;
    for sighting in source.filter(|sighting| target_covers(target, line.apply(sighting.end))) {
        let Some((time, distance)) = last else {
            last = is_match(sighting).then_some((sighting.end, 0.0));
            continue;
        };
        let pair = Pair::new(sighting, target, line.moved(distance));
        let tolerance = 2.0 * radius + FASTEST_SLEW * (sighting.end - time).abs();
        let goes_on = pair.lag.end.abs() <= tolerance && pair.chance < 0.1;
        let is_far = f64::abs(distance) > WIDEST_SPREAD;
        if goes_on && (is_far || !is_match(sighting)) {
            last = Some((sighting.end, distance + pair.lag.end));
            far_lags.extend(is_far.then_some(pair.lag));
        } else if is_match(sighting) {
            last = Some((sighting.end, Pair::new(sighting, target, line).lag.end));
        } else {
            far_misses += usize::from(is_far);
        }
    }
    far_lags.len() >= FEWEST_MATCHES.max(far_misses) && Coupling::of(&centred(&far_lags)) == Coupling::Waiting
}

fn target_covers(target: &[Observation], time: f64) -> bool {
    (target[0].end..=target[target.len() - 1].end).contains(&time)
}
