//! Joins the operations whose process group was recorded.

use std::collections::BTreeMap;

use super::operation_sets::{Member, OperationSets};
use super::participant::{OnAxis, RecordedCall, RecordedGroup};

pub fn join(participants: &[OnAxis<'_>], sets: &mut OperationSets) {
    let mut groups: BTreeMap<_, Vec<(usize, &RecordedGroup)>> = BTreeMap::new();
    for (index, own) in participants.iter().enumerate() {
        for recorded in &own.participant.groups {
            groups.entry((&recorded.group.name, &recorded.group.ranks)).or_default().push((index, recorded));
        }
    }
    for members in groups.into_values() {
        let first = members[0].1;
        // More members than the group has are of several runs.
        if first.group.size.is_some_and(|size| size < members.len() as u64) {
            continue;
        }
        let are_numbered = members.iter().flat_map(|(_, own)| &own.calls).all(|call| call.sequence.is_some());
        let kind = |index: usize, call: &RecordedCall| {
            participants[index].operations()[call.operation as usize].kind
        };
        // Without numbers, the n-th of each member are one only if all recordings begin at the same one.
        let is_like_first = |(index, own): &(usize, &RecordedGroup)| {
            let first_kinds = first.calls.iter().map(|call| kind(members[0].0, call));
            own.calls.iter().map(|call| kind(*index, call)).eq(first_kinds)
        };
        if !are_numbered && !members.iter().all(is_like_first) {
            continue;
        }
        let mut collectives: BTreeMap<u64, Vec<Member>> = BTreeMap::new();
        for (index, own) in members {
            for (position, call) in (0..).zip(&own.calls) {
                let number = call.sequence.filter(|_| are_numbered).unwrap_or(position);
                let collective = collectives.entry(number).or_default();
                if collective.last().is_none_or(|last| last.participant as usize != index) {
                    collective.push(Member::new(index, call.operation as usize));
                }
            }
        }
        collectives.values().for_each(|collective| sets.join_recorded(collective));
    }
}
