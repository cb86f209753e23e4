//! Takes the host's rows from a source: calls, ranges, marks and samples.

use anyhow::Result;

use super::activity::{ActivityFeed, ActivityRecords, Call, Wait, Work};
use super::attribution::{LinkedHostReceiver, SelectionResult, WorkTotals};
use super::graph_replays::Replay;
use super::label::LabelKey;
use super::lane::Point;
use super::row_filter::{BuildContext, PendingRow, RowFilter, RowFilters};
use super::settings::ProcessPlan;
use super::span::{Detail, RowOrigin, SpanRecord};
use super::track::{Content, TrackKey};
use super::track_records::{TrackRecords, TrackRecordsFeed};
use crate::api::RangeNames;
use crate::model::naming::{is_operator, range_fields, short_range_name};
use crate::model::{Activity, Library, Role, is_mpi_range};
use crate::model::{
    Anomaly, Interval, NameId, Region, RegionGroup, RegionName, Row, RowKind, Sample, Series, SeriesOrigin,
    Value, attribute,
};
use crate::support::id::Id;
use crate::support::spill::FeedOrder;
use crate::timeline::attribution::{HostRow, Launch, Launched, RangeSweep, RangeSweepFeed, RcclCall};

/// Where the host's rows go.
#[derive(Clone, Copy)]
pub struct HostTargets<'a> {
    pub build: BuildContext<'a>,
    pub process_plan: &'a ProcessPlan,
    pub filters: &'a RowFilters<'a>,
    pub tracks: &'a TrackRecords,
    pub sweep: &'a RangeSweep,
    pub activities: &'a ActivityRecords,
    /// Whether some GPU work waits for the context of its launch.
    pub has_deferred_work: bool,
}

pub struct HostRows<'a> {
    build: BuildContext<'a>,
    process_plan: &'a ProcessPlan,
    filter: RowFilter<'a>,
    tracks: TrackRecordsFeed<'a>,
    sweep: RangeSweepFeed<'a>,
    activities: Option<ActivityFeed<'a>>,
    record: SpanRecord,
    has_deferred_work: bool,
    credits_ranges: bool,
    adds_graphs: bool,
}

impl<'a> HostRows<'a> {
    pub fn new(targets: HostTargets<'a>, feed_order: FeedOrder) -> Self {
        Self {
            build: targets.build,
            process_plan: targets.process_plan,
            filter: targets.filters.filter(),
            tracks: targets.tracks.feed(feed_order),
            sweep: targets.sweep.feed(feed_order),
            activities: targets.build.settings.needs.activity.then(|| targets.activities.feed(feed_order)),
            record: SpanRecord::default(),
            has_deferred_work: targets.has_deferred_work,
            credits_ranges: targets.build.settings.credits_ranges(),
            adds_graphs: targets.build.settings.adds_graphs(),
        }
    }
}

