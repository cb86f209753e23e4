//! What is kept of one file, until the conversion ends.

use std::borrow::Cow;
use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::devices::Devices;
use super::times::Time;
use crate::model::{Communicator, Interval, ProcessGroup, RowKind, Thread, Value};
use crate::support::id::id;
use crate::support::spill::{Index, SortedRecords};

id!(
    /// A position in [`ParsedTrace::names`].
    NameIndex
);

pub struct ParsedTrace {
    /// The names of kernels, calls, frames, categories and arguments. They may spill, since a job has thousands of files.
    pub names: SortedRecords,
    /// The records come in chunks, which can be read side by side.
    pub gpu_records: Vec<SortedRecords>,
    pub host_records: Vec<SortedRecords>,
    /// The calls that launched GPU work, by correlation id.
    pub launches: Index<Launch>,
    /// The roots of collectives, as ranks in their groups, by [`Collective::root_key`].
    pub roots: Index<u64>,
    pub devices: Devices,
    /// The model of each GPU, by its number.
    pub gpus: BTreeMap<i64, String>,
    /// The process groups, each with the rank of this process in it.
    pub groups: Vec<(ProcessGroup, Option<u64>)>,
    pub communicators: Vec<Communicator>,
    /// The lowest and the highest number of a `ProfilerStep`.
    pub steps: Option<(u64, u64)>,
    pub counters: Vec<NameIndex>,
    /// The time in nanoseconds from which the records' times count.
    pub base: u64,
    /// Whether the times were written without padding their decimals, so that `.47` means 47 ns.
    pub is_unpadded: bool,
    /// From the start of the first record to the end of the last.
    pub times: Interval,
    pub other_events: OtherEvents,
}

impl ParsedTrace {
    /// A time before the base is written as 0, which means that there is no start.
    #[inline]
    pub fn times_of(&self, start: Time, duration: Time) -> (u64, u64) {
        let start = match start.get(self.is_unpadded) {
            0 => 0,
            since_base => self.base + since_base,
        };
        (start, start.saturating_add(duration.get(self.is_unpadded)).min(i64::MAX as u64))
    }
}

/// The events that do not become rows.
#[derive(Clone, Default)]
pub struct OtherEvents {
    /// A `gpu_user_annotation` only repeats a range on a GPU's row.
    pub annotation_copies: u64,
    /// The span and the two instants that stand for the recording itself.
    pub about_recording: u64,
    /// Flow events say no more than the correlation ids do.
    pub flows: u64,
    pub metadata: u64,
    pub unknown: u64,
    pub invalid_texts: u64,
}

impl OtherEvents {
    /// Returns the counts under their names in the report. Events that have a time also count as a kind of row.
    pub fn by_name(&self) -> [(&'static str, Option<RowKind>, u64); 4] {
        [
            ("annotation_copy", Some(RowKind::Range), self.annotation_copies),
            ("about_recording", Some(RowKind::Mark), self.about_recording),
            ("flow", None, self.flows),
            ("metadata", None, self.metadata),
        ]
    }
}

/// What GPU work needs to know of the call that launched it. With ROCm, the sizes may be on the call alone.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Launch {
    pub thread: Thread,
    pub sizes: Sizes,
    pub has_grid_in_work_items: bool,
}

#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub struct Sizes {
    pub grid: Option<[u64; 3]>,
    pub block: Option<[u64; 3]>,
    pub shared_bytes: Option<u64>,
    pub bytes: Option<u64>,
}

#[derive(Serialize, Deserialize)]
pub struct Record<'a, T> {
    pub start: Time,
    pub duration: Time,
    /// The id is 0 if none was recorded.
    pub correlation_id: u64,
    #[serde(borrow)]
    pub attributes: Vec<(NameIndex, Value<Cow<'a, str>>)>,
    pub what: T,
}

#[derive(Serialize, Deserialize)]
pub struct HostEvent<'a> {
    pub thread: Thread,
    pub category: NameIndex,
    #[serde(borrow)]
    pub kind: HostKind<'a>,
}

#[derive(Serialize, Deserialize)]
pub enum HostKind<'a> {
    Function(NameIndex),
    Range(&'a str),
    Mark(&'a str),
    /// The record's attributes are the counters' values.
    Counters,
}

#[derive(Serialize, Deserialize)]
pub struct GpuEvent {
    pub kind: GpuKind,
    pub name: NameIndex,
    pub device: Option<i64>,
    pub stream: Option<u64>,
    pub sizes: Sizes,
}

#[derive(Serialize, Deserialize)]
pub enum GpuKind {
    Kernel(Option<Collective>),
    /// Whether each end is on the host, where its name says so.
    Copy(Option<[bool; 2]>),
    Wait,
}

impl GpuKind {
    pub fn is_download(&self) -> bool {
        matches!(self, Self::Copy(Some([_, true])))
    }
}

#[derive(Serialize, Deserialize)]
pub struct Collective {
    pub name: NameIndex,
    /// A position in [`ParsedTrace::groups`].
    pub group: Option<u32>,
    pub sequence: Option<u64>,
    /// The key of the operation's root in [`ParsedTrace::roots`], if it has a root.
    pub root_key: Option<u64>,
    pub peer: Option<Peer>,
    pub bytes_sent: Option<u64>,
    pub bytes_received: Option<u64>,
}

#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Peer {
    /// A position in [`ParsedTrace::communicators`].
    pub communicator: u32,
    pub rank: u32,
    pub receives: bool,
}
