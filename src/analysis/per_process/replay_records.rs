//! What a replay needs of one GPU: its dependencies in order, and between them its time by cause.

use std::sync::Arc;

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::cause::CauseId;
use crate::analysis::budget_parts::Part;
use crate::model::Agent;
use crate::support::id::Id;
use crate::support::spill::{
    KeptRecords, Key, RecordCursor, RecordWriter, STREAM_BLOCK, Store, decode, encode,
};
use crate::timeline::{DependencyEvent, ShiftedEvent, Timeline};

/// A replay holds a block of every GPU at once.
const BLOCK: usize = STREAM_BLOCK / 4;

/// An event, or the end of a step. Its key is its time on the axis of the matching, and then whether it is a completion.
#[derive(Serialize, Deserialize)]
pub struct ReplayRecord {
    /// The number of the steady step that it is in, if it is in one.
    pub step: Option<u64>,
    /// Whether the GPU was neither computing nor copying, so that it could not go on before the event.
    pub is_exposed: bool,
    pub event: Option<DependencyEvent>,
}

/// The time of one cause since the record before.
pub type CauseTime = (CauseId, Part, u64);

impl ReplayRecord {
    /// Adds the time in steady steps since the record before to `before`.
    #[inline]
    pub fn read(mut body: &[u8], before: &mut Vec<CauseTime>) -> Result<Self> {
        let record = decode(&mut body)?;
        while !body.is_empty() {
            before.push(decode(&mut body)?);
        }
        Ok(record)
    }
}

pub struct ReplayWriter<'a> {
    /// The events of the host's calls, and those of the GPU's kernels.
    sources: Vec<RecordCursor<'a>>,
    /// The key of the next event, and its source.
    next: Option<(Key, usize)>,
    writer: RecordWriter,
    record: Vec<u8>,
    last_time: u64,
    /// The time since the latest record, and the position in it of each cause that has some.
    times: Vec<CauseTime>,
    positions: Vec<Option<u32>>,
    has_dependencies: bool,
}

impl<'a> ReplayWriter<'a> {
    /// Nothing says which of several GPUs waits for a call, so calls are only replayed with the sole GPU of a process.
    pub fn new(
        timeline: &'a Timeline,
        gpu: Option<Agent>,
        is_sole: bool,
        store: &Arc<Store>,
    ) -> Result<Self> {
        let is_source = |owner: Option<Agent>| if owner.is_some() { owner == gpu } else { is_sole };
        let sources = timeline.activity.dependencies.iter().filter(|(owner, _)| is_source(**owner));
        let mut writer = Self {
            sources: sources.map(|(_, events)| RecordCursor::new(events)).collect::<Result<_>>()?,
            next: None,
            writer: RecordWriter::new(store, BLOCK),
            record: Vec::new(),
            last_time: 0,
            times: Vec::new(),
            positions: Vec::new(),
            has_dependencies: false,
        };
        writer.find_next();
        Ok(writer)
    }

    fn find_next(&mut self) {
        self.next = self
            .sources
            .iter()
            .enumerate()
            .filter_map(|(source, events)| Some((events.key()?, source)))
            .min();
    }

    #[inline]
    pub fn next_event_time(&self) -> Option<u64> {
        self.next.map(|(key, _)| key.major)
    }

    #[inline]
    pub fn add(&mut self, id: CauseId, part: Part, time: u64) {
        if self.positions.len() <= id.index() {
            self.positions.resize(id.index() + 1, None);
        }
        match &mut self.positions[id.index()] {
            Some(position) => self.times[*position as usize].2 += time,
            absent => {
                *absent = Some(self.times.len() as u32);
                self.times.push((id, part, time));
            }
        }
    }

    /// Writes the next event. All time before it must have been added.
    pub fn write_event(&mut self, step: Option<u64>, is_exposed: bool) -> Result<()> {
        let Some((key, source)) = self.next else { return Ok(()) };
        let (shift, event): ShiftedEvent = decode(&mut self.sources[source].body())?;
        self.sources[source].advance()?;
        self.find_next();
        self.has_dependencies |= step.is_some();
        self.last_time = self.last_time.max(key.major.wrapping_add_signed(shift));
        self.write(&ReplayRecord { step, is_exposed, event: Some(event) })
    }

    pub fn end_step(&mut self, number: u64) -> Result<()> {
        if self.times.is_empty() {
            return Ok(());
        }
        self.write(&ReplayRecord { step: Some(number), is_exposed: false, event: None })
    }

    fn write(&mut self, record: &ReplayRecord) -> Result<()> {
        self.record.clear();
        encode(record, &mut self.record);
        for time in self.times.drain(..) {
            self.positions[time.0.index()] = None;
            encode(&time, &mut self.record);
        }
        let is_completion = matches!(record.event, Some(DependencyEvent::Ends(_)));
        self.writer.push(Key { major: self.last_time, minor: is_completion.into() }, &self.record)
    }

    /// Also returns whether any event lies in a steady step.
    pub fn finish(mut self) -> Result<(KeptRecords, bool)> {
        while self.next.is_some() {
            self.write_event(None, false)?;
        }
        Ok((KeptRecords(self.writer.finish()?), self.has_dependencies))
    }
}
