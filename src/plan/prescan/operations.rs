//! Reads the operations by which one process communicates.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::collections::hash_map::Entry;
use std::hash::BuildHasher;

use anyhow::Result;
use foldhash::HashMap;
use foldhash::fast::FixedState;
use parking_lot::Mutex;
use serde::{Deserialize, Serialize};

use super::repeated_events::RepeatedEvents;
use crate::model::naming::{KernelClassifier, kernel_activity};
use crate::model::{Activity, Agent, Interval, Inventory, Kernel, Library, NameId, Names, OperationKind};
use crate::model::{RecordedOperation, Region, RegionName, Row, is_mpi_range, mpi_function};
use crate::plan::clock_fit::are_few;
use crate::plan::collectives::{Channel, Operation, Participant, RecordedCall, RecordedGroup};
use crate::read::{OpenProcess, RowChoice, RowRequest, RowVisitor};
use crate::timeline::attribution::RcclCalls;

/// So many sites show whether they repeat, if a step has up to a quarter as many operations.
const SITES_COMPARED: usize = 2048;
const FEWEST_REPEATS: usize = 4;

/// How much of a process is read. Each depth includes the ones before it.
#[derive(Clone, Copy, PartialEq, PartialOrd, Serialize, Deserialize)]
pub enum Depth {
    /// The kernels and MPI calls that their own names show to communicate.
    Names,
    /// This adds RCCL's calls, which say what a kernel does, and ranges that wrap MPI calls.
    Calls,
    /// This adds the ranges and the pauses of the GPU that repeat.
    Events,
}

#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct OperationRequest {
    pub depth: Depth,
    /// Rows outside this are on another clock.
    pub plausible: Interval,
    /// Logged collectives are matched by MPI's rules. They are only needed here to link the clocks of ranks without a log.
    pub wants_logged_calls: bool,
    /// Without this, a deeper scan passes over MPI's functions, and so need not read a log at all.
    pub wants_mpi: bool,
}

#[derive(Default, Serialize, Deserialize)]
pub struct ProcessOperations {
    pub participants: Vec<Participant>,
    pub events: Option<Participant>,
    /// The times that the process spent in `MPI_Init` and in `MPI_Finalize`.
    pub init_and_finalize: [Option<Interval>; 2],
}

struct Seen {
    operation: Operation,
    /// An MPI call has no GPU.
    gpu: Option<Agent>,
    /// This counts the kernels of all kinds.
    dispatch_id: u64,
    correlation_id: u64,
    /// The kernel's name, which is empty for an MPI call.
    name: NameId,
    group: Option<Box<PlaceInGroup>>,
}

#[derive(Clone, Copy)]
struct PlaceInGroup {
    /// A position among the process's groups.
    group: usize,
    sequence: Option<u64>,
    is_root: bool,
}

struct Scan<'a> {
    request: OperationRequest,
    classifier: &'a KernelClassifier,
    names: &'a Names,
    activities: Mutex<HashMap<NameId, Activity>>,
    seen: Mutex<Vec<Seen>>,
    init_and_finalize: Mutex<[Option<Interval>; 2]>,
}

pub fn scan_operations(
    source: OpenProcess<'_>,
    request: OperationRequest,
    classifier: &KernelClassifier,
) -> Result<ProcessOperations> {
    let names = &Names::new(source.store)?;
    let (activities, seen, init_and_finalize) = Default::default();
    let scan = Scan { request, classifier, names, activities, seen, init_and_finalize };
    let calls = RcclCalls::default();
    let events =
        (request.depth == Depth::Events).then(|| RepeatedEvents::new(source.store, request.plausible));
    let kernel = |row: &Row<Kernel>| {
        events.iter().try_for_each(|events| events.add_kernel(row))?;
        if row.what.operation.is_some() || scan.communicates(row.what.symbol.display_name)? {
            scan.add_kernel(row)?;
        }
        Ok(())
    };
    let region = |row: &Row<Region>| match &row.what.title {
        _ if row.repeats_logged_call() => Ok(()),
        RegionName::Function(name) => scan.add_region(row, &names.text(*name)?, &calls),
        RegionName::Text { text, .. } if request.depth >= Depth::Calls => {
            events.iter().try_for_each(|events| events.add_range(row, text))?;
            scan.add_region(row, text, &calls)
        }
        RegionName::Text { text, .. } => calls.add(row, text, names),
    };
    let inventory = RowVisitor { kernel: &kernel, region: &region }.read(source, scan.wanted(), names)?;
    // It takes another reading, which the least depth needs only to fill in groups.
    if request.depth >= Depth::Calls || lacks_some_groups(&scan.seen.lock()) {
        scan.add_kinds(calls, source)?;
    }

    let mut seen = scan.seen.into_inner();
    if lacks_some_groups(&seen) {
        fill_in_groups(&mut seen, &inventory);
    }
    source.store.note_held("the collectives of one process", size_of_val(&*seen) as u64);
    Ok(ProcessOperations {
        participants: participants(seen, &inventory),
        events: events.map(|events| events.finish(names)).transpose()?,
        init_and_finalize: scan.init_and_finalize.into_inner(),
    })
}

