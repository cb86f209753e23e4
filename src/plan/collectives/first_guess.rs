//! Guesses which operations of two hosts are the same, while their clocks are still unknown.
//!
//! The n-th operation of a class is tried with the n-th of another, and then with those before and after it, since a recording
//! may begin late. The right pairs are those whose ends keep the smoothest distance. A guess proves nothing.

use std::array::from_fn;

use anyhow::Result;

use super::classes::{Split, classes, operations_in_a_step};
use super::matcher::find_collectives;
use super::participant::{Channel, OnAxis, Operation, Participant, kinds_fit};
use super::refusal::Refusal;
use super::verdict::{CLEARLY, Difference, FEWEST_OPERATIONS, size, waiting_score};
use crate::model::{Clock, Library, OperationKind};
use crate::support::sorting::ColdSort;
use crate::support::statistics::{mean, spread_positions};
use crate::support::stop::Stop;

/// A recording may begin, or end, so many operations of a class away from another.
const FURTHEST_SHIFT: isize = 256;
/// Shifts are only tried for so many pairs of classes, the longest first.
const CLASSES_SHIFTED: usize = 16;
/// All guesses are tried on a few pairs, and those that may be the best on ever more.
const PAIRS_IN_EACH_ROUND: [usize; 4] = [12, 48, 256, 2048];
const GUESSES_AFTER_EACH_ROUND: [usize; 4] = [256, 32, 12, 8];
/// Neighbouring pairs of a wrong guess are off by nearly the same time, so each is held against some that are further away.
const REACHES_IN_A_GUESS: usize = 16;
/// The logarithm of a normally distributed number has this standard deviation.
const DEVIATION_OF_A_LOGARITHM: f64 = 1.1;

/// A class of one participant's operations, or all of one channel.
pub struct Class {
    /// The start and the end of each, in nanoseconds since the host's first event.
    pub times: Vec<[f64; 2]>,
    library: Library,
    channel: Channel,
    /// It is `None` unless all have the same.
    kind: Option<OperationKind>,
    are_collectives: bool,
}

/// How finely the operations of a channel are divided into classes.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
pub enum Division {
    /// They are repeated events or markers, and each channel is one class.
    None,
    /// They are collectives, and are divided by their kinds and their places in the program.
    ByClass,
    /// Those of unknown kind are also divided by their places in a step.
    ByPlace,
}

/// The longest come first. A collective begins when its last member on the host does, since single members of two groups
/// that run side by side can seem to wait for each other.
pub fn classes_of_host(
    participants: &[&Participant],
    origin: u64,
    division: Division,
    stop: &Stop,
) -> Result<Vec<Class>> {
    let mut all = Vec::new();
    let clock = &Clock::default();
    for library in Library::ALL {
        let of_library = participants.iter().filter(|participant| participant.library == library);
        let on_host =
            Vec::from_iter(of_library.map(|participant| OnAxis { participant, host: 0, clock, origin }));
        let times_of = |on_axis: &OnAxis<'_>| {
            Vec::from_iter(
                on_axis
                    .participant
                    .operations
                    .iter()
                    .map(|operation| [operation.start, operation.end].map(|time| on_axis.time(time))),
            )
        };
        let mut times = Vec::from_iter(on_host.iter().map(times_of));
        if division > Division::None && on_host.len() > 1 {
            let matching = find_collectives(&on_host, 0.0, stop)?;
            for collective in matching.collectives().filter(|collective| collective.waits_for_all(&on_host)) {
                let last_start =
                    collective.members.iter().map(|member| member.start(&on_host)).fold(f64::MIN, f64::max);
                for member in collective.members {
                    let [start, end] = &mut times[member.participant as usize][member.operation as usize];
                    *start = last_start.min(*end);
                }
            }
        }
        for (on_axis, times) in on_host.iter().zip(times) {
            all.extend(classes_of(on_axis.participant, &times, division));
        }
    }
    all.cold_sort_by_key(|class| std::cmp::Reverse(class.times.len()));
    Ok(all)
}

