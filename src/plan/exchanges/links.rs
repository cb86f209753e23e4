//! Tells each event of a call which exchange it is part of, if the trace has all of that, and how long it waited.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use anyhow::Result;
use rayon::prelude::*;

use super::end::{Call, Calls, End};
use super::link_counts::LinkCounts;
use super::matched::{Exchange, Exchanges};
use crate::api::ExchangeCounts;
use crate::model::{Clock, CollectiveKind, ExchangePart, Interval};
use crate::plan::job_process::{ProcessAddress, RecordsByProcess};
use crate::support::bit_set::BitSet;
use crate::support::spill::{Feed, FeedOrder, Key, STREAM_BLOCK, Sorter, Store, encode};
use crate::timeline::{CollectiveLink, Link, TraceLink};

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

    /// Returns each process's [`Link`]s under the row ids of its calls. Without `kept` there is no trace, and only waits
    /// are linked.
    pub fn links(
        &self,
        kept: Option<&KeptCalls>,
        store: &Arc<Store>,
    ) -> Result<(RecordsByProcess, LinkCounts)> {
        let logs = &self.exchanges.logs;
        let fate = |((address, _), placement): (_, &Option<Placement>)| match kept {
            _ if !placement.as_ref().is_some_and(|placement| placement.is_selected) => Fate::Absent,
            None => Fate::WithoutTrace,
            Some(kept) if kept.skipped.contains(&address) => Fate::Absent,
            Some(kept) => kept.rows.get(&address).map_or(Fate::Whole, Fate::Cut),
        };
        let sorter = Sorter::new(store, STREAM_BLOCK);
        let mut linker = Linker {
            planned: self,
            fates: logs.positions().zip(&self.placements).map(fate).collect(),
            feed: sorter.feed(FeedOrder(0)),
            next_collective_id: self.first_collective_id,
            latest_receive: None,
            counts: LinkCounts::default(),
        };
        for run in self.exchanges.runs.keys() {
            self.exchanges.for_each(*run, |id, exchange| match exchange {
                Exchange::Message { send, receive } => linker.link_message(id, send, receive),
                Exchange::Collective(members) => linker.link_collective(id, members),
            })?;
        }
        linker.feed.finish()?;
        let counts = linker.counts;
        let by_process = sorter
            .into_groups()?
            .into_par_iter()
            .map(|(log, links)| Ok((logs.get(log).address, links.into_records()?)));
        Ok((by_process.collect::<Result<_>>()?, counts))
    }

    fn placement(&self, end: &End) -> Option<&Placement> {
        self.placements[end.log as usize].as_ref()
    }

    /// A recorded time of an end on its run's axis, or as it is if the host is not on that.
    fn fitted(&self, end: &End, time: u64) -> u64 {
        let clock = self.placement(end).and_then(|placement| placement.fitted_clock.as_ref());
        clock.map_or(time, |clock| time.saturating_add_signed(clock.shift_at(time)))
    }

    /// The member that began last. `None` where that says nothing about waiting, or the times cannot be compared.
    fn last_member<'a>(&self, members: &'a [End]) -> Option<&'a End> {
        let axis = |end: &End| {
            let is_fitted = self.placement(end)?.fitted_clock.is_some();
            Some((!is_fitted).then(|| self.exchanges.logs.get(end.log).clock))
        };
        let first_axis = axis(&members[0])?;
        let is_among_neighbours = matches!(
            members[0].part,
            ExchangePart::Collective { kind: CollectiveKind::AmongNeighbours(_), .. }
        );
        let can_be_compared = members.iter().all(|end| axis(end) == Some(first_axis));
        let last = members.iter().max_by_key(|end| self.fitted(end, end.began()));
        last.filter(|_| members.len() > 1 && can_be_compared && !is_among_neighbours)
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

/// The logs of the sender and the receiver, the receiver's communicator, and the tag.
type Envelope = [u32; 4];

struct Linker<'a> {
    planned: &'a PlannedExchanges,
    fates: Vec<Fate<'a>>,
    /// The links of each log.
    feed: Feed<'a, u32>,
    next_collective_id: u64,
    /// The envelope of the latest message in the trace, and the time at which the trace has its receive posted.
    latest_receive: Option<(Envelope, u64)>,
    counts: LinkCounts,
}

