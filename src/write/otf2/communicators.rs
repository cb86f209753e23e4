//! Defines the communicators of transfers, of matched collectives, and those that were recorded.
//!
//! As in Score-P, each paradigm has one list of all locations that communicate, and a communicator is a list of positions
//! in that. A process with transfers has a communicator with an RMA window. A reader pairs the n-th collectives of a
//! communicator's members, so collectives only share one if the same locations hold them.

use std::collections::BTreeMap;

use anyhow::Result;
use foldhash::HashMap;
use otf2_writer::{self as otf2, CommRef, Definition, GroupRef, LocationRef, RmaWinRef};

use super::numbering::GlobalStrings;
use super::recorded_communicators::{CommunicatorKey, RecordedCommunicators};
use super::written_process::{NumberedProcess, UsedCommunicator, WrittenLocation};
use crate::model::Library;
use crate::plan::Plan;
use crate::support::stop::Stop;

#[derive(Default)]
pub struct Communicators {
    pub definitions: Vec<Definition>,
    pub next_group: GroupRef,
    /// The window of each process.
    pub rma_wins: Vec<Option<RmaWinRef>>,
    pub has_rccl_collectives: bool,
    next_comm: CommRef,
    of_collectives: BTreeMap<u64, CommRef>,
    of_recorded: HashMap<CommunicatorKey, CommRef>,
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
        recorded: &RecordedCommunicators,
        plan: &Plan,
        strings: &mut GlobalStrings,
        stop: &Stop,
    ) -> Result<Self> {
        let mut communicators = Self::default();
        let (hip, mpi) = (Participants::of_hip(processes), Participants::of_mpi(processes));
        communicators.add_participants(&hip, "HIP_LOCATIONS", strings)?;
        communicators.add_participants(&mpi, "MPI_LOCATIONS", strings)?;
        communicators.add_recorded(processes, recorded, strings, stop)?;
        communicators.add_transfers(processes, &hip, strings)?;
        communicators.add_collectives(processes, &hip, plan, strings, stop)?;
        communicators.has_rccl_collectives = !communicators.of_collectives.is_empty();
        communicators.add_collectives(processes, &mpi, plan, strings, stop)?;
        Ok(communicators)
    }

    /// The global reference for each of the location's local ones.
    pub fn of_location(&self, location: &WrittenLocation) -> Vec<CommRef> {
        let global = |communicator: &UsedCommunicator| match communicator {
            UsedCommunicator::Recorded(key) => self.of_recorded[key],
            UsedCommunicator::OfCollective(collective) => self.of_collectives[&collective.id],
        };
        location.communicators.iter().map(global).collect()
    }

    fn add_participants(
        &mut self,
        list: &Participants,
        name: &str,
        strings: &mut GlobalStrings,
    ) -> Result<()> {
        if !list.locations.is_empty() {
            let (id, name) = (self.new_group(), strings.add(name)?);
            let (kind, members) = (otf2::GroupType::CommLocations, list.locations.clone());
            self.definitions.push(Definition::Group {
                id,
                name,
                kind,
                paradigm: list.paradigm,
                members,
                has_global_ranks: false,
            });
        }
        Ok(())
    }

    /// They are numbered in the order of their first use, and those with equal members share a group.
    fn add_recorded(
        &mut self,
        processes: &[NumberedProcess<'_>],
        recorded: &RecordedCommunicators,
        strings: &mut GlobalStrings,
        stop: &Stop,
    ) -> Result<()> {
        let mut groups: HashMap<usize, GroupRef> = HashMap::default();
        let locations = processes.iter().flat_map(|numbered| &numbered.written.locations);
        for communicator in locations.flat_map(|location| &location.communicators) {
            let UsedCommunicator::Recorded(key) = *communicator else { continue };
            if self.of_recorded.contains_key(&key) {
                continue;
            }
            stop.check()?;
            let entry = recorded.entry(key);
            let (id, name) = (self.new_comm(), strings.add(&entry.name)?);
            let group = *groups.entry(entry.list).or_insert_with(|| {
                let id = self.new_group();
                self.definitions.push(Definition::Group {
                    id,
                    name,
                    kind: otf2::GroupType::CommGroup,
                    paradigm: otf2::Paradigm::Mpi,
                    members: recorded.members(entry).clone(),
                    has_global_ranks: true,
                });
                id
            });
            self.definitions.push(Definition::Comm { id, name, group });
            self.of_recorded.insert(key, id);
        }
        Ok(())
    }

    fn add_transfers(
        &mut self,
        processes: &[NumberedProcess<'_>],
        hip: &Participants,
        strings: &mut GlobalStrings,
    ) -> Result<()> {
        let mut id = RmaWinRef(0);
        for numbered in processes {
            let with_transfers = numbered.locations().filter(|(_, location)| location.has_transfers);
            let members: Vec<_> = with_transfers.map(|(location, _)| hip.positions[&location]).collect();
            if members.is_empty() {
                self.rma_wins.push(None);
                continue;
            }
            let comm = self.add_communicator("HIP_COMMUNICATOR", hip.paradigm, members, strings)?;
            self.definitions.push(Definition::RmaWin { id, name: strings.add("HIP_WINDOW")?, comm });
            self.rma_wins.push(Some(id));
            id.0 += 1;
        }
        Ok(())
    }

    fn add_collectives(
        &mut self,
        processes: &[NumberedProcess<'_>],
        participants: &Participants,
        plan: &Plan,
        strings: &mut GlobalStrings,
        stop: &Stop,
    ) -> Result<()> {
        let (library, library_name) = match participants.paradigm {
            otf2::Paradigm::Mpi => (Library::Mpi, "MPI"),
            _ => (Library::Rccl, "RCCL"),
        };
        let mut collectives: BTreeMap<u64, (Option<&str>, Vec<u64>)> = BTreeMap::new();
        for numbered in processes {
            stop.check()?;
            for (reference, location) in numbered.locations() {
                for collective in location.collectives().filter(|collective| collective.library == library) {
                    let name =
                        collective.group.map(|group| &*numbered.written.process_groups[group as usize]);
                    collectives
                        .entry(collective.id)
                        .or_insert((name, Vec::new()))
                        .1
                        .push(participants.positions[&reference]);
                }
            }
        }
        let mut known: HashMap<_, CommRef> = HashMap::default();
        for (id, (name, written)) in &collectives {
            // MPI's communicators keep the ranks that a selection leaves out. RCCL's members are streams, which cannot.
            let all = plan.mpi_positions_of_collective(*id).filter(|_| library == Library::Mpi);
            if !known.contains_key(&(name, written, all)) {
                let name_of_inferred = || format!("{library_name} group {} (inferred)", known.len() + 1);
                let members = all.unwrap_or(written).into();
                let comm = self.add_communicator(
                    &name.map_or_else(name_of_inferred, Into::into),
                    participants.paradigm,
                    members,
                    strings,
                )?;
                known.insert((name, written, all), comm);
            }
            self.of_collectives.insert(*id, known[&(name, written, all)]);
        }
        Ok(())
    }

    fn add_communicator(
        &mut self,
        name: &str,
        paradigm: otf2::Paradigm,
        members: Vec<u64>,
        strings: &mut GlobalStrings,
    ) -> Result<CommRef> {
        let (group, name) = (self.new_group(), strings.add(name)?);
        self.definitions.push(Definition::Group {
            id: group,
            name,
            kind: otf2::GroupType::CommGroup,
            paradigm,
            members,
            has_global_ranks: false,
        });
        let id = self.new_comm();
        self.definitions.push(Definition::Comm { id, name, group });
        Ok(id)
    }

    fn new_comm(&mut self) -> CommRef {
        let id = self.next_comm;
        self.next_comm.0 += 1;
        id
    }

    fn new_group(&mut self) -> GroupRef {
        let id = self.next_group;
        self.next_group.0 += 1;
        id
    }
}

impl Participants {
    fn of_hip(processes: &[NumberedProcess<'_>]) -> Self {
        let locations = processes.iter().flat_map(NumberedProcess::locations);
        let taking_part =
            locations.filter(|(_, location)| location.has_transfers || location.uses(Library::Rccl));
        let positions = taking_part.clone().map(|(reference, _)| reference).zip(0..).collect();
        Self {
            paradigm: otf2::Paradigm::Hip,
            locations: taking_part.map(|(reference, _)| reference.0).collect(),
            positions,
        }
    }

    /// A rank's main thread stands for it, whichever of its threads communicates.
    fn of_mpi(processes: &[NumberedProcess<'_>]) -> Self {
        let ranks: BTreeMap<_, _> =
            processes.iter().filter_map(|numbered| Some((numbered.mpi_position?, numbered))).collect();
        let main_thread =
            |numbered: &&NumberedProcess<'_>| numbered.location_refs[numbered.written.main_thread].0;
        let positions = ranks.iter().flat_map(|(position, numbered)| {
            numbered.locations().map(|(reference, _)| (reference, *position))
        });
        Self {
            paradigm: otf2::Paradigm::Mpi,
            locations: ranks.values().map(main_thread).collect(),
            positions: positions.collect(),
        }
    }
}
