//! Defines the communicators of transfers and of collectives.
//!
//! As in Score-P, each paradigm has one list of all locations that communicate, and a communicator is a list
//! of positions in that. A process with transfers has a communicator with an RMA window. Collectives share
//! one if the same locations hold their members, and the same group or none was recorded.

use std::collections::BTreeMap;

use anyhow::Result;
use foldhash::HashMap;
use otf2_writer as otf2;

use super::numbering::GlobalStrings;
use super::written_process::{NumberedProcess, WrittenLocation};
use crate::model::Library;
use crate::support::id::{Id, id};
use crate::support::interner::Interner;
use crate::support::stop::Stop;
use otf2_writer::Definition;
use otf2_writer::{CommRef, GroupRef, LocationRef, RmaWinRef};

#[derive(Default)]
pub struct Communicators {
    pub definitions: Vec<Definition>,
    pub next_group: GroupRef,
    /// For each process.
    pub rma_wins: Vec<Option<RmaWinRef>>,
    pub has_rccl_collectives: bool,
    next_comm: CommRef,
    of_collectives: BTreeMap<u64, CommRef>,
}

/// The locations that communicate in one paradigm, in order.
struct Participants {
    paradigm: otf2::Paradigm,
    locations: Vec<u64>,
    /// For each location that communicates, the position that stands for it.
    positions: HashMap<LocationRef, u64>,
}

