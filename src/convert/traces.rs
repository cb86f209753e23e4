//! A task's part in writing the traces: each process as it is read, and the rest once all are numbered.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::fs::File;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use parking_lot::Mutex;
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use super::process::heaviest_first;
use super::worker::{Assignment, MemoryUse, Outcomes};
use crate::options::{Alignment, Options};
use crate::otf2::{self, Catalog, GlobalIds, ProcessIds, ProcessSummary, Translation};
use crate::output::STAGED_NAME;
use crate::perfetto::{self, Pieces, Spool};
use crate::placeholders::hostname;
use crate::stop::Stop;
use crate::timeline::Timeline;

/// The staging folder of each format that is written.
#[derive(Clone, Serialize, Deserialize)]
pub struct Folders {
    pub otf2: Option<OsString>,
    pub perfetto: Option<OsString>,
}

impl Folders {
    pub fn otf2(&self) -> Option<&Path> {
        self.otf2.as_deref().map(Path::new)
    }

    fn perfetto(&self) -> Option<&Path> {
        self.perfetto.as_deref().map(Path::new)
    }
}

/// What the leader needs to know of a written process.
#[derive(Default, Serialize, Deserialize)]
pub struct Written {
    pub otf2: Option<ProcessSummary>,
    pub perfetto_bytes: u64,
    pub perfetto_plain_bytes: u64,
}

/// All that a task sends after converting. It holds no events.
#[derive(Serialize, Deserialize)]
pub struct TaskSummary {
    pub outcomes: Outcomes<Written>,
    pub catalog: Catalog,
    pub memory: MemoryUse,
}

/// Where a task's processes belong in the whole.
#[derive(Default, Serialize, Deserialize)]
pub struct Numbering {
    pub translation: Translation,
    pub definition_chunk: u64,
    /// By position in the job: the OTF2 ids, and the offset in the Perfetto file.
    pub places: BTreeMap<usize, (GlobalIds, u64)>,
}

pub struct Traces<'a> {
    options: &'a Options,
    folders: &'a Folders,
    /// Empty if the clocks were left as they are.
    alignment: String,
    catalog: Mutex<Catalog>,
    spool: Option<Spool>,
    unfinished: Mutex<Vec<Unfinished>>,
}

struct Unfinished {
    member: usize,
    otf2: Option<ProcessIds>,
    perfetto: Option<Pieces>,
}

impl<'a> Traces<'a> {
    pub fn new(options: &'a Options, folders: &'a Folders, alignment: &Alignment) -> Result<Self> {
        for folder in [folders.otf2(), folders.perfetto()].into_iter().flatten() {
            ensure!(
                folder.is_dir(),
                "the host {} cannot see {}\n\
                 The output, or --temp-dir if that is a stream, must be on a file system that all tasks share.",
                hostname(),
                folder.display()
            );
        }
        let spool = folders.perfetto().map(|folder| Spool::new(folder, options.compress));
        let alignment = if *alignment == Alignment::None { String::new() } else { alignment.description() };
        Ok(Self {
            options,
            folders,
            alignment,
            catalog: Mutex::default(),
            spool,
            unfinished: Mutex::default(),
        })
    }

    pub fn for_otf2<T>(&self, outcome: Result<T>) -> Result<T> {
        writing(self.options.otf2.as_deref(), outcome)
    }

    fn for_perfetto<T>(&self, outcome: Result<T>) -> Result<T> {
        writing(self.options.perfetto.as_deref(), outcome)
    }

    pub fn write(&self, assignment: &Assignment, timeline: &Timeline) -> Result<Written> {
        let write_otf2 = |folder| {
            let writer = otf2::ProcessWriter::new(folder, assignment.member, timeline, self.options);
            let used = heaviest_first(0.., writer.weights(), |location| writer.write(location))?;
            Ok(writer.finish(used, &self.catalog))
        };
        let write_perfetto = |spool| {
            let writer = perfetto::ProcessWriter::new(
                spool,
                &assignment.identity,
                &assignment.process,
                timeline,
                self.options,
            );
            let lanes = heaviest_first(0.., writer.weights(), |lane| writer.write(lane))?;
            writer.finish(lanes, &self.alignment)
        };
        let (otf2, perfetto) = rayon::join(
            || self.for_otf2(self.folders.otf2().map(write_otf2).transpose()),
            || self.for_perfetto(self.spool.as_ref().map(write_perfetto).transpose()),
        );
        let ((summary, otf2), perfetto) = (otf2?.unzip(), perfetto?);
        let (perfetto_bytes, perfetto_plain_bytes) =
            perfetto.as_ref().map_or((0, 0), |pieces| (pieces.bytes(), pieces.plain_bytes()));
        self.unfinished.lock().push(Unfinished { member: assignment.member, otf2, perfetto });
        Ok(Written { otf2: summary, perfetto_bytes, perfetto_plain_bytes })
    }

    pub fn summary(&self, outcomes: Outcomes<Written>, memory: MemoryUse) -> TaskSummary {
        TaskSummary { outcomes, catalog: std::mem::take(&mut self.catalog.lock()), memory }
    }

    pub fn finish(&self, numbering: &Numbering, stop: &Stop) -> Result<()> {
        // Each task writes its own ranges of the one file.
        let open = |folder: &Path| {
            File::options().write(true).create(true).truncate(false).open(folder.join(STAGED_NAME))
        };
        let trace = self.for_perfetto(self.folders.perfetto().map(open).transpose().map_err(Into::into))?;
        std::mem::take(&mut *self.unfinished.lock()).into_par_iter().try_for_each(|process| {
            stop.check()?;
            let (global_ids, offset) = &numbering.places[&process.member];
            if let Some((ids, folder)) = process.otf2.zip(self.folders.otf2()) {
                self.for_otf2(ids.finish(
                    folder,
                    global_ids,
                    &numbering.translation,
                    numbering.definition_chunk,
                ))?;
            }
            if let Some((pieces, trace)) = process.perfetto.zip(trace.as_ref()) {
                self.for_perfetto(pieces.copy_to(trace, *offset, stop))?;
            }
            anyhow::Ok(())
        })?;
        // A network file system may report a full disk or quota only on closing.
        self.for_perfetto(trace.map_or(Ok(()), crate::output::close))
    }
}

fn writing<T>(target: Option<&Path>, outcome: Result<T>) -> Result<T> {
    outcome.with_context(|| format!("cannot write the output {}", target.unwrap_or(Path::new("")).display()))
}
