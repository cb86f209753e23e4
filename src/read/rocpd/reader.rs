//! Scans one process's tables and hands the rows over, the GPU's work first.

use std::sync::Arc;

use anyhow::Result;

use super::batch::{Batch, Joiner};
use super::copies::StreamAgents;
use super::decode::Decoder;
use super::event_tables::{self, EventTables};
use super::layout::Layout;
use super::lookups::Lookups;
use super::missing_rows::ConsecutiveIds;
use super::rows;
use super::samples::{self, SampledSpan};
use super::tables::{Allocations, Copies, GraphLaunches, HipEvents, Kernels, Regions, Samples, Timed};
use super::time_span;
use crate::model::{Anomaly, Extent, Interval, Inventory, MemoryLevel, Row};
use crate::read::capture::Capture;
use crate::read::source::{
    GpuReader, GpuReceivers, HostReader, HostReceivers, ReadContext, RowChoice, RowRequest, StoredRows,
};
use crate::read::sqlite::{Database, Fields, Query, RowidRange, Scans, Table};
use crate::support::spill::{FeedOrder, IndexBuilder, IndexFeed};

/// These are the shares of the time of reading a process, apart from its event tables.
const KERNELS_SHARE: f64 = 0.25;
const OTHER_GPU_WORK_SHARE: f64 = 0.05;
const REGIONS_SHARE: f64 = 0.35;
const SAMPLES_SHARE: f64 = 0.05;

impl StoredRows for Layout {
    fn open<'a>(
        &'a self,
        capture: &'a Capture,
        wanted: RowRequest,
        context: ReadContext<'a>,
    ) -> Result<Box<dyn GpuReader<'a> + 'a>> {
        self.unread.iter().for_each(|(anomaly, rows)| context.anomalies.add(*anomaly, *rows));
        let database = capture.database()?;
        let lookups = Lookups::read(database, self, wanted, context)?;
        let event_tables = EventTables::read(database, self, &lookups, wanted, context)?;
        let tables = Tables {
            database,
            layout: self,
            lookups,
            event_tables,
            wanted,
            context,
            is_salvaged: capture.is_salvaged,
        };
        Ok(Box::new(tables))
    }
}

struct Tables<'a> {
    database: &'a Database,
    layout: &'a Layout,
    lookups: Lookups,
    event_tables: EventTables,
    wanted: RowRequest,
    context: ReadContext<'a>,
    is_salvaged: bool,
}

/// What is left once the GPU's tables are read.
struct HostTables<'a> {
    tables: Tables<'a>,
    sampled_spans: IndexBuilder<SampledSpan>,
    next_feed: FeedOrder,
}

impl<'a> GpuReader<'a> for Tables<'a> {
    fn inventory(&self) -> Arc<Inventory> {
        self.lookups.inventory.clone()
    }

    fn read(self: Box<Self>, receivers: &GpuReceivers<'_>) -> Result<Box<dyn HostReader + 'a>> {
        let sampled_spans = IndexBuilder::new(self.context.store);
        let stream_agents = StreamAgents::default();
        let mut scans = Scans::new(self.database, FeedOrder(0));
        let kernels = self.chosen(self.wanted.kernels, Kernels::Symbol, &self.lookups.chosen_symbols)?;
        let kernels = kernels.map(|query| query.with(Kernels::RangeText, self.wanted.kernel_range_texts));
        scans.add(kernels, |rowids| self.scan_kernels(&rowids, &sampled_spans, &stream_agents, receivers));
        let next_feed = scans.run(self.context.progress, KERNELS_SHARE)?;

        let mut scans = Scans::new(self.database, next_feed);
        scans.add(self.unless_skipped(), |rowids: RowidRange<'_, Copies>| {
            let mut receiver = receivers(rowids.feed_order);
            self.joiner().scan(&rowids, &mut self.decoder(), rows::copy, |batch, decoder| {
                batch.rows.iter_mut().try_for_each(|row| stream_agents.place(&mut row.what, decoder))?;
                self.add_readings(batch)?;
                receiver.copies(&batch.rows)
            })?;
            receiver.finish()
        });
        scans.add(self.unless_skipped(), |rowids: RowidRange<'_, Allocations>| {
            let mut receiver = receivers(rowids.feed_order);
            self.joiner().scan(&rowids, &mut self.decoder(), rows::allocation, |batch, decoder| {
                for (row, event) in batch.rows.iter_mut().zip(&batch.events) {
                    // rocprofiler-systems skips records without an agent, and only frees of scratch memory have one.
                    let is_of_rocprofiler_systems =
                        decoder.category_info(event.category)?.is_of_rocprofiler_systems;
                    row.what.may_lack_free =
                        is_of_rocprofiler_systems && row.what.level != MemoryLevel::Scratch;
                }
                self.add_readings(batch)?;
                receiver.allocations(&batch.rows)
            })?;
            receiver.finish()
        });
        scans.add(self.unless_skipped(), |rowids: RowidRange<'_, GraphLaunches>| {
            let mut receiver = receivers(rowids.feed_order);
            self.joiner().scan(&rowids, &mut self.decoder(), rows::graph_launch, |batch, _| {
                self.add_readings(batch)?;
                receiver.graph_launches(&batch.rows)
            })?;
            receiver.finish()
        });
        scans.add(self.unless_skipped(), |rowids: RowidRange<'_, HipEvents>| {
            let mut receiver = receivers(rowids.feed_order);
            self.joiner().scan(&rowids, &mut self.decoder(), rows::hip_event, |batch, _| {
                self.add_readings(batch)?;
                receiver.hip_events(&batch.rows)
            })?;
            receiver.finish()
        });
        let next_feed = scans.run(self.context.progress, OTHER_GPU_WORK_SHARE)?;
        Ok(Box::new(HostTables { tables: *self, sampled_spans, next_feed }))
    }
}

