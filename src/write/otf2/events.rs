//! Writes the lanes of one process as the events of its locations.

use std::path::Path;

use anyhow::Result;
use foldhash::HashMap;
use otf2_writer::{Archive, Collective, CommRef, EventWriter, MetricRef, MetricValue, RegionRef, Rma};
use parking_lot::Mutex;

use super::catalog::{Catalog, CatalogIds};
use super::limits::Excess;
use super::local_refs::{LocalRefs, within_limit};
use super::locations::{Location, locations};
use super::process_names::ProcessNames;
use super::refs::{PROCESS_WINDOW, provisional_location};
use super::vocabulary::collective_operation;
use super::written_process::{Metric, WrittenCollective, WrittenLocation, WrittenProcess};
use crate::api::Options;
use crate::model::{
    Direction, Extent, Library, NameId, OperationKind, Process, ProcessGroup, ProcessId, SeriesId,
    SeriesOrigin, Value, attribute,
};
use crate::support::id::Id;
use crate::support::interner::Interner;
use crate::support::parallel::heaviest_first;
use crate::support::text::printable;
use crate::timeline::{Content, Detail, Lane, LaneEvent, Point, Span, Timeline, TrackKey, Transfer};
use crate::write::staging::STAGED_NAME;

pub struct ProcessWriter<'a> {
    folder: &'a Path,
    process: ProcessId,
    timeline: &'a Timeline,
    options: &'a Options,
    names: ProcessNames<'a>,
    /// The extent of all of the process's events.
    times: Extent,
    locations: Vec<Location<'a>>,
    main_thread: usize,
    /// Each thread's rank in the communicator of the locations that have transfers.
    transfer_ranks: HashMap<TrackKey, u32>,
}

impl<'a> ProcessWriter<'a> {
    pub fn new(
        folder: &'a Path,
        process: &Process,
        timeline: &'a Timeline,
        options: &'a Options,
        catalog: &'a Mutex<Catalog>,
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
        Self {
            folder,
            process: process.id,
            timeline,
            options,
            names,
            times,
            locations,
            main_thread,
            transfer_ranks,
        }
    }

    /// The [`WrittenProcess`] goes to the leader. Each location's ids stay in this task until their global references
    /// are known.
    pub fn write(&self) -> Result<(WrittenProcess, Vec<CatalogIds>)> {
        let weights = self.locations.iter().map(|location| location.lane.map_or(0, Lane::weight)).collect();
        let written = heaviest_first(0.., weights, |number| self.write_location(number))?;
        let table_lengths = written.iter().flat_map(|(written, ids)| {
            let (strings, regions, attributes) = (ids.strings.len(), ids.regions.len(), ids.attributes.len());
            [strings, regions, attributes, written.metrics.len(), written.collectives.len()]
        });
        let longest_mapping_table = table_lengths.max().unwrap_or(0);
        let (locations, ids) = written.into_iter().unzip();
        let agents = self.timeline.inventory.agents.clone();
        Ok((
            WrittenProcess {
                agents,
                locations,
                times: self.times,
                longest_mapping_table,
                main_thread: self.main_thread,
                process_groups: self.timeline.inventory.groups.iter().map(group_name).collect(),
            },
            ids,
        ))
    }

