//! Tells each event of a call which exchange it is part of, if the trace has all of that, and what it depends on.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use anyhow::Result;
use rayon::prelude::*;

use super::end::{Call, Calls, End};
use super::link_counts::{LinkCounter, LinkCounts};
use super::matched::{Exchange, Exchanges, for_each_in};
use super::matching::Stretch;
use crate::api::ExchangeCounts;
use crate::model::{Clock, CollectiveKind, ExchangePart, Interval};
use crate::plan::job_process::{ProcessAddress, RecordsByProcess};
use crate::support::bit_set::BitSet;
use crate::support::spill::{Feed, FeedOrder, Key, STREAM_BLOCK, Sorter, Store, encode};
use crate::timeline::{Awaited, Begin, CollectiveLink, DependencyKey, DependencyKind, Link, TraceLink};

/// The exchanges, with what the plan decided about their processes.
pub struct PlannedExchanges {
    exchanges: Exchanges,
    /// There is one for each log. It is `None` if the process has left the job.
    placements: Vec<Option<Placement>>,
    first_collective_id: u64,
}

/// How the plan shows a process with a log.
pub struct Placement {
    pub is_selected: bool,
    pub shown_rank: Option<u32>,
    pub shown_clock: Clock,
    /// Whether the trace's clock was fitted, or is one that the user vouches for.
    pub is_shown_on_axis: bool,
    /// The clock by which waits are measured, whatever `--align` shows. `None` if the host is not on its run's axis.
    pub fitted_clock: Option<Clock>,
}

/// Which calls the traces will have.
#[derive(Default)]
pub struct KeptCalls {
    /// The row ids of each process. One that is not listed keeps all its calls.
    pub rows: BTreeMap<ProcessAddress, BitSet>,
    /// The selected processes that turned out to be unreadable.
    pub skipped: BTreeSet<ProcessAddress>,
}

impl PlannedExchanges {
    /// The collectives get the ids from `first_collective_id` on.
    pub fn new(
        exchanges: Exchanges,
        mut placements: BTreeMap<ProcessAddress, Placement>,
        first_collective_id: u64,
    ) -> Self {
        let placements = exchanges.logs.positions().map(|(address, _)| placements.remove(&address)).collect();
        Self { exchanges, placements, first_collective_id }
    }

    /// The counts of the messages and of the collectives, or `None` if the job has no log.
    pub fn counts(&self, written: LinkCounts) -> Option<(ExchangeCounts, ExchangeCounts)> {
        let (messages, collectives) = self.exchanges.counts()?;
        Some((
            ExchangeCounts { written: written.messages, ..messages },
            ExchangeCounts { written: written.collectives, ..collectives },
        ))
    }

    /// Returns each process's [`Link`]s under the row ids of its calls. Without `kept` there is no trace. Dependencies
    /// are linked if the job `is_analysed`.
    pub fn links(
        &self,
        kept: Option<&KeptCalls>,
        is_analysed: bool,
        store: &Arc<Store>,
    ) -> Result<(RecordsByProcess, LinkCounts)> {
        let logs = &self.exchanges.logs;
        let fate = |((address, _), placement): (_, &Option<Placement>)| match kept {
            _ if !placement.as_ref().is_some_and(|placement| placement.is_selected) => Fate::Absent,
            None => Fate::WithoutTrace,
            Some(kept) if kept.skipped.contains(&address) => Fate::Absent,
            Some(kept) => kept.rows.get(&address).map_or(Fate::Whole, Fate::Cut),
        };
        let fates = Vec::from_iter(logs.positions().zip(&self.placements).map(fate));
        let sorter = Sorter::new(store, STREAM_BLOCK);
        let link_stretch =
            |(order, &(stretch, first_id, next_collective_id)): (usize, &(&Stretch, u64, u64))| {
                let mut linker = Linker {
                    planned: self,
                    is_analysed,
                    fates: &fates,
                    feed: sorter.feed(FeedOrder(order as u32)),
                    next_collective_id,
                    counter: LinkCounter::default(),
                };
                for_each_in(&stretch.records, |position, exchange| match exchange {
                    Exchange::Message { send, receive } => {
                        linker.link_message(first_id + position, send, receive)
                    }
                    Exchange::Collective(members) => linker.link_collective(first_id + position, members),
                })?;
                linker.feed.finish()?;
                Ok(linker.counter)
            };
        let counters: Vec<_> =
            self.stretches().par_iter().enumerate().map(link_stretch).collect::<Result<_>>()?;
        let counts = counters.into_iter().fold(LinkCounter::default(), LinkCounter::followed_by).counts;
        let by_process = sorter
            .into_groups()?
            .into_par_iter()
            .map(|(log, links)| Ok((logs.get(log).address, links.into_records()?)));
        Ok((by_process.collect::<Result<_>>()?, counts))
    }

