//! Encodes the events of one lane.

use anyhow::Result;
use foldhash::fast::RandomState;
use indexmap::IndexSet;

use super::name_iids::NameIids;
use super::namespace::Namespace;
use super::proto::{self, AnnotationValue, DebugAnnotation, EventPacket, IidTable, TrackEvent};
use super::recent_texts::RecentTexts;
use super::spool::Packets;
use crate::model::{NameId, SeriesId, Value};
use crate::timeline::{Content, Detail, Lane, Point, Span, Step, Timeline, Track};

/// Perfetto drops slices that are deeper than this, so each further 512 levels get a sibling track.
const DEPTHS_PER_TRACK: usize = 512;

/// The tracks of Perfetto's that a lane's events are on.
pub enum Parts {
    Slices(usize),
    Counters(Vec<SeriesId>),
}

#[derive(Clone, Copy)]
pub struct LaneEncoder<'a> {
    pub timeline: &'a Timeline,
    pub namespace: &'a Namespace,
    pub name_iids: &'a NameIids<'a>,
    /// Of the lane, among those of its process.
    pub number: usize,
}

impl LaneEncoder<'_> {
    pub fn encode(self, track: &Track, lane: &Lane, packets: &mut Packets<'_>) -> Result<Parts> {
        match track.key.content {
            Content::Metrics(_) => self.encode_points(lane, packets),
            _ => self.encode_spans(lane, packets),
        }
    }

    fn packet(self, kind: u32) -> EventPacket {
        EventPacket {
            trusted_packet_sequence_id: self.namespace.sequence(),
            track_event: TrackEvent { kind, ..TrackEvent::default() },
            ..EventPacket::default()
        }
    }

    fn encode_points(self, lane: &Lane, packets: &mut Packets<'_>) -> Result<Parts> {
        let mut all_series = IndexSet::<SeriesId, RandomState>::default();
        let mut packet = self.packet(proto::COUNTER);
        lane.for_each_point(|time, series, point| {
            let (part, _) = all_series.insert_full(series);
            let event = &mut packet.track_event;
            event.track_uuid = self.namespace.track_uuid(self.number, part);
            (event.counter_value, event.double_counter_value) = match point {
                Point::Whole(number) if let Ok(number) = i64::try_from(number) => (Some(number), None),
                Point::Whole(number) => (None, Some(number as f64)),
                Point::Real(number) => (None, Some(number)),
            };
            packet.timestamp = time;
            packets.push(&packet)
        })?;
        Ok(Parts::Counters(all_series.into_iter().collect()))
    }

    fn encode_spans(self, lane: &Lane, packets: &mut Packets<'_>) -> Result<Parts> {
        let mut begin = Begin::new(self);
        let mut end = self.packet(proto::SLICE_END);
        let mut deepest = 0;
        let uuid = |depth: usize| self.namespace.track_uuid(self.number, depth / DEPTHS_PER_TRACK);
        lane.for_each_step(|step: Step<'_, bool>| match step {
            Step::Enter { span, depth, note: needs_end } => {
                deepest = deepest.max(depth);
                *needs_end = !self.timeline.label(span.label).is_instant;
                packets.push(begin.of(&span, uuid(depth))?)
            }
            Step::Leave { note: false, .. } => Ok(()),
            Step::Leave { time, depth, .. } => {
                end.timestamp = time;
                end.track_event.track_uuid = uuid(depth);
                packets.push(&end)
            }
        })?;
        Ok(Parts::Slices(deepest / DEPTHS_PER_TRACK + 1))
    }
}

/// Makes the packet that begins a slice. It fills the same one each time, so that nothing is allocated.
struct Begin<'a> {
    lane: LaneEncoder<'a>,
    packet: EventPacket,
    event_names: RecentTexts,
    annotation_values: RecentTexts,
}

impl<'a> Begin<'a> {
    fn new(lane: LaneEncoder<'a>) -> Self {
        let sequence_flags = Some(proto::NEEDS_INCREMENTAL_STATE);
        Self {
            lane,
            packet: EventPacket { sequence_flags, ..lane.packet(proto::SLICE_BEGIN) },
            event_names: RecentTexts::new(),
            annotation_values: RecentTexts::new(),
        }
    }

    #[inline]
    fn of(&mut self, span: &Span<'_>, track_uuid: u64) -> Result<&EventPacket> {
        let LaneEncoder { timeline, namespace, name_iids, .. } = self.lane;
        let label = timeline.label(span.label);
        self.packet.timestamp = span.times.start;
        self.packet.interned_data = None;
        let name_iid = match span.text {
            Some(text) => self.text_iid(IidTable::EventNames, text)?,
            None => name_iids.refer(IidTable::EventNames, label.name),
        };

        let event = &mut self.packet.track_event;
        event.kind = if label.is_instant { proto::INSTANT } else { proto::SLICE_BEGIN };
        event.track_uuid = track_uuid;
        event.name_iid = Some(name_iid);
        event.category_iid = Some(name_iids.refer(IidTable::Categories, label.category));
        event.debug_annotations.clear();
        event.flow_ids.clear();
        event.terminating_flow_id = None;
        span.for_each_detail(|detail| {
            let event = &mut self.packet.track_event;
            match detail {
                Detail::Attribute(name, value) => self.annotate(name, value)?,
                Detail::FlowOut { flow, .. } => event.flow_ids.push(namespace.flow_id(flow)),
                // Perfetto ignores the end of a flow that never began, as for work whose call is not traced.
                Detail::FlowIn(flow) => event.terminating_flow_id = Some(namespace.flow_id(flow)),
                Detail::Transfer(_) | Detail::Collective(_) | Detail::Provenance(_) => {}
            }
            Ok(())
        })?;
        Ok(&self.packet)
    }

    #[inline]
    fn annotate(&mut self, name: NameId, value: Value<&str>) -> Result<()> {
        let name_iids = self.lane.name_iids;
        let value = match value {
            Value::Unsigned(number) => AnnotationValue::Unsigned(number),
            Value::Signed(number) => AnnotationValue::Signed(number),
            Value::Real(number) => AnnotationValue::Real(number),
            Value::Name(name) => {
                AnnotationValue::StringIid(name_iids.refer(IidTable::AnnotationValues, name))
            }
            Value::Text(text) => AnnotationValue::StringIid(self.text_iid(IidTable::AnnotationValues, text)?),
        };
        let name_iid = name_iids.refer(IidTable::AnnotationNames, name);
        self.packet.track_event.debug_annotations.push(DebugAnnotation { name_iid, value: Some(value) });
        Ok(())
    }

    /// A fresh text is defined in the packet that first refers to it.
    fn text_iid(&mut self, table: IidTable, text: &str) -> Result<u64> {
        let LaneEncoder { namespace, name_iids, number: lane, .. } = self.lane;
        let is_name = table == IidTable::EventNames;
        let recent = if is_name { &mut self.event_names } else { &mut self.annotation_values };
        let numbered = recent.number(text)?;
        let iid = name_iids.first_free() + namespace.interleaved(lane, numbered.number);
        if numbered.is_fresh {
            self.packet.interned_data.get_or_insert_default().add(table, iid, text);
        }
        Ok(iid)
    }
}
