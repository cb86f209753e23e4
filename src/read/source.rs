//! What a source must offer. Its table names, category strings and dialects end here.

use std::path::Path;
use std::sync::Arc;

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::capture::Capture;
use super::inputs::{FileKind, Head, SharedAllowance};
use super::salvage::Salvaged;
use crate::api::Remark;
use crate::model::{
    Allocation, Anomalies, GraphLaunch, HipEvent, Interval, Inventory, Kernel, MemoryCopy, Names,
};
use crate::model::{Process, Region, Row, Sample};
use crate::support::scratch::Scratch;
use crate::support::spill::{FeedOrder, Store};
use crate::support::stop::Stop;

/// This many rows make a join cheap, and still fit the core's cache.
pub const BATCH_ROWS: usize = 1024;

pub trait Source: FileKind {
    /// Finds the processes of a file, if it can without reading their rows.
    fn find_processes(&self, capture: &Capture, context: &OpenContext<'_>) -> Result<FileContents>;

    fn role(&self) -> SourceRole {
        SourceRole::Main
    }

    /// Makes a sound copy of a damaged file for `--salvage`. A source that can read around damage needs no copy, and
    /// looks at [`OpenContext::salvage`] instead.
    fn salvage(&self, _: &Path, _: &Scratch, _: &Stop) -> Result<Option<Salvaged>> {
        Ok(None)
    }

    /// Says which of this source's processes are profiling cycles of one, in the order of their times.
    fn find_cycles(&self, _: &[(&Process, &dyn StoredRows)]) -> Vec<Cycle> {
        Vec::new()
    }

    /// Files can only be joined if one task of an MPI job reads them all. The head is that of the decoded file.
    fn task_hint(&self, _: &Head) -> Option<TaskHint> {
        None
    }
}

/// One schema of SQLite files.
pub trait DatabaseFormat: Sync {
    /// Returns `None` if the database has another schema.
    fn find_processes(&self, capture: &Capture, context: &OpenContext<'_>) -> Result<Option<FileContents>>;
}

/// How the files of a source go with those of the others.
#[derive(Clone, Copy, PartialEq)]
pub enum SourceRole {
    Main,
    /// It records what a main source does, and both would double a job. So where folders hold files of a main source,
    /// its files are passed over with this note, unless they are named.
    Substitute {
        note: &'static str,
    },
    /// It adds rows to the process that another source recorded. Without such a process, it stands alone.
    Supplement,
}

/// A process that is no more than a cycle of another. The numbers are positions among the processes in question.
pub enum Cycle {
    Later {
        position: usize,
        first: usize,
    },
    /// It is a copy of a cycle that is joined with others.
    Copy {
        position: usize,
    },
}

#[derive(Serialize, Deserialize)]
pub enum TaskHint {
    /// Files with equal numbers go to one task.
    Together(u64),
    /// The file goes to the task that reads the process which it adds to.
    WithOwner(Box<Supplement>),
}

/// What a source with [`SourceRole::Supplement`] knows of its process.
#[derive(Serialize, Deserialize)]
pub struct Supplement {
    /// A hint may leave out the times, if the head does not give them all.
    pub process: Process,
    /// See [`StoredRows::wall_clock_offset`].
    pub wall_clock_offset: u64,
}

impl Supplement {
    pub(super) fn time_shift(&self, owner: &Process) -> u64 {
        if owner.has_common_clock { self.wall_clock_offset } else { 0 }
    }

    /// Whether neither the times nor a variable like the rank show that `owner` is another process.
    pub(super) fn fits(&self, owner: &Process) -> bool {
        let shifted = |time: u64| time.saturating_add(self.time_shift(owner));
        let overlaps = |(times, owner_times): (Interval, Interval)| {
            Interval { start: shifted(times.start), end: shifted(times.end) }.meets(owner_times)
        };
        let agrees = |(name, value)| owner.variables.get::<String>(name).is_none_or(|known| known == value);
        self.process.lifetime().zip(owner.lifetime()).is_none_or(overlaps)
            && self.process.variables.iter().all(agrees)
    }
}

/// What is lent to a source for opening one file.
#[derive(Clone, Copy)]
pub struct OpenContext<'a> {
    /// The environment variables to look for.
    pub variables: &'a [&'a str],
    /// Whether any reading will ask for [`RowRequest::details`].
    pub details: bool,
    /// Whether any reading will ask for [`RowRequest::arguments`].
    pub arguments: bool,
    pub salvage: bool,
    /// Holds what is kept until the end of the conversion.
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

/// Where one file has the rows of one process. It holds nothing open, since a job may have thousands.
pub trait StoredRows: Send + Sync {
    fn open<'a>(
        &'a self,
        capture: &'a Capture,
        wanted: RowRequest,
        context: ReadContext<'a>,
    ) -> Result<Box<dyn GpuReader<'a> + 'a>>;

