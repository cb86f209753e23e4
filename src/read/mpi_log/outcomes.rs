//! Follows each MPI request from the call that posts it to its end, and notes the outcome with that call.

use anyhow::{Result, ensure};
use foldhash::HashMap;
use mpi_log::{Call, Event, RequestId};

use super::doubts::Doubts;
use super::postings::{Envelope, RequestOutcome};
use crate::support::sorting::ColdSort;
use crate::support::spill::{Feed, encode};

/// The recorder reaches its limit on memory, and stops, before it has this many.
const MOST_OPEN_REQUESTS: usize = 1 << 18;

struct OpenRequest {
    posting: Event,
    position: u64,
    start: u64,
    /// What [`OutcomeFinder::possible_cancels`] was when it was posted.
    cancels_before: u64,
}

pub struct OutcomeFinder<'a> {
    outcomes: Feed<'a, ()>,
    open: HashMap<RequestId, OpenRequest>,
    /// A log names a cancelled request only when it completes. One that is freed instead may have been the one that
    /// any `MPI_Cancel` of its lifetime meant.
    possible_cancels: u64,
    doubts: Doubts,
    /// How many wildcard receives ended without telling which message they took.
    unknown_peers: u64,
}

impl<'a> OutcomeFinder<'a> {
    pub fn new(outcomes: Feed<'a, ()>) -> Self {
        Self {
            outcomes,
            open: HashMap::default(),
            possible_cancels: 0,
            doubts: Doubts::default(),
            unknown_peers: 0,
        }
    }

    /// This is for a call to `MPI_Cancel`, and for a gap, in which one may be lost.
    pub fn add_possible_cancel(&mut self) {
        self.possible_cancels += 1;
    }

    #[inline]
    pub fn add(&mut self, call: &Call<'_>, event: &Event, position: u64) -> Result<()> {
        match *event {
            Event::Send { request: Some(request), .. }
            | Event::ReceivePosted { request, .. }
            | Event::Collective { request: Some(request), .. } => {
                let cancels_before = self.possible_cancels;
                self.open.insert(
                    request,
                    OpenRequest { posting: *event, position, start: call.start, cancels_before },
                );
                ensure!(
                    self.open.len() <= MOST_OPEN_REQUESTS,
                    "it has more open requests than the recorder can follow, so it is damaged\nRecord the run again."
                );
            }
            Event::Received { request: Some(request), source, tag, bytes, .. } => {
                self.close(request, RequestOutcome::Received { source, tag, bytes })?;
            }
            Event::Cancelled { request } => self.close(request, RequestOutcome::Cancelled)?,
            Event::SendCompleted { request } | Event::CollectiveCompleted { request } => {
                self.open.remove(&request);
            }
            Event::ReceivedWithoutStatus { request } | Event::Freed { request } => {
                if let Some(open) = self.open.remove(&request) {
                    self.unknown_peers += u64::from(open.is_wildcard());
                    self.close_without_outcome(&open, matches!(event, Event::Freed { .. }));
                }
            }
            _ => {}
        }
        Ok(())
    }

    #[inline]
    fn close(&mut self, request: RequestId, outcome: RequestOutcome) -> Result<()> {
        let Some(open) = self.open.remove(&request) else { return Ok(()) };
        self.outcomes.push((), open.position.into(), |body| encode(&outcome, body))
    }

    fn close_without_outcome(&mut self, open: &OpenRequest, may_be_cancelled: bool) {
        if open.is_wildcard() || (may_be_cancelled && self.possible_cancels > open.cancels_before) {
            self.doubts.add(&open.posting, open.start);
        }
    }

    /// Also returns the number of receives whose peer is unknown.
    pub fn finish(mut self) -> Result<(Doubts, u64)> {
        let mut never_ended = Vec::from_iter(std::mem::take(&mut self.open).into_values());
        never_ended.cold_sort_by_key(|open| open.position);
        never_ended.iter().for_each(|open| self.close_without_outcome(open, true));
        self.outcomes.finish()?;
        Ok((self.doubts, self.unknown_peers))
    }
}

impl OpenRequest {
    fn is_wildcard(&self) -> bool {
        matches!(self.posting, Event::ReceivePosted { .. }) && Envelope::of(&self.posting).is_none()
    }
}