    /// Each stretch of all runs, with the id of its first exchange and that of its first collective.
    fn stretches(&self) -> Vec<(&Stretch, u64, u64)> {
        let (mut id, mut collective_id) = (1, self.first_collective_id);
        let mut numbered = Vec::new();
        for stretch in self.exchanges.runs.values().flat_map(|run| &run.stretches) {
            numbered.push((stretch, id, collective_id));
            id += stretch.messages.counts.matched + stretch.collectives.counts.matched;
            collective_id += stretch.collectives.counts.matched;
        }
        numbered
    }

    fn placement(&self, end: &End) -> Option<&Placement> {
        self.placements[end.log as usize].as_ref()
    }

    /// A recorded time of an end on its run's axis, or as it is if the host is not on that.
    fn fitted(&self, end: &End, time: u64) -> u64 {
        let clock = self.placement(end).and_then(|placement| placement.fitted_clock.as_ref());
        clock.map_or(time, |clock| time.saturating_add_signed(clock.shift_at(time)))
    }

    /// Whether the times of all these ends are on one axis.
    fn can_compare<'a>(&self, ends: impl IntoIterator<Item = &'a End>) -> bool {
        let mut axes = ends.into_iter().map(|end| {
            let is_fitted = self.placement(end)?.fitted_clock.is_some();
            Some((!is_fitted).then(|| self.exchanges.logs.get(end.log).clock))
        });
        axes.next().is_some_and(|first| first.is_some() && axes.all(|axis| axis == first))
    }

    /// The member that began last. `None` where that says nothing about waiting, or the times cannot be compared.
    fn last_member<'a>(&self, members: &'a [End]) -> Option<&'a End> {
        let is_among_neighbours = matches!(
            members[0].part,
            ExchangePart::Collective { kind: CollectiveKind::AmongNeighbours(_), .. }
        );
        let last = members.iter().max_by_key(|end| self.fitted(end, end.began()));
        last.filter(|_| members.len() > 1 && self.can_compare(members) && !is_among_neighbours)
    }

    /// The receiver's last call for a message that began while the sender was waiting for its send to complete. Without
    /// progress in the background, a send needs the receiver to be in MPI, and not only to have posted its receive.
    /// Also returns the recorded time at which the receiver entered MPI, which is that of any polls before the call.
    fn late_call_of_receiver<'a>(&self, send: &End, receive: &'a End) -> Option<(&'a Call, u64)> {
        let waiting = send.completing()?;
        let start = self.fitted(send, waiting.start);
        let is_during_wait = |(_, entry): &(&Call, u64)| {
            let entry = self.fitted(receive, *entry);
            start.saturating_sub(waiting.polled_for) < entry && entry < start + waiting.duration
        };
        let calls = [receive.completing(), receive.posting()].into_iter().flatten();
        calls.map(|call| (call, call.start - call.polled_for)).find(is_during_wait)
    }

    /// What a `call` of `end` waits for, if the other side began at the fitted time `began`.
    fn awaited(&self, key: DependencyKey, began: u64, end: &End, call: &Call) -> Awaited {
        Awaited { key, began: began.wrapping_sub(self.fitted(end, call.start)) as i64 }
    }
}

/// What becomes of a log's calls.
#[derive(Clone, Copy)]
enum Fate<'a> {
    Absent,
    WithoutTrace,
    Whole,
    Cut(&'a BitSet),
}

struct Linker<'a> {
    planned: &'a PlannedExchanges,
    is_analysed: bool,
    fates: &'a [Fate<'a>],
    /// The links of each log.
    feed: Feed<'a, u32>,
    next_collective_id: u64,
    counter: LinkCounter,
}

