//! Makes a [`Team`] of the tasks of an MPI job. Only this module knows MPI.

use mpi::Threading;
use mpi::environment::Universe;
use mpi::topology::SimpleCommunicator;
use mpi::traits::{Communicator, CommunicatorCollectives, Destination, Source};

use super::team::{Team, Transport};
use crate::support::error::{Error, ErrorKind};

const LEADER: i32 = 0;
/// MPI's counts are signed 32-bit integers, so a long message is sent in pieces of this size.
const PIECE_BYTES: usize = 64 << 20;

impl Team {
    /// Starts MPI, which ends when the team is dropped. Use it on the thread that made it.
    pub fn mpi() -> Result<Self, Error> {
        // Worker threads never call MPI.
        let (universe, _) = mpi::initialize_with_threading(Threading::Funneled)
            .ok_or_else(|| ErrorKind::Resources.error("MPI has been started already"))?;
        Ok(Self(Some(Box::new(World { tasks: universe.world(), _universe: universe }))))
    }
}

struct World {
    tasks: SimpleCommunicator,
    _universe: Universe,
}

impl Drop for World {
    /// A launcher kills the job when one task fails, so none may leave before the leader has said why.
    fn drop(&mut self) {
        if std::thread::panicking() {
            self.tasks.abort(1);
        }
        self.tasks.barrier();
    }
}

/// Messages are sent one by one, because MPI's own gather and scatter cannot move over 2 GiB in all.
impl Transport for World {
    fn index(&self) -> usize {
        self.tasks.rank() as usize
    }

    fn size(&self) -> usize {
        self.tasks.size() as usize
    }

    fn gather(&self, message: Vec<u8>) -> Vec<Vec<u8>> {
        if self.tasks.rank() != LEADER {
            self.send(LEADER, &message);
            return Vec::new();
        }
        std::iter::once(message).chain((1..self.tasks.size()).map(|task| self.receive(task))).collect()
    }

    fn scatter(&self, mut messages: Vec<Vec<u8>>) -> Vec<u8> {
        if self.tasks.rank() != LEADER {
            return self.receive(LEADER);
        }
        (0..).zip(&messages).skip(1).for_each(|(task, message)| self.send(task, message));
        messages.swap_remove(0)
    }
}

impl World {
    /// The send is synchronous, so that thousands of early messages do not pile up in the leader's MPI.
    fn send(&self, task: i32, message: &[u8]) {
        pieces(message, PIECE_BYTES)
            .for_each(|piece| self.tasks.process_at_rank(task).synchronous_send(piece));
    }

    fn receive(&self, task: i32) -> Vec<u8> {
        joined(PIECE_BYTES, || self.tasks.process_at_rank(task).receive_vec().0)
    }
}

/// The last piece is shorter than the others, and may be empty. That marks the end of the message.
fn pieces(message: &[u8], piece_bytes: usize) -> impl Iterator<Item = &[u8]> {
    let whole = message.chunks_exact(piece_bytes);
    let rest = whole.remainder();
    whole.chain([rest])
}

fn joined(piece_bytes: usize, mut next_piece: impl FnMut() -> Vec<u8>) -> Vec<u8> {
    let mut message = next_piece();
    let mut last_bytes = message.len();
    while last_bytes == piece_bytes {
        let mut piece = next_piece();
        last_bytes = piece.len();
        message.append(&mut piece);
    }
    message
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_message_of_any_length_travels_in_pieces_that_mpi_can_count() {
        for len in 0..10 {
            let message: Vec<u8> = (0..len).collect();
            let mut sent = pieces(&message, 3).inspect(|piece| assert!(piece.len() <= 3));
            assert_eq!(joined(3, || sent.next().unwrap().into()), message);
            assert!(sent.next().is_none());
        }
    }
}
