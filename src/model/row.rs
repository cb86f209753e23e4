//! Recorded rows as a source hands them over: ids resolved and tables joined, but nothing decided.

use std::fmt;

use serde::{Deserialize, Serialize};

use super::agent::{Agent, AgentInfo, AgentKind};
use super::anomaly::Anomaly;
use super::interval::Interval;
use super::name_id::NameId;
use super::row_stats::RowKind;
use super::series::ValueMode;
use super::value::Value;
use crate::support::id::{Id, id};

#[derive(Serialize, Deserialize)]
pub struct Row<T> {
    /// Unique among the process's rows of its type.
    pub id: u64,
    /// On the host's clock; 0 if not recorded.
    pub start: u64,
    pub end: u64,
    pub thread: Thread,
    /// Shared by a call and the work that it launched; 0 if there is none.
    pub correlation_id: u64,
    /// Why the row must be left out, if it must.
    pub fault: Option<Anomaly>,
    /// Boxed because few rows have any.
    pub extras: Option<Box<Extras>>,
    pub what: T,
}

impl<T> Row<T> {
    #[inline(always)]
    pub fn new(id: u64, start: u64, end: u64, thread: Thread, what: T) -> Self {
        Self { id, start, end, thread, correlation_id: 0, fault: None, extras: None, what }
    }

    /// `None` for a row that is left out. One that ends before it starts has length 0.
    #[inline(always)]
    pub fn times(&self) -> Option<Interval> {
        let is_usable = self.start != 0 && self.fault.is_none();
        is_usable.then(|| Interval { start: self.start, end: self.end.max(self.start) })
    }

    pub fn readings(&self) -> &[CounterReading] {
        self.extras.as_ref().map_or(&[], |extras| &extras.readings)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub enum Thread {
    /// The operating system's id.
    Known(i64),
    /// An id that the thread table does not hold.
    Dangling(i64),
    None,
}

impl fmt::Display for Thread {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Known(tid) => write!(f, "Thread {tid}"),
            Self::Dangling(id) => write!(f, "Unknown Thread {id}"),
            Self::None => f.write_str("Unknown Thread"),
        }
    }
}

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Extras {
    /// Recorded details, like those of a KFD event or the arguments of a call.
    pub fields: Vec<(NameId, Value<Box<str>>)>,
    /// One for each counter name.
    pub readings: Vec<CounterReading>,
    pub source_ids: SourceIds,
}

/// The source's own words and ids for a row, which AMD's annotations repeat. Empty unless that was asked for.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct SourceIds {
    /// As recorded, like `HIP_RUNTIME_API_EXT`.
    pub category: Option<NameId>,
    /// The correlation id of the call or range around it; 0 if there is none.
    pub parent_id: Option<u64>,
    pub symbol_id: Option<u64>,
}

id!(
    /// A position in [`Inventory::counters`].
    CounterId
);

#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct CounterReading {
    pub counter: CounterId,
    pub value: f64,
}

/// What a host thread did: a call or a range, or if it is an instant, a call that took no time or a mark.
pub struct Region {
    /// The text of one of [`super::category`]'s, or a lower-case one of the source's own.
    pub category: NameId,
    pub title: RegionName,
    pub is_instant: bool,
}

pub enum RegionName {
    Function(NameId),
    /// What the user called a range or a mark.
    Text {
        text: Box<str>,
        /// Whether another row was recorded as its child, which shows that it was on the call stack.
        is_parent: bool,
    },
}

/// The values of some counters at one moment. They are the row's readings.
pub struct Sample {
    pub category: NameId,
    pub agent: Agent,
    /// Tells apart the series that share a counter, like those of the cores. Empty for the counter's name.
    pub series_name: NameId,
}

#[derive(Clone, Copy, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Symbol {
    pub display_name: NameId,
    /// Empty if unknown.
    pub mangled_name: NameId,
    /// Scalar, architectural vector and accumulation vector registers.
    pub registers: [Option<u16>; 3],
}

/// Where GPU work ran.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Placement {
    pub agent: Agent,
    pub queue: Option<u64>,
    pub stream: Option<u64>,
}

