//! Selects the host's rows, and hands each to attribution, to the analysis and to the encoding of spans.
//!
//! The three share one loop so that the source is read once, but none of them knows of another.

use anyhow::Result;

use super::activity::ActivityFeed;
use super::attribution::{Launched, LinkedHostReceiver};
use super::build_context::BuildContext;
use super::exchange_links::{ExchangeLinks, LinkFinder};
use super::host_spans::HostSpans;
use super::label::LabelKey;
use super::row_filter::{PendingRow, RowFilter};
use super::selected_row::SelectedRegion;
use super::sweep_input::SweepInput;
use crate::model::{Region, Row, RowKind, Sample};
use crate::support::spill::FeedOrder;

pub struct HostRows<'a> {
    build: BuildContext<'a>,
    filter: RowFilter<'a>,
    sweep: SweepInput<'a>,
    links: LinkFinder<'a>,
    activities: Option<ActivityFeed<'a>>,
    spans: HostSpans<'a>,
}

impl<'a> HostRows<'a> {
    pub fn new(
        build: BuildContext<'a>,
        sweep: SweepInput<'a>,
        links: ExchangeLinks<'a>,
        feed_order: FeedOrder,
    ) -> Self {
        let activities =
            build.settings.needs.activity.then(|| build.activities.feed(build.process_plan, feed_order));
        Self {
            build,
            filter: RowFilter::new(build),
            sweep,
            links: LinkFinder::new(links),
            activities,
            spans: HostSpans::new(build, feed_order),
        }
    }

    /// Returns `None` for a row that is left out, or that only repeats a logged call.
    #[inline]
    fn select<'r>(
        &mut self,
        row: &'r Row<Region>,
        launched: Option<&'r Launched>,
    ) -> Result<Option<SelectedRegion<'r>>> {
        let Some(pending) = self.filter.read(LabelKey::for_region(&row.what), row)? else { return Ok(None) };
        if row.repeats_logged_call() {
            return Ok(self.filter.admit(&pending, false).and(None));
        }
        let PendingRow { class, times, .. } = pending;
        let time_selection = self.build.time_selection;
        let is_picked = match class.kind {
            RowKind::KfdEvent => time_selection.is_during_ranges(times),
            kind => time_selection.covers(row.thread, times, kind == RowKind::Range),
        };
        if let Some(launched) = launched.filter(|_| is_picked && time_selection.window.contains(times.start))
        {
            self.filter.stats.launched_in_window += launched.work.count + launched.outside_window;
            self.filter.stats.launched_but_outside += launched.outside_window;
        }
        let shown = self.filter.admit(&pending, is_picked);
        Ok(Some(SelectedRegion { row, class, times, shown, is_picked, launched, links: None }))
    }
}

impl LinkedHostReceiver for HostRows<'_> {
    #[inline]
    fn region(&mut self, row: &Row<Region>, launched: Option<&Launched>) -> Result<()> {
        let Some(region) = self.select(row, launched)? else { return Ok(()) };
        let region = SelectedRegion { links: self.links.find(row)?, ..region };
        self.sweep.add(&region)?;
        if let Some(activities) = &mut self.activities {
            activities.add_region(&region)?;
        }
        self.spans.add_region(&region, &mut self.filter.stats)
    }

    fn sample(&mut self, row: &Row<Sample>) -> Result<()> {
        let Sample { category, agent, .. } = row.what;
        let Some(pending) = self.filter.read(LabelKey::Sample { category }, row)? else { return Ok(()) };
        let passes =
            self.filter.keeps_agents(&[agent]) && self.build.time_selection.is_during_ranges(pending.times);
        self.filter.admit(&pending, passes).map_or(Ok(()), |shown| self.spans.add_sample(row, shown.start))
    }

    fn finish(self) -> Result<()> {
        self.filter.finish()?;
        self.spans.finish()?;
        self.activities.map_or(Ok(()), ActivityFeed::finish)?;
        self.sweep.finish()
    }
}
