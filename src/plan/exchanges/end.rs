//! One process's share of an exchange, with the calls that began and completed it.

use serde::{Deserialize, Serialize};

use crate::model::{ExchangePart, Interval, Thread};

/// A send, a receive, or one member's part in a collective.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct End {
    /// A position among the job's logs.
    pub log: u32,
    /// A position among the communicators of that log.
    pub communicator: u32,
    pub part: ExchangePart,
    pub calls: Calls,
}

#[derive(Clone, Copy, Serialize, Deserialize)]
pub enum Calls {
    Blocking(Call),
    /// Either call may be missing from the log.
    Nonblocking {
        posting: Option<Call>,
        completing: Option<Call>,
    },
}

/// The call in which an event was recorded.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Call {
    pub row_id: u64,
    /// The event's position among those of the call.
    pub event: u32,
    pub thread: Thread,
    /// The time is as recorded.
    pub start: u64,
    pub duration: u64,
    /// How long before its start its thread began the failed polls that it ends, or 0.
    pub polled_for: u64,
}

impl Call {
    pub fn times(&self) -> Interval {
        Interval { start: self.start, end: self.start + self.duration }
    }
}

impl End {
    pub fn posting(&self) -> Option<&Call> {
        match &self.calls {
            Calls::Blocking(call) => Some(call),
            Calls::Nonblocking { posting, .. } => posting.as_ref(),
        }
    }

    pub fn completing(&self) -> Option<&Call> {
        match &self.calls {
            Calls::Blocking(call) => Some(call),
            Calls::Nonblocking { completing, .. } => completing.as_ref(),
        }
    }

    /// Whether the log has the calls without which the end cannot be placed in time. A send need not have completed.
    pub fn is_usable(&self) -> bool {
        match self.part {
            ExchangePart::Send { .. } => self.posting().is_some(),
            ExchangePart::Receive { .. } => self.completing().is_some(),
            ExchangePart::Collective { .. } => self.posting().is_some() && self.completing().is_some(),
        }
    }

    /// The recorded time at which a matched send or member began.
    pub fn began(&self) -> u64 {
        self.posting().expect("a usable send or member was posted").start
    }

    /// The recorded times of the call that completed a matched receive or member.
    pub fn completion(&self) -> Interval {
        self.completing().expect("a usable receive or member was completed").times()
    }
}
