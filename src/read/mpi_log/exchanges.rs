//! Turns the events of each MPI call into the events of messages and collectives, with the keys that the other
//! processes will compute too.

use anyhow::Result;
use foldhash::HashMap;
use mpi_log::{Call, Event, RequestId, Root, hash};

use super::numbers::Numbers;
use super::postings::{Envelope, EventFacts, Posting};
use super::scan::ScannedLog;
use crate::model::{
    CollectiveKind, Communicator, ExchangeEvent, ExchangeKey, ExchangePart, OperationKind, Stage,
};

/// A sequence's hash begins with one of these, so that messages and collectives never share one.
const MESSAGES: u64 = 0;
const COLLECTIVES: u64 = 1;

/// The log's communicators, as the inventory has them.
#[derive(Clone, Copy)]
pub struct KnownCommunicators<'a> {
    /// The log's ids, in ascending order.
    pub ids: &'a [u32],
    /// The inventory's list, in which the log's first communicator is at `first`.
    pub all: &'a [Communicator],
    pub first: usize,
}

impl<'a> KnownCommunicators<'a> {
    #[inline]
    fn find(self, id: u32) -> Option<(u32, &'a Communicator)> {
        let is_in_place = self.ids.get(id as usize) == Some(&id);
        let position =
            self.first + if is_in_place { id as usize } else { self.ids.binary_search(&id).ok()? };
        Some((position as u32, &self.all[position]))
    }
}

pub struct Exchanges<'a> {
    log: &'a ScannedLog,
    communicators: KnownCommunicators<'a>,
    /// This is added to the ids of requests, so that they differ from those of the process's other logs.
    first_request: u64,
    outcomes: EventFacts<'a>,
    numbers: Numbers<'a>,
    /// The event that will complete each open request.
    open: HashMap<RequestId, ExchangeEvent>,
    position: u64,
    /// After a gap it is not known how many messages came before.
    pub is_after_gap: bool,
    /// How many events were left out because their communicator or their peer is unknown.
    pub unknown_peers: u64,
}

impl<'a> Exchanges<'a> {
    pub fn new(
        log: &'a ScannedLog,
        communicators: KnownCommunicators<'a>,
        first_request: u64,
    ) -> Result<Self> {
        Ok(Self {
            log,
            communicators,
            first_request,
            outcomes: EventFacts::new(&log.outcomes)?,
            numbers: Numbers::new(log.numbers.as_ref())?,
            open: HashMap::default(),
            position: 0,
            is_after_gap: false,
            unknown_peers: log.unknown_peers,
        })
    }

    /// This must be called for every call of the log in turn.
    #[inline]
    pub fn add_events(&mut self, call: &Call<'_>, events: &mut Vec<ExchangeEvent>) -> Result<()> {
        for event in call.events {
            events.extend(match Posting::of(event, self.position, &mut self.outcomes)? {
                Some(Posting { envelope, bytes, request }) => {
                    let number = self.numbers.next(envelope, self.position)?;
                    let number =
                        number.filter(|_| !self.is_after_gap && !self.log.doubts.affect(envelope, call.end));
                    self.begin(self.message(envelope, bytes, number), request)
                }
                None => self.other_event(event),
            });
            self.position += 1;
        }
        Ok(())
    }

    #[inline]
    fn other_event(&mut self, event: &Event) -> Option<ExchangeEvent> {
        match *event {
            Event::Collective { request, .. } => self.begin(self.collective(event), request),
            Event::Received { request: Some(request), bytes, .. } => {
                self.open.remove(&request).or_else(|| {
                    // The posting may be lost in a gap.
                    self.message(Envelope::of(event)?, Some(bytes), None)
                })
            }
            Event::SendCompleted { request }
            | Event::ReceivedWithoutStatus { request }
            | Event::CollectiveCompleted { request } => self.open.remove(&request),
            Event::Freed { request } | Event::Cancelled { request } => self.open.remove(&request).and(None),
            _ => None,
        }
    }

    #[inline]
    fn begin(&mut self, whole: Option<ExchangeEvent>, request: Option<RequestId>) -> Option<ExchangeEvent> {
        self.unknown_peers += u64::from(whole.is_none());
        let Some(id) = request else { return whole };
        let request = self.first_request.wrapping_add(id.0);
        self.open.insert(id, ExchangeEvent { stage: Stage::Completed { request }, ..whole? });
        Some(ExchangeEvent { stage: Stage::Posted { request }, ..whole? })
    }

