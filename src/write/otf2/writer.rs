//! One task's part in writing the archive.

use std::collections::BTreeMap;
use std::fs;
use std::io::ErrorKind;
use std::path::PathBuf;
use std::sync::Arc;

use anyhow::Result;
use parking_lot::Mutex;
use rayon::prelude::*;

use super::catalog::{Catalog, CatalogIds};
use super::definitions::GlobalDefinitions;
use super::events::ProcessWriter;
use super::limits;
use super::mappings::{Directions, Mapper};
use super::numbering::{Numbering, TaskNames};
use super::refs::LocationRef;
use super::replaceable::{ANCHOR, GLOBAL_DEFINITIONS};
use super::written_process::{Placed, ProcessDigest};
use crate::model::{Process, ProcessId};
use crate::plan::{Plan, Seat};
use crate::support::spill::Store;
use crate::timeline::Timeline;
use crate::write::sink::{Setting, Sink, Taken, Written};
use crate::write::staging::{STAGED_NAME, bytes_in};

pub struct ArchiveWriter<'a> {
    setting: Setting<'a>,
    store: Arc<Store>,
    catalog: Mutex<Catalog>,
    /// The locations of each process that has been taken, until their mapping tables can be written.
    unmapped: Mutex<BTreeMap<ProcessId, Vec<CatalogIds>>>,
}

/// The global definitions have been written.
pub struct Defined {
    locations: u64,
}

impl<'a> ArchiveWriter<'a> {
    pub fn new(setting: Setting<'a>) -> Result<Self> {
        match fs::create_dir(setting.folder.join(STAGED_NAME)) {
            // Another task was first.
            Err(error) if error.kind() == ErrorKind::AlreadyExists => {}
            outcome => outcome?,
        }
        let store = Store::new(setting.budget, setting.stop);
        let catalog = Mutex::new(Catalog::new(&store));
        Ok(Self { setting, store, catalog, unmapped: Mutex::default() })
    }

    /// The library writes an anchor only for an archive whose folder it has made itself, so the anchor and
    /// the global definitions begin as an archive of their own.
    fn leaders_folder(&self) -> PathBuf {
        self.setting.folder.join("definitions")
    }
}

impl Sink for ArchiveWriter<'_> {
    type Digest = ProcessDigest;
    type Tables = TaskNames;
    type Directions = Directions;
    type Conclusion = Defined;

    fn take(&self, seat: &Seat, process: &Process, timeline: &Timeline) -> Result<ProcessDigest> {
        let Setting { folder, options, .. } = self.setting;
        let (digest, ids) =
            ProcessWriter::new(folder, seat.id, process, timeline, options, &self.catalog).write()?;
        self.unmapped.lock().insert(seat.id, ids);
        Ok(digest)
    }

    fn tables(&self) -> Result<TaskNames> {
        let catalog = std::mem::replace(&mut *self.catalog.lock(), Catalog::new(&self.store));
        self.setting.budget.note_held("the distinct names that OTF2 must define", catalog.held_bytes());
        Ok(TaskNames::new(catalog.into_entries(), &self.unmapped.lock()))
    }

    fn conclude(
        &self,
        plan: &Plan,
        taken: Vec<Taken<'_, ProcessDigest>>,
        tables: Vec<TaskNames>,
    ) -> Result<(Defined, Vec<Directions>)> {
        let Setting { options, stop, .. } = self.setting;
        let mut processes = Vec::new();
        let mut first_location = LocationRef(0);
        for Taken { member, seat, digest } in &taken {
            processes.push(Placed { process: &member.process, seat: *seat, digest, first_location });
            first_location = first_location.plus(digest.locations.len());
        }

        let (numbering, translations) = Numbering::merge(tables, stop)?;
        let (definitions, refs) =
            GlobalDefinitions::new(numbering, &processes, &plan.clocks.description, options, stop)?;
        definitions.write(&self.leaders_folder(), stop)?;

        let mut directions = Vec::new();
        for translation in translations {
            directions.push(Directions {
                translation,
                definition_chunk: definitions.chunk,
                processes: Vec::new(),
            });
        }
        for (Taken { member, seat, .. }, refs) in taken.iter().zip(refs) {
            directions[member.address.task].processes.push((seat.id, refs));
        }
        Ok((Defined { locations: first_location.0 }, directions))
    }

    fn complete(&self, directions: Directions) -> Result<()> {
        let Directions { translation, definition_chunk, processes } = directions;
        let Setting { folder, stop, .. } = self.setting;
        let mapper = Mapper { folder, translation: &translation, definition_chunk, stop };

        let mut unmapped = std::mem::take(&mut *self.unmapped.lock());
        let mut locations = Vec::new();
        for (process, refs) in &processes {
            let ids = unmapped.remove(process).expect("the leader directs only what this task has taken");
            for (number, (ids, refs)) in ids.into_iter().zip(refs).enumerate() {
                locations.push((LocationRef::provisional(*process, number), ids, refs));
            }
        }
        locations
            .into_par_iter()
            .try_for_each(|(provisional, ids, refs)| mapper.finish(provisional, ids, refs))
    }

    fn seal(&self, Defined { locations }: Defined) -> Result<Written> {
        let Setting { folder, target, .. } = self.setting;
        // The anchor comes last, so that it never points at a part that is missing.
        for part in [GLOBAL_DEFINITIONS, ANCHOR] {
            let name = format!("{STAGED_NAME}.{part}");
            fs::rename(self.leaders_folder().join(&name), folder.join(&name))?;
        }
        fs::remove_dir_all(self.leaders_folder())?;
        Ok(Written {
            locations: Some(locations),
            warnings: limits::warnings(target, bytes_in(folder)?, locations),
            how_to_open: limits::how_to_open(target),
        })
    }
}
