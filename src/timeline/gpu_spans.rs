//! Encodes the GPU's selected rows as records on their tracks, with the details that the sinks need.

use anyhow::Result;
use foldhash::HashMap;

use super::build_context::BuildContext;
use super::lane::Point;
use super::row_filter::PendingRow;
use super::selected_row::SelectedWork;
use super::settings::{Membership, MessageEnd};
use super::span::{Detail, RowOrigin, SpanRecord, Transfer};
use super::track::{Content, TrackKey};
use super::track_records::TrackRecordsFeed;
use super::work_row::{WorkRow, with_row};
use crate::api::GroupBy;
use crate::model::{
    Agent, ExchangePart, GraphLaunch, Interval, Kernel, Library, MemoryCopy, NameId, Placement,
    RecordedMessage, RecordedOperation, Row, Series, SeriesOrigin, Stage, Thread, Value, ValueMode,
    attribute as key,
};
use crate::support::id::Id;
use crate::support::spill::FeedOrder;

pub struct GpuSpans<'a> {
    build: BuildContext<'a>,
    tracks: TrackRecordsFeed<'a>,
    record: SpanRecord,
    agent_names: HashMap<Agent, NameId>,
}

impl<'a> GpuSpans<'a> {
    pub fn new(build: BuildContext<'a>, feed_order: FeedOrder) -> Self {
        let tracks = build.tracks.feed(feed_order);
        Self { build, tracks, record: SpanRecord::default(), agent_names: HashMap::default() }
    }

    #[inline]
    pub fn add_work(&mut self, selected: &SelectedWork<'_>) -> Result<()> {
        let SelectedWork { work, class, times, shown, text, .. } = *selected;
        let settings = self.build.settings;
        if !settings.has_tracks() {
            self.tracks.note_written(shown);
            return Ok(());
        }

        self.record.begin(class.label, text, false);
        if let WorkRow::Copy(copy) = work {
            self.record.mark_as_copy();
            self.record.number(key::BYTES, copy.what.bytes);
        }
        if settings.needs.attributes {
            self.add_details(selected)?;
        }
        for &grouping in &settings.needs.groupings {
            let (content, placement) = match work {
                WorkRow::Kernel(row) => (Content::Kernels, row.what.placement),
                WorkRow::HipEvent(row) => (Content::HipEvents, row.what.placement),
                // A stream belongs to a GPU, whichever way its copies go.
                WorkRow::Copy(Row { what: copy, .. }) => {
                    let agent = if grouping == GroupBy::Stream { copy.device } else { copy.destination };
                    (Content::Copies, Placement { agent, queue: None, stream: copy.stream })
                }
            };
            let track = TrackKey::device(content, work.thread(), placement, grouping);
            if matches!(work, WorkRow::Copy(copy) if self.transfer(copy).is_some()) {
                self.tracks.note_transfer([track, TrackKey::host(Content::Calls, work.thread())]);
            }
            self.tracks.span(track, times, shown, &self.record)?;
        }
        Ok(())
    }

    pub fn add_graph_launch(
        &mut self,
        row: &Row<GraphLaunch>,
        pending: &PendingRow,
        shown: Interval,
    ) -> Result<()> {
        let Self { build, tracks, record, .. } = self;
        record.begin(pending.class.label, None, false);
        record.number(key::GRAPH_EXEC_ID, row.what.exec_id);
        record.number(key::KERNEL_DISPATCH_COUNT, row.what.kernel_count);
        record.number(key::CORRELATION_ID, Some(row.correlation_id).filter(|id| *id != 0));
        if build.settings.needs.row_origin {
            record.add(Detail::RowOrigin(RowOrigin::new(row)));
        }
        record.extras(row.extras.as_deref(), build.inventory, build.names)?;
        tracks.span(TrackKey::host(Content::GraphLaunches, row.thread), pending.times, shown, record)
    }

    #[inline]
    fn add_details(&mut self, selected: &SelectedWork<'_>) -> Result<()> {
        let work = selected.work;
        let needs = &self.build.settings.needs;
        let (agents, queue) = match work {
            WorkRow::Kernel(row) => {
                self.add_kernel_details(row, selected)?;
                ([row.what.placement.agent; 2], row.what.placement.queue)
            }
            WorkRow::Copy(row) => {
                self.agent_attribute(key::SRC_AGENT, row.what.source)?;
                self.agent_attribute(key::DST_AGENT, row.what.destination)?;
                self.record.number(key::STREAM, row.what.stream);
                if let Some(transfer) = self.transfer(row) {
                    self.record.add(Detail::Transfer(transfer));
                }
                ([row.what.source, row.what.destination], None)
            }
            WorkRow::HipEvent(row) => {
                self.record.number(key::HIP_EVENT_HANDLE, row.what.handle);
                self.record.number(key::SOURCE_QUEUE_ID, row.what.source_queue);
                self.record.number(key::STREAM, row.what.placement.stream);
                ([row.what.placement.agent; 2], row.what.placement.queue)
            }
        };
        if let Some(node) = work.graph_node() {
            self.record.number(key::GRAPH_EXEC_ID, Some(node.exec_id));
            self.record.number(key::GRAPH_NODE_ID, Some(node.node_id));
        }
        let correlation_id = work.correlation_id();
        if correlation_id != 0 {
            self.record.number(key::CORRELATION_ID, Some(correlation_id));
            if let Some(flow) = work.flow().filter(|_| needs.flows) {
                self.record.add(Detail::FlowIn(flow));
            }
        }
        if needs.row_origin {
            let origin = with_row!(work, row => RowOrigin::new(row));
            self.record.add(Detail::RowOrigin(RowOrigin { agents, queue, ..origin }));
        }
        self.record.extras(work.extras(), self.build.inventory, self.build.names)
    }

