//! Describes a process and its tracks.

use std::collections::BTreeMap;

use anyhow::Result;

use super::events::LaneTracks;
use super::process_ids::ProcessIds;
use super::proto::{self, CounterDescriptor, Packet, ProcessDescriptor, ThreadDescriptor, TrackDescriptor};
use super::spool::Packets;
use super::track_layout::{TrackGroup, TrackLayout, stands_with_thread};
use crate::api::TrackNames;
use crate::model::{Process, Series, Thread};
use crate::timeline::{Content, Timeline, Track, TrackKey, short_process_name};
use crate::write::sink::SinkContext;

/// Processes that have no rank follow all that have one.
const FIRST_ORDER_WITHOUT_RANK: i32 = i32::MAX / 2;

/// Asks the UI to show the processes in our order. Perfetto understands this after v52.
pub fn root_packet() -> Packet {
    let root = TrackDescriptor {
        uuid: proto::ROOT_UUID,
        process_ordering: Some(proto::EXPLICIT_PROCESS_ORDER),
        ..TrackDescriptor::default()
    };
    Packet { track_descriptor: Some(root), ..Packet::on_sequence(proto::FIRST_SEQUENCE) }
}

#[derive(Clone, Copy)]
pub struct ProcessDescriber<'a> {
    pub context: SinkContext<'a>,
    pub process: &'a Process,
    pub timeline: &'a Timeline,
    pub ids: &'a ProcessIds,
}

impl ProcessDescriber<'_> {
    /// `tracks` and `encoded` have an entry for each lane, in the order of the lanes' numbers.
    pub fn describe(
        self,
        tracks: &[&Track],
        encoded: &[LaneTracks],
        packets: &mut Packets<'_>,
    ) -> Result<()> {
        let layout = TrackLayout::new(tracks, &self.timeline.inventory.agents, self.context.options);
        let mut tree = Tree {
            ids: self.ids,
            layout: &layout,
            packets,
            threads: BTreeMap::new(),
            groups: BTreeMap::new(),
            next_order: 0,
        };
        tree.write(self.process_descriptor())?;
        let mut parent = self.ids.process_uuid();
        let mut name = String::new();
        for (lane, (track, lane_tracks)) in tracks.iter().zip(encoded).enumerate() {
            if lane == 0 || tracks[lane - 1].key != track.key {
                name = track.name.clone();
                parent = match self.thread_descriptor(&track.key) {
                    Some(thread) => {
                        if track.key.content == Content::Calls {
                            name = thread.thread_name.clone();
                        }
                        tree.uuid_of_thread(thread)?
                    }
                    None => tree.uuid_of_group(layout.group_of(&track.key))?,
                };
                tree.next_order += 1;
            }
            match lane_tracks {
                // Perfetto shows siblings of one name as one track.
                LaneTracks::Slices(count) => {
                    for sibling in 0..*count {
                        tree.write(tree.child(self.ids.track_uuid(lane, sibling), parent, name.clone()))?;
                    }
                }
                LaneTracks::Counters(all_series) => {
                    for (sibling, id) in all_series.iter().enumerate() {
                        let series = self.timeline.series(*id);
                        let name = layout.counter_name(&track.key, &self.timeline.names.get(series.name)?);
                        let counter = Some(self.counter_descriptor(series)?);
                        let child = tree.child(self.ids.track_uuid(lane, sibling), parent, name);
                        tree.write(TrackDescriptor { counter, ..child })?;
                        tree.next_order += 1;
                    }
                }
            }
        }
        Ok(())
    }

    fn process_descriptor(self) -> TrackDescriptor {
        // The order goes by rank and not by position, so that it also holds among traces that were joined.
        let order = match self.process.rank {
            Some(rank) => rank.min(FIRST_ORDER_WITHOUT_RANK as u64) as i32,
            None => FIRST_ORDER_WITHOUT_RANK + self.process.id.0 as i32,
        };
        let descriptor = ProcessDescriptor {
            pid: self.ids.pid,
            cmdline: self.process.command.split_whitespace().map(Into::into).collect(),
            legacy_sort_index: order,
            process_name: self.process_name(),
            process_labels: self.process_labels(),
        };
        TrackDescriptor {
            uuid: self.ids.process_uuid(),
            process: Some(descriptor),
            child_ordering: Some(proto::EXPLICIT_ORDER),
            sibling_order_rank: Some(order),
            ..TrackDescriptor::default()
        }
    }

    /// The UI puts the pid after the name. So a short name has no pid, unless the UI's pid is a stand-in.
    fn process_name(self) -> String {
        let process = self.process;
        let rank_digits = self.context.job_settings.rank_digits;
        let has_stand_in = i64::from(self.ids.pid) != process.pid;
        if self.context.options.track_names == TrackNames::Full || has_stand_in {
            return process.name(rank_digits);
        }
        let name = short_process_name(process, rank_digits);
        match (process.rank, process.program()) {
            (Some(_), Some(program)) => format!("{name}: {program}"),
            _ => name,
        }
    }

    fn process_labels(self) -> Vec<String> {
        let mut labels = vec![self.process.host.name.clone()];
        if let Some(alignment) = &self.context.job_settings.alignment {
            let clock = &self.process.clock;
            let drift = if clock.drift_ppm == 0.0 {
                String::new()
            } else {
                format!(" and sped up by {:.2} ppm", clock.drift_ppm)
            };
            labels.push(format!("clock shifted by {} ns{drift}, aligned by {alignment}", clock.shift_ns));
        }
        labels
    }

    /// Returns `None` for a track that is not shown under a thread, or whose thread has no id that Perfetto takes.
    fn thread_descriptor(self, track: &TrackKey) -> Option<ThreadDescriptor> {
        let options = self.context.options;
        let thread = track.thread.filter(|_| stands_with_thread(track, options))?;
        let Thread::Known(recorded) = thread else { return None };
        let pid = self.ids.pid;
        // The main thread is the one whose id is the pid, also where that is a stand-in.
        let is_main = thread == self.process.main_thread();
        let tid = if is_main { pid } else { i32::try_from(recorded).ok().filter(|tid| *tid > 0)? };
        let thread_name = match options.track_names {
            TrackNames::Full => thread.to_string(),
            // The UI puts the thread's id after the name.
            TrackNames::Short if is_main => "main".into(),
            TrackNames::Short => "thread".into(),
        };
        Some(ThreadDescriptor { pid, tid, thread_name })
    }

    fn counter_descriptor(self, series: &Series) -> Result<CounterDescriptor> {
        Ok(match &*self.timeline.names.get(series.unit)? {
            "" => CounterDescriptor::default(),
            "bytes" => CounterDescriptor { unit: Some(proto::UNIT_BYTES), unit_name: None },
            unit => CounterDescriptor { unit: None, unit_name: Some(unit.into()) },
        })
    }
}

