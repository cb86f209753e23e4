//! Attributes launches to RCCL's operations, by following one thread's calls in time order.

use serde::{Deserialize, Serialize};

use crate::model::{Interval, NameId, OperationKind, attribute};

#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum RcclCall {
    Operation(OperationKind),
    /// A range like `nccl:all_reduce`, which PyTorch puts around a launch and around other work too.
    Range,
    GroupStart,
    GroupEnd,
}

impl RcclCall {
    #[inline]
    pub fn of(name: &str) -> Option<Self> {
        match name.strip_prefix("nccl")? {
            "GroupStart" => Some(Self::GroupStart),
            "GroupEnd" => Some(Self::GroupEnd),
            rest if rest.starts_with(':') => OperationKind::of(name).map(|_| Self::Range),
            _ => OperationKind::of(name).map(Self::Operation),
        }
    }
}

#[derive(Default)]
pub(super) struct RcclThread {
    /// The operation that the outermost open call launches, if any, and the end of that call.
    call: (Option<NameId>, u64),
    range: (Option<NameId>, u64),
    group_depth: usize,
    /// The name that the calls of the open group share, and whether all of them are sends and receives.
    grouped: Option<(Option<NameId>, bool)>,
    /// Whether the latest call that should launch a kernel has launched none so far.
    owes_kernel: bool,
    has_missed_kernel: bool,
}

impl RcclThread {
    /// Calls must come in the order of their starts. Returns the operation's name if this call should launch a kernel.
    pub fn enter(&mut self, name: NameId, call: RcclCall, times: Interval) -> Option<NameId> {
        let end = times.end.max(times.start + 1);
        let launched = match call {
            RcclCall::Range => {
                self.range = (Some(name), end);
                return None;
            }
            _ if times.start < self.call.1 => return None,
            RcclCall::Operation(_) if self.group_depth == 0 => Some(name),
            RcclCall::Operation(kind) => {
                let (common, are_point_to_point) = self.grouped.unwrap_or((Some(name), true));
                self.grouped = Some((
                    common.filter(|common| *common == name),
                    are_point_to_point && kind.is_point_to_point(),
                ));
                None
            }
            RcclCall::GroupStart => {
                self.group_depth += 1;
                None
            }
            RcclCall::GroupEnd => {
                self.group_depth = self.group_depth.saturating_sub(1);
                let grouped = self.grouped.take_if(|_| self.group_depth == 0);
                grouped.map(|(common, are_point_to_point)| {
                    common.unwrap_or(if are_point_to_point { attribute::SEND_AND_RECEIVE } else { name })
                })
            }
        };
        self.call = (launched, end);
        if launched.is_some() {
            self.has_missed_kernel |= std::mem::replace(&mut self.owes_kernel, true);
        }
        launched
    }

    /// Returns the operation and the PyTorch range in which a launch at this time was made.
    pub fn attribute_launch(&mut self, time: u64) -> (Option<NameId>, Option<NameId>) {
        let [call, range] = [self.call, self.range].map(|(name, end)| name.filter(|_| time < end));
        self.owes_kernel &= call.is_none();
        (call, range)
    }

    pub fn has_calls_without_kernel(&self) -> bool {
        self.has_missed_kernel || self.owes_kernel
    }
}
