//! A plain way to read, for callers that want only some kernels and regions, in any order and on any thread.

use std::sync::Arc;

use anyhow::Result;

use super::open_process::OpenProcess;
use super::source::{GpuReceiver, HostReceiver, ReadContext, RowRequest};
use crate::model::{
    Allocation, Anomalies, GraphLaunch, HipEvent, Inventory, Kernel, MemoryCopy, Names, Region, Row, Sample,
};

#[derive(Clone, Copy)]
pub struct RowVisitor<'a> {
    pub kernel: &'a (dyn Fn(&Row<Kernel>) -> Result<()> + Sync),
    pub region: &'a (dyn Fn(&Row<Region>) -> Result<()> + Sync),
}

impl RowVisitor<'_> {
    /// A source may give more rows than were asked for.
    pub fn read(self, source: OpenProcess<'_>, wanted: RowRequest, names: &Names) -> Result<Arc<Inventory>> {
        // Anomalies are counted when the process is converted.
        let anomalies = Anomalies::default();
        let context = ReadContext { names, anomalies: &anomalies, store: source.store, progress: &|_| {} };
        let gpu_reader = source.open(wanted, context)?;
        let inventory = gpu_reader.inventory();
        gpu_reader.read(&|_| Box::new(self))?.read(&|_| Box::new(self))?;
        Ok(inventory)
    }
}

impl GpuReceiver for RowVisitor<'_> {
    fn kernels(&mut self, rows: &[Row<Kernel>]) -> Result<()> {
        rows.iter().try_for_each(self.kernel)
    }

    fn copies(&mut self, _: &[Row<MemoryCopy>]) -> Result<()> {
        Ok(())
    }

    fn allocations(&mut self, _: &[Row<Allocation>]) -> Result<()> {
        Ok(())
    }

    fn graph_launches(&mut self, _: &[Row<GraphLaunch>]) -> Result<()> {
        Ok(())
    }

    fn hip_events(&mut self, _: &[Row<HipEvent>]) -> Result<()> {
        Ok(())
    }

    fn finish(self: Box<Self>) -> Result<()> {
        Ok(())
    }
}

impl HostReceiver for RowVisitor<'_> {
    fn regions(&mut self, rows: &[Row<Region>]) -> Result<()> {
        rows.iter().try_for_each(self.region)
    }

    fn samples(&mut self, _: &[Row<Sample>]) -> Result<()> {
        Ok(())
    }

    fn finish(self: Box<Self>) -> Result<()> {
        Ok(())
    }
}
