//! Joins sequences of operations into groups, the closest first.
//!
//! Two ranks of groups that run side by side can seem to wait for each other. The two whole groups do not, since each then
//! ends after its own last start. So each group must be complete before it is held against another.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;
use foldhash::HashMap;
use rayon::prelude::*;

use super::classes::Split;
use super::doubt::{REMAINDER_FACTOR, doubtful};
use super::matching::{Ground, Group, Matching, State};
use super::participant::OnAxis;
use super::sequences::{self, Rings, Sequence};
use super::verdict::{FEWEST_OPERATIONS, Measures, Verdict};
use crate::support::statistics::spread_positions;
use crate::support::stop::Stop;

/// To compare each sequence with all would take quadratic time. Its candidates are those that end next to it most often.
const CANDIDATES: usize = 4;
const OPERATIONS_LOOKED_AT: usize = 16;
const NEIGHBOURS_OF_AN_OPERATION: usize = 8;
/// A participant's operations on other channels may end in between, but not this many.
const FURTHEST_NEIGHBOUR: usize = 256;
/// Distances within a group differ by chance. A join waits while either side has a partner that is closer by this factor.
const CLOSER_FACTOR: f64 = 1.5;

/// Sequences are known by numbers that are never used again, so that a measurement holds as long as both exist.
type Pair = [usize; 2];

