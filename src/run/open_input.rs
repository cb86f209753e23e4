//! Takes one input file to the processes in it: unpacked, salvaged if that was asked for, and searched for processes.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use anyhow::{Result, anyhow, bail, ensure};
use rayon::prelude::*;

use crate::api::Options;
use crate::model::{LONGEST_NAME, Process};

use crate::read::inputs::{FileId, InputFile, SharedAllowance, Stamp, Unpacked, UnpackedFiles, Unpacking};
use crate::read::salvage::salvage;
use crate::support::scratch::Scratch;

use crate::read::{self, Capture, FileContents};
use crate::support::error::ends_the_run;
use crate::support::stop::Stop;

/// A database as it is read: an input itself, or a private copy.
pub struct TaskFile {
    /// The input, or the archive and its member, as the user knows it.
    pub shown: String,
    path: PathBuf,
    stamp: Stamp,
    is_salvaged: bool,
    /// Opening parses the whole schema, which in a merged file has thousands of tables.
    kept_open: Option<Arc<Capture>>,
}

impl TaskFile {
    pub fn capture(&self, stop: &Stop) -> Arc<Capture> {
        self.kept_open.clone().unwrap_or_else(|| Arc::new(Capture::new(&self.path, self.is_salvaged, stop)))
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
    pub allowance: SharedAllowance,
    pub stop: &'a Stop,
    /// The environment variables to look for.
    pub variables: Vec<&'a str>,
    /// How many more merged files may stay open between readings.
    pub room: AtomicUsize,
}

impl Opener<'_> {
    /// An archive gives an entry for each of its databases.
    pub fn open(&self, id: &FileId, file: &InputFile) -> Vec<Result<Opened, Refused>> {
        let unpacking = Unpacking {
            scratch: self.scratch,
            allowance: &self.allowance,
            salvage: self.options.salvage,
            stop: self.stop,
        };
        let refused = |file, error| Err(Refused { file, error, losses: Vec::new() });
        let UnpackedFiles { captures, passed_over } = match unpacking.unpack(Path::new(&id.path), file) {
            Ok(files) => files,
            Err(error) => return vec![refused(file.clone(), error)],
        };
        let is_named = file.is_named && captures.is_empty();
        let open = |database: Unpacked| {
            self.open_database(&database).map_err(|error| {
                let Unpacked { shown, is_named, losses, .. } = database;
                Refused { file: InputFile { shown, is_named }, error, losses }
            })
        };
        let mut entries: Vec<_> = captures.into_par_iter().map(open).collect();
        entries.extend(
            passed_over
                .into_iter()
                .map(|(shown, cause)| refused(InputFile { shown, is_named }, cause.into())),
        );
        entries
    }

    fn open_database(&self, database: &Unpacked) -> Result<Opened> {
        let mut losses = database.losses.clone();
        let salvaged =
            if self.options.salvage { salvage(&database.path, self.scratch, self.stop)? } else { None };
        let is_salvaged = salvaged.is_some();
        let path = match salvaged {
            Some(salvaged) => {
                losses.extend(salvaged.losses);
                salvaged.path
            }
            None => database.path.clone(),
        };
        let mut file = TaskFile {
            shown: database.shown.clone(),
            stamp: Stamp::of(&path),
            path,
            is_salvaged,
            kept_open: None,
        };
        let capture = file.capture(self.stop);
        let found = read::find_processes(&capture, &self.variables).map_err(|error| file.explain(error));
        let has_rows =
            |contents: &FileContents| contents.processes.iter().any(|(process, _)| process.may_have_rows);
        // What is wrong with the remains says nothing about the recording.
        if is_salvaged
            && found.as_ref().map_or_else(|error| !ends_the_run(error), |contents| !has_rows(contents))
        {
            let cause = &losses[database.losses.len()];
            bail!(
                "{cause}, and too little of it is left to convert\nCopy the file again, or record the run again."
            );
        }
        let mut contents = found?;
        for (process, _) in &mut contents.processes {
            self.prepare(process)?;
        }
        let take_room = || self.room.fetch_update(Relaxed, Relaxed, |room| room.checked_sub(1)).is_ok();
        file.kept_open = (contents.processes.len() > 1 && take_room()).then_some(capture);
        Ok(Opened { file, contents, losses })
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