impl HostReader for HostTables<'_> {
    fn read(self: Box<Self>, receivers: &HostReceivers<'_>) -> Result<()> {
        let Self { tables, sampled_spans, next_feed } = *self;
        let mut scans = Scans::new(tables.database, next_feed);
        scans.add(
            tables.chosen(tables.wanted.regions, Regions::Name, &tables.lookups.chosen_strings)?,
            |rowids| {
                let mut receiver = receivers(rowids.feed_order);
                let mut sampled_spans = sampled_spans.feed(rowids.feed_order);
                tables.joiner().scan(&rowids, &mut tables.decoder(), rows::region, |batch, decoder| {
                    batch.name_regions(&tables.event_tables, decoder)?;
                    tables.add_readings(batch)?;
                    tables.find_sampled_spans(batch, &mut sampled_spans, |_, _| SampledSpan::Region)?;
                    receiver.regions(&batch.rows)
                })?;
                sampled_spans.finish()?;
                receiver.finish()
            },
        );
        let next_feed = scans.run(tables.context.progress, REGIONS_SHARE)?;

        let sampled_spans = sampled_spans.build()?;
        let mut scans = Scans::new(tables.database, next_feed);
        scans.add(tables.unless_skipped(), |rowids: RowidRange<'_, Samples>| {
            let mut receiver = receivers(rowids.feed_order);
            tables.joiner().scan(&rowids, &mut tables.decoder(), samples::sample, |batch, decoder| {
                let (instants, samples) =
                    samples::classify(batch, &tables.event_tables, &sampled_spans, decoder)?;
                receiver.regions(&instants.rows)?;
                receiver.samples(&samples)
            })?;
            receiver.finish()
        });
        scans.run(tables.context.progress, SAMPLES_SHARE)?;
        tables.account()
    }
}

