//! The packets that open a process's sequence: its tracks, and the names that its events intern.

use std::collections::BTreeMap;

use anyhow::Result;

use super::ProcessWriter;
use super::events::Used;
use super::proto::{self, CounterDescriptor, InternedData, InternedString, Packet, ProcessDescriptor};
use super::proto::{ThreadDescriptor, TrackDescriptor};
use super::spool::Packets;
use crate::timeline::{Agent, Content, NameId, Origin, Series, Thread, Track, category};

/// Keeps each packet of names far below Perfetto's limit on a message.
const NAME_BYTES_PER_PACKET: usize = 128 << 10;

impl ProcessWriter<'_> {
    pub(super) fn write_header(
        &self,
        used: &[Used],
        alignment: &str,
        packets: &mut Packets<'_>,
    ) -> Result<()> {
        let on_sequence =
            || Packet { trusted_packet_sequence_id: Some(self.identity.sequence()), ..Packet::default() };
        packets.push(&Packet { sequence_flags: Some(proto::INCREMENTAL_STATE_CLEARED), ..on_sequence() })?;
        for descriptor in self.track_descriptors(used, alignment) {
            packets.push(&Packet { track_descriptor: Some(descriptor), ..on_sequence() })?;
        }
        for data in self.interned_data(used) {
            let sequence_flags = Some(proto::NEEDS_INCREMENTAL_STATE);
            packets.push(&Packet { interned_data: Some(data), sequence_flags, ..on_sequence() })?;
        }
        Ok(())
    }

    fn track_descriptors(&self, used: &[Used], alignment: &str) -> Vec<TrackDescriptor> {
        let mut descriptors = vec![self.process_descriptor(alignment)];
        let (mut parent, mut rank) = (0, 0);
        for (number, ((track, _), used)) in self.lanes.iter().zip(used).enumerate() {
            if number == 0 || self.lanes[number - 1].0.key != track.key {
                (parent, rank) = (self.identity.process_uuid(), number as i32);
                // A thread can be described only once, so its lanes are children of that description.
                if let Some(thread) = self.thread_descriptor(track) {
                    parent = self.uuid(number, used.slice_tracks);
                    descriptors.push(TrackDescriptor {
                        uuid: parent,
                        thread: Some(thread),
                        ..TrackDescriptor::default()
                    });
                }
            }
            let child = |part, name, counter| TrackDescriptor {
                uuid: self.uuid(number, part),
                name: Some(name),
                parent_uuid: Some(parent),
                counter,
                sibling_order_rank: Some(rank),
                ..TrackDescriptor::default()
            };
            // Perfetto shows siblings of one name as one track.
            descriptors.extend((0..used.slice_tracks).map(|part| child(part, track.name.clone(), None)));
            for (part, series) in used.series.iter().map(|id| self.timeline.series(*id)).enumerate() {
                descriptors.push(child(
                    part,
                    self.counter_name(track, series),
                    Some(self.counter_descriptor(series)),
                ));
            }
        }
        descriptors
    }

    fn process_descriptor(&self, alignment: &str) -> TrackDescriptor {
        let (process, position) = (self.process, self.identity.position as i32);
        let mut process_labels = vec![process.host.name.clone()];
        if !alignment.is_empty() {
            process_labels
                .push(format!("clock shifted by {} ns, aligned by {alignment}", process.clock_shift));
        }
        let descriptor = ProcessDescriptor {
            pid: self.identity.pid,
            cmdline: process.command.split_whitespace().map(Into::into).collect(),
            legacy_sort_index: position,
            process_name: process.name(self.identity.rank_digits),
            process_labels,
        };
        TrackDescriptor {
            uuid: self.identity.process_uuid(),
            process: Some(descriptor),
            child_ordering: Some(proto::EXPLICIT_ORDER),
            sibling_order_rank: Some(position),
            ..TrackDescriptor::default()
        }
    }

    fn thread_descriptor(&self, track: &Track) -> Option<ThreadDescriptor> {
        let (Content::Calls, Some(Thread::Known(tid))) = (track.key.content, track.key.thread) else {
            return None;
        };
        // The main thread is the one whose id is the pid, also where that is a stand-in.
        let tid = if tid == self.process.pid {
            self.identity.pid
        } else {
            i32::try_from(tid).ok().filter(|tid| *tid > 0)?
        };
        Some(ThreadDescriptor { pid: self.identity.pid, tid, thread_name: track.name.clone() })
    }

    fn counter_name(&self, track: &Track, series: &Series) -> String {
        let (name, agent, agents) =
            (&self.timeline.names[series.name], track.key.agent, &self.timeline.agents);
        match (track.key.content, agent.info(agents)) {
            // AMD's name, which scripts look for.
            (Content::Metrics(Origin::Dispatch), Some(info)) => {
                format!("Agent [{}] PMC {name}", info.logical_index)
            }
            _ if agent == Agent::None => name.to_string(),
            _ => format!("{name} on {}", agent.name(agents, self.agent_index)),
        }
    }

    fn counter_descriptor(&self, series: &Series) -> CounterDescriptor {
        match &*self.timeline.names[series.unit] {
            "" => CounterDescriptor::default(),
            "bytes" => CounterDescriptor { unit: Some(proto::UNIT_BYTES), unit_name: None },
            unit => CounterDescriptor { unit: None, unit_name: Some(unit.into()) },
        }
    }

    fn interned_data(&self, used: &[Used]) -> Vec<InternedData> {
        let labels = || used.iter().flat_map(|used| &used.labels).map(|id| self.timeline.label(*id));
        let mut categories = self.interned(labels().map(|label| label.category));
        // Here, unlike in OTF2, AMD's tests count marks with the ranges.
        for mark in categories.iter_mut().flatten().filter(|entry| entry.text == category::MARKER_MARK) {
            mark.text = category::MARKER_API.into();
        }
        let event_names = self.interned(labels().map(|label| label.name));
        let annotation_names = self.interned(used.iter().flat_map(|used| &used.annotation_names).copied());
        let annotation_values = self.interned(used.iter().flat_map(|used| &used.annotation_values).copied());

        let mut tables = [categories, event_names, annotation_names, annotation_values].map(Vec::into_iter);
        let next_packet = || {
            let batches = tables.each_mut().map(|batches| batches.next().unwrap_or_default());
            let has_any = batches.iter().any(|batch| !batch.is_empty());
            let [event_categories, event_names, debug_annotation_names, debug_annotation_string_values] =
                batches;
            has_any.then_some(InternedData {
                event_categories,
                event_names,
                debug_annotation_names,
                debug_annotation_string_values,
            })
        };
        std::iter::from_fn(next_packet).collect()
    }

    /// Each name once, in the order of their ids, in batches for a packet each.
    fn interned(&self, names: impl Iterator<Item = NameId>) -> Vec<Vec<InternedString>> {
        let by_iid: BTreeMap<_, _> = names.map(|name| (self.iid(name), name)).collect();
        let (mut batches, mut batch, mut bytes) = (Vec::new(), Vec::new(), 0);
        for (iid, name) in by_iid {
            let text = self.timeline.names[name].to_string();
            bytes += text.len();
            batch.push(InternedString { iid, text });
            if bytes >= NAME_BYTES_PER_PACKET {
                batches.push(std::mem::take(&mut batch));
                bytes = 0;
            }
        }
        batches.push(batch);
        batches
    }
}
