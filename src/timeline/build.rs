//! Reads one process into a timeline, on every thread that is free. Each step takes what the one before left.

use std::sync::Arc;
use std::time::Duration;

use anyhow::{Result, anyhow};

use super::busy_curve;
use super::coalesce::{Coalesced, Coalescer};
use super::deferred_work::Waiting;
use super::gpu_activity::{Activities, GpuActivity};
use super::gpu_ranges::project;
use super::gpu_rows::GpuFiler;
use super::graph_replays::GraphNodes;
use super::host_rows::{HostFiler, HostOutlets};
use super::label::{Label, LabelId, Subject};
use super::labeler::Labeler;
use super::lane::Lane;
use super::lane_finder::MOST_LANES;
use super::lane_split::{Overfull, pack};
use super::memory_in_use::MemoryOperations;
use super::process_timeline::Timeline;
use super::row_filter::{FAR_APART_NS, Gates, Rules};
use super::settings::{Instructions, Recipe};
use super::time_selection::Selector;
use super::track::{Content, Track};
use super::track_name::track_name;
use super::track_records::Tracks;
use super::work_writer::WorkOutlets;
use crate::model::{Anomalies, Interval, Inventory, NameTable, Names, Tally};
use crate::read::{Capture, Rows, Workspace};
use crate::support::id::Id;
use crate::support::parallel::heaviest_first;
use crate::support::spill::{Store, Turn};
use crate::timeline::attribution::{Causes, Launches, Occurrences, Repeats, until_unambiguous};

/// Of the time of building a timeline; the rest is packing.
const READING_SHARE: f64 = 0.85;

/// `progress` takes the fraction that has just been done.
pub fn build(
    rows: &dyn Rows,
    capture: &Capture,
    recipe: &Recipe<'_>,
    instructions: &Instructions,
    store: &Arc<Store>,
    anomalies: &Anomalies,
    progress: &(dyn Fn(f64) + Sync),
) -> Result<Timeline> {
    let selector = Selector::new(recipe, instructions);
    let names = Names::new(store)?;
    let workspace =
        Workspace { names: &names, anomalies, store, progress: &|done| progress(done * READING_SHARE) };
    let filed = until_unambiguous(|repeats| {
        anomalies.clear();
        file(rows, capture, recipe, instructions, &selector, workspace, repeats)
    })?;
    let names = names.into_table();
    store.note_held("the names of one process's functions, kernels and counters", names.held_bytes());
    let timeline = lay_out(filed, names, recipe, instructions, selector.clip(), store)?;
    progress(1.0 - READING_SHARE);
    Ok(timeline)
}

/// Every row is on its track, but the tracks are not yet sorted.
struct Filed {
    tracks: Tracks,
    labels: Vec<Label>,
    block_labels: Vec<LabelId>,
    inventory: Arc<Inventory>,
    activity: Vec<GpuActivity>,
    occurrences: Occurrences,
    tally: Tally,
    notes: Vec<String>,
    warnings: Vec<String>,
}

fn file(
    rows: &dyn Rows,
    capture: &Capture,
    recipe: &Recipe<'_>,
    instructions: &Instructions,
    selector: &Selector,
    workspace: Workspace<'_>,
    repeats: &Repeats,
) -> Result<Result<Filed, Repeats>> {
    let Workspace { names, anomalies, store, .. } = workspace;
    let process = &instructions.process;
    let gpu_reader = rows.open(capture, recipe.wanted(), workspace)?;
    let inventory = gpu_reader.inventory();
    let labeler = Labeler::new(recipe, names);
    let rules = Rules { recipe, selector, labeler: &labeler, inventory: &inventory, names, anomalies };
    let tracks = Tracks::new(store);

    let gpu_gates = Gates::new(rules, process);
    let activities = Activities::new(store, inventory.agents.len());
    let graph_nodes = GraphNodes::new(store);
    let work_outlets = WorkOutlets {
        rules,
        instructions,
        gates: &gpu_gates,
        tracks: &tracks,
        activities: &activities,
        graph_nodes: &graph_nodes,
    };
    let launches = Launches::new(store);
    let waiting = Waiting::new(store);
    let memory_operations = MemoryOperations::new(store);
    let host_reader = gpu_reader
        .read(&|turn| Box::new(GpuFiler::new(work_outlets, &launches, &waiting, &memory_operations, turn)))?;

    let host_gates = Gates::new(rules, process);
    let linked = launches.link(repeats, process.clock)?;
    let causes = Causes::new(store);
    let is_awaited = !waiting.is_empty();
    let host_outlets = HostOutlets {
        rules,
        instructions,
        gates: &host_gates,
        tracks: &tracks,
        linked: &linked,
        causes: &causes,
        is_awaited,
    };
    host_reader.read(&|turn| Box::new(HostFiler::new(host_outlets, turn)))?;
    if let Some(repeats) = linked.unexpected_repeats()? {
        return Ok(Err(repeats));
    }

    let (occurrences, contexts) = causes.sweep(process.main_thread(), rules.names_kernels_by_launch())?;
    waiting.write(&contexts, work_outlets)?;
    drop(contexts);

    let mut derived = tracks.feed(Turn::derived(0));
    let memory_note = memory_operations.replay(rules, host_gates.gate(), &mut derived)?;
    let mut derived_spans =
        graph_nodes.file_replays(labeler.verdict(Subject::GpuGraph)?.label, &mut derived)?;
    if recipe.projects_ranges() {
        derived_spans += project(&occurrences, rules, &mut derived)?;
    }
    let activity = activities.finish()?;
    for gpu in activity.iter().filter(|_| recipe.adds_busy()) {
        busy_curve::add_curve(gpu, names, &mut derived)?;
    }
    derived.finish()?;

    let mut tally = host_gates.into_tally();
    let gpu_tally = gpu_gates.into_tally();
    let warnings =
        tally.recorded.get().zip(gpu_tally.recorded.get()).and_then(|(host, gpu)| clocks_apart(host, gpu));
    tally.merge(&gpu_tally);
    tally.derived_spans += derived_spans;
    let (labels, block_labels) = labeler.finish();
    Ok(Ok(Filed {
        tracks,
        labels,
        block_labels,
        inventory,
        activity,
        occurrences: if recipe.needs.occurrences { occurrences } else { Occurrences::default() },
        tally,
        notes: memory_note.into_iter().map(Into::into).collect(),
        warnings: warnings.into_iter().collect(),
    }))
}

