//! Counts kernels, copies and HIP events as written or filtered, and puts those that are written on their tracks.

use anyhow::Result;
use foldhash::HashMap;

use super::activity::{ActivityFeed, ActivityRecords, Wait, Work};
use super::graph_replays::{GraphNodes, GraphNodesFeed};
use super::lane::Point;
use super::row_filter::{BuildContext, PendingRow, RowFilter, RowFilters};
use super::settings::{Membership, ProcessPlan};
use super::span::{Detail, RowOrigin, SpanRecord, Transfer};
use super::track::{Content, TrackKey};
use super::track_records::{TrackRecords, TrackRecordsFeed};
use super::work_row::WorkRow;
use crate::api::GroupBy;
use crate::model::Library;
use crate::model::attribute as key;
use crate::model::{
    Activity, Agent, Interval, Kernel, MemoryCopy, NameId, Placement, SeriesOrigin, ValueMode,
};
use crate::model::{Row, Series, Thread, Value};
use crate::support::id::Id;
use crate::support::spill::FeedOrder;
use crate::timeline::attribution::{LaunchContext, SelectionResult};

/// Where GPU work goes.
#[derive(Clone, Copy)]
pub struct WorkTargets<'a> {
    pub build: BuildContext<'a>,
    pub process_plan: &'a ProcessPlan,
    pub filters: &'a RowFilters<'a>,
    pub tracks: &'a TrackRecords,
    pub activities: &'a ActivityRecords,
    pub graph_nodes: &'a GraphNodes,
}

pub struct WorkWriter<'a> {
    build: BuildContext<'a>,
    process_plan: &'a ProcessPlan,
    pub filter: RowFilter<'a>,
    pub tracks: TrackRecordsFeed<'a>,
    activities: Option<ActivityFeed<'a>>,
    graph_nodes: Option<GraphNodesFeed<'a>>,
    record: SpanRecord,
    agent_names: HashMap<Agent, NameId>,
}

impl<'a> WorkWriter<'a> {
    pub fn new(targets: WorkTargets<'a>, feed_order: FeedOrder) -> Self {
        let settings = targets.build.settings;
        Self {
            build: targets.build,
            process_plan: targets.process_plan,
            filter: targets.filters.filter(),
            tracks: targets.tracks.feed(feed_order),
            activities: (settings.needs.activity || settings.adds_busy())
                .then(|| targets.activities.feed(feed_order)),
            graph_nodes: settings.adds_graphs().then(|| targets.graph_nodes.feed(feed_order)),
            record: SpanRecord::default(),
            agent_names: HashMap::default(),
        }
    }

    /// `passes` says whether the filters by GPU, dispatch and range keep it.
    #[inline]
    pub fn write(
        &mut self,
        work: WorkRow<'_>,
        mut row: PendingRow,
        mut passes: bool,
        context: Option<&LaunchContext>,
    ) -> Result<()> {
        let settings = self.build.settings;
        let mut text = None;
        let mut rccl_call = None;
        if let WorkRow::Kernel(kernel) = work {
            let launching_range = context.and_then(|context| context.range_text.as_deref());
            text =
                launching_range.or(kernel.what.range_text.as_deref()).map(|text| settings.range_name(text));
            rccl_call = self.build.operation_of(work).or(context.and_then(|context| context.rccl_call));
            rccl_call = rccl_call.filter(|_| row.class.activity == Some(Activity::Communication));
            if text.is_some() || rccl_call.is_some() {
                row = self.filter.again(work.label_key(rccl_call, text.is_some()), row.times)?;
            }
            let text_matches = text
                .zip(settings.kernel_pattern.as_ref())
                .is_some_and(|(text, pattern)| pattern.is_match(text));
            self.filter.stats.matched_kernels |= text_matches;
            passes &= row.class.matches_kernel_pattern || text_matches;
        }
        let (selection, shown) = self.filter.selection(&row, passes);
        self.filter.count(&row, selection);
        self.add_activity(work, &row, text, selection)?;
        if let SelectionResult::Written | SelectionResult::CountsAsWork = selection
            && let Some((nodes, node)) = self.graph_nodes.as_mut().zip(work.graph_node())
        {
            nodes.push(work.device(), node, work.correlation_id(), shown)?;
        }
        if selection != SelectionResult::Written {
            return Ok(());
        }
        if !settings.has_tracks() {
            self.tracks.note_written(shown);
            return Ok(());
        }

        self.record.begin(row.class.label, text, false);
        if let WorkRow::Copy(copy) = work {
            self.record.mark_as_copy();
            self.record.number(key::BYTES, copy.what.bytes);
        }
        if settings.needs.attributes {
            self.describe(work, text.is_some(), rccl_call, shown)?;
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
            self.tracks.span(track, row.times, shown, &self.record)?;
        }
        Ok(())
    }

