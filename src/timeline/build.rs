//! Reads one process into a timeline, on every thread that is free: the GPU's rows, the host's rows, the sweep over
//! ranges, the deferred work, the derived tracks, and at last the lanes.

use std::sync::Arc;

use anyhow::Result;
use parking_lot::Mutex;

use super::activity::{ActivityRecords, ProcessActivity};
use super::attribution::{
    LaunchIndexBuilder, Occurrences, RangeSweep, RcclCalls, RcclLaunches, SharedIds, Swept, until_unambiguous,
};
use super::build_context::BuildContext;
use super::busy_curve;
use super::coalesce::{Coalesced, Coalescer};
use super::deferred_work::DeferredWork;
use super::exchange_links::ExchangeLinks;
use super::gpu_ranges::project;
use super::gpu_rows::GpuRows;
use super::graph_replays::GraphNodes;
use super::host_rows::HostRows;
use super::label::{Label, LabelId, LabelKey};
use super::labeler::Labeler;
use super::lane::Lane;
use super::lane_finder::MOST_LANES;
use super::lane_split::{NoLaneLeft, split_into_lanes};
use super::memory_in_use::MemoryOperations;
use super::process_timeline::Timeline;
use super::settings::{ProcessPlan, TimelineSettings};
use super::sweep_input::SweepInput;
use super::time_selection::TimeSelection;
use super::track::{Content, Track};
use super::track_name::track_name;
use super::track_records::TrackRecords;
use crate::api::Remark;
use crate::model::{
    Anomalies, Anomaly, FAR_APART_NS, Interval, Inventory, NameTable, Names, Paradigm, RowKind, RowStats,
};
use crate::read::{OpenProcess, ReadContext};
use crate::support::duration::duration;
use crate::support::error::ErrorKind;
use crate::support::id::Id;
use crate::support::parallel::heaviest_first;
use crate::support::remedy::Remedy;
use crate::support::spill::{FeedOrder, Store};

/// Reading takes about this share of the time to build a timeline. Splitting tracks into lanes takes the rest.
const READING_SHARE: f64 = 0.85;
/// A label takes about this much memory, with its symbol and what the sinks keep for it.
const BYTES_PER_LABEL: u64 = 360;

pub fn build(
    source: OpenProcess<'_>,
    settings: &TimelineSettings<'_>,
    process_plan: &ProcessPlan,
    links: ExchangeLinks<'_>,
    anomalies: &Anomalies,
) -> Result<Timeline> {
    let OpenProcess { store, progress, .. } = source;
    let time_selection = TimeSelection::new(settings, process_plan);
    let names = Names::new(store)?;
    let context =
        ReadContext { names: &names, anomalies, store, progress: &|done| progress(done * READING_SHARE) };
    let decided = Decided { settings, process_plan, links, time_selection: &time_selection };
    let read = |rccl_launches: &RcclLaunches| {
        until_unambiguous(|shared_ids| {
            anomalies.clear();
            read_rows(source, decided, context, shared_ids, rccl_launches)
        })
    };
    let mut unsorted = read(&RcclLaunches::default())?;
    // Some RCCL kernels have names that we do not know and were taken for computation, so the process is read again.
    if unsorted.has_calls_without_kernel {
        drop(unsorted);
        unsorted = read(&RcclCalls::read(source, &names)?.launches(source, &names)?)?;
    }
    anomalies.add(Anomaly::WildTimestamp, process_plan.wild_times);
    let names = names.into_table();
    let held = names.held_bytes() + unsorted.labels.len() as u64 * BYTES_PER_LABEL;
    store.note_held("the names of one process's functions, kernels and counters", held);
    let timeline = lay_out(unsorted, names, settings, process_plan, time_selection, store)?;
    progress(1.0 - READING_SHARE);
    Ok(timeline)
}

