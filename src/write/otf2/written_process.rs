//! What the global definitions need to know of a written process.

use otf2_sys as sys;
use serde::{Deserialize, Serialize};

use super::refs::LocationRef;
use crate::model::{Accrual, AgentId, AgentInfo, Extent, Origin, Process};
use crate::plan::Seat;
use crate::plan::collectives::Library;

#[derive(Serialize, Deserialize)]
pub struct ProcessDigest {
    pub(super) agents: Vec<AgentInfo>,
    pub(super) locations: Vec<LocationDigest>,
    /// Of all events.
    pub(super) times: Extent,
    pub(super) longest_mapping_table: usize,
}

#[derive(Serialize, Deserialize)]
pub struct LocationDigest {
    pub name: String,
    pub kind: sys::OTF2_LocationType_enum,
    /// The agent whose group it is in, if not the process's own.
    pub agent: Option<AgentId>,
    pub events: u64,
    /// By its own references.
    pub metrics: Vec<Metric>,
    /// By its own references to communicators. Who else takes part is known only to the leader, so each
    /// collective has one.
    pub collectives: Vec<(Library, u64)>,
    pub has_transfers: bool,
}

#[derive(Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Metric {
    pub name: String,
    pub unit: String,
    pub accrual: Accrual,
    pub origin: Origin,
}

/// A written process with its place in the archive.
pub struct Placed<'a> {
    pub process: &'a Process,
    pub seat: Seat,
    pub digest: &'a ProcessDigest,
    pub first_location: LocationRef,
}

impl<'a> Placed<'a> {
    pub fn locations(&self) -> impl Iterator<Item = (LocationRef, &'a LocationDigest)> + use<'a> {
        let first = self.first_location;
        self.digest.locations.iter().enumerate().map(move |(number, location)| (first.plus(number), location))
    }
}