impl Linker<'_> {
    fn keeps(&self, end: &End, call: Option<&Call>) -> bool {
        call.is_some_and(|call| match self.fates[end.log as usize] {
            Fate::Absent | Fate::WithoutTrace => false,
            Fate::Whole => true,
            Fate::Cut(rows) => rows.contains(call.row_id),
        })
    }

    fn link_message(&mut self, id: u64, send: &End, receive: &End) -> Result<()> {
        if !self.keeps(send, send.posting()) || !self.keeps(receive, receive.completing()) {
            return Ok(());
        }
        self.count_message(send, receive);
        let sent_bytes = match (send.part, receive.part) {
            (ExchangePart::Send { bytes, .. }, ExchangePart::Receive { bytes: None, .. }) => Some(bytes),
            _ => None,
        };
        self.link_end(send, Some(id), None, None)?;
        self.link_end(receive, Some(id), sent_bytes, None)
    }

    fn count_message(&mut self, send: &End, receive: &End) {
        self.counts.messages += 1;
        let logs = &self.planned.exchanges.logs;
        if logs.get(send.log).clock != logs.get(receive.log).clock
            && let Some((from, to)) = self.planned.placement(send).zip(self.planned.placement(receive))
        {
            let sent = from.shown_clock.align_loosely(Interval::at(send.began())).start;
            self.counts.backwards += u64::from(to.shown_clock.align_loosely(receive.completion()).end < sent);
            self.counts.between_axes += u64::from(!from.is_shown_on_axis || !to.is_shown_on_axis);
        }
        if let (Fate::Cut(_), ExchangePart::Receive { tag, .. }) =
            (self.fates[receive.log as usize], receive.part)
        {
            let envelope = [send.log, receive.log, receive.communicator, tag];
            let posting = receive.posting().filter(|call| self.keeps(receive, Some(call)));
            let posted = posting.map_or(receive.completion().start, |call| call.start);
            let before = self.latest_receive.replace((envelope, posted));
            self.counts.out_of_order +=
                u64::from(before.is_some_and(|(other, time)| other == envelope && posted < time));
        }
    }

    fn link_collective(&mut self, id: u64, members: &[End]) -> Result<()> {
        let planned = self.planned;
        let collective_id = self.next_collective_id;
        self.next_collective_id += 1;
        let is_present = |linker: &Self, end: &End| !matches!(linker.fates[end.log as usize], Fate::Absent);
        let mut present = members.iter().filter(|end| is_present(self, end)).peekable();
        let is_in_trace = present.peek().is_some() && present.all(|end| self.keeps(end, end.completing()));
        self.counts.collectives += u64::from(is_in_trace);
        let last = planned.last_member(members).map(|last| {
            (
                planned.fitted(last, last.began()),
                planned.placement(last).and_then(|placement| placement.shown_rank),
            )
        });
        for end in members {
            if is_present(self, end) {
                let waits_from = planned.fitted(end, end.completion().start);
                let collective = CollectiveLink {
                    id: collective_id,
                    wait_ns: last.map(|(began, _)| began.saturating_sub(waits_from)),
                    last_rank: last.and_then(|(_, rank)| rank),
                };
                self.link_end(end, is_in_trace.then_some(id), None, Some(collective))?;
            }
        }
        Ok(())
    }

    /// `id` is that of the exchange, if the trace has it. `collective` goes to the completing call.
    fn link_end(
        &mut self,
        end: &End,
        id: Option<u64>,
        sent_bytes: Option<u64>,
        collective: Option<CollectiveLink>,
    ) -> Result<()> {
        let (posting, completing) = match &end.calls {
            Calls::Blocking(call) => (None, Some(call)),
            Calls::Nonblocking { posting, completing } => (posting.as_ref(), completing.as_ref()),
        };
        let [keeps_posting, keeps_completing] = [posting, completing].map(|call| self.keeps(end, call));
        let trace =
            id.map(|id| TraceLink { id, has_both_stages: keeps_posting && keeps_completing, sent_bytes });
        self.push(end, posting, Link { trace: trace.filter(|_| keeps_posting), collective: None })?;
        self.push(end, completing, Link { trace: trace.filter(|_| keeps_completing), collective })
    }

    fn push(&mut self, end: &End, call: Option<&Call>, link: Link) -> Result<()> {
        let Some(call) = call.filter(|_| link.trace.is_some() || link.collective.is_some()) else {
            return Ok(());
        };
        self.feed.push(end.log, Key { major: call.row_id, minor: call.event.into() }, |record| {
            encode(&link, record)
        })
    }
}
