//! Corrects wall clocks, which should agree as they are, only where a dependency would run backwards on them.

use std::cmp::Reverse;

use super::collectives::{Basis, ClockEvidence, FittedClock, Refusal};
use crate::model::Clock;
use crate::support::statistics::spread_positions;

/// Two clocks agree if their fitted offsets are within this many residuals.
const AGREEING_RESIDUALS: u64 = 3;
/// A time service keeps good clocks this close.
const AGREEING_NS: u64 = 100_000;
/// The clock that most others agree with is looked for among so many.
const CANDIDATES: usize = 64;

/// Takes the fits of one run's hosts. The clocks that most agree with stay, if the dependencies allow that.
pub fn corrections(evidence: &ClockEvidence, fits: &[Result<FittedClock, (Basis, Refusal)>]) -> Vec<Clock> {
    let as_recorded = vec![Clock::default(); fits.len()];
    let wild: u64 = fits.iter().flatten().map(|fit| fit.wild).sum();
    let are_true = |clocks: &Vec<Clock>| evidence.count_backwards(clocks) as u64 <= wild;
    let offset = |host: usize, fit: &FittedClock| fit.clock.shift_at(evidence.middle(host));
    let fitted = Vec::from_iter(
        fits.iter()
            .enumerate()
            .filter_map(|(host, fit)| Some((offset(host, fit.as_ref().ok()?), fit.as_ref().ok()?))),
    );
    let agree = |a: i64, b: i64, fit: &FittedClock| {
        a.abs_diff(b) <= AGREEING_NS + AGREEING_RESIDUALS * fit.residual_ns
    };
    let support =
        |candidate: &i64| fitted.iter().filter(|(offset, fit)| agree(*offset, *candidate, fit)).count();
    let candidates = spread_positions(fitted.len(), CANDIDATES).map(|position| fitted[position].0);
    let Some(usual) =
        candidates.min_by_key(|candidate| Reverse(support(candidate))).filter(|_| !are_true(&as_recorded))
    else {
        return as_recorded;
    };
    let corrected = |correct: &dyn Fn(usize, &FittedClock) -> Clock| {
        Vec::from_iter(
            fits.iter()
                .enumerate()
                .map(|(host, fit)| fit.as_ref().map_or(Clock::default(), |fit| correct(host, fit))),
        )
    };
    let only_those_off = corrected(&|host, fit| {
        Clock::shifted_by(if agree(offset(host, fit), usual, fit) { 0 } else { offset(host, fit) - usual })
    });
    if are_true(&only_those_off) {
        return only_those_off;
    }
    corrected(&|_, fit| Clock { shift_ns: fit.clock.shift_ns - usual, ..fit.clock.clone() })
}
