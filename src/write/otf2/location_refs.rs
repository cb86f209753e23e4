//! Gives the locations their global references, which are dense.
//!
//! They count up process by process, as Pipit expects. But ViTE takes a message's peer for the reference of a location, so
//! in an archive with recorded communicators one location of each rank has its position in `MPI_LOCATIONS`. ViTE draws
//! only the lines between those locations, so each rank's is the one that communicates most.

use std::cmp::Reverse;

use otf2_writer::LocationRef;

use super::mpi_ranks::ListedProcess;
use super::written_process::{NumberedProcess, WrittenProcess};

pub fn number<'a>(listed: &[ListedProcess<'a>], ranks_come_first: bool) -> Vec<NumberedProcess<'a>> {
    let position_of = |listed: &ListedProcess<'_>| listed.position.filter(|_| ranks_come_first);
    let mut next = listed.iter().filter_map(position_of).count() as u64;
    let mut number_process = |listed: &ListedProcess<'a>| {
        let ListedProcess { process, written, position, .. } = *listed;
        let of_rank = position_of(listed).map(|position| (location_with_most_messages(written), position));
        let reference = |index| match of_rank {
            Some((chosen, position)) if chosen == index => position,
            _ => {
                next += 1;
                next - 1
            }
        };
        let location_refs = (0..written.locations.len()).map(reference).map(LocationRef).collect();
        NumberedProcess { process, written, location_refs, mpi_position: position }
    };
    listed.iter().map(&mut number_process).collect()
}

/// The main thread wins a tie.
fn location_with_most_messages(written: &WrittenProcess) -> usize {
    let merit = |index: &usize| {
        (written.locations[*index].message_ends, *index == written.main_thread, Reverse(*index))
    };
    (0..written.locations.len()).max_by_key(merit).unwrap_or(written.main_thread)
}
