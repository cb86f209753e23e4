//! The numbers that keep a process's packets apart from those of all others.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use crate::timeline::Process;

/// Just above Linux's largest pid, so a stand-in is neither a real pid nor a real thread id.
const FIRST_STAND_IN_PID: i32 = 5_000_000;
/// 2^64 divided by the golden ratio: its multiples stay as far apart as any can.
const FLOW_STRIDE: u64 = 0x9e37_79b9_7f4a_7c15;

#[derive(Clone, Serialize, Deserialize)]
pub struct Identity {
    pub(super) position: u32,
    count: u32,
    /// The real one, unless an earlier process has that.
    pub(super) pid: i32,
    pub(super) rank_digits: usize,
}

impl Identity {
    /// `processes` are in rank order.
    pub fn of_each(processes: &[&Process]) -> Vec<Self> {
        let highest_rank = processes.iter().filter_map(|process| process.rank).max();
        let rank_digits = highest_rank.unwrap_or(0).to_string().len();
        let mut taken = BTreeSet::new();
        let identity = |(position, process): (u32, &&Process)| {
            let real = i32::try_from(process.pid)
                .ok()
                .filter(|pid| (1..FIRST_STAND_IN_PID).contains(pid) && taken.insert(*pid));
            Self {
                position,
                count: processes.len() as u32,
                pid: real.unwrap_or(FIRST_STAND_IN_PID + position as i32),
                rank_digits,
            }
        };
        (0..).zip(processes).map(identity).collect()
    }

    /// Sequence 1 is reserved for Perfetto's own service.
    pub(super) fn sequence(&self) -> u32 {
        self.position + 2
    }

    pub(super) fn process_uuid(&self) -> u64 {
        u64::from(self.position) + 1
    }

    /// A lane may need several tracks, told apart by `part`. Every event repeats this number, so the
    /// usual ones are small.
    #[inline]
    pub(super) fn track_uuid(&self, lane: usize, lanes: usize, part: usize) -> u64 {
        (1 + lane + part * lanes) as u64 * u64::from(self.count) + self.process_uuid()
    }

    #[inline]
    pub(super) fn flow_id(&self, flow: u64) -> u64 {
        self.process_uuid().wrapping_mul(FLOW_STRIDE).wrapping_add(flow)
    }
}