    #[inline]
    fn message(&self, envelope: Envelope, bytes: Option<u64>, number: Option<u64>) -> Option<ExchangeEvent> {
        let (position, communicator) = self.communicators.find(envelope.communicator)?;
        let (this, peer, tag) =
            (self.log.header.world_rank, world_rank(communicator, envelope.peer)?, envelope.tag);
        let (sender, receiver, part) = match envelope.is_send {
            true => (this, peer, ExchangePart::Send { receiver: peer, tag, bytes: bytes? }),
            false => (peer, this, ExchangePart::Receive { sender: peer, tag, bytes }),
        };
        let key = communicator.key.zip(number).map(|(key, number)| ExchangeKey {
            sequence: hash([MESSAGES, key, sender.into(), receiver.into(), tag.into()]),
            number,
        });
        Some(ExchangeEvent { key, communicator: position, part, stage: Stage::Whole })
    }

    /// The recorder has numbered the collectives, so a gap does not shift them.
    fn collective(&self, event: &Event) -> Option<ExchangeEvent> {
        let Event::Collective {
            kind,
            communicator,
            number,
            repetition,
            root,
            bytes_sent,
            bytes_received,
            ..
        } = *event
        else {
            return None;
        };
        let (position, communicator) = self.communicators.find(communicator)?;
        let root = match root {
            Root::None | Root::ThisGroup => None,
            Root::Rank { rank } => Some(world_rank(communicator, rank)?),
            Root::ThisProcess => Some(self.log.header.world_rank),
        };
        Some(ExchangeEvent {
            key: communicator
                .key
                .map(|key| ExchangeKey { sequence: hash([COLLECTIVES, key, repetition]), number }),
            communicator: position,
            part: ExchangePart::Collective { kind: collective_kind(kind), root, bytes_sent, bytes_received },
            stage: Stage::Whole,
        })
    }
}

/// On an intercommunicator, peers and roots are ranks of the other side.
#[inline]
fn world_rank(communicator: &Communicator, peer: u32) -> Option<u32> {
    communicator.remote_members.as_ref().unwrap_or(&communicator.members).get(peer as usize).copied()
}

fn collective_kind(logged: mpi_log::CollectiveKind) -> CollectiveKind {
    use CollectiveKind::{AmongNeighbours, Ordinary};
    use mpi_log::CollectiveKind as Logged;
    match logged {
        Logged::Barrier => Ordinary(OperationKind::Barrier),
        Logged::Bcast => Ordinary(OperationKind::Broadcast),
        Logged::Gather => Ordinary(OperationKind::Gather),
        Logged::Gatherv => Ordinary(OperationKind::GatherV),
        Logged::Scatter => Ordinary(OperationKind::Scatter),
        Logged::Scatterv => Ordinary(OperationKind::ScatterV),
        Logged::Allgather => Ordinary(OperationKind::AllGather),
        Logged::Allgatherv => Ordinary(OperationKind::AllGatherV),
        Logged::Alltoall => Ordinary(OperationKind::AllToAll),
        Logged::Alltoallv => Ordinary(OperationKind::AllToAllV),
        Logged::Alltoallw => Ordinary(OperationKind::AllToAllW),
        Logged::Reduce => Ordinary(OperationKind::Reduce),
        Logged::Allreduce => Ordinary(OperationKind::AllReduce),
        Logged::ReduceScatter => Ordinary(OperationKind::ReduceScatter),
        Logged::ReduceScatterBlock => Ordinary(OperationKind::ReduceScatterBlock),
        Logged::Scan => Ordinary(OperationKind::Scan),
        Logged::Exscan => Ordinary(OperationKind::ExclusiveScan),
        Logged::NeighborAllgather => AmongNeighbours(OperationKind::AllGather),
        Logged::NeighborAllgatherv => AmongNeighbours(OperationKind::AllGatherV),
        Logged::NeighborAlltoall => AmongNeighbours(OperationKind::AllToAll),
        Logged::NeighborAlltoallv => AmongNeighbours(OperationKind::AllToAllV),
        Logged::NeighborAlltoallw => AmongNeighbours(OperationKind::AllToAllW),
        Logged::MakeCommunicator => CollectiveKind::MakeCommunicator,
    }
}
