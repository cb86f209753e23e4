//! Finishes the selection of GPU work, and hands the work to the analysis and to the encoding of spans.
//!
//! A kernel's name, and with it `--kernels`, may depend on the context of its launch. So some work comes here straight
//! from the source, and deferred work comes after the host's rows.

use anyhow::Result;

use super::activity::ActivityFeed;
use super::attribution::{LaunchContext, SelectionResult};
use super::build_context::BuildContext;
use super::gpu_spans::GpuSpans;
use super::graph_replays::GraphNodesFeed;
use super::row_filter::{PendingRow, RowFilter};
use super::selected_row::SelectedWork;
use super::work_row::WorkRow;
use crate::model::Activity;
use crate::support::spill::FeedOrder;

pub struct WorkWriter<'a> {
    pub build: BuildContext<'a>,
    pub filter: RowFilter<'a>,
    activities: Option<ActivityFeed<'a>>,
    graph_nodes: Option<GraphNodesFeed<'a>>,
    pub spans: GpuSpans<'a>,
}

impl<'a> WorkWriter<'a> {
    pub fn new(build: BuildContext<'a>, feed_order: FeedOrder) -> Self {
        let settings = build.settings;
        Self {
            build,
            filter: RowFilter::new(build),
            activities: (settings.needs.activity || settings.adds_busy())
                .then(|| build.activities.feed(build.process_plan, feed_order)),
            graph_nodes: settings.adds_graphs().then(|| build.graph_nodes.feed(feed_order)),
            spans: GpuSpans::new(build, feed_order),
        }
    }

    /// `passes` says whether the filters by GPU, dispatch and range keep the work.
    #[inline]
    pub fn write(
        &mut self,
        work: WorkRow<'_>,
        row: PendingRow,
        passes: bool,
        context: Option<&LaunchContext>,
    ) -> Result<()> {
        let selected = self.select(work, row, passes, context)?;
        if let Some(activities) = &mut self.activities {
            activities.add_work(&selected)?;
        }
        if let Some(graph_nodes) = &mut self.graph_nodes {
            graph_nodes.add(&selected)?;
        }
        if selected.selection == SelectionResult::Written { self.spans.add_work(&selected) } else { Ok(()) }
    }

    #[inline]
    fn select<'r>(
        &mut self,
        work: WorkRow<'r>,
        mut row: PendingRow,
        mut passes: bool,
        context: Option<&'r LaunchContext>,
    ) -> Result<SelectedWork<'r>> {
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
                row = self.filter.classify(work.label_key(rccl_call, text.is_some()), row.times)?;
            }
            let text_matches = text
                .zip(settings.kernel_pattern.as_ref())
                .is_some_and(|(text, pattern)| pattern.is_match(text));
            self.filter.stats.matched_kernels |= text_matches;
            passes &= row.class.matches_kernel_pattern || text_matches;
        }
        let (selection, shown) = self.filter.selection(&row, passes);
        self.filter.count(&row, selection);
        Ok(SelectedWork { work, class: row.class, times: row.times, shown, selection, text, rccl_call })
    }

    pub fn finish(self) -> Result<()> {
        self.filter.finish()?;
        self.spans.finish()?;
        self.activities.map_or(Ok(()), ActivityFeed::finish)?;
        self.graph_nodes.map_or(Ok(()), GraphNodesFeed::finish)
    }
}
