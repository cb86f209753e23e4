//! Works through the profiled processes that one of the converter's MPI tasks was given, on that task's threads.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::sync::Arc;

use anyhow::Result;
use parking_lot::Mutex;
use serde::{Deserialize, Serialize};

use super::input_log::PassResults;
use super::progress::Progress;
use super::resources::{Resources, peak_memory};
use super::task::Task;
use super::task_inputs::{TaskInputs, TaskProcess};
use super::threads::Threads;
use crate::api::{Observer, Remark};
use crate::plan::ProcessAddress;
use crate::read::OpenProcess;
use crate::read::inputs::FailedInput;
use crate::support::error::ends_the_conversion;
use crate::support::sorting::ColdSort;
use crate::support::spill::{Budget, Store};
use crate::support::stop::Stop;

pub struct Worker<'a> {
    pub threads: Threads,
    pub budget: Arc<Budget>,
    inputs: TaskInputs,
    memory_limit: u64,
    keep_going: bool,
    observer: &'a dyn Observer,
    stop: &'a Stop,
}

#[derive(Serialize, Deserialize)]
pub struct MemoryUse {
    pub spilled_bytes: u64,
    pub limit: u64,
    pub peak: u64,
    /// The bytes of the largest thing that could not spill, and what that was.
    pub largest_held: (u64, String),
}

impl<'a> Worker<'a> {
    pub fn new(task: Task<'a>, resources: &Resources, threads: Threads, inputs: TaskInputs) -> Self {
        Self {
            threads,
            budget: resources.budget.clone(),
            inputs,
            memory_limit: resources.memory_limit,
            keep_going: task.options.keep_going,
            observer: task.observer,
            stop: task.stop,
        }
    }

    pub fn memory_use(&self) -> MemoryUse {
        let (bytes, what) = self.budget.largest_held();
        MemoryUse {
            spilled_bytes: self.budget.spilled_bytes(),
            limit: self.memory_limit,
            peak: peak_memory().unwrap_or(0),
            largest_held: (bytes, what.into()),
        }
    }

    /// Runs `work` on each process, the largest first. An error counts against the input, unless it is one that
    /// ends the conversion.
    pub fn each_process<I: Sync, T: Send>(
        &self,
        activity: &'static str,
        items: &[(ProcessAddress, I)],
        work: impl Fn(&I, OpenProcess<'_>) -> Result<T> + Sync,
    ) -> Result<PassResults<T>> {
        // The processes of a file share one capture, which closes when the last of them is done.
        let mut captures = BTreeMap::new();
        let mut queue = Vec::new();
        for &(address, ref item) in items {
            let process = &self.inputs.processes[address.index];
            let contributions = Vec::from_iter(process.contributions.iter().map(|rows| {
                let open = || self.inputs.files[rows.file].capture(self.stop);
                (rows, captures.entry(rows.file).or_insert_with(open).clone())
            }));
            queue.push((address, item, process, contributions));
        }
        let files: Vec<_> = captures.into_keys().map(|file| &self.inputs.files[file]).collect();
        queue.cold_sort_by_key(|(address, _, process, _)| (Reverse(process.weight), *address));
        let progress = Progress::new(
            self.observer,
            activity,
            queue.iter().map(|(_, _, process, _)| process.weight).sum(),
        );

        let queue = Mutex::new(queue.into_iter());
        let next = || queue.lock().next();
        let abandon_queue = || *queue.lock() = Default::default();
        // One loop per thread bounds the processes in flight; a thread whose loop ends helps the others.
        let work_through_queue = |_: rayon::BroadcastContext<'_>| -> Result<Vec<_>> {
            let mut results = Vec::new();
            while let Some((address, item, process, contributions)) = next() {
                let portion = progress.portion(process.weight);
                let store = Store::new(&self.budget, self.stop);
                // Each file reports its reading as if it were the only one.
                let progress = &|done| portion.advance(done / contributions.len() as f64);
                let result =
                    work(item, OpenProcess { contributions: &contributions, store: &store, progress });
                if result.as_ref().is_err_and(|error| ends_the_conversion(error) || !self.keep_going) {
                    abandon_queue();
                }
                match result {
                    Err(error) if ends_the_conversion(&error) => return Err(error),
                    result => results.push((address, result.map_err(|error| self.fault(process, error)))),
                }
            }
            Ok(results)
        };
        let by_thread: Vec<_> =
            self.threads.run(|| rayon::broadcast(work_through_queue).into_iter().collect())?;

        let warning = Remark::warning(
            "the file changed while it was read, so its rows may be missing or mixed\n\
             Wait until the profiler or the copying has finished, and run this again.",
        );
        let changed = files.into_iter().filter(|file| file.has_changed());
        let remarks = changed.map(|file| (file.shown.clone(), warning.clone())).collect();
        Ok(PassResults { results: by_thread.into_iter().flatten().collect(), remarks })
    }

    fn fault(&self, process: &TaskProcess, error: anyhow::Error) -> FailedInput {
        let files = || process.contributions.iter().map(|rows| &self.inputs.files[rows.file]);
        let file = files().find(|file| file.has_changed()).or(files().next()).expect("a process has a file");
        let error = file.explain(error);
        match &process.name {
            Some(name) => FailedInput::new(&file.shown, &error.context(format!("its process {name}"))),
            None => FailedInput::new(&file.shown, &error),
        }
    }
}
