//! Gives the locations of a written process their global references, once those are known.

use std::fs;
use std::path::Path;

use anyhow::Result;
use otf2_writer as otf2;
use otf2_writer::{Archive, CommRef, LocationRef, MetricRef, RmaWinRef, SMALLEST_CHUNK, chunk_for_refs};
use serde::{Deserialize, Serialize};

use super::catalog::CatalogIds;
use super::numbering::Translation;
use crate::model::ProcessId;
use crate::support::id::Id;
use crate::write::staging::STAGED_NAME;

/// What a task needs to know of the whole archive.
#[derive(Serialize, Deserialize)]
pub struct TaskMappings {
    pub(super) translation: Translation,
    pub(super) definition_chunk: u64,
    /// The references of each location of each of the task's processes.
    pub(super) processes: Vec<(ProcessId, Vec<GlobalRefs>)>,
}

/// A location's global reference, and the global references of whatever its events use that is not in the catalog.
#[derive(Serialize, Deserialize)]
pub struct GlobalRefs {
    pub location: LocationRef,
    pub metrics: Vec<MetricRef>,
    pub comms: Vec<CommRef>,
    pub rma_win: Option<RmaWinRef>,
}

impl TaskMappings {
    /// Renames the location's event file, which does not record its reference, and writes its `.def` file.
    pub fn finish_location(
        &self,
        folder: &Path,
        provisional: LocationRef,
        ids: CatalogIds,
        refs: &GlobalRefs,
    ) -> Result<()> {
        let event_file = |location: LocationRef| folder.join(STAGED_NAME).join(format!("{}.evt", location.0));
        fs::rename(event_file(provisional), event_file(refs.location))?;
        let tables = [
            (otf2::MappingType::String, translated(ids.strings, &self.translation.strings)),
            (otf2::MappingType::Region, translated(ids.regions, &self.translation.regions)),
            (otf2::MappingType::Attribute, translated(ids.attributes, &self.translation.attributes)),
            (otf2::MappingType::Metric, refs.metrics.iter().map(|metric| metric.0).collect()),
            (otf2::MappingType::Comm, refs.comms.iter().map(|comm| comm.0).collect()),
            (otf2::MappingType::RmaWin, refs.rma_win.iter().map(|rma_win| rma_win.0).collect()),
        ];
        // A file of one chunk is the same whatever the chunk size, and the library clears all of it.
        let is_small = chunk_for_refs(tables.iter().map(|(_, table)| table.len()).sum()) == SMALLEST_CHUNK;
        let chunk = if is_small { SMALLEST_CHUNK } else { self.definition_chunk };
        Ok(Archive { folder, name: STAGED_NAME }.write_mappings(refs.location, chunk, &tables)?)
    }
}

fn translated(ids: Vec<impl Id>, refs: &[impl Id]) -> Vec<u32> {
    ids.into_iter().map(|id| refs[id.index()].index() as u32).collect()
}
