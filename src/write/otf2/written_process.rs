//! What the global definitions need to know of a written process.

use otf2_writer as otf2;
use otf2_writer::LocationRef;
use serde::{Deserialize, Serialize};

use crate::model::{AgentId, AgentInfo, Extent, Library, Process, SeriesOrigin, ValueMode};

#[derive(Default, Serialize, Deserialize)]
pub struct WrittenProcess {
    pub(super) agents: Vec<AgentInfo>,
    pub(super) locations: Vec<WrittenLocation>,
    /// The extent of all of the process's events.
    pub(super) times: Extent,
    pub(super) longest_mapping_table: usize,
    /// The position of the main thread among the locations, or else of the first thread.
    pub(super) main_thread: usize,
    /// The names of the communicators that were recorded.
    pub(super) process_groups: Vec<String>,
}

impl WrittenProcess {
    pub(super) fn uses(&self, library: Library) -> bool {
        self.locations.iter().any(|location| location.uses(library))
    }
}

impl WrittenLocation {
    pub fn uses(&self, library: Library) -> bool {
        self.collectives.iter().any(|collective| collective.library == library)
    }
}

#[derive(Serialize, Deserialize)]
pub struct WrittenLocation {
    pub name: String,
    pub kind: otf2::LocationType,
    /// The agent in whose group the location is, or `None` for the process's group.
    pub agent: Option<AgentId>,
    pub events: u64,
    /// The metrics are indexed by the location's references.
    pub metrics: Vec<Metric>,
    /// The collectives are indexed by the location's references to communicators. Only the leader knows the other
    /// members, so each collective gets a separate reference.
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

/// A written process with the reference of its first location.
pub struct NumberedProcess<'a> {
    pub process: &'a Process,
    pub written: &'a WrittenProcess,
    pub first_location: LocationRef,
    /// Its position in `MPI_LOCATIONS`, if it has one.
    pub mpi_position: Option<u64>,
}

impl<'a> NumberedProcess<'a> {
    pub fn locations(&self) -> impl Iterator<Item = (LocationRef, &'a WrittenLocation)> + Clone + use<'a> {
        (self.first_location.0..).map(LocationRef).zip(&self.written.locations)
    }
}
