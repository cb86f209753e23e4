//! Which rows belong together, what their track is called, and its split into lanes.

use std::sync::Arc;

use anyhow::{Context, Result};

use super::lane::span_times;
use super::packer::Packer;
use super::{Agent, Lane, Origin, Placement, Thread};
use crate::options::GroupBy;
use crate::spill::{RunWriter, SMALL_BLOCK, STREAM_BLOCK, Sorted, Store};

/// Lanes past this many are rare and nearly empty, so they buffer less.
const BUSY_LANES: usize = 16;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Content {
    Calls,
    SampledStacks,
    GraphLaunches,
    KfdEvents,
    GpuRanges,
    Kernels,
    /// The kernels and copies of a stream.
    StreamWork,
    HipEvents,
    Copies,
    Allocations,
    Frees,
    OtherMemory,
    Metrics(Origin),
}

impl Content {
    /// Whether a span inside another is its child. GPU operations merely overlap.
    pub fn nests(self) -> bool {
        matches!(self, Self::Calls | Self::SampledStacks | Self::GraphLaunches | Self::GpuRanges)
    }

    pub fn runs_on_host(self) -> bool {
        matches!(self, Self::Calls | Self::SampledStacks | Self::GraphLaunches | Self::KfdEvents)
    }
}

/// The order of the fields is the order of the tracks.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct TrackKey {
    pub agent: Agent,
    pub content: Content,
    pub thread: Option<Thread>,
    /// The stream if grouped by stream, else the queue.
    pub channel: Option<u64>,
    /// `None` for a track that every grouping has.
    pub grouping: Option<GroupBy>,
}

impl TrackKey {
    pub fn host(content: Content, thread: Thread) -> Self {
        let thread = (content != Content::KfdEvents).then_some(thread);
        Self { agent: Agent::None, content, thread, channel: None, grouping: None }
    }

    pub(super) fn metrics(origin: Origin, agent: Agent) -> Self {
        Self { agent, content: Content::Metrics(origin), thread: None, channel: None, grouping: None }
    }

    pub(super) fn gpu_ranges(thread: Thread, agent: Agent) -> Self {
        Self { agent, ..Self::host(Content::GpuRanges, thread) }
    }

    #[inline]
    pub(super) fn device(content: Content, thread: Thread, placement: Placement, grouping: GroupBy) -> Self {
        let (content, channel) = match (content, grouping) {
            (Content::Kernels | Content::Copies, GroupBy::Stream) => (Content::StreamWork, placement.stream),
            (Content::HipEvents, GroupBy::Stream) => (content, placement.stream),
            (Content::Kernels | Content::HipEvents, _) => (content, placement.queue),
            _ => (content, None),
        };
        let agent = if matches!(content, Content::Frees | Content::OtherMemory) {
            Agent::None
        } else {
            placement.agent
        };
        let thread = (grouping == GroupBy::Thread).then_some(thread);
        Self { agent, content, thread, channel, grouping: Some(grouping) }
    }

    /// With a thread, these are the names that AMD's converter gives.
    pub(super) fn name(&self, agent: &str) -> String {
        let on_agent = if self.agent == Agent::None { String::new() } else { format!(" on {agent}") };
        let content = match self.content {
            Content::Calls => None,
            Content::SampledStacks => Some("Sampled Call Stacks".into()),
            Content::GraphLaunches => Some("HIP Graph Launch".into()),
            Content::KfdEvents => Some("KFD Events".into()),
            Content::GpuRanges => Some(format!("ROCTx Ranges on {agent}")),
            Content::Kernels => Some(format!("Compute on {agent}")),
            Content::StreamWork => Some(agent.into()),
            Content::HipEvents => Some(format!("HIP Event on {agent}")),
            Content::Copies => Some(format!("Copy to {agent}")),
            Content::Allocations => Some(format!("Memory Allocate at {agent}")),
            Content::Frees => Some("Memory Deallocate (Free)".into()),
            Content::OtherMemory => Some("Memory Operation UNK".into()),
            Content::Metrics(Origin::Sampled) => Some(format!("Sampled Counters{on_agent}")),
            Content::Metrics(Origin::Dispatch) => Some(format!("Dispatch Counters{on_agent}")),
            Content::Metrics(Origin::Memory) => Some(format!("Memory in Use{on_agent}")),
        };
        let channel_word = if self.grouping == Some(GroupBy::Stream) { "Stream" } else { "Queue" };
        let channel = self.channel.map(|id| format!("{channel_word} {id}"));
        let parts = [self.thread.map(|thread| thread.to_string()), content, channel];
        parts.into_iter().flatten().collect::<Vec<_>>().join(", ")
    }
}

pub struct Track {
    pub key: TrackKey,
    pub name: String,
    /// Whether transfers start or end here. Only a thread with transfers may have an empty lane.
    pub has_transfers: bool,
    /// At least one.
    pub lanes: Vec<Lane>,
}

/// A track whose records are not yet merged or in lanes. Tracks pack independently of each other.
pub struct Unpacked {
    pub(super) track: Track,
    pub(super) records: Sorted,
    pub(super) store: Arc<Store>,
}

impl Unpacked {
    /// A measure of the work of packing it.
    pub fn weight(&self) -> u64 {
        self.records.bytes()
    }

    pub fn pack(self) -> Result<Track> {
        let Self { mut track, records, store } = self;
        if let Content::Metrics(_) = track.key.content {
            track.lanes.push(Lane(records.into_run()?));
            return Ok(track);
        }
        let mut packer = Packer::new(track.key.content.nests());
        let mut lanes = vec![RunWriter::new(&store, STREAM_BLOCK)];
        records.drain(|key, record| {
            let (start, end) = span_times(key);
            let lane = packer.place(start, end).with_context(|| track.name.clone())?;
            if lane == lanes.len() {
                lanes
                    .push(RunWriter::new(&store, if lane < BUSY_LANES { STREAM_BLOCK } else { SMALL_BLOCK }));
            }
            lanes[lane].push(key, record)
        })?;
        track.lanes = lanes.into_iter().map(|lane| lane.finish().map(Lane)).collect::<Result<_>>()?;
        Ok(track)
    }
}
