//! Takes the GPU's rows from a source, and leaves each where its launching call can find it.

use anyhow::Result;

use super::deferred_work::{DeferredWork, DeferredWorkFeed};
use super::label::LabelKey;
use super::memory_in_use::{MemoryOperations, MemoryOperationsFeed};
use super::row_filter::BuildContext;
use super::span::{Detail, RowOrigin, SpanRecord};
use super::track::{Content, TrackKey};
use super::work_row::{WorkRow, of_row};
use super::work_writer::{WorkTargets, WorkWriter};
use crate::model::{Activity, Allocation, GraphLaunch, HipEvent, Kernel, MemoryCopy, Row, attribute};
use crate::read::GpuReceiver;
use crate::support::spill::FeedOrder;
use crate::timeline::attribution::{LaunchIndexBuilder, LaunchIndexFeed, LinkedWork, SelectionResult};

pub struct GpuRows<'a> {
    build: BuildContext<'a>,
    writer: WorkWriter<'a>,
    launches: LaunchIndexFeed<'a>,
    deferred: DeferredWorkFeed<'a>,
    memory_operations: MemoryOperationsFeed<'a>,
    /// Whether calls need more than to know that they launched something.
    links_operations: bool,
}

impl<'a> GpuRows<'a> {
    pub fn new(
        targets: WorkTargets<'a>,
        launches: &'a LaunchIndexBuilder,
        deferred: &'a DeferredWork,
        memory_operations: &'a MemoryOperations,
        feed_order: FeedOrder,
    ) -> Self {
        let settings = targets.build.settings;
        Self {
            build: targets.build,
            writer: WorkWriter::new(targets, feed_order),
            launches: launches.feed(feed_order),
            deferred: deferred.feed(feed_order),
            memory_operations: memory_operations.feed(feed_order),
            links_operations: settings.needs.flows
                || settings.credits_ranges()
                || settings.adds_graphs()
                || settings.watches_window(),
        }
    }

    #[inline(always)]
    fn work(&mut self, work: WorkRow<'_>) -> Result<()> {
        let BuildContext { settings, time_selection, .. } = self.build;
        let filter = &mut self.writer.filter;
        let label_key = work.label_key(self.build.operation_of(work), false);
        let Some(row) = of_row!(work, row => filter.read(label_key, row))? else { return Ok(()) };
        let correlation_id = work.correlation_id();
        let mut passes = match work {
            WorkRow::Kernel(Row { what, .. }) => {
                filter.keeps_dispatch(what.dispatch_id) & filter.keeps_agents(&[what.placement.agent])
            }
            WorkRow::Copy(Row { what, .. }) => {
                filter.keeps_agents(&[what.source, what.destination, what.device])
            }
            WorkRow::HipEvent(Row { what, .. }) => filter.keeps_agents(&[what.placement.agent]),
        };
        if time_selection.picks_ranges() {
            passes &= time_selection.is_during_ranges(row.times);
            if passes && correlation_id == 0 {
                filter.stats.without_launch += 1;
                passes = false;
            }
        }
        if correlation_id == 0 {
            return self.writer.write(work, row, passes, None);
        }

        let activity = row.class.activity;
        let is_named_by_launch = activity == Some(Activity::Communication)
            || (matches!(work, WorkRow::Kernel(_)) && self.build.names_kernels_by_launch());
        let wants_context = (is_named_by_launch || time_selection.picks_ranges())
            && passes
            && time_selection.shown(row.times).is_some();
        let recorded_text_matches = || match (work, &settings.kernel_pattern) {
            (WorkRow::Kernel(row), Some(pattern)) if !wants_context => {
                row.what.range_text.as_ref().is_some_and(|text| pattern.is_match(settings.range_name(text)))
            }
            _ => false,
        };
        let (selection, shown) =
            filter.selection(&row, passes && (row.class.matches_kernel_pattern || recorded_text_matches()));
        let is_of_interest = settings.needs.activity
            || (selection != SelectionResult::Filtered
                && (selection != SelectionResult::OutsideWindow || settings.watches_window()));
        // Also if it is not written, so that its RCCL call is seen to have a kernel.
        let is_communication = activity == Some(Activity::Communication);
        if wants_context || is_communication || (self.links_operations && is_of_interest) {
            let operation = LinkedWork {
                start: shown.start,
                duration: shown.duration(),
                clipped_ends: [shown.start - row.times.start, row.times.end - shown.end],
                agent: work.device(),
                activity,
                selection,
                flow: work.flow().filter(|_| settings.needs.flows && selection == SelectionResult::Written),
                is_of_known_graph: work.graph_node().is_some(),
                wants_context: wants_context || is_communication,
            };
            self.launches.push(correlation_id, &Some(operation))?;
        } else if selection == SelectionResult::Written {
            self.launches.push(correlation_id, &None)?;
        }
        if wants_context {
            self.deferred.push(work, row.times)
        } else {
            self.writer.write(work, row, passes, None)
        }
    }

    fn graph_launch(&mut self, row: &Row<GraphLaunch>, record: &mut SpanRecord) -> Result<()> {
        let BuildContext { settings, time_selection, inventory, names, .. } = self.build;
        let filter = &mut self.writer.filter;
        let Some(pending) = filter.read(LabelKey::GraphLaunch, row)? else { return Ok(()) };
        let passes =
            filter.keeps_agents(&[row.what.agent]) && time_selection.covers(row.thread, pending.times, false);
        let Some(shown) = filter.admit(&pending, passes) else { return Ok(()) };
        record.begin(pending.class.label, None, false);
        record.number(attribute::GRAPH_EXEC_ID, row.what.exec_id);
        record.number(attribute::KERNEL_DISPATCH_COUNT, row.what.kernel_count);
        if row.correlation_id != 0 {
            record.number(attribute::CORRELATION_ID, Some(row.correlation_id));
            self.launches.push(row.correlation_id, &None)?;
        }
        if settings.needs.row_origin {
            record.add(Detail::RowOrigin(RowOrigin::of_host(row)));
        }
        record.extras(row.extras.as_deref(), inventory, names)?;
        self.writer.tracks.span(
            TrackKey::host(Content::GraphLaunches, row.thread),
            pending.times,
            shown,
            record,
        )
    }
}

impl GpuReceiver for GpuRows<'_> {
    fn kernels(&mut self, rows: &[Row<Kernel>]) -> Result<()> {
        rows.iter().try_for_each(|row| self.work(WorkRow::Kernel(row)))
    }

    fn copies(&mut self, rows: &[Row<MemoryCopy>]) -> Result<()> {
        rows.iter().try_for_each(|row| self.work(WorkRow::Copy(row)))
    }

    fn hip_events(&mut self, rows: &[Row<HipEvent>]) -> Result<()> {
        rows.iter().try_for_each(|row| self.work(WorkRow::HipEvent(row)))
    }

    fn allocations(&mut self, rows: &[Row<Allocation>]) -> Result<()> {
        rows.iter().try_for_each(|row| self.memory_operations.push(row))
    }

    fn graph_launches(&mut self, rows: &[Row<GraphLaunch>]) -> Result<()> {
        let mut record = SpanRecord::default();
        rows.iter().try_for_each(|row| self.graph_launch(row, &mut record))
    }

    fn finish(self: Box<Self>) -> Result<()> {
        self.writer.finish()?;
        self.launches.finish()?;
        self.deferred.finish()?;
        self.memory_operations.finish()
    }
}
