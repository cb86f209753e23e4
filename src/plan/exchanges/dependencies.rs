//! What the matched exchanges say about the clocks: which calls could not end before which others began on another host.

use std::cmp::{max, min};

use anyhow::Result;
use rayon::prelude::*;

use super::end::{Calls, End};
use super::logs::Logs;
use super::matched::{Exchange, Exchanges, for_each_in};
use crate::model::{CollectiveKind, ExchangePart, OperationKind, Role};
use crate::plan::job_process::ProcessAddress;
use crate::plan::logged_dependencies::{HostTime, LoggedDependencies};
use crate::support::spill::{Key, RecordWriter, STREAM_BLOCK, SortedRecords};

impl Exchanges {
    /// Returns `None` for a run without logs. A process has no host if it has left the job since its log was read.
    pub fn dependencies(
        &self,
        run: usize,
        host_of: impl Fn(ProcessAddress) -> Option<usize>,
    ) -> Result<Option<LoggedDependencies>> {
        let Some(run) = self.runs.get(&run) else { return Ok(None) };
        let hosts = Vec::from_iter(self.logs.positions().map(|(address, _)| host_of(address)));
        let of_records = |records: &SortedRecords| {
            let mut writer = RecordWriter::new(&run.store, STREAM_BLOCK);
            let (mut sides, mut record) =
                (Sides { hosts: &hosts, causes: vec![], effects: vec![] }, Vec::new());
            for_each_in(records, |_, exchange| {
                let end_together = sides.find(exchange, &self.logs);
                if !sides.span_hosts() {
                    return Ok(());
                }
                record.clear();
                LoggedDependencies::encode(&sides.causes, &sides.effects, end_together, &mut record);
                writer.push(Key::default(), &record)
            })?;
            writer.finish()
        };
        let whole = run.stretches.iter().map(|stretch| &stretch.records);
        let all =
            Vec::from_iter(whole.chain(run.stretches.iter().map(|stretch| &stretch.partial_collectives)));
        Ok(Some(LoggedDependencies(all.into_par_iter().map(of_records).collect::<Result<_>>()?)))
    }
}

/// The causes and the effects of one exchange.
struct Sides<'a> {
    /// The host of each log.
    hosts: &'a [Option<usize>],
    causes: Vec<HostTime>,
    effects: Vec<HostTime>,
}

impl Sides<'_> {
    /// Returns whether the effects end together.
    fn find(&mut self, exchange: Exchange<'_>, logs: &Logs) -> bool {
        self.causes.clear();
        self.effects.clear();
        let members = match exchange {
            Exchange::Message { send, receive } => {
                self.add(send, (true, false));
                self.add(receive, (false, true));
                return false;
            }
            Exchange::Collective(members) => members,
        };
        let has_two_sides = logs.group(logs.group_key(members[0].log, members[0].communicator)).has_two_sides;
        let mut end_together = true;
        for end in members {
            let sides = sides(end.part, logs.get(end.log).rank, has_two_sides);
            end_together &= sides == (true, true) && matches!(end.calls, Calls::Blocking(_));
            self.add(end, sides);
        }
        end_together
    }

    /// Neighbouring ranks mostly share a host, of which only the latest cause and the earliest effect matter.
    fn add(&mut self, end: &End, (is_cause, is_effect): (bool, bool)) {
        let Some(host) = self.hosts[end.log as usize] else { return };
        let add = |side: &mut Vec<HostTime>, time: u64, choose: fn(u64, u64) -> u64| match side.last_mut() {
            Some((known_host, known)) if *known_host == host => *known = choose(*known, time),
            _ => side.push((host, time)),
        };
        if is_cause {
            add(&mut self.causes, end.began(), max);
        }
        if is_effect {
            add(&mut self.effects, end.completion().end, min);
        }
    }

    fn span_hosts(&self) -> bool {
        let Some(((first, _), _)) = self.causes.first().zip(self.effects.first()) else { return false };
        self.causes.iter().chain(&self.effects).any(|(host, _)| host != first)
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
