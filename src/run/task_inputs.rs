//! A task's files, and where in them each of its processes is.

use std::path::Path;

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
use crate::read::inputs::FailedInput;
use crate::read::inputs::{
    FileId, InputFile, NotACapture, SharedAllowance, Unpacked, UnpackedFiles, Unpacking,
};
use crate::read::{self, Joined, OpenContext, StoredRows};
use crate::support::error::ends_the_run;
use crate::support::scratch::Scratch;
use crate::support::spill::Store;
use crate::support::text::printable;
use crate::timeline::Needs;

/// Of the memory for rows. Parsed traces stay until the end, and must leave room for converting.
const PARSED_TRACES_SHARE: f64 = 0.4;

pub struct TaskInputs {
    pub files: Vec<TaskFile>,
    /// By [`ProcessAddress::index`].
    pub processes: Vec<ProcessInFile>,
    /// Holds the private copies among the files, so it is dropped last.
    scratch: Scratch,
}

pub struct ProcessInFile {
    pub rows: Box<dyn StoredRows>,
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
    /// All tasks must call this.
    pub fn open(
        task: Task<'_>,
        files: &AssignedFiles,
        needs: &Needs,
        resources: &Resources,
        threads: &Threads,
    ) -> Result<(Self, FoundInputs)> {
        let Task { options, team, stop, observer } = task;
        let mut inputs =
            Self { files: Vec::new(), processes: Vec::new(), scratch: Scratch::new(&resources.temp_dir) };
        let allowance = &SharedAllowance::default();
        let unpacking = Unpacking { scratch: &inputs.scratch, allowance, salvage: options.salvage, stop };
        let context = OpenContext {
            name: "",
            variables: &rank_variables(options.rank_variable.as_deref()),
            details: needs.attributes,
            arguments: options.additions.args,
            salvage: options.salvage,
            store: &Store::new(&resources.budget.part(PARSED_TRACES_SHARE), stop),
            allowance,
        };
        let opener = Opener {
            options,
            scratch: &inputs.scratch,
            stop,
            context,
            room: resources.files_kept_open.into(),
        };

        let progress = Progress::new(observer, "Opening", files.len() as u64);
        let open_databases = |(id, file): &(FileId, InputFile)| {
            let entries = open_databases(&unpacking, &opener, id, file);
            progress.advance(1);
            entries
        };
        let opened: Result<Vec<_>> = threads.run(|| Ok(files.par_iter().map(open_databases).collect()));
        // A folder of databases may also hold traces of the same job, which would double it.
        let is_in_folder = |opened: &Opened| !opened.is_named && !opened.contents.processes.is_empty();
        let has_databases =
            opened.iter().flatten().flat_map(|(entries, _)| entries).flatten().any(is_in_folder);
        let has_databases = team.decide_for_all(Ok(has_databases), |all| Ok(all.contains(&true)))?;
        let (entries, traces): (Vec<_>, Vec<_>) = opened?.into_iter().unzip();
        let (traces, passed_over): (Vec<_>, Vec<_>) =
            traces.into_iter().flatten().partition(|trace| trace.is_named || !has_databases);

        let mut entries: Vec<_> = entries.into_iter().flatten().collect();
        let progress = Progress::new(observer, "Parsing", traces.len() as u64);
        let parse = |trace| {
            let entry = opener.open(trace);
            progress.advance(1);
            entry
        };
        entries.extend(
            threads.run(|| Ok(traces.into_par_iter().with_max_len(1).map(parse).collect::<Vec<_>>()))?,
        );

        let mut found = FoundInputs { files: entries.len(), ..FoundInputs::default() };
        let note = Remark::note(
            "a JSON trace that is passed over, since there are databases; name it to convert it",
        );
        found.remarks.extend(passed_over.into_iter().map(|trace| (trace.shown, note.clone())));
        let mut all_opened = Vec::new();
        for entry in entries {
            match entry {
                Ok(opened) => all_opened.push(opened),
                Err(refused) => found.refuse(refused)?,
            }
        }

        join_cycles(&mut all_opened, &mut found);
        all_opened.into_iter().for_each(|opened| inputs.add(opened, team.index(), &mut found));
        Ok((inputs, found))
    }

    fn add(
        &mut self,
        Opened { file, contents, losses, is_incomplete, .. }: Opened,
        task: usize,
        found: &mut FoundInputs,
    ) {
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
            found.members.push(JobProcess::new(process, address, file.shown.clone(), is_incomplete));
        }
        self.files.push(file);
    }
}

/// Unpacks one input, and opens its databases. Also returns its traces, which are not opened yet.
fn open_databases(
    unpacking: &Unpacking<'_>,
    opener: &Opener<'_>,
    id: &FileId,
    file: &InputFile,
) -> (Vec<Result<Opened, Refused>>, Vec<Unpacked>) {
    let refused = |file, error| Err(Refused { file, error, losses: Vec::new() });
    let UnpackedFiles { captures, passed_over } = match unpacking.unpack(Path::new(&id.path), file) {
        Ok(files) => files,
        Err(error) => return (vec![refused(file.clone(), error)], Vec::new()),
    };
    let is_named = file.is_named && captures.is_empty();
    let (traces, databases): (Vec<_>, Vec<_>) = captures.into_iter().partition(|capture| capture.is_trace);
    let mut entries: Vec<_> = databases.into_par_iter().map(|database| opener.open(database)).collect();
    entries.extend(
        passed_over.into_iter().map(|(shown, cause)| refused(InputFile { shown, is_named }, cause.into())),
    );
    (entries, traces)
}

/// The file of a later cycle is left without a process, and so is a copy of any cycle's.
fn join_cycles(all_opened: &mut [Opened], found: &mut FoundInputs) {
    let mut alone: Vec<_> =
        all_opened.iter_mut().filter(|opened| opened.contents.processes.len() == 1).collect();
    let mut processes: Vec<_> =
        alone.iter_mut().filter_map(|opened| opened.contents.processes.pop()).collect();
    let joined = read::join_cycles(&mut processes);
    for (position, (process, joined)) in processes.into_iter().zip(joined).enumerate() {
        let note = match joined {
            None => {
                alone[position].contents.processes.push(process);
                continue;
            }
            Some(Joined::LaterCycleOf(first)) => {
                alone[first].is_incomplete |= alone[position].is_incomplete;
                "is a later profiling cycle of another input's process, and is joined to that"
            }
            Some(Joined::Copy) => "holds a profiling cycle that another input holds too; it counts once",
        };
        found.remarks.push((alone[position].file.shown.clone(), Remark::note(note)));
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
