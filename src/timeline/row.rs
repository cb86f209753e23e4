//! Recorded rows as a reader hands them over: ids resolved and tables joined, but nothing decided.

use std::fmt;

use serde::{Deserialize, Serialize};

use super::{Accrual, Agent, AgentInfo, NameId, Value};

/// A batch from one table.
pub enum Rows<'a> {
    Kernels(&'a [Row<Kernel>]),
    Copies(&'a [Row<MemoryCopy>]),
    Allocations(&'a [Row<Allocation>]),
    GraphLaunches(&'a [Row<GraphLaunch>]),
    HipEvents(&'a [Row<HipEvent>]),
    Regions(&'a [Row<Region>]),
    Samples(&'a [Row<Sample>]),
}

pub struct Row<T> {
    /// Unique within its table.
    pub id: u64,
    /// 0 if not recorded.
    pub start: u64,
    pub end: u64,
    pub thread: Thread,
    pub event: Event,
    pub what: T,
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

#[derive(Default, Serialize, Deserialize)]
pub struct Event {
    /// As recorded, like `HIP_RUNTIME_API_EXT`.
    pub category: NameId,
    /// Shared by a call and the work that it launched; 0 if there is none.
    pub stack_id: u64,
    /// Boxed because few rows have any.
    pub extras: Option<Box<Extras>>,
}

impl Event {
    pub fn message(&self) -> Option<NameId> {
        self.extras.as_ref()?.message
    }

    pub fn readings(&self) -> &[Reading] {
        self.extras.as_ref().map_or(&[], |extras| &extras.readings)
    }
}

#[derive(Default, Serialize, Deserialize)]
pub struct Extras {
    /// The user's ROCTx text.
    pub message: Option<NameId>,
    /// The details of a KFD event and the arguments of a call.
    pub fields: Vec<(NameId, Value)>,
    /// One per counter name, summed over its hardware instances.
    pub readings: Vec<Reading>,
}

#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Reading {
    /// A position in [`Definitions::counters`].
    pub counter: u32,
    pub value: f64,
    /// How many rows were summed.
    pub instances: u64,
}

pub struct Region {
    pub name: NameId,
}

pub struct Sample {
    pub track_name: NameId,
    pub nature: SampleNature,
}

pub enum SampleNature {
    /// A ROCTx mark, or a call that took no time.
    Instant,
    /// Holds the one counter that its track is named for.
    Gauge,
    /// Holds counters that were streamed from this agent during a kernel.
    Streamed(Agent),
    RepeatsRegion,
    WithoutValue,
}

#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
pub struct Symbol {
    pub display_name: NameId,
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

/// 0 outside a HIP graph.
#[derive(Clone, Copy)]
pub struct GraphNode {
    pub exec_id: u64,
    pub node_id: u64,
}

pub struct Kernel {
    pub symbol: Symbol,
    /// The ROCTx range recorded with it, for `--kernel-rename`.
    pub range_name: NameId,
    pub placement: Placement,
    pub dispatch_id: Option<u64>,
    pub grid: [Option<u64>; 3],
    pub workgroup: [Option<u64>; 3],
    pub lds_bytes: Option<u64>,
    pub scratch_bytes: Option<u64>,
    pub graph: GraphNode,
}

pub struct MemoryCopy {
    pub name: NameId,
    pub source: Agent,
    pub destination: Agent,
    pub stream: Option<u64>,
    pub bytes: Option<u64>,
    pub graph: GraphNode,
}

#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Allocation {
    pub operation: MemoryOperation,
    pub level: MemoryLevel,
    pub placement: Placement,
    pub address: Option<u64>,
    pub bytes: Option<u64>,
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

pub struct HipEvent {
    pub name: NameId,
    pub placement: Placement,
    pub handle: Option<u64>,
    pub source_queue: Option<u64>,
}

pub struct Counter {
    pub name: NameId,
    pub unit: NameId,
    pub accrual: Accrual,
    pub agent: Agent,
}

/// What rows refer to by position.
#[derive(Default)]
pub struct Definitions {
    pub agents: Vec<AgentInfo>,
    pub counters: Vec<Counter>,
}
