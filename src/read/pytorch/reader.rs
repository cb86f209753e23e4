//! Makes rows of a process's records.

use std::sync::Arc;

use anyhow::Result;
use rayon::prelude::*;
use serde::Deserialize;

use super::cycles::Cycles;
use super::parsed_trace::*;
use crate::model::*;
use crate::read::capture::Capture;
use crate::read::source::*;
use crate::support::id::Id;
use crate::support::spill::{FeedOrder, SortedRecords, decode};

const BATCH_ROWS: usize = 1024;
/// A row's id is the number of its cycle, and below that the number of its record.
const RECORD_BITS: u32 = 40;
/// Of the time that reading a process takes.
const GPU_SHARE: f64 = 0.2;

impl StoredRows for Cycles {
    fn open<'a>(
        &'a self,
        _: &'a Capture,
        wanted: RowRequest,
        context: ReadContext<'a>,
    ) -> Result<Box<dyn GpuReader<'a> + 'a>> {
        let mut inventory = Inventory { lacks_range_texts: true, ..Inventory::default() };
        let mut devices: Vec<_> = self.0.iter().flat_map(|trace| &trace.gpus).collect();
        devices.sort_unstable();
        devices.dedup_by_key(|(number, _)| *number);
        let gpus = devices
            .into_iter()
            .map(|(number, model)| AgentInfo::numbered(AgentKind::Gpu, *number as u64, model.clone()));
        inventory.agents =
            [AgentInfo::numbered(AgentKind::Cpu, 0, String::new())].into_iter().chain(gpus).collect();
        let between = |pair: &[ParsedTrace]| Interval { start: pair[0].times.end, end: pair[1].times.start };
        inventory.unrecorded = self.0.windows(2).map(between).collect();

        let mut cycles = Vec::new();
        for (number, trace) in (0..).zip(&self.0) {
            let mut names = Vec::new();
            let mut is_chosen_kernel = Vec::new();
            trace.names.for_each(|_, name| {
                let name = str::from_utf8(name)?;
                names.push(context.names.intern(name)?);
                is_chosen_kernel.push(wanted.kernels.takes(name));
                Ok(())
            })?;
            let (first_counter, first_group) = (inventory.counters.len(), inventory.groups.len());
            inventory.groups.extend(trace.groups.iter().map(|(group, _)| group.clone()));
            inventory.counters.extend(trace.counters.iter().map(|name| Counter {
                name: names[name.index()],
                unit: NameId::EMPTY,
                value_mode: ValueMode::Step,
                agent: Agent::None,
            }));
            inventory.other_events.extend(trace.other_events.by_name());
            context.anomalies.add(Anomaly::UnknownEvent, trace.other_events.unknown);
            context.anomalies.add(Anomaly::InvalidText, trace.other_events.invalid_texts);
            cycles.push(Cycle {
                trace,
                first_id: number << RECORD_BITS,
                names,
                is_chosen_kernel,
                first_counter,
                first_group,
            });
        }
        Ok(Box::new(Reader { cycles, inventory: Arc::new(inventory), wanted, context }))
    }
}

struct Cycle<'a> {
    trace: &'a ParsedTrace,
    first_id: u64,
    /// These two are by [`NameIndex`].
    names: Vec<NameId>,
    is_chosen_kernel: Vec<bool>,
    /// Where its own begin in the inventory.
    first_counter: usize,
    first_group: usize,
}

struct Reader<'a> {
    cycles: Vec<Cycle<'a>>,
    inventory: Arc<Inventory>,
    wanted: RowRequest,
    context: ReadContext<'a>,
}

