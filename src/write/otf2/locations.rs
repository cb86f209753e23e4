//! Gives a process one location for each lane, and puts the locations into groups as far as OTF2's rules allow.

use std::collections::BTreeSet;

use otf2_writer as otf2;

use crate::api::{GroupBy, Options};
use crate::model::{AgentId, Process, SeriesOrigin};
use crate::support::sorting::ColdSort;
use crate::timeline::{Content, Lane, Timeline, Track, TrackKey, track_name};

pub fn grouping(options: &Options) -> GroupBy {
    options.group_by.unwrap_or(GroupBy::Thread)
}

pub struct Location<'a> {
    pub name: String,
    pub key: TrackKey,
    /// This is `None` for a thread that is only there because a process must have one.
    pub lane: Option<&'a Lane>,
    pub kind: otf2::LocationType,
    /// The agent in whose group the location is, or `None` for the process's group.
    pub agent: Option<AgentId>,
    pub has_transfers: bool,
}

pub fn locations<'a>(process: &Process, timeline: &'a Timeline, options: &Options) -> Vec<Location<'a>> {
    let mut locations = Vec::new();
    for track in timeline.tracks_by(grouping(options)).filter(|track| is_wanted(track, options)) {
        let (kind, agent) = kind_and_agent(track.key, options);
        for (number, lane) in (1..).zip(&track.lanes) {
            let name = if number == 1 { track.name.clone() } else { format!("{} [{number}]", track.name) };
            // A transfer names its thread, and not a lane of it.
            let has_transfers = track.has_transfers && (number == 1 || !track.key.content.runs_on_host());
            locations.push(Location { name, key: track.key, lane: Some(lane), kind, agent, has_transfers });
        }
    }
    if !locations.iter().any(|location| location.kind == otf2::LocationType::CpuThread) {
        locations.insert(0, empty_main_thread(process, options));
    }
    move_lone_metrics(&mut locations);
    // Pipit numbers a process's threads by their distance from its first location.
    locations.cold_sort_by_key(|location| location.kind == otf2::LocationType::Metric);
    locations
}

fn empty_main_thread(process: &Process, options: &Options) -> Location<'static> {
    let key = TrackKey::host(Content::Calls, process.main_thread());
    let name = track_name(&key, &[], process, options);
    Location { name, key, lane: None, kind: otf2::LocationType::CpuThread, agent: None, has_transfers: false }
}

/// An accelerator group must have a stream. So the metrics of a device without streams go into the process's group,
/// where the location's name still names the device.
fn move_lone_metrics(locations: &mut [Location<'_>]) {
    let streams = locations.iter().filter(|location| location.kind == otf2::LocationType::AcceleratorStream);
    let with_streams: BTreeSet<_> = streams.filter_map(|location| location.agent).collect();
    for location in locations {
        location.agent.take_if(|agent| !with_streams.contains(agent));
    }
}

/// A timeline that also serves another sink may have series that were not asked for here.
fn is_wanted(track: &Track, options: &Options) -> bool {
    match track.key.content {
        Content::Metrics(SeriesOrigin::Memory) => options.additions.memory,
        Content::Metrics(SeriesOrigin::Dispatch) => options.additions.counters,
        _ => true,
    }
}

fn kind_and_agent(key: TrackKey, options: &Options) -> (otf2::LocationType, Option<AgentId>) {
    let agent = key.agent.id();
    match key.content {
        Content::Metrics(_) => (otf2::LocationType::Metric, agent),
        // A process group must have no stream, so what has no agent, like a free, counts as a thread.
        content if content.runs_on_host() || options.gpus_as_threads || agent.is_none() => {
            (otf2::LocationType::CpuThread, None)
        }
        _ => (otf2::LocationType::AcceleratorStream, agent),
    }
}
