//! What a sink must offer. It encodes what the timeline decided, and never names, filters or repairs.

use std::path::Path;
use std::sync::Arc;

use anyhow::Result;
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::api::{Comparison, Options, Summary};
use crate::model::Process;
use crate::plan::{JobProcess, JobSettings, Plan};
use crate::support::spill::Budget;
use crate::support::stop::Stop;
use crate::timeline::{Needs, Timeline};
use crate::write::staging::OutputLayout;

/// A kind of output, before anything is read.
pub trait Format: Sync {
    type Sink<'a>: Sink;

    /// The format's name in the report.
    const NAME: &'static str;
    /// The endings of a file name that ask for this format, like `.pftrace`.
    const ENDINGS: &'static [&'static str];
    const LAYOUT: OutputLayout;
    /// Whether the output grows with the rows, so that `--max-size` applies to it.
    const IS_TRACE: bool;

    /// Returns `None` if the format was not asked for.
    fn target(options: &Options) -> Option<&Path>;

    fn needs(options: &Options) -> Needs;

    /// Every task starts one sink.
    fn start(context: SinkContext<'_>) -> Result<Self::Sink<'_>>;
}

/// What a sink has to work with.
#[derive(Clone, Copy)]
pub struct SinkContext<'a> {
    pub options: &'a Options,
    pub job_settings: &'a JobSettings,
    /// The run to compare with. Only the leader has it.
    pub base: Option<&'a Summary>,
    /// The path at which the result will be published. A sink must not write there.
    pub target: &'a Path,
    /// The stage, which all tasks share. The result goes to [`STAGED_NAME`](crate::write::staging::STAGED_NAME) in it.
    pub folder: &'a Path,
    pub budget: &'a Arc<Budget>,
    pub stop: &'a Stop,
}

/// A value that passes between tasks. Without MPI it is moved and never encoded.
pub trait Message: Serialize + DeserializeOwned + Send + 'static {}

impl<T: Serialize + DeserializeOwned + Send + 'static> Message for T {}

/// One task's share of writing an output. Each step takes what the one before returned, and all steps use the task's
/// threads.
pub trait Sink: Sync {
    /// What the leader needs to know of one process. It holds no events.
    type ProcessResult: Message;
    /// What the processes of one task have in common, like their names.
    type TaskResult: Message;
    /// What a task needs to know of the whole.
    type TaskInstructions: Message;
    /// What the leader keeps until all tasks have completed.
    type Merged: Send + 'static;

    /// How many locations the process would take, in a format that limits them. Fails if it cannot be written at all.
    fn locations(&self, _process: &Process, _timeline: &Timeline) -> Result<usize> {
        Ok(0)
    }

    /// Fails if a whole job cannot have this many.
    fn check_locations(&self, _locations: usize) -> Result<()> {
        Ok(())
    }

    /// Writes or sums up one process. Several are written at once, in any order.
    fn write_process(&self, process: &Process, timeline: &Timeline) -> Result<Self::ProcessResult>;

    /// This is called once, when the task has written all of its processes.
    fn finish_task(&self) -> Result<Self::TaskResult>;

    /// Only the leader merges. `processes` is in rank order and not empty, but with `--keep-going` may lack some of the
    /// plan's. `task_results` and the returned instructions are indexed by task.
    fn merge(
        &self,
        plan: &Plan,
        processes: Vec<(&JobProcess, Self::ProcessResult)>,
        task_results: Vec<Self::TaskResult>,
    ) -> Result<(Self::Merged, Vec<Self::TaskInstructions>)>;

    /// Every task completes its files with the leader's instructions.
    fn complete(&self, instructions: Self::TaskInstructions) -> Result<()>;

    /// The leader finishes the output after all tasks have completed. `warnings` are the conversion's warnings so far.
    fn finish(&self, merged: Self::Merged, warnings: &[String]) -> Result<Written>;
}

/// What there is to say about a finished output.
#[derive(Default)]
pub struct Written {
    /// The number of locations, in a format that has locations.
    pub locations: Option<u64>,
    pub warnings: Vec<String>,
    pub comparison: Option<Comparison>,
    pub summary: Option<Summary>,
    /// A sentence that names the target, or an empty text if there is nothing to open.
    pub how_to_open: String,
}
