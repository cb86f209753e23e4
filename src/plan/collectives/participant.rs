//! The operations by which a process communicates, as the matching is given them.

use std::hash::{BuildHasher, Hash};

use foldhash::fast::FixedState;
use serde::{Deserialize, Serialize};

use crate::model::{Clock, Library, OperationKind, ProcessGroup};

/// The kernels that communicate on one GPU of a process, or its MPI collectives.
#[derive(Serialize, Deserialize)]
pub struct Participant {
    pub library: Library,
    /// They are in the order of their ends.
    pub operations: Vec<Operation>,
    pub groups: Vec<RecordedGroup>,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Operation {
    /// The times are on the clock of its host.
    pub start: u64,
    pub end: u64,
    pub row_id: u64,
    pub channel: Channel,
    /// It is equal for operations that seem to come from one place in the program, and so to use one communicator.
    pub site: u16,
    /// It is `None` where nothing recorded what a kernel does.
    pub kind: Option<OperationKind>,
    /// Whether it is a send or a receive whose channel holds only the messages from one rank to one other.
    pub names_peer: bool,
}

/// Where operations run one after the other: a stream, a thread or a process group.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Channel(u32);

impl Channel {
    /// A stream or a thread, whose number means nothing in other processes.
    pub fn local(place: impl Hash) -> Self {
        Self(FixedState::default().hash_one(place) as u32 & !1)
    }

    /// A channel whose name all processes share, like a process group.
    pub fn named(name: impl Hash) -> Self {
        Self(Self::local(name).0 | 1)
    }

    pub fn is_named(self) -> bool {
        self.0 & 1 == 1
    }

    /// Whether operations on these channels of two processes may be one.
    pub fn may_meet(self, other: Self) -> bool {
        self == other || !(self.is_named() && other.is_named())
    }
}

#[derive(Serialize, Deserialize)]
pub struct RecordedGroup {
    pub group: ProcessGroup,
    /// Its collectives, in order.
    pub calls: Vec<RecordedCall>,
}

#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct RecordedCall {
    /// A position among the participant's operations.
    pub operation: u32,
    pub sequence: Option<u64>,
    pub is_root: bool,
}

impl Participant {
    /// Whether it was recorded as the root of its operation at this position.
    pub fn is_root_of(&self, operation: u32) -> bool {
        self.groups.iter().any(|RecordedGroup { calls, .. }| {
            calls
                .binary_search_by_key(&operation, |call| call.operation)
                .is_ok_and(|found| calls[found].is_root)
        })
    }
}

impl Operation {
    pub fn is_rooted(&self) -> bool {
        self.kind.is_some_and(OperationKind::is_rooted)
    }

    pub fn is_point_to_point(&self) -> bool {
        self.kind.is_some_and(OperationKind::is_point_to_point)
    }
}

/// Whether operations of these kinds can be one, or a send and its receive. An unknown kind can be anything.
pub fn kinds_fit(a: Option<OperationKind>, b: Option<OperationKind>) -> bool {
    use OperationKind::{Receive, Send};
    match a.zip(b) {
        Some((Send, Send) | (Receive, Receive)) => false,
        Some((a, b)) => a == b || (a.is_point_to_point() && b.is_point_to_point()),
        None => true,
    }
}

/// A participant whose times are given in nanoseconds from `origin`, as floats that are exact for 104 days.
#[derive(Clone, Copy)]
pub struct OnAxis<'a> {
    pub participant: &'a Participant,
    pub host: usize,
    pub clock: &'a Clock,
    pub origin: u64,
}

impl OnAxis<'_> {
    #[inline]
    pub fn time(&self, recorded: u64) -> f64 {
        recorded.wrapping_sub(self.origin).cast_signed().wrapping_add(self.clock.shift_at(recorded)) as f64
    }
}

/// One participant's operation, by their positions.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Member {
    pub participant: u32,
    pub operation: u32,
}

impl Member {
    #[inline]
    pub fn operation<'a>(self, participants: &[OnAxis<'a>]) -> &'a Operation {
        &participants[self.participant as usize].participant.operations[self.operation as usize]
    }

    #[inline]
    pub fn start(self, participants: &[OnAxis<'_>]) -> f64 {
        participants[self.participant as usize].time(self.operation(participants).start)
    }

    #[inline]
    pub fn end(self, participants: &[OnAxis<'_>]) -> f64 {
        participants[self.participant as usize].time(self.operation(participants).end)
    }
}
