//! Reads one process into a timeline, on every thread that is free.

use std::cmp::Reverse;
use std::sync::Arc;

use anyhow::Result;
use rayon::prelude::*;

use super::progress::Share;
use crate::rocpd::{Database, Layout, Lookups, Phase, Reader};
use crate::spill::Store;
use crate::timeline::{Anomalies, Builder, Names, Recipe, Timeline, Unpacked};

/// Roughly how a conversion's time divides; what is left is packing and writing.
const PHASES: [(Phase, f64); 4] =
    [(Phase::Events, 0.2), (Phase::GpuWork, 0.2), (Phase::Regions, 0.25), (Phase::Samples, 0.05)];

pub fn read(
    database: &Database,
    layout: &Layout,
    recipe: &Recipe,
    clock_shift: i64,
    store: &Arc<Store>,
    anomalies: &Anomalies,
    progress: &Share<'_>,
) -> Result<(Timeline, Vec<Unpacked>)> {
    let names = Names::default();
    let lookups = Lookups::read(database, layout, &names, anomalies)?;
    let mut reader = Reader::new(database, layout, &lookups, &names, anomalies, store, recipe.additions.args);
    let mut builder = Builder::new(recipe, clock_shift, &lookups.definitions, &names, anomalies, store);
    for (phase, fraction) in PHASES {
        let parts = reader.begin(phase)?;
        parts.iter().par_bridge().try_for_each(|part| {
            let mut filer = builder.filer(part.turn);
            reader.scan(part, &mut |rows| filer.file(rows))?;
            progress.advance(fraction / parts.len() as f64);
            filer.finish()
        })?;
        if phase == Phase::GpuWork {
            builder.end_gpu_work()?;
        }
    }
    reader.finish();
    builder.finish()
}

pub fn pack((mut timeline, tracks): (Timeline, Vec<Unpacked>)) -> Result<Timeline> {
    let weights = tracks.iter().map(Unpacked::weight).collect();
    timeline.tracks = heaviest_first(tracks, weights, Unpacked::pack)?;
    Ok(timeline)
}

/// Maps in parallel and keeps the order. Starting with the heaviest keeps one from running alone at the end.
pub fn heaviest_first<I: Send, O: Send>(
    items: impl IntoIterator<Item = I>,
    weights: Vec<u64>,
    work: impl Fn(I) -> Result<O> + Sync,
) -> Result<Vec<O>> {
    let mut queue: Vec<_> = items.into_iter().zip(weights).enumerate().collect();
    queue.sort_by_key(|(_, (_, weight))| Reverse(*weight));
    let results = queue.into_iter().par_bridge().map(|(position, (item, _))| Ok((position, work(item)?)));
    let mut results = results.collect::<Result<Vec<_>>>()?;
    results.sort_by_key(|(position, _)| *position);
    Ok(results.into_iter().map(|(_, result)| result).collect())
}
