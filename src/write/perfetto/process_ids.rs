//! The numbers that keep a process's packets apart from those of all others.
//!
//! Uuids and flow ids follow from the process alone, so traces that were converted one by one can be joined
//! with `cat`. Their sequence ids may be equal, since each process begins by clearing its sequence's state.

use super::proto::FIRST_SEQUENCE;
use crate::model::Process;

/// This is just above Linux's largest pid, so a stand-in is neither a real pid nor a real thread id.
const FIRST_STAND_IN_PID: i32 = 5_000_000;
/// Events repeat their track's uuid, and with this many random bits it fits in 7 bytes instead of 10. The
/// chance that any two of 1,000 processes with 100 tracks each share one is 1 in 3 million.
const UUID_BITS: u32 = 48;
/// Leaves room below a process's uuid for those of its threads and groups, above the root's 0.
const LOWEST_PROCESS_UUID: u64 = 1 << 32;
/// This bit is set in the flow ids of messages and clear in those of launches, so the two never meet.
const MESSAGE_FLOW: u64 = 1 << 63;

pub struct ProcessIds {
    /// The real pid, or a stand-in if an earlier process has the same.
    pub pid: i32,
    position: u32,
    key: u64,
    lanes: u64,
}

impl ProcessIds {
    pub fn new(process: &Process, lanes: usize) -> Self {
        let position = process.id.0;
        let pid = match i32::try_from(process.pid) {
            Ok(pid @ 1..FIRST_STAND_IN_PID) if !process.has_taken_pid => pid,
            _ => FIRST_STAND_IN_PID + position as i32,
        };
        Self { pid, position, key: process.key, lanes: lanes as u64 }
    }

    pub fn sequence(&self) -> u32 {
        FIRST_SEQUENCE + self.position
    }

    #[inline]
    pub fn process_uuid(&self) -> u64 {
        LOWEST_PROCESS_UUID + (self.key >> (u64::BITS - UUID_BITS))
    }

    /// The uuid of a thread or a group, which only has children. `count` begins at 1.
    pub fn parent_uuid(&self, count: usize) -> u64 {
        self.process_uuid() - count as u64
    }

    /// A lane may need several Perfetto tracks, which `sibling` tells apart.
    #[inline]
    pub fn track_uuid(&self, lane: usize, sibling: usize) -> u64 {
        self.process_uuid() + 1 + self.interleaved(lane, sibling)
    }

    /// Makes a number that a lane counts by itself unique in the process, without asking the other lanes.
    #[inline]
    pub fn interleaved(&self, lane: usize, count: usize) -> u64 {
        lane as u64 + count as u64 * self.lanes
    }

    #[inline]
    pub fn launch_flow_id(&self, flow: u64) -> u64 {
        self.key.wrapping_add(flow) & !MESSAGE_FLOW
    }
}

#[inline]
pub fn message_flow_id(exchange: u64) -> u64 {
    exchange | MESSAGE_FLOW
}
