//! Matches the operations whose process group was recorded.

use std::collections::BTreeMap;

use super::matching::{Ground, Group, Matching};
use super::participant::{Member, OnAxis, RecordedCall, RecordedGroup};

pub fn add_collectives(participants: &[OnAxis<'_>], matching: &mut Matching) {
    let mut groups: BTreeMap<_, Vec<(u32, &RecordedGroup)>> = BTreeMap::new();
    for (participant, on_axis) in (0..).zip(participants) {
        for recorded in &on_axis.participant.groups {
            groups
                .entry((&recorded.group.name, &recorded.group.ranks))
                .or_default()
                .push((participant, recorded));
        }
    }
    for members in groups.into_values() {
        let kinds = |&(participant, recorded): &(u32, &RecordedGroup)| {
            let kind = |call: &RecordedCall| {
                Member { participant, operation: call.operation }.operation(participants).kind
            };
            Vec::from_iter(recorded.calls.iter().map(kind))
        };
        let (recorded_size, first_kinds) = (members[0].1.group.size, kinds(&members[0]));
        let are_numbered =
            members.iter().flat_map(|(_, recorded)| &recorded.calls).all(|call| call.sequence.is_some());
        // Without numbers, the n-th of each member are one only if all recordings begin at the same one.
        let keep_one_order = are_numbered || members.iter().all(|member| kinds(member) == first_kinds);
        // More members than the group has are of several groups with one name.
        if !keep_one_order || recorded_size.is_some_and(|size| size < members.len() as u64) {
            continue;
        }
        let mut collectives: BTreeMap<u64, Vec<Member>> = BTreeMap::new();
        for &(participant, recorded) in &members {
            for (position, call) in (0..).zip(&recorded.calls) {
                let collective = collectives
                    .entry(call.sequence.filter(|_| are_numbered).unwrap_or(position))
                    .or_default();
                if collective.last().is_none_or(|last| last.participant != participant) {
                    collective.push(Member { participant, operation: call.operation });
                }
            }
        }
        let participants = members.iter().map(|(participant, _)| *participant).collect();
        let group = matching.add_group(Group { participants, recorded_size, is_recorded: true });
        collectives.into_values().for_each(|members| matching.add(members, group, Ground::Record));
    }
}
