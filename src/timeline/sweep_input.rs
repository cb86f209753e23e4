//! Decides which of the host's rows the sweep over ranges must see, and as what.
//!
//! Rows that are filtered out go in too, since a range often ends before the window in which its kernels run.

use anyhow::Result;

use super::attribution::{HostRow, Launch, RangeSweepFeed, RcclCall, WorkTotals};
use super::build_context::BuildContext;
use super::selected_row::SelectedRegion;
use crate::model::naming::is_operator;
use crate::model::{Names, RegionName};

pub struct SweepInput<'a> {
    feed: RangeSweepFeed<'a>,
    names: &'a Names,
    has_deferred_work: bool,
    credits_ranges: bool,
    follows_ranges: bool,
    /// A mark is no range, but the analysis must count it to get the number in `NAME#3` right.
    counts_marks: bool,
}

impl<'a> SweepInput<'a> {
    pub fn new(build: BuildContext<'a>, feed: RangeSweepFeed<'a>, has_deferred_work: bool) -> Self {
        let credits_ranges = build.settings.credits_ranges();
        Self {
            feed,
            names: build.names,
            has_deferred_work,
            credits_ranges,
            follows_ranges: credits_ranges || build.names_kernels_by_launch(),
            counts_marks: build.settings.needs.activity,
        }
    }

    #[inline]
    pub fn add(&mut self, region: &SelectedRegion<'_>) -> Result<()> {
        let SelectedRegion { row, class, times, shown, is_picked, launched } = *region;
        if !(self.credits_ranges || self.has_deferred_work || class.rccl_call.is_some()) {
            return Ok(());
        }
        if let RegionName::Text { text, .. } = &row.what.title
            && RcclCall::of(text) == Some(RcclCall::Range)
        {
            self.feed.push(
                row.thread,
                times,
                HostRow::Rccl(self.names.intern(text)?, RcclCall::Range),
                None,
            )?;
        }
        let host_row = match (&row.what.title, class.rccl_call) {
            (RegionName::Text { text, .. }, _) if self.follows_ranges && !row.what.is_instant => {
                let is_operator = class.is_operator || is_operator(text);
                HostRow::Range { text, is_written: shown.is_some(), is_operator }
            }
            (RegionName::Text { text, .. }, _) if self.counts_marks && launched.is_none() => {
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