impl<'a> GpuReader<'a> for Reader<'a> {
    fn inventory(&self) -> Arc<Inventory> {
        self.inventory.clone()
    }

    fn read(self: Box<Self>, receivers: &GpuReceivers<'_>) -> Result<Box<dyn HostReader + 'a>> {
        self.each_part(|trace| &trace.gpu_records, 0, GPU_SHARE, &|cycle, part, feed_order| {
            let mut receiver = receivers(feed_order);
            let mut batch = Vec::new();
            part.for_each(|key, mut record| {
                batch.push(cycle.row(key.major, decode::<Record<'_, GpuEvent>>(&mut record)?, self.wanted));
                if batch.len() == BATCH_ROWS {
                    self.hand_over(cycle, &mut batch, &mut *receiver)
                } else {
                    Ok(())
                }
            })?;
            self.hand_over(cycle, &mut batch, &mut *receiver)?;
            receiver.finish()
        })?;
        Ok(self)
    }
}

impl HostReader for Reader<'_> {
    fn read(self: Box<Self>, receivers: &HostReceivers<'_>) -> Result<()> {
        if matches!(self.wanted.regions, RowChoice::Nothing) && !self.wanted.other_rows {
            return Ok(());
        }
        let first_feed = self.cycles.iter().map(|cycle| cycle.trace.gpu_records.len()).sum();
        self.each_part(
            |trace| &trace.host_records,
            first_feed,
            1.0 - GPU_SHARE,
            &|cycle, part, feed_order| {
                let mut receiver = receivers(feed_order);
                let mut regions = Vec::new();
                part.for_each(|key, mut record| {
                    let record: Record<'_, HostEvent<'_>> = decode(&mut record)?;
                    let category = cycle.names[record.what.category.index()];
                    let (title, is_instant) = match record.what.kind {
                        HostKind::Function(name) => (RegionName::Function(cycle.names[name.index()]), false),
                        // Nothing that the profiler records is off the call stack.
                        HostKind::Range(text) => {
                            (RegionName::Text { text: text.into(), is_parent: true }, false)
                        }
                        HostKind::Mark(text) => {
                            (RegionName::Text { text: text.into(), is_parent: false }, true)
                        }
                        HostKind::Counters => {
                            return receiver.samples(&[cycle.sample(key.major, &record, category)]);
                        }
                    };
                    let row = cycle.row(key.major, record, self.wanted);
                    regions.push(with(row.what.thread, row, Region { category, title, is_instant }));
                    if regions.len() == BATCH_ROWS {
                        receiver.regions(&regions)?;
                        regions.clear();
                    }
                    Ok(())
                })?;
                receiver.regions(&regions)?;
                receiver.finish()
            },
        )
    }
}

type ReadPart<'a> = dyn Fn(&Cycle<'_>, &SortedRecords, FeedOrder) -> Result<()> + Sync + 'a;

impl Reader<'_> {
    fn each_part(
        &self,
        parts: fn(&ParsedTrace) -> &Vec<SortedRecords>,
        first_feed: usize,
        share: f64,
        read: &ReadPart<'_>,
    ) -> Result<()> {
        let parts: Vec<_> = self
            .cycles
            .iter()
            .flat_map(|cycle| parts(cycle.trace).iter().map(move |part| (cycle, part)))
            .collect();
        parts.par_iter().enumerate().try_for_each(|(number, (cycle, part))| {
            (self.context.progress)(share / parts.len() as f64);
            read(cycle, part, FeedOrder((first_feed + number) as u32))
        })
    }

    fn gpu(&self, device: Option<i64>) -> Agent {
        let gpus = &self.inventory.agents[1..];
        let position = device
            .and_then(|device| gpus.binary_search_by_key(&(device as u64), |gpu| gpu.absolute_index).ok());
        position.map_or(Agent::None, |position| Agent::Known(AgentId::from_index(1 + position)))
    }

    fn hand_over(
        &self,
        cycle: &Cycle<'_>,
        batch: &mut Vec<Row<GpuEvent>>,
        receiver: &mut dyn GpuReceiver,
    ) -> Result<()> {
        let mut launches = vec![None; batch.len()];
        let ids = batch.iter().map(|row| Some(row.correlation_id));
        cycle.trace.launches.join(ids, |position, launch| launches[position] = Some(launch))?;
        let mut roots = vec![None; batch.len()];
        let root_keys = batch.iter().map(|row| match &row.what.kind {
            GpuKind::Kernel(Some(collective)) => collective.root_key,
            _ => None,
        });
        cycle.trace.roots.join(root_keys, |position, root| roots[position] = Some(root))?;

        let (mut kernels, mut copies, mut waits) = (Vec::new(), Vec::new(), Vec::new());
        for ((row, launch), root) in batch.drain(..).zip(launches).zip(roots) {
            let launch: Option<Launch> = launch;
            let thread = launch.map_or(Thread::None, |launch| launch.thread);
            let GpuEvent { name, device, stream, sizes, .. } = row.what;
            let of_call = launch.map(|launch| launch.sizes).unwrap_or_default();
            // The profiler writes 0 where it finds no size, as for a pitched copy.
            let bytes = [sizes.bytes, of_call.bytes].into_iter().flatten().find(|bytes| *bytes > 0);
            let device = if row.what.kind.is_download() {
                cycle.trace.devices.of_download(device, stream)
            } else {
                device
            };
            // No queue is recorded, and the streams must stay apart when work is grouped by queue.
            let placement = Placement { agent: self.gpu(device), queue: stream, stream };
            let is_chosen_kernel = cycle.is_chosen_kernel[name.index()];
            let name = cycle.names[name.index()];
            match row.what.kind {
                GpuKind::Kernel(ref collective) if is_chosen_kernel || collective.is_some() => {
                    let sizes = if sizes.grid.is_some() { sizes } else { of_call };
                    let is_in_work_items = launch.is_some_and(|launch| launch.has_grid_in_work_items);
                    let operation =
                        collective.as_ref().map(|collective| Box::new(cycle.operation(collective, root)));
                    let mut row =
                        with(thread, row, kernel(name, placement, sizes, is_in_work_items, operation));
                    // A fill is a kernel, as in rocPD.
                    if let Some(bytes) = bytes {
                        row.extras
                            .get_or_insert_default()
                            .fields
                            .push((attribute::BYTES, Value::Unsigned(bytes)));
                    }
                    kernels.push(row);
                }
                GpuKind::Copy(ends) if self.wanted.other_rows => {
                    copies.push(with(thread, row, copy(name, placement, ends, bytes)))
                }
                GpuKind::Wait if self.wanted.other_rows => {
                    waits.push(with(
                        thread,
                        row,
                        HipEvent { name, placement, handle: None, source_queue: None },
                    ));
                }
                _ => {}
            }
        }
        receiver.kernels(&kernels)?;
        receiver.copies(&copies)?;
        receiver.hip_events(&waits)
    }
}

