//! Writes the lanes of one process as locations, and sums them up for the definitions.

use std::path::Path;

use anyhow::Result;
use foldhash::HashMap;
use otf2_sys as sys;
use parking_lot::Mutex;
use serde::{Deserialize, Serialize};

use super::catalog::{Catalog, Region, Translation};
use super::handles::{Archive, EventWriter, Rma, SMALLEST_CHUNK};
use super::local_ids::LocalIds;
use super::mappings::{LocationIds, ProcessIds, provisional_location};
use super::record::{Scalar, ScalarType};
use crate::options::Options;
use crate::timeline::{Accrual, AgentInfo, CATEGORY, Content, Detail, Extent, LabelId, Lane, NameId, Origin};
use crate::timeline::{SeriesId, Step, Timeline, Track, TrackKey, Transfer, Value};

#[derive(Serialize, Deserialize)]
pub struct ProcessSummary {
    pub(super) agents: Vec<AgentInfo>,
    pub(super) locations: Vec<LocationSummary>,
    pub(super) times: Extent,
    /// The length of the longest mapping table.
    pub(super) most_ids: usize,
}

#[derive(Serialize, Deserialize)]
pub(super) struct LocationSummary {
    pub name: String,
    pub kind: sys::OTF2_LocationType_enum,
    /// The agent whose group it is in, if not the process's own.
    pub agent: Option<usize>,
    pub events: u64,
    pub metrics: Vec<Metric>,
    pub has_transfers: bool,
}

#[derive(Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(super) struct Metric {
    pub name: String,
    pub unit: String,
    pub accrual: Accrual,
    pub origin: Origin,
}

struct Location<'a> {
    track: &'a Track,
    lane: &'a Lane,
    lane_number: usize,
    has_transfers: bool,
}

/// What a location's events refer to, by the ids that they use.
#[derive(Default)]
pub struct Used {
    strings: LocalIds<NameId>,
    regions: LocalIds<LabelId>,
    attributes: LocalIds<(NameId, ScalarType)>,
    metrics: LocalIds<SeriesId>,
    events: u64,
}

pub struct ProcessWriter<'a> {
    folder: &'a Path,
    process: usize,
    timeline: &'a Timeline,
    gpus_as_threads: bool,
    /// Of all events.
    times: Extent,
    locations: Vec<Location<'a>>,
    /// Each thread's rank in the communicator of the locations that have transfers.
    transfer_ranks: HashMap<TrackKey, u32>,
}

impl<'a> ProcessWriter<'a> {
    /// `process` is the process's position in the job.
    pub fn new(folder: &'a Path, process: usize, timeline: &'a Timeline, options: &Options) -> Self {
        // A timeline that also serves Perfetto has series that were not asked for here.
        let is_wanted = |track: &&Track| match track.key.content {
            Content::Metrics(Origin::Memory) => options.additions.memory,
            Content::Metrics(Origin::Dispatch) => options.additions.counters,
            _ => true,
        };
        let mut locations = Vec::new();
        for track in timeline.tracks_by(options.otf2_grouping()).filter(is_wanted) {
            for (lane_number, lane) in track.lanes.iter().enumerate() {
                let has_transfers =
                    track.has_transfers && (lane_number == 0 || !track.key.content.runs_on_host());
                locations.push(Location { track, lane, lane_number, has_transfers });
            }
        }
        // Pipit numbers a process's threads by their distance from its first location.
        locations.sort_by_key(|location| matches!(location.track.key.content, Content::Metrics(_)));
        let transfer_ranks = locations
            .iter()
            .filter(|location| location.has_transfers)
            .map(|location| location.track.key)
            .zip(0..)
            .collect();
        let mut times = timeline.tally.written;
        if options.additions.memory {
            times.merge(timeline.tally.memory_points);
        }
        Self {
            folder,
            process,
            timeline,
            times,
            gpus_as_threads: options.gpus_as_threads,
            locations,
            transfer_ranks,
        }
    }

    /// For each location, a measure of the work of writing it.
    pub fn weights(&self) -> Vec<u64> {
        self.locations.iter().map(|location| location.lane.weight()).collect()
    }

    pub fn write(&self, number: usize) -> Result<Used> {
        let location = &self.locations[number];
        let archive = Archive::join(self.folder, SMALLEST_CHUNK)?;
        let mut writer = EventWriter::new(&archive, provisional_location(self.process, number))?;
        let mut used = Used::default();
        let window = self.times.get().filter(|_| location.has_transfers);
        if let Some((first, _)) = window {
            writer.rma(first, Rma::Create)?;
        }
        if let Content::Metrics(_) = location.track.key.content {
            location.lane.for_each_point(|time, series, value| {
                writer.metric(time, used.metrics.id(series), used.scalar(value))
            })?;
        } else {
            self.write_spans(location.lane, &mut writer, &mut used)?;
        }
        if let Some((_, last)) = window {
            writer.rma(last, Rma::Destroy)?;
        }
        used.events = writer.close()?;
        archive.close()?;
        Ok(used)
    }

