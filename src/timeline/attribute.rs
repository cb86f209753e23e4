//! What a span carries besides its name and times.

use serde::{Deserialize, Serialize};

use super::{NameId, Thread};

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum Value {
    Unsigned(u64),
    Signed(i64),
    Real(f64),
    Text(NameId),
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum Detail {
    Attribute(NameId, Value),
    /// This call launched the operation with that flow id, which is unique within the process.
    FlowOut(u64),
    /// This operation's flow id. There may be no call with the other end.
    FlowIn(u64),
    Transfer(Transfer),
}

/// A copy between a host thread and a device.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Transfer {
    pub thread: Thread,
    pub to_device: bool,
    pub bytes: u64,
    pub correlation_id: u64,
}

/// Gives each name a constant id: its position in `BUILT_IN_NAMES`, with which every name table begins.
macro_rules! built_in_names {
    ($($constant:ident = $text:literal,)*) => {
        #[allow(non_camel_case_types, clippy::upper_case_acronyms)]
        enum Position { _Empty, $($constant),* }
        $(pub const $constant: NameId = NameId(Position::$constant as u32);)*
        pub const BUILT_IN_NAMES: &[&str] = &["", $($text),*];
    };
}

built_in_names! {
    CATEGORY = "category",
    CORRELATION_ID = "correlation_id",
    DISPATCH_ID = "dispatch_id",
    STREAM = "stream",
    GRID_X = "grid_x",
    GRID_Y = "grid_y",
    GRID_Z = "grid_z",
    WORKGROUP_X = "workgroup_x",
    WORKGROUP_Y = "workgroup_y",
    WORKGROUP_Z = "workgroup_z",
    LDS_BYTES = "lds_bytes",
    SCRATCH_BYTES = "scratch_bytes",
    KERNEL = "kernel",
    BYTES = "bytes",
    ADDRESS = "address",
    SRC_AGENT = "src_agent",
    DST_AGENT = "dst_agent",
    GRAPH_EXEC_ID = "graph_exec_id",
    GRAPH_NODE_ID = "graph_node_id",
    KERNEL_DISPATCH_COUNT = "kernel_dispatch_count",
    HIP_EVENT_HANDLE = "hip_event_handle",
    SOURCE_QUEUE_ID = "source_queue_id",
}
