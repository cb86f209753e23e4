//! Replays allocations and frees in time order, to give each free its size and each agent its bytes in use.

use std::collections::BTreeMap;

use anyhow::Result;
use foldhash::HashMap;

use super::builder::LAST_TURN;
use super::filer::Filer;
use super::label::Subject;
use super::{
    Accrual, Agent, Allocation, Anomaly, Builder, MemoryLevel, MemoryOperation, Origin, Series, Thread, Value,
};
use crate::spill::{Sorted, decode};

/// What ties a free to its allocation.
#[derive(PartialEq, Eq, Hash)]
enum Handle {
    Address(MemoryLevel, u64),
    /// Scratch has no address; a queue holds one piece at a time.
    Scratch(Option<u64>),
}

type Pool = (Agent, MemoryLevel);

struct Replay<'a> {
    builder: &'a Builder<'a>,
    filer: Filer<'a>,
    live: HashMap<Handle, (Pool, u64)>,
    /// Wide enough that no sum of sizes overflows.
    in_use: BTreeMap<Pool, u128>,
    window_has_begun: bool,
}

pub fn replay(builder: &Builder<'_>, operations: Sorted) -> Result<()> {
    let (live, in_use, window_has_begun) = Default::default();
    let mut replay = Replay { builder, filer: builder.filer(LAST_TURN), live, in_use, window_has_begun };
    operations.drain(|_, mut record| {
        let (start, end, thread, operation) = decode(&mut record)?;
        replay.apply(start, end, thread, operation)
    })?;
    replay.reach(u64::MAX)?;
    replay.filer.finish()
}

impl Replay<'_> {
    fn apply(&mut self, start: u64, end: u64, thread: Thread, mut what: Allocation) -> Result<()> {
        let Some(read) = self.filer.read(Subject::Memory(what.level, what.operation), start, end)? else {
            return Ok(());
        };
        let handle = match what.level {
            MemoryLevel::Scratch => Some(Handle::Scratch(what.placement.queue)),
            // A null pointer is a failed allocation, or a free that does nothing.
            level => {
                what.address.filter(|address| *address != 0).map(|address| Handle::Address(level, address))
            }
        };
        match (what.operation, handle) {
            (MemoryOperation::Allocate, Some(handle)) => {
                self.reach(read.end)?;
                let (pool, bytes) = ((what.placement.agent, what.level), what.bytes.unwrap_or(0));
                // Memory that is handed out again was freed, though the free is not in the capture.
                if let Some((old_pool, old_bytes)) = self.live.insert(handle, (pool, bytes)) {
                    *self.in_use.entry(old_pool).or_default() -= u128::from(old_bytes);
                    if old_pool != pool {
                        self.record(old_pool, read.end)?;
                    }
                }
                *self.in_use.entry(pool).or_default() += u128::from(bytes);
                self.record(pool, read.end)?;
            }
            (MemoryOperation::Free, Some(handle)) => match self.live.remove(&handle) {
                Some((pool, bytes)) => {
                    self.reach(read.start)?;
                    (what.placement.agent, what.bytes) = (pool.0, Some(bytes));
                    *self.in_use.entry(pool).or_default() -= u128::from(bytes);
                    self.record(pool, read.start)?;
                }
                None => self.builder.anomalies.note(Anomaly::UnmatchedFree),
            },
            _ => {}
        }
        self.filer.memory_operation(read, thread, &what)
    }

    /// On first passing the start of the window, records what is already held.
    fn reach(&mut self, time: u64) -> Result<()> {
        let start = self.builder.recipe.window.start;
        if time >= start && !std::mem::replace(&mut self.window_has_begun, true) {
            let held: Vec<Pool> =
                self.in_use.iter().filter(|(_, bytes)| **bytes > 0).map(|(pool, _)| *pool).collect();
            held.into_iter().try_for_each(|pool| self.record(pool, start))?;
        }
        Ok(())
    }

    fn record(&mut self, pool: Pool, time: u64) -> Result<()> {
        let (Builder { recipe, names, .. }, (agent, level)) = (self.builder, pool);
        if !(recipe.additions.memory && recipe.window.contains(time) && self.filer.on_selected_gpu(&[agent]))
        {
            return Ok(());
        }
        let name = match level {
            MemoryLevel::Real => "Memory in use",
            MemoryLevel::Virtual => "Virtual memory in use",
            MemoryLevel::Scratch => "Scratch memory in use",
            MemoryLevel::Unknown => "Other memory in use",
        };
        let series = Series { name: names.intern(name), unit: names.intern("bytes"), accrual: Accrual::Step };
        let bytes = u64::try_from(self.in_use[&pool]).unwrap_or(u64::MAX);
        self.filer.point(Origin::Memory, agent, series, time, Value::Unsigned(bytes))
    }
}