/// Every row is on its track, but the tracks are not yet sorted.
struct UnsortedTimeline {
    tracks: TrackRecords,
    labels: Vec<Label>,
    block_labels: Vec<LabelId>,
    inventory: Arc<Inventory>,
    activity: ProcessActivity,
    occurrences: Occurrences,
    stats: RowStats,
    remarks: Vec<Remark>,
    has_calls_without_kernel: bool,
}

/// What is the same for every reading of a process.
#[derive(Clone, Copy)]
struct Decided<'a> {
    settings: &'a TimelineSettings<'a>,
    process_plan: &'a ProcessPlan,
    links: ExchangeLinks<'a>,
    time_selection: &'a TimeSelection,
}

fn read_rows(
    source: OpenProcess<'_>,
    Decided { settings, process_plan, links, time_selection }: Decided<'_>,
    context: ReadContext<'_>,
    shared_ids: &SharedIds,
    rccl_launches: &RcclLaunches,
) -> Result<Result<UnsortedTimeline, SharedIds>> {
    let ReadContext { names, anomalies, store, .. } = context;
    let process = &process_plan.process;
    let gpu_reader = source.open(settings.wanted(), context)?;
    let inventory = gpu_reader.inventory();
    let labeler = Labeler::new(settings, names);
    let tracks = TrackRecords::new(store, settings.has_tracks());
    let activities = ActivityRecords::new(store);
    let graph_nodes = GraphNodes::new(store);
    let (gpu_stats, host_stats) = (Mutex::default(), Mutex::default());
    let gpu = BuildContext {
        settings,
        process_plan,
        time_selection,
        labeler: &labeler,
        inventory: &inventory,
        names,
        rccl_launches,
        anomalies,
        stats: &gpu_stats,
        tracks: &tracks,
        activities: &activities,
        graph_nodes: &graph_nodes,
    };
    let host = BuildContext { stats: &host_stats, ..gpu };

    let launches = LaunchIndexBuilder::new(store);
    let deferred = DeferredWork::new(store);
    let memory = MemoryOperations::new(store);
    let host_reader = gpu_reader.read(&|order| {
        Box::new(GpuRows::new(gpu, launches.feed(order), deferred.feed(order), memory.feed(order), order))
    })?;

    let sweep = RangeSweep::new(store);
    let host_rows = |order| {
        HostRows::new(host, SweepInput::new(host, sweep.feed(order), !deferred.is_empty()), links, order)
    };
    if let Some(shared_ids) = launches.read_host_rows(host_reader, shared_ids, &process.clock, host_rows)? {
        return Ok(Err(shared_ids));
    }

    let Swept { occurrences, contexts, has_calls_without_kernel } =
        sweep.sweep(process.main_thread(), gpu.names_kernels_by_launch())?;
    deferred.write(&contexts, gpu)?;
    drop(contexts);

    let mut derived = tracks.feed(FeedOrder::derived(0));
    let memory_note = memory.replay(host, &mut derived)?;
    let mut derived_spans =
        if settings.projects_ranges() { project(&occurrences, gpu, &mut derived)? } else { 0 };
    derived_spans += graph_nodes.write_replays(labeler.class(LabelKey::GpuGraph)?.label, &mut derived)?;
    let activity = activities.finish()?;
    for (agent, work) in
        activity.work.iter().filter(|(agent, _)| settings.adds_busy() && inventory.gpu(*agent).is_some())
    {
        busy_curve::add_curve(*agent, work, time_selection.clip(), names, &mut derived)?;
    }
    derived.finish()?;

    let (mut stats, gpu_stats) = (host_stats.into_inner(), gpu_stats.into_inner());
    inventory.other_events.iter().for_each(|&(name, kind, count)| stats.add_other_events(name, kind, count));
    let warning =
        stats.recorded.get().zip(gpu_stats.recorded.get()).and_then(|(host, gpu)| clocks_apart(host, gpu));
    stats.merge(&gpu_stats);
    stats.derived_spans += derived_spans;
    let (labels, block_labels) = labeler.finish();
    Ok(Ok(UnsortedTimeline {
        tracks,
        labels,
        block_labels,
        inventory,
        activity,
        occurrences: if settings.needs.activity { occurrences } else { Occurrences::default() },
        stats,
        remarks: memory_note.map(Remark::note).into_iter().chain(warning.map(Remark::warning)).collect(),
        has_calls_without_kernel: has_calls_without_kernel && gpu_stats.kinds.contains_key(&RowKind::Kernel),
    }))
}

