//! Decides what becomes of sequences whose times do not say whether they are one group or several.

use std::collections::{BTreeMap, BTreeSet};

use petgraph::unionfind::UnionFind;

use super::sequences::Sequence;

/// What is left of a class is only a group if a larger group around it does not have this many times its collectives.
/// Otherwise it is more likely that group's collectives, each without a member.
pub const REMAINDER_FACTOR: usize = 2;

/// Takes the numbers of the undecided pairs, and returns those of the sequences that must stay unmatched.
///
/// The rest of the recording can settle it: sequences are separate groups if other groups have their size, and if together
/// they are neither all participants nor another group. The stages of a pipeline that gather side by side are like that.
pub fn doubtful(
    undecided: &[[usize; 2]],
    sequences: &BTreeMap<usize, Sequence>,
    participants: usize,
) -> BTreeSet<usize> {
    let mut sets = UnionFind::new(sequences.keys().next_back().map_or(0, |last| last + 1));
    let mut doubtful = BTreeSet::new();
    for (number, other) in undecided.iter().flat_map(|[a, b]| [(*a, *b), (*b, *a)]) {
        // A few operations that are left over cast no doubt on a whole class.
        let doubts =
            |a: usize, b: usize| REMAINDER_FACTOR * sequences[&a].joints.len() > sequences[&b].joints.len();
        doubtful.extend(doubts(other, number).then_some(number));
        if doubts(other, number) && doubts(number, other) {
            sets.union(number, other);
        }
    }
    let is_certain = |(number, sequence): &(&usize, &Sequence)| {
        !doubtful.contains(*number)
            && !sequence.is_remainder
            && !sequence.is_point_to_point()
            && sequence.participants.len() > 1
    };
    let groups: BTreeSet<_> =
        sequences.iter().filter(is_certain).map(|(_, sequence)| &sequence.participants).collect();
    let sizes: BTreeSet<_> = groups.iter().map(|members| members.len()).collect();
    let mut unions: BTreeMap<usize, Vec<&Sequence>> = BTreeMap::new();
    doubtful.iter().for_each(|number| unions.entry(sets.find(*number)).or_default().push(&sequences[number]));
    unions.retain(|_, parts| {
        let all = Vec::from_iter(BTreeSet::from_iter(
            parts.iter().flat_map(|part| part.participants.iter().copied()),
        ));
        let are_usual = parts.iter().all(|part| sizes.contains(&part.participants.len()));
        !are_usual || all.len() == participants || groups.contains(&all)
    });
    doubtful.retain(|number| unions.contains_key(&sets.find(*number)));
    doubtful
}
