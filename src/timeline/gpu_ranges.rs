//! Projects a thread's ROCTx ranges onto the GPUs: from the first to the last operation launched inside each.
//!
//! Work is inside a range if what launched it is. Where HIP calls were not traced, the profiler names the
//! innermost open range as the launcher, so the same rule holds.

use std::collections::BTreeMap;

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};

use super::builder::{LAST_TURN, Operation};
use super::lane::span_times;
use super::packer::Packer;
use super::{Agent, Builder, Extent, NameId, Thread, TrackKey};
use crate::spill::{Feed, STREAM_BLOCK, Sorted, Sorter, decode, encode};

/// A range, a call that launched work, or both at once.
#[derive(Serialize, Deserialize)]
pub struct Launcher {
    pub range_name: Option<NameId>,
    pub operations: Vec<Operation>,
}

struct OpenRange {
    /// Its place in the order of starts, in which parents come first.
    ordinal: u64,
    name: NameId,
    end: u64,
    work: BTreeMap<Agent, Extent>,
}

pub fn project(builder: &Builder<'_>, thread: Thread, launchers: Sorted) -> Result<()> {
    // Ranges close innermost first, but of two with the same projection the outer must be filed first.
    let mut projections = Sorter::new(&builder.store, STREAM_BLOCK);
    sweep(launchers, projections.feed(LAST_TURN)).with_context(|| format!("the ROCTx ranges of {thread}"))?;

    let mut filer = builder.filer(LAST_TURN);
    for (agent, projections) in projections.take() {
        projections.drain(|_, mut record| {
            let (name, times) = decode(&mut record)?;
            filer.gpu_range(name, TrackKey::gpu_ranges(thread, agent), times)
        })?;
    }
    filer.finish()
}

/// Ranges may cross, so they are kept in lanes. In each, work is credited to the innermost range around
/// its launcher, and passed outwards when that closes.
fn sweep(launchers: Sorted, mut projections: Feed<'_, Agent>) -> Result<()> {
    let mut packer = Packer::new(true);
    let mut lanes: BTreeMap<usize, Vec<OpenRange>> = BTreeMap::new();
    let mut ordinal = 0;
    launchers.drain(|key, mut record| {
        let (start, end) = span_times(key);
        let Launcher { range_name, operations } = decode(&mut record)?;
        if let Some(name) = range_name {
            let open = lanes.entry(packer.place(start, end)?).or_default();
            close_until(start, open, &mut projections)?;
            ordinal += 1;
            open.push(OpenRange { ordinal, name, end, work: BTreeMap::new() });
        }
        if operations.is_empty() {
            return Ok(());
        }
        for open in lanes.values_mut() {
            let around = open.partition_point(|range| range.end >= end);
            if let Some(range) = open[..around].last_mut() {
                for work in &operations {
                    range.work.entry(work.agent).or_default().cover(work.start, work.start + work.duration);
                }
            }
            close_until(start, open, &mut projections)?;
        }
        lanes.retain(|_, open| !open.is_empty());
        Ok(())
    })?;
    lanes.values_mut().try_for_each(|open| close_until(u64::MAX, open, &mut projections))?;
    projections.finish()
}

fn close_until(time: u64, open: &mut Vec<OpenRange>, projections: &mut Feed<'_, Agent>) -> Result<()> {
    while let Some(range) = open.pop_if(|range| range.end <= time) {
        for (agent, extent) in range.work {
            if let Some(times) = extent.get() {
                projections
                    .push(agent, range.ordinal.into(), |record| encode(&(range.name, times), record))?;
            }
            if let Some(parent) = open.last_mut() {
                parent.work.entry(agent).or_default().merge(extent);
            }
        }
    }
    Ok(())
}
