//! Has a file's source find the processes in it, and salvage it first if that was asked for.

use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use anyhow::{Result, anyhow, bail, ensure};

use super::capture::Capture;
use super::inputs::{InputFile, Stamp, Unpacked};
use super::joining::FoundProcess;
use super::source::{FileContents, OpenContext, Source, StoredRows};
use super::sources::SOURCES;
use crate::api::{Options, Remark};
use crate::model::{LONGEST_NAME, Process};
use crate::support::error::ends_the_conversion;
use crate::support::scratch::Scratch;
use crate::support::stop::Stop;

/// A capture as it is read: an input itself, or a private copy.
pub struct TaskFile {
    /// The input, or the archive and its member, as the user knows it.
    pub shown: String,
    path: PathBuf,
    stamp: Stamp,
    /// How many processes the file holds.
    pub processes: usize,
    is_salvaged: bool,
    /// Opening parses the whole schema, which in a merged file has thousands of tables.
    kept_open: Option<Arc<Capture>>,
}

impl TaskFile {
    pub fn capture(&self, stop: &Stop) -> Arc<Capture> {
        self.kept_open
            .clone()
            .unwrap_or_else(|| Arc::new(Capture::new(&self.path, &self.shown, self.is_salvaged, stop)))
    }

    /// A measure of the work of reading one of its processes.
    pub fn bytes_per_process(&self) -> u64 {
        self.stamp.bytes() / self.processes as u64
    }

    pub fn has_changed(&self) -> bool {
        Stamp::of(&self.path) != self.stamp
    }

    /// A file that is still being written looks damaged, so its error is replaced with the true cause.
    pub fn explain(&self, error: anyhow::Error) -> anyhow::Error {
        if ends_the_conversion(&error) || !self.has_changed() {
            return error;
        }
        anyhow!(
            "the file changed while it was read\nWait until the profiler or the copying has finished, and run this again."
        )
    }
}

pub struct Opened {
    pub file: TaskFile,
    pub source: &'static dyn Source,
    processes: Vec<(Process, Box<dyn StoredRows>)>,
    pub remarks: Vec<Remark>,
    /// What `--salvage` had to do without, in sentences.
    pub losses: Vec<String>,
    pub is_named: bool,
    /// Whether rows of this file itself may be lost, and not only other members of its archive.
    is_incomplete: bool,
}

impl Opened {
    /// Adds the file and its processes to those of a task.
    pub fn add_to(self, files: &mut Vec<TaskFile>, processes: &mut Vec<FoundProcess>) {
        let found = |process| FoundProcess::new(process, self.source, files.len(), self.is_incomplete);
        processes.extend(self.processes.into_iter().map(found));
        files.push(self.file);
    }
}

/// A file or a member that gave no processes.
pub struct Refused {
    pub file: InputFile,
    pub error: anyhow::Error,
    /// What `--salvage` had to do without in the archive that it came from.
    pub losses: Vec<String>,
}

pub struct Opener<'a> {
    pub options: &'a Options,
    pub scratch: &'a Scratch,
    pub stop: &'a Stop,
    pub context: OpenContext<'a>,
    /// How many more merged files may stay open between readings.
    pub room_for_open_files: AtomicUsize,
}

impl Opener<'_> {
    pub fn open(&self, capture: Unpacked) -> Result<Opened, Refused> {
        self.find_processes(&capture).map_err(|error| {
            let Unpacked { shown, is_named, losses, .. } = capture;
            Refused { file: InputFile { shown, is_named }, error, losses }
        })
    }

    fn find_processes(&self, unpacked: &Unpacked) -> Result<Opened> {
        let mut losses = unpacked.losses.clone();
        let source = SOURCES[unpacked.kind];
        let salvaged = if self.options.salvage {
            source.salvage(&unpacked.path, self.scratch, self.stop)?
        } else {
            None
        };
        let is_salvaged = salvaged.is_some();
        let path = match salvaged {
            Some(salvaged) => {
                losses.extend(salvaged.losses);
                salvaged.path
            }
            None => unpacked.path.clone(),
        };
        let mut file = TaskFile {
            shown: unpacked.shown.clone(),
            stamp: Stamp::of(&path),
            path,
            processes: 0,
            is_salvaged,
            kept_open: None,
        };
        let capture = file.capture(self.stop);
        let found = source.find_processes(&capture, &self.context).map_err(|error| file.explain(error));
        let has_rows =
            |contents: &FileContents| contents.processes.iter().any(|(process, _)| process.may_have_rows);
        // What is wrong with the remains says nothing about the recording.
        if is_salvaged
            && found.as_ref().map_or_else(|error| !ends_the_conversion(error), |contents| !has_rows(contents))
        {
            let cause = &losses[unpacked.losses.len()];
            bail!(
                "{cause}, and too little of it is left to convert\nCopy the file again, or record the run again."
            );
        }
        let mut contents = found?;
        let is_incomplete = is_salvaged || !contents.losses.is_empty();
        losses.append(&mut contents.losses);
        for (process, _) in &mut contents.processes {
            self.prepare(process)?;
        }
        let take_room =
            || self.room_for_open_files.fetch_update(Relaxed, Relaxed, |room| room.checked_sub(1)).is_ok();
        let FileContents { processes, remarks, .. } = contents;
        file.processes = processes.len();
        file.kept_open = (processes.len() > 1 && take_room()).then_some(capture);
        Ok(Opened { file, source, processes, remarks, losses, is_named: unpacked.is_named, is_incomplete })
    }

    /// A command line may hold secrets, so it is cut down here, before the rest of the program sees it.
    fn prepare(&self, process: &mut Process) -> Result<()> {
        let facts = process.host_facts.iter().map(|(_, fact)| fact);
        ensure!(
            facts.chain([&process.command, &process.host.name]).all(|text| text.len() <= LONGEST_NAME),
            "the command line or a fact about the host is longer than the limit of {} MiB",
            LONGEST_NAME >> 20
        );
        if !self.options.whole_command {
            process.command = process.program().unwrap_or_default().into();
        }
        Ok(())
    }
}