impl Linker<'_> {
    fn keeps(&self, end: &End, call: Option<&Call>) -> bool {
        call.is_some_and(|call| match self.fates[end.log as usize] {
            Fate::Absent | Fate::WithoutTrace => false,
            Fate::Whole => true,
            Fate::Cut(rows) => rows.contains(call.row_id),
        })
    }

    fn is_present(&self, end: &End) -> bool {
        !matches!(self.fates[end.log as usize], Fate::Absent)
    }

    fn link_message(&mut self, id: u64, send: &End, receive: &End) -> Result<()> {
        let [mut of_send, mut of_receive] = [Link::default(); 2];
        if self.keeps(send, send.posting()) && self.keeps(receive, receive.completing()) {
            self.count_message(send, receive);
            let sent_bytes = match (send.part, receive.part) {
                (ExchangePart::Send { bytes, .. }, ExchangePart::Receive { bytes: None, .. }) => Some(bytes),
                _ => None,
            };
            of_send.trace = Some(TraceLink { id, has_both_stages: false, sent_bytes: None });
            of_receive.trace = Some(TraceLink { id, has_both_stages: false, sent_bytes });
        }
        if self.is_analysed && self.planned.can_compare([send, receive]) {
            let key = |kind| DependencyKey { kind, id };
            (of_send.begin, of_receive.awaited) =
                self.dependency(key(DependencyKind::Sender), (send, send.began()), receive);
            if let Some((call, entry)) = self.planned.late_call_of_receiver(send, receive) {
                let (begin, awaited) = self.dependency(key(DependencyKind::Receiver), (receive, entry), send);
                of_send.awaited = awaited;
                self.push(
                    receive,
                    self.is_present(receive).then_some(call),
                    Link { begin, begins_earlier_by: call.polled_for, ..Link::default() },
                )?;
            }
        }
        self.link_end(send, of_send)?;
        self.link_end(receive, of_receive)
    }

    /// Returns the two sides of the fact that `effect` could not complete before a recorded time of `cause`.
    fn dependency(
        &self,
        key: DependencyKey,
        (cause, time): (&End, u64),
        effect: &End,
    ) -> (Option<Begin>, Option<Awaited>) {
        let began = self.planned.fitted(cause, time);
        (
            self.is_present(effect).then_some(Begin { key, dependents: 1 }),
            effect.completing().map(|call| self.planned.awaited(key, began, effect, call)),
        )
    }

    fn count_message(&mut self, send: &End, receive: &End) {
        self.counter.counts.messages += 1;
        let logs = &self.planned.exchanges.logs;
        if logs.get(send.log).clock != logs.get(receive.log).clock
            && let Some((from, to)) = self.planned.placement(send).zip(self.planned.placement(receive))
        {
            let sent = from.shown_clock.align_loosely(Interval::at(send.began())).start;
            self.counter.counts.backwards +=
                u64::from(to.shown_clock.align_loosely(receive.completion()).end < sent);
            self.counter.counts.between_axes += u64::from(!from.is_shown_on_axis || !to.is_shown_on_axis);
        }
        if let (Fate::Cut(_), ExchangePart::Receive { tag, .. }) =
            (self.fates[receive.log as usize], receive.part)
        {
            let envelope = [send.log, receive.log, receive.communicator, tag];
            let posting = receive.posting().filter(|call| self.keeps(receive, Some(call)));
            let posted = posting.map_or(receive.completion().start, |call| call.start);
            self.counter.add_receive(envelope, posted);
        }
    }

    fn link_collective(&mut self, id: u64, members: &[End]) -> Result<()> {
        let planned = self.planned;
        let collective_id = self.next_collective_id;
        self.next_collective_id += 1;
        let present = || members.iter().filter(|end| self.is_present(end));
        let dependents = present().count() as u32;
        let is_in_trace = dependents > 0 && present().all(|end| self.keeps(end, end.completing()));
        self.counter.counts.collectives += u64::from(is_in_trace);
        let last = planned.last_member(members).map(|last| {
            (
                planned.fitted(last, last.began()),
                planned.placement(last).and_then(|placement| placement.shown_rank),
            )
        });
        let mut starts = Vec::new();
        if self.is_analysed && planned.can_compare(members) {
            starts.extend(members.iter().map(|end| planned.fitted(end, end.began())));
            starts.sort_unstable();
        }
        let key = DependencyKey { kind: DependencyKind::LoggedMembers, id };
        for end in members {
            let Some(call) = end.completing() else { continue };
            let waits_from = planned.fitted(end, call.start);
            // Which members can hold this one up depends on the library's algorithm. None that began after its end did.
            let in_time = starts.partition_point(|start| *start <= waits_from + call.duration);
            let latest = starts[..in_time].last().or(starts.first());
            let link = Link {
                trace: is_in_trace.then_some(TraceLink { id, has_both_stages: false, sent_bytes: None }),
                collective: Some(CollectiveLink {
                    id: collective_id,
                    wait_ns: last.map(|(began, _)| began.saturating_sub(waits_from)),
                    last_rank: last.and_then(|(_, rank)| rank),
                }),
                begins_earlier_by: 0,
                begin: latest.map(|_| Begin { key, dependents }),
                awaited: latest.map(|began| planned.awaited(key, *began, end, call)),
            };
            self.link_end(end, link)?;
        }
        Ok(())
    }

    /// Divides the link of an end between the call that posts it and the call that completes it.
    fn link_end(&mut self, end: &End, link: Link) -> Result<()> {
        if !self.is_present(end) {
            return Ok(());
        }
        let Calls::Nonblocking { posting, completing } = &end.calls else {
            return self.push(end, end.completing(), link);
        };
        let (posting, completing) = (posting.as_ref(), completing.as_ref());
        let [keeps_posting, keeps_completing] = [posting, completing].map(|call| self.keeps(end, call));
        let trace =
            link.trace.map(|trace| TraceLink { has_both_stages: keeps_posting && keeps_completing, ..trace });
        let of_posting =
            Link { trace: trace.filter(|_| keeps_posting), begin: link.begin, ..Link::default() };
        self.push(end, posting, of_posting)?;
        self.push(end, completing, Link { trace: trace.filter(|_| keeps_completing), begin: None, ..link })
    }

    fn push(&mut self, end: &End, call: Option<&Call>, link: Link) -> Result<()> {
        let Some(call) = call.filter(|_| !link.is_empty()) else { return Ok(()) };
        self.feed.push(end.log, Key { major: call.row_id, minor: call.event.into() }, |record| {
            encode(&link, record)
        })
    }
}