/// rocprofiler-systems times the host and the GPU by different clocks, which move apart when a host is suspended.
fn clocks_apart(host: Interval, gpu: Interval) -> Option<String> {
    let gap = gpu.start.saturating_sub(host.end).max(host.start.saturating_sub(gpu.end));
    (gap > FAR_APART_NS.max(host.duration()).max(gpu.duration())).then(|| {
        let gap = duration(gap);
        format!(
            "the host's rows and the GPU's lie {gap} apart, so they were probably timed by different clocks"
        )
    })
}

fn lay_out(
    unsorted: UnsortedTimeline,
    names: NameTable,
    settings: &TimelineSettings<'_>,
    process_plan: &ProcessPlan,
    time_selection: TimeSelection,
    store: &Arc<Store>,
) -> Result<Timeline> {
    let UnsortedTimeline { tracks, labels, block_labels, inventory, stats, .. } = unsorted;
    let clip = time_selection.clip();
    let (records, series, facts) = tracks.finish()?;
    let first_grouping = settings.needs.groupings.first().copied();
    let calls_mpi = labels.iter().any(|label| label.paradigm == Paradigm::Mpi);
    let weights = records.values().map(|records| records.bytes()).collect();
    let laid_out = heaviest_first(records, weights, |(key, records)| {
        let name = track_name(&key, &inventory.agents, &process_plan.process, settings.options);
        let splits_paradigms = calls_mpi && key.content == Content::Calls;
        let coalescer = Coalescer {
            below: settings.coalesce_below,
            labels: &labels,
            block_labels: &block_labels,
            store,
            splits_paradigms,
        };
        let must_nest = settings.needs.nesting || coalescer.below > 0;
        let lane_records = split_into_lanes(records, key.content, must_nest, store).or_else(|error| {
            match error.downcast_ref() {
                Some(NoLaneLeft(label)) => {
                    Err(too_many_lanes(&name, &names.get(labels[label.index()].category)?))
                }
                None => Err(error),
            }
        })?;
        let mut lanes: Vec<_> = lane_records.into_iter().map(|records| Lane { records, clip }).collect();
        let mut coalesced = Coalesced::default();
        for lane in
            lanes.iter_mut().filter(|_| coalescer.below > 0 && !matches!(key.content, Content::Metrics(_)))
        {
            let (merged, count) = coalescer.coalesce(lane)?;
            *lane = merged;
            if !key.content.is_derived() && (key.grouping.is_none() || key.grouping == first_grouping) {
                coalesced += count;
            }
        }
        Ok((Track { key, name, has_transfers: facts.with_transfers.contains(&key), lanes }, coalesced))
    })?;

    let mut coalesced = Coalesced::default();
    laid_out.iter().for_each(|(_, count)| coalesced += *count);
    Ok(Timeline {
        names,
        labels,
        series,
        inventory,
        tracks: laid_out.into_iter().map(|(track, _)| track).collect(),
        first_grouping,
        written: facts.written,
        memory_points: facts.memory_points,
        activity: unsorted.activity,
        occurrences: unsorted.occurrences,
        time_selection,
        stats,
        coalesced,
        remarks: unsorted.remarks,
    })
}

fn too_many_lanes(track: &str, category: &str) -> anyhow::Error {
    let message = format!(
        "{track}: more than {} spans overlap without nesting, which is the limit of lanes for a track",
        indicatif::HumanCount(MOST_LANES as u64)
    );
    ErrorKind::Input
        .error(message)
        .remedy(Remedy::ExcludeCategory(category.into()))
        .remedy(Remedy::SelectLess)
        .into()
}
