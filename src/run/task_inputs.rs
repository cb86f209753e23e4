//! A task's files, and where in them each of its processes is.

use anyhow::Result;
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use super::file_assignment::AssignedFiles;
use super::open_input::{Opened, Opener, Refused, TaskFile};
use super::progress::Progress;
use super::resources::Resources;
use super::task::Task;
use super::threads::Threads;
use crate::api::Remark;
use crate::api::Skipped;
use crate::plan::{JobProcess, ProcessAddress, rank_variables};
use crate::read::Rows;
use crate::read::inputs::FailedInput;
use crate::read::inputs::{NotACapture, SharedAllowance};
use crate::support::error::ends_the_run;
use crate::support::scratch::Scratch;
use crate::support::text::printable;

pub struct TaskInputs {
    pub files: Vec<TaskFile>,
    /// By [`ProcessAddress::index`].
    pub processes: Vec<ProcessInFile>,
    /// Holds the private copies among the files, so it is dropped last.
    scratch: Scratch,
}

pub struct ProcessInFile {
    pub rows: Box<dyn Rows>,
    /// A position among the files.
    pub file: usize,
    /// Its part of the file's bytes, as a measure of the work of reading it.
    pub weight: u64,
    /// For messages. `None` if it has its file to itself.
    pub name: Option<String>,
}

/// What a task found in its files.
#[derive(Default, Serialize, Deserialize)]
pub struct FoundInputs {
    pub members: Vec<JobProcess>,
    /// How many captures it tried, counting each of an archive.
    pub files: usize,
    pub faults: Vec<FailedInput>,
    pub salvaged: Vec<Skipped>,
    /// Each with its file.
    pub remarks: Vec<(String, Remark)>,
}

impl TaskInputs {
    pub fn open(
        task: Task<'_>,
        files: &AssignedFiles,
        resources: &Resources,
        threads: &Threads,
    ) -> Result<(Self, FoundInputs)> {
        let mut inputs =
            Self { files: Vec::new(), processes: Vec::new(), scratch: Scratch::new(&resources.temp_dir) };
        let opener = Opener {
            options: task.options,
            scratch: &inputs.scratch,
            allowance: SharedAllowance::default(),
            stop: task.stop,
            variables: rank_variables(task.options.rank_variable.as_deref()),
            room: resources.files_kept_open.into(),
        };
        let progress = Progress::new(task.observer, "Opening", files.len() as u64);
        let open = |(id, file): &(_, _)| {
            let entries = opener.open(id, file);
            progress.advance(1);
            entries
        };
        let entries: Vec<_> = threads.run(|| Ok(files.par_iter().flat_map_iter(open).collect()))?;

        let mut found = FoundInputs { files: entries.len(), ..FoundInputs::default() };
        for entry in entries {
            match entry {
                Ok(opened) => inputs.add(opened, task.team.index(), &mut found),
                Err(refused) => found.refuse(refused)?,
            }
        }
        Ok((inputs, found))
    }

    fn add(&mut self, Opened { file, contents, losses }: Opened, task: usize, found: &mut FoundInputs) {
        found.lose(&file.shown, &losses);
        found.remarks.extend(contents.remarks.into_iter().map(|remark| (file.shown.clone(), remark)));
        let count = contents.processes.len() as u64;
        for (process, rows) in contents.processes {
            let address = ProcessAddress { task, index: self.processes.len() };
            let name = (count > 1).then(|| printable(&process.name(0)));
            self.processes.push(ProcessInFile {
                rows,
                file: self.files.len(),
                weight: file.bytes() / count,
                name,
            });
            found.members.push(JobProcess {
                process,
                address,
                file: file.shown.clone(),
                copies: Vec::new(),

                is_selected: true,
            });
        }
        self.files.push(file);
    }
}

impl FoundInputs {
    fn lose(&mut self, file: &str, losses: &[String]) {
        if !losses.is_empty() {
            self.salvaged.push(Skipped { file: file.into(), reason: losses.join("\n") });
        }
    }

    fn refuse(&mut self, Refused { file, error, losses }: Refused) -> Result<()> {
        if ends_the_run(&error) {
            return Err(error);
        }
        self.lose(&file.shown, &losses);
        if let Some(cause) = error.downcast_ref::<NotACapture>().filter(|_| !file.is_named) {
            self.files -= 1;
            self.remarks.push((file.shown, cause.remark()));
        } else {
            self.faults.push(FailedInput::new(&file.shown, &error));
        }
        Ok(())
    }
}
