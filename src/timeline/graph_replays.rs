//! Gives each replay of a HIP graph a span on its GPU, from its first kernel or copy to its last.

use std::sync::Arc;

use anyhow::Result;
use foldhash::HashSet;

use super::attribution::SelectionResult;
use super::label::LabelId;
use super::selected_row::SelectedWork;
use super::span::{SpanRecord, span_key, span_times};
use super::track::{Content, TrackKey};
use super::track_records::TrackRecordsFeed;
use crate::model::{Agent, Interval, attribute};
use crate::support::spill::{Feed, FeedOrder, STREAM_BLOCK, Sorter, Store, decode, encode};

pub struct Replay {
    pub agent: Agent,
    pub times: Interval,
    /// Older captures only show that `hipGraphLaunch` launched the work.
    pub exec_id: Option<u64>,
    pub correlation_id: u64,
    pub operations: u64,
}

impl Replay {
    pub fn write(&self, label: LabelId, tracks: &mut TrackRecordsFeed<'_>) -> Result<()> {
        let name = self.exec_id.map_or("HIP graph".into(), |id| format!("HIP graph {id}"));
        let mut record = SpanRecord::default();
        record.begin(label, Some(&name), false);
        record.number(attribute::GRAPH_EXEC_ID, self.exec_id);
        record.number(attribute::COUNT, Some(self.operations).filter(|count| *count > 0));
        record.number(attribute::CORRELATION_ID, Some(self.correlation_id).filter(|id| *id != 0));
        tracks.span(TrackKey::on_agent(Content::GpuGraphs, self.agent), self.times, self.times, &record)
    }
}

/// The work that is recorded with its graph and node, by GPU and graph.
pub struct GraphNodes(Sorter<(Agent, u64)>);

pub struct GraphNodesFeed<'a>(Feed<'a, (Agent, u64)>);

impl GraphNodesFeed<'_> {
    pub fn add(&mut self, &SelectedWork { work, shown, selection, .. }: &SelectedWork<'_>) -> Result<()> {
        let is_work = matches!(selection, SelectionResult::Written | SelectionResult::CountsAsWork);
        let Some(node) = work.graph_node().filter(|_| is_work) else { return Ok(()) };
        let entry = (node.node_id, work.correlation_id());
        self.0.push((work.device(), node.exec_id), span_key(shown, false), |record| encode(&entry, record))
    }

    pub fn finish(self) -> Result<()> {
        self.0.finish()
    }
}

impl GraphNodes {
    pub fn new(store: &Arc<Store>) -> Self {
        Self(Sorter::new(store, STREAM_BLOCK))
    }

    pub fn feed(&self, feed_order: FeedOrder) -> GraphNodesFeed<'_> {
        GraphNodesFeed(self.0.feed(feed_order))
    }

    /// Returns the number of replays. Where HIP calls were not traced, correlation ids do not tell replays apart. But
    /// the replays of one graph follow each other, and each executes a node once.
    pub fn write_replays(self, label: LabelId, tracks: &mut TrackRecordsFeed<'_>) -> Result<u64> {
        let mut count = 0;
        for ((agent, exec_id), records) in self.0.into_groups()? {
            let mut open: Option<(Replay, u64)> = None;
            let mut nodes = HashSet::default();
            records.drain(|key, mut record| {
                let times = span_times(key);
                let (node, correlation_id): (u64, u64) = decode(&mut record)?;
                // A window may have cut the beginning off the open replay.
                let is_over = |(replay, first_node): &mut (Replay, u64)| {
                    (node != 0 && nodes.contains(&node))
                        || (node <= *first_node && correlation_id != replay.correlation_id)
                };
                if let Some((replay, _)) = open.take_if(is_over) {
                    replay.write(label, tracks)?;
                    nodes.clear();
                }
                let (replay, _) = open.get_or_insert_with(|| {
                    count += 1;
                    (Replay { agent, times, exec_id: Some(exec_id), correlation_id, operations: 0 }, node)
                });
                replay.times.end = replay.times.end.max(times.end);
                replay.operations += 1;
                nodes.insert(node);
                Ok(())
            })?;
            open.map_or(Ok(()), |(replay, _)| replay.write(label, tracks))?;
        }
        Ok(count)
    }
}
