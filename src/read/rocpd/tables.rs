//! The tables and columns that are read, with their names in AMD's public views.

use crate::read::sqlite::{Declaration, Table, optional, required, table, view_only};

/// The columns that every table of spans has.
pub trait Timed: Table {
    const START: Self;
    const END: Self;
    const TID: Self;
    const EVENT_ID: Self;
    /// A view has the event's columns instead of its id.
    const CATEGORY: Self;
    const STACK_ID: Self;
    const EXTDATA: Self;
}

macro_rules! timed_table {
    ($name:ident, $table:literal, $view:literal, { $($columns:tt)* }) => {
        table!($name, $table, $view, {
            Start = required("start"),
            End = required("end"),
            Tid = required("tid"),
            EventId = optional("event_id").in_view(""),
            Category = view_only("category"),
            StackId = view_only("stack_id"),
            Extdata = view_only("extdata"),
            $($columns)*
        });

        impl Timed for $name {
            const START: Self = Self::Start;
            const END: Self = Self::End;
            const TID: Self = Self::Tid;
            const EVENT_ID: Self = Self::EventId;
            const CATEGORY: Self = Self::Category;
            const STACK_ID: Self = Self::StackId;
            const EXTDATA: Self = Self::Extdata;
        }
    };
}

timed_table!(Regions, "rocpd_region", "regions", { Name = required("name_id").in_view("name") });

timed_table!(Kernels, "rocpd_kernel_dispatch", "kernels", {
    Symbol = required("kernel_id").in_view("name"),
    Sgprs = view_only("sgpr_count"),
    Vgprs = view_only("vgpr_count"),
    AccumVgprs = view_only("accum_vgpr_count"),
    RangeText = optional("region_name_id").in_view("region"),
    Agent = required("agent_id").in_view("agent_abs_index").or_in_view("agent_absolute_index"),
    Queue = required("queue_id"),
    Stream = optional("stream_id"),
    DispatchId = optional("dispatch_id"),
    GridX = optional("grid_size_x").in_view("grid_x").detail(),
    GridY = optional("grid_size_y").in_view("grid_y").detail(),
    GridZ = optional("grid_size_z").in_view("grid_z").detail(),
    WorkgroupX = optional("workgroup_size_x").in_view("workgroup_x").detail(),
    WorkgroupY = optional("workgroup_size_y").in_view("workgroup_y").detail(),
    WorkgroupZ = optional("workgroup_size_z").in_view("workgroup_z").detail(),
    LdsBytes = optional("group_segment_size").in_view("lds_size").or_in_view("lds_block_size").detail(),
    ScratchBytes = optional("private_segment_size").in_view("scratch_size").detail(),
    GraphExecId = optional("graph_exec_id").detail(),
    GraphNodeId = optional("graph_node_id").detail(),
});

timed_table!(Copies, "rocpd_memory_copy", "memory_copies", {
    Name = required("name_id").in_view("name"),
    Source = optional("src_agent_id").in_view("src_agent_abs_index").or_in_view("src_agent_absolute_index"),
    Destination = required("dst_agent_id").in_view("dst_agent_abs_index").or_in_view("dst_agent_absolute_index"),
    Stream = optional("stream_id"),
    Bytes = optional("size"),
    GraphExecId = optional("graph_exec_id").detail(),
    GraphNodeId = optional("graph_node_id").detail(),
});

timed_table!(Allocations, "rocpd_memory_allocate", "memory_allocations", {
    Operation = required("type"),
    Level = required("level"),
    Agent = required("agent_id").in_view("agent_abs_index").or_in_view("agent_absolute_index"),
    Queue = optional("queue_id"),
    Stream = optional("stream_id"),
    Address = optional("address"),
    Bytes = optional("size"),
});

timed_table!(GraphLaunches, "rocpd_graph_launch", "", {
    Agent = optional("agent_id"),
    GraphExecId = optional("graph_exec_id"),
    KernelCount = optional("kernel_dispatch_count"),
});

timed_table!(HipEvents, "rocpd_hip_event", "", {
    Name = required("name_id"),
    Agent = optional("agent_id"),
    Queue = optional("queue_id"),
    Stream = optional("stream_id"),
    Handle = optional("hip_event_handle"),
    SourceQueue = optional("source_queue_id"),
});

