//! What the matching is given.

use std::hash::{BuildHasher, Hash};

use foldhash::fast::FixedState;
use serde::{Deserialize, Serialize};

use crate::model::{Clock, Library, OperationKind, ProcessGroup};

/// The kernels that communicate on one GPU of a process, or its MPI collectives.
#[derive(Serialize, Deserialize)]
pub struct Participant {
    pub library: Library,
    /// In the order of their ends.
    pub operations: Vec<Operation>,
    pub groups: Vec<RecordedGroup>,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Operation {
    /// As recorded.
    pub start: u64,
    pub end: u64,
    pub row_id: u64,
    pub channel: Channel,
    /// Equal for operations that seem to come from one place in the program, and so to use one communicator.
    pub site: u16,
    /// Only where it was recorded.
    pub kind: Option<OperationKind>,
}

/// Where operations run one after the other: a stream, a thread or a process group.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Channel(u32);

impl Channel {
    /// For a place that means nothing in other processes, like a stream.
    pub fn local(place: impl Hash) -> Self {
        Self(FixedState::default().hash_one(place) as u32 & !1)
    }

    /// For a name that all processes share, like that of a process group.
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

impl RecordedGroup {
    pub fn channel(&self) -> Channel {
        Channel::named(&self.group.name)
    }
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

    pub fn is_one_way(&self) -> bool {
        matches!(self.kind, Some(OperationKind::Send | OperationKind::Receive))
    }

    pub fn duration(&self) -> f64 {
        (self.end - self.start) as f64
    }

    /// Whether what was recorded of the two allows them to be one.
    pub fn may_meet(&self, other: &Self) -> bool {
        let kinds_fit = match self.kind.zip(other.kind) {
            Some(
                (OperationKind::Send, OperationKind::Send) | (OperationKind::Receive, OperationKind::Receive),
            ) => false,
            Some((own, other)) => own == other || (own.is_point_to_point() && other.is_point_to_point()),
            None => true,
        };
        kinds_fit && self.channel.may_meet(other.channel)
    }
}

/// A participant whose times are given in nanoseconds from `origin`, as floats that are exact for 104 days.
#[derive(Clone, Copy)]
pub struct OnAxis<'a> {
    pub participant: &'a Participant,
    pub clock: Clock,
    pub origin: u64,
}

impl<'a> OnAxis<'a> {
    #[inline]
    pub fn operations(&self) -> &'a [Operation] {
        &self.participant.operations
    }

    #[inline]
    pub fn time(&self, recorded: u64) -> f64 {
        let Clock { origin, shift_ns, drift_ppm } = self.clock;
        let drift = recorded.wrapping_sub(origin) as i64 as f64 * (drift_ppm * 1e-6);
        (recorded.wrapping_sub(self.origin) as i64).wrapping_add(shift_ns) as f64 + drift
    }

    /// The position of the first operation that ends at `time` or later.
    #[inline]
    pub fn first_from(&self, time: f64) -> usize {
        self.operations().partition_point(|operation| self.time(operation.end) < time)
    }
}