impl Cycle<'_> {
    #[inline]
    fn row<'r, T: Deserialize<'r>>(&self, number: u64, record: Record<'r, T>, wanted: RowRequest) -> Row<T> {
        let (start, end) = self.trace.times_of(record.start, record.duration);
        let mut row = Row::new(self.first_id + number, start, end, Thread::None, record.what);
        row.correlation_id = record.correlation_id;
        if wanted.details && !record.attributes.is_empty() {
            let field =
                |(name, value): (NameIndex, Value<_>)| (self.names[name.index()], value.map_text(Into::into));
            row.extras.get_or_insert_default().fields = record.attributes.into_iter().map(field).collect();
        }
        row
    }

    fn sample(&self, number: u64, record: &Record<'_, HostEvent<'_>>, category: NameId) -> Row<Sample> {
        let (time, _) = self.trace.times_of(record.start, record.duration);
        let sample = Sample { category, agent: Agent::None, series_name: NameId::EMPTY };
        let mut row = Row::new(self.first_id + number, time, time, Thread::None, sample);
        row.fault = record.attributes.is_empty().then_some(Anomaly::SampleWithoutValue);
        for (name, value) in &record.attributes {
            if let (Ok(position), Value::Real(value)) = (self.trace.counters.binary_search(name), value) {
                let counter = CounterId::from_index(self.first_counter + position);
                row.extras.get_or_insert_default().readings.push(CounterReading { counter, value: *value });
            }
        }
        row
    }

    fn operation(&self, collective: &Collective, root: Option<u64>) -> RecordedOperation {
        let Collective { name, group, sequence, bytes_sent, bytes_received, .. } = *collective;
        let is_root =
            root.is_some() && group.is_some_and(|group| self.trace.groups[group as usize].1 == root);
        let group = group.map(|group| self.first_group + group as usize);
        RecordedOperation {
            name: self.names[name.index()],
            group,
            sequence,
            is_root,
            bytes_sent,
            bytes_received,
        }
    }
}

#[inline]
fn with<T, U>(thread: Thread, row: Row<T>, what: U) -> Row<U> {
    let Row { id, start, end, correlation_id, fault, extras, .. } = row;
    Row { id, start, end, thread, correlation_id, fault, extras, what }
}

fn kernel(
    name: NameId,
    placement: Placement,
    sizes: Sizes,
    is_in_work_items: bool,
    operation: Option<Box<RecordedOperation>>,
) -> Kernel {
    let work_items = |axis: usize| match is_in_work_items {
        true => Some(sizes.grid?[axis]),
        false => sizes.grid?[axis].checked_mul(sizes.block?[axis]),
    };
    Kernel {
        symbol: Symbol { display_name: name, ..Symbol::default() },
        range_text: None,
        placement,
        dispatch_id: None,
        grid: [0, 1, 2].map(work_items),
        workgroup: [0, 1, 2].map(|axis| Some(sizes.block?[axis])),
        lds_bytes: sizes.shared_bytes,
        scratch_bytes: None,
        graph: GraphNode::default(),
        operation,
    }
}

fn copy(
    name: NameId,
    placement: Placement,
    ends_on_host: Option<[bool; 2]>,
    bytes: Option<u64>,
) -> MemoryCopy {
    let agent = |is_host| if is_host { Agent::Known(AgentId::from_index(0)) } else { placement.agent };
    let [source, destination] = ends_on_host.map_or([Agent::None, placement.agent], |ends| ends.map(agent));
    let direction = match ends_on_host {
        Some([true, false]) => Some(Direction::ToDevice),
        Some([false, true]) => Some(Direction::ToHost),
        _ => None,
    };
    MemoryCopy {
        name,
        source,
        destination,
        device: placement.agent,
        direction,
        stream: placement.stream,
        bytes,
        graph: GraphNode::default(),
    }
}
