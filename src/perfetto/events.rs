//! Encodes the lanes of one process.

use anyhow::Result;
use foldhash::HashSet;
use foldhash::fast::RandomState;
use indexmap::IndexSet;

use super::Identity;
use super::proto::{self, AnnotationValue, DebugAnnotation, EventPacket, TrackEvent};
use super::spool::{Packets, Piece, Pieces, Spool};
use crate::options::{AgentIndex, Options};
use crate::timeline::{
    Content, Detail, LabelId, Lane, NameId, Process, SeriesId, Step, Timeline, Track, Value,
};

/// Perfetto drops slices that are deeper than this, so each further 512 levels get a sibling track.
const DEPTHS_PER_TRACK: usize = 512;

/// What a lane's packets refer to.
#[derive(Default)]
pub(super) struct Used {
    pub labels: HashSet<LabelId>,
    pub annotation_names: HashSet<NameId>,
    pub annotation_values: HashSet<NameId>,
    /// A counter track each.
    pub series: IndexSet<SeriesId, RandomState>,
    pub slice_tracks: usize,
}

pub struct EncodedLane(Piece, Used);

pub struct ProcessWriter<'a> {
    spool: &'a Spool,
    pub(super) identity: &'a Identity,
    pub(super) process: &'a Process,
    pub(super) timeline: &'a Timeline,
    pub(super) agent_index: AgentIndex,
    /// Host threads come first, so a call precedes work that starts at the same moment.
    pub(super) lanes: Vec<(&'a Track, &'a Lane)>,
    name_ranks: Vec<u32>,
}

impl<'a> ProcessWriter<'a> {
    pub fn new(
        spool: &'a Spool,
        identity: &'a Identity,
        process: &'a Process,
        timeline: &'a Timeline,
        options: &Options,
    ) -> Self {
        let tracks = timeline.tracks_by(options.perfetto_grouping());
        let lanes = tracks.flat_map(|track| track.lanes.iter().map(move |lane| (track, lane)));
        let lanes = lanes.filter(|(_, lane)| lane.weight() > 0).collect();
        let name_ranks = timeline.names.alphabetical_ranks();
        Self { spool, identity, process, timeline, agent_index: options.agent_index, lanes, name_ranks }
    }

    /// For each lane, a measure of the work of encoding it.
    pub fn weights(&self) -> Vec<u64> {
        self.lanes.iter().map(|(_, lane)| lane.weight()).collect()
    }

    pub fn write(&self, number: usize) -> Result<EncodedLane> {
        let mut used = Used::default();
        let packet =
            EventPacket { trusted_packet_sequence_id: self.identity.sequence(), ..EventPacket::default() };
        let piece = self.spool.record(|packets| match self.lanes[number].0.key.content {
            Content::Metrics(_) => self.write_points(number, packet, packets, &mut used),
            _ => self.write_slices(number, packet, packets, &mut used),
        })?;
        Ok(EncodedLane(piece, used))
    }

    /// Takes what [`Self::write`] returned for each lane, and puts before it what that refers to.
    pub fn finish(self, lanes: Vec<EncodedLane>, alignment: &str) -> Result<Pieces> {
        let (pieces, used): (Vec<_>, Vec<_>) = lanes.into_iter().map(|lane| (lane.0, lane.1)).unzip();
        let header = self.spool.record(|packets| self.write_header(&used, alignment, packets))?;
        Ok(Pieces(std::iter::once(header).chain(pieces).collect()))
    }

    #[inline]
    pub(super) fn iid(&self, name: NameId) -> u32 {
        self.name_ranks[name.0 as usize] + 1
    }

    #[inline]
    pub(super) fn uuid(&self, lane: usize, part: usize) -> u64 {
        self.identity.track_uuid(lane, self.lanes.len(), part)
    }

    fn write_points(
        &self,
        number: usize,
        mut packet: EventPacket,
        packets: &mut Packets<'_>,
        used: &mut Used,
    ) -> Result<()> {
        self.lanes[number].1.for_each_point(|time, series, value| {
            let (counter_value, double_counter_value) = match value {
                Value::Unsigned(number) => {
                    i64::try_from(number).map_or((None, Some(number as f64)), |number| (Some(number), None))
                }
                Value::Signed(number) => (Some(number), None),
                Value::Real(number) => (None, Some(number)),
                Value::Text(_) => unreachable!("a series holds numbers"),
            };
            let track_uuid = self.uuid(number, used.series.insert_full(series).0);
            packet.timestamp = time;
            packet.track_event = TrackEvent {
                kind: proto::COUNTER,
                track_uuid,
                counter_value,
                double_counter_value,
                ..TrackEvent::default()
            };
            packets.push(&packet)
        })
    }

    fn write_slices(
        &self,
        number: usize,
        mut end: EventPacket,
        packets: &mut Packets<'_>,
        used: &mut Used,
    ) -> Result<()> {
        let sequence_flags = Some(proto::NEEDS_INCREMENTAL_STATE);
        let mut begin = EventPacket {
            trusted_packet_sequence_id: end.trusted_packet_sequence_id,
            sequence_flags,
            ..EventPacket::default()
        };
        end.track_event.kind = proto::SLICE_END;
        self.lanes[number].1.for_each_step(|step| match step {
            Step::Enter { time, label: id, depth, details } => {
                let (label, part, event) =
                    (self.timeline.label(id), depth / DEPTHS_PER_TRACK, &mut begin.track_event);
                used.labels.insert(id);
                used.slice_tracks = used.slice_tracks.max(part + 1);
                event.kind = if label.instant { proto::INSTANT } else { proto::SLICE_BEGIN };
                event.track_uuid = self.uuid(number, part);
                (event.name_iid, event.category_iid) =
                    (Some(self.iid(label.name)), Some(self.iid(label.category)));
                self.describe(event, details, used);
                begin.timestamp = time;
                packets.push(&begin)
            }
            Step::Leave { label, .. } if self.timeline.label(label).instant => Ok(()),
            Step::Leave { time, depth, .. } => {
                (end.timestamp, end.track_event.track_uuid) =
                    (time, self.uuid(number, depth / DEPTHS_PER_TRACK));
                packets.push(&end)
            }
        })
    }

    #[inline]
    fn describe(&self, event: &mut TrackEvent, details: &[Detail], used: &mut Used) {
        event.debug_annotations.clear();
        event.flow_ids.clear();
        event.terminating_flow_id = None;
        for detail in details {
            match *detail {
                Detail::Attribute(name, value) => {
                    used.annotation_names.insert(name);
                    let value = match value {
                        Value::Unsigned(number) => AnnotationValue::Unsigned(number),
                        Value::Signed(number) => AnnotationValue::Signed(number),
                        Value::Real(number) => AnnotationValue::Real(number),
                        Value::Text(text) => {
                            used.annotation_values.insert(text);
                            AnnotationValue::StringIid(self.iid(text))
                        }
                    };
                    event
                        .debug_annotations
                        .push(DebugAnnotation { name_iid: self.iid(name), value: Some(value) });
                }
                Detail::FlowOut(flow) => event.flow_ids.push(self.identity.flow_id(flow)),
                // Perfetto ignores the end of a flow that never began, as for work whose call is not traced.
                Detail::FlowIn(flow) => event.terminating_flow_id = Some(self.identity.flow_id(flow)),
                Detail::Transfer(_) => {}
            }
        }
    }
}
