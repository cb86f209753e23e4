//! Works through a task's processes on its threads.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::sync::Arc;

use anyhow::Result;
use parking_lot::Mutex;
use serde::{Deserialize, Serialize};

use super::input_log::{FileRemarks, PassResults};
use super::progress::Progress;
use super::resources::{Resources, peak_memory};
use super::task::Task;
use super::task_inputs::{ProcessInFile, TaskInputs};
use super::threads::Threads;
use crate::api::Observer;
use crate::api::Skipped;
use crate::plan::ProcessAddress;
use crate::read::{Capture, Rows};
use crate::support::error::Fatal;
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

/// One process, ready to be read.
pub struct OpenProcess<'a> {
    pub rows: &'a dyn Rows,
    pub capture: &'a Capture,
    pub store: &'a Arc<Store>,
    /// Takes the fraction of the work on this process that has just been done.
    pub progress: &'a (dyn Fn(f64) + Sync),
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
            budget: Budget::new(resources.record_bytes, resources.temp_dir.clone()),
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

    /// Runs `work` on each process, the largest first. Its errors count against the input unless they are
    /// [`Fatal`].
    pub fn each_process<'i, I: Sync + 'i, T: Send>(
        &self,
        activity: &'static str,
        items: impl IntoIterator<Item = (ProcessAddress, &'i I)>,
        work: impl Fn(&I, OpenProcess<'_>) -> Result<T> + Sync,
    ) -> Result<PassResults<T>> {
        // The processes of a file share one capture, which closes when the last of them is done.
        let mut captures = BTreeMap::new();
        let mut queue = Vec::new();
        for (address, item) in items {
            let process = &self.inputs.processes[address.recording];
            let capture = captures
                .entry(process.file)
                .or_insert_with(|| self.inputs.files[process.file].capture(self.stop));
            queue.push((address, item, process, capture.clone()));
        }
        let files: Vec<_> = captures.into_keys().map(|file| &self.inputs.files[file]).collect();
        queue.sort_by_key(|(address, _, process, _)| (Reverse(process.weight), process.file, *address));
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
            while let Some((address, item, process, capture)) = next() {
                let portion = progress.portion(process.weight);
                let store = Store::new(&self.budget, self.stop);
                let reading = OpenProcess {
                    rows: &*process.rows,
                    capture: &capture,
                    store: &store,
                    progress: &|done| portion.advance(done),
                };
                let result = work(item, reading);
                if result.as_ref().is_err_and(|error| error.is::<Fatal>() || !self.keep_going) {
                    abandon_queue();
                }
                match result {
                    Err(error) if error.is::<Fatal>() => return Err(error),
                    result => results.push((address, result.map_err(|error| self.fault(process, error)))),
                }
            }
            Ok(results)
        };
        let by_thread: Vec<_> =
            self.threads.run(|| rayon::broadcast(work_through_queue).into_iter().collect())?;

        let mut remarks = FileRemarks::default();
        for file in files.into_iter().filter(|file| file.has_changed()) {
            let text = "the file changed while it was read, so its rows may be missing or mixed\n\
                Wait until the profiler or the copying has finished, and run this again.";
            remarks.warn(&file.shown, text.into());
        }
        Ok(PassResults { results: by_thread.into_iter().flatten().collect(), remarks })
    }

    fn fault(&self, process: &ProcessInFile, error: anyhow::Error) -> Skipped {
        let file = &self.inputs.files[process.file];
        let error = file.explain(error);
        match &process.name {
            Some(name) => Skipped::new(&file.shown, &error.context(format!("its process {name}"))),
            None => Skipped::new(&file.shown, &error),
        }
    }
}
