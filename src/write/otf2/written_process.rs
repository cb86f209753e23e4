//! What the global definitions need to know of a written process.

use otf2_writer as otf2;
use serde::{Deserialize, Serialize};

use crate::model::{AgentId, AgentInfo, Extent, Process, SeriesOrigin, ValueMode};

use crate::model::Library;
use otf2_writer::LocationRef;

#[derive(Serialize, Deserialize)]
pub struct WrittenProcess {
    pub(super) agents: Vec<AgentInfo>,
    pub(super) locations: Vec<WrittenLocation>,
    /// Of all events.
    pub(super) times: Extent,
    pub(super) longest_mapping_table: usize,
    /// The position of the main thread among the locations, or else of the first thread.
    pub(super) main_thread: usize,
    /// The names of the communicators that were recorded.
    pub(super) process_groups: Vec<String>,
}

#[derive(Serialize, Deserialize)]
pub struct WrittenLocation {
    pub name: String,
    pub kind: otf2::LocationType,
    /// The agent whose group it is in, if not the process's own.
    pub agent: Option<AgentId>,
    pub events: u64,
    /// By its own references.
    pub metrics: Vec<Metric>,
    /// By its own references to communicators. Who else takes part is known only to the leader, so each
    /// collective has one.
    pub collectives: Vec<WrittenCollective>,
    pub has_transfers: bool,
}

#[derive(Serialize, Deserialize)]
pub struct WrittenCollective {
    pub library: Library,
    pub id: u64,
    /// A position in [`WrittenProcess::process_groups`].
    pub group: Option<u32>,
}

#[derive(Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Metric {
    pub name: String,
    pub unit: String,
    pub value_mode: ValueMode,
    pub origin: SeriesOrigin,
}

/// A written process with its place in the archive.
pub struct NumberedProcess<'a> {
    pub process: &'a Process,
    pub written: &'a WrittenProcess,
    pub first_location: LocationRef,
}

impl<'a> NumberedProcess<'a> {
    pub fn locations(&self) -> impl Iterator<Item = (LocationRef, &'a WrittenLocation)> + Clone + use<'a> {
        let first = self.first_location;
        self.written
            .locations
            .iter()
            .enumerate()
            .map(move |(number, location)| (LocationRef(first.0 + number as u64), location))
    }
}