impl Tables<'_> {
    fn decoder(&self) -> Decoder<'_> {
        Decoder::new(&self.lookups, self.context)
    }

    fn joiner(&self) -> Joiner<'_> {
        Joiner {
            event_tables: &self.event_tables,
            has_events: self.wanted.links_and_texts,
            gives_source_ids: self.wanted.source_ids,
            is_salvaged: self.is_salvaged,
        }
    }

    /// Queries a table other than those of kernels and regions, if its rows are wanted.
    fn unless_skipped<T: Table>(&self) -> Option<Query<'_, T>> {
        self.layout
            .query()
            .filter(|_| self.wanted.other_rows)
            .map(|query| query.with_details(self.wanted.details))
    }

    /// `ids` are the values of the column `name` that stand for a chosen name.
    fn chosen<T: Timed>(&self, choice: RowChoice, name: T, ids: &[i64]) -> Result<Option<Query<'_, T>>> {
        let Some(relation) = self.layout.relations.get(T::DECLARATION.name) else { return Ok(None) };
        let query = relation.query().with_details(self.wanted.details);
        Ok(match choice {
            RowChoice::Nothing => None,
            RowChoice::Named(_) if !self.layout.is_views => (!ids.is_empty()).then(|| query.among(name, ids)),
            // In a salvaged file, the first and the last row may be ones that are left out.
            RowChoice::Outermost if relation.has_rowids() && !self.is_salvaged => {
                Some(query.matching(Some(time_span::condition::<T>(self.database, relation.query())?)))
            }
            _ => Some(query),
        })
    }

    fn scan_kernels(
        &self,
        rowids: &RowidRange<'_, Kernels>,
        sampled_spans: &IndexBuilder<SampledSpan>,
        stream_agents: &StreamAgents,
        receivers: &GpuReceivers<'_>,
    ) -> Result<()> {
        let mut receiver = receivers(rowids.feed_order);
        let mut sampled_spans = sampled_spans.feed(rowids.feed_order);
        let decode = |rowid, row: Fields<'_, Kernels>, decoder: &mut Decoder<'_>| {
            let mut decoded = rows::kernel(rowid, row, decoder)?;
            if self.wanted.source_ids && !self.layout.is_views {
                decoded.row.extras.get_or_insert_default().source_ids.symbol_id =
                    row.unsigned(Kernels::Symbol);
            }
            Ok(decoded)
        };
        self.joiner().scan(rowids, &mut self.decoder(), decode, |batch, decoder| {
            if self.wanted.kernel_range_texts {
                let positions: Vec<_> = (0..batch.rows.len()).collect();
                batch.resolve_texts(&positions, decoder, |row, text| row.what.range_text = Some(text))?;
                // rocprofiler-systems records the kernel's name in place of a range's.
                for kernel in batch.rows.iter_mut().map(|row| &mut row.what) {
                    if let Some(text) = &kernel.range_text
                        && (text.is_empty() || **text == decoder.names.text(kernel.symbol.display_name)?)
                    {
                        kernel.range_text = None;
                    }
                }
            }
            stream_agents.learn(&batch.rows);
            self.add_readings(batch)?;
            let sampled_span = |row: &Row<crate::model::Kernel>, ticks| SampledSpan::Kernel {
                agent: row.what.placement.agent,
                times: row.times(),
                ticks,
            };
            self.find_sampled_spans(batch, &mut sampled_spans, sampled_span)?;
            receiver.kernels(&batch.rows)
        })?;
        sampled_spans.finish()?;
        receiver.finish()
    }

    /// Gives each row the counters of its event.
    fn add_readings<W>(&self, batch: &mut Batch<W>) -> Result<()> {
        event_tables::join_values(
            &self.event_tables.values,
            batch.event_ids.iter().copied(),
            |position, values| {
                self.event_tables.count_as_used(event_tables::usable_count(values));
                batch.rows[position].extras.get_or_insert_default().readings =
                    event_tables::combined(values, &self.lookups);
            },
        )
    }

    /// Notes the rows whose events have samples too.
    fn find_sampled_spans<W>(
        &self,
        batch: &Batch<W>,
        sampled_spans: &mut IndexFeed<'_, SampledSpan>,
        sampled_span: impl Fn(&Row<W>, Extent) -> SampledSpan,
    ) -> Result<()> {
        let mut times = std::collections::BTreeMap::<usize, Extent>::new();
        self.event_tables.samples.join(batch.event_ids.iter().copied(), |position, sample| {
            let extent = times.entry(position).or_default();
            if sample.time != 0 {
                extent.cover(Interval::at(sample.time));
            }
        })?;
        for (position, times) in times {
            sampled_spans
                .push(batch.event_ids[position].unwrap_or(0), &sampled_span(&batch.rows[position], times))?;
        }
        Ok(())
    }

    /// Counts what shows only once every table has been read.
    fn account(&self) -> Result<()> {
        let anomalies = self.context.anomalies;
        if !self.wanted.is_whole() {
            return Ok(());
        }
        // In shared tables, values that this process has no use for may belong to another.
        if !self.layout.is_shared {
            anomalies.add(Anomaly::UnusedCounterValue, self.event_tables.unused_values());
        }
        if self.layout.counts_missing_rows {
            if self.layout.is_shared {
                self.add_references_of_all(Regions::EventId)?;
                self.add_references_of_all(Kernels::EventId)?;
                self.add_references_of_all(Copies::EventId)?;
                self.add_references_of_all(Allocations::EventId)?;
                self.add_references_of_all(GraphLaunches::EventId)?;
                self.add_references_of_all(HipEvents::EventId)?;
                self.add_references_of_all(Samples::EventId)?;
            }
            anomalies.add(Anomaly::EventWithoutRow, self.event_tables.missing_rows.events_without_row());
            anomalies.add(Anomaly::MissingDetail, self.event_tables.missing_rows.missing_details());
        }
        Ok(())
    }

    /// Notes the events that a table refers to, in the rows of all processes.
    fn add_references_of_all<T: Table>(&self, event_id: T) -> Result<()> {
        let Some(query) = self.layout.query() else { return Ok(()) };
        let mut ids = ConsecutiveIds::default();
        query.unfiltered().only(&[event_id]).for_each(self.database, |row| {
            row.unsigned(event_id).into_iter().for_each(|id| ids.add(id));
            Ok(())
        })?;
        self.event_tables.missing_rows.add_references(ids);
        Ok(())
    }
}
