//! Gives each logged MPI call what the matching across processes found out about its messages and collectives.

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::dependency::{Awaited, Begin, DependencyKind};
use super::span::{Detail, SpanRecord};
use crate::model::{ExchangeEvent, ExchangePart, Interval, Region, Row, Stage, attribute};
use crate::support::spill::{Lookup, SortedRecords, decode};

/// What is known of one event of a call. Its key is the call's row id and the event's position.
#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub struct Link {
    /// This is `None` unless the trace has the message or collective on all of its ranks.
    pub trace: Option<TraceLink>,
    /// Only the call that completes a collective has this. It does not depend on which other ranks are in the trace.
    pub collective: Option<CollectiveLink>,
    /// Only an analysis gets `begin` and `awaited`, and only if the times of both sides can be compared.
    pub begin: Option<Begin>,
    pub awaited: Option<Awaited>,
    /// The nanoseconds by which `begin` precedes the call, if it is at the start of the polls before that.
    pub begins_earlier_by: u64,
}

impl Link {
    pub fn is_empty(&self) -> bool {
        self.trace.is_none() && self.collective.is_none() && self.begin.is_none() && self.awaited.is_none()
    }
}

#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct TraceLink {
    pub id: u64,
    /// Whether the trace has one call that posts the operation and another that completes it, like `MPI_Isend` and
    /// `MPI_Wait`.
    pub has_both_stages: bool,
    /// The size of the matching send, for a receive whose own size the MPI library did not tell.
    pub sent_bytes: Option<u64>,
}

#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct CollectiveLink {
    pub id: u64,
    /// The time from the start of the call until the last member began, if that is known.
    pub wait_ns: Option<u64>,
    pub last_rank: Option<u32>,
}

#[derive(Clone, Copy)]
pub enum ExchangeLinks<'a> {
    /// The timeline is only built to see what the selection and coalescing leave of it. Every event counts as linked, with
    /// its call's row id in place of the exchange's.
    Trial,
    /// There are no records for a process without links.
    Planned(Option<&'a SortedRecords>),
}

/// The links of one call.
#[derive(Default)]
pub struct CallLinks {
    /// Each is a [`Detail::Exchange`].
    pub details: Vec<Detail<'static>>,
    /// Of the collectives that the call completes, the one that it waited for longest.
    pub collective: Option<CollectiveLink>,
    /// Each has its [`Link::begins_earlier_by`].
    pub begins: Vec<(Begin, u64)>,
    pub awaited: Vec<Awaited>,
    /// Of the messages that the call receives, the one whose send began last: its sender, and [`Awaited::began`].
    pub latest_sender: Option<(u32, i64)>,
    /// Whether the call completes a receive or a collective whose other side is not known.
    pub has_unmatched: bool,
}

impl CallLinks {
    /// `shown` are the times of the call.
    pub(super) fn add_to(&self, record: &mut SpanRecord, shown: Interval) {
        if let Some(collective) = self.collective {
            record.number(attribute::COLLECTIVE_ID, Some(collective.id));
            record.number(attribute::WAIT_NS, collective.wait_within(shown));
            record.number(attribute::LAST_RANK, collective.last_rank.map(u64::from));
        }
        self.details.iter().for_each(|detail| record.add(*detail));
    }
}

/// Finds the links of one worker's rows.
pub struct LinkFinder<'a> {
    is_trial: bool,
    lookup: Option<Lookup<'a>>,
    found: CallLinks,
}

impl<'a> LinkFinder<'a> {
    pub fn new(links: ExchangeLinks<'a>) -> Self {
        let (is_trial, records) = match links {
            ExchangeLinks::Trial => (true, None),
            ExchangeLinks::Planned(records) => (false, records),
        };
        Self { is_trial, lookup: records.map(Lookup::new), found: CallLinks::default() }
    }

    /// Returns `None` for a row without events.
    #[inline]
    pub fn find(&mut self, row: &Row<Region>) -> Result<Option<&CallLinks>> {
        let Some(events) = row.logged().map(|logged| &logged.events).filter(|events| !events.is_empty())
        else {
            return Ok(None);
        };
        let CallLinks { details, collective, begins, awaited, latest_sender, has_unmatched } =
            &mut self.found;
        details.clear();
        begins.clear();
        awaited.clear();
        (*collective, *latest_sender) = (None, None);
        if self.is_trial {
            details.extend(events.iter().map(|event| {
                detail(event, TraceLink { id: row.id, has_both_stages: true, sent_bytes: None })
            }));
        } else if let Some(lookup) = &mut self.lookup {
            lookup.for_each(row.id, |position, mut record| {
                let link: Link = decode(&mut record)?;
                // The event is only missing if the file changed between two readings, and the user is warned of that
                // elsewhere.
                details.extend(
                    events.get(position as usize).zip(link.trace).map(|(event, link)| detail(event, link)),
                );
                *collective =
                    collective.iter().copied().chain(link.collective).max_by_key(|link| link.wait_ns);
                begins.extend(link.begin.map(|begin| (begin, link.begins_earlier_by)));
                awaited.extend(link.awaited);
                if let Some((event, Awaited { began, .. })) = events.get(position as usize).zip(link.awaited)
                    && let ExchangePart::Receive { sender, .. } = event.part
                    && latest_sender.is_none_or(|(_, latest)| began > latest)
                {
                    *latest_sender = Some((sender, began));
                }
                Ok(())
            })?;
        }
        let needs_others = |event: &&ExchangeEvent| {
            event.stage.completes() && !matches!(event.part, ExchangePart::Send { .. })
        };
        *has_unmatched = events.iter().filter(needs_others).count()
            > awaited.iter().filter(|awaited| awaited.key.kind != DependencyKind::Receiver).count();
        Ok(Some(&self.found))
    }
}

fn detail(event: &ExchangeEvent, link: TraceLink) -> Detail<'static> {
    let stage = if link.has_both_stages { event.stage } else { Stage::Whole };
    let mut part = event.part;
    if let ExchangePart::Receive { bytes, .. } = &mut part {
        *bytes = bytes.or(link.sent_bytes);
    }
    Detail::Exchange { id: link.id, communicator: event.communicator, part, stage }
}

impl CollectiveLink {
    /// The root of a broadcast can be done before the last member has come, so a wait ends with the call's `times`.
    pub fn wait_within(&self, times: Interval) -> Option<u64> {
        self.wait_ns.map(|wait| wait.min(times.duration()))
    }
}
