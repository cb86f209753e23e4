//! Divides a participant's operations into classes, each of which probably uses one communicator.

use std::collections::BTreeMap;

use super::participant::{Channel, Operation};
use super::verdict::{FEWEST_OPERATIONS, size};
use crate::model::OperationKind;
use crate::support::statistics::mean;

/// A step with more operations that nothing else tells apart is not divided.
const LONGEST_PERIOD: usize = 64;
/// A period shows within so many operations.
const OPERATIONS_SEARCHED: usize = 1024;
/// The logarithms of times vary at least this much where operations differ in kind, which is a factor of 1.6.
const LEAST_VARIANCE: f64 = 0.25;
/// The best of many periods explains some of that variance by chance. A true one leaves no more than this share.
const MOST_VARIANCE_LEFT: f64 = 0.7;

#[derive(Clone, Copy, PartialEq)]
pub enum Split {
    ByKind,
    /// Also by the place in the program, and by turns of unlike operations. Ranks may disagree about both.
    BySite,
}

/// The operations of one channel. Each list has positions among the participant's, in order.
pub struct ChannelOperations {
    pub channel: Channel,
    pub all: Vec<u32>,
    pub classes: Vec<Vec<u32>>,
}

/// Operations with a root are left out where others can give them a place by order, since their times say little.
pub fn classes(
    operations: &[Operation],
    split: Split,
    is_wanted: impl Fn(u32) -> bool,
) -> Vec<ChannelOperations> {
    let mut by_channel: BTreeMap<Channel, Vec<u32>> = BTreeMap::new();
    for (position, operation) in (0..).zip(operations).filter(|(position, _)| is_wanted(*position)) {
        by_channel.entry(operation.channel).or_default().push(position);
    }
    let divide = |(channel, mut all): (Channel, Vec<u32>)| {
        let at = |position: &u32| &operations[*position as usize];
        // Those others may have been matched already.
        if operations
            .iter()
            .any(|other| other.channel == channel && !other.is_rooted() && !other.is_point_to_point())
        {
            all.retain(|position| !at(position).is_rooted());
        }
        let mut by_site: BTreeMap<(Option<OperationKind>, u16), Vec<u32>> = BTreeMap::new();
        all.iter().for_each(|position| {
            by_site
                .entry((at(position).kind, if split == Split::BySite { at(position).site } else { 0 }))
                .or_default()
                .push(*position)
        });
        // Rare collectives are judged together, and so are rare sends and rare receives.
        let mut rare: BTreeMap<Option<OperationKind>, Vec<u32>> = BTreeMap::new();
        let mut classes = Vec::new();
        for ((kind, _), class) in by_site {
            if class.len() < FEWEST_OPERATIONS {
                rare.entry(kind.filter(|kind| kind.is_point_to_point())).or_default().extend(class);
            } else if split == Split::ByKind {
                classes.push(class);
            } else {
                // Unlike operations may take turns, as a stage's sends and the all-reduce that ends a step do.
                let period =
                    period(class.iter().map(|position| size((at(position).end - at(position).start) as f64)));
                classes.extend(
                    (0..period)
                        .map(|first| Vec::from_iter(class.iter().copied().skip(first).step_by(period))),
                );
            }
        }
        rare.values_mut().for_each(|class| class.sort_unstable());
        classes.extend(rare.into_values());
        ChannelOperations { channel, all, classes }
    };
    by_channel.into_iter().map(divide).collect()
}

/// The variance of values around the means of those that are a multiple of `period` apart.
fn variance_within(values: &[f64], period: usize) -> f64 {
    let squares_at = |first: usize| {
        let values = values.iter().copied().skip(first).step_by(period);
        let usual = mean(values.clone());
        values.map(|value| (value - usual).powi(2)).sum::<f64>()
    };
    (0..period).map(squares_at).sum::<f64>() / values.len().saturating_sub(period).max(1) as f64
}

/// The number of operations in a step, by the Bayesian information criterion. Unlike [`period`], it also shows a single
/// odd operation among many, like the one collective among a pipeline's messages.
pub fn operations_in_a_step(logarithms: impl Iterator<Item = f64>) -> usize {
    let values = Vec::from_iter(logarithms.take(OPERATIONS_SEARCHED));
    let count = values.len() as f64;
    let cost = |period: usize| {
        count * variance_within(&values, period).max(f64::EPSILON).ln() + period as f64 * count.ln()
    };
    let costs =
        (1..=LONGEST_PERIOD.min(values.len() / FEWEST_OPERATIONS)).map(|period| (cost(period), period));
    costs.min_by(|a, b| a.0.total_cmp(&b.0)).map_or(1, |(_, period)| period)
}

/// After how many of some logarithms they repeat with large differences between them, or 1 if they do not.
pub fn period(logarithms: impl Iterator<Item = f64>) -> usize {
    let values = Vec::from_iter(logarithms.take(OPERATIONS_SEARCHED));
    let variance_within = |period: usize| variance_within(&values, period);
    let mut best = (1, variance_within(1));
    for period in 2..=LONGEST_PERIOD.min(values.len() / FEWEST_OPERATIONS) {
        if best.1 < LEAST_VARIANCE {
            break;
        }
        let variance = variance_within(period);
        best = if variance < MOST_VARIANCE_LEFT * best.1 { (period, variance) } else { best };
    }
    best.0
}
