//! Cuts a table into ranges of rowids that connections can scan side by side.

use std::ops::ControlFlow;

use anyhow::{Result, ensure};

use super::layout::Relation;
use super::sqlite::{Database, Fields, damaged};
use super::table::Table;
use super::{events, rows, samples};
use crate::spill::Turn;

/// A few milliseconds of work: enough to hide the set-up, and little enough to share out evenly.
const FIELDS_PER_PART: u64 = 160_000;
/// Rowids may be sparse, so the size of the file bounds the number of parts too.
const LEAST_BYTES_PER_PART: u64 = 256 << 10;

/// The tables that may be too large to hold.
#[derive(Clone, Copy)]
pub(super) enum Scanned {
    Events,
    CounterValues,
    Arguments,
    Regions,
    Kernels,
    Copies,
    Allocations,
    GraphLaunches,
    HipEvents,
    Samples,
}

impl Scanned {
    pub const fn table(self) -> &'static Table {
        match self {
            Self::Events => &events::EVENTS,
            Self::CounterValues => &events::COUNTER_VALUES,
            Self::Arguments => &events::ARGUMENTS,
            Self::Regions => &rows::REGIONS,
            Self::Kernels => &rows::KERNELS,
            Self::Copies => &rows::COPIES,
            Self::Allocations => &rows::ALLOCATIONS,
            Self::GraphLaunches => &rows::GRAPH_LAUNCHES,
            Self::HipEvents => &rows::HIP_EVENTS,
            Self::Samples => &samples::SAMPLES,
        }
    }
}

/// The cut depends on the file alone, never on the number of threads.
pub struct Part<'a> {
    pub turn: Turn,
    pub(super) scanned: Scanned,
    relation: &'a Relation,
    /// The rowids are those above `after`, up to `last`.
    after: Option<i64>,
    last: Option<i64>,
}

impl<'a> Part<'a> {
    /// Takes its turns from `next_turn`.
    pub(super) fn split(
        scanned: Scanned,
        relation: &'a Relation,
        file_bytes: u64,
        next_turn: &mut u64,
    ) -> Vec<Self> {
        let (first, span) = relation
            .rowids
            .as_ref()
            .map_or((0, 0), |ids| (*ids.start(), ids.end().saturating_sub(*ids.start()).max(0) as u64));
        let rowids_per_part = FIELDS_PER_PART / scanned.table().columns.len() as u64;
        let count = span.div_ceil(rowids_per_part).min(file_bytes / LEAST_BYTES_PER_PART).max(1);
        let edge = |number: u64| {
            (0 < number && number < count).then(|| first.saturating_add_unsigned(span / count * number))
        };
        let turns = *next_turn..*next_turn + count;
        *next_turn = turns.end;
        let part = |(number, turn)| Self {
            turn: Turn(turn),
            scanned,
            relation,
            after: edge(number),
            last: edge(number + 1),
        };
        (0..).zip(turns).map(part).collect()
    }

    /// Calls `visit` with each row's fields and a number that no other row of the table has.
    #[inline]
    pub(super) fn scan(
        &self,
        database: &Database,
        mut visit: impl FnMut(u64, Fields<'_>) -> Result<()>,
    ) -> Result<()> {
        const OUT_OF_ORDER: &str = "its rows are out of order";
        let above = |rowid: Option<i64>| self.relation.source(rowid.map(|rowid| format!("rowid > {rowid}")));
        let rowid_column = if self.relation.rowids.is_some() { "rowid" } else { "NULL" };
        let (mut previous, mut stopped_at) = (self.after, None);
        database.scan(
            &format!("{rowid_column}, {}", self.relation.columns),
            &above(self.after),
            |mut fields| {
                let rowid = fields.integer().unwrap_or_else(|| previous.unwrap_or(0) + 1);
                ensure!(previous < Some(rowid), damaged(OUT_OF_ORDER));
                previous = Some(rowid);
                if self.last.is_some_and(|last| rowid > last) {
                    stopped_at = Some(rowid);
                    return Ok(ControlFlow::Break(()));
                }
                visit(rowid as u64, fields).map(ControlFlow::Continue)
            },
        )?;

        // In a damaged tree, the next part's search could land elsewhere and skip or repeat rows unseen.
        if self.last.is_some() {
            let mut next_starts_at = None;
            database.scan("rowid", &above(self.last), |mut fields| {
                next_starts_at = fields.integer();
                Ok(ControlFlow::Break(()))
            })?;
            ensure!(stopped_at == next_starts_at, damaged(OUT_OF_ORDER));
        }
        Ok(())
    }
}