fn classes_of(
    Participant { library, operations, .. }: &Participant,
    times: &[[f64; 2]],
    division: Division,
) -> Vec<Class> {
    let mut all = Vec::new();
    for channel in classes(operations, Split::BySite, |_| true) {
        let parts = channel
            .classes
            .iter()
            .filter(|class| division > Division::None && class.len() < channel.all.len());
        let unknown = channel
            .classes
            .iter()
            .filter(|class| division == Division::ByPlace && operations[class[0] as usize].kind.is_none());
        let places = Vec::from_iter(unknown.flat_map(|class| places_in_a_step(class, operations)));
        for positions in [&channel.all].into_iter().chain(parts).chain(&places) {
            let chosen = || positions.iter().map(|position| &operations[*position as usize]);
            let kind = chosen().map(|operation| operation.kind).reduce(|a, b| a.filter(|_| a == b)).flatten();
            let are_collectives =
                chosen().all(|operation| operation.kind.is_some() && !operation.is_point_to_point());
            let times = positions.iter().map(|position| times[*position as usize]).collect();
            all.push(Class { times, library: *library, channel: channel.channel, kind, are_collectives });
        }
    }
    all
}

/// Returns nothing if the class has one operation in a step.
fn places_in_a_step(class: &[u32], operations: &[Operation]) -> Vec<Vec<u32>> {
    let durations = class.iter().map(|position| &operations[*position as usize]).map(|at| at.end - at.start);
    let period = operations_in_a_step(durations.map(|duration| size(duration as f64)));
    let place = |first: usize| class.iter().copied().skip(first).step_by(period).collect();
    (0..period).filter(|_| period > 1).map(place).collect()
}

/// Two stretches of equally many operations, of which the n-th may be one.
#[derive(Clone, Copy)]
pub struct Guess<'a> {
    pub times: [&'a [[f64; 2]]; 2],
    /// Guesses with the same number are of the same two classes.
    classes: usize,
    is_shifted: bool,
    /// Whether they were recorded to be collectives.
    pub are_collectives: bool,
    /// The mean logarithm of how far the ends stray, and its standard error.
    roughness: (f64, f64),
}

impl Guess<'_> {
    /// How far the differences at some pairs lie from those `reach` pairs before and after them. No drift shows in that.
    pub fn local_differences(&self, reach: usize, most: usize) -> Vec<Difference> {
        self.positions(reach, most).map(|before| self.local_difference(before, reach)).collect()
    }

    fn positions(&self, reach: usize, most: usize) -> impl ExactSizeIterator<Item = usize> + use<> {
        spread_positions(self.times[0].len().saturating_sub(2 * reach), most)
    }

    #[inline(always)]
    fn local_difference(&self, before: usize, reach: usize) -> Difference {
        let [ours, theirs] =
            self.times.map(|times| [times[before], times[before + reach], times[before + 2 * reach]]);
        let share = (ours[1][1] - ours[0][1]) / (ours[2][1] - ours[0][1]).max(1.0);
        let local = |[before, at, after]: [f64; 3]| at - before - share * (after - before);
        let ends: [f64; 3] = from_fn(|at| theirs[at][1] - ours[at][1]);
        let durations = from_fn(|at| ends[at] - (theirs[at][0] - ours[at][0]));
        Difference { end: local(ends), duration: local(durations) }
    }

    pub fn waiting(&self) -> f64 {
        waiting_score(&self.local_differences(1, PAIRS_IN_EACH_ROUND[2]))
    }

    /// A few pairs can agree by luck.
    fn cautious_roughness(&self) -> f64 {
        self.roughness.0 + CLEARLY * self.roughness.1
    }

    fn is_clearly_smoother_than(&self, other: &Self) -> bool {
        other.roughness.0 - self.roughness.0 > CLEARLY * self.roughness.1.max(other.roughness.1)
    }
}

