//! Encodes the events of one lane.

use anyhow::Result;
use foldhash::fast::RandomState;
use indexmap::IndexSet;

use super::proto::{self, EventPacket};
use super::slice::{LaneContext, SliceBegin};
use super::spool::Packets;
use crate::model::SeriesId;
use crate::timeline::{Content, Lane, LaneEvent, Point, Track};

/// Perfetto drops slices that are deeper than this, so each further 512 levels get a sibling track.
const DEPTHS_PER_TRACK: usize = 512;

/// The Perfetto tracks that a lane's events are on: a number of tracks of slices, or one track for each series.
pub enum LaneTracks {
    Slices(usize),
    Counters(Vec<SeriesId>),
}

pub fn encode_lane(
    context: LaneContext<'_>,
    track: &Track,
    lane: &Lane,
    packets: &mut Packets<'_>,
) -> Result<LaneTracks> {
    match track.key.content {
        Content::Metrics(_) => encode_points(context, lane, packets),
        _ => encode_spans(context, lane, packets),
    }
}

fn encode_points(context: LaneContext<'_>, lane: &Lane, packets: &mut Packets<'_>) -> Result<LaneTracks> {
    let mut all_series = IndexSet::<SeriesId, RandomState>::default();
    let mut packet = EventPacket::new(context.ids.sequence(), proto::COUNTER);
    lane.for_each_point(|time, series, point| {
        let (sibling, _) = all_series.insert_full(series);
        let event = &mut packet.track_event;
        event.track_uuid = context.ids.track_uuid(context.number, sibling);
        (event.counter_value, event.double_counter_value) = match point {
            Point::Whole(number) if let Ok(number) = i64::try_from(number) => (Some(number), None),
            Point::Whole(number) => (None, Some(number as f64)),
            Point::Real(number) => (None, Some(number)),
        };
        packet.timestamp = time;
        packets.push_event(&packet)
    })?;
    Ok(LaneTracks::Counters(all_series.into_iter().collect()))
}

fn encode_spans(context: LaneContext<'_>, lane: &Lane, packets: &mut Packets<'_>) -> Result<LaneTracks> {
    let mut begin = SliceBegin::new(context);
    let mut end = EventPacket::new(context.ids.sequence(), proto::SLICE_END);
    let mut deepest = 0;
    let uuid = |depth: usize| context.ids.track_uuid(context.number, depth / DEPTHS_PER_TRACK);
    // These are the flows that end with the open slices, with those of the innermost last.
    let mut received = Vec::new();
    // A slice that needs an end has the position of its first flow as its state.
    lane.for_each_event(|event: LaneEvent<'_, Option<usize>>| match event {
        LaneEvent::Enter { span, depth, state } => {
            deepest = deepest.max(depth);
            *state = (!context.timeline.label(span.label).is_instant).then_some(received.len());
            packets.push_event(begin.of(&span, uuid(depth), &mut received)?)
        }
        LaneEvent::Leave { state: None, .. } => Ok(()),
        LaneEvent::Leave { time, depth, state: Some(first_flow) } => {
            end.timestamp = time;
            end.track_event.track_uuid = uuid(depth);
            end.track_event.terminating_flow_ids.clear();
            end.track_event.terminating_flow_ids.extend(received.drain(first_flow..));
            packets.push_event(&end)
        }
    })?;
    Ok(LaneTracks::Slices(deepest / DEPTHS_PER_TRACK + 1))
}
