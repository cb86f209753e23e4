//! Encodes one process: its lanes in parallel, and then the packets that must precede them.

use anyhow::Result;

use super::descriptors::ProcessDescriber;
use super::events::encode_lane;
use super::name_iids::NameIids;
use super::process_ids::ProcessIds;
use super::proto::{self, Packet};
use super::slice::LaneContext;
use super::spool::{Pieces, Spool};
use crate::api::{GroupBy, Options};
use crate::model::Process;
use crate::support::parallel::heaviest_first;
use crate::timeline::{Lane, Timeline, Track};
use crate::write::sink::SinkContext;

pub fn grouping(options: &Options) -> GroupBy {
    options.group_by.unwrap_or(GroupBy::Stream)
}

pub fn encode(
    context: SinkContext<'_>,
    process: &Process,
    timeline: &Timeline,
    spool: &Spool,
) -> Result<Pieces> {
    // Host threads come first, so a call precedes work that starts at the same moment.
    let mut lanes: Vec<(&Track, &Lane)> = Vec::new();
    for track in timeline.tracks_by(grouping(context.options)) {
        lanes.extend(track.lanes.iter().filter(|lane| lane.weight() > 0).map(|lane| (track, lane)));
    }
    let ids = ProcessIds::new(process, lanes.len());
    let name_iids = NameIids::new(&timeline.names);

    let weights = lanes.iter().map(|(_, lane)| lane.weight()).collect();
    let encoded = heaviest_first(lanes.iter().enumerate(), weights, |(number, (track, lane))| {
        let context =
            LaneContext { options: context.options, timeline, ids: &ids, name_iids: &name_iids, number };
        spool.record(|packets| encode_lane(context, track, lane, packets))
    })?;
    let (mut pieces, lane_tracks): (Vec<_>, Vec<_>) = encoded.into_iter().unzip();

    let tracks: Vec<_> = lanes.iter().map(|(track, _)| *track).collect();
    let describer = ProcessDescriber { context, process, timeline, ids: &ids };
    let (header, ()) = spool.record(|packets| {
        let sequence = ids.sequence();
        let sequence_flags = Some(proto::INCREMENTAL_STATE_CLEARED);
        packets.push(&Packet { sequence_flags, ..Packet::on_sequence(sequence) })?;
        describer.describe(&tracks, &lane_tracks, packets)?;
        name_iids.define(|data| {
            let sequence_flags = Some(proto::NEEDS_INCREMENTAL_STATE);
            packets.push(&Packet {
                interned_data: Some(data),
                sequence_flags,
                ..Packet::on_sequence(sequence)
            })
        })
    })?;
    pieces.insert(0, header);
    Ok(Pieces(pieces))
}
