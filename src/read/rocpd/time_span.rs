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

/// A condition that only those rows meet. The table must have rowids.
pub fn condition<T: Timed>(database: &Database, query: Query<'_, T>) -> Result<String> {
    let of_table = Mutex::new(Outermost::default());
    let mut scans = Scans::new(database, FeedOrder(0));
    scans.add(Some(query.only(&[T::START, T::END])), |part| {
        let mut of_part = Outermost::default();
        part.scan(|rowid, row| {
            let start = row.time(T::START);
            if start != 0 {
                of_part.first = of_part.first.max(Some(Reverse((start, rowid))));
                of_part.last = of_part.last.max(Some((start.max(row.time(T::END)), rowid)));
            }
            Ok(())
        })?;
        let mut of_table = of_table.lock();
        of_table.first = of_table.first.max(of_part.first);
        of_table.last = of_table.last.max(of_part.last);
        Ok(())
    });
    scans.run(&|_| {}, 0.0)?;

    let Outermost { first, last } = of_table.into_inner();
    let rows = first.map(|Reverse(first)| first).into_iter().chain(last);
    let rowids: Vec<_> = rows.map(|(_, rowid)| (rowid as i64).to_string()).collect();
    Ok(format!("rowid IN ({})", rowids.join(", ")))
}