/// Writes the descriptors of one process, each parent before its children.
struct Tree<'a, 'p> {
    ids: &'a ProcessIds,
    layout: &'a TrackLayout<'a>,
    packets: &'a mut Packets<'p>,
    /// The uuids of the threads, by tid, and of the groups that are described so far.
    threads: BTreeMap<i32, u64>,
    groups: BTreeMap<TrackGroup, u64>,
    /// Siblings are shown in the order in which they were described.
    next_order: i32,
}

impl Tree<'_, '_> {
    fn write(&mut self, descriptor: TrackDescriptor) -> Result<()> {
        // Perfetto gives a thread to the process that last had its pid. With a time before all events, joined
        // traces are described one after the other, so processes of different hosts that share a pid stay apart.
        let timestamp = Some(0);
        let track_descriptor = Some(descriptor);
        self.packets.push(&Packet { timestamp, track_descriptor, ..Packet::on_sequence(self.ids.sequence()) })
    }

    fn child(&self, uuid: u64, parent: u64, name: String) -> TrackDescriptor {
        TrackDescriptor {
            uuid,
            name: Some(name),
            parent_uuid: Some(parent),
            sibling_order_rank: Some(self.next_order),
            ..TrackDescriptor::default()
        }
    }

    fn next_parent_uuid(&self) -> u64 {
        self.ids.parent_uuid(self.threads.len() + self.groups.len() + 1)
    }

    /// A thread can be described only once, so its lanes are children of that description.
    fn uuid_of_thread(&mut self, thread: ThreadDescriptor) -> Result<u64> {
        if let Some(uuid) = self.threads.get(&thread.tid) {
            return Ok(*uuid);
        }
        let uuid = self.next_parent_uuid();
        self.threads.insert(thread.tid, uuid);
        self.write(TrackDescriptor { uuid, thread: Some(thread), ..TrackDescriptor::default() })?;
        Ok(uuid)
    }

    /// Describes the group if it is new. `None` stands for the process itself.
    fn uuid_of_group(&mut self, group: Option<TrackGroup>) -> Result<u64> {
        let Some(group) = group else { return Ok(self.ids.process_uuid()) };
        if let Some(uuid) = self.groups.get(&group) {
            return Ok(*uuid);
        }
        let parent = self.uuid_of_group(self.layout.parent_of(group))?;
        let uuid = self.next_parent_uuid();
        let child = self.child(uuid, parent, self.layout.name_of(group));
        self.write(TrackDescriptor { child_ordering: Some(proto::EXPLICIT_ORDER), ..child })?;
        self.groups.insert(group, uuid);
        Ok(uuid)
    }
}