/// Undivided kinds only serve for the simplest explanation: that all participants do all operations of a kind together.
pub fn add_collectives(
    participants: &[OnAxis<'_>],
    split: Split,
    tolerance: f64,
    matching: &mut Matching,
    stop: &Stop,
) -> Result<()> {
    let mut rings = Rings::default();
    let mut sequences: BTreeMap<usize, Sequence> =
        sequences::of_each_class(participants, split, matching, &mut rings).into_iter().enumerate().collect();
    let mut numbers = sequences.len()..;
    let mut measured: BTreeMap<Pair, Measures> = BTreeMap::new();
    let last_measures = loop {
        stop.check()?;
        measured.retain(|pair, _| pair.iter().all(|number| sequences.contains_key(number)));
        let new =
            Vec::from_iter(candidates(&sequences).into_iter().filter(|pair| !measured.contains_key(pair)));
        let measure = |[a, b]: Pair| ([a, b], sequences[&a].measure(&sequences[&b], tolerance).0);
        measured.extend(new.into_par_iter().map(measure).collect::<Vec<_>>());

        let (mut strong, weak): (BTreeMap<_, _>, _) =
            measured.clone().into_iter().partition(|(_, measures)| !measures.are_weak(tolerance));
        let mut joins = closest_joins(&strong, tolerance);
        // Weak joins wait for the others, so that all classes of two groups are there to be judged together.
        if joins.is_empty() {
            strong.extend(pooled(weak, &sequences));
            joins = closest_joins(&strong, tolerance);
        }
        if joins.is_empty() {
            break strong;
        }
        let partners = |[a, b]: &Pair| sequences[a].partners(&sequences[b], tolerance);
        let partners: Vec<_> = joins.par_iter().map(partners).collect();
        for (pair, partners) in joins.into_iter().zip(partners) {
            let [a, b] = pair.map(|number| sequences.remove(&number).expect("a sequence is in one join"));
            let results = a
                .join(b, partners, tolerance, &mut rings)
                .into_iter()
                .filter(|sequence| !sequence.joints.is_empty());
            let results = results.filter(|sequence| {
                split == Split::BySite || !(sequence.is_remainder || sequence.has_remainder)
            });
            sequences.extend(results.map(|sequence| (numbers.next().expect("numbers do not end"), sequence)));
        }
    };
    if split == Split::ByKind {
        sequences.retain(|_, sequence| {
            sequence.participants.len() == participants.len() && !sequence.is_point_to_point()
        });
        record(&sequences, &BTreeSet::new(), &rings, participants.len(), matching);
        return Ok(());
    }
    let is_undecided = |(_, measures): &(&Pair, &Measures)| measures.verdict(tolerance) == Verdict::Undecided;
    let undecided = last_measures.iter().filter(is_undecided).map(|(pair, _)| *pair);
    let doubtful = doubtful(&Vec::from_iter(undecided), &sequences, participants.len());
    record(&sequences, &doubtful, &rings, participants.len(), matching);
    Ok(())
}

fn candidates(sequences: &BTreeMap<usize, Sequence>) -> BTreeSet<Pair> {
    let ends = sequences
        .iter()
        .flat_map(|(number, sequence)| sequence.joints.iter().map(|joint| (joint.end, *number)));
    let mut ends = Vec::from_iter(ends);
    ends.par_sort_by(|a, b| a.0.total_cmp(&b.0));
    let of_sequence = |(&number, sequence): (&usize, &Sequence)| {
        let mut may_meet = HashMap::default();
        let mut votes: HashMap<usize, f64> = HashMap::default();
        for position in spread_positions(sequence.joints.len(), OPERATIONS_LOOKED_AT) {
            let end = sequence.joints[position].end;
            let (before, after) = ends.split_at(ends.partition_point(|other| *other < (end, number)));
            let mut is_candidate = |(_, other): &&(f64, usize)| {
                *may_meet.entry(*other).or_insert_with(|| sequence.may_meet(&sequences[other]))
            };
            let mut near = Vec::from_iter(
                before
                    .iter()
                    .rev()
                    .take(FURTHEST_NEIGHBOUR)
                    .filter(&mut is_candidate)
                    .take(NEIGHBOURS_OF_AN_OPERATION),
            );
            near.extend(
                after
                    .iter()
                    .take(FURTHEST_NEIGHBOUR)
                    .filter(&mut is_candidate)
                    .take(NEIGHBOURS_OF_AN_OPERATION),
            );
            near.sort_by(|a, b| (a.0 - end).abs().total_cmp(&(b.0 - end).abs()));
            (1..)
                .zip(near)
                .for_each(|(place, (_, other))| *votes.entry(*other).or_default() += 1.0 / f64::from(place));
        }
        let ranked: BTreeSet<_> =
            votes.into_iter().map(|(other, votes)| (Reverse(votes.to_bits()), other)).collect();
        Vec::from_iter(
            ranked.into_iter().take(CANDIDATES).map(|(_, other)| [number.min(other), number.max(other)]),
        )
    };
    BTreeSet::from_iter(sequences.par_iter().flat_map_iter(of_sequence).collect::<Vec<_>>())
}

/// A group holds over the whole recording, so the evidence of all classes between the same two sets is added up.
fn pooled(
    mut weak: BTreeMap<Pair, Measures>,
    sequences: &BTreeMap<usize, Sequence>,
) -> BTreeMap<Pair, Measures> {
    let sets = |pair: &Pair| {
        let [a, b] =
            pair.map(|number| &sequences[&number]).map(|side| (&side.participants, side.joints[0].kind));
        [a.min(b), a.max(b)]
    };
    let mut sums: BTreeMap<_, f64> = BTreeMap::new();
    for (pair, measures) in &weak {
        *sums.entry(sets(pair)).or_default() += measures.log_odds_of_independence;
    }
    for (pair, measures) in &mut weak {
        // Two sets may share one class and not another, so what a class shows by itself stands.
        measures.log_odds_of_independence = measures.log_odds_of_independence.max(sums[&sets(pair)]);
    }
    weak
}

/// No sequence is in two of them.
fn closest_joins(measured: &BTreeMap<Pair, Measures>, tolerance: f64) -> Vec<Pair> {
    let joinable = measured.iter().filter(|(_, measures)| measures.verdict(tolerance).is_one());
    let by_distance: BTreeSet<_> =
        joinable.map(|(pair, measures)| (measures.distance.to_bits(), *pair)).collect();
    let (mut closest, mut taken) = (HashMap::default(), BTreeSet::new());
    let mut joins = Vec::new();
    for (distance, pair) in by_distance.into_iter().map(|(bits, pair)| (f64::from_bits(bits), pair)) {
        let [first, second] = pair.map(|number| *closest.entry(number).or_insert(distance));
        if distance <= CLOSER_FACTOR * first.min(second) && !pair.iter().any(|number| taken.contains(number))
        {
            taken.extend(pair);
            joins.push(pair);
        }
    }
    joins
}

fn record(
    sequences: &BTreeMap<usize, Sequence>,
    doubtful: &BTreeSet<usize>,
    rings: &Rings,
    participants: usize,
    matching: &mut Matching,
) {
    let mut by_members: BTreeMap<&[u32], Vec<&Sequence>> = BTreeMap::new();
    for (number, sequence) in sequences {
        if doubtful.contains(number) && !sequence.is_point_to_point() {
            // A remainder may be broadcasts, which still get their place by order.
            let members = sequence
                .joints
                .iter()
                .filter(|_| !sequence.is_remainder)
                .flat_map(|joint| rings.members(joint));
            members.for_each(|member| matching.set_state(member, State::Withheld));
        } else if sequence.participants.len() > 1 {
            by_members.entry(&sequence.participants).or_default().push(sequence);
        }
    }
    let count =
        |sequences: &[&Sequence]| sequences.iter().map(|sequence| sequence.joints.len()).sum::<usize>();
    let mut groups_of_participants: BTreeMap<u32, Vec<(&[u32], usize)>> = BTreeMap::new();
    for (members, sequences) in &by_members {
        members.iter().for_each(|member| {
            groups_of_participants.entry(*member).or_default().push((members, count(sequences)))
        });
    }
    for (members, sequences) in by_members {
        let outweighs = |(larger, collectives): &(&[u32], usize)| {
            *collectives > REMAINDER_FACTOR * count(&sequences)
                && members.iter().all(|member| larger.binary_search(member).is_ok())
        };
        let is_whole_class = sequences.iter().any(|sequence| !sequence.is_remainder);
        // A few operations may leave a member out by accident, so they show no group but that of all.
        let is_common = count(&sequences) >= FEWEST_OPERATIONS;
        let is_simplest =
            members.len() == participants || sequences.iter().all(|sequence| sequence.is_point_to_point());
        let is_outweighed = || groups_of_participants[&members[0]].iter().any(outweighs);
        if (is_whole_class && (is_common || is_simplest)) || (is_common && !is_outweighed()) {
            let is_same = |group: &Group| !group.is_recorded && group.participants == members;
            let of_all = matching.groups.iter().position(is_same).filter(|_| members.len() == participants);
            let group = of_all.unwrap_or_else(|| {
                matching.add_group(Group {
                    participants: members.into(),
                    recorded_size: None,
                    is_recorded: false,
                })
            });
            for joint in sequences.iter().flat_map(|sequence| &sequence.joints) {
                matching.add(rings.members(joint), group, Ground::Overlap);
            }
        }
    }
}