/// 0 outside a HIP graph, or where that was not recorded.
#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub struct GraphNode {
    pub exec_id: u64,
    pub node_id: u64,
}

#[derive(Serialize, Deserialize)]
pub struct Kernel {
    pub symbol: Symbol,
    /// The text of the range that was recorded with it, if that was asked for.
    pub range_text: Option<Box<str>>,
    pub placement: Placement,
    pub dispatch_id: Option<u64>,
    /// In work-items.
    pub grid: [Option<u64>; 3],
    pub workgroup: [Option<u64>; 3],
    pub lds_bytes: Option<u64>,
    pub scratch_bytes: Option<u64>,
    pub graph: GraphNode,
    pub operation: Option<Box<RecordedOperation>>,
}

/// What PyTorch records of a kernel that communicates.
#[derive(Serialize, Deserialize)]
pub struct RecordedOperation {
    /// Like `nccl:allreduce`.
    pub name: NameId,
    /// A position in [`Inventory::groups`].
    pub group: Option<usize>,
    /// Its number among the group's operations.
    pub sequence: Option<u64>,
    /// Whether this process is known to be the root, as the sender of a broadcast is.
    pub is_root: bool,
    pub bytes_sent: Option<u64>,
    pub bytes_received: Option<u64>,
}

/// A communicator of PyTorch's.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct ProcessGroup {
    /// The same on all of its ranks.
    pub name: String,
    pub description: String,
    pub size: Option<u64>,
    /// Empty if they were not recorded.
    pub ranks: Vec<u64>,
}

#[derive(Serialize, Deserialize)]
pub struct MemoryCopy {
    pub name: NameId,
    /// As recorded, except that a copy to the host never ends at a GPU.
    pub source: Agent,
    pub destination: Agent,
    /// The GPU whose stream it is on.
    pub device: Agent,
    /// `None` unless it goes between the host and a GPU.
    pub direction: Option<Direction>,
    pub stream: Option<u64>,
    pub bytes: Option<u64>,
    pub graph: GraphNode,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum Direction {
    ToDevice,
    ToHost,
}

#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Allocation {
    pub operation: MemoryOperation,
    pub level: MemoryLevel,
    pub placement: Placement,
    pub address: Option<u64>,
    pub bytes: Option<u64>,
    /// Whether its profiler is one that may not record the free.
    pub may_lack_free: bool,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum MemoryOperation {
    Allocate,
    Free,
    Other,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub enum MemoryLevel {
    Real,
    Virtual,
    Scratch,
    Unknown,
}

pub struct GraphLaunch {
    pub agent: Agent,
    pub exec_id: Option<u64>,
    pub kernel_count: Option<u64>,
}

#[derive(Serialize, Deserialize)]
pub struct HipEvent {
    pub name: NameId,
    pub placement: Placement,
    pub handle: Option<u64>,
    pub source_queue: Option<u64>,
}

pub struct Counter {
    pub name: NameId,
    pub unit: NameId,
    pub value_mode: ValueMode,
    pub agent: Agent,
}

/// What rows refer to by position.
#[derive(Default)]
pub struct Inventory {
    /// In their own order, so that tracks do not depend on the order of a table.
    pub agents: Vec<AgentInfo>,
    pub counters: Vec<Counter>,
    /// The format has no [`Kernel::range_text`], so the range around a kernel's launch has to stand in.
    pub lacks_range_texts: bool,
    pub groups: Vec<ProcessGroup>,
    /// When the profiler was off, between the times at which it recorded.
    pub unrecorded: Vec<Interval>,
    /// How many events of each sort say nothing that the rows do not. Those with a kind count as rows that are filtered.
    pub other_events: Vec<(&'static str, Option<RowKind>, u64)>,
}

impl Inventory {
    /// `None` for an agent that is no GPU, or unknown.
    pub fn gpu(&self, agent: Agent) -> Option<&AgentInfo> {
        Some(&self.agents[agent.id()?.index()]).filter(|info| info.kind == AgentKind::Gpu)
    }
}
