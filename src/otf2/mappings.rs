//! Gives the locations of a written process their global ids, once those are known.

use std::fs;
use std::path::Path;

use anyhow::Result;
use otf2_sys as sys;

use super::definitions::chunk_for_ids;
use super::handles::{Archive, SMALLEST_CHUNK};
use super::{GlobalIds, Translation};
use crate::output::STAGED_NAME;

/// A dense id needs the lane counts of all earlier processes, which a worker cannot wait for. These
/// never clash with dense ones: the first process has its own already, and the others' are far above.
pub fn provisional_location(process: usize, number: usize) -> u64 {
    (process as u64) << 32 | number as u64
}

pub struct ProcessIds {
    pub(super) process: usize,
    pub(super) locations: Vec<LocationIds>,
}

pub(super) struct LocationIds {
    pub in_catalog: Translation,
    pub metrics: usize,
    pub has_transfers: bool,
}

impl ProcessIds {
    /// Renames each location's event file, which does not record its id, and writes its `.def` file.
    pub fn finish(
        &self,
        folder: &Path,
        own: &GlobalIds,
        global: &Translation,
        definition_chunk: u64,
    ) -> Result<()> {
        let event_file = |location: u64| folder.join(STAGED_NAME).join(format!("{location}.evt"));
        let mut metrics = own.metrics.iter().copied();
        for (number, ids) in self.locations.iter().enumerate() {
            let (provisional, location) =
                (provisional_location(self.process, number), own.first_location + number as u64);
            if provisional != location {
                fs::rename(event_file(provisional), event_file(location))?;
            }
            let through =
                |local: &[u32], global: &[u32]| local.iter().map(|id| global[*id as usize]).collect();
            let tables: [(_, Vec<u32>); 5] = [
                (sys::OTF2_MAPPING_STRING, through(&ids.in_catalog.strings, &global.strings)),
                (sys::OTF2_MAPPING_REGION, through(&ids.in_catalog.regions, &global.regions)),
                (sys::OTF2_MAPPING_ATTRIBUTE, through(&ids.in_catalog.attributes, &global.attributes)),
                (sys::OTF2_MAPPING_METRIC, metrics.by_ref().take(ids.metrics).collect()),
                (sys::OTF2_MAPPING_RMA_WIN, ids.has_transfers.then_some(own.window).into_iter().collect()),
            ];
            // A file of one chunk is the same whatever the chunk size, and the library clears all of it.
            let is_small = chunk_for_ids(tables.iter().map(|(_, ids)| ids.len()).sum()) == SMALLEST_CHUNK;
            let archive = Archive::join(folder, if is_small { SMALLEST_CHUNK } else { definition_chunk })?;
            archive.write_mappings(location, &tables)?;
            archive.close()?;
        }
        Ok(())
    }
}
