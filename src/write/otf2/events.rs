//! Writes the lanes of one process as the events of its locations.

use std::path::Path;

use anyhow::Result;
use otf2_writer::{Archive, EventWriter, MetricRef, MetricValue, Rma};
use parking_lot::Mutex;

use super::catalog::{Catalog, CatalogIds};
use super::local_refs::LocalRefs;
use super::locations::{Location, locations};
use super::process_names::ProcessNames;
use super::recorded_communicators::RecordedCommunicators;
use super::refs::{PROCESS_WINDOW, provisional_location};
use super::spans::{SpanContext, SpanWriter};
use super::written_process::{Metric, WrittenLocation, WrittenProcess};
use crate::api::Options;
use crate::model::{Extent, Process, ProcessGroup, SeriesId, SeriesOrigin};
use crate::support::interner::Interner;
use crate::support::parallel::heaviest_first;
use crate::support::text::printable;
use crate::timeline::{Content, Lane, Point, Timeline, TrackKey};
use crate::write::staging::STAGED_NAME;

pub struct ProcessWriter<'a> {
    folder: &'a Path,
    context: SpanContext<'a>,
    names: ProcessNames<'a>,
    /// The extent of all of the process's events.
    times: Extent,
    locations: Vec<Location<'a>>,
    main_thread: usize,
}

impl<'a> ProcessWriter<'a> {
    pub fn new(
        folder: &'a Path,
        process: &'a Process,
        timeline: &'a Timeline,
        options: &'a Options,
        catalog: &'a Mutex<Catalog>,
        communicators: &'a Mutex<RecordedCommunicators>,
    ) -> Self {
        let locations = locations(process, timeline, options);
        let with_transfers = locations.iter().filter(|location| location.has_transfers);
        let transfer_ranks = with_transfers.map(|location| location.key).zip(0..).collect();
        let mut times = timeline.written;
        if options.additions.memory {
            times.merge(timeline.memory_points);
        }
        let names = ProcessNames::new(timeline, catalog);
        let main_track = TrackKey::host(Content::Calls, process.main_thread());
        let main_thread = locations.iter().position(|location| location.key == main_track).unwrap_or(0);
        let context = SpanContext { process, timeline, options, communicators, transfer_ranks };
        Self { folder, context, names, times, locations, main_thread }
    }

    /// The [`WrittenProcess`] goes to the leader. Each location's ids stay in this task until their global references
    /// are known.
    pub fn write(&self) -> Result<(WrittenProcess, Vec<CatalogIds>)> {
        let weights = self.locations.iter().map(|location| location.lane.map_or(0, Lane::weight)).collect();
        let written = heaviest_first(0.., weights, |number| self.write_location(number))?;
        let table_lengths = written.iter().flat_map(|(written, ids)| {
            let (strings, regions, attributes) = (ids.strings.len(), ids.regions.len(), ids.attributes.len());
            [strings, regions, attributes, written.metrics.len(), written.communicators.len()]
        });
        let longest_mapping_table = table_lengths.max().unwrap_or(0);
        let (locations, ids) = written.into_iter().unzip();
        let agents = self.context.timeline.inventory.agents.clone();
        Ok((
            WrittenProcess {
                agents,
                locations,
                times: self.times,
                longest_mapping_table,
                main_thread: self.main_thread,
                process_groups: self.context.timeline.inventory.groups.iter().map(group_name).collect(),
            },
            ids,
        ))
    }

    fn write_location(&self, number: usize) -> Result<(WrittenLocation, CatalogIds)> {
        let location = &self.locations[number];
        let rma_times = if location.has_transfers { self.times.get() } else { None };
        let refs = LocalRefs::new(&self.names, self.context.options);
        let mut spans = SpanWriter::new(&self.context, refs, location.key.content);
        let mut metrics = Vec::new();
        let archive = Archive { folder: self.folder, name: STAGED_NAME };
        let events =
            archive.write_events(provisional_location(self.context.process.id, number), |writer| {
                if let Some(times) = rma_times {
                    writer.rma(times.start, PROCESS_WINDOW, Rma::Create)?;
                }
                match (location.lane, location.key.content) {
                    (Some(lane), Content::Metrics(origin)) => {
                        metrics = self.write_points(lane, origin, writer)?
                    }
                    (Some(lane), _) => spans.write(lane, writer)?,
                    (None, _) => {}
                }
                if let Some(times) = rma_times {
                    writer.rma(times.end, PROCESS_WINDOW, Rma::Destroy)?;
                }
                anyhow::Ok(())
            })?;
        let written = WrittenLocation {
            name: location.name.clone(),
            kind: location.kind,
            agent: location.agent,
            events,
            metrics,
            communicators: spans.communicators,
            message_ends: spans.message_ends,
            has_transfers: location.has_transfers,
        };
        Ok((written, spans.refs.into_catalog_ids()))
    }

    /// Returns the metrics that the events refer to.
    fn write_points(
        &self,
        lane: &Lane,
        origin: SeriesOrigin,
        writer: &mut EventWriter<'_>,
    ) -> Result<Vec<Metric>> {
        let mut refs = Interner::<SeriesId, MetricRef>::default();
        lane.for_each_point(|time, series, point| {
            let value = match point {
                Point::Whole(number) => MetricValue::Unsigned(number),
                Point::Real(number) => MetricValue::Real(number),
            };
            Ok(writer.metric(time, refs.intern(series), value)?)
        })?;
        let text = |name| anyhow::Ok(self.context.timeline.names.get(name)?.into_owned());
        let metric = |id: &SeriesId| {
            let series = self.context.timeline.series(*id);
            Ok(Metric {
                name: text(series.name)?,
                unit: text(series.unit)?,
                value_mode: series.value_mode,
                origin,
            })
        };
        refs.values().iter().map(metric).collect()
    }
}

/// Returns a name like `process group 0 (default_pg)`.
fn group_name(group: &ProcessGroup) -> String {
    let name = format!("process group {}", group.name);
    let has_description = !["", "undefined"].contains(&&*group.description);
    printable(&if has_description { format!("{name} ({})", group.description) } else { name })
}
