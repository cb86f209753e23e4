//! What a source must offer. Its table names, category strings and dialects end here.

use std::any::Any;
use std::sync::Arc;

use anyhow::Result;

use super::capture::Capture;
use super::inputs::SharedAllowance;
use crate::api::Remark;
use crate::model::{Allocation, Anomalies, GraphLaunch, HipEvent, Inventory, Kernel, MemoryCopy, Names};
use crate::model::{Process, Region, Row, Sample};
use crate::support::spill::{FeedOrder, Store};

pub trait Source: Sync {
    /// Finds the processes, if it can without reading their rows. `None` if the file is of another format.
    fn find_processes(&self, capture: &Capture, context: &OpenContext<'_>) -> Result<Option<FileContents>>;
}

/// What is lent to a source for opening one file.
#[derive(Clone, Copy)]
pub struct OpenContext<'a> {
    /// The file as the user knows it.
    pub name: &'a str,
    /// The environment variables to look for.
    pub variables: &'a [&'a str],
    /// Whether any reading will ask for these parts of a [`RowRequest`].
    pub details: bool,
    pub arguments: bool,
    pub salvage: bool,
    /// For what is kept until the end of the run.
    pub store: &'a Arc<Store>,
    pub allowance: &'a SharedAllowance,
}

#[derive(Default)]
pub struct FileContents {
    pub processes: Vec<(Process, Box<dyn StoredRows>)>,
    pub remarks: Vec<Remark>,
    /// What `--salvage` had to do without, in sentences.
    pub losses: Vec<String>,
}

/// Where a process's rows are. It holds nothing open, since a job may have thousands.
pub trait StoredRows: Any + Send + Sync {
    fn open<'a>(
        &'a self,
        capture: &'a Capture,
        wanted: RowRequest,
        context: ReadContext<'a>,
    ) -> Result<Box<dyn GpuReader<'a> + 'a>>;
}

/// One process, ready to be read.
#[derive(Clone, Copy)]
pub struct OpenProcess<'a> {
    pub rows: &'a dyn StoredRows,
    pub capture: &'a Capture,
    pub store: &'a Arc<Store>,
    /// Takes the fraction of the work on this process that has just been done.
    pub progress: &'a (dyn Fn(f64) + Sync),
}

impl<'a> OpenProcess<'a> {
    pub fn open(self, wanted: RowRequest, context: ReadContext<'a>) -> Result<Box<dyn GpuReader<'a> + 'a>> {
        self.rows.open(self.capture, wanted, context)
    }
}

/// What will be looked at. A source may skip the rest, but need not.
#[derive(Clone, Copy)]
pub struct RowRequest {
    pub kernels: RowChoice,
    pub regions: RowChoice,
    /// All rows that are neither.
    pub other_rows: bool,
    /// Categories, correlation ids, and the texts of ranges and marks.
    pub links_and_texts: bool,
    /// What only becomes an attribute, like the size of a grid.
    pub details: bool,
    pub arguments: bool,
    /// [`Kernel::range_text`].
    pub kernel_range_texts: bool,
    /// [`SourceIds`](crate::model::SourceIds).
    pub source_ids: bool,
}

#[derive(Clone, Copy)]
pub enum RowChoice {
    Nothing,
    /// Those with such a name.
    Named(fn(&str) -> bool),
    /// The one that starts first and the one that ends last.
    Outermost,
    All,
}

impl RowChoice {
    pub fn takes(self, name: &str) -> bool {
        match self {
            Self::Nothing => false,
            Self::Named(is_chosen) => is_chosen(name),
            Self::All | Self::Outermost => true,
        }
    }
}

impl RowRequest {
    /// Some kernels and regions with their ids and texts, and nothing else.
    pub fn links_of(kernels: RowChoice, regions: RowChoice) -> Self {
        let [other_rows, details, arguments, kernel_range_texts, source_ids] = [false; 5];
        Self {
            kernels,
            regions,
            other_rows,
            links_and_texts: true,
            details,
            arguments,
            kernel_range_texts,
            source_ids,
        }
    }

    /// Whether every row is read and understood, so that the tables can be held against each other.
    pub fn is_whole(&self) -> bool {
        matches!((self.kernels, self.regions), (RowChoice::All, RowChoice::All))
            && self.other_rows
            && self.links_and_texts
    }
}

/// What is lent to a source for reading one process.
#[derive(Clone, Copy)]
pub struct ReadContext<'a> {
    pub names: &'a Names,
    pub anomalies: &'a Anomalies,
    /// For indexes, which may be as large as the rows.
    pub store: &'a Arc<Store>,
    /// Takes the fraction of the reading that has just been done.
    pub progress: &'a (dyn Fn(f64) + Sync),
}

/// Makes the receiver for one part of a table. Parts run side by side, and their order must depend on
/// the file alone. Of two spans with equal times, that of the earlier part or row is the parent.
pub type GpuReceivers<'r> = dyn Fn(FeedOrder) -> Box<dyn GpuReceiver + 'r> + Sync + 'r;
pub type HostReceivers<'r> = dyn Fn(FeedOrder) -> Box<dyn HostReceiver + 'r> + Sync + 'r;

/// GPU work comes first, so that each call can be told what it launched.
pub trait GpuReader<'a> {
    fn inventory(&self) -> Arc<Inventory>;

    fn read(self: Box<Self>, receivers: &GpuReceivers<'_>) -> Result<Box<dyn HostReader + 'a>>;
}

pub trait HostReader {
    fn read(self: Box<Self>, receivers: &HostReceivers<'_>) -> Result<()>;
}

/// Takes rows in batches of about a thousand, in any order of time.
pub trait GpuReceiver {
    fn kernels(&mut self, rows: &[Row<Kernel>]) -> Result<()>;
    fn copies(&mut self, rows: &[Row<MemoryCopy>]) -> Result<()>;
    fn allocations(&mut self, rows: &[Row<Allocation>]) -> Result<()>;
    fn graph_launches(&mut self, rows: &[Row<GraphLaunch>]) -> Result<()>;
    fn hip_events(&mut self, rows: &[Row<HipEvent>]) -> Result<()>;
    fn finish(self: Box<Self>) -> Result<()>;
}

pub trait HostReceiver {
    fn regions(&mut self, rows: &[Row<Region>]) -> Result<()>;
    fn samples(&mut self, rows: &[Row<Sample>]) -> Result<()>;
    fn finish(self: Box<Self>) -> Result<()>;
}
