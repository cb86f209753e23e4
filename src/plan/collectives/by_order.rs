//! Gives a place to the operations whose times say nothing, like broadcasts, whose root may be done before others begin.
//!
//! If the members of a group do equally many of those between two of its collectives, the n-th of each are one.

use std::collections::{BTreeMap, BTreeSet};

use super::matching::{Ground, Matching, State};
use super::participant::{Channel, Member, OnAxis, kinds_fit};

pub fn add_collectives(participants: &[OnAxis<'_>], matching: &mut Matching) {
    let channel = |member: &Member| (member.participant, member.operation(participants).channel);
    // A group's collectives are in one order only on one set of channels.
    let mut by_channels = BTreeMap::<(usize, Vec<_>), Vec<Vec<Member>>>::new();
    let mut groups_on: BTreeMap<(u32, Channel), BTreeSet<usize>> = BTreeMap::new();
    for collective in matching.collectives().filter(|collective| collective.ground == Ground::Overlap) {
        let is_whole = collective.members.len() == matching.groups[collective.group].participants.len();
        if is_whole && !collective.members[0].operation(participants).is_point_to_point() {
            let channels = collective.members.iter().map(channel).collect();
            by_channels.entry((collective.group, channels)).or_default().push(collective.members.into());
        }
    }
    for (group, channels) in by_channels.keys() {
        channels.iter().for_each(|channel| _ = groups_on.entry(*channel).or_default().insert(*group));
    }
    for ((group, channels), mut collectives) in by_channels {
        // Where several groups use a channel, the simplest explanation is that of all ranks.
        let is_of_all = channels.len() == participants.len();
        if !is_of_all && channels.iter().any(|channel| groups_on[channel].len() > 1) {
            continue;
        }
        collectives.sort_unstable();
        for next in 0..=collectives.len() {
            let between = |(index, &(participant, channel)): (usize, &(u32, Channel))| {
                let operations = &participants[participant as usize].participant.operations;
                let first = next.checked_sub(1).map_or(0, |before| collectives[before][index].operation + 1);
                let end = collectives.get(next).map_or(operations.len() as u32, |next| next[index].operation);
                let is_left = |member: &Member| {
                    let operation = member.operation(participants);
                    operation.channel == channel
                        && !operation.is_point_to_point()
                        && matching.state(*member) == State::Unmatched
                };
                Vec::from_iter(
                    (first..end).map(|operation| Member { participant, operation }).filter(is_left),
                )
            };
            let left = Vec::from_iter(channels.iter().enumerate().map(between));
            let kind = |member: &Member| member.operation(participants).kind;
            let is_alike = |other: &Vec<Member>| {
                other.len() == left[0].len()
                    && other.iter().zip(&left[0]).all(|(a, b)| kinds_fit(kind(a), kind(b)))
            };
            if !left.iter().all(is_alike) {
                continue;
            }
            for (position, first) in left[0].iter().enumerate() {
                // An all-reduce that ran backwards is of smaller groups, unless it is alone and has a wild timestamp.
                if kind(first).map_or(is_of_all, |kind| kind.is_rooted() || left[0].len() == 1) {
                    matching.add(left.iter().map(|members| members[position]), group, Ground::Order);
                }
            }
        }
    }
}