fn mpi_collective(name: &str) -> Option<OperationKind> {
    mpi_function(name).and_then(|_| OperationKind::of(name)).filter(|kind| !kind.is_point_to_point())
}

/// The text of a range is only known once its row has been read, so all ranges are.
fn is_rccl_or_range(function: &str) -> bool {
    function.starts_with("nccl") || function.starts_with("roctx") || function == "UserMarker"
}

/// The position of the call in `init_and_finalize`.
fn init_or_finalize(name: &str) -> Option<usize> {
    let function = mpi_function(name)?;
    let is = |other: &&str| function.eq_ignore_ascii_case(other);
    [&["Init", "Init_thread"][..], &["Finalize"]].iter().position(|names| names.iter().any(is))
}

impl Scan<'_> {
    fn wanted(&self) -> RowRequest {
        let kernels = match self.request.depth == Depth::Events || self.classifier.has_patterns() {
            true => RowChoice::All,
            false => RowChoice::Named(|name| kernel_activity(name) == Activity::Communication),
        };
        match self.request.depth {
            Depth::Names => {
                let regions = RowChoice::Named(|name| {
                    mpi_collective(name).is_some() || init_or_finalize(name).is_some()
                });
                RowRequest { links_and_texts: false, ..RowRequest::links_of(kernels, regions) }
            }
            _ if self.request.wants_mpi => RowRequest::links_of(
                kernels,
                RowChoice::Named(|name| is_rccl_or_range(name) || is_mpi_range(name)),
            ),
            _ => RowRequest::links_of(kernels, RowChoice::Named(is_rccl_or_range)),
        }
    }

    fn communicates(&self, name: NameId) -> Result<bool> {
        let activity = match self.activities.lock().entry(name) {
            Entry::Occupied(known) => *known.get(),
            Entry::Vacant(new) => *new.insert(self.classifier.activity(&self.names.text(name)?)),
        };
        Ok(activity == Activity::Communication)
    }

    fn operation<T>(&self, row: &Row<T>, channel: Channel, kind: Option<OperationKind>) -> Option<Operation> {
        let Interval { start, end } = row.times().filter(|times| self.request.plausible.encloses(*times))?;
        Some(Operation { start, end, row_id: row.id, channel, site: 0, kind, names_peer: false })
    }

    fn add_kernel(&self, row: &Row<Kernel>) -> Result<()> {
        let (placement, recorded) = (row.what.placement, row.what.operation.as_deref());
        let name = recorded.map(|recorded| self.names.text(recorded.name)).transpose()?;
        let message = recorded.and_then(|recorded| recorded.message);
        let stream = || Channel::local((placement.queue, placement.stream));
        let channel = message.map_or_else(stream, |message| Channel::named(message.sequence));
        if let Some(operation) = self.operation(row, channel, name.as_deref().and_then(OperationKind::of)) {
            self.seen.lock().push(Seen {
                operation: Operation { names_peer: message.is_some(), ..operation },
                gpu: Some(placement.agent),
                dispatch_id: row.what.dispatch_id.unwrap_or(row.id),
                correlation_id: row.correlation_id,
                name: row.what.symbol.display_name,
                group: recorded.and_then(|&RecordedOperation { group, sequence, is_root, .. }| {
                    Some(Box::new(PlaceInGroup { group: group?, sequence, is_root }))
                }),
            });
        }
        Ok(())
    }

    fn add_region(&self, row: &Row<Region>, name: &str, calls: &RcclCalls) -> Result<()> {
        if let Some(call) = init_or_finalize(name).filter(|_| !row.what.is_instant) {
            let known = &mut self.init_and_finalize.lock()[call];
            let times = row.times().filter(|times| self.request.plausible.encloses(*times));
            *known = known.iter().copied().chain(times).reduce(Interval::hull);
        }
        let is_wanted = !row.what.is_instant && (self.request.wants_logged_calls || row.logged().is_none());
        let kind = mpi_collective(name).filter(|_| is_wanted);
        if let Some(operation) = kind.and_then(|_| self.operation(row, Channel::local(row.thread), kind)) {
            self.seen.lock().push(Seen {
                operation,
                gpu: None,
                dispatch_id: 0,
                correlation_id: 0,
                name: NameId::EMPTY,
                group: None,
            });
        }
        if self.request.depth >= Depth::Calls { calls.add(row, name, self.names) } else { Ok(()) }
    }

    fn add_kinds(&self, calls: RcclCalls, source: OpenProcess<'_>) -> Result<()> {
        let launches = calls.launches(source, self.names)?;
        let known: foldhash::HashSet<_> = self.seen.lock().iter().map(|seen| seen.correlation_id).collect();
        let has_kernel = |id: &&u64| known.contains(*id);
        // A call and its launch have an id each, and a kernel has one of the two.
        if 2 * launches.in_calls.keys().filter(has_kernel).count() < launches.in_calls.len() {
            let kernel = |row: &Row<Kernel>| {
                let is_new = launches.in_calls.contains_key(&row.correlation_id)
                    && !known.contains(&row.correlation_id);
                let activity = || {
                    Ok::<_, anyhow::Error>(
                        self.classifier
                            .activity_in_operation(&self.names.text(row.what.symbol.display_name)?),
                    )
                };
                if is_new && activity()? == Activity::Communication { self.add_kernel(row) } else { Ok(()) }
            };
            let wanted = RowRequest::links_of(RowChoice::All, RowChoice::Nothing);
            RowVisitor { kernel: &kernel, region: &|_| Ok(()) }.read(source, wanted, self.names)?;
        }
        for seen in self.seen.lock().iter_mut().filter(|seen| seen.operation.kind.is_none()) {
            let id = &seen.correlation_id;
            if let Some(call) = launches.in_calls.get(id).or(launches.in_ranges.get(id)) {
                seen.operation.kind = OperationKind::of(&self.names.text(*call)?);
            }
        }
        Ok(())
    }
}

