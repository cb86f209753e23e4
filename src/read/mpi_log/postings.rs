//! A send or a receive at the moment when it takes its place in MPI's order, with what became of it later.

use anyhow::Result;
use mpi_log::{Event, RequestId};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::support::spill::{RecordCursor, SortedRecords, decode};

/// MPI keeps the messages with one envelope in order. The communicator and the peer are as the log numbers them.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Envelope {
    pub is_send: bool,
    pub communicator: u32,
    pub peer: u32,
    pub tag: u32,
}

impl Envelope {
    /// Returns `None` for a wildcard, and for an event that is no send or receive.
    #[inline]
    pub fn of(event: &Event) -> Option<Self> {
        let (is_send, communicator, peer, tag) = match *event {
            Event::Send { communicator, destination, tag, .. } => (true, communicator, destination, tag),
            Event::Received { communicator, source, tag, .. } => (false, communicator, source, tag),
            Event::ReceivePosted { communicator, source, tag, .. } => (false, communicator, source?, tag?),
            _ => return None,
        };
        Some(Self { is_send, communicator, peer, tag })
    }
}

/// What a later call shows about a posting.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub enum RequestOutcome {
    Cancelled,
    Received { source: u32, tag: u32, bytes: u64 },
}

pub struct Posting {
    pub envelope: Envelope,
    pub bytes: Option<u64>,
    pub request: Option<RequestId>,
}

impl Posting {
    /// Returns `None` if the event posts nothing, was cancelled, or is a wildcard whose message is unknown.
    #[inline]
    pub fn of(event: &Event, position: u64, outcomes: &mut EventFacts<'_>) -> Result<Option<Self>> {
        let (request, bytes) = match *event {
            Event::Send { request, bytes, .. } => (request, Some(bytes)),
            Event::Received { request: None, bytes, .. } => (None, Some(bytes)),
            Event::ReceivePosted { request, .. } => (Some(request), None),
            _ => return Ok(None),
        };
        Ok(match (outcomes.at(position)?, *event) {
            (Some(RequestOutcome::Cancelled), _) => None,
            (
                Some(RequestOutcome::Received { source, tag, bytes }),
                Event::ReceivePosted { communicator, .. },
            ) => {
                let envelope = Envelope { is_send: false, communicator, peer: source, tag };
                Some(Self { envelope, bytes: Some(bytes), request })
            }
            _ => Envelope::of(event).map(|envelope| Self { envelope, bytes, request }),
        })
    }
}

/// Reads records that are keyed by an event's position, which counts all events of the log from 0.
pub struct EventFacts<'a>(RecordCursor<'a>);

impl<'a> EventFacts<'a> {
    pub fn new(records: &'a SortedRecords) -> Result<Self> {
        RecordCursor::new(records).map(Self)
    }

    /// The positions must not decrease.
    #[inline]
    pub fn at<T: DeserializeOwned>(&mut self, position: u64) -> Result<Option<T>> {
        while self.0.key().is_some_and(|key| key.major < position) {
            self.0.advance()?;
        }
        let is_there = self.0.key().is_some_and(|key| key.major == position);
        is_there.then(|| decode(&mut self.0.body())).transpose()
    }
}
