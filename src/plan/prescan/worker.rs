//! One worker's share of a prescan.

use anyhow::Result;
use foldhash::{HashMap, HashSet};
use parking_lot::Mutex;

use super::range_search::RangeSearch;
use super::request::PrescanRequest;
use super::row_counts::{Category, Counts};
use crate::model::naming::FamilyCounts;
use crate::model::{
    Activity, Agent, Allocation, Extent, GraphLaunch, HipEvent, Interval, Kernel, MemoryCopy, NameId, Names,
    Region, RegionName, Row, Sample, category,
};
use crate::read::GpuReceiver;
use crate::timeline::attribution::{
    HostRow, Launch, LaunchIndexFeed, Launched, LinkedHostReceiver, LinkedWork, RangeSweepFeed,
    SelectionResult,
};

/// What the workers have seen.
#[derive(Default)]
pub struct PartialPrescan {
    pub extent: Extent,
    pub counts: Counts,
    pub families: FamilyCounts,
    pub kernel_names: HashSet<NameId>,
}

impl PartialPrescan {
    fn merge(&mut self, other: Self) {
        self.extent.merge(other.extent);
        self.counts.merge(other.counts);
        self.families.merge(&other.families);
        self.kernel_names.extend(other.kernel_names);
    }
}

/// What all workers on one process share.
#[derive(Clone, Copy)]
pub struct PrescanContext<'a> {
    pub request: &'a PrescanRequest,
    pub credits_ranges: bool,
    pub search: &'a RangeSearch<'a>,
    pub names: &'a Names,
    pub seen: &'a Mutex<PartialPrescan>,
}

impl PrescanContext<'_> {
    /// Returns the row's times, if it is usable.
    #[inline]
    fn count<T>(
        &self,
        seen: &mut PartialPrescan,
        row: &Row<T>,
        category: Category,
        agents: &[Agent],
    ) -> Option<Interval> {
        if self.request.contents {
            seen.counts.add(category, agents);
        }
        row.times().inspect(|times| seen.extent.cover(*times))
    }
}

pub struct GpuPrescan<'a> {
    shared: PrescanContext<'a>,
    seen: PartialPrescan,
    launches: LaunchIndexFeed<'a>,
}

impl<'a> GpuPrescan<'a> {
    pub fn new(shared: PrescanContext<'a>, launches: LaunchIndexFeed<'a>) -> Self {
        Self { shared, seen: PartialPrescan::default(), launches }
    }

    #[inline]
    fn count<T>(&mut self, row: &Row<T>, category: &'static str, agents: &[Agent]) -> Option<Interval> {
        self.shared.count(&mut self.seen, row, Category::Fixed(category), agents)
    }

    #[inline]
    fn link(&mut self, correlation_id: u64, agent: Agent, activity: Activity, times: Interval) -> Result<()> {
        if correlation_id == 0 || !self.shared.credits_ranges {
            return Ok(());
        }
        let operation = LinkedWork {
            clipped_ends: [0; 2],
            start: times.start,
            duration: times.duration(),
            agent,
            activity: Some(activity),
            selection: SelectionResult::Written,
            flow: None,
            is_of_known_graph: false,
            wants_context: false,
        };
        self.launches.push(correlation_id, &Some(operation))
    }
}

impl GpuReceiver for GpuPrescan<'_> {
    fn kernels(&mut self, rows: &[Row<Kernel>]) -> Result<()> {
        for row in rows {
            let Kernel { symbol, placement, .. } = row.what;
            let Some(times) = self.count(row, category::KERNEL_DISPATCH, &[placement.agent]) else {
                continue;
            };
            if self.shared.request.kernel_names {
                self.seen.kernel_names.insert(symbol.display_name);
            }
            // Only the times of a range's work are needed, whatever it does.
            self.link(row.correlation_id, placement.agent, Activity::Compute, times)?;
        }
        Ok(())
    }

    fn copies(&mut self, rows: &[Row<MemoryCopy>]) -> Result<()> {
        for row in rows {
            let MemoryCopy { source, destination, device, .. } = row.what;
            let other_end =
                [source, destination].into_iter().find(|end| *end != device).unwrap_or(Agent::None);
            if let Some(times) = self.count(row, category::MEMORY_COPY, &[device, other_end]) {
                self.link(row.correlation_id, device, Activity::Copy, times)?;
            }
        }
        Ok(())
    }

    fn allocations(&mut self, rows: &[Row<Allocation>]) -> Result<()> {
        for row in rows {
            self.count(row, category::MEMORY_ALLOCATION, &[row.what.placement.agent]);
        }
        Ok(())
    }

    fn graph_launches(&mut self, rows: &[Row<GraphLaunch>]) -> Result<()> {
        for row in rows {
            self.count(row, category::HIP_API, &[row.what.agent]);
        }
        Ok(())
    }

    fn hip_events(&mut self, rows: &[Row<HipEvent>]) -> Result<()> {
        for row in rows {
            self.count(row, category::HIP_EVENT, &[row.what.placement.agent]);
        }
        Ok(())
    }

    fn finish(self: Box<Self>) -> Result<()> {
        self.shared.seen.lock().merge(self.seen);
        self.launches.finish()
    }
}

pub struct HostPrescan<'a> {
    shared: PrescanContext<'a>,
    seen: PartialPrescan,
    sweep: RangeSweepFeed<'a>,
    /// Whether the user has named each function as a marker.
    functions: HashMap<NameId, bool>,
}

impl<'a> HostPrescan<'a> {
    pub fn new(shared: PrescanContext<'a>, sweep: RangeSweepFeed<'a>) -> Self {
        Self { shared, seen: PartialPrescan::default(), sweep, functions: HashMap::default() }
    }

    #[inline]
    fn is_named(&mut self, function: NameId) -> Result<bool> {
        if let Some(known) = self.functions.get(&function) {
            return Ok(*known);
        }
        let is_named = self.shared.search.wants(&self.shared.names.text(function)?, true);
        Ok(*self.functions.entry(function).or_insert(is_named))
    }
}

impl LinkedHostReceiver for HostPrescan<'_> {
    #[inline]
    fn region(&mut self, row: &Row<Region>, launched: Option<&Launched>) -> Result<()> {
        let PrescanContext { search, names, .. } = self.shared;
        let Region { category, ref title, is_instant } = row.what;
        let is_mark = is_instant && matches!(title, RegionName::Text { .. });
        let category = if is_mark { Category::Mark(category) } else { Category::Named(category) };
        let Some(times) = self.shared.count(&mut self.seen, row, category, &[]) else { return Ok(()) };
        let launch = launched.map(|launched| Launch {
            work: launched.work.clone(),
            context_id: None,
            is_picked: true,
        });
        let mut host_row = HostRow::OtherCall;
        match title {
            RegionName::Text { text, .. } => {
                self.seen.families.add(text);
                if launch.is_some() || search.wants(text, false) {
                    host_row = HostRow::Range { text, is_written: true, is_operator: false };
                }
            }
            RegionName::Function(name) if self.is_named(*name)? => {
                let marker =
                    HostRow::Range { text: &names.text(*name)?, is_written: false, is_operator: false };
                self.sweep.push(row.thread, times, marker, None)?;
            }
            RegionName::Function(_) => {}
        }
        self.sweep.push(row.thread, times, host_row, launch)
    }

    fn sample(&mut self, row: &Row<Sample>) -> Result<()> {
        self.shared.count(&mut self.seen, row, Category::Named(row.what.category), &[row.what.agent]);
        Ok(())
    }

    fn finish(self) -> Result<()> {
        self.shared.seen.lock().merge(self.seen);
        self.sweep.finish()
    }
}
