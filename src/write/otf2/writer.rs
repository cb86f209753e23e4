//! The share of writing the OTF2 archive that one of the converter's MPI tasks does.

use std::collections::BTreeMap;
use std::fs;
use std::io::ErrorKind;
use std::path::PathBuf;
use std::sync::Arc;

use anyhow::Result;
use otf2_writer::{Archive, SMALLEST_CHUNK};
use parking_lot::Mutex;
use rayon::prelude::*;

use super::catalog::{Catalog, CatalogIds};
use super::definitions::GlobalDefinitions;
use super::earlier_output::{ANCHOR, GLOBAL_DEFINITIONS};
use super::events::ProcessWriter;
use super::locations::locations;
use super::mappings::TaskMappings;
use super::mpi_ranks::MpiRanks;
use super::numbering::{Numbering, TaskNames};
use super::recorded_communicators::RecordedCommunicators;
use super::refs::provisional_location;
use super::written_process::WrittenProcess;
use super::{limits, location_refs};
use crate::model::{Process, ProcessId};
use crate::plan::{JobProcess, Plan};
use crate::support::spill::Store;
use crate::timeline::Timeline;
use crate::write::sink::{Sink, SinkContext, Written};
use crate::write::staging::{STAGED_NAME, bytes_in};

pub struct ArchiveWriter<'a> {
    context: SinkContext<'a>,
    store: Arc<Store>,
    catalog: Mutex<Catalog>,
    communicators: Mutex<RecordedCommunicators>,
    /// The locations of each process that has been written, until their mapping tables can be written.
    unmapped: Mutex<BTreeMap<ProcessId, Vec<CatalogIds>>>,
}

/// The global definitions have been written.
pub struct Defined {
    locations: u64,
    stand_ins: u64,
}

impl<'a> ArchiveWriter<'a> {
    pub fn new(context: SinkContext<'a>) -> Result<Self> {
        match fs::create_dir(context.folder.join(STAGED_NAME)) {
            // Another task was first.
            Err(error) if error.kind() == ErrorKind::AlreadyExists => {}
            outcome => outcome?,
        }
        let store = Store::new(context.budget, context.stop);
        let catalog = Mutex::new(Catalog::new(&store));
        Ok(Self { context, store, catalog, communicators: Mutex::default(), unmapped: Mutex::default() })
    }

    /// The library writes an anchor only for an archive whose folder it has made itself, so the anchor and the global
    /// definitions begin as a separate archive.
    fn leaders_folder(&self) -> PathBuf {
        self.context.folder.join("definitions")
    }
}

impl Sink for ArchiveWriter<'_> {
    type ProcessResult = WrittenProcess;
    type TaskResult = (TaskNames, RecordedCommunicators);
    type TaskInstructions = TaskMappings;
    type Merged = Defined;

    fn locations(&self, process: &Process, timeline: &Timeline) -> Result<usize> {
        let options = self.context.options;
        let locations = locations(process, timeline, options);
        limits::check_locations(locations.len())?;
        locations.iter().try_for_each(|location| limits::check_texts(location, timeline, options))?;
        Ok(locations.len())
    }

    fn check_locations(&self, locations: usize) -> Result<()> {
        limits::check_locations(locations)
    }

    fn write_process(&self, process: &Process, timeline: &Timeline) -> Result<WrittenProcess> {
        let SinkContext { folder, options, .. } = self.context;
        let (written, ids) =
            ProcessWriter::new(folder, process, timeline, options, &self.catalog, &self.communicators)
                .write()?;
        self.unmapped.lock().insert(process.id, ids);
        Ok(written)
    }

    fn finish_task(&self) -> Result<Self::TaskResult> {
        let catalog = std::mem::replace(&mut *self.catalog.lock(), Catalog::new(&self.store));
        self.context.budget.note_held("the distinct names that OTF2 must define", catalog.held_bytes());
        let names = TaskNames::new(catalog.into_entries(), &self.unmapped.lock());
        Ok((names, std::mem::take(&mut self.communicators.lock())))
    }

    fn merge(
        &self,
        plan: &Plan,
        processes: Vec<(&JobProcess, WrittenProcess)>,
        task_results: Vec<Self::TaskResult>,
    ) -> Result<(Defined, Vec<TaskMappings>)> {
        let SinkContext { stop, .. } = self.context;
        let written =
            Vec::from_iter(processes.iter().map(|(job_process, written)| (&job_process.process, written)));
        let (names, communicators): (Vec<_>, Vec<_>) = task_results.into_iter().unzip();
        let mut recorded = RecordedCommunicators::default();
        communicators.into_iter().for_each(|of_task| recorded.absorb(of_task));
        let ranks = MpiRanks::new(&written, plan.mpi_positions_in_use().max(recorded.positions_in_use()))?;
        let listed = ranks.listed(&written);
        let locations = listed.iter().map(|listed| listed.written.locations.len()).sum();
        limits::check_locations(locations)?;
        let numbered = location_refs::number(&listed, !recorded.is_empty());

        let (numbering, translations) = Numbering::merge(names, stop)?;
        let (definitions, refs) =
            GlobalDefinitions::new(numbering, &numbered, &recorded, plan, self.context)?;
        definitions.write(&self.leaders_folder(), stop)?;

        let mut instructions = Vec::new();
        for translation in translations {
            instructions.push(TaskMappings {
                translation,
                definition_chunk: definitions.chunk,
                processes: Vec::new(),
            });
        }
        let archive = Archive { folder: self.context.folder, name: STAGED_NAME };
        for (listed, refs) in listed.iter().zip(refs) {
            if let Some((job_process, _)) = listed.index.map(|index| &processes[index]) {
                instructions[job_process.address.task].processes.push((job_process.process.id, refs));
            } else {
                archive.write_events(refs[0].location, |_| anyhow::Ok(()))?;
                archive.write_mappings(refs[0].location, SMALLEST_CHUNK, &[])?;
            }
        }
        let stand_ins = (listed.len() - processes.len()) as u64;
        Ok((Defined { locations: locations as u64, stand_ins }, instructions))
    }

    fn complete(&self, instructions: TaskMappings) -> Result<()> {
        let mut unmapped = std::mem::take(&mut *self.unmapped.lock());
        let mut locations = Vec::new();
        for (process, refs) in &instructions.processes {
            let ids = unmapped.remove(process).expect("the leader names only what this task has written");
            for (number, (ids, refs)) in ids.into_iter().zip(refs).enumerate() {
                locations.push((provisional_location(*process, number), ids, refs));
            }
        }
        locations.into_par_iter().try_for_each(|(provisional, ids, refs)| {
            self.context.stop.check()?;
            instructions.finish_location(self.context.folder, provisional, ids, refs)
        })
    }

    fn finish(&self, Defined { locations, stand_ins }: Defined, _: &[String]) -> Result<Written> {
        let SinkContext { folder, target, .. } = self.context;
        // The anchor comes last, so that it never points at a file that is missing.
        for extension in [GLOBAL_DEFINITIONS, ANCHOR] {
            let name = format!("{STAGED_NAME}.{extension}");
            fs::rename(self.leaders_folder().join(&name), folder.join(&name))?;
        }
        fs::remove_dir_all(self.leaders_folder())?;
        Ok(Written {
            comparison: None,
            summary: None,
            locations: Some(locations),
            warnings: limits::warnings(target, bytes_in(folder)?, locations, stand_ins),
            how_to_open: limits::how_to_open(target),
        })
    }
}