    #[inline]
    fn add_kernel_details(&mut self, row: &Row<Kernel>, selected: &SelectedWork<'_>) -> Result<()> {
        let SelectedWork { shown, text, rccl_call, .. } = *selected;
        let BuildContext { settings, process_plan, inventory, .. } = self.build;
        let kernel = &row.what;
        self.record.number(key::DISPATCH_ID, kernel.dispatch_id);
        self.record.number(key::STREAM, kernel.placement.stream);
        for (name, size) in [key::GRID_X, key::GRID_Y, key::GRID_Z].into_iter().zip(kernel.grid) {
            self.record.number(name, size);
        }
        for (name, size) in
            [key::WORKGROUP_X, key::WORKGROUP_Y, key::WORKGROUP_Z].into_iter().zip(kernel.workgroup)
        {
            self.record.number(name, size);
        }
        self.record.number(key::LDS_BYTES, kernel.lds_bytes);
        self.record.number(key::SCRATCH_BYTES, kernel.scratch_bytes);
        if text.is_some() {
            self.record.add(Detail::Attribute(key::KERNEL, Value::Name(kernel.symbol.display_name)));
        }
        if let Some(call) = rccl_call {
            self.record.add(Detail::Attribute(key::COLLECTIVE, Value::Name(call)));
        }
        if let Some(recorded) = &kernel.operation {
            if let Some(group) = recorded.group {
                let name = Value::Text(&*inventory.groups[group].name);
                self.record.add(Detail::Attribute(key::PROCESS_GROUP, name));
            }
            self.record.number(key::BYTES_SENT, recorded.bytes_sent);
            self.record.number(key::BYTES_RECEIVED, recorded.bytes_received);
            if let Some(message) = self.message(row.id, recorded, selected.times) {
                self.record.add(message);
            }
        }
        if settings.adds_collectives()
            && let Some(membership) = process_plan.membership(Library::Rccl, row.id, shown)
        {
            // A root is a position in the communicator, which has only the members that are in the trace.
            let root = membership.root.filter(|_| settings.keeps_collectives_whole());
            self.record.membership(Membership { root, ..membership });
        }
        for reading in row.readings().iter().filter(|_| settings.needs.counters) {
            let counter = &inventory.counters[reading.counter.index()];
            let series = Series { name: counter.name, unit: counter.unit, value_mode: ValueMode::Point };
            let value = Point::Real(reading.value);
            self.tracks.point(SeriesOrigin::Dispatch, kernel.placement.agent, series, shown.start, value)?;
        }
        Ok(())
    }

    /// Both processes come to the same decision, since OTF2's readers pair sends and receives by their order.
    fn message(&self, row_id: u64, recorded: &RecordedOperation, times: Interval) -> Option<Detail<'static>> {
        /// The ids of logged exchanges stay below this.
        const FIRST_ID: u64 = 1 << 62;
        let BuildContext { settings, process_plan, time_selection, .. } = self.build;
        let RecordedMessage { communicator, peer, is_sent, .. } = recorded.message?;
        let position = process_plan.message_ends.binary_search_by_key(&row_id, |end| end.row_id).ok()?;
        let MessageEnd { pair_id, other_end, .. } = process_plan.message_ends[position];
        let is_kept =
            |times: Interval| time_selection.shown(times).is_some_and(|shown| settings.keeps_kernel(shown));
        let part = match is_sent {
            true => ExchangePart::Send { receiver: peer, tag: 0, bytes: recorded.bytes_sent.unwrap_or(0) },
            false => ExchangePart::Receive { sender: peer, tag: 0, bytes: recorded.bytes_received },
        };
        let id = FIRST_ID + u64::from(pair_id);
        (is_kept(times) && is_kept(other_end)).then_some(Detail::Exchange {
            id,
            communicator,
            part,
            stage: Stage::Whole,
        })
    }

    fn transfer(&self, row: &Row<MemoryCopy>) -> Option<Transfer> {
        let direction = row
            .what
            .direction
            .filter(|_| self.build.settings.needs.transfers && row.thread != Thread::None)?;
        Some(Transfer {
            thread: row.thread,
            direction,
            bytes: row.what.bytes.unwrap_or(0),
            correlation_id: row.correlation_id,
        })
    }

    fn agent_attribute(&mut self, attribute: NameId, agent: Agent) -> Result<()> {
        if agent == Agent::None {
            return Ok(());
        }
        if !self.agent_names.contains_key(&agent) {
            let name = agent.name(&self.build.inventory.agents, self.build.settings.options.agent_index);
            self.agent_names.insert(agent, self.build.names.intern(&name)?);
        }
        self.record.add(Detail::Attribute(attribute, Value::Name(self.agent_names[&agent])));
        Ok(())
    }

    pub fn finish(self) -> Result<()> {
        self.tracks.finish()
    }
}
