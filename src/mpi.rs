//! Makes a [`Team`] of the tasks of an MPI job. Only this module knows MPI.

use anyhow::{Context, Result};
use mpi::Threading;
use mpi::environment::Universe;
use mpi::topology::SimpleCommunicator;
use mpi::traits::{Communicator, CommunicatorCollectives, Destination, Root, Source};

use crate::otf2::Collective;
use crate::team::{Team, Transport};

const LEADER: i32 = 0;

impl Team {
    /// Starts MPI, which ends when the team is dropped. Use it on the thread that made it.
    pub fn mpi() -> Result<Self> {
        // Worker threads never call MPI.
        let (universe, _) =
            mpi::initialize_with_threading(Threading::Funneled).context("MPI has been started already")?;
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

impl Collective for World {
    fn index(&self) -> usize {
        self.tasks.rank() as usize
    }

    fn size(&self) -> usize {
        self.tasks.size() as usize
    }

    fn broadcast(&self, bytes: &mut [u8]) {
        self.tasks.process_at_rank(LEADER).broadcast_into(bytes);
    }
}

/// Message by message, because MPI's own gather and scatter cannot move over 2 GiB in all.
impl Transport for World {
    fn gather(&self, message: Vec<u8>) -> Vec<Vec<u8>> {
        if self.tasks.rank() != LEADER {
            // Synchronous, so that thousands of early messages do not pile up in the leader's MPI.
            self.tasks.process_at_rank(LEADER).synchronous_send(&message[..]);
            return Vec::new();
        }
        let others = (1..self.tasks.size()).map(|task| self.tasks.process_at_rank(task).receive_vec().0);
        std::iter::once(message).chain(others).collect()
    }

    fn scatter(&self, mut messages: Vec<Vec<u8>>) -> Vec<u8> {
        if self.tasks.rank() != LEADER {
            return self.tasks.process_at_rank(LEADER).receive_vec().0;
        }
        for (task, message) in (0..).zip(&messages).skip(1) {
            self.tasks.process_at_rank(task).send(&message[..]);
        }
        messages.swap_remove(0)
    }
}
