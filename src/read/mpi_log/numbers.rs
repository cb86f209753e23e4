//! Numbers each posted send or receive among those with the same MPI envelope (communicator, peer and tag).
//!
//! Nearly every log is numbered by counting while it is read. That fails if threads post at the same time, and takes
//! too much memory if each message has a new tag. The postings of such a log are sorted once, when it is opened.

use std::sync::Arc;

use anyhow::Result;
use foldhash::{HashMap, HashSet};
use mpi_log::{Call, Event, Record, hash};

use super::log_file::LogFile;
use super::postings::{Envelope, EventFacts, Posting};
use crate::support::spill::{
    Feed, FeedOrder, Key, STREAM_BLOCK, SortedRecords, Sorter, Store, decode, encode,
};

/// The counters for this many envelopes take less than a mebibyte.
pub const MOST_COUNTED_ENVELOPES: usize = 1 << 14;

pub enum Numbers<'a> {
    Counted(HashMap<Envelope, u64>),
    Sorted(EventFacts<'a>),
}

impl<'a> Numbers<'a> {
    pub fn new(sorted: Option<&'a SortedRecords>) -> Result<Self> {
        Ok(match sorted {
            Some(numbers) => Self::Sorted(EventFacts::new(numbers)?),
            None => Self::Counted(HashMap::default()),
        })
    }

    /// This must be called for each posting in turn. Returns `None` if another thread's may have come before or after.
    #[inline]
    pub fn next(&mut self, envelope: Envelope, position: u64) -> Result<Option<u64>> {
        match self {
            Self::Counted(counts) => {
                let count = counts.entry(envelope).or_default();
                Ok(Some(std::mem::replace(count, *count + 1)))
            }
            Self::Sorted(numbers) => numbers.at(position),
        }
    }
}

/// Finds out whether counting will do for a log.
#[derive(Default)]
pub struct CountingCheck {
    envelopes: HashSet<Envelope>,
    /// The end of the latest call that posted anything.
    latest_end: u64,
    pub needs_sorting: bool,
}

impl CountingCheck {
    #[inline]
    pub fn add(&mut self, call: &Call<'_>) {
        if self.needs_sorting {
            return;
        }
        self.envelopes.extend(call.events.iter().filter_map(Envelope::of));
        self.needs_sorting = self.envelopes.len() > MOST_COUNTED_ENVELOPES;
        let posts = |event: &Event| {
            matches!(
                event,
                Event::Send { .. } | Event::ReceivePosted { .. } | Event::Received { request: None, .. }
            )
        };
        if call.events.iter().any(posts) {
            self.needs_sorting |= call.start < self.latest_end;
            self.latest_end = call.end;
        }
    }
}

/// Returns the numbers that are certain, by the positions of their events.
pub fn number_by_sorting(
    file: LogFile<'_>,
    outcomes: &SortedRecords,
    store: &Arc<Store>,
) -> Result<SortedRecords> {
    let by_envelope = Sorter::new(store, STREAM_BLOCK);
    let mut postings = by_envelope.feed(FeedOrder(0));
    let mut outcomes = EventFacts::new(outcomes)?;
    let mut first_event = 0;
    file.for_each(|record| {
        let Record::Call(call, _) = record else { return Ok(()) };
        for (position, event) in (first_event..).zip(call.events) {
            if let Some(posting) = Posting::of(event, position, &mut outcomes)? {
                let Envelope { is_send, communicator, peer, tag } = posting.envelope;
                let major = hash([is_send.into(), communicator, peer, tag].map(u64::from));
                let body = (first_event, position - first_event, call.end - call.start);
                postings.push((), Key { major, minor: call.start as i64 }, |bytes| encode(&body, bytes))?;
            }
        }
        first_event += call.events.len() as u64;
        Ok(())
    })?;
    postings.finish()?;

    let by_position = Sorter::new(store, STREAM_BLOCK);
    let mut sweep =
        Sweep { numbers: by_position.feed(FeedOrder(0)), call: PostingCall::default(), postings: Vec::new() };
    by_envelope.into_sorted()?.drain(|key, mut body| sweep.add(key, decode(&mut body)?))?;
    sweep.finish_call()?;
    sweep.numbers.finish()?;
    by_position.into_sorted()?.into_records()
}

/// Goes through the postings by envelope and start. A number is certain if its call overlaps no other with that envelope.
struct Sweep<'a> {
    numbers: Feed<'a, ()>,
    call: PostingCall,
    /// The positions of that call's postings with the envelope. `MPI_Startall` can have several.
    postings: Vec<u64>,
}

#[derive(Default)]
struct PostingCall {
    /// The envelope's hash and the position of the call's first event.
    identity: Option<(u64, u64)>,
    first_number: u64,
    /// The latest end of this call and of the earlier ones with the envelope.
    latest_end: u64,
    overlaps: bool,
}

impl Sweep<'_> {
    fn add(&mut self, key: Key, (first_event, index, duration): (u64, u64, u64)) -> Result<()> {
        let (identity, start) = (Some((key.major, first_event)), key.minor as u64);
        if identity != self.call.identity {
            let mut next = PostingCall { identity, latest_end: start + duration, ..PostingCall::default() };
            if self.call.identity.is_some_and(|(envelope, _)| envelope == key.major) {
                next.overlaps = start < self.call.latest_end;
                next.first_number = self.call.first_number + self.postings.len() as u64;
                next.latest_end = next.latest_end.max(self.call.latest_end);
                self.call.overlaps |= next.overlaps;
            }
            self.finish_call()?;
            self.call = next;
        }
        self.postings.push(first_event + index);
        Ok(())
    }

    fn finish_call(&mut self) -> Result<()> {
        let numbered = (self.call.first_number..).zip(self.postings.drain(..));
        let mut certain = numbered.filter(|_| !self.call.overlaps);
        certain.try_for_each(|(number, position)| {
            self.numbers.push((), position.into(), |body| encode(&number, body))
        })
    }
}
