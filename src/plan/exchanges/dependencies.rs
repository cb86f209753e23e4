//! What the matched exchanges say about time: which calls could not end before which others began.

use anyhow::Result;

use super::end::{Calls, End};
use super::matched::{Exchange, Exchanges, for_each_in};
use crate::model::{CollectiveKind, ExchangePart, OperationKind, Role};
use crate::plan::job_process::ProcessAddress;

/// A recorded time of a process.
pub type Moment = (ProcessAddress, u64);
type Visit<'a> = dyn FnMut(&[Moment], &[Moment], bool) + 'a;

impl Exchanges {
    /// Calls `visit(causes, effects, end_together)` for each exchange of a run in which no effect can precede any
    /// cause. Causes are starts of calls and effects are ends. The effects of a blocking barrier and its like end together.
    ///
    /// A process may have left the job since its log was read.
    pub fn for_each_dependency(&self, run: usize, visit: &mut Visit<'_>) -> Result<()> {
        let cause = |end: &End| (self.logs.get(end.log).address, end.began());
        let effect = |end: &End| (self.logs.get(end.log).address, end.completion().end);
        let (mut causes, mut effects) = (Vec::new(), Vec::new());
        let Some(run) = self.runs.get(&run) else { return Ok(()) };
        let mut add = |_, exchange: Exchange<'_>| {
            let members = match exchange {
                Exchange::Message { send, receive } => {
                    visit(&[cause(send)], &[effect(receive)], false);
                    return Ok(());
                }
                Exchange::Collective(members) => members,
            };
            let has_two_sides =
                self.logs.group(self.logs.group_key(members[0].log, members[0].communicator)).has_two_sides;
            causes.clear();
            effects.clear();
            for end in members {
                let (is_cause, is_effect) = sides(end.part, self.logs.get(end.log).rank, has_two_sides);
                causes.extend(is_cause.then(|| cause(end)));
                effects.extend(is_effect.then(|| effect(end)));
            }
            if members.len() > 1 && !causes.is_empty() && !effects.is_empty() {
                let are_blocking = members.iter().all(|end| matches!(end.calls, Calls::Blocking(_)));
                visit(&causes, &effects, are_blocking && [causes.len(), effects.len()] == [members.len(); 2]);
            }
            Ok(())
        };
        for_each_in(&run.records, &mut add)?;
        for_each_in(&run.partial_collectives, add)
    }
}

/// Whether a member is a cause, and whether it is an effect. Apart from a barrier, only data makes a member wait.
fn sides(part: ExchangePart, rank: u32, has_two_sides: bool) -> (bool, bool) {
    let ExchangePart::Collective { kind: CollectiveKind::Ordinary(kind), root, bytes_sent, bytes_received } =
        part
    else {
        return (false, false);
    };
    let (sends, receives) = (bytes_sent > 0, bytes_received > 0);
    match (kind.role(), root) {
        (Role::OneToAll, Some(root)) => (rank == root && sends, rank != root && receives),
        (Role::AllToOne, Some(root)) => (rank != root && sends, rank == root && receives),
        // A member of an intercommunicator waits only for the other side.
        _ if has_two_sides => (false, false),
        // Each pair has a size of its own, which may be 0 whatever the totals are.
        _ if matches!(kind, OperationKind::AllToAllV | OperationKind::AllToAllW) => (false, false),
        (Role::Barrier, _) => (true, true),
        (Role::AllToAll, _) => (sends, receives),
        _ => (false, false),
    }
}

#[cfg(test)]
mod tests {
    use super::OperationKind::*;
    use super::*;

    #[test]
    fn only_a_barrier_or_data_makes_a_member_of_a_collective_wait() {
        const ROOT: u32 = 0;
        let ordinary = CollectiveKind::Ordinary;
        for (kind, rank, [bytes_sent, bytes_received], has_two_sides, expected) in [
            (ordinary(Barrier), 1, [0, 0], false, (true, true)),
            (ordinary(Barrier), 1, [0, 0], true, (false, false)),
            (ordinary(AllReduce), 1, [8, 8], false, (true, true)),
            (ordinary(AllReduce), 1, [0, 0], false, (false, false)),
            (ordinary(AllGatherV), 1, [0, 8], false, (false, true)),
            (ordinary(AllToAllV), 1, [8, 8], false, (false, false)),
            (ordinary(Scan), 1, [8, 8], false, (false, false)),
            (ordinary(Broadcast), ROOT, [8, 0], false, (true, false)),
            (ordinary(Broadcast), 1, [0, 8], true, (false, true)),
            (ordinary(ScatterV), 1, [0, 0], false, (false, false)),
            (ordinary(Reduce), ROOT, [8, 8], false, (false, true)),
            (ordinary(GatherV), 1, [8, 0], false, (true, false)),
            (CollectiveKind::AmongNeighbours(AllGather), 1, [8, 8], false, (false, false)),
            (CollectiveKind::MakeCommunicator, 1, [0, 0], false, (false, false)),
        ] {
            let part = ExchangePart::Collective { kind, root: Some(ROOT), bytes_sent, bytes_received };
            assert_eq!(sides(part, rank, has_two_sides), expected, "{part:?} on rank {rank}");
        }
    }
}
