//! Selects the GPU's rows, and enters each into the index in which its launching call will find it.
//!
//! Work that cannot be named or selected without the context of its launch is deferred. The rest is written at once.

use anyhow::Result;

use super::attribution::{LaunchIndexFeed, LinkedWork, SelectionResult};
use super::build_context::BuildContext;
use super::deferred_work::DeferredWorkFeed;
use super::label::LabelKey;
use super::memory_in_use::MemoryOperationsFeed;
use super::row_filter::PendingRow;
use super::work_row::{WorkRow, with_row};
use super::work_writer::WorkWriter;
use crate::model::{Activity, Allocation, GraphLaunch, HipEvent, Kernel, MemoryCopy, Row};
use crate::read::GpuReceiver;
use crate::support::spill::FeedOrder;

pub struct GpuRows<'a> {
    build: BuildContext<'a>,
    writer: WorkWriter<'a>,
    launches: LaunchIndexFeed<'a>,
    deferred: DeferredWorkFeed<'a>,
    memory_operations: MemoryOperationsFeed<'a>,
    links_work: bool,
}

impl<'a> GpuRows<'a> {
    pub fn new(
        build: BuildContext<'a>,
        launches: LaunchIndexFeed<'a>,
        deferred: DeferredWorkFeed<'a>,
        memory_operations: MemoryOperationsFeed<'a>,
        feed_order: FeedOrder,
    ) -> Self {
        let writer = WorkWriter::new(build, feed_order);
        Self { build, writer, launches, deferred, memory_operations, links_work: build.settings.links_work() }
    }

    #[inline(always)]
    fn work(&mut self, work: WorkRow<'_>) -> Result<()> {
        let label_key = work.label_key(self.build.operation_of(work), false);
        let Some(row) = with_row!(work, row => self.writer.filter.read(label_key, row))? else {
            return Ok(());
        };
        let passes = self.passes_filters(work, &row);
        if work.correlation_id() == 0 {
            return self.writer.write(work, row, passes, None);
        }
        let is_deferred = passes && self.needs_launch_context(work, &row);
        self.link(work, &row, passes, is_deferred)?;
        if is_deferred {
            self.deferred.push(work, row.times)
        } else {
            self.writer.write(work, row, passes, None)
        }
    }

    /// Applies the filters by GPU and dispatch, and as much of `--range` as is known without the launch.
    #[inline(always)]
    fn passes_filters(&mut self, work: WorkRow<'_>, row: &PendingRow) -> bool {
        let filter = &mut self.writer.filter;
        let passes = match work {
            WorkRow::Kernel(Row { what, .. }) => {
                filter.keeps_dispatch(what.dispatch_id) & filter.keeps_agents(&[what.placement.agent])
            }
            WorkRow::Copy(Row { what, .. }) => {
                filter.keeps_agents(&[what.source, what.destination, what.device])
            }
            WorkRow::HipEvent(Row { what, .. }) => filter.keeps_agents(&[what.placement.agent]),
        } && self.build.time_selection.is_during_ranges(row.times);
        let lacks_launch = passes && self.build.time_selection.picks_ranges() && work.correlation_id() == 0;
        filter.stats.without_launch += u64::from(lacks_launch);
        passes && !lacks_launch
    }

    #[inline(always)]
    fn needs_launch_context(&self, work: WorkRow<'_>, row: &PendingRow) -> bool {
        let time_selection = self.build.time_selection;
        let is_named_by_launch = row.class.activity == Some(Activity::Communication)
            || (matches!(work, WorkRow::Kernel(_)) && self.build.names_kernels_by_launch());
        (is_named_by_launch || time_selection.picks_ranges()) && time_selection.shown(row.times).is_some()
    }

    #[inline(always)]
    fn link(&mut self, work: WorkRow<'_>, row: &PendingRow, passes: bool, is_deferred: bool) -> Result<()> {
        let settings = self.build.settings;
        let recorded_text_matches = || match (work, &settings.kernel_pattern) {
            (WorkRow::Kernel(row), Some(pattern)) if !is_deferred => {
                row.what.range_text.as_ref().is_some_and(|text| pattern.is_match(settings.range_name(text)))
            }
            _ => false,
        };
        let passes = passes && (row.class.matches_kernel_pattern || recorded_text_matches());
        let (selection, shown) = self.writer.filter.selection(row, passes);
        let matters_to_call = match selection {
            SelectionResult::Written | SelectionResult::CountsAsWork => true,
            SelectionResult::OutsideWindow => settings.needs.activity || settings.watches_window(),
            SelectionResult::Filtered => settings.needs.activity,
        };
        // Communication is linked even if it is not written, so that its RCCL call is seen to have a kernel.
        let wants_context = is_deferred || row.class.activity == Some(Activity::Communication);
        let linked = (wants_context || (self.links_work && matters_to_call)).then(|| LinkedWork {
            start: shown.start,
            duration: shown.duration(),
            clipped_ends: [shown.start - row.times.start, row.times.end - shown.end],
            agent: work.device(),
            activity: row.class.activity,
            selection,
            flow: work.flow().filter(|_| settings.needs.flows && selection == SelectionResult::Written),
            is_of_known_graph: work.graph_node().is_some(),
            wants_context,
        });
        if linked.is_some() || selection == SelectionResult::Written {
            self.launches.push(work.correlation_id(), &linked)?;
        }
        Ok(())
    }

    fn graph_launch(&mut self, row: &Row<GraphLaunch>) -> Result<()> {
        let filter = &mut self.writer.filter;
        let Some(pending) = filter.read(LabelKey::GraphLaunch, row)? else { return Ok(()) };
        let passes = filter.keeps_agents(&[row.what.agent])
            && self.build.time_selection.covers(row.thread, pending.times, false);
        let Some(shown) = filter.admit(&pending, passes) else { return Ok(()) };
        if row.correlation_id != 0 {
            self.launches.push(row.correlation_id, &None)?;
        }
        self.writer.spans.add_graph_launch(row, &pending, shown)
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
        rows.iter().try_for_each(|row| self.graph_launch(row))
    }

    fn finish(self: Box<Self>) -> Result<()> {
        self.writer.finish()?;
        self.launches.finish()?;
        self.deferred.finish()?;
        self.memory_operations.finish()
    }
}