    /// The lowest and the highest number of the profiler's steps, if those are known without reading.
    fn steps(&self) -> Option<(u64, u64)> {
        None
    }

    /// The nanoseconds that turn a supplement's times into those of the wall clock, which its owner may be timed by.
    fn wall_clock_offset(&self) -> u64 {
        0
    }
}

/// How the rows of one file fit among those that other files give to the same process.
#[derive(Default)]
pub struct Numbering {
    /// The inventory of the whole process, in which agents are to be looked up.
    pub inventory: Arc<Inventory>,
    /// The position in that inventory of the file's first counter.
    pub first_counter: usize,
    /// The position in that inventory of the file's first process group.
    pub first_group: usize,
    /// The position in that inventory of the file's first communicator.
    pub first_communicator: usize,
    /// This is to be added to each row's id, which must be below 2^40 without it.
    pub first_row_id: u64,
    /// These nanoseconds are to be added to each time.
    pub time_shift: u64,
}

/// What the caller will look at. A source may skip the rest, but need not.
#[derive(Clone, Copy)]
pub struct RowRequest {
    pub kernels: RowChoice,
    pub regions: RowChoice,
    /// Asks for the rows that are neither kernels nor regions.
    pub other_rows: bool,
    /// Asks for categories, correlation ids, and the texts of ranges and marks.
    pub links_and_texts: bool,
    /// Asks for what only becomes an attribute, like the size of a grid.
    pub details: bool,
    pub arguments: bool,
    /// Asks for [`Kernel::range_text`].
    pub kernel_range_texts: bool,
    /// Asks for [`SourceIds`](crate::model::SourceIds).
    pub source_ids: bool,
    /// Asks for [`LoggedCall::events`](crate::model::LoggedCall::events).
    pub exchanges: bool,
}

#[derive(Clone, Copy)]
pub enum RowChoice {
    Nothing,
    /// The rows whose name passes this test.
    Named(fn(&str) -> bool),
    /// The row that starts first and the row that ends last.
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
    /// Asks for some kernels and regions with their ids and texts, and nothing else.
    pub fn links_of(kernels: RowChoice, regions: RowChoice) -> Self {
        let [other_rows, details, arguments, kernel_range_texts, source_ids, exchanges] = [false; 6];
        Self {
            kernels,
            regions,
            other_rows,
            links_and_texts: true,
            details,
            arguments,
            kernel_range_texts,
            source_ids,
            exchanges,
        }
    }

    /// Whether every row is read and understood, so that the tables can be checked against each other.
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
    /// Holds the indexes, which may be as large as the rows.
    pub store: &'a Arc<Store>,
    /// Takes the fraction of the reading that has just been done.
    pub progress: &'a (dyn Fn(f64) + Sync),
}

/// Makes the receiver for one stretch of rows. Stretches are read side by side, and their order must depend on the
/// file alone. Of two spans with equal times, that of the earlier stretch or row is the parent.
pub type GpuReceivers<'r> = dyn Fn(FeedOrder) -> Box<dyn GpuReceiver + 'r> + Sync + 'r;
pub type HostReceivers<'r> = dyn Fn(FeedOrder) -> Box<dyn HostReceiver + 'r> + Sync + 'r;

/// GPU work comes first, so that each call can be told what it launched.
pub trait GpuReader<'a>: Send {
    fn inventory(&self) -> Arc<Inventory>;

    /// This is called before reading if several files give rows to the process. The first file keeps its numbers unless
    /// cycles follow it, so only a source with cycles and a supplement need to implement this.
    fn renumber(&mut self, _: Numbering) {}

    fn read(self: Box<Self>, receivers: &GpuReceivers<'_>) -> Result<Box<dyn HostReader + 'a>>;
}

pub trait HostReader: Send {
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
