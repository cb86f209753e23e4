//! Drops the few collectives whose membership is a stray one. A communicator is used again and again.

use foldhash::HashMap;

use super::operation::Collective;

const FEWEST_USES: usize = 3;
/// From this size on, each use of a communicator may lack another few members, and so never recur exactly.
const LARGE: usize = 64;

/// Keeps the collectives whose participants are a communicator, or most of one.
pub fn without_strays(collectives: Vec<Collective>) -> Vec<Collective> {
    let participants =
        |collective: &Collective| collective.members.iter().map(|member| member.0).collect::<Vec<_>>();
    let mut uses = HashMap::<Vec<usize>, usize>::default();
    for collective in &collectives {
        *uses.entry(participants(collective)).or_default() += 1;
    }
    let mut communicators_of = HashMap::<usize, Vec<&[usize]>>::default();
    for (communicator, _) in uses.iter().filter(|&(_, &count)| count >= FEWEST_USES) {
        for &participant in communicator {
            communicators_of.entry(participant).or_default().push(communicator);
        }
    }

    let is_supported = |collective: &Collective| {
        let own = participants(collective);
        let is_most_of = |communicator: &&[usize]| {
            4 * own.len() >= 3 * communicator.len()
                && own.iter().all(|member| communicator.binary_search(member).is_ok())
        };
        uses[&own] >= FEWEST_USES
            || own.len() >= LARGE
            || communicators_of.get(&own[0]).is_some_and(|known| known.iter().any(is_most_of))
    };
    collectives.into_iter().filter(is_supported).collect()
}
