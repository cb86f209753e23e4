//! Measures how well some operations of one participant end together with those of another.

use super::operation_sets::Member;
use super::participant::OnAxis;
use crate::support::statistics::{densest, highest_likely_slope, mean, median, spread_positions};

/// Timers and wake-ups alone make ends differ by this much.
pub const NOISE_NS: f64 = 10_000.0;
/// The ends of real collectives on tens of hosts have been seen to spread over 3 ms.
pub const LARGEST_END_SPREAD_NS: f64 = 6e6;
const SAMPLE: usize = 128;
/// How many operations to either side may end nearer in time than the right one, on other channels.
const NEIGHBOURS: usize = 4;

/// The participants, and how far their times may be off.
#[derive(Clone, Copy)]
pub struct Axis<'a> {
    pub participants: &'a [OnAxis<'a>],
    pub clock_error: f64,
}

/// Some operations may be with other partners, so each spread is that of the quarter that agrees best.
#[derive(Clone, Copy)]
pub struct Agreement {
    pub partner: usize,
    /// How much later the partner's operations end, as those further along a ring do.
    lag: f64,
    end_spread: f64,
    /// The mean deviation of the ends that it covers.
    scatter: f64,
    pub is_one_group: bool,
    pairs: usize,
    /// Whether the ends agree as well as those of real collectives do, for the time that these take.
    pub is_tight: bool,
    /// Whether a late start of one shows less than half in the difference of their ends.
    pub waits: bool,
    /// Whether the ends agree far better than the starts. Two groups that run side by side agree somewhat better at
    /// their ends too, since each end follows the latest of several starts.
    pub clearly_waits: bool,
}

impl Agreement {
    /// Smaller is closer.
    pub fn distance(&self) -> f64 {
        self.scatter + self.lag.abs() / 4.0 + NOISE_NS
    }

    /// Up to what chance does to spreads that are taken from so many pairs.
    pub fn is_about_as_close_as(&self, closest: &Self) -> bool {
        self.distance() <= closest.distance() * (1.15 + 3.0 / (self.pairs as f64).sqrt())
    }

    pub fn covers(&self, end_difference: f64) -> bool {
        (end_difference - self.lag).abs() <= 8.0 * self.end_spread + 2.0 * NOISE_NS
    }
}

impl Axis<'_> {
    /// The partner's operation that runs at the same time as `own` and ends nearest to it, if that holds both ways.
    pub fn counterpart(&self, own: Member, partner: usize) -> Option<Member> {
        let other =
            self.nearest(own, partner, self.participants[partner].first_from(own.end(self.participants)))?;
        (self.nearest(other, own.participant as usize, own.operation as usize) == Some(own)).then_some(other)
    }

    fn nearest(&self, own: Member, partner: usize, near: usize) -> Option<Member> {
        let Self { participants, clock_error } = *self;
        let (start, end) = (own.start(participants), own.end(participants));
        let positions =
            near.saturating_sub(NEIGHBOURS)..participants[partner].operations().len().min(near + NEIGHBOURS);
        let theirs = &participants[partner];
        let mut nearest = (f64::INFINITY, None);
        for (position, other) in positions.clone().zip(&theirs.operations()[positions]) {
            let other_end = theirs.time(other.end);
            if other_end - end >= nearest.0 {
                break;
            }
            if other_end + clock_error >= start
                && start.max(theirs.time(other.start)) <= end.min(other_end) + clock_error
                && own.of(participants).may_meet(other)
                && (other_end - end).abs() < nearest.0
            {
                nearest = ((other_end - end).abs(), Some(Member::new(partner, position)));
            }
        }
        nearest.1
    }

    /// `None` if they cannot be one.
    pub fn agreement(&self, operations: &[Member], partner: usize) -> Option<Agreement> {
        let participants = self.participants;
        // The partner's recording may be shorter.
        let theirs = &participants[partner];
        let recorded =
            theirs.time(theirs.operations().first()?.start)..theirs.time(theirs.operations().last()?.end);
        let first =
            operations.partition_point(|own| own.end(participants) < recorded.start - self.clock_error);
        let last =
            operations.partition_point(|own| own.start(participants) <= recorded.end + self.clock_error);
        let shared = operations.get(first..last)?;
        let sample = spread_positions(shared.len(), SAMPLE).map(|position| shared[position]);
        let pairs: Vec<_> = sample.filter_map(|own| Some((own, self.counterpart(own, partner)?))).collect();
        let quarter = shared.len().min(SAMPLE).div_ceil(4);
        if pairs.len() < quarter.max(1) {
            return None;
        }

        let differences = |measure: &dyn Fn(Member) -> f64| {
            densest(pairs.iter().map(|(own, other)| measure(*other) - measure(*own)), quarter.max(6))
        };
        let ends = differences(&|member| member.end(participants));
        let starts = differences(&|member| member.start(participants));
        let durations = differences(&|member| member.of(participants).duration());
        let durations_of = |(own, other): &(Member, Member)| {
            let [own, other] = [own, other].map(|member| member.of(participants).duration());
            [own.min(other), own.max(other)]
        };
        let longer = pairs.iter().map(|pair| durations_of(pair)[1]);
        let is_near = ends.centre.abs() + ends.width
            <= (median(longer) / 4.0).min(LARGEST_END_SPREAD_NS) + NOISE_NS + self.clock_error;
        // Where each takes its own time whenever it starts, nothing joins them.
        let is_independent = ends.width > 1.5 * durations.width + NOISE_NS;
        let (own, other) = (pairs[0].0.of(participants), pairs[0].1.of(participants));
        let mut agreement = (is_near && !is_independent).then(|| Agreement {
            partner,
            pairs: pairs.len(),
            is_tight: ends.width <= 0.04 * median(pairs.iter().map(|pair| durations_of(pair)[0])) + NOISE_NS,
            waits: false,
            lag: ends.centre,
            end_spread: ends.width,
            scatter: 0.0,
            clearly_waits: match pairs.len() {
                ..6 => 50.0 * (ends.centre.abs() + ends.width + NOISE_NS) < starts.centre.abs(),
                _ => 4.0 * ends.width < starts.width,
            },
            is_one_group: own.channel.is_named() && own.channel == other.channel && !own.is_point_to_point(),
        })?;
        let difference = |(own, other): &(Member, Member)| {
            (
                other.start(participants) - own.start(participants),
                other.end(participants) - own.end(participants),
            )
        };
        let covered: Vec<_> =
            pairs.iter().map(difference).filter(|(_, end)| agreement.covers(*end)).collect();
        let ends = covered.iter().map(|(_, end)| *end);
        agreement.lag = median(ends.clone());
        agreement.scatter = mean(ends.map(|end| (end - agreement.lag).abs()));
        agreement.waits = highest_likely_slope(&covered) < 0.5;
        Some(agreement)
    }
}
