//! Turns moments that hosts pass together time after time into dependencies, where no communication was recorded.
//!
//! This is a guess, and the last resort. Coupled ranks leave some range together, or start a kernel together after a pause.
//! They need not wait for each other at that very moment, but none can run more than a few occurrences ahead.

use super::first_guess::Guess;
use super::refusal::Refusal;
use super::verdict::{CLEARLY, FEWEST_OPERATIONS, WAKE_UP_NS};
use crate::plan::clock_fit::{Curve, Dependencies, LARGEST_DRIFT, Moment, SourceId, TIMER_NOISE_NS};
use crate::support::statistics::{mean, median, quantile};

/// The offset of two separate runs wanders, so that their independence is about 15 however long they are. It hardly
/// ever reaches this by chance.
const LEAST_INDEPENDENCE: f64 = 120.0;
/// Offsets that have nothing to do with each other change by twice their variance from one to the next.
const LEAST_CHANGE_OF_ARRIVALS: f64 = 1.2;
/// Ends that scatter more than this do not follow the arrival of one message.
const ARRIVAL_SCATTER_NS: f64 = 1.5 * WAKE_UP_NS;
/// Offsets further off than so many deviations are hiccups of one host, which say nothing on wandering.
const OUTLIER_DEVIATIONS: f64 = 6.0;
/// This share of the occurrences is taken to wait for nothing.
const QUICKEST_SHARE: f64 = 0.05;

/// Returns by how much one host may lead the other steadily, if they are coupled at all. `of_collectives` is why their
/// collectives did not link them. If those were judged, it takes more than an equal pace to overrule them.
pub fn steady_lead(guess: &Guess<'_>, of_collectives: Refusal) -> Result<f64, Refusal> {
    if of_collectives.is_of_the_clock() || matches!(of_collectives, Refusal::OneSided { .. }) {
        return Err(of_collectives);
    }
    let [ours, theirs] = guess.times;
    let points = offsets_of_ends(ours, theirs);
    let fitted = Curve::fit(&points, 1, [points[0].0; 2]);
    let drift = fitted.curve.drifts().sum::<f64>();
    if drift.abs() > LARGEST_DRIFT {
        return Err(Refusal::OtherPace { drift_ppm: drift * 1e6 });
    }
    let residuals = Vec::from_iter(points.iter().map(|(time, offset)| offset - fitted.curve.at(*time)));
    let furthest = OUTLIER_DEVIATIONS * fitted.scatter.max(TIMER_NOISE_NS);
    let close = Vec::from_iter(residuals.iter().copied().filter(|residual| residual.abs() <= furthest));
    let changes = mean(close.windows(2).map(|pair| (pair[1] - pair[0]).powi(2)));
    let change = (changes + 1.0) / (mean(close.iter().map(|residual| residual.powi(2))) + 1.0);
    let independence = change * close.len() as f64;
    let are_arrivals =
        change > LEAST_CHANGE_OF_ARRIVALS && fitted.scatter < ARRIVAL_SCATTER_NS && guess.waiting() > CLEARLY;
    if are_arrivals && close.len() >= 2 * FEWEST_OPERATIONS {
        // No end comes before the other's start, so a lead is less than the quickest occurrence takes.
        let quickest =
            |times: &[[f64; 2]]| quantile(times.iter().map(|[start, end]| end - start), QUICKEST_SHARE);
        Ok(quickest(ours).max(quickest(theirs)) + fitted.scatter + residuals[0].abs())
    } else if independence >= LEAST_INDEPENDENCE && of_collectives.is_lack_of_evidence() {
        Ok(median(ours.windows(2).map(|pair| pair[1][1] - pair[0][1])) + fitted.scatter)
    } else {
        Err(Refusal::WandersOff { independence })
    }
}

fn offsets_of_ends(ours: &[[f64; 2]], theirs: &[[f64; 2]]) -> Vec<(f64, f64)> {
    ours.iter().zip(theirs).map(|(a, b)| (a[1], b[1] - a[1])).collect()
}

/// Takes a moment that the hosts passed within `spread` of each other. If the occurrences say otherwise, the second
/// host's are moved until they agree. Returns whether they were.
pub fn move_onto(moment: [f64; 2], spread: f64, [ours, theirs]: &mut [Vec<[f64; 2]>; 2]) -> bool {
    let fitted = Curve::fit(&offsets_of_ends(ours, theirs), 1, [moment[0]; 2]);
    let lead = fitted.curve.at(moment[0]) - (moment[1] - moment[0]);
    let disagrees = lead.abs() > spread;
    if disagrees {
        theirs.as_flattened_mut().iter_mut().for_each(|time| *time -= lead);
    }
    disagrees
}

/// Each occurrence could not end before the other host had begun the one that is `slack` occurrences earlier. Without
/// a slack, they only end together.
pub fn add_dependencies(
    dependencies: &mut Dependencies,
    source: SourceId,
    hosts: [usize; 2],
    times: &[Vec<[f64; 2]>; 2],
    slack: Option<usize>,
) {
    let count = times[0].len();
    let moments = |occurrence: usize, edge: usize| {
        [0, 1].map(|side| Moment { host: hosts[side], time: times[side][occurrence][edge] })
    };
    for occurrence in 0..count {
        let causes = slack
            .and_then(|slack| occurrence.checked_sub(slack.min(count / 2)))
            .map(|earlier| moments(earlier, 0));
        dependencies.push(source, causes.into_iter().flatten(), moments(occurrence, 1));
    }
}
