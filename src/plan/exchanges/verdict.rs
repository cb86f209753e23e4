//! Decides whether the ends that share a key are one exchange, and whether the logs can be of one run.

use std::collections::BTreeSet;

use foldhash::{HashMap, HashSet};

use super::end::End;
use super::logs::{Log, Logs};
use crate::model::{CollectiveKind, ExchangePart, OperationKind};

#[derive(Clone, Copy)]
pub enum Verdict {
    Matched,
    /// A rank that it needs has no log among the inputs.
    PeerMissing,
    /// It is a collective that lacks such a rank, but has several others. They still say something about the clocks.
    SomeMembers,
    /// The logs of all its ranks are there, but one lacks its end.
    NoCounterpart,
    Conflict(Conflict),
}

/// What shows that some logs are of different runs. The keys of a program's messages are the same in every run, so
/// nothing that such logs share can be trusted.
#[derive(Clone, Copy)]
pub enum Conflict {
    RankTwice(u32),
    WorldSizes(u32, u32),
    /// These and the following have two ranks.
    Bytes(u32, u32),
    Backwards(u32, u32),
    Lifetimes(u32, u32),
    Collective(u32, u32),
}

/// Judges the exchanges of one run.
pub struct Judge<'a> {
    logs: &'a Logs,
    ranks: HashSet<u32>,
    /// Whether all members have a log, for each group that had an incomplete collective.
    has_all_logs: HashMap<u64, bool>,
    /// For each clock, the logs of the current collective that end first and begin last.
    extremes: Option<HashMap<usize, (&'a Log, &'a Log)>>,
}

impl<'a> Judge<'a> {
    /// `members` are the logs of the run that could be read.
    pub fn new(logs: &'a Logs, members: &[&'a Log]) -> Result<Self, Conflict> {
        let mut ranks = HashSet::default();
        if let Some(log) = members.iter().find(|log| !ranks.insert(log.rank)) {
            return Err(Conflict::RankTwice(log.rank));
        }
        let sizes = BTreeSet::from_iter(members.iter().map(|log| log.world_size));
        if let (Some(smallest), Some(largest), 2..) = (sizes.first(), sizes.last(), sizes.len()) {
            return Err(Conflict::WorldSizes(*smallest, *largest));
        }
        // In nearly every run all logs of a clock overlap, and then no collective has to be checked for that.
        let mut extremes = HashMap::default();
        let has_gaps = logs_apart(members.iter().copied(), &mut extremes).is_some();
        Ok(Self { logs, ranks, has_all_logs: HashMap::default(), extremes: has_gaps.then_some(extremes) })
    }

    /// Puts the send of a message before its receive.
    pub fn judge(&mut self, ends: &mut [End]) -> Verdict {
        let peer = match ends[0].part {
            ExchangePart::Collective { .. } => return self.judge_collective(ends),
            ExchangePart::Send { receiver, .. } => receiver,
            ExchangePart::Receive { sender, .. } => {
                ends.reverse();
                sender
            }
        };
        match ends {
            [_] if self.ranks.contains(&peer) => Verdict::NoCounterpart,
            [_] => Verdict::PeerMissing,
            [send, receive] => self.judge_message(send, receive),
            _ => Verdict::NoCounterpart,
        }
    }

    fn judge_message(&self, send: &End, receive: &End) -> Verdict {
        let (from, to) = (self.logs.get(send.log), self.logs.get(receive.log));
        let (ExchangePart::Send { bytes: sent, .. }, ExchangePart::Receive { bytes: received, .. }) =
            (send.part, receive.part)
        else {
            return Verdict::NoCounterpart;
        };
        if !send.is_usable() || !receive.is_usable() {
            return Verdict::NoCounterpart;
        }
        let share_clock = from.clock == to.clock;
        let conflict = if received.is_some_and(|received| received != sent) {
            Conflict::Bytes
        } else if share_clock
            && !from.has_wall_clock
            && !to.has_wall_clock
            && receive.completion().end < send.began()
        {
            Conflict::Backwards
        } else if share_clock && (ends_before(from, to) || ends_before(to, from)) {
            Conflict::Lifetimes
        } else {
            return Verdict::Matched;
        };
        Verdict::Conflict(conflict(from.rank, to.rank))
    }

    fn judge_collective(&mut self, ends: &[End]) -> Verdict {
        let logs = self.logs;
        let key = logs.group_key(ends[0].log, ends[0].communicator);
        let group = logs.group(key);
        let differs =
            |end: &&End| logs.group_key(end.log, end.communicator) != key || !agree(ends[0].part, end.part);
        if let Some(other) = ends[1..].iter().find(differs) {
            return Verdict::Conflict(Conflict::Collective(
                logs.get(ends[0].log).rank,
                logs.get(other.log).rank,
            ));
        }
        let members = || ends.iter().map(|end| logs.get(end.log));
        if let Some((first, last)) =
            self.extremes.as_mut().and_then(|extremes| logs_apart(members(), extremes))
        {
            return Verdict::Conflict(Conflict::Lifetimes(first.rank, last.rank));
        }
        // The ends come in the order of their logs, and each is from a member, so it is enough to count them.
        let are_sound = ends.is_sorted_by(|a, b| a.log < b.log) && ends.iter().all(End::is_usable);
        if are_sound && ends.len() == group.ranks.len() {
            return Verdict::Matched;
        }
        let has_all_logs = || group.ranks.iter().all(|rank| self.ranks.contains(rank));
        match *self.has_all_logs.entry(key).or_insert_with(has_all_logs) {
            true => Verdict::NoCounterpart,
            false if are_sound && ends.len() > 1 => Verdict::SomeMembers,
            false => Verdict::PeerMissing,
        }
    }
}

/// Whether two members can have made these calls for one collective.
fn agree(a: ExchangePart, b: ExchangePart) -> bool {
    let essentials = |part| match part {
        ExchangePart::Collective { kind, root, bytes_sent, .. } => Some((
            kind,
            root,
            (kind == CollectiveKind::Ordinary(OperationKind::AllReduce)).then_some(bytes_sent),
        )),
        _ => None,
    };
    essentials(a).zip(essentials(b)).is_some_and(
        |((kind, root, bytes), (other_kind, other_root, other_bytes))| {
            (kind, bytes) == (other_kind, other_bytes) && root.zip(other_root).is_none_or(|(a, b)| a == b)
        },
    )
}

fn ends_before(earlier: &Log, later: &Log) -> bool {
    earlier.lifetime.zip(later.lifetime).is_some_and(|(earlier, later)| earlier.end < later.start)
}

/// Finds two logs on one clock of which the first ends before the second begins. `extremes` is only room to work in.
fn logs_apart<'a>(
    logs: impl Iterator<Item = &'a Log>,
    extremes: &mut HashMap<usize, (&'a Log, &'a Log)>,
) -> Option<(&'a Log, &'a Log)> {
    extremes.clear();
    let times = |log: &Log| log.lifetime.unwrap_or_default();
    logs.filter(|log| log.lifetime.is_some()).find_map(|log| {
        let (ends_first, begins_last) = extremes.entry(log.clock).or_insert((log, log));
        *ends_first = std::cmp::min_by_key(*ends_first, log, |log| times(log).end);
        *begins_last = std::cmp::max_by_key(*begins_last, log, |log| times(log).start);
        ends_before(ends_first, begins_last).then_some((*ends_first, *begins_last))
    })
}
