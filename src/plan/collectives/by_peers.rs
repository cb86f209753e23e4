//! Pairs the sends and receives that name each other, where their times could not, as with sends that were buffered.

use std::collections::BTreeMap;

use super::matching::{Ground, Group, Matching, State};
use super::participant::{Channel, Member, OnAxis};
use crate::model::OperationKind;

/// The n-th send is the n-th receive's if both sides recorded equally many, and if no receive then ends before its send.
pub fn add_pairs(participants: &[OnAxis<'_>], tolerance: f64, matching: &mut Matching) {
    let mut by_channel: BTreeMap<Channel, [Vec<Member>; 2]> = BTreeMap::new();
    for (participant, on_axis) in (0..).zip(participants) {
        let operations = (0..).zip(&on_axis.participant.operations);
        for (operation, recorded) in operations.filter(|(_, recorded)| recorded.names_peer) {
            let side = usize::from(recorded.kind == Some(OperationKind::Receive));
            by_channel.entry(recorded.channel).or_default()[side].push(Member { participant, operation });
        }
    }
    for [sends, receives] in
        by_channel.into_values().filter(|[sends, receives]| sends.len() == receives.len())
    {
        let pairs = || sends.iter().zip(&receives).map(|(send, receive)| [*send, *receive]);
        let is_left = |member: &Member| matching.state(*member) != State::Matched;
        let mut ranks = vec![sends[0].participant, receives[0].participant];
        // A pair that the times have found must be one of these, or the recordings begin at different messages.
        let is_possible = |pair @ [send, receive]: [Member; 2]| {
            is_left(&send) == is_left(&receive)
                && pair.map(|member| member.participant) == ranks[..]
                && send.start(participants) <= receive.end(participants) + tolerance
        };
        if ranks[0] != ranks[1] && pairs().all(is_possible) {
            let left = Vec::from_iter(pairs().filter(|[send, _]| is_left(send)));
            ranks.sort_unstable();
            let group =
                matching.add_group(Group { participants: ranks, recorded_size: None, is_recorded: false });
            left.into_iter().for_each(|pair| matching.add(pair, group, Ground::Order));
        }
    }
}