impl LinkedHostReceiver for HostRows<'_> {
    #[inline]
    fn region(&mut self, row: &Row<Region>, launched: Option<&Launched>) -> Result<()> {
        let BuildContext { settings, time_selection, .. } = self.build;
        let Region { category, ref title, is_instant } = row.what;
        let label_key = match *title {
            RegionName::Function(name) => LabelKey::Function { name, category, is_instant },
            RegionName::Text { ref text, .. } if !is_instant && is_mpi_range(text) => {
                LabelKey::MpiRange { category, role: Role::of_communication_call(text) }
            }
            RegionName::Text { .. } => LabelKey::Text { category, is_instant },
        };
        let Some(pending) = self.filter.read(label_key, row)? else { return Ok(()) };
        let PendingRow { class, times, .. } = pending;
        let is_picked = match class.kind {
            RowKind::KfdEvent => time_selection.is_during_ranges(times),
            kind => time_selection.covers(row.thread, times, kind == RowKind::Range),
        };
        let shown = self.filter.admit(&pending, is_picked);
        // Whatever the selection says: a range often ends before the window in which its kernels run.
        if self.credits_ranges || self.has_deferred_work || class.rccl_call.is_some() {
            self.add_to_sweep(row, &pending, launched, is_picked, shown.is_some())?;
        }
        if let Some(launched) = launched.filter(|_| is_picked) {
            self.note_launch(row, &pending, launched)?;
        }
        self.add_activity(row, &pending, launched, shown.is_some())?;
        let Some(shown) = shown else { return Ok(()) };

        match title {
            RegionName::Function(_) => self.record.begin(class.label, None, false),
            RegionName::Text { text, is_parent } => {
                let may_leave_stack = !is_instant && !is_parent && launched.is_none();
                let name = settings.range_name(text);
                if settings.needs.attributes && short_range_name(name).len() < name.len() {
                    self.filter.stats.shortenable_ranges += 1;
                }
                self.record.begin(class.label, Some(name), may_leave_stack);
            }
        }
        if settings.needs.attributes {
            self.describe(row, &pending, launched, shown)?;
        }
        self.tracks.span(TrackKey::host(class.host_content, row.thread), times, shown, &self.record)
    }

    fn sample(&mut self, row: &Row<Sample>) -> Result<()> {
        let Sample { category, agent, series_name } = row.what;
        let Some(pending) = self.filter.read(LabelKey::Sample { category }, row)? else { return Ok(()) };
        let passes =
            self.filter.keeps_agents(&[agent]) && self.build.time_selection.is_during_ranges(pending.times);
        let Some(shown) = self.filter.admit(&pending, passes) else { return Ok(()) };
        for reading in row.readings() {
            let counter = &self.build.inventory.counters[reading.counter.index()];
            let name = if series_name == NameId::EMPTY { counter.name } else { series_name };
            let series = Series { name, unit: counter.unit, value_mode: counter.value_mode };
            self.tracks.point(
                SeriesOrigin::Sampled,
                agent,
                series,
                shown.start,
                Point::Real(reading.value),
            )?;
        }
        Ok(())
    }

    fn finish(self) -> Result<()> {
        self.filter.finish()?;
        self.tracks.finish()?;
        self.activities.map_or(Ok(()), ActivityFeed::finish)?;
        self.sweep.finish()
    }
}

