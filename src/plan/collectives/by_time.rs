//! Finds, for each class of a participant's operations, an earlier participant whose operations end with them.
//!
//! A class is judged as a whole, so no single operation has to prove anything. Each member of a communicator joins one
//! earlier member, which makes all of them one.

use std::cmp::Reverse;

use anyhow::Result;
use foldhash::HashMap;

use super::agreement::{Agreement, Axis};
use super::operation_sets::{Member, OperationSets};
use super::participant::OnAxis;

use crate::support::statistics::spread_positions;
use crate::support::stop::Stop;

/// Sites with fewer operations are judged together with the rest of their channel.
const SMALLEST_CLASS: usize = 16;
/// Of partners for one class, which may still mix communicators.
const MOST_PARTNERS: usize = 8;
/// Operations that a partner leaves over are its outliers if it has taken this many times as many.
const OUTLIER_RARITY: usize = 16;

/// What it takes for a candidate to be a partner. Close means about as close as the closest candidate.
#[derive(Clone, Copy, PartialEq)]
pub enum Evidence {
    CloseAndTight,
    CloseAndWaiting,
    ClearlyWaiting,
}

pub fn join(
    participants: &[OnAxis<'_>],
    sets: &mut OperationSets,
    clock_error: f64,
    evidence: Evidence,
    stop: &Stop,
) -> Result<()> {
    if participants.len() < 2 {
        return Ok(());
    }
    let all = participants.iter().enumerate().flat_map(|(index, own)| {
        (0..own.operations().len()).map(move |operation| Member::new(index, operation))
    });
    let mut by_end: Vec<_> = all
        .filter(|member| !sets.is_recorded(*member))
        .map(|member| (member.end(participants), member))
        .collect();
    by_end.sort_unstable_by(|a, b| a.0.total_cmp(&b.0).then(a.1.cmp(&b.1)));
    let mut search = Search { axis: Axis { participants, clock_error }, evidence, by_end, strides: vec![1] };

    for index in 1..participants.len() {
        stop.check()?;
        let mut links = Vec::new();
        for class in classes(&participants[index], index, sets) {
            search.link_class(class, &mut links);
        }
        // Two operations of one participant are never one, and a send has one receive.
        links.sort_by_key(|(_, other)| sets.set_of(*other));
        links.dedup_by_key(|(_, other)| sets.set_of(*other));
        for (own, other) in links {
            let is_one_way = |member: Member| member.of(participants).is_one_way();
            let is_taken = (is_one_way(own) || is_one_way(other)) && sets.size(sets.set_of(other)) > 1;
            if !is_taken && !sets.is_recorded(other) {
                sets.join(own, other);
            }
        }
    }
    Ok(())
}

/// Each is in the order of the ends.
fn classes(participant: &OnAxis<'_>, index: usize, sets: &OperationSets) -> Vec<Vec<Member>> {
    let operations = participant.operations();
    let mut counts = HashMap::<_, usize>::default();
    let mut ends_together = HashMap::<_, bool>::default();
    for own in operations {
        *counts.entry((own.channel, own.kind, own.site)).or_default() += 1;
        *ends_together.entry(own.channel).or_default() |= !own.is_rooted() && !own.is_point_to_point();
    }
    let mut classes = indexmap::IndexMap::<_, Vec<_>>::new();
    for (position, own) in operations.iter().enumerate() {
        // The place of a broadcast among the other collectives says more than its times.
        let is_placed_by_order = own.is_rooted() && ends_together[&own.channel];
        if !sets.is_recorded(Member::new(index, position)) && !is_placed_by_order {
            let site = (counts[&(own.channel, own.kind, own.site)] >= SMALLEST_CLASS).then_some(own.site);
            classes.entry((own.channel, own.kind, site)).or_default().push(Member::new(index, position));
        }
    }
    classes.into_values().collect()
}

struct Search<'a> {
    axis: Axis<'a>,
    evidence: Evidence,
    by_end: Vec<(f64, Member)>,
    /// How far back the latest partners were. Groups are laid out regularly, so these are tried first.
    strides: Vec<usize>,
}

