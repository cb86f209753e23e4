//! The members of a communicator.

use alloc::vec::Vec;

use crate::hash::hash;
use crate::wire::stored;

/// Stands for a process of another `MPI_COMM_WORLD`, such as a spawned one.
const OUTSIDE_WORLD: i64 = -1;

stored! {
    /// The ranks up to `end`, whose world ranks are `first`, `first + step` and so on.
    struct Run {
        end: u32,
        first: i64,
        step: i64,
    }
}

stored! {
    /// The world rank of each rank. Evenly spaced members take the same room however many they are.
    #[derive(Default)]
    pub struct Group {
        runs: Vec<Run>,
    }
}

impl Group {
    pub fn size(&self) -> u32 {
        self.runs.last().map_or(0, |run| run.end)
    }

    /// Returns `None` if there is no such rank, or it belongs to another `MPI_COMM_WORLD`.
    pub fn world_rank(&self, rank: u32) -> Option<u32> {
        let index = self.runs.partition_point(|run| run.end <= rank);
        let run = self.runs.get(index)?;
        let steps = rank.checked_sub(self.start_of(index))?;
        run.step.checked_mul(steps.into())?.checked_add(run.first)?.try_into().ok()
    }

    /// In the order of their ranks. A reader should first check `size` against the size of the world.
    pub fn world_ranks(&self) -> impl Iterator<Item = Option<u32>> {
        (0..self.size()).map(|rank| self.world_rank(rank))
    }

    /// Equal groups have equal hashes, in every process.
    pub fn stable_hash(&self) -> u64 {
        hash(self.runs.iter().flat_map(|run| [run.end.into(), run.first as u64, run.step as u64]))
    }

    pub fn push(&mut self, world_rank: Option<u32>) {
        let member = world_rank.map_or(OUTSIDE_WORLD, i64::from);
        let size = self.size();
        let in_last_run = i64::from(size - self.start_of(self.runs.len().saturating_sub(1)));
        match self.runs.last_mut() {
            Some(run) if in_last_run == 1 => (run.step, run.end) = (member - run.first, size + 1),
            Some(run) if run.first + run.step * in_last_run == member => run.end += 1,
            _ => self.runs.push(Run { end: size + 1, first: member, step: 0 }),
        }
    }

    fn start_of(&self, run: usize) -> u32 {
        run.checked_sub(1).map_or(0, |previous| self.runs[previous].end)
    }
}

impl FromIterator<u32> for Group {
    fn from_iter<I: IntoIterator<Item = u32>>(world_ranks: I) -> Self {
        let mut group = Self::default();
        world_ranks.into_iter().for_each(|world_rank| group.push(Some(world_rank)));
        group
    }
}