impl HostRows<'_> {
    #[inline]
    fn add_activity(
        &mut self,
        row: &Row<Region>,
        pending: &PendingRow,
        launched: Option<&Launched>,
        is_written: bool,
    ) -> Result<()> {
        let PendingRow { class, times, .. } = *pending;
        let Some(activities) = self.activities.as_mut().filter(|_| !class.is_instant) else { return Ok(()) };
        let Row { thread, correlation_id, .. } = *row;
        if class.activity == Some(Activity::Copy) {
            return activities.migration(&Work {
                times,
                label: class.label,
                text: None,
                activity: Activity::Copy,
                selection: if is_written { SelectionResult::Written } else { SelectionResult::Filtered },
                thread,
                correlation_id,
                channel: [None; 2],
                bytes: row.readings().first().map(|reading| reading.value as u64),
                wait: None,
            });
        }
        let is_mpi = class.purpose == Some(RegionGroup::Mpi);
        let is_call = class.kind == RowKind::Call && class.host_content == Content::Calls;
        if !is_call && !is_mpi && launched.is_none() {
            return Ok(());
        }
        let membership = is_mpi.then(|| self.process_plan.membership(Library::Mpi, row.id, times)).flatten();
        activities.call(
            &Call {
                times,
                label: class.label,
                text: match &row.what.title {
                    RegionName::Text { text, .. } if is_mpi => Some(text.trim_end()),
                    _ => None,
                },
                is_written,
                thread,
                correlation_id,
                wait: membership.and_then(Wait::of),
            },
            launched.map(|launched| &launched.extents),
        )
    }

    #[inline]
    fn add_to_sweep(
        &mut self,
        row: &Row<Region>,
        pending: &PendingRow,
        launched: Option<&Launched>,
        is_picked: bool,
        is_written: bool,
    ) -> Result<()> {
        if let RegionName::Text { text, .. } = &row.what.title
            && let Some(call) = RcclCall::of(text).filter(|call| *call == RcclCall::Range)
        {
            self.sweep.push(
                row.thread,
                pending.times,
                HostRow::Rccl(self.build.names.intern(text)?, call),
                None,
            )?;
        }
        let follows_ranges = self.credits_ranges || self.build.names_kernels_by_launch();
        let part = match (&row.what.title, pending.class.rccl_call) {
            (RegionName::Text { text, .. }, _) if follows_ranges && !row.what.is_instant => HostRow::Range {
                text,
                is_written,
                is_operator: pending.class.is_operator || is_operator(text),
            },
            // A mark is no range, but counts in `NAME#3`.
            (RegionName::Text { text, .. }, _)
                if self.build.settings.needs.activity && launched.is_none() =>
            {
                HostRow::Range { text, is_written: false, is_operator: false }
            }
            (RegionName::Function(name), Some(call)) => HostRow::Rccl(*name, call),
            _ => HostRow::OtherCall,
        };
        let work = |launched: &Launched| match is_picked {
            true => launched.work.clone(),
            false => WorkTotals { unfiltered_ns: launched.work.unfiltered_ns, ..WorkTotals::default() },
        };
        let launch =
            launched.filter(|launched| self.credits_ranges || launched.wants_context).map(|launched| {
                Launch {
                    work: if self.credits_ranges { work(launched) } else { WorkTotals::default() },
                    context_id: launched.wants_context.then_some(row.correlation_id),
                    is_picked,
                }
            });
        if matches!(part, HostRow::OtherCall) && launch.is_none() {
            return Ok(());
        }
        self.sweep.push(row.thread, pending.times, part, launch)
    }

    /// What follows from a launch even if the call is not written.
    #[inline]
    fn note_launch(&mut self, row: &Row<Region>, pending: &PendingRow, launched: &Launched) -> Result<()> {
        if self.build.settings.window.contains(pending.times.start) {
            self.filter.stats.launched_in_window += launched.work.count + launched.outside_window;
            self.filter.stats.launched_but_outside += launched.outside_window;
        }
        if !(self.adds_graphs && pending.class.launches_graph) || launched.has_known_graph {
            return Ok(());
        }
        let label = self.build.labeler.class(LabelKey::GpuGraph)?.label;
        let work = &launched.work;
        let operations = if work.by_agent.iter().count() == 1 { work.count } else { 0 };
        for (agent, times) in work.by_agent.iter() {
            Replay { agent, times, exec_id: None, correlation_id: row.correlation_id, operations }
                .write(label, &mut self.tracks)?;
            self.filter.stats.derived_spans += 1;
        }
        Ok(())
    }

    #[inline]
    fn describe(
        &mut self,
        row: &Row<Region>,
        pending: &PendingRow,
        launched: Option<&Launched>,
        shown: Interval,
    ) -> Result<()> {
        let BuildContext { settings, inventory, names, anomalies, .. } = self.build;
        if launched.is_some_and(|launched| launched.has_written_work) {
            self.record.number(attribute::CORRELATION_ID, Some(row.correlation_id));
        }
        if pending.class.purpose == Some(RegionGroup::Mpi)
            && !row.what.is_instant
            && settings.adds_collectives()
            && let Some(membership) = self.process_plan.membership(Library::Mpi, row.id, shown)
        {
            self.record.membership(membership);
        }
        if settings.needs.row_origin {
            self.record.add(Detail::RowOrigin(RowOrigin::of_host(row)));
        }
        if !(settings.options.omit_kfd_details && pending.class.kind == RowKind::KfdEvent) {
            self.record.extras(row.extras.as_deref(), inventory, names)?;
        }
        if let RegionName::Text { text, .. } = &row.what.title
            && settings.options.range_names == RangeNames::Short
            && settings.options.additions.args
        {
            let fields = range_fields(text).map(|(key, value)| {
                Ok((names.intern(key)?, value.parse().map_or(Value::Text(value), Value::Unsigned)))
            });
            self.record.recorded(fields.collect::<Result<Vec<_>>>()?.into_iter(), names)?;
        }

        let Some(launched) = launched else { return Ok(()) };
        for flow in &launched.flows {
            // A viewer takes an arrow's direction from the times, so this one would point the wrong way.
            if flow.times.start < shown.start {
                anomalies.note(Anomaly::WorkBeforeLaunch);
            } else {
                self.record.add(Detail::FlowOut { flow: flow.id, work_duration: flow.times.duration() });
            }
        }
        if launched.flows_past_limit > 0 {
            anomalies.add(Anomaly::ArrowPastLimit, launched.flows_past_limit);
        }
        Ok(())
    }
}
