//! Scans one process's tables, each once, and hands the rows over in batches.

use std::sync::Arc;

use anyhow::Result;

use super::decode::Decoder;
use super::events::{self, Facts, Unindexed};
use super::samples::{self, Sharer};
use super::scan::Scanned;
use super::sqlite::{Database, Fields};
use super::{Layout, Lookups, Part, rows};
use crate::spill::{Index, IndexBuilder, Store};
use crate::timeline::{Anomalies, Anomaly, Event, Kernel, Names, Row, Rows};

/// Enough to make a join cheap, and few enough to stay in the core's cache until they are filed.
const BATCH_ROWS: usize = 1024;

/// The parts of one phase may run in any order, but the phases must run in this one.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Phase {
    /// Yields no rows.
    Events,
    GpuWork,
    Regions,
    Samples,
}

pub struct Reader<'a> {
    database: &'a Database,
    layout: &'a Layout,
    lookups: &'a Lookups,
    names: &'a Names,
    anomalies: &'a Anomalies,
    with_arguments: bool,
    next_turn: u64,

    unindexed: Unindexed,
    facts: Facts,
    unindexed_sharers: IndexBuilder<Sharer>,
    /// By event id. Only kept if there are samples.
    sharers: Index<Sharer>,
}

type Sink<'s> = &'s mut dyn FnMut(Rows<'_>) -> Result<()>;

impl<'a> Reader<'a> {
    pub fn new(
        database: &'a Database,
        layout: &'a Layout,
        lookups: &'a Lookups,
        names: &'a Names,
        anomalies: &'a Anomalies,
        store: &Arc<Store>,
        with_arguments: bool,
    ) -> Self {
        Self {
            database,
            layout,
            lookups,
            names,
            anomalies,
            with_arguments,
            next_turn: 0,
            unindexed: Unindexed::new(store),
            facts: Facts::default(),
            unindexed_sharers: IndexBuilder::new(store),
            sharers: Index::default(),
        }
    }

    pub fn begin(&mut self, phase: Phase) -> Result<Vec<Part<'a>>> {
        use Scanned::*;
        let tables: &[Scanned] = match phase {
            Phase::Events if self.with_arguments => &[Events, CounterValues, Arguments],
            Phase::Events => &[Events, CounterValues],
            Phase::GpuWork => {
                self.facts = self.unindexed.index()?;
                &[Kernels, Copies, Allocations, GraphLaunches, HipEvents]
            }
            Phase::Regions => &[Regions],
            Phase::Samples => {
                self.sharers = self.unindexed_sharers.build()?;
                &[Samples]
            }
        };
        let (layout, bytes) = (self.layout, self.database.bytes());
        let present = tables.iter().filter_map(|scanned| Some((*scanned, layout.get(scanned.table())?)));
        Ok(present
            .flat_map(|(scanned, relation)| Part::split(scanned, relation, bytes, &mut self.next_turn))
            .collect())
    }

    pub fn scan(&self, part: &Part<'_>, sink: Sink<'_>) -> Result<()> {
        let decoder = &mut Decoder::new(self.lookups, self.names, self.anomalies);
        match part.scanned {
            Scanned::Events => self.unindexed.scan_events(self.database, part, decoder),
            Scanned::CounterValues => self.unindexed.scan_counter_values(self.database, part, decoder),
            Scanned::Arguments => self.unindexed.scan_arguments(self.database, part, decoder),
            Scanned::Regions => self.scan_spans(
                part,
                decoder,
                rows::region,
                |_| Some(Sharer::Region),
                |rows| sink(Rows::Regions(rows)),
            ),
            Scanned::Kernels => {
                let sharer = |kernel: &Kernel| Some(Sharer::Kernel(kernel.placement.agent));
                self.scan_spans(part, decoder, rows::kernel, sharer, |rows| sink(Rows::Kernels(rows)))
            }
            Scanned::Copies => {
                self.scan_spans(part, decoder, rows::copy, |_| None, |rows| sink(Rows::Copies(rows)))
            }
            Scanned::Allocations => self.scan_spans(
                part,
                decoder,
                rows::allocation,
                |_| None,
                |rows| sink(Rows::Allocations(rows)),
            ),
            Scanned::GraphLaunches => self.scan_spans(
                part,
                decoder,
                rows::graph_launch,
                |_| None,
                |rows| sink(Rows::GraphLaunches(rows)),
            ),
            Scanned::HipEvents => {
                self.scan_spans(part, decoder, rows::hip_event, |_| None, |rows| sink(Rows::HipEvents(rows)))
            }
            Scanned::Samples => self.scan_samples(part, decoder, sink),
        }
    }

    /// Frees the indexes.
    pub fn finish(self) {
        // Values that this process has no use for may be another's.
        if !self.layout.is_shared {
            self.anomalies.add(Anomaly::UnusedCounterValue, self.facts.unused_values());
        }
    }

    fn scan_spans<T>(
        &self,
        part: &Part<'_>,
        decoder: &mut Decoder<'_>,
        decode: impl Fn(&mut Fields<'_>, &mut Decoder<'_>) -> Result<T>,
        as_sharer: impl Fn(&T) -> Option<Sharer>,
        mut sink: impl FnMut(&[Row<T>]) -> Result<()>,
    ) -> Result<()> {
        let has_samples = self.layout.get(&samples::SAMPLES).is_some();
        let mut sharers = self.unindexed_sharers.feed(part.turn);
        let decode_row = |id, mut fields: Fields<'_>, decoder: &mut Decoder<'_>| {
            let (start, end) = (rows::time(&mut fields), rows::time(&mut fields));
            let (thread, event_id) = (decoder.thread(&mut fields), fields.unsigned());
            let event =
                if self.layout.is_views { events::event(&mut fields, decoder)? } else { Event::default() };
            Ok((Row { id, start, end, thread, event, what: decode(&mut fields, decoder)? }, event_id))
        };
        self.scan_batches(part, decoder, decode_row, |rows, event_ids, _| {
            self.facts.join_values(rows, event_ids, &self.lookups.definitions.counters)?;
            for (row, event_id) in rows.iter().zip(event_ids).filter(|_| has_samples) {
                if let Some((event_id, sharer)) = event_id.zip(as_sharer(&row.what)) {
                    sharers.push(event_id, &sharer)?;
                }
            }
            sink(rows)
        })?;
        sharers.finish()
    }

    fn scan_samples(&self, part: &Part<'_>, decoder: &mut Decoder<'_>, sink: Sink<'_>) -> Result<()> {
        let decode_row =
            |_, fields: Fields<'_>, decoder: &mut Decoder<'_>| samples::sample(fields, decoder, self.names);
        self.scan_batches(part, decoder, decode_row, |rows, event_ids, decoder| {
            samples::classify(rows, event_ids, &self.facts, &self.sharers, decoder)?;
            sink(Rows::Samples(rows))
        })
    }

    /// `decode` gives a row and its event id; `complete` gets batches of both, with the events joined.
    fn scan_batches<T>(
        &self,
        part: &Part<'_>,
        decoder: &mut Decoder<'_>,
        decode: impl Fn(u64, Fields<'_>, &mut Decoder<'_>) -> Result<(Row<T>, Option<u64>)>,
        mut complete: impl FnMut(&mut [Row<T>], &[Option<u64>], &Decoder<'_>) -> Result<()>,
    ) -> Result<()> {
        let (mut rows, mut event_ids) = (Vec::new(), Vec::new());
        let mut flush = |rows: &mut Vec<Row<T>>, event_ids: &mut Vec<Option<u64>>, decoder: &Decoder<'_>| {
            self.facts.join_events(rows, event_ids, decoder)?;
            complete(rows, event_ids, decoder)?;
            rows.clear();
            event_ids.clear();
            Ok(())
        };
        part.scan(self.database, |id, fields| {
            let (row, event_id) = decode(id, fields, decoder)?;
            rows.push(row);
            event_ids.push(event_id);
            if rows.len() == BATCH_ROWS { flush(&mut rows, &mut event_ids, decoder) } else { Ok(()) }
        })?;
        flush(&mut rows, &mut event_ids, decoder)
    }
}
