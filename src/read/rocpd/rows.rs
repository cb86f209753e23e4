//! Makes a row of the model from a row of each table of spans.

use anyhow::Result;

use super::batch::{Decoded, Unresolved, span, unresolved};
use super::decode::Decoder;
use super::lookups::registers;
use super::tables::{Allocations, Copies, GraphLaunches, HipEvents, Kernels, Regions};
use crate::model::{Agent, Allocation, GraphLaunch, GraphNode, HipEvent, Kernel, MemoryCopy, MemoryLevel};
use crate::model::{MemoryOperation, NameId, Placement, Region, RegionName, Symbol};
use crate::read::sqlite::{Fields, Table};

/// The region's category and title are filled in later, from its event.
#[inline(always)]
pub fn region(rowid: u64, row: Fields<'_, Regions>, decoder: &mut Decoder<'_>) -> Result<Decoded<Region>> {
    let region =
        Region { category: NameId::EMPTY, title: RegionName::Function(NameId::EMPTY), is_instant: false };
    let name = unresolved(row, Regions::Name, decoder)?;
    span(rowid, row, decoder, region, name)
}

#[inline(always)]
pub fn kernel(rowid: u64, row: Fields<'_, Kernels>, decoder: &mut Decoder<'_>) -> Result<Decoded<Kernel>> {
    use Kernels::*;
    let kernel = Kernel {
        symbol: symbol(row, decoder)?,
        range_text: None,
        placement: placement(row, [Agent, Queue, Stream], decoder),
        dispatch_id: row.unsigned(DispatchId),
        grid: [decoder.size(row, GridX), decoder.size(row, GridY), decoder.size(row, GridZ)],
        workgroup: [
            decoder.size(row, WorkgroupX),
            decoder.size(row, WorkgroupY),
            decoder.size(row, WorkgroupZ),
        ],
        lds_bytes: decoder.size(row, LdsBytes),
        scratch_bytes: decoder.size(row, ScratchBytes),
        graph: graph_node(row, [GraphExecId, GraphNodeId]),
        operation: None,
    };
    let range_text = unresolved(row, RangeText, decoder)?;
    span(rowid, row, decoder, kernel, range_text)
}

#[inline(always)]
fn symbol(row: Fields<'_, Kernels>, decoder: &mut Decoder<'_>) -> Result<Symbol> {
    if decoder.lookups.is_views {
        let registers = registers(row, [Kernels::Sgprs, Kernels::Vgprs, Kernels::AccumVgprs]);
        return Ok(Symbol {
            display_name: decoder.name(row, Kernels::Symbol)?,
            registers,
            ..Symbol::default()
        });
    }
    let id = row.integer(Kernels::Symbol);
    match id.and_then(|id| decoder.lookups.symbols.get(&id)) {
        Some(symbol) => Ok(*symbol),
        None => Ok(Symbol { display_name: decoder.placeholder("kernel", id)?, ..Symbol::default() }),
    }
}

/// The copy's device and direction are filled in later, since they depend on the kernels.
pub fn copy(rowid: u64, row: Fields<'_, Copies>, decoder: &mut Decoder<'_>) -> Result<Decoded<MemoryCopy>> {
    let copy = MemoryCopy {
        name: decoder.name(row, Copies::Name)?,
        source: decoder.agent(row.integer(Copies::Source)),
        destination: decoder.agent(row.integer(Copies::Destination)),
        device: Agent::None,
        direction: None,
        stream: row.unsigned(Copies::Stream),
        bytes: decoder.size(row, Copies::Bytes),
        graph: graph_node(row, [Copies::GraphExecId, Copies::GraphNodeId]),
    };
    span(rowid, row, decoder, copy, Unresolved::Nothing)
}

pub fn allocation(
    rowid: u64,
    row: Fields<'_, Allocations>,
    decoder: &mut Decoder<'_>,
) -> Result<Decoded<Allocation>> {
    let allocation = Allocation {
        operation: match row.bytes(Allocations::Operation) {
            b"ALLOC" => MemoryOperation::Allocate,
            b"FREE" => MemoryOperation::Free,
            _ => MemoryOperation::Other,
        },
        level: match row.bytes(Allocations::Level) {
            b"REAL" => MemoryLevel::Real,
            b"VIRTUAL" => MemoryLevel::Virtual,
            b"SCRATCH" => MemoryLevel::Scratch,
            _ => MemoryLevel::Unknown,
        },
        placement: placement(row, [Allocations::Agent, Allocations::Queue, Allocations::Stream], decoder),
        address: row.unsigned(Allocations::Address),
        bytes: decoder.size(row, Allocations::Bytes),
        may_lack_free: false,
    };
    span(rowid, row, decoder, allocation, Unresolved::Nothing)
}

pub fn graph_launch(
    rowid: u64,
    row: Fields<'_, GraphLaunches>,
    decoder: &mut Decoder<'_>,
) -> Result<Decoded<GraphLaunch>> {
    let launch = GraphLaunch {
        agent: decoder.agent(row.integer(GraphLaunches::Agent)),
        exec_id: row.unsigned(GraphLaunches::GraphExecId),
        kernel_count: decoder.size(row, GraphLaunches::KernelCount),
    };
    span(rowid, row, decoder, launch, Unresolved::Nothing)
}

pub fn hip_event(
    rowid: u64,
    row: Fields<'_, HipEvents>,
    decoder: &mut Decoder<'_>,
) -> Result<Decoded<HipEvent>> {
    let event = HipEvent {
        name: decoder.name(row, HipEvents::Name)?,
        placement: placement(row, [HipEvents::Agent, HipEvents::Queue, HipEvents::Stream], decoder),
        handle: row.unsigned(HipEvents::Handle),
        source_queue: row.unsigned(HipEvents::SourceQueue),
    };
    span(rowid, row, decoder, event, Unresolved::Nothing)
}

#[inline(always)]
fn placement<T: Table>(
    row: Fields<'_, T>,
    [agent, queue, stream]: [T; 3],
    decoder: &mut Decoder<'_>,
) -> Placement {
    Placement {
        agent: decoder.agent(row.integer(agent)),
        queue: row.unsigned(queue),
        stream: row.unsigned(stream),
    }
}

#[inline(always)]
fn graph_node<T: Table>(row: Fields<'_, T>, [exec_id, node_id]: [T; 2]) -> GraphNode {
    GraphNode { exec_id: row.unsigned(exec_id).unwrap_or(0), node_id: row.unsigned(node_id).unwrap_or(0) }
}