    fn write_spans(&self, lane: &Lane, writer: &mut EventWriter<'_>, used: &mut Used) -> Result<()> {
        // Copies do not nest, so at most one is open.
        let mut open_transfer: Option<Transfer> = None;
        lane.for_each_step(|step| match step {
            Step::Enter { time, label, details, .. } => {
                used.attribute(writer, CATEGORY, Value::Text(self.timeline.label(label).category))?;
                for detail in details {
                    match *detail {
                        Detail::Attribute(name, value) => used.attribute(writer, name, value)?,
                        Detail::Transfer(transfer) => open_transfer = Some(transfer),
                        Detail::FlowIn(_) | Detail::FlowOut(_) => {}
                    }
                }
                writer.enter(time, used.regions.id(label))?;
                let Some(Transfer { thread, to_device, bytes, correlation_id: id }) = open_transfer else {
                    return Ok(());
                };
                // The stream is the active side, as in Score-P: it gets from the host and puts to it.
                let remote = self.transfer_ranks[&TrackKey::host(Content::Calls, thread)];
                writer.rma(
                    time,
                    if to_device { Rma::Get { remote, bytes, id } } else { Rma::Put { remote, bytes, id } },
                )
            }
            Step::Leave { time, label, .. } => {
                if let Some(transfer) = open_transfer.take() {
                    writer.rma(time, Rma::Complete { id: transfer.correlation_id })?;
                }
                writer.leave(time, used.regions.id(label))
            }
        })
    }

    /// Takes what [`Self::write`] returned for each location. The summary goes to whoever writes the
    /// definitions, and the ids stay until those are known.
    pub fn finish(self, used: Vec<Used>, catalog: &Mutex<Catalog>) -> (ProcessSummary, ProcessIds) {
        let locations: Vec<_> =
            self.locations.iter().zip(&used).map(|(location, used)| self.summary(location, used)).collect();
        let mut entries =
            Entries { timeline: self.timeline, catalog: &mut catalog.lock(), regions: HashMap::default() };
        let ids = used.iter().zip(&locations).map(|(used, summary)| LocationIds {
            in_catalog: entries.translation(used),
            metrics: summary.metrics.len(),
            has_transfers: summary.has_transfers,
        });
        let ids = ProcessIds { process: self.process, locations: ids.collect() };
        let most_ids = used
            .iter()
            .map(|used| {
                used.strings
                    .keys()
                    .len()
                    .max(used.regions.keys().len())
                    .max(used.attributes.keys().len())
                    .max(used.metrics.keys().len())
            })
            .max();
        let (agents, times) = (self.timeline.agents.clone(), self.times);
        (ProcessSummary { agents, locations, times, most_ids: most_ids.unwrap_or(0) }, ids)
    }

    fn summary(&self, location: &Location<'_>, used: &Used) -> LocationSummary {
        let (track, names) = (location.track, &self.timeline.names);
        let (kind, agent) = match track.key.content {
            Content::Metrics(_) => (sys::OTF2_LOCATION_TYPE_METRIC, track.key.agent.index()),
            content if content.runs_on_host() || self.gpus_as_threads => {
                (sys::OTF2_LOCATION_TYPE_CPU_THREAD, None)
            }
            _ => (sys::OTF2_LOCATION_TYPE_ACCELERATOR_STREAM, track.key.agent.index()),
        };
        let metric = |id: &SeriesId| {
            let (Content::Metrics(origin), series) = (track.key.content, self.timeline.series(*id)) else {
                return None;
            };
            Some(Metric {
                name: names[series.name].to_string(),
                unit: names[series.unit].to_string(),
                accrual: series.accrual,
                origin,
            })
        };
        LocationSummary {
            name: if location.lane_number == 0 {
                track.name.clone()
            } else {
                format!("{} [{}]", track.name, location.lane_number + 1)
            },
            kind,
            agent,
            events: used.events,
            metrics: used.metrics.keys().iter().filter_map(metric).collect(),
            has_transfers: location.has_transfers,
        }
    }
}

impl Used {
    #[inline(always)]
    fn scalar(&mut self, value: Value) -> Scalar {
        match value {
            Value::Unsigned(number) => Scalar::Unsigned(number),
            Value::Signed(number) => Scalar::Signed(number),
            Value::Real(number) => Scalar::Real(number),
            Value::Text(name) => Scalar::Text(self.strings.id(name)),
        }
    }

    #[inline(always)]
    fn attribute(&mut self, writer: &mut EventWriter<'_>, name: NameId, value: Value) -> Result<()> {
        let value = self.scalar(value);
        writer.attribute(self.attributes.id((name, value.kind())), value)
    }
}

/// Enters what a process's locations use into the task's catalog.
struct Entries<'a> {
    timeline: &'a Timeline,
    catalog: &'a mut Catalog,
    regions: HashMap<LabelId, u32>,
}

impl Entries<'_> {
    fn translation(&mut self, used: &Used) -> Translation {
        let attribute = |entries: &mut Self, (name, kind): (NameId, ScalarType)| {
            let name = entries.string(name);
            entries.catalog.attributes.id((name, kind))
        };
        Translation {
            strings: used.strings.keys().iter().map(|name| self.string(*name)).collect(),
            regions: used.regions.keys().iter().map(|label| self.region(*label)).collect(),
            attributes: used.attributes.keys().iter().map(|key| attribute(self, *key)).collect(),
        }
    }

    fn string(&mut self, name: NameId) -> u32 {
        self.catalog.strings.id(self.timeline.names[name].clone())
    }

    fn region(&mut self, id: LabelId) -> u32 {
        if let Some(known) = self.regions.get(&id) {
            return *known;
        }
        let label = self.timeline.label(id);
        let [category, name, canonical_name, description] =
            [label.category, label.name, label.canonical_name, label.description]
                .map(|name| self.string(name));
        let region = Region {
            category,
            name,
            canonical_name,
            description,
            role: label.role,
            paradigm: label.paradigm,
        };
        *self.regions.entry(id).or_insert(self.catalog.regions.id(region))
    }
}
