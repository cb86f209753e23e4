//! Turns a span's part in a recorded MPI message or collective into OTF2's events, placed as Score-P places them: what
//! begins follows the Enter, and what completes precedes the Leave.
//!
//! Peers and roots are positions in `MPI_LOCATIONS` on every communicator, which is OTF2's `GLOBAL_MEMBERS`.

use otf2_writer::{Collective, CommRef, Message, Mpi};

use super::vocabulary::recorded_operation;
use crate::model::{ExchangePart, Process, Stage};

pub struct ExchangeEvents {
    pub at_start: Option<Mpi>,
    pub at_end: Option<Mpi>,
}

impl ExchangeEvents {
    /// `comm` is the location's reference to the part's communicator.
    #[inline]
    pub fn new(process: &Process, comm: CommRef, part: ExchangePart, stage: Stage) -> Self {
        let (at_start, at_end) = match part {
            ExchangePart::Send { receiver, tag, bytes } => {
                let message = Message { peer: position(process, receiver), comm, tag, bytes };
                match stage {
                    Stage::Whole => (Some(Mpi::Send(message)), None),
                    Stage::Posted { request } => (Some(Mpi::Isend { message, request }), None),
                    Stage::Completed { request } => (None, Some(Mpi::IsendComplete { request })),
                }
            }
            ExchangePart::Receive { sender, tag, bytes } => {
                let message =
                    Message { peer: position(process, sender), comm, tag, bytes: bytes.unwrap_or(0) };
                match stage {
                    Stage::Whole => (None, Some(Mpi::Recv(message))),
                    Stage::Posted { request } => (Some(Mpi::IrecvRequest { request }), None),
                    Stage::Completed { request } => (None, Some(Mpi::Irecv { message, request })),
                }
            }
            ExchangePart::Collective { kind, root, bytes_sent, bytes_received } => {
                let Some(operation) = recorded_operation(kind) else {
                    return Self { at_start: None, at_end: None };
                };
                let root = root.map(|root| position(process, root));
                let collective = Collective { operation, comm, root, bytes_sent, bytes_received };
                match stage {
                    Stage::Whole => (Some(Mpi::CollectiveBegin), Some(Mpi::CollectiveEnd(collective))),
                    Stage::Posted { request } => (Some(Mpi::CollectiveRequest { request }), None),
                    Stage::Completed { request } => {
                        (None, Some(Mpi::CollectiveComplete { collective, request }))
                    }
                }
            }
        };
        Self { at_start, at_end }
    }
}

/// A position that does not fit is far past the most locations, so the archive will be refused.
fn position(process: &Process, rank: u32) -> u32 {
    process.ranks_before_run.saturating_add(rank.into()).try_into().unwrap_or(u32::MAX)
}
