//! Finds the rows with which a table's time begins and ends, without decoding the others.

use std::cmp::Reverse;

use anyhow::Result;
use parking_lot::Mutex;

use super::tables::Timed;
use crate::read::sqlite::{Database, Query, Scans};
use crate::support::spill::FeedOrder;

/// The earliest start and the latest end so far, each with its rowid.
#[derive(Default)]
struct Outermost {
    first: Option<Reverse<(u64, u64)>>,
    last: Option<(u64, u64)>,
}

/// Returns an SQL condition that only the earliest and the latest row meet. The table must have rowids.
pub fn condition<T: Timed>(database: &Database, query: Query<'_, T>) -> Result<String> {
    let in_table = Mutex::new(Outermost::default());
    let mut scans = Scans::new(database, FeedOrder(0));
    scans.add(Some(query.only(&[T::START, T::END])), |rowids| {
        let mut in_range = Outermost::default();
        rowids.scan(|rowid, row| {
            let start = row.time(T::START);
            if start != 0 {
                in_range.first = in_range.first.max(Some(Reverse((start, rowid))));
                in_range.last = in_range.last.max(Some((start.max(row.time(T::END)), rowid)));
            }
            Ok(())
        })?;
        let mut in_table = in_table.lock();
        in_table.first = in_table.first.max(in_range.first);
        in_table.last = in_table.last.max(in_range.last);
        Ok(())
    });
    scans.run(&|_| {}, 0.0)?;

    let Outermost { first, last } = in_table.into_inner();
    let rows = first.map(|Reverse(first)| first).into_iter().chain(last);
    let rowids: Vec<_> = rows.map(|(_, rowid)| (rowid as i64).to_string()).collect();
    Ok(format!("rowid IN ({})", rowids.join(", ")))
}
