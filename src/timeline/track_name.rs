//! What tracks are called.

use super::track::{Content, TrackKey};
use crate::api::{GroupBy, Options, TrackNames};
use crate::model::{Agent, AgentIndex, AgentInfo, Process, SeriesOrigin, Thread};

pub fn track_name(key: &TrackKey, agents: &[AgentInfo], process: &Process, options: &Options) -> String {
    match options.track_names {
        TrackNames::Full => full_name(key, &key.agent.name(agents, options.agent_index)),
        TrackNames::Short => {
            let agent = key.agent.info(agents).map(|info| short_agent_name(info, options.agent_index));
            short_name(key, &agent.unwrap_or_else(|| key.agent.name(agents, options.agent_index)), process)
        }
    }
}

/// When grouped by thread, these are the names that AMD's converter gives.
fn full_name(key: &TrackKey, agent: &str) -> String {
    let on_agent = if key.agent == Agent::None { String::new() } else { format!(" on {agent}") };
    let content = match key.content {
        Content::Calls => None,
        Content::SampledStacks => Some("Sampled Call Stacks".into()),
        Content::PythonFrames => Some("Python Frames".into()),
        Content::GraphLaunches => Some("HIP Graph Launch".into()),
        Content::KfdEvents => Some("KFD Events".into()),
        Content::GpuRanges => Some(format!("ROCTx Ranges on {agent}")),
        Content::GpuGraphs => Some(format!("HIP Graphs on {agent}")),
        Content::Kernels => Some(format!("Compute on {agent}")),
        Content::StreamWork => Some(agent.into()),
        Content::HipEvents => Some(format!("HIP Event on {agent}")),
        Content::Copies => Some(format!("Copy to {agent}")),
        Content::Allocations => Some(format!("Memory Allocate at {agent}")),
        Content::Frees => Some("Memory Deallocate (Free)".into()),
        Content::OtherMemory => Some("Memory Operation UNK".into()),
        Content::Metrics(SeriesOrigin::Sampled) => Some(format!("Sampled Counters{on_agent}")),
        Content::Metrics(SeriesOrigin::Dispatch) => Some(format!("Dispatch Counters{on_agent}")),
        Content::Metrics(SeriesOrigin::Memory) => Some(format!("Memory in Use{on_agent}")),
        Content::Metrics(SeriesOrigin::Busy) => Some(format!("Utilisation{on_agent}")),
    };
    let channel_word = if key.grouping == Some(GroupBy::Stream) { "Stream" } else { "Queue" };
    let channel = key.channel.map(|id| format!("{channel_word} {id}"));
    let pieces = [key.thread.map(|thread| thread.to_string()), content, channel];
    pieces.into_iter().flatten().collect::<Vec<_>>().join(", ")
}

/// Viewers cut names off at the end, so the most telling words come first and the main thread is not mentioned.
fn short_name(key: &TrackKey, agent: &str, process: &Process) -> String {
    let is_main = key.thread == Some(process.main_thread());
    let thread = match key.thread {
        _ if is_main => "main".to_owned(),
        Some(Thread::Known(tid)) => format!("thread {tid}"),
        Some(unknown) => unknown.to_string().to_lowercase(),
        None => String::new(),
    };
    let channel_word = if key.grouping == Some(GroupBy::Stream) { "stream" } else { "queue" };
    let channel = key.channel.map(|id| format!(" {channel_word} {id}")).unwrap_or_default();
    let with_agent =
        |what: &str| if key.agent == Agent::None { what.to_owned() } else { format!("{agent} {what}") };
    let name = match key.content {
        Content::Calls => return thread,
        Content::SampledStacks => "stacks".into(),
        Content::PythonFrames => "Python".into(),
        Content::GraphLaunches => "graph launches".into(),
        Content::KfdEvents => "KFD events".into(),
        Content::GpuRanges => with_agent("ranges"),
        Content::GpuGraphs => with_agent("graphs"),
        Content::Kernels | Content::StreamWork => agent.into(),
        Content::HipEvents => with_agent("events"),
        Content::Copies => format!("copies to {agent}"),
        Content::Allocations => with_agent("allocations"),
        Content::Frees => "frees".into(),
        Content::OtherMemory => "unknown memory operations".into(),
        Content::Metrics(SeriesOrigin::Sampled) => with_agent("samples"),
        Content::Metrics(SeriesOrigin::Dispatch) => with_agent("counters"),
        Content::Metrics(SeriesOrigin::Memory) => with_agent("memory"),
        Content::Metrics(SeriesOrigin::Busy) => with_agent("busy"),
    };
    if is_main || thread.is_empty() { name + &channel } else { format!("{name}{channel}, {thread}") }
}

/// Returns a name like `GPU 1`.
pub fn short_agent_name(agent: &AgentInfo, numbering: AgentIndex) -> String {
    format!("{} {}", agent.kind.name(), agent.number(numbering))
}

/// Returns a name like `Rank 03`, or the program's name for a process without a rank. The caller may add the pid.
pub fn short_process_name(process: &Process, rank_digits: usize) -> String {
    match process.rank {
        Some(rank) => format!("Rank {rank:0rank_digits$}"),
        None => process.program().unwrap_or("process").into(),
    }
}
