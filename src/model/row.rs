//! Recorded rows as a source hands them over: ids resolved and tables joined, but nothing decided.

use std::fmt;

use serde::{Deserialize, Serialize};

use super::agent::{Agent, AgentInfo, AgentKind};
use super::anomaly::Anomaly;
use super::exchange::{Communicator, ExchangeEvent};
use super::interval::Interval;
use super::name_id::NameId;
use super::row_stats::RowKind;
use super::series::ValueMode;
use super::value::Value;
use crate::support::id::{Id, id};

#[derive(Serialize, Deserialize)]
pub struct Row<T> {
    /// The id is unique among the process's rows of this type.
    pub id: u64,
    /// Times are nanoseconds on the host's clock, and 0 if they were not recorded.
    pub start: u64,
    pub end: u64,
    pub thread: Thread,
    /// A call shares this id with the work that it launched. It is 0 if there is none.
    pub correlation_id: u64,
    /// Why the row must be left out, if it must.
    pub fault: Option<Anomaly>,
    /// The extras are boxed because few rows have any.
    pub extras: Option<Box<Extras>>,
    pub what: T,
}

impl<T> Row<T> {
    #[inline(always)]
    pub fn new(id: u64, start: u64, end: u64, thread: Thread, what: T) -> Self {
        Self { id, start, end, thread, correlation_id: 0, fault: None, extras: None, what }
    }

    /// Returns `None` for a row that is left out. A row that ends before it starts gets length 0.
    #[inline(always)]
    pub fn times(&self) -> Option<Interval> {
        let is_usable = self.start != 0 && self.fault.is_none();
        is_usable.then(|| Interval { start: self.start, end: self.end.max(self.start) })
    }

    pub fn logged(&self) -> Option<&LoggedCall> {
        self.extras.as_ref()?.logged.as_ref()
    }

    pub fn repeats_logged_call(&self) -> bool {
        self.extras.as_ref().is_some_and(|extras| extras.repeats_logged_call)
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
    /// There is one reading for each counter name.
    pub readings: Vec<CounterReading>,
    pub source_ids: SourceIds,
    /// Only a call from the recorder's log has this.
    pub logged: Option<LoggedCall>,
    /// Whether this is a profiler's or the user's record of a call that the log has too.
    pub repeats_logged_call: bool,
}

/// What the recorder knows of an MPI call besides its name and times.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct LoggedCall {
    /// The place in the program, like `CommBrick::borders (lmp+0x4c21f7)`, or nothing. Its text is the same on all ranks.
    pub site: NameId,
    /// They are read on request.
    pub events: Vec<ExchangeEvent>,
    /// A row that stands for a run of polls which found nothing has their number, and the nanoseconds inside them.
    pub failed_polls: Option<(u64, u64)>,
}

/// A row's category and ids as the source recorded them, which AMD's annotations repeat. They are read on request.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct SourceIds {
    /// The recorded category, like `HIP_RUNTIME_API_EXT`.
    pub category: Option<NameId>,
    /// The correlation id of the enclosing call or range, or 0 if there is none.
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
#[derive(Serialize, Deserialize)]
pub struct Region {
    /// One of the names in [`super::category`], or a lower-case name that the source recorded.
    pub category: NameId,
    pub title: RegionName,
    pub is_instant: bool,
}

#[derive(Serialize, Deserialize)]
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
    /// This name tells apart series that share a counter, like those of the cores. If empty, the counter's name is used.
    pub series_name: NameId,
}

#[derive(Clone, Copy, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Symbol {
    pub display_name: NameId,
    /// The mangled name is empty if it is unknown.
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

/// A node of a HIP graph. Both ids are 0 outside a graph, or where they were not recorded.
#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub struct GraphNode {
    pub exec_id: u64,
    pub node_id: u64,
}

#[derive(Serialize, Deserialize)]
pub struct Kernel {
    pub symbol: Symbol,
    /// The text of the range that was recorded with the kernel. It is read on request.
    pub range_text: Option<Box<str>>,
    pub placement: Placement,
    pub dispatch_id: Option<u64>,
    /// The grid's size in work-items.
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
    /// The operation's name, like `nccl:allreduce`.
    pub name: NameId,
    /// A position in [`Inventory::groups`].
    pub group: Option<usize>,
    /// The operation's number within its group.
    pub sequence: Option<u64>,
    /// Whether this process is known to be the root, as the sender of a broadcast is.
    pub is_root: bool,
    pub bytes_sent: Option<u64>,
    pub bytes_received: Option<u64>,
    pub message: Option<RecordedMessage>,
}

/// The ranks between which a kernel sends or receives.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct RecordedMessage {
    /// A position in [`Inventory::communicators`].
    pub communicator: u32,
    /// Both ends have the same, and no messages in another direction or group do.
    pub sequence: u64,
    pub peer: u32,
    pub is_sent: bool,
}

/// A communicator of PyTorch's.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct ProcessGroup {
    /// All ranks of the group record the same name.
    pub name: String,
    pub description: String,
    pub size: Option<u64>,
    /// The list is empty if the ranks were not recorded.
    pub ranks: Vec<u64>,
}

#[derive(Serialize, Deserialize)]
pub struct MemoryCopy {
    pub name: NameId,
    /// Both ends are as recorded, except that a copy to the host never ends at a GPU.
    pub source: Agent,
    pub destination: Agent,
    /// The GPU whose stream the copy is on.
    pub device: Agent,
    /// Only a copy between the host and a GPU has a direction.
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
    /// Whether the profiler may have failed to record the matching free.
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
    /// The agents are sorted, so that tracks do not depend on the order of a table.
    pub agents: Vec<AgentInfo>,
    pub counters: Vec<Counter>,
    /// The format has no [`Kernel::range_text`], so the range around a kernel's launch has to stand in.
    pub lacks_range_texts: bool,
    pub groups: Vec<ProcessGroup>,
    pub communicators: Vec<Communicator>,
    /// The pauses in which the profiler was switched off.
    pub unrecorded: Vec<Interval>,
    /// The counts of events that only repeat what the rows say, by name. An event with a kind counts as a filtered row.
    pub other_events: Vec<(&'static str, Option<RowKind>, u64)>,
}

impl Inventory {
    /// Returns `None` for an agent that is unknown or is no GPU.
    pub fn gpu(&self, agent: Agent) -> Option<&AgentInfo> {
        Some(&self.agents[agent.id()?.index()]).filter(|info| info.kind == AgentKind::Gpu)
    }
}
