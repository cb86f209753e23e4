//! Measures how the hosts of an inferred group wait for each other, and decides whether clocks may rest on that.

use std::collections::BTreeMap;

use super::participant::{Member, OnAxis};
use super::refusal::Refusal;
use super::verdict::{
    CLEARLY, Difference, FEWEST_OPERATIONS, LEAST_SHARE_OF_LAST, MOST_MEASURED, WAKE_UP_NS, waiting_score,
};
use crate::support::statistics::{median, robust_deviation, spread_positions};

/// A collective of one number, like that which joins the stages of a pipeline, takes less than this.
const SUM_NS: f64 = 150e3;
/// A send that fits into the buffers of a connection is copied there in less than this.
const LONGEST_BUFFERED_NS: f64 = 1e6;

pub struct Coupling {
    /// How clearly the group's first host and the others wait for each other, each with all its members.
    waiting: f64,
    /// The usual time from the last start to the first end.
    pub transfer: f64,
    /// How far the ends of its hosts scatter against each other.
    scatter: f64,
    /// Whether it has two hosts, of which one nearly always comes last.
    is_one_sided: bool,
    /// Whether these are known to be collectives, or at least are most of what their channel does.
    are_main_collectives: bool,
}

impl Coupling {
    pub fn measure(collectives: &[&[Member]], participants: &[OnAxis<'_>]) -> Self {
        let mut by_pair: BTreeMap<[usize; 2], Vec<Difference>> = BTreeMap::new();
        let mut transfers = Vec::new();
        for members in
            spread_positions(collectives.len(), MOST_MEASURED).map(|position| collectives[position])
        {
            let mut hosts: BTreeMap<usize, [f64; 2]> = BTreeMap::new();
            for member in members {
                let [start, end] = hosts
                    .entry(participants[member.participant as usize].host)
                    .or_insert([f64::MIN, f64::MAX]);
                (*start, *end) = (start.max(member.start(participants)), end.min(member.end(participants)));
            }
            transfers.extend(hosts.values().map(|[start, end]| end - start).reduce(f64::min));
            let Some((first, times)) = hosts.pop_first() else { continue };
            hosts.into_iter().for_each(|(host, other)| {
                by_pair.entry([first, host]).or_default().push(Difference::between(times, other))
            });
        }
        let is_one_sided = |differences: &Vec<Difference>| {
            let second_is_last = differences.iter().filter(|difference| difference.second_is_last()).count();
            let share = second_is_last as f64 / differences.len() as f64;
            share.min(1.0 - share) < LEAST_SHARE_OF_LAST
        };
        let is_main = |member: &Member| {
            let (operation, all) = (
                member.operation(participants),
                &participants[member.participant as usize].participant.operations,
            );
            operation.kind.is_some()
                || 2 * collectives.len()
                    > all.iter().filter(|other| other.channel == operation.channel).count()
        };
        let judged = by_pair.values().filter(|differences| differences.len() >= FEWEST_OPERATIONS);
        Self {
            // The pairs share their first host, so their scores are too much alike to be added up.
            waiting: median(judged.map(|differences| waiting_score(differences))),
            scatter: median(
                by_pair.values().map(|differences| robust_deviation(differences.iter().map(|both| both.end))),
            ),
            transfer: median(transfers).max(0.0),
            is_one_sided: by_pair.len() == 1 && by_pair.values().all(is_one_sided),
            are_main_collectives: collectives[0].iter().all(is_main),
        }
    }

    pub fn may_be_buffered_sends(&self) -> bool {
        !self.are_main_collectives && (SUM_NS..LONGEST_BUFFERED_NS).contains(&self.transfer)
    }

    /// A buffered send and its receive look like a collective to which the sender always comes last, but they do not end
    /// together.
    pub fn refusal(&self) -> Option<Refusal> {
        if self.waiting <= CLEARLY {
            Some(Refusal::NoWaiting { score: self.waiting })
        } else if self.is_one_sided && !self.are_main_collectives && self.transfer > SUM_NS {
            Some(Refusal::OneSided { transfer_ns: self.transfer })
        } else if !self.are_main_collectives && self.scatter > self.transfer + WAKE_UP_NS {
            // Operations that are set off by one event, like messages further along a pipeline, merely end near each other.
            Some(Refusal::NoGroupOnGuess)
        } else {
            None
        }
    }
}