fn lacks_some_groups(seen: &[Seen]) -> bool {
    seen.iter().any(|seen| seen.group.is_some())
        && seen.iter().any(|seen| seen.gpu.is_some() && seen.group.is_none())
}

/// PyTorch fails to record the group of some kernels. Such a collective, which the range around its launch shows to be
/// PyTorch's, is in the group of the other kernels with its name on its stream, if all of those are in one.
fn fill_in_groups(seen: &mut [Seen], inventory: &Inventory) {
    let place = |seen: &Seen| (seen.gpu, seen.operation.channel, seen.name);
    seen.sort_unstable_by_key(|seen| (place(seen), seen.operation.start, seen.operation.row_id));
    for alike in seen.chunk_by_mut(|a, b| place(a) == place(b)) {
        let mut groups = alike.iter().filter_map(|seen| Some(seen.group.as_ref()?.group));
        let Some(group) = groups.next() else { continue };
        if groups.any(|other| inventory.groups[other].name != inventory.groups[group].name) {
            continue;
        }
        let is_collective = |seen: &&mut Seen| {
            seen.operation.kind.map_or(seen.group.is_some(), |kind| !kind.is_point_to_point())
        };
        let mut collectives: Vec<_> = alike.iter_mut().filter(is_collective).collect();
        let recorded: Vec<_> = (0..)
            .zip(&collectives)
            .filter_map(|(position, seen)| Some((position, seen.group.as_ref()?.sequence)))
            .collect();
        for (position, seen) in (0_u64..).zip(&mut collectives).filter(|(_, seen)| seen.group.is_none()) {
            // The nearest recorded collective on each side says which number it has. They must agree.
            let next = recorded.partition_point(|(other, _)| *other < position);
            let mut numbers = [next.wrapping_sub(1), next]
                .into_iter()
                .filter_map(|side| recorded.get(side))
                .map(|(other, sequence)| {
                    sequence.map(|number| number.wrapping_add(position).wrapping_sub(*other))
                });
            if let Some(sequence) = numbers.next().filter(|first| numbers.all(|second| second == *first)) {
                seen.group = Some(Box::new(PlaceInGroup { group, sequence, is_root: false }));
            }
        }
    }
}