    fn write_location(&self, number: usize) -> Result<(WrittenLocation, CatalogIds)> {
        let location = &self.locations[number];
        let rma_times = if location.has_transfers { self.times.get() } else { None };
        let mut spans = SpanWriter {
            process: self,
            refs: LocalRefs::new(&self.names, self.options),
            library: if location.key.content.runs_on_host() { Library::Mpi } else { Library::Rccl },
            collectives: Vec::new(),
        };
        let mut metrics = Vec::new();
        let archive = Archive { folder: self.folder, name: STAGED_NAME };
        let events = archive.write_events(provisional_location(self.process, number), |writer| {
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
            collectives: spans.collectives,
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
        let text = |name| anyhow::Ok(self.timeline.names.get(name)?.into_owned());
        let metric = |id: &SeriesId| {
            let series = self.timeline.series(*id);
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

/// What is to be written when a span ends.
#[derive(Default)]
struct Ending {
    region: RegionRef,
    /// The correlation id of the transfer that completes.
    transfer: Option<u64>,
    collective: Option<Collective>,
}

struct SpanWriter<'a> {
    process: &'a ProcessWriter<'a>,
    refs: LocalRefs<'a>,
    library: Library,
    collectives: Vec<WrittenCollective>,
}

impl SpanWriter<'_> {
    fn write(&mut self, lane: &Lane, writer: &mut EventWriter<'_>) -> Result<()> {
        lane.for_each_event(|event: LaneEvent<'_, Ending>| match event {
            LaneEvent::Enter { span, state, .. } => self.enter(&span, state, writer),
            LaneEvent::Leave { time, state, .. } => {
                if let Some(id) = state.transfer {
                    writer.rma(time, PROCESS_WINDOW, Rma::Complete { id })?;
                }
                if let Some(collective) = state.collective {
                    writer.end_collective(time, collective)?;
                }
                Ok(writer.leave(time, state.region)?)
            }
        })
    }

    #[inline(always)]
    fn enter(&mut self, span: &Span<'_>, ending: &mut Ending, writer: &mut EventWriter<'_>) -> Result<()> {
        let category = self.process.timeline.label(span.label).category;
        self.attribute(attribute::CATEGORY, Value::Name(category), writer)?;
        let (mut transfer, mut collective) = (None, None);
        // The closure is inlined so that the usual detail, an unsigned attribute, skips every match on its way out.
        span.for_each_detail(
            #[inline(always)]
            |detail| {
                match detail {
                    Detail::Attribute(name, value) => self.attribute(name, value, writer)?,
                    Detail::Transfer(copy) => transfer = Some(copy),
                    Detail::Collective { id, root } => collective = Some((id, root)),
                    Detail::FlowIn(_)
                    | Detail::FlowOut { .. }
                    | Detail::Exchange { .. }
                    | Detail::RowOrigin(_) => {}
                }
                Ok(())
            },
        )?;
        ending.region = self.refs.region(span)?;
        writer.enter(span.times.start, ending.region)?;

        if let Some(transfer) = transfer {
            ending.transfer = Some(transfer.correlation_id);
            writer.rma(span.times.start, PROCESS_WINDOW, self.access(transfer))?;
        }
        if let Some((id, root)) = collective {
            ending.collective = self.collective(span, id, root)?;
            if ending.collective.is_some() {
                writer.begin_collective(span.times.start)?;
            }
        }
        Ok(())
    }

    #[inline(always)]
    fn attribute(&mut self, name: NameId, value: Value<&str>, writer: &mut EventWriter<'_>) -> Result<()> {
        let value = self.refs.scalar(value)?;
        Ok(writer.attribute(self.refs.attribute(name, value.kind())?, value)?)
    }

    /// The stream is the active side, as in Score-P: it gets from the host and puts to it.
    fn access(&self, Transfer { thread, direction, bytes, correlation_id: id }: Transfer) -> Rma {
        let remote = self.process.transfer_ranks[&TrackKey::host(Content::Calls, thread)];
        match direction {
            Direction::ToDevice => Rma::Get { remote, bytes, id },
            Direction::ToHost => Rma::Put { remote, bytes, id },
        }
    }

    /// A call says what it does by its name, and a kernel by an attribute. OTF2 has no record for an unknown operation.
    fn collective(&mut self, span: &Span<'_>, id: u64, root: Option<u32>) -> Result<Option<Collective>> {
        let timeline = self.process.timeline;
        let mut function = (self.library == Library::Mpi).then(|| timeline.name_of(span)).transpose()?;
        let (mut bytes_sent, mut bytes_received, mut group) = (0, 0, None);
        span.for_each_detail(|detail| {
            match detail {
                Detail::Attribute(attribute::COLLECTIVE, Value::Name(call)) => {
                    function = Some(timeline.names.get(call)?)
                }
                Detail::Attribute(attribute::BYTES_SENT, Value::Unsigned(bytes)) => bytes_sent = bytes,
                Detail::Attribute(attribute::BYTES_RECEIVED, Value::Unsigned(bytes)) => {
                    bytes_received = bytes
                }
                Detail::Attribute(attribute::PROCESS_GROUP, Value::Text(name)) => {
                    group = timeline.inventory.groups.iter().position(|group| group.name == name);
                }
                _ => {}
            }
            Ok(())
        })?;
        let Some(operation) = function.as_deref().and_then(OperationKind::of).and_then(collective_operation)
        else {
            return Ok(None);
        };
        let comm = within_limit(
            CommRef::from_index(self.collectives.len()),
            Excess::Collectives,
            self.process.options,
        )?;
        self.collectives.push(WrittenCollective {
            library: self.library,
            id,
            group: group.map(|group| group as u32),
        });
        Ok(Some(Collective { operation, comm, root, bytes_sent, bytes_received }))
    }
}

/// Returns a name like `process group 0 (default_pg)`.
fn group_name(group: &ProcessGroup) -> String {
    let name = format!("process group {}", group.name);
    let has_description = !["", "undefined"].contains(&&*group.description);
    printable(&if has_description { format!("{name} ({})", group.description) } else { name })
}