impl Search<'_> {
    /// Takes off one communicator's operations after the other, each known by its closest member, earlier or later.
    fn link_class(&mut self, mut class: Vec<Member>, links: &mut Vec<(Member, Member)>) {
        for _ in 0..MOST_PARTNERS {
            let Some(closest) = self.closest(&class, self.axis.participants.len()) else { return };
            let mut pairs = self.take_pairs(&mut class, closest, false);
            // Among all other participants, one ends close to each of a few outliers by chance.
            if OUTLIER_RARITY * class.len() <= pairs.len() {
                pairs.extend(self.take_pairs(&mut class, closest, true));
                pairs.sort_unstable();
            }
            let own = pairs.iter().map(|(own, _)| *own);
            match pairs.first() {
                None => return,
                Some((own, other))
                    if other.participant < own.participant && self.is_member(&closest, &closest) =>
                {
                    links.extend(pairs)
                }
                Some(_) => self.link_to_earlier(own.collect(), closest, links),
            }
        }
    }

    fn is_member(&self, candidate: &Agreement, closest: &Agreement) -> bool {
        let is_close = candidate.is_about_as_close_as(closest);
        match self.evidence {
            _ if candidate.is_one_group => true,
            Evidence::CloseAndTight => is_close && (candidate.is_tight || candidate.clearly_waits),
            Evidence::CloseAndWaiting => is_close && (candidate.waits || candidate.clearly_waits),
            Evidence::ClearlyWaiting => candidate.clearly_waits,
        }
    }

    fn link_to_earlier(
        &mut self,
        mut operations: Vec<Member>,
        closest: Agreement,
        links: &mut Vec<(Member, Member)>,
    ) {
        let (index, count) = (operations[0].participant as usize, operations.len());
        for _ in 0..MOST_PARTNERS {
            let Some(earlier) = self.closest(&operations, index).filter(|own| self.is_member(own, &closest))
            else {
                return;
            };
            links.extend(self.take_pairs(&mut operations, earlier, false));
            // A few that end further apart are no other communicator.
            if 4 * operations.len() <= count {
                links.extend(self.take_pairs(&mut operations, earlier, true));
            }
        }
    }

    fn take_pairs(
        &mut self,
        operations: &mut Vec<Member>,
        with: Agreement,
        takes_all: bool,
    ) -> Vec<(Member, Member)> {
        let participants = self.axis.participants;
        let mut pairs = Vec::new();
        operations.retain(|own| {
            let is_near =
                |other: &Member| takes_all || with.covers(other.end(participants) - own.end(participants));
            let other = self.axis.counterpart(*own, with.partner).filter(is_near);
            pairs.extend(other.map(|other| (*own, other)));
            other.is_none()
        });
        let stride = pairs.first().and_then(|(own, _)| (own.participant as usize).checked_sub(with.partner));
        if let Some(stride) = stride.filter(|stride| !self.strides.contains(stride)) {
            self.strides.insert(1, stride);
            self.strides.truncate(5);
        }
        pairs
    }

    /// Among the participants before `limit`.
    fn closest(&self, operations: &[Member], limit: usize) -> Option<Agreement> {
        let index = operations.first()?.participant as usize;
        let mut partners: Vec<_> =
            self.strides.iter().filter_map(|stride| index.checked_sub(*stride)).collect();
        partners.extend(self.often_near(operations, limit));
        partners.sort_unstable();
        partners.dedup();
        let agreements = partners.into_iter().filter_map(|partner| self.axis.agreement(operations, partner));
        agreements.min_by(|a, b| a.distance().total_cmp(&b.distance()))
    }

    /// The few participants whose operations most often end next to these. To compare with all would take too long.
    fn often_near(&self, operations: &[Member], limit: usize) -> impl Iterator<Item = usize> {
        const NEAREST: usize = 24;
        const MOST_PASSED: usize = 4096;
        let participants = self.axis.participants;
        let mut votes = HashMap::<u32, usize>::default();
        for own in spread_positions(operations.len(), 24).map(|position| operations[position]) {
            let end = own.end(participants);
            let (before, after) =
                self.by_end.split_at(self.by_end.partition_point(|(other_end, _)| *other_end < end));
            let is_candidate = |(_, other): &&(f64, Member)| {
                other.participant != own.participant && (other.participant as usize) < limit
            };
            let before = before.iter().rev().take(MOST_PASSED).filter(is_candidate).take(NEAREST);
            let after = after.iter().take(MOST_PASSED).filter(is_candidate).take(NEAREST);
            let mut near: Vec<_> =
                before.chain(after).map(|(other_end, other)| ((other_end - end).abs(), other)).collect();
            near.sort_by(|a, b| a.0.total_cmp(&b.0));
            for (place, (_, other)) in near.iter().enumerate() {
                *votes.entry(other.participant).or_default() += 1000 / (place + 2);
            }
        }
        let mut ranked: Vec<_> =
            votes.into_iter().map(|(partner, votes)| (Reverse(votes), partner as usize)).collect();
        ranked.sort_unstable();
        ranked.into_iter().take(4).map(|(_, partner)| partner)
    }
}
