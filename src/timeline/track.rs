//! A track holds the rows that a viewer shows together, like a thread's calls or a stream's kernels.

use super::lane::Lane;
use crate::api::GroupBy;
use crate::model::{Agent, Placement, SeriesOrigin, Thread};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Content {
    Calls,
    SampledStacks,
    PythonFrames,
    GraphLaunches,
    KfdEvents,
    GpuRanges,
    GpuGraphs,
    Kernels,
    /// The kernels and copies of a stream.
    StreamWork,
    HipEvents,
    Copies,
    Allocations,
    Frees,
    OtherMemory,
    Metrics(SeriesOrigin),
}

impl Content {
    /// Whether a span inside another is its child. GPU operations merely overlap.
    pub fn nests(self) -> bool {
        matches!(
            self,
            Self::Calls | Self::SampledStacks | Self::PythonFrames | Self::GraphLaunches | Self::GpuRanges
        )
    }

    /// Whether the spans only mirror rows that are on other tracks.
    pub fn is_derived(self) -> bool {
        matches!(self, Self::GpuRanges | Self::GpuGraphs)
    }

    pub fn runs_on_host(self) -> bool {
        matches!(
            self,
            Self::Calls | Self::SampledStacks | Self::PythonFrames | Self::GraphLaunches | Self::KfdEvents
        )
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
    /// This is `None` for a track that every grouping has.
    pub grouping: Option<GroupBy>,
}

impl TrackKey {
    pub fn host(content: Content, thread: Thread) -> Self {
        let thread = (content != Content::KfdEvents).then_some(thread);
        Self { agent: Agent::None, content, thread, channel: None, grouping: None }
    }

    pub(super) fn on_agent(content: Content, agent: Agent) -> Self {
        Self { agent, content, thread: None, channel: None, grouping: None }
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
}

pub struct Track {
    pub key: TrackKey,
    pub name: String,
    /// Whether transfers start or end here. Only a thread with transfers may have an empty lane.
    pub has_transfers: bool,
    /// A track has at least one lane.
    pub lanes: Vec<Lane>,
}
