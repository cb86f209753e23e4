//! The timed tables: what is selected from each, and the row that it makes.
//!
//! Each begins with start, end, thread and event, and a view has the event's own columns after those.

use anyhow::Result;

use super::decode::Decoder;
use super::sqlite::Fields;
use super::table::{Table, optional, required, view_only};
use crate::timeline::{Allocation, GraphLaunch, GraphNode, HipEvent, Kernel, MemoryCopy, MemoryLevel};
use crate::timeline::{MemoryOperation, Placement, Region};

macro_rules! timed_table {
    ($base:literal, $view:literal, $($column:expr),* $(,)?) => {
        Table {
            base: $base,
            view: $view,
            columns: &[
                required("start"), required("end"), required("tid"), optional("event_id").in_view(""),
                view_only("category"), view_only("stack_id"), view_only("extdata"),
                $($column),*
            ],
        }
    };
}

pub const REGIONS: Table = timed_table!("rocpd_region", "regions", required("name_id").in_view("name"));

#[inline(always)]
pub fn region(fields: &mut Fields<'_>, decoder: &mut Decoder<'_>) -> Result<Region> {
    Ok(Region { name: decoder.name(fields)? })
}

pub const KERNELS: Table = timed_table!(
    "rocpd_kernel_dispatch",
    "kernels",
    required("kernel_id").in_view("name"),
    view_only("sgpr_count"),
    view_only("vgpr_count"),
    view_only("accum_vgpr_count"),
    optional("region_name_id").in_view("region"),
    required("agent_id").in_view("agent_abs_index"),
    required("queue_id"),
    optional("stream_id"),
    optional("dispatch_id"),
    optional("grid_size_x").in_view("grid_x"),
    optional("grid_size_y").in_view("grid_y"),
    optional("grid_size_z").in_view("grid_z"),
    optional("workgroup_size_x").in_view("workgroup_x"),
    optional("workgroup_size_y").in_view("workgroup_y"),
    optional("workgroup_size_z").in_view("workgroup_z"),
    optional("group_segment_size").in_view("lds_size"),
    optional("private_segment_size").in_view("scratch_size"),
    optional("graph_exec_id"),
    optional("graph_node_id"),
);

#[inline(always)]
pub fn kernel(fields: &mut Fields<'_>, decoder: &mut Decoder<'_>) -> Result<Kernel> {
    Ok(Kernel {
        symbol: decoder.symbol(fields)?,
        range_name: decoder.name(fields)?,
        placement: placement(fields, decoder),
        dispatch_id: fields.unsigned(),
        grid: [fields.unsigned(), fields.unsigned(), fields.unsigned()],
        workgroup: [fields.unsigned(), fields.unsigned(), fields.unsigned()],
        lds_bytes: fields.unsigned(),
        scratch_bytes: fields.unsigned(),
        graph: graph_node(fields),
    })
}

pub const COPIES: Table = timed_table!(
    "rocpd_memory_copy",
    "memory_copies",
    required("name_id").in_view("name"),
    optional("src_agent_id").in_view("src_agent_abs_index"),
    required("dst_agent_id").in_view("dst_agent_abs_index"),
    optional("stream_id"),
    optional("size"),
    optional("graph_exec_id"),
    optional("graph_node_id"),
);

pub fn copy(fields: &mut Fields<'_>, decoder: &mut Decoder<'_>) -> Result<MemoryCopy> {
    Ok(MemoryCopy {
        name: decoder.name(fields)?,
        source: decoder.agent(fields),
        destination: decoder.agent(fields),
        stream: fields.unsigned(),
        bytes: fields.unsigned(),
        graph: graph_node(fields),
    })
}

pub const ALLOCATIONS: Table = timed_table!(
    "rocpd_memory_allocate",
    "memory_allocations",
    required("type"),
    required("level"),
    required("agent_id").in_view("agent_abs_index"),
    optional("queue_id"),
    optional("stream_id"),
    optional("address"),
    optional("size"),
);

pub fn allocation(fields: &mut Fields<'_>, decoder: &mut Decoder<'_>) -> Result<Allocation> {
    Ok(Allocation {
        operation: match fields.bytes() {
            b"ALLOC" => MemoryOperation::Allocate,
            b"FREE" => MemoryOperation::Free,
            _ => MemoryOperation::Other,
        },
        level: match fields.bytes() {
            b"REAL" => MemoryLevel::Real,
            b"VIRTUAL" => MemoryLevel::Virtual,
            b"SCRATCH" => MemoryLevel::Scratch,
            _ => MemoryLevel::Unknown,
        },
        placement: placement(fields, decoder),
        address: fields.unsigned(),
        bytes: fields.unsigned(),
    })
}

pub const GRAPH_LAUNCHES: Table = timed_table!(
    "rocpd_graph_launch",
    "",
    optional("agent_id"),
    optional("graph_exec_id"),
    optional("kernel_dispatch_count")
);

pub fn graph_launch(fields: &mut Fields<'_>, decoder: &mut Decoder<'_>) -> Result<GraphLaunch> {
    Ok(GraphLaunch {
        agent: decoder.agent(fields),
        exec_id: fields.unsigned(),
        kernel_count: fields.unsigned(),
    })
}

pub const HIP_EVENTS: Table = timed_table!(
    "rocpd_hip_event",
    "",
    required("name_id"),
    optional("agent_id"),
    optional("queue_id"),
    optional("stream_id"),
    optional("hip_event_handle"),
    optional("source_queue_id"),
);

pub fn hip_event(fields: &mut Fields<'_>, decoder: &mut Decoder<'_>) -> Result<HipEvent> {
    Ok(HipEvent {
        name: decoder.name(fields)?,
        placement: placement(fields, decoder),
        handle: fields.unsigned(),
        source_queue: fields.unsigned(),
    })
}

#[inline(always)]
fn placement(fields: &mut Fields<'_>, decoder: &Decoder<'_>) -> Placement {
    Placement { agent: decoder.agent(fields), queue: fields.unsigned(), stream: fields.unsigned() }
}

#[inline(always)]
fn graph_node(fields: &mut Fields<'_>) -> GraphNode {
    GraphNode { exec_id: fields.unsigned().unwrap_or(0), node_id: fields.unsigned().unwrap_or(0) }
}

/// 0 for a time that is missing or negative.
#[inline(always)]
pub fn time(fields: &mut Fields<'_>) -> u64 {
    fields.integer().unwrap_or(0).max(0) as u64
}
