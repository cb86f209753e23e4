//! Joins what times left apart, since the members of a communicator run its operations in one order.

use std::collections::BTreeMap;

use foldhash::HashMap;

use super::agreement::{LARGEST_END_SPREAD_NS, NOISE_NS};
use super::operation_sets::{Member, OperationSets};
use super::participant::{Channel, OnAxis};

/// Of operations in a row whose times say nothing, like the broadcasts with which a program begins.
const LONGEST_RUN: usize = 256;
/// Of operations on other channels between two that follow each other on one.
const MOST_PASSED: usize = 1024;
/// The ends of one large collective spread over up to this share of its shortest kernel.
const END_SPREAD: f64 = 0.1;

/// If the members of a collective go on with equally many operations and then meet again, the n-th of those are one.
pub fn join_between_collectives(participants: &[OnAxis<'_>], sets: &mut OperationSets) {
    let collectives = sets.collectives();
    let inferred = collectives.iter().filter(|members| members.len() > 1 && !sets.is_recorded(members[0]));
    for members in
        inferred.filter(|members| !members[0].of(participants).is_point_to_point()).collect::<Vec<_>>()
    {
        for direction in [1, -1] {
            for row in run_from(members, direction, participants, sets).unwrap_or_default() {
                sets.join_all(&row);
            }
        }
    }
}

/// The operations up to the next one that all members share, or to the end of their recordings.
fn run_from(
    members: &[Member],
    direction: isize,
    participants: &[OnAxis<'_>],
    sets: &OperationSets,
) -> Option<Vec<Vec<Member>>> {
    let mut rows: Vec<Vec<Member>> = Vec::new();
    while rows.len() < LONGEST_RUN {
        let last = rows.last().map_or(members, Vec::as_slice);
        let row: Vec<_> =
            last.iter().filter_map(|member| next_on_channel(*member, direction, participants)).collect();
        // Some recordings may end before the others.
        if row.iter().all(|member| sets.set_of(*member) == sets.set_of(row[0])) {
            return Some(rows);
        }
        // Parts that each end together on their own are those of several communicators.
        let is_loose =
            |member: &Member| sets.size(sets.set_of(*member)) == 1 || member.of(participants).is_rooted();
        if !row.iter().any(is_loose)
            || !run_at_once(row.iter().filter(|member| !is_loose(member)), participants)
            || !(can_be_one(&row, participants, sets) || are_left_out(&row, participants, sets))
        {
            return None;
        }
        rows.push(row);
    }
    None
}

/// Whether none ends before another starts.
fn run_at_once<'a>(members: impl Iterator<Item = &'a Member> + Clone, participants: &[OnAxis<'_>]) -> bool {
    let last_start = members.clone().map(|member| member.start(participants)).fold(f64::MIN, f64::max);
    members.into_iter().all(|member| member.end(participants) >= last_start)
}

fn next_on_channel(member: Member, direction: isize, participants: &[OnAxis<'_>]) -> Option<Member> {
    let operations = participants[member.participant as usize].operations();
    let mut position = member.operation as usize;
    for _ in 0..MOST_PASSED {
        position = position.checked_add_signed(direction)?;
        let next = operations.get(position)?;
        if next.channel == member.of(participants).channel && !next.is_point_to_point() {
            return Some(Member { operation: position as u32, ..member });
        }
    }
    None
}

/// Whether their kinds agree, and none of them is joined to anything else.
fn can_be_one(members: &[Member], participants: &[OnAxis<'_>], sets: &OperationSets) -> bool {
    let mut parts: Vec<_> = members.iter().map(|member| sets.set_of(*member)).collect();
    parts.sort_unstable();
    parts.dedup();
    let first = members[0].of(participants);
    parts.into_iter().map(|part| sets.size(part)).sum::<usize>() == members.len()
        && members.iter().all(|member| member.of(participants).may_meet(first) && !sets.is_recorded(*member))
}

/// Whether most of them are in one larger collective, and the others, which ran at the same time, in none.
fn are_left_out(members: &[Member], participants: &[OnAxis<'_>], sets: &OperationSets) -> bool {
    let (alone, joined): (Vec<Member>, Vec<Member>) =
        members.iter().partition(|member| sets.size(sets.set_of(**member)) == 1);
    let Some(&first) =
        joined.first().filter(|first| joined.len() > alone.len() && !sets.is_recorded(**first))
    else {
        return false;
    };
    let is_in_it = |member: &Member| sets.set_of(*member) == sets.set_of(first);
    let fits = |member: &Member| {
        let neighbours =
            [1, -1].into_iter().filter_map(|direction| next_on_channel(*member, direction, participants));
        member.of(participants).may_meet(first.of(participants))
            && member.start(participants) <= first.end(participants)
            && first.start(participants) <= member.end(participants)
            && !neighbours.into_iter().any(|neighbour| is_in_it(&neighbour))
    };
    joined.iter().all(is_in_it) && alone.iter().all(fits)
}

/// Members that start together cannot be seen to wait, and those of one host may end much closer to each other than to
/// the rest. Such parts are one collective if the whole is a communicator that other collectives have shown.
pub fn join_parts_of_communicators(participants: &[OnAxis<'_>], sets: &mut OperationSets, clock_error: f64) {
    let collectives = sets.collectives();
    let mut communicators = BTreeMap::<Vec<(u32, Channel)>, Vec<&[Member]>>::new();
    for members in collectives.iter().filter(|members| !members[0].of(participants).is_point_to_point()) {
        let places = members.iter().map(|member| (member.participant, member.of(participants).channel));
        communicators.entry(places.collect()).or_default().push(members);
    }
    let mut by_first_place = HashMap::<_, Vec<_>>::default();
    for (places, uses) in &communicators {
        by_first_place.entry(places[0]).or_default().push((places, uses));
    }
    let mut families: Vec<_> = by_first_place.into_values().collect();
    families.sort_unstable_by_key(|family| family[0].0[0]);
    for mut family in families {
        family.sort_by_key(|(places, _)| places.len());
        for (part, uses) in &family {
            // Parts that meet far more often than the whole are communicators themselves.
            let wholes = family
                .iter()
                .filter(|(whole, own)| whole.len() > part.len() && 2 * own.len() >= uses.len().max(4));
            for members in uses.iter() {
                let ends_with = |(whole, _): &(&Vec<_>, _)| {
                    ending_with(members[0], whole, participants, sets, clock_error)
                };
                let found =
                    wholes.clone().filter_map(ends_with).find(|all| can_be_one(all, participants, sets));
                sets.join_all(&found.unwrap_or_default());
            }
        }
    }
}

/// An operation at each of the places, if all end at about the same time as `own` and are in smaller collectives so far.
fn ending_with(
    own: Member,
    places: &[(u32, Channel)],
    participants: &[OnAxis<'_>],
    sets: &OperationSets,
    clock_error: f64,
) -> Option<Vec<Member>> {
    let end = own.end(participants);
    let at_place = |&(index, channel): &(u32, Channel)| {
        let theirs = &participants[index as usize];
        let spread =
            |duration: f64| (END_SPREAD * duration).min(LARGEST_END_SPREAD_NS) + 2.0 * NOISE_NS + clock_error;
        let from = theirs.first_from(end - spread(own.of(participants).duration()));
        let positions =
            (from..theirs.operations().len()).take(4).map(|position| Member::new(index as usize, position));
        let distance = |other: &Member| (other.end(participants) - end).abs();
        let is_near = |other: &Member| {
            let shorter = own.of(participants).duration().min(other.of(participants).duration());
            other.of(participants).channel == channel
                && distance(other) <= spread(shorter)
                && sets.size(sets.set_of(*other)) < places.len()
        };
        positions.filter(is_near).min_by(|a, b| distance(a).total_cmp(&distance(b)))
    };
    places.iter().map(at_place).collect()
}
