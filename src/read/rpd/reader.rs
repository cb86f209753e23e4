//! Scans one process's rows, and hands them over.

use std::sync::Arc;

use anyhow::Result;

use super::agents::Agents;
use super::calls;
use super::counters::Counters;
use super::launches::Launchers;
use super::layout::Layout;
use super::lookups::Lookups;
use super::monitor::Gauges;
use super::ops::OpReader;
use crate::model::{Anomaly, Inventory};
use crate::read::capture::Capture;
use crate::read::source::{
    GpuReader, GpuReceivers, HostReader, HostReceivers, ReadContext, RowChoice, RowRequest, StoredRows,
};
use crate::read::sqlite::Scans;
use crate::support::spill::FeedOrder;

/// These are the shares of the time of reading a process.
const COUNTERS_SHARE: f64 = 0.05;
const LAUNCHERS_SHARE: f64 = 0.25;
const OPS_SHARE: f64 = 0.3;
const HOST_SHARE: f64 = 0.4;

impl StoredRows for Layout {
    fn open<'a>(
        &'a self,
        capture: &'a Capture,
        wanted: RowRequest,
        context: ReadContext<'a>,
    ) -> Result<Box<dyn GpuReader<'a> + 'a>> {
        context.anomalies.add(Anomaly::MissingRow, self.missing_rows);
        let lookups = Lookups::read(capture, self, wanted, context)?;
        let mut inventory = Inventory { lacks_range_texts: true, ..Inventory::default() };
        let agents = Agents::new(&lookups, &mut inventory)?;
        let counters = Counters::read(&lookups, &mut inventory, COUNTERS_SHARE)?;
        let gauges = Gauges::find(&lookups, &mut inventory)?;
        Ok(Box::new(GpuTables { lookups, inventory: Arc::new(inventory), agents, counters, gauges }))
    }
}

struct GpuTables<'a> {
    lookups: Lookups<'a>,
    inventory: Arc<Inventory>,
    agents: Agents,
    counters: Counters,
    gauges: Gauges,
}

/// What is left once the ops are read.
struct HostTables<'a> {
    lookups: Lookups<'a>,
    gauges: Gauges,
    next_feed: FeedOrder,
}

impl<'a> GpuReader<'a> for GpuTables<'a> {
    fn inventory(&self) -> Arc<Inventory> {
        self.inventory.clone()
    }

    fn read(self: Box<Self>, receivers: &GpuReceivers<'_>) -> Result<Box<dyn HostReader + 'a>> {
        let Self { lookups, inventory, agents, counters, gauges } = *self;
        let Lookups { database, layout, wanted, context, .. } = lookups;
        if matches!(wanted.kernels, RowChoice::Nothing) && !wanted.other_rows {
            (context.progress)(LAUNCHERS_SHARE + OPS_SHARE);
            return Ok(Box::new(HostTables { lookups, gauges, next_feed: FeedOrder(0) }));
        }

        let launchers = Launchers::read(&lookups, LAUNCHERS_SHARE)?;
        let reader = OpReader {
            lookups: &lookups,
            inventory: &inventory,
            agents: &agents,
            launchers: &launchers,
            counters: &counters,
        };
        let mut scans = Scans::new(database, FeedOrder(0));
        for query in layout.queries() {
            scans.add(Some(query), |rowids| {
                let mut receiver = receivers(rowids.feed_order);
                reader.scan(&rowids, &mut *receiver)?;
                receiver.finish()
            });
        }
        let next_feed = scans.run(context.progress, OPS_SHARE)?;
        if layout.is_first_of_session {
            context.anomalies.add(Anomaly::UnusedCounterValue, counters.unused_values());
        }
        Ok(Box::new(HostTables { lookups, gauges, next_feed }))
    }
}

impl HostReader for HostTables<'_> {
    fn read(self: Box<Self>, receivers: &HostReceivers<'_>) -> Result<()> {
        let Lookups { database, layout, wanted, context, .. } = self.lookups;
        let mut scans = Scans::new(database, self.next_feed);
        // Ranges have the higher ids. They come first, so that a range encloses a call with the same times.
        for query in layout.queries().rev().filter(|_| !matches!(wanted.regions, RowChoice::Nothing)) {
            scans.add(Some(query), |rowids| {
                let mut receiver = receivers(rowids.feed_order);
                calls::scan(&rowids, &self.lookups, &mut *receiver)?;
                receiver.finish()
            });
        }
        for query in layout.queries().filter(|_| wanted.other_rows) {
            scans.add(Some(query), |rowids| {
                let mut receiver = receivers(rowids.feed_order);
                self.gauges.scan(&rowids, &self.lookups, &mut *receiver)?;
                receiver.finish()
            });
        }
        scans.run(context.progress, HOST_SHARE)?;
        Ok(())
    }
}
