//! What the global definitions need to know of a written process.

use otf2_writer as otf2;
use otf2_writer::LocationRef;
use serde::{Deserialize, Serialize};

use super::recorded_communicators::CommunicatorKey;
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
        self.communicators.iter().any(|communicator| match communicator {
            UsedCommunicator::OfCollective(collective) => collective.library == library,
            UsedCommunicator::Recorded(_) => library == Library::Mpi,
        })
    }

    pub fn collectives(&self) -> impl Iterator<Item = &WrittenCollective> {
        self.communicators.iter().filter_map(|communicator| match communicator {
            UsedCommunicator::OfCollective(collective) => Some(collective),
            UsedCommunicator::Recorded(_) => None,
        })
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
    /// The communicators are indexed by the location's references.
    pub communicators: Vec<UsedCommunicator>,
    /// The number of its sends and receives.
    pub message_ends: u64,
    pub has_transfers: bool,
}

#[derive(Serialize, Deserialize)]
pub enum UsedCommunicator {
    Recorded(CommunicatorKey),
    /// Only the leader knows the other members, so each such collective gets a separate reference.
    OfCollective(WrittenCollective),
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

/// A written process with the references of its locations.
pub struct NumberedProcess<'a> {
    pub process: &'a Process,
    pub written: &'a WrittenProcess,
    pub location_refs: Vec<LocationRef>,
    /// Its position in `MPI_LOCATIONS`, if it has one.
    pub mpi_position: Option<u64>,
}

impl<'a> NumberedProcess<'a> {
    pub fn locations(&self) -> impl Iterator<Item = (LocationRef, &'a WrittenLocation)> + Clone {
        self.location_refs.iter().copied().zip(&self.written.locations)
    }
}
