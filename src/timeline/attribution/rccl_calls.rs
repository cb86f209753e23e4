//! Follows one thread's RCCL calls, to say which of them a launch is for.

use serde::{Deserialize, Serialize};

use crate::model::{Interval, NameId, role_of_communication};

#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum RcclCall {
    Communication,
    GroupStart,
    GroupEnd,
    Other,
}

impl RcclCall {
    pub fn of(name: &str) -> Self {
        match name {
            "ncclGroupStart" => Self::GroupStart,
            "ncclGroupEnd" => Self::GroupEnd,
            _ if role_of_communication(name).is_some() => Self::Communication,
            _ => Self::Other,
        }
    }
}

#[derive(Default)]
pub(super) struct RcclThread {
    /// What the outermost open call stands for, and its end.
    open: Option<(NameId, u64)>,
    group_depth: usize,
    /// The distinct names in the open group; a second is enough to know that it is mixed.
    grouped: Vec<NameId>,
}

impl RcclThread {
    /// A group launches in `ncclGroupEnd`. That stands for the group's calls if they all have one name.
    pub fn enter(&mut self, name: NameId, call: RcclCall, times: Interval) {
        if self.call_at(times.start).is_some() {
            return;
        }
        let mut stands_for = name;
        match call {
            RcclCall::GroupStart => self.group_depth += 1,
            RcclCall::Communication
                if self.group_depth > 0 && self.grouped.len() < 2 && !self.grouped.contains(&name) =>
            {
                self.grouped.push(name);
            }
            RcclCall::GroupEnd if self.group_depth > 1 => self.group_depth -= 1,
            RcclCall::GroupEnd => {
                if let [only] = self.grouped[..] {
                    stands_for = only;
                }
                self.group_depth = 0;
                self.grouped.clear();
            }
            _ => {}
        }
        self.open = Some((stands_for, times.end.max(times.start + 1)));
    }

    pub fn call_at(&self, time: u64) -> Option<NameId> {
        self.open.filter(|(_, end)| time < *end).map(|(name, _)| name)
    }
}
