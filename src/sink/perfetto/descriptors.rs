//! Describes a process and its tracks.

use anyhow::Result;

use super::events::Parts;
use super::namespace::Namespace;
use super::proto::{self, CounterDescriptor, ProcessDescriptor, ThreadDescriptor, TrackDescriptor};
use crate::job::Seat;
use crate::model::{Agent, Origin, Process, Series, Thread};
use crate::sink::contract::Setting;
use crate::timeline::{Content, Timeline, Track};

pub struct Describer<'a> {
    pub setting: Setting<'a>,
    pub seat: &'a Seat,
    pub process: &'a Process,
    pub timeline: &'a Timeline,
    pub namespace: &'a Namespace,
}

impl Describer<'_> {
    /// `lanes` has each lane's track, in the order of their numbers. Parents are written before children.
    pub fn describe<'l>(
        &self,
        lanes: impl Iterator<Item = (&'l Track, &'l Parts)>,
        mut write: impl FnMut(TrackDescriptor) -> Result<()>,
    ) -> Result<()> {
        write(self.process_descriptor())?;
        let (mut parent, mut rank) = (0, 0);
        let mut previous = None;
        for (number, (track, parts)) in lanes.enumerate() {
            if previous.replace(track.key) != Some(track.key) {
                (parent, rank) = (self.namespace.process_uuid(), number as i32);
                // A thread can be described only once, so its lanes are children of that description.
                if let (Some(thread), Parts::Slices(count)) = (self.thread_descriptor(track), parts) {
                    parent = self.namespace.track_uuid(number, *count);
                    write(TrackDescriptor {
                        uuid: parent,
                        thread: Some(thread),
                        ..TrackDescriptor::default()
                    })?;
                }
            }
            let child = |part, name, counter| TrackDescriptor {
                uuid: self.namespace.track_uuid(number, part),
                name: Some(name),
                parent_uuid: Some(parent),
                counter,
                sibling_order_rank: Some(rank),
                ..TrackDescriptor::default()
            };
            match parts {
                // Perfetto shows siblings of one name as one track.
                Parts::Slices(count) => {
                    (0..*count).try_for_each(|part| write(child(part, track.name.clone(), None)))?;
                }
                Parts::Counters(all_series) => {
                    for (part, id) in all_series.iter().enumerate() {
                        let series = self.timeline.series(*id);
                        let counter = self.counter_descriptor(series)?;
                        write(child(part, self.counter_name(track, series)?, Some(counter)))?;
                    }
                }
            }
        }
        Ok(())
    }

    fn process_descriptor(&self) -> TrackDescriptor {
        let process = self.process;
        let position = self.seat.id.0 as i32;
        let mut process_labels = vec![process.host.name.clone()];
        if let Some(alignment) = &self.setting.terms.alignment {
            process_labels
                .push(format!("clock shifted by {} ns, aligned by {alignment}", process.clock.shift_ns));
        }
        let descriptor = ProcessDescriptor {
            pid: self.namespace.pid,
            cmdline: process.command.split_whitespace().map(Into::into).collect(),
            legacy_sort_index: position,
            process_name: process.name(self.seat.rank_digits),
            process_labels,
        };
        TrackDescriptor {
            uuid: self.namespace.process_uuid(),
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
        let pid = self.namespace.pid;
        // The main thread is the one whose id is the pid, also where that is a stand-in.
        let tid =
            if tid == self.process.pid { pid } else { i32::try_from(tid).ok().filter(|tid| *tid > 0)? };
        Some(ThreadDescriptor { pid, tid, thread_name: track.name.clone() })
    }

    fn counter_name(&self, track: &Track, series: &Series) -> Result<String> {
        let name = self.timeline.names.get(series.name)?;
        let agent = track.key.agent;
        let agents = &self.timeline.inventory.agents;
        Ok(match (track.key.content, agent.info(agents)) {
            // AMD's name, which scripts look for.
            (Content::Metrics(Origin::Dispatch), Some(info)) => {
                format!("Agent [{}] PMC {name}", info.logical_index)
            }
            _ if agent == Agent::None => name.into_owned(),
            _ => format!("{name} on {}", agent.name(agents, self.setting.options.agent_index)),
        })
    }

    fn counter_descriptor(&self, series: &Series) -> Result<CounterDescriptor> {
        Ok(match &*self.timeline.names.get(series.unit)? {
            "" => CounterDescriptor::default(),
            "bytes" => CounterDescriptor { unit: Some(proto::UNIT_BYTES), unit_name: None },
            unit => CounterDescriptor { unit: None, unit_name: Some(unit.into()) },
        })
    }
}