/// rocprofiler-systems times the two by different clocks, which part when a host is suspended.
fn clocks_apart(host: Interval, gpu: Interval) -> Option<String> {
    let gap = gpu.start.saturating_sub(host.end).max(host.start.saturating_sub(gpu.end));
    (gap > FAR_APART_NS.max(host.duration()).max(gpu.duration())).then(|| {
        let gap = indicatif::HumanDuration(Duration::from_nanos(gap));
        format!(
            "the host's rows and the GPU's lie {gap} apart, so they were probably timed by different clocks"
        )
    })
}

fn lay_out(
    filed: Filed,
    names: NameTable,
    recipe: &Recipe<'_>,
    instructions: &Instructions,
    clip: Interval,
    store: &Arc<Store>,
) -> Result<Timeline> {
    let Filed { tracks, labels, block_labels, inventory, activity, occurrences, tally, notes, warnings } =
        filed;
    let (records, series, facts) = tracks.finish()?;
    let first_grouping = recipe.needs.groupings.first().copied();
    let coalescer =
        Coalescer { below: recipe.coalesce_below, labels: &labels, block_labels: &block_labels, store };
    let weights = records.values().map(|records| records.bytes()).collect();
    let packed = heaviest_first(records, weights, |(key, records)| {
        let name = track_name(&key, &inventory.agents, &instructions.process, recipe.options);
        let must_nest = recipe.needs.nesting || coalescer.below > 0;
        let runs =
            pack(records, key.content, must_nest, store).or_else(|error| match error.downcast_ref() {
                Some(Overfull(label)) => {
                    Err(too_many_lanes(&name, &names.get(labels[label.index()].category)?))
                }
                None => Err(error),
            })?;
        let mut lanes: Vec<_> = runs.into_iter().map(|records| Lane { records, clip }).collect();
        let mut coalesced = Coalesced::default();
        let mut uncoalesced = Vec::new();
        for lane in
            lanes.iter_mut().filter(|_| coalescer.below > 0 && !matches!(key.content, Content::Metrics(_)))
        {
            let (merged, count) = coalescer.coalesce(lane)?;
            let whole = std::mem::replace(lane, merged);
            uncoalesced.extend(recipe.needs.every_span.then_some(whole));
            if !key.content.is_derived() && (key.grouping.is_none() || key.grouping == first_grouping) {
                coalesced += count;
            }
        }
        Ok((
            Track { key, name, has_transfers: facts.with_transfers.contains(&key), lanes, uncoalesced },
            coalesced,
        ))
    })?;

    let mut coalesced = Coalesced::default();
    packed.iter().for_each(|(_, count)| coalesced += *count);
    Ok(Timeline {
        names,
        labels,
        series,
        inventory,
        tracks: packed.into_iter().map(|(track, _)| track).collect(),
        first_grouping,
        written: facts.written,
        memory_points: facts.memory_points,
        activity,
        occurrences,
        tally,
        coalesced,
        notes,
        warnings,
    })
}

fn too_many_lanes(track: &str, category: &str) -> anyhow::Error {
    anyhow!(
        "{track}: more than {} spans overlap without nesting, which is the limit of lanes for a track\n\
         Leave them out with --exclude-categories {}, or choose a window that holds fewer.",
        indicatif::HumanCount(MOST_LANES as u64),
        crate::support::text::printable(category)
    )
}
