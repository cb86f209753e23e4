//! Turns a guess of which operations are the same into an offset between two hosts, on which the matching can be tried.

use super::first_guess::Guess;
use super::refusal::Refusal;
use super::verdict::{CLEARLY, END_SPREAD, MOST_MEASURED, Measures, WAKE_UP_NS, size};
use crate::plan::clock_fit::{LARGEST_DRIFT, Link, TIMER_NOISE_NS, are_few, piece_counts};
use crate::support::statistics::{mean, median};

/// So many operations in a row that run backwards by about the same time show a clock that is off there.
const STRETCH: usize = 4;
/// Only ends that agree this many times better than the durations show a bend. Two separate runs wander apart too.
const CONTRAST_OF_A_BEND: f64 = 3.0;

/// A line through the ends, or pieces where they clearly bend. The pairs must then be as those of one collective are.
pub fn link_by_ends(guess: &Guess<'_>, hosts: [usize; 2]) -> Result<Link, Refusal> {
    let [ours, theirs] = guess.times;
    let local = guess.local_differences(1, MOST_MEASURED);
    let noise = mean(local.iter().map(|difference| size(difference.end))).exp();
    let may_bend =
        mean(local.iter().map(|difference| size(difference.duration))).exp() > CONTRAST_OF_A_BEND * noise;
    let points = Vec::from_iter(ours.iter().zip(theirs).map(|(a, b)| (a[1], b[1] - a[1])));
    let extent = [points[0].0, points[points.len() - 1].0];
    let within_ns =
        END_SPREAD * median(ours.iter().zip(theirs).map(|(a, b)| ((a[1] - a[0]) * (b[1] - b[0])).sqrt()));
    let link_with = |pieces| Link::of_ends(hosts, &points, within_ns, pieces, extent);
    let largest_drift = |link: &Link| link.offset.drifts().map(f64::abs).fold(0.0, f64::max);
    let mut link = link_with(1);
    let is_bent = |link: &Link| may_bend && link.stray > CONTRAST_OF_A_BEND * noise + WAKE_UP_NS;
    for pieces in piece_counts(points.len(), extent[1] - extent[0]).skip(1) {
        let bent =
            is_bent(&link).then(|| link_with(pieces)).filter(|bent| largest_drift(bent) <= LARGEST_DRIFT);
        let Some(bent) = bent else { break };
        link = bent;
    }

    let on_their_clock =
        Vec::from_iter(ours.iter().map(|times| times.map(|time| time + link.offset.at(time))));
    let pairs = || on_their_clock.iter().copied().zip(theirs.iter().copied());
    let overlaps = |(a, b): &([f64; 2], [f64; 2])| a[0].max(b[0]) <= a[1].min(b[1]) + link.scatter;
    let backwards = Vec::from_iter(pairs().map(|pair| (!overlaps(&pair)).then_some(pair.1[1] - pair.0[1])));
    let is_steady = |stretch: &&[Option<f64>]| {
        stretch
            .windows(2)
            .all(|pair| pair[0].zip(pair[1]).is_some_and(|(a, b)| (a - b).abs() < END_SPREAD * a.abs()))
    };
    let off_by = backwards.windows(STRETCH).filter(is_steady).find_map(|stretch| stretch[0]);
    if largest_drift(&link) > LARGEST_DRIFT && !(may_bend && off_by.is_some()) {
        return Err(Refusal::OtherPace { drift_ppm: largest_drift(&link) * 1e6 });
    }
    let overlapping = Vec::from_iter(pairs().filter(overlaps));
    let counts = Measures {
        pairs: overlapping.len(),
        fewer: ours.len(),
        keeps_one_order: are_few(ours.len() - overlapping.len(), ours.len()),
        are_collectives: guess.are_collectives,
        ..Measures::default()
    };
    let measures = counts.with_times(&overlapping);
    match measures.verdict(0.0) {
        verdict if let Some(by_ns) = off_by.filter(|_| may_bend || verdict.is_one()) => {
            Err(Refusal::Jumps { by_ns: by_ns.abs() })
        }
        // The ends agree from one operation to the next, but on no curve that a clock could follow.
        verdict if !verdict.is_one() && is_bent(&link) && guess.waiting() > CLEARLY => {
            Err(Refusal::Jumps { by_ns: 2.0 * link.stray })
        }
        verdict if verdict.is_one() => {
            // Ends that scatter show a wrong guess, and long operations may end at a steady distance. Either spoils a link.
            let scatter = link.scatter.max(TIMER_NOISE_NS);
            Ok(Link { uncertainty: (scatter * (scatter + link.uncertainty)).sqrt(), ..link })
        }
        verdict => Err(Refusal::NoGroup { verdict, measures }),
    }
}
