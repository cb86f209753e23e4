//! Encodes the host's selected rows as records on their tracks, with the details that the sinks need.

use anyhow::Result;

use super::attribution::Launched;
use super::build_context::BuildContext;
use super::graph_replays::Replay;
use super::label::LabelKey;
use super::lane::Point;
use super::selected_row::SelectedRegion;
use super::span::{Detail, RowOrigin, SpanRecord};
use super::track::TrackKey;
use super::track_records::TrackRecordsFeed;
use crate::api::RangeNames;
use crate::model::naming::{range_fields, short_range_name};
use crate::model::{
    Anomaly, Interval, Library, NameId, RegionGroup, RegionName, Row, RowKind, RowStats, Sample, Series,
    SeriesOrigin, Value, attribute,
};
use crate::support::id::Id;
use crate::support::spill::FeedOrder;

pub struct HostSpans<'a> {
    build: BuildContext<'a>,
    tracks: TrackRecordsFeed<'a>,
    record: SpanRecord,
    adds_graphs: bool,
}

impl<'a> HostSpans<'a> {
    pub fn new(build: BuildContext<'a>, feed_order: FeedOrder) -> Self {
        let adds_graphs = build.settings.adds_graphs();
        Self { build, tracks: build.tracks.feed(feed_order), record: SpanRecord::default(), adds_graphs }
    }

    #[inline]
    pub fn add_region(&mut self, region: &SelectedRegion<'_>, stats: &mut RowStats) -> Result<()> {
        let SelectedRegion { row, class, times, shown, is_picked, launched, .. } = *region;
        if let Some(launched) = launched.filter(|_| self.adds_graphs && class.launches_graph && is_picked) {
            self.add_graph_replay(row.correlation_id, launched, stats)?;
        }
        let Some(shown) = shown else { return Ok(()) };
        let settings = self.build.settings;
        match &row.what.title {
            RegionName::Function(_) => self.record.begin(class.label, None, false),
            RegionName::Text { text, is_parent } => {
                let may_leave_stack = !row.what.is_instant && !is_parent && launched.is_none();
                let name = settings.range_name(text);
                if settings.needs.attributes && short_range_name(name).len() < name.len() {
                    stats.shortenable_ranges += 1;
                }
                self.record.begin(class.label, Some(name), may_leave_stack);
            }
        }
        if settings.needs.attributes {
            self.add_details(region, shown)?;
        }
        self.tracks.span(TrackKey::host(class.host_content, row.thread), times, shown, &self.record)
    }

    /// In an older capture, only the call to `hipGraphLaunch` shows that some work was a graph's replay.
    fn add_graph_replay(
        &mut self,
        correlation_id: u64,
        launched: &Launched,
        stats: &mut RowStats,
    ) -> Result<()> {
        if launched.has_known_graph {
            return Ok(());
        }
        let label = self.build.labeler.class(LabelKey::GpuGraph)?.label;
        let work = &launched.work;
        let operations = if work.by_agent.iter().count() == 1 { work.count } else { 0 };
        for (agent, times) in work.by_agent.iter() {
            Replay { agent, times, exec_id: None, correlation_id, operations }
                .write(label, &mut self.tracks)?;
            stats.derived_spans += 1;
        }
        Ok(())
    }

    #[inline]
    fn add_details(&mut self, region: &SelectedRegion<'_>, shown: Interval) -> Result<()> {
        let SelectedRegion { row, class, launched, links, .. } = *region;
        let BuildContext { settings, process_plan, inventory, names, anomalies, .. } = self.build;
        if launched.is_some_and(|launched| launched.has_written_work) {
            self.record.number(attribute::CORRELATION_ID, Some(row.correlation_id));
        }
        if class.purpose == Some(RegionGroup::Mpi)
            && !row.what.is_instant
            && settings.adds_collectives()
            && let Some(membership) = process_plan.membership(Library::Mpi, row.id, shown)
        {
            self.record.membership(membership);
        }
        if let Some(logged) = row.logged() {
            if logged.site != NameId::EMPTY {
                self.record.add(Detail::Attribute(attribute::CALL_SITE, Value::Name(logged.site)));
            }
            self.record.number(attribute::FAILED_POLLS, logged.failed_polls.map(|(count, _)| count));
            self.record.number(attribute::POLLING_NS, logged.failed_polls.map(|(_, inside)| inside));
        }
        if let Some(links) = links {
            links.add_to(&mut self.record, shown);
        }
        if settings.needs.row_origin {
            self.record.add(Detail::RowOrigin(RowOrigin::new(row)));
        }
        if !(settings.options.omit_kfd_details && class.kind == RowKind::KfdEvent) {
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

    pub fn add_sample(&mut self, row: &Row<Sample>, time: u64) -> Result<()> {
        let Sample { agent, series_name, .. } = row.what;
        for reading in row.readings() {
            let counter = &self.build.inventory.counters[reading.counter.index()];
            let name = if series_name == NameId::EMPTY { counter.name } else { series_name };
            let series = Series { name, unit: counter.unit, value_mode: counter.value_mode };
            self.tracks.point(SeriesOrigin::Sampled, agent, series, time, Point::Real(reading.value))?;
        }
        Ok(())
    }

    pub fn finish(self) -> Result<()> {
        self.tracks.finish()
    }
}
