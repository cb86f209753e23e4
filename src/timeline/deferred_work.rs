//! GPU work that cannot be named or selected until the host's rows are read.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use anyhow::Result;
use rayon::prelude::*;

use super::attribution::LaunchContexts;
use super::build_context::BuildContext;
use super::work_row::{OwnedWorkRow, WorkRow};
use super::work_writer::WorkWriter;
use crate::model::Interval;
use crate::support::spill::{Feed, FeedOrder, STREAM_BLOCK, Sorter, Store, decode, encode};

/// The work is sorted in this many shares, which are then written in parallel.
const SHARES: u64 = 16;
/// Neighbouring ids stay together, so that a share's joins are dense.
const IDS_TOGETHER: u64 = 1 << 14;
/// Contexts are looked up for this many rows at once, as a source hands them over.
const BATCH_ROWS: usize = 1024;

type Batch = Vec<(OwnedWorkRow, Interval)>;

pub struct DeferredWork {
    rows: Sorter<u32>,
    has_any: AtomicBool,
}

pub struct DeferredWorkFeed<'a> {
    deferred: &'a DeferredWork,
    rows: Feed<'a, u32>,
}

impl DeferredWorkFeed<'_> {
    /// The row must have been counted as read, and `times` must be aligned.
    pub fn push(&mut self, work: WorkRow<'_>, times: Interval) -> Result<()> {
        if self.deferred.is_empty() {
            self.deferred.has_any.store(true, Relaxed);
        }
        let id = work.correlation_id();
        self.rows
            .push((id / IDS_TOGETHER % SHARES) as u32, id.into(), |record| encode(&(work, times), record))
    }

    pub fn finish(self) -> Result<()> {
        self.rows.finish()
    }
}

impl DeferredWork {
    pub fn new(store: &Arc<Store>) -> Self {
        Self { rows: Sorter::new(store, STREAM_BLOCK), has_any: false.into() }
    }

    pub fn feed(&self, feed_order: FeedOrder) -> DeferredWorkFeed<'_> {
        DeferredWorkFeed { deferred: self, rows: self.rows.feed(feed_order) }
    }

    pub fn is_empty(&self) -> bool {
        !self.has_any.load(Relaxed)
    }

    pub fn write(self, contexts: &LaunchContexts, build: BuildContext<'_>) -> Result<()> {
        self.rows.into_groups()?.into_par_iter().try_for_each(|(share, rows)| {
            let mut writer = WorkWriter::new(build, FeedOrder::derived(1 + share));
            let mut batch = Vec::new();
            rows.drain(|_, mut record| {
                batch.push(decode(&mut record)?);
                if batch.len() == BATCH_ROWS {
                    write_batch(&mut batch, contexts, &mut writer)?;
                }
                Ok(())
            })?;
            write_batch(&mut batch, contexts, &mut writer)?;
            writer.finish()
        })
    }
}

fn write_batch(batch: &mut Batch, contexts: &LaunchContexts, writer: &mut WorkWriter<'_>) -> Result<()> {
    let build = writer.build;
    let launches: Vec<_> =
        batch.iter().map(|(work, times)| (work.borrowed().correlation_id(), times.start)).collect();
    for ((work, times), context) in batch.drain(..).zip(contexts.of(&launches)?) {
        let work = work.borrowed();
        let row = writer.filter.classify(work.label_key(build.operation_of(work), false), times)?;
        let picks_ranges = build.time_selection.picks_ranges();
        let is_picked = !picks_ranges || context.as_ref().is_some_and(|context| context.is_picked);
        writer.filter.stats.without_launch += u64::from(picks_ranges && context.is_none());
        writer.write(work, row, is_picked, context.as_ref())?;
    }
    Ok(())
}
