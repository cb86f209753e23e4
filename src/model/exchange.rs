//! MPI messages and collectives as they were recorded, so that nothing about them is inferred. "Exchange" is the word
//! for both.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::communication::OperationKind;

/// What one call did for one exchange. All ranks are those of `MPI_COMM_WORLD`.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct ExchangeEvent {
    /// `None` if MPI's rules cannot tell which exchange it is, as after a gap in the log.
    pub key: Option<ExchangeKey>,
    /// A position in [`Inventory::communicators`](super::Inventory::communicators).
    pub communicator: u32,
    pub part: ExchangePart,
    pub stage: Stage,
}

/// Each process computes it from its log alone, and all that take part in an exchange get the same.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct ExchangeKey {
    /// A hash of what MPI keeps in order: a communicator's collectives, or its messages with one sender, receiver and tag.
    pub sequence: u64,
    /// The position in that order, from 0.
    pub number: u64,
}

/// A process's part in an exchange. It is the same at both stages, so a posted wildcard already has its true sender.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum ExchangePart {
    Send {
        receiver: u32,
        tag: u32,
        bytes: u64,
    },
    Receive {
        sender: u32,
        tag: u32,
        /// The MPI library may not tell.
        bytes: Option<u64>,
    },
    Collective {
        kind: CollectiveKind,
        /// It is also `None` on the root's side of an intercommunicator, except for the root itself.
        root: Option<u32>,
        bytes_sent: u64,
        bytes_received: u64,
    },
}

impl ExchangePart {
    /// Whether a message's line ends at this stage. It leads from the start of the send to the completion of the receive.
    pub fn is_end_of_message(self, stage: Stage) -> bool {
        match self {
            Self::Send { .. } => stage.begins(),
            Self::Receive { .. } => stage.completes(),
            Self::Collective { .. } => false,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum CollectiveKind {
    Ordinary(OperationKind),
    /// Each member waits only for its neighbours.
    AmongNeighbours(OperationKind),
    MakeCommunicator,
}

/// A request's number is unique within its process, also for each start of a persistent one.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Stage {
    /// The call both began and completed the part.
    Whole,
    /// The completion may never be recorded, as for a request that was freed.
    Posted {
        request: u64,
    },
    Completed {
        request: u64,
    },
}

impl Stage {
    pub fn begins(self) -> bool {
        !matches!(self, Self::Completed { .. })
    }

    pub fn completes(self) -> bool {
        !matches!(self, Self::Posted { .. })
    }
}

/// One of MPI's communicators. Equal lists of one process are shared.
#[derive(Clone, Debug, PartialEq)]
pub struct Communicator {
    /// It is the same for all members, and differs for every other communicator of the run. `None` if that is unknown.
    pub key: Option<u64>,
    pub is_world: bool,
    /// The world rank of each member, in the communicator's order.
    pub members: Arc<[u32]>,
    /// The other side of an intercommunicator.
    pub remote_members: Option<Arc<[u32]>>,
}

impl Communicator {
    /// All members get the same name, without asking each other.
    pub fn name(&self) -> String {
        let size = self.members.len() + self.remote_members.as_ref().map_or(0, |remote| remote.len());
        let kind = if self.remote_members.is_some() { "intercommunicator" } else { "communicator" };
        match self.key {
            _ if self.is_world => "MPI_COMM_WORLD".into(),
            Some(key) => format!("{kind} {:08x} of size {size}", key as u32),
            None => format!("{kind} of size {size}"),
        }
    }
}