    #[inline]
    fn add_activity(
        &mut self,
        work: WorkRow<'_>,
        row: &PendingRow,
        text: Option<&str>,
        selection: SelectionResult,
    ) -> Result<()> {
        let Some((activities, activity)) = self.activities.as_mut().zip(row.class.activity) else {
            return Ok(());
        };
        let mut own = Work {
            times: row.times,
            label: row.class.label,
            text,
            activity,
            selection,
            thread: work.thread(),
            correlation_id: work.correlation_id(),
            channel: [None; 2],
            bytes: None,
            wait: None,
        };
        match work {
            WorkRow::Kernel(kernel) if activity == Activity::Communication => {
                own.wait =
                    self.process_plan.membership(Library::Rccl, kernel.id, row.times).and_then(Wait::of);
            }
            WorkRow::Kernel(Row { what, .. }) => own.channel = [what.placement.queue, what.placement.stream],
            WorkRow::Copy(copy) => own.bytes = copy.what.bytes,
            WorkRow::HipEvent(_) => {}
        }
        activities.work(work.device(), &own)
    }

    #[inline]
    fn describe(
        &mut self,
        work: WorkRow<'_>,
        is_renamed: bool,
        rccl_call: Option<NameId>,
        shown: Interval,
    ) -> Result<()> {
        let needs = &self.build.settings.needs;
        let (agents, queue) = match work {
            WorkRow::Kernel(row) => {
                self.describe_kernel(row, is_renamed, rccl_call, shown)?;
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
            self.record.add(Detail::RowOrigin(RowOrigin {
                thread: work.thread(),
                correlation_id,
                agents,
                queue,
                source_ids: work.extras().map(|extras| extras.source_ids).unwrap_or_default(),
            }));
        }
        self.record.extras(work.extras(), self.build.inventory, self.build.names)
    }

    #[inline]
    fn describe_kernel(
        &mut self,
        row: &Row<Kernel>,
        is_renamed: bool,
        rccl_call: Option<NameId>,
        shown: Interval,
    ) -> Result<()> {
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
        if is_renamed {
            self.record.add(Detail::Attribute(key::KERNEL, Value::Name(kernel.symbol.display_name)));
        }
        if let Some(call) = rccl_call {
            self.record.add(Detail::Attribute(key::COLLECTIVE, Value::Name(call)));
        }
        if let Some(recorded) = &kernel.operation {
            if let Some(group) = recorded.group {
                let name = Value::Text(&*self.build.inventory.groups[group].name);
                self.record.add(Detail::Attribute(key::PROCESS_GROUP, name));
            }
            self.record.number(key::BYTES_SENT, recorded.bytes_sent);
            self.record.number(key::BYTES_RECEIVED, recorded.bytes_received);
        }
        if let Some(membership) = self
            .process_plan
            .membership(Library::Rccl, row.id, shown)
            .filter(|_| self.build.settings.adds_collectives())
        {
            // A root is a position in the communicator, which has only the members that are in the trace.
            let root = membership.root.filter(|_| self.build.settings.keeps_collectives_whole());
            self.record.membership(Membership { root, ..membership });
        }
        for reading in row.readings().iter().filter(|_| self.build.settings.needs.counters) {
            let counter = &self.build.inventory.counters[reading.counter.index()];
            let series = Series { name: counter.name, unit: counter.unit, value_mode: ValueMode::Point };
            self.tracks.point(
                SeriesOrigin::Dispatch,
                kernel.placement.agent,
                series,
                shown.start,
                Point::Real(reading.value),
            )?;
        }
        Ok(())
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
        self.filter.finish()?;
        self.tracks.finish()?;
        self.activities.map_or(Ok(()), ActivityFeed::finish)?;
        self.graph_nodes.map_or(Ok(()), GraphNodesFeed::finish)
    }
}
