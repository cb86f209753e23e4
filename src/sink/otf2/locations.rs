//! Which locations a process has: one for each lane.

use otf2_sys as sys;

use crate::model::{AgentId, Origin};
use crate::options::{GroupBy, Options};
use crate::timeline::{Content, Lane, Timeline, Track, TrackKey};

pub fn grouping(options: &Options) -> GroupBy {
    options.group_by.unwrap_or(GroupBy::Thread)
}

pub struct Location<'a> {
    pub name: String,
    pub key: TrackKey,
    pub lane: &'a Lane,
    pub kind: sys::OTF2_LocationType_enum,
    /// The agent whose group it is in, if not the process's own.
    pub agent: Option<AgentId>,
    pub has_transfers: bool,
}

pub fn locations<'a>(timeline: &'a Timeline, options: &Options) -> Vec<Location<'a>> {
    let mut locations = Vec::new();
    for track in timeline.tracks_by(grouping(options)).filter(|track| is_wanted(track, options)) {
        let (kind, agent) = kind_and_agent(track.key, options);
        for (number, lane) in (1..).zip(&track.lanes) {
            let name = if number == 1 { track.name.clone() } else { format!("{} [{number}]", track.name) };
            // A transfer names its thread, and not a lane of it.
            let has_transfers = track.has_transfers && (number == 1 || !track.key.content.runs_on_host());
            locations.push(Location { name, key: track.key, lane, kind, agent, has_transfers });
        }
    }
    // Pipit numbers a process's threads by their distance from its first location.
    locations.sort_by_key(|location| location.kind == sys::OTF2_LOCATION_TYPE_METRIC);
    locations
}

/// A timeline that also serves another sink may have series that were not asked for here.
fn is_wanted(track: &Track, options: &Options) -> bool {
    match track.key.content {
        Content::Metrics(Origin::Memory) => options.additions.memory,
        Content::Metrics(Origin::Dispatch) => options.additions.counters,
        _ => true,
    }
}

fn kind_and_agent(key: TrackKey, options: &Options) -> (sys::OTF2_LocationType_enum, Option<AgentId>) {
    match key.content {
        Content::Metrics(_) => (sys::OTF2_LOCATION_TYPE_METRIC, key.agent.id()),
        content if content.runs_on_host() || options.gpus_as_threads => {
            (sys::OTF2_LOCATION_TYPE_CPU_THREAD, None)
        }
        _ => (sys::OTF2_LOCATION_TYPE_ACCELERATOR_STREAM, key.agent.id()),
    }
}
