//! Checks the tables for gaps in their numbering, and against each other.
//!
//! The tracer numbers most rows without gaps and links every op, and SQLite remembers the highest id that each
//! table has had. So rows that were lost or deleted leave a trace.

use std::collections::BTreeMap;

use super::sessions::{MinMaxCount, SERIES_BITS, Sessions, is_annotation};
use super::tables::{Calls, CounterValues, Links, Monitor, Ops};
use crate::read::sqlite::Table;

/// In these tables, each series of ids counts from 1 without gaps.
const NUMBERED: [&str; 4] = [
    Ops::DECLARATION.name,
    Links::DECLARATION.name,
    CounterValues::DECLARATION.name,
    Monitor::DECLARATION.name,
];

/// The least number of rows that each table has lost, for those that have lost any.
pub fn missing_rows(sessions: &Sessions, highest_ids: &BTreeMap<String, i64>) -> BTreeMap<&'static str, u64> {
    let mut missing = BTreeMap::new();
    for table in NUMBERED.into_iter().chain([Calls::DECLARATION.name]) {
        let mut by_series = BTreeMap::<i64, MinMaxCount>::new();
        for rowids in sessions.values().flat_map(|session| session.rowids_of(table)) {
            by_series.entry(rowids.lowest >> SERIES_BITS).or_default().merge(rowids);
        }
        let gaps: u64 = by_series.values().map(|rowids| gaps(table, *rowids)).sum();
        let last_id = by_series.values().next_back().map_or(0, |rowids| rowids.highest);
        let past_the_end = highest_ids.get(table).map_or(0, |highest| past_the_end(table, last_id, *highest));
        missing.insert(table, gaps + past_the_end);
    }

    let mut ops_with_only_a_link = 0;
    let mut ops_of_sessions_without_links = 0;
    for session in sessions.values() {
        let ops = session.rows::<Ops>();
        let links = session.rows::<Links>();
        ops_with_only_a_link += links.saturating_sub(ops);
        if links == 0 {
            ops_of_sessions_without_links += ops;
        }
    }
    for (table, least) in [
        (Ops::DECLARATION.name, ops_with_only_a_link),
        (Links::DECLARATION.name, ops_of_sessions_without_links),
    ] {
        missing.entry(table).and_modify(|count| *count = least.max(*count));
    }
    missing.retain(|_, count| *count > 0);
    missing
}

fn gaps(table: &str, rowids: MinMaxCount) -> u64 {
    let between = (rowids.highest.abs_diff(rowids.lowest) + 1).saturating_sub(rowids.count);
    let before = (rowids.lowest as u64 & ((1 << SERIES_BITS) - 1)).saturating_sub(1);
    if NUMBERED.contains(&table) {
        before + between
    } else if is_annotation(rowids.lowest) {
        between
    } else {
        // The runtime numbers its calls itself, also those that are not recorded.
        0
    }
}

fn past_the_end(table: &str, last_id: i64, highest_id: i64) -> u64 {
    if highest_id <= last_id {
        return 0;
    }
    let is_one_series = last_id >> SERIES_BITS == highest_id >> SERIES_BITS;
    let has_no_gaps = NUMBERED.contains(&table) || is_annotation(highest_id);
    if is_one_series && has_no_gaps { highest_id.abs_diff(last_id) } else { 1 }
}
