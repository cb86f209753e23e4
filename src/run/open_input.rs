//! Takes one capture to the processes in it, salvaging it first if that was asked for.

use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use anyhow::{Result, anyhow, bail, ensure};

use crate::api::Options;
use crate::model::{LONGEST_NAME, Process};

use crate::read::inputs::{InputFile, Stamp, Unpacked};
use crate::read::salvage::salvage;
use crate::support::scratch::Scratch;

use crate::read::{self, Capture, FileContents, OpenContext};
use crate::support::error::ends_the_run;
use crate::support::stop::Stop;

/// A capture as it is read: an input itself, or a private copy.
pub struct TaskFile {
    /// The input, or the archive and its member, as the user knows it.
    pub shown: String,
    path: PathBuf,
    stamp: Stamp,
    is_trace: bool,
    is_salvaged: bool,
    /// Opening parses the whole schema, which in a merged file has thousands of tables.
    kept_open: Option<Arc<Capture>>,
}

impl TaskFile {
    pub fn capture(&self, stop: &Stop) -> Arc<Capture> {
        self.kept_open
            .clone()
            .unwrap_or_else(|| Arc::new(Capture::new(&self.path, self.is_trace, self.is_salvaged, stop)))
    }

    pub fn bytes(&self) -> u64 {
        self.stamp.bytes()
    }

    pub fn has_changed(&self) -> bool {
        Stamp::of(&self.path) != self.stamp
    }

    /// What looks like damage in a file that is still being written is none.
    pub fn explain(&self, error: anyhow::Error) -> anyhow::Error {
        if ends_the_run(&error) || !self.has_changed() {
            return error;
        }
        anyhow!(
            "the file changed while it was read\nWait until the profiler or the copying has finished, and run this again."
        )
    }
}

pub struct Opened {
    pub file: TaskFile,
    pub contents: FileContents,
    /// What `--salvage` had to do without, in sentences.
    pub losses: Vec<String>,
    pub is_named: bool,
    /// Whether rows of this file itself may be lost, and not only other members of its archive.
    pub is_incomplete: bool,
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
    /// For any file: its name is filled in.
    pub context: OpenContext<'a>,
    /// How many more merged files may stay open between readings.
    pub room: AtomicUsize,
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
        let salvaged = if self.options.salvage && !unpacked.is_trace {
            salvage(&unpacked.path, self.scratch, self.stop)?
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
            is_trace: unpacked.is_trace,
            is_salvaged,
            kept_open: None,
        };
        let capture = file.capture(self.stop);
        let found = read::find_processes(&capture, &OpenContext { name: &unpacked.shown, ..self.context })
            .map_err(|error| file.explain(error));
        let has_rows =
            |contents: &FileContents| contents.processes.iter().any(|(process, _)| process.may_have_rows);
        // What is wrong with the remains says nothing about the recording.
        if is_salvaged
            && found.as_ref().map_or_else(|error| !ends_the_run(error), |contents| !has_rows(contents))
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
        let take_room = || self.room.fetch_update(Relaxed, Relaxed, |room| room.checked_sub(1)).is_ok();
        file.kept_open = (contents.processes.len() > 1 && take_room()).then_some(capture);
        Ok(Opened { file, contents, losses, is_named: unpacked.is_named, is_incomplete })
    }

    /// A command line may hold secrets, so it goes here, before any other part of the program sees it.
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
