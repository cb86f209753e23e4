//! Files GPU work and memory operations.

use anyhow::Result;

use super::{Candidate, Filer};
use crate::options::GroupBy;
use crate::spill::encode;
use crate::timeline::attribute as key;
use crate::timeline::builder::Operation;
use crate::timeline::label::Subject;
use crate::timeline::{
    Accrual, Agent, AgentKind, Allocation, Content, Detail, GraphLaunch, GraphNode, HipEvent,
};
use crate::timeline::{Kernel, LabelId, MemoryCopy, MemoryOperation, NameId, Origin, Placement, Row, Series};
use crate::timeline::{Thread, TrackKey, Transfer, Value};

/// The low bit of a flow id, which tells apart the two tables that row ids come from.
#[derive(Clone, Copy)]
enum FlowTo {
    Kernel,
    Copy,
}

impl Filer<'_> {
    #[inline]
    pub(super) fn kernel(&mut self, row: &Row<Kernel>) -> Result<()> {
        let (kernel, recipe) = (&row.what, self.builder.recipe);
        let (symbol, agent) = (kernel.symbol, kernel.placement.agent);
        // rocprofiler-systems records the kernel's own name in place of a range.
        let names_a_range = |name: &NameId| ![NameId::EMPTY, symbol.display_name].contains(name);
        let rename = recipe.kernel_rename.then_some(kernel.range_name).filter(names_a_range);
        let Some(read) = self.read(Subject::Kernel { symbol, rename }, row.start, row.end)? else {
            return Ok(());
        };
        let passes = self.is_selected_dispatch(kernel.dispatch_id)
            & self.on_selected_gpu(&[agent])
            & read.verdict.matches_kernel_pattern;
        let Some(times) = self.admit(read, passes) else {
            return self.link_unwritten(row, read, passes, agent);
        };

        self.number(key::DISPATCH_ID, kernel.dispatch_id);
        self.number(key::STREAM, kernel.placement.stream);
        for (name, size) in [key::GRID_X, key::GRID_Y, key::GRID_Z].into_iter().zip(kernel.grid) {
            self.number(name, size);
        }
        for (name, size) in
            [key::WORKGROUP_X, key::WORKGROUP_Y, key::WORKGROUP_Z].into_iter().zip(kernel.workgroup)
        {
            self.number(name, size);
        }
        self.number(key::LDS_BYTES, kernel.lds_bytes);
        self.number(key::SCRATCH_BYTES, kernel.scratch_bytes);
        if rename.is_some() {
            self.details.push(Detail::Attribute(key::KERNEL, Value::Text(symbol.display_name)));
        }
        self.graph_node(kernel.graph);
        self.link_operation(row, FlowTo::Kernel, agent, times)?;
        self.recorded_attributes(&row.event)?;

        for reading in row.event.readings().iter().filter(|_| recipe.additions.counters) {
            let counter = &self.builder.definitions.counters[reading.counter as usize];
            let series = Series { name: counter.name, unit: counter.unit, accrual: Accrual::Point };
            self.point(Origin::Dispatch, agent, series, times.0, Value::Real(reading.value))?;
        }
        self.device_span(Content::Kernels, row.thread, kernel.placement, read.verdict.label, times)
    }

    #[inline]
    fn is_selected_dispatch(&mut self, id: Option<u64>) -> bool {
        let Some(selected) = &self.builder.recipe.selection.dispatches else { return true };
        let Some(id) = id else { return false };
        self.tally.dispatch_ids.cover(id, id);
        self.tally.matched_dispatches |= selected.contains(id);
        selected.contains(id)
    }

    pub(super) fn copy(&mut self, row: &Row<MemoryCopy>) -> Result<()> {
        let (copy, recipe) = (&row.what, self.builder.recipe);
        let Some(read) = self.read(Subject::Copy(copy.name), row.start, row.end)? else { return Ok(()) };
        let passes = self.on_selected_gpu(&[copy.source, copy.destination]);
        let kind = |agent: Agent| agent.info(&self.builder.definitions.agents).map(|info| info.kind);
        let to_device = match (kind(copy.source), kind(copy.destination)) {
            (Some(AgentKind::Cpu), Some(AgentKind::Gpu)) => Some(true),
            (Some(AgentKind::Gpu), Some(AgentKind::Cpu)) => Some(false),
            _ => None,
        };
        let device = if to_device == Some(false) { copy.source } else { copy.destination };
        let Some(times) = self.admit(read, passes) else {
            return self.link_unwritten(row, read, passes, device);
        };

        self.number(key::BYTES, copy.bytes);
        self.agent_attribute(key::SRC_AGENT, copy.source);
        self.agent_attribute(key::DST_AGENT, copy.destination);
        self.number(key::STREAM, copy.stream);
        self.graph_node(copy.graph);
        self.link_operation(row, FlowTo::Copy, device, times)?;
        self.recorded_attributes(&row.event)?;

        let to_device = to_device.filter(|_| recipe.additions.arrows && row.thread != Thread::None);
        if let Some(to_device) = to_device {
            let (thread, bytes, correlation_id) = (row.thread, copy.bytes.unwrap_or(0), row.event.stack_id);
            self.details.push(Detail::Transfer(Transfer { thread, to_device, bytes, correlation_id }));
        }
        for &grouping in &recipe.groupings {
            // A stream belongs to a GPU, whichever way its copies go.
            let agent = if grouping == GroupBy::Stream { device } else { copy.destination };
            let placement = Placement { agent, queue: None, stream: copy.stream };
            let track = TrackKey::device(Content::Copies, row.thread, placement, grouping);
            if to_device.is_some() {
                self.tracks_with_transfers.extend([track, TrackKey::host(Content::Calls, row.thread)]);
            }
            self.span(track, read.verdict.label, times)?;
        }
        Ok(())
    }

    pub(super) fn graph_launch(&mut self, row: &Row<GraphLaunch>) -> Result<()> {
        let Some(read) = self.read(Subject::GraphLaunch, row.start, row.end)? else { return Ok(()) };
        let passes = self.on_selected_gpu(&[row.what.agent]);
        let Some(times) = self.admit(read, passes) else { return Ok(()) };
        self.number(key::GRAPH_EXEC_ID, row.what.exec_id);
        self.number(key::KERNEL_DISPATCH_COUNT, row.what.kernel_count);
        self.link(row.event.stack_id, None)?;
        self.recorded_attributes(&row.event)?;
        self.span(TrackKey::host(Content::GraphLaunches, row.thread), read.verdict.label, times)
    }

    pub(super) fn hip_event(&mut self, row: &Row<HipEvent>) -> Result<()> {
        let event = &row.what;
        let Some(read) = self.read(Subject::HipEvent(event.name), row.start, row.end)? else { return Ok(()) };
        let passes = self.on_selected_gpu(&[event.placement.agent]);
        let Some(times) = self.admit(read, passes) else { return Ok(()) };
        self.number(key::HIP_EVENT_HANDLE, event.handle);
        self.number(key::SOURCE_QUEUE_ID, event.source_queue);
        self.number(key::STREAM, event.placement.stream);
        self.link(row.event.stack_id, None)?;
        self.recorded_attributes(&row.event)?;
        self.device_span(Content::HipEvents, row.thread, event.placement, read.verdict.label, times)
    }

    /// A free can only be understood after its allocation, so these rows wait to be replayed in order.
    /// Memory is surely held once an allocation returns, and surely not reused before a free begins.
    pub(super) fn defer_memory_operation(&mut self, row: &Row<Allocation>) -> Result<()> {
        let effective =
            if row.what.operation == MemoryOperation::Allocate { row.end.max(row.start) } else { row.start };
        let deferred = (row.start, row.end, row.thread, row.what);
        self.memory_operations.push((), effective.into(), |record| encode(&deferred, record))
    }

    /// Files a replayed operation, in which a free has the size and agent of its allocation.
    pub(in crate::timeline) fn memory_operation(
        &mut self,
        read: Candidate,
        thread: Thread,
        what: &Allocation,
    ) -> Result<()> {
        let passes = self.on_selected_gpu(&[what.placement.agent]);
        let Some(times) = self.admit(read, passes) else { return Ok(()) };
        self.number(key::BYTES, what.bytes);
        self.number(key::ADDRESS, what.address);
        let content = match what.operation {
            MemoryOperation::Allocate => Content::Allocations,
            MemoryOperation::Free => Content::Frees,
            MemoryOperation::Other => Content::OtherMemory,
        };
        self.device_span(content, thread, what.placement, read.verdict.label, times)
    }

    /// Files a projected range, which mirrors a row and is not counted as one.
    pub(in crate::timeline) fn gpu_range(
        &mut self,
        name: NameId,
        track: TrackKey,
        times: (u64, u64),
    ) -> Result<()> {
        let index = self.look_up(Subject::GpuRange(name));
        let (verdict, _) = self.subjects[index];
        self.details.clear();
        self.span(track, verdict.label, times)
    }

    #[inline]
    fn device_span(
        &mut self,
        content: Content,
        thread: Thread,
        at: Placement,
        label: LabelId,
        times: (u64, u64),
    ) -> Result<()> {
        let groupings = &self.builder.recipe.groupings;
        groupings.iter().try_for_each(|grouping| {
            self.span(TrackKey::device(content, thread, at, *grouping), label, times)
        })
    }

    #[inline]
    fn graph_node(&mut self, node: GraphNode) {
        if node.exec_id != 0 || node.node_id != 0 {
            self.number(key::GRAPH_EXEC_ID, Some(node.exec_id));
            self.number(key::GRAPH_NODE_ID, Some(node.node_id));
        }
    }

    fn agent_attribute(&mut self, name: NameId, agent: Agent) {
        let builder = self.builder;
        let intern =
            || builder.names.intern(&agent.name(&builder.definitions.agents, builder.recipe.agent_index));
        if agent != Agent::None {
            self.details.push(Detail::Attribute(
                name,
                Value::Text(*self.agent_names.entry(agent).or_insert_with(intern)),
            ));
        }
    }

    #[inline]
    fn link_operation<T>(
        &mut self,
        row: &Row<T>,
        target: FlowTo,
        agent: Agent,
        (start, end): (u64, u64),
    ) -> Result<()> {
        let recipe = self.builder.recipe;
        let flow = row.id << 1 | target as u64;
        let operation = Operation { flow: Some(flow), agent, start, duration: end - start };
        if recipe.flows && row.event.stack_id != 0 {
            self.details.push(Detail::FlowIn(flow));
        }
        self.link(row.event.stack_id, (recipe.flows || recipe.additions.gpu_ranges).then_some(operation))
    }

    /// Ranges are also projected onto work that only its category or its length keeps out of the trace.
    fn link_unwritten<T>(&mut self, row: &Row<T>, read: Candidate, passes: bool, agent: Agent) -> Result<()> {
        let recipe = self.builder.recipe;
        let is_wanted = passes && recipe.additions.gpu_ranges && row.event.stack_id != 0;
        let times = recipe.window.admit(read.start, read.end, recipe.selection.edges).filter(|_| is_wanted);
        let Some((start, end)) = times else { return Ok(()) };
        self.launches
            .push(row.event.stack_id, &Some(Operation { flow: None, agent, start, duration: end - start }))
    }

    /// Lets the call with this stack id find what it launched.
    #[inline]
    fn link(&mut self, stack_id: u64, operation: Option<Operation>) -> Result<()> {
        if stack_id == 0 {
            return Ok(());
        }
        self.number(key::CORRELATION_ID, Some(stack_id));
        self.launches.push(stack_id, &operation)
    }
}