fn participants(mut seen: Vec<Seen>, inventory: &Inventory) -> Vec<Participant> {
    for seen in seen.iter_mut().filter(|seen| !seen.operation.names_peer) {
        if let Some(group) = &seen.group {
            seen.operation.channel = Channel::named(&inventory.groups[group.group].name);
        }
    }
    seen.sort_unstable_by_key(|Seen { gpu, operation, .. }| {
        (*gpu, operation.channel, operation.start, Reverse(operation.end), operation.row_id)
    });
    // One call may be recorded as `MPI_X` and, inside that, as `PMPI_X`.
    seen.dedup_by(|inner, outer| {
        (inner.gpu, inner.operation.channel) == (None, outer.operation.channel)
            && inner.operation.end <= outer.operation.end
    });
    seen.chunk_by_mut(|a, b| (a.gpu, a.operation.channel) == (b.gpu, b.operation.channel))
        .for_each(add_sites);
    seen.chunk_by_mut(|a, b| a.gpu == b.gpu).map(|on_gpu| participant(on_gpu, inventory)).collect()
}

/// A place in a program is known by how many kernels come between its operation and those before and after it.
fn add_sites(on_channel: &mut [Seen]) {
    for position in 0..on_channel.len() {
        let distance = |other: usize| {
            Some(on_channel.get(other)?.dispatch_id.abs_diff(on_channel[position].dispatch_id))
        };
        let distances = [position.wrapping_sub(1), position + 1].map(distance);
        on_channel[position].operation.site = FixedState::default().hash_one(distances) as u16;
    }
    // The first and the last have one neighbour each, and go with another that is like them on that side.
    let distance = |a: usize, b: usize| on_channel[a].dispatch_id.abs_diff(on_channel[b].dispatch_id);
    let last = on_channel.len() - 1;
    let like_first = (1..last).find(|other| distance(*other, other + 1) == distance(0, 1));
    let like_last = (1..last).rfind(|other| distance(*other, other - 1) == distance(last, last - 1));
    for (position, like) in [(0, like_first), (last, like_last)] {
        on_channel[position].operation.site = on_channel[like.unwrap_or(position)].operation.site;
    }
    if !repeat(&Vec::from_iter(on_channel.iter().take(SITES_COMPARED).map(|seen| seen.operation.site))) {
        on_channel.iter_mut().for_each(|seen| seen.operation.site = 0);
    }
}

/// On a stream that runs beside the others, the kernels in between may vary by chance. Sites then do not repeat with the steps.
fn repeat(sites: &[u16]) -> bool {
    (1..=sites.len() / FEWEST_REPEATS).any(|period| {
        let differing = sites.iter().zip(&sites[period..]).filter(|(a, b)| a != b).count();
        are_few(differing, sites.len() - period)
    })
}

fn participant(seen: &mut [Seen], inventory: &Inventory) -> Participant {
    seen.sort_by_key(|seen| seen.operation.end);
    // Each cycle of the profiler names the groups anew.
    let mut groups = BTreeMap::new();
    for (position, seen) in (0..).zip(&*seen).filter(|(_, seen)| !seen.operation.is_point_to_point()) {
        if let Some(&PlaceInGroup { group, sequence, is_root }) = seen.group.as_deref() {
            let group = &inventory.groups[group];
            let recorded = groups
                .entry(&group.name)
                .or_insert_with(|| RecordedGroup { group: group.clone(), calls: Vec::new() });
            recorded.calls.push(RecordedCall { operation: position, sequence, is_root });
        }
    }
    Participant {
        library: if seen[0].gpu.is_some() { Library::Rccl } else { Library::Mpi },
        operations: seen.iter().map(|seen| seen.operation).collect(),
        groups: groups.into_values().collect(),
    }
}