impl Communicators {
    pub fn define(
        processes: &[NumberedProcess<'_>],
        strings: &mut GlobalStrings,
        stop: &Stop,
    ) -> Result<Self> {
        let mut own = Self::default();
        let uses = |location: &WrittenLocation, library| {
            location.collectives.iter().any(|own| own.library == library)
        };
        let hip = Participants::new(processes, otf2::Paradigm::Hip, |location| {
            location.has_transfers || uses(location, Library::Rccl)
        });
        let mpi = Participants::ranks(processes, |location| uses(location, Library::Mpi));
        own.participants(&hip, "HIP_LOCATIONS", strings)?;
        own.participants(&mpi, "MPI_LOCATIONS", strings)?;
        own.transfers(processes, &hip, strings)?;
        own.has_rccl_collectives = own.collectives(processes, Library::Rccl, &hip, strings, stop)? > 0;
        own.collectives(processes, Library::Mpi, &mpi, strings, stop)?;
        Ok(own)
    }

    /// For each of the location's own references, the global one.
    pub fn of_location(&self, location: &WrittenLocation) -> Vec<CommRef> {
        location.collectives.iter().map(|collective| self.of_collectives[&collective.id]).collect()
    }

    fn participants(&mut self, list: &Participants, name: &str, strings: &mut GlobalStrings) -> Result<()> {
        if !list.locations.is_empty() {
            let (id, name) = (self.new_group(), strings.add(name)?);
            let (kind, members) = (otf2::GroupType::CommLocations, list.locations.clone());
            self.definitions.push(Definition::Group { id, name, kind, paradigm: list.paradigm, members });
        }
        Ok(())
    }

    fn transfers(
        &mut self,
        processes: &[NumberedProcess<'_>],
        hip: &Participants,
        strings: &mut GlobalStrings,
    ) -> Result<()> {
        let mut id = RmaWinRef(0);
        for numbered in processes {
            let with_transfers = numbered.locations().filter(|(_, location)| location.has_transfers);
            let members: Vec<_> = with_transfers.map(|(location, _)| location).collect();
            if members.is_empty() {
                self.rma_wins.push(None);
                continue;
            }
            let comm = self.communicator("HIP_COMMUNICATOR", hip, &members, strings)?;
            self.definitions.push(Definition::RmaWin { id, name: strings.add("HIP_WINDOW")?, comm });
            self.rma_wins.push(Some(id));
            id.0 += 1;
        }
        Ok(())
    }

    /// Returns the number of communicators.
    fn collectives(
        &mut self,
        processes: &[NumberedProcess<'_>],
        library: Library,
        participants: &Participants,
        strings: &mut GlobalStrings,
        stop: &Stop,
    ) -> Result<usize> {
        id!(MemberListId);

        let mut members: BTreeMap<u64, (Option<&str>, Vec<LocationRef>)> = BTreeMap::new();
        for numbered in processes {
            stop.check()?;
            for (reference, location) in numbered.locations() {
                for collective in location.collectives.iter().filter(|own| own.library == library) {
                    let group =
                        collective.group.map(|group| &*numbered.written.process_groups[group as usize]);
                    members.entry(collective.id).or_insert((group, Vec::new())).1.push(reference);
                }
            }
        }
        let mut member_lists = Interner::<(Option<&str>, &[LocationRef]), MemberListId>::default();
        let mut comms = Vec::new();
        for (collective, (group, members)) in &members {
            let list = member_lists.intern((*group, members)).index();
            if list == comms.len() {
                let library = if library == Library::Rccl { "RCCL" } else { "MPI" };
                let name =
                    group.map_or_else(|| format!("{library} group {} (inferred)", list + 1), Into::into);
                comms.push(self.communicator(&name, participants, members, strings)?);
            }
            self.of_collectives.insert(*collective, comms[list]);
        }
        Ok(comms.len())
    }

    fn communicator(
        &mut self,
        name: &str,
        participants: &Participants,
        members: &[LocationRef],
        strings: &mut GlobalStrings,
    ) -> Result<CommRef> {
        let (group, name) = (self.new_group(), strings.add(name)?);
        let (kind, paradigm) = (otf2::GroupType::CommGroup, participants.paradigm);
        let members = members.iter().map(|member| participants.positions[member]).collect();
        self.definitions.push(Definition::Group { id: group, name, kind, paradigm, members });

        let id = self.next_comm;
        self.next_comm.0 += 1;
        self.definitions.push(Definition::Comm { id, name, group });
        Ok(id)
    }

    fn new_group(&mut self) -> GroupRef {
        let id = self.next_group;
        self.next_group.0 += 1;
        id
    }
}

impl Participants {
    fn new(
        processes: &[NumberedProcess<'_>],
        paradigm: otf2::Paradigm,
        takes_part: impl Fn(&WrittenLocation) -> bool,
    ) -> Self {
        let taking_part = processes
            .iter()
            .flat_map(NumberedProcess::locations)
            .filter(|(_, location)| takes_part(location));
        let positions: HashMap<_, _> = taking_part.clone().map(|(reference, _)| reference).zip(0..).collect();
        Self { paradigm, locations: taking_part.map(|(reference, _)| reference.0).collect(), positions }
    }

    /// In MPI's list a position is a rank, so every rank has its main thread there, whichever thread communicates, if any does.
    fn ranks(processes: &[NumberedProcess<'_>], takes_part: impl Fn(&WrittenLocation) -> bool) -> Self {
        let communicates =
            |numbered: &&NumberedProcess<'_>| numbered.written.locations.iter().any(&takes_part);
        let mut listed = Vec::new();
        let mut further = Vec::new();
        // A forked helper has the rank of its parent, and must not move the later ranks.
        for same_rank in processes.chunk_by(|a, b| a.process.rank == b.process.rank) {
            let mut communicating = same_rank.iter().filter(communicates);
            listed.extend(
                communicating.next().or(same_rank.first().filter(|first| first.process.rank.is_some())),
            );
            further.extend(communicating);
        }
        listed.append(&mut further);
        if !listed.iter().any(communicates) {
            listed.clear();
        }

        let mut own =
            Self { paradigm: otf2::Paradigm::Mpi, locations: Vec::new(), positions: HashMap::default() };
        for (position, numbered) in (0..).zip(&listed) {
            own.locations.push(numbered.first_location.0 + numbered.written.main_thread as u64);
            own.positions.extend(numbered.locations().map(|(reference, _)| (reference, position)));
        }
        own
    }
}
