//! Cuts tables into ranges of rowids, and scans those side by side.

use std::ops::ControlFlow;
use std::sync::Arc;

use anyhow::{Result, ensure};
use rayon::prelude::*;

use super::database::{Database, out_of_order};
use super::relation::Query;
use super::table::{Fields, Table};
use crate::support::spill::FeedOrder;

/// A range is a few milliseconds of work: enough to hide the set-up, and little enough to share out evenly.
const FIELDS_PER_RANGE: u64 = 160_000;
/// Rowids may be sparse, so the size of the file bounds the number of ranges too.
const LEAST_BYTES_PER_RANGE: u64 = 256 << 10;
/// A batch is large enough to make a join cheap, and small enough to stay in the core's cache until it is handed over.
pub const BATCH_ROWS: usize = 1024;

/// Scans that may run in any order.
pub struct Scans<'a> {
    database: &'a Database,
    next_feed: FeedOrder,
    ranges: Vec<Box<dyn FnOnce() -> Result<()> + Send + 'a>>,
}

impl<'a> Scans<'a> {
    pub fn new(database: &'a Database, first_feed: FeedOrder) -> Self {
        Self { database, next_feed: first_feed, ranges: Vec::new() }
    }

    /// The cut depends on the file alone, never on the number of threads or on the columns that are read.
    pub fn add<T: Table>(
        &mut self,
        query: Option<Query<'a, T>>,
        work: impl Fn(RowidRange<'_, T>) -> Result<()> + Send + Sync + 'a,
    ) {
        let Some(query) = query else { return };
        let rowids = query.relation.rowids.clone().unwrap_or(0..=0);
        let first = *rowids.start();
        let span = rowids.end().saturating_sub(first).max(0) as u64;
        let rowids_per_range = FIELDS_PER_RANGE / T::DECLARATION.columns.len() as u64;
        let count = span.div_ceil(rowids_per_range).min(self.database.bytes() / LEAST_BYTES_PER_RANGE).max(1);
        let is_slice = query.relation.is_slice;
        let edge = |number: u64| match number {
            0 => first.checked_sub(1).filter(|_| is_slice),
            _ if number == count => is_slice.then_some(*rowids.end()),
            _ => Some(first.saturating_add_unsigned(span / count * number)),
        };

        let shared = Arc::new((query, work));
        for number in 0..count {
            let shared = shared.clone();
            let database = self.database;
            let feed_order = self.next_feed;
            let (after, last) = (edge(number), edge(number + 1));
            let begins_with = (is_slice && number == 0).then_some(first);
            self.next_feed.0 += 1;
            self.ranges.push(Box::new(move || {
                let (query, work) = &*shared;
                work(RowidRange { feed_order, database, query, after, last, begins_with })
            }));
        }
    }

    /// Reports `share` of progress in all, and returns the feed order with which later scans can go on.
    pub fn run(self, progress: &(dyn Fn(f64) + Sync), share: f64) -> Result<FeedOrder> {
        let count = self.ranges.len();
        if count == 0 {
            progress(share);
        }
        self.ranges
            .into_iter()
            .par_bridge()
            .try_for_each(|scan| scan().map(|()| progress(share / count as f64)))?;
        Ok(self.next_feed)
    }
}

pub struct RowidRange<'a, T> {
    pub feed_order: FeedOrder,
    database: &'a Database,
    query: &'a Query<'a, T>,
    /// The rowids are those above `after`, up to `last`.
    after: Option<i64>,
    last: Option<i64>,
    /// The range's first rowid, where that is known.
    begins_with: Option<i64>,
}

impl<T: Table> RowidRange<'_, T> {
    /// The rowid after which the range begins, unless it is the table's first range.
    pub fn rowid_before(&self) -> Option<u64> {
        self.after.map(|rowid| rowid as u64)
    }

    /// Passes `complete` what `decode` makes of the rows, a batch at a time.
    #[inline]
    pub fn scan_in_batches<R>(
        &self,
        mut decode: impl FnMut(u64, Fields<'_, T>) -> Result<Option<R>>,
        mut complete: impl FnMut(&[R]) -> Result<()>,
    ) -> Result<()> {
        let mut batch = Vec::new();
        self.scan(|rowid, row| {
            batch.extend(decode(rowid, row)?);
            if batch.len() == BATCH_ROWS {
                complete(&batch)?;
                batch.clear();
            }
            Ok(())
        })?;
        complete(&batch)
    }

    /// Calls `visit` with each row's fields and a number that no other row of the table has.
    #[inline]
    pub fn scan(&self, mut visit: impl FnMut(u64, Fields<'_, T>) -> Result<()>) -> Result<()> {
        let above = |rowid: Option<i64>| rowid.map(|rowid| format!("rowid > {rowid}"));
        // Unless a condition hides rows, the first row past the range ends the scan and is checked below.
        let sees_every_row = self.query.conditions.is_empty();
        let upper_bound = self.last.filter(|_| !sees_every_row).map(|last| format!("rowid <= {last}"));
        let source = self.query.source(above(self.after).into_iter().chain(upper_bound));
        let (columns, places) = self.query.columns();
        let mut previous = self.after;
        let mut started_at = None;
        let mut stopped_at = None;
        self.database.scan(&columns.join(", "), &source, &mut |values| {
            let rowid = values.integer(0).unwrap_or_else(|| previous.unwrap_or(0) + 1);
            ensure!(previous < Some(rowid), out_of_order());
            previous = Some(rowid);
            started_at.get_or_insert(rowid);
            if self.last.is_some_and(|last| rowid > last) {
                stopped_at = Some(rowid);
                return Ok(ControlFlow::Break(()));
            }
            visit(rowid as u64, Fields::new(values, &places)).map(ControlFlow::Continue)
        })?;

        // In a damaged tree, a search could land elsewhere and skip or repeat rows unseen.
        if self.begins_with.is_some() && sees_every_row {
            ensure!(started_at == self.begins_with, out_of_order());
        }
        if self.last.is_some() && sees_every_row {
            let mut next_starts_at = None;
            self.database.scan("rowid", &self.query.source(above(self.last)), &mut |values| {
                next_starts_at = values.integer(0);
                Ok(ControlFlow::Break(()))
            })?;
            ensure!(stopped_at == next_starts_at, out_of_order());
        }
        Ok(())
    }
}
