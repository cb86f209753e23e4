//! The id of a name, and the names whose ids are the same in every process.

use crate::support::id::id;

id!(
    /// Ids depend on thread timing, so they must never show in a trace.
    NameId
);

impl NameId {
    pub const EMPTY: Self = Self(0);
}

/// Gives each name a constant id: its position in `ALL`, with which every name table begins.
macro_rules! attributes {
    ($($constant:ident = $text:literal,)*) => {
        /// The names of the attributes that the converter adds.
        pub mod attribute {
            use $crate::model::name_id::NameId;

            #[allow(non_camel_case_types, clippy::upper_case_acronyms)]
            enum Position { _Empty, $($constant),* }
            $(pub const $constant: NameId = NameId(Position::$constant as u32);)*
            pub const ALL: &[&str] = &["", $($text),*];
        }
    };
}

attributes! {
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
    COLLECTIVE = "collective",
    COLLECTIVE_ID = "collective_id",
    PAIR_ID = "pair_id",
    PROCESS_GROUP = "process_group",
    BYTES_SENT = "bytes_sent",
    BYTES_RECEIVED = "bytes_received",
    WAIT_NS = "wait_ns",
    LAST_RANK = "last_rank",
    COUNT = "count",
    BUSY_NS = "busy_ns",
    MOSTLY = "mostly",
    CALL_SITE = "call_site",
    FAILED_POLLS = "failed_polls",
    POLLING_NS = "polling_ns",
    // This is no attribute, but the value of `collective` for a group of sends and receives.
    SEND_AND_RECEIVE = "ncclSendRecv",
}