/// The best few, the best first. Shifts are only tried if no guess by order shows waiting.
pub fn guesses<'a>(ours: &'a [Class], theirs: &'a [Class]) -> Result<Vec<Guess<'a>>, Refusal> {
    let may_meet = |(a, b): &(&Class, &Class)| {
        a.library == b.library
            && a.channel.may_meet(b.channel)
            && kinds_fit(a.kind, b.kind)
            && a.times.len().min(b.times.len()) >= FEWEST_OPERATIONS
    };
    let class_pairs =
        || ours.iter().flat_map(|a| theirs.iter().map(move |b| (a, b))).filter(may_meet).enumerate();
    let equally_long = class_pairs().filter(|(_, (a, b))| a.times.len() == b.times.len());
    let mut best = smoothest(equally_long.filter_map(|(classes, pair)| shifted(classes, pair, 0)).collect());
    if best.first().is_some_and(|guess| guess.waiting() > CLEARLY) {
        return Ok(best);
    }

    let mut longest = Vec::from_iter(class_pairs());
    longest.cold_sort_by_key(|(_, (a, b))| std::cmp::Reverse(a.times.len().min(b.times.len())));
    let longest_of = |classes: &[Class]| classes.first().map_or(0, |class| class.times.len());
    let mut refusal = match longest_of(ours).min(longest_of(theirs)) {
        most @ ..FEWEST_OPERATIONS => Refusal::TooFew { most },
        _ => Refusal::NothingInCommon,
    };
    for (classes, (a, b)) in longest.into_iter().take(CLASSES_SHIFTED) {
        let at_end = b.times.len() as isize - a.times.len() as isize;
        let around = |middle: isize| middle - FURTHEST_SHIFT..=middle + FURTHEST_SHIFT;
        let shifts = around(0).chain(around(at_end).filter(|shift| !around(0).contains(shift)));
        match smoothest(shifts.filter_map(|shift| shifted(classes, (a, b), shift)).collect())[..] {
            [first, second, ..] if !first.is_clearly_smoother_than(&second) => {
                refusal = Refusal::Ambiguous { pairs: first.times[0].len() }
            }
            [first, ..] if first.is_shifted => best.push(first),
            _ => {}
        }
    }
    // Equally long classes are in one order, unless a shift fits clearly better.
    let by_order = best.clone();
    best.retain(|guess| {
        let mut unshifted =
            by_order.iter().filter(|other| !other.is_shifted && other.classes == guess.classes);
        !guess.is_shifted || unshifted.all(|other| guess.is_clearly_smoother_than(other))
    });
    Some(smoothest(best)).filter(|best| !best.is_empty()).ok_or(refusal)
}

/// Pairs the n-th of `a` with the one `shift` later in `b`, if the two then share most of the shorter.
fn shifted<'a>(classes: usize, (a, b): (&'a Class, &'a Class), shift: isize) -> Option<Guess<'a>> {
    let (ours, theirs) = (a.times.get((-shift).max(0) as usize..)?, b.times.get(shift.max(0) as usize..)?);
    let count = ours.len().min(theirs.len());
    let is_shifted = shift != 0 || a.times.len() != b.times.len();
    (count >= FEWEST_OPERATIONS && 2 * count >= a.times.len().min(b.times.len())).then(|| Guess {
        times: [&ours[..count], &theirs[..count]],
        classes,
        is_shifted,
        are_collectives: a.are_collectives && b.are_collectives,
        roughness: (0.0, 0.0),
    })
}

fn smoothest(mut guesses: Vec<Guess<'_>>) -> Vec<Guess<'_>> {
    let mut pairs_before = 0;
    for (pairs, kept) in PAIRS_IN_EACH_ROUND.into_iter().zip(GUESSES_AFTER_EACH_ROUND) {
        for guess in &mut guesses {
            let reach = guess.times[0].len().div_ceil(REACHES_IN_A_GUESS);
            let positions = guess.positions(reach, pairs);
            // Otherwise the round before has used all its pairs already.
            if positions.len() > pairs_before {
                let error = DEVIATION_OF_A_LOGARITHM / (positions.len() as f64).sqrt();
                let sizes = positions.map(|before| size(guess.local_difference(before, reach).end));
                guess.roughness = (mean(sizes), error);
            }
        }
        pairs_before = pairs;
        guesses.cold_sort_by(|a, b| a.cautious_roughness().total_cmp(&b.cautious_roughness()));
        guesses.truncate(kept);
    }
    guesses
}