table!(Samples, "rocpd_sample", "samples", {
    Time = required("timestamp"),
    Id = optional("id"),
    Track = required("track_id").in_view("name"),
    EventId = optional("event_id").in_view(""),
    Tid = view_only("tid"),
    Category = view_only("category"),
    StackId = view_only("stack_id"),
    Extdata = view_only("extdata"),
});

table!(Events, "rocpd_event", "", {
    Id = required("id"),
    Category = required("category_id"),
    StackId = optional("stack_id"),
    ParentStackId = optional("parent_stack_id").detail(),
    Extdata = optional("extdata"),
});

table!(CounterValues, "rocpd_pmc_event", "", {
    EventId = required("event_id"),
    SampleId = optional("sample_id"),
    Counter = required("pmc_id"),
    Value = required("value"),
    Extdata = optional("extdata"),
});

table!(Arguments, "rocpd_arg", "", {
    EventId = required("event_id"),
    Name = required("name"),
    Value = required("value"),
});

table!(Strings, "rocpd_string", "", { Id = required("id"), Text = required("string") });

table!(Threads, "rocpd_info_thread", "", { Id = required("id"), Tid = required("tid") });

table!(Agents, "rocpd_info_agent", "rocpd_info_agent", {
    Id = required("id"),
    Kind = required("type"),
    AbsoluteIndex = optional("absolute_index"),
    LogicalIndex = optional("logical_index"),
    TypeIndex = optional("type_index"),
    // In schema 4, `name` is the product.
    Architecture = optional("name").in_view("generic_name").or_in_view("name"),
    Product = optional("product_name"),
    Extdata = optional("extdata"),
});

table!(Symbols, "rocpd_info_kernel_symbol", "", {
    Id = required("id"),
    DisplayName = optional("display_name"),
    MangledName = optional("kernel_name"),
    Sgprs = optional("sgpr_count"),
    Vgprs = optional("arch_vgpr_count"),
    AccumVgprs = optional("accum_vgpr_count"),
});

table!(Counters, "rocpd_info_pmc", "", {
    Id = required("id"),
    Name = required("name"),
    Unit = optional("units"),
    ValueMode = optional("value_type"),
    Agent = optional("agent_id"),
});

table!(Tracks, "rocpd_track", "", { Id = required("id"), Tid = optional("tid"), Name = optional("name_id") });

table!(Processes, "rocpd_info_process", "processes", {
    Pid = required("pid"),
    Id = optional("id").in_view(""),
    Node = optional("nid"),
    Guid = view_only("guid"),
    Start = optional("start"),
    End = optional("end"),
    Command = optional("command"),
    Environment = optional("environment"),
});

// The view `processes` leaves the environment out, and with it the rank.
table!(Environments, "", "rocpd_info_process", { Environment = optional("environment") });

table!(Hosts, "rocpd_info_node", "processes", {
    Name = optional("hostname"),
    MachineId = optional("machine_id"),
    System = optional("system_name"),
    Release = optional("release").in_view("system_release"),
    Architecture = optional("hardware_name"),
});

pub const TIMED: [&Declaration; 7] = [
    Regions::DECLARATION,
    Kernels::DECLARATION,
    Copies::DECLARATION,
    Allocations::DECLARATION,
    GraphLaunches::DECLARATION,
    HipEvents::DECLARATION,
    Samples::DECLARATION,
];

/// These tables say more about a row through its event id, and can be as large as the timed tables.
pub const EVENT_TABLES: [&Declaration; 3] =
    [Events::DECLARATION, CounterValues::DECLARATION, Arguments::DECLARATION];

pub const LOOKUPS: [&Declaration; 6] = [
    Strings::DECLARATION,
    Threads::DECLARATION,
    Agents::DECLARATION,
    Symbols::DECLARATION,
    Counters::DECLARATION,
    Tracks::DECLARATION,
];

/// If one of these has an unknown layout, the other tables are still better than the views.
pub const DISPENSABLE: [&Declaration; 3] =
    [Arguments::DECLARATION, GraphLaunches::DECLARATION, HipEvents::DECLARATION];

pub fn is_among(name: &str, tables: &[&Declaration]) -> bool {
    tables.iter().any(|table| table.name == name)
}
