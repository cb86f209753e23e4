//! Scans one process's rows, and hands them over.

use std::sync::Arc;

use anyhow::Result;

use super::calls;
use super::counters::Counters;
use super::launches::Launchers;
use super::layout::Layout;
use super::lookups::Lookups;
use super::monitor::Gauges;
use super::ops::{Agents, OpReader};
use crate::model::{Anomaly, Inventory};
use crate::read::capture::Capture;
use crate::read::source::{
    Choice, GpuReader, GpuReceivers, HostReader, HostReceivers, Rows, Wanted, Workspace,
};
use crate::read::sqlite::Scans;
use crate::support::spill::Turn;

/// How the time of reading a process divides.
const COUNTERS_SHARE: f64 = 0.05;
const LAUNCHERS_SHARE: f64 = 0.25;
const OPS_SHARE: f64 = 0.3;
const HOST_SHARE: f64 = 0.4;

impl Rows for Layout {
    fn open<'a>(
        &'a self,
        capture: &'a Capture,
        wanted: Wanted,
        workspace: Workspace<'a>,
    ) -> Result<Box<dyn GpuReader<'a> + 'a>> {
        workspace.anomalies.add(Anomaly::MissingRow, self.missing_rows);
        let lookups = Lookups::read(capture, self, wanted, workspace)?;
        let mut inventory = Inventory { lacks_range_texts: true, ..Inventory::default() };
        let agents = Agents::new(&lookups, &mut inventory);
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
    next_turn: Turn,
}

impl<'a> GpuReader<'a> for GpuTables<'a> {
    fn inventory(&self) -> Arc<Inventory> {
        self.inventory.clone()
    }

    fn read(self: Box<Self>, receivers: &GpuReceivers<'_>) -> Result<Box<dyn HostReader + 'a>> {
        let Self { lookups, inventory, agents, counters, gauges } = *self;
        let Lookups { database, layout, wanted, workspace, .. } = lookups;
        if matches!(wanted.kernels, Choice::Nothing) && !wanted.other_rows {
            (workspace.progress)(LAUNCHERS_SHARE + OPS_SHARE);
            return Ok(Box::new(HostTables { lookups, gauges, next_turn: Turn(0) }));
        }

        let launchers = Launchers::read(&lookups, LAUNCHERS_SHARE)?;
        let reader = OpReader {
            lookups: &lookups,
            inventory: &inventory,
            agents: &agents,
            launchers: &launchers,
            counters: &counters,
        };
        let mut scans = Scans::new(database, Turn(0));
        for query in layout.queries() {
            scans.add(Some(query), |part| {
                let mut receiver = receivers(part.turn);
                reader.scan(&part, &mut *receiver)?;
                receiver.finish()
            });
        }
        let next_turn = scans.run(workspace.progress, OPS_SHARE)?;
        if layout.leads_session {
            workspace.anomalies.add(Anomaly::UnusedCounterValue, counters.unused_values());
        }
        Ok(Box::new(HostTables { lookups, gauges, next_turn }))
    }
}

impl HostReader for HostTables<'_> {
    fn read(self: Box<Self>, receivers: &HostReceivers<'_>) -> Result<()> {
        let Lookups { database, layout, wanted, workspace, .. } = self.lookups;
        let mut scans = Scans::new(database, self.next_turn);
        // Ranges have the higher ids. They come first, so that one encloses a call with the same times.
        for query in layout.queries().rev().filter(|_| !matches!(wanted.regions, Choice::Nothing)) {
            scans.add(Some(query), |part| {
                let mut receiver = receivers(part.turn);
                calls::scan(&part, &self.lookups, &mut *receiver)?;
                receiver.finish()
            });
        }
        for query in layout.queries().filter(|_| wanted.other_rows) {
            scans.add(Some(query), |part| {
                let mut receiver = receivers(part.turn);
                self.gauges.scan(&part, &self.lookups, &mut *receiver)?;
                receiver.finish()
            });
        }
        scans.run(workspace.progress, HOST_SHARE)?;
        Ok(())
    }
}
