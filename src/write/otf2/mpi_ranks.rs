//! Gives MPI's ranks their positions. A reader takes position n of `MPI_LOCATIONS` for rank n, so a rank that is not in
//! the trace gets an empty stand-in.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;
use otf2_writer as otf2;

use super::limits;
use super::written_process::{WrittenLocation, WrittenProcess};
use crate::model::{Host, Library, Process};

/// The name of the host of all stand-ins, and of their program.
const ABSENT: &str = "not_in_this_trace";

/// The processes of an archive, in order, and which of them are MPI's ranks.
pub struct MpiRanks {
    /// They come before the process with this index among the written ones, or after all.
    stand_ins: Vec<(usize, Process)>,
    empty: WrittenProcess,
    /// The position of each written process. All are `None` if the archive has no MPI record.
    positions: Vec<Option<u64>>,
}

/// A process with its position, and with its index among the written ones unless it is a stand-in.
pub struct ListedProcess<'a> {
    pub process: &'a Process,
    pub written: &'a WrittenProcess,
    pub position: Option<u64>,
    pub index: Option<usize>,
}

impl MpiRanks {
    /// `positions_in_use` is one more than the highest position in any communicator.
    pub fn new(processes: &[(&Process, &WrittenProcess)], positions_in_use: u64) -> Result<Self> {
        let mut ranks =
            Self { stand_ins: Vec::new(), empty: empty_process(), positions: vec![None; processes.len()] };
        let communicates = |index: &usize| processes[*index].1.uses(Library::Mpi);
        if !(0..processes.len()).any(|index| communicates(&index)) {
            return Ok(ranks);
        }
        // A forked helper has the rank of its parent, and must not take its place.
        let (communicating, others): (Vec<_>, Vec<_>) = (0..processes.len()).partition(communicates);
        let mut holders: BTreeMap<u64, usize> = BTreeMap::new();
        for index in communicating.iter().chain(&others) {
            processes[*index]
                .0
                .mpi_position()
                .into_iter()
                .for_each(|position| _ = holders.entry(position).or_insert(*index));
        }
        holders.iter().for_each(|(position, index)| ranks.positions[*index] = Some(*position));
        let count = holders.last_key_value().map_or(0, |(last, _)| last + 1).max(positions_in_use);
        limits::check_locations(count.try_into().unwrap_or(usize::MAX))?;
        let run_starts = BTreeSet::from_iter(processes.iter().map(|(process, _)| process.ranks_before_run));
        for position in (0..count).filter(|position| !holders.contains_key(position)) {
            let next = holders.range(position..).next().map_or(processes.len(), |(_, index)| *index);
            let host = Host { name: ABSENT.into(), ..Host::default() };
            let ranks_before_run = run_starts.range(..=position).next_back().copied().unwrap_or(0);
            let rank = Some(position - ranks_before_run);
            ranks.stand_ins.push((
                next,
                Process { host, command: ABSENT.into(), rank, ranks_before_run, ..Process::default() },
            ));
        }
        let unplaced =
            Vec::from_iter(communicating.into_iter().filter(|index| ranks.positions[*index].is_none()));
        unplaced
            .into_iter()
            .zip(count..)
            .for_each(|(index, position)| ranks.positions[index] = Some(position));
        Ok(ranks)
    }

    pub fn listed<'a>(&'a self, processes: &[(&'a Process, &'a WrittenProcess)]) -> Vec<ListedProcess<'a>> {
        let mut listed = BTreeMap::new();
        for (next, process) in &self.stand_ins {
            listed.insert(
                (*next, process.mpi_position()),
                ListedProcess {
                    process,
                    written: &self.empty,
                    position: process.mpi_position(),
                    index: None,
                },
            );
        }
        for (index, (&(process, written), position)) in processes.iter().zip(&self.positions).enumerate() {
            listed.insert(
                (index, Some(u64::MAX)),
                ListedProcess { process, written, position: *position, index: Some(index) },
            );
        }
        listed.into_values().collect()
    }
}

fn empty_process() -> WrittenProcess {
    let location = WrittenLocation {
        name: "Main thread".into(),
        kind: otf2::LocationType::CpuThread,
        agent: None,
        events: 0,
        metrics: Vec::new(),
        communicators: Vec::new(),
        message_ends: 0,
        has_transfers: false,
    };
    WrittenProcess { locations: vec![location], ..WrittenProcess::default() }
}
