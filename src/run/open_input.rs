//! Takes one input file to the processes in it: unpacked, salvaged if that was asked for, and searched for processes.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use anyhow::{Result, anyhow, ensure};
use rayon::prelude::*;

use crate::api::Options;
use crate::model::{LONGEST_NAME, Process};
use crate::read::NotACapture;
use crate::read::inputs::{self, FileId, InputFile, Scratch, Stamp, Unpacked};
use crate::read::salvage::salvage;
use crate::read::secrets;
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
    pub stop: &'a Stop,
    /// The environment variables to look for.
    pub variables: Vec<&'a str>,
    /// How many more merged files may stay open between readings.
    pub room: AtomicUsize,
}

impl Opener<'_> {
    /// An archive gives an entry for each of its databases.
    pub fn open(&self, id: &FileId, file: &InputFile) -> Vec<Result<Opened, Refused>> {
        let path = Path::new(&id.path);
        let refused = |error| vec![Err(Refused { file: file.clone(), error, losses: Vec::new() })];
        let databases = match inputs::unpack(path, file, self.scratch, self.options.salvage, self.stop) {
            Ok(Some(databases)) if databases.is_empty() => {
                return refused(NotACapture("it holds no database").into());
            }
            Ok(Some(databases)) => databases,
            Ok(None) => vec![Unpacked {
                path: path.into(),
                shown: file.shown.clone(),
                is_named: file.is_named,
                losses: Vec::new(),
            }],
            Err(error) => return refused(error),
        };
        let open = |database: Unpacked| {
            self.open_database(&database).map_err(|error| {
                let Unpacked { shown, is_named, losses, .. } = database;
                Refused { file: InputFile { shown, is_named }, error, losses }
            })
        };
        databases.into_par_iter().map(open).collect()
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
        let mut contents =
            read::find_processes(&capture, &self.variables).map_err(|error| file.explain(error))?;
        for (process, _) in &mut contents.processes {
            self.prepare(process)?;
        }
        let take_room = || self.room.fetch_update(Relaxed, Relaxed, |room| room.checked_sub(1)).is_ok();
        file.kept_open = (contents.processes.len() > 1 && take_room()).then_some(capture);
        Ok(Opened { file, contents, losses })
    }

    /// Secrets go here, before any other part of the program sees the command.
    fn prepare(&self, process: &mut Process) -> Result<()> {
        let facts = process.host_facts.iter().map(|(_, fact)| fact);
        ensure!(
            facts.chain([&process.command, &process.host.name]).all(|text| text.len() <= LONGEST_NAME),
            "the command line or a fact about the host is longer than the limit of {} MiB",
            LONGEST_NAME >> 20
        );
        process.command = secrets::masked(&process.command);
        if self.options.omit_command {
            process.command = process.program().unwrap_or_default().into();
        }
        Ok(())
    }
}
