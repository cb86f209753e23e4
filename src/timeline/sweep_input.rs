//! Decides which of the host's rows the sweep over ranges must see, and as what.
//!
//! Rows that are filtered out go in too, since a range often ends before the window in which its kernels run.

use anyhow::Result;

use super::attribution::{HostRow, Launch, RangeSweepFeed, RcclCall, WorkTotals};
use super::build_context::BuildContext;
use super::selected_row::SelectedRegion;
use crate::model::RegionName;
use crate::model::naming::is_operator;

pub struct SweepInput<'a> {
    build: BuildContext<'a>,
    feed: RangeSweepFeed<'a>,
    has_deferred_work: bool,
    credits_ranges: bool,
}

impl<'a> SweepInput<'a> {
    pub fn new(build: BuildContext<'a>, feed: RangeSweepFeed<'a>, has_deferred_work: bool) -> Self {
        Self { build, feed, has_deferred_work, credits_ranges: build.settings.credits_ranges() }
    }

    #[inline]
    pub fn add(&mut self, region: &SelectedRegion<'_>) -> Result<()> {
        let SelectedRegion { row, class, times, shown, is_picked, launched, .. } = *region;
        if !(self.credits_ranges || self.has_deferred_work || class.rccl_call.is_some()) {
            return Ok(());
        }
        if let RegionName::Text { text, .. } = &row.what.title
            && RcclCall::of(text) == Some(RcclCall::Range)
        {
            let rccl_range = HostRow::Rccl(self.build.names.intern(text)?, RcclCall::Range);
            self.feed.push(row.thread, times, rccl_range, None)?;
        }
        let follows_ranges = self.credits_ranges || self.build.names_kernels_by_launch();
        let host_row = match (&row.what.title, class.rccl_call) {
            (RegionName::Text { text, .. }, _) if follows_ranges && !row.what.is_instant => {
                let is_operator = class.is_operator || is_operator(text);
                HostRow::Range { text, is_written: shown.is_some(), is_operator }
            }
            // A mark is no range, but the analysis must count it to get the number in `NAME#3` right.
            (RegionName::Text { text, .. }, _)
                if self.build.settings.needs.activity && launched.is_none() =>
            {
                HostRow::Range { text, is_written: false, is_operator: false }
            }
            (RegionName::Function(name), Some(call)) => HostRow::Rccl(*name, call),
            _ => HostRow::OtherCall,
        };
        let launch =
            launched.filter(|launched| self.credits_ranges || launched.wants_context).map(|launched| {
                let work = match (self.credits_ranges, is_picked) {
                    (true, true) => launched.work.clone(),
                    (true, false) => {
                        WorkTotals { unfiltered_ns: launched.work.unfiltered_ns, ..Default::default() }
                    }
                    (false, _) => WorkTotals::default(),
                };
                Launch { work, context_id: launched.wants_context.then_some(row.correlation_id), is_picked }
            });
        self.feed.push(row.thread, times, host_row, launch)
    }

    pub fn finish(self) -> Result<()> {
        self.feed.finish()
    }
}
