//! Decides which group each track is in, and what groups and counters are called.
//!
//! The UI shows a process's threads first and its other tracks in the order of their names. It follows a requested
//! order only inside a group. But a group starts folded, so we make as few as we can.

use std::collections::{BTreeMap, BTreeSet};

use crate::api::{Options, TrackNames};
use crate::model::{Agent, AgentInfo, AgentKind, SeriesOrigin};
use crate::timeline::{Content, Track, TrackKey, short_agent_name};

/// This character sorts after every letter, and looks like a curve.
const SORTS_LAST: char = '~';

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum TrackGroup {
    /// A GPU's slices.
    Work(Agent),
    Counters(Agent),
    /// The counters of the GPUs on which the process ran nothing. A profiler samples all of a host's.
    OtherGpus,
}

pub struct TrackLayout<'a> {
    agents: &'a [AgentInfo],
    options: &'a Options,
    with_work: BTreeSet<Agent>,
    /// The agents with a track whose name would put it above the agent's projected ranges.
    out_of_order: BTreeSet<Agent>,
}

/// The full name of projected ranges begins with their thread, which would sort them below the streams. Shown under
/// that thread, they are above the streams and nothing is folded away.
pub fn stands_with_thread(track: &TrackKey, options: &Options) -> bool {
    match track.content {
        Content::Calls => true,
        Content::GpuRanges => options.track_names == TrackNames::Full,
        _ => false,
    }
}

impl<'a> TrackLayout<'a> {
    pub fn new(tracks: &[&Track], agents: &'a [AgentInfo], options: &'a Options) -> Self {
        let mut with_work = BTreeSet::new();
        let mut last_ranges = BTreeMap::<Agent, &str>::new();
        for Track { key, name, .. } in tracks {
            if key.content != Content::Metrics(SeriesOrigin::Sampled) {
                with_work.insert(key.agent);
            }
            if key.content == Content::GpuRanges && !stands_with_thread(key, options) {
                let last = last_ranges.entry(key.agent).or_default();
                *last = name.as_str().max(last);
            }
        }
        let mut out_of_order = BTreeSet::new();
        for Track { key, name, .. } in tracks {
            let is_work = matches!(key.content, Content::Kernels | Content::StreamWork | Content::Copies);
            if is_work && last_ranges.get(&key.agent).is_some_and(|ranges| name.as_str() < *ranges) {
                out_of_order.insert(key.agent);
            }
        }
        Self { agents, options, with_work, out_of_order }
    }

    /// Returns `None` for a track that is directly under its process.
    pub fn group_of(&self, track: &TrackKey) -> Option<TrackGroup> {
        match track.content {
            Content::Metrics(_) => Some(TrackGroup::Counters(track.agent)),
            content if content.runs_on_host() => None,
            _ if self.out_of_order.contains(&track.agent) => Some(TrackGroup::Work(track.agent)),
            _ => None,
        }
    }

    pub fn parent_of(&self, group: TrackGroup) -> Option<TrackGroup> {
        let TrackGroup::Counters(agent) = group else { return None };
        let is_other_gpu =
            agent.kind(self.agents) == Some(AgentKind::Gpu) && !self.with_work.contains(&agent);
        is_other_gpu.then_some(TrackGroup::OtherGpus)
    }

    pub fn name_of(&self, group: TrackGroup) -> String {
        match group {
            TrackGroup::Work(agent) => self.agent_name(agent),
            TrackGroup::Counters(Agent::None) => format!("{SORTS_LAST} Host counters"),
            TrackGroup::Counters(agent) if self.parent_of(group).is_some() => self.agent_name(agent),
            TrackGroup::Counters(agent) => format!("{SORTS_LAST} {} counters", self.agent_name(agent)),
            TrackGroup::OtherGpus => format!("{SORTS_LAST} Other GPUs"),
        }
    }

    /// What the track of one series is called.
    pub fn counter_name(&self, track: &TrackKey, series: &str) -> String {
        match (self.options.track_names, track.content, track.agent.info(self.agents)) {
            _ if track.agent == Agent::None => series.into(),
            (TrackNames::Short, ..) => format!("{} {series}", self.agent_name(track.agent)),
            // Scripts look for this name, which AMD's converter gives.
            (TrackNames::Full, Content::Metrics(SeriesOrigin::Dispatch), Some(info)) => {
                format!("Agent [{}] PMC {series}", info.logical_index)
            }
            (TrackNames::Full, ..) => format!("{series} on {}", self.agent_name(track.agent)),
        }
    }

    fn agent_name(&self, agent: Agent) -> String {
        match (self.options.track_names, agent.info(self.agents)) {
            (TrackNames::Short, Some(info)) => short_agent_name(info, self.options.agent_index),
            _ => agent.name(self.agents, self.options.agent_index),
        }
    }
}
