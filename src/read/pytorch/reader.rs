//! Turns the records of a parsed trace into rows.

use std::sync::Arc;

use anyhow::Result;
use rayon::prelude::*;
use serde::Deserialize;

use super::parsed_trace::*;
use crate::model::*;
use crate::read::capture::Capture;
use crate::read::source::*;
use crate::support::id::Id;
use crate::support::spill::{FeedOrder, SortedRecords, decode};

/// The GPU's rows take about this share of the time that reading a trace takes.
const GPU_SHARE: f64 = 0.2;

impl StoredRows for ParsedTrace {
    fn open<'a>(
        &'a self,
        _: &'a Capture,
        wanted: RowRequest,
        context: ReadContext<'a>,
    ) -> Result<Box<dyn GpuReader<'a> + 'a>> {
        let mut names = Vec::new();
        let mut is_chosen_kernel = Vec::new();
        self.names.for_each(|_, name| {
            let name = str::from_utf8(name)?;
            names.push(context.names.intern(name)?);
            is_chosen_kernel.push(wanted.kernels.takes(name));
            Ok(())
        })?;
        context.anomalies.add(Anomaly::UnknownEvent, self.other_events.unknown);
        context.anomalies.add(Anomaly::InvalidText, self.other_events.invalid_texts);

        let gpus = self
            .gpus
            .iter()
            .map(|(number, model)| AgentInfo::numbered(AgentKind::Gpu, *number as u64, model.clone()));
        let counter = |name: &NameIndex| Counter {
            name: names[name.index()],
            unit: NameId::EMPTY,
            value_mode: ValueMode::Step,
            agent: Agent::None,
        };
        let inventory = Inventory {
            agents: [AgentInfo::numbered(AgentKind::Cpu, 0, String::new())].into_iter().chain(gpus).collect(),
            counters: self.counters.iter().map(counter).collect(),
            lacks_range_texts: true,
            groups: self.groups.iter().map(|(group, _)| group.clone()).collect(),
            communicators: self.communicators.clone(),
            other_events: self.other_events.by_name().into(),
            ..Inventory::default()
        };
        let numbering = Numbering { inventory: Arc::new(inventory), ..Numbering::default() };
        Ok(Box::new(Reader { trace: self, names, is_chosen_kernel, numbering, wanted, context }))
    }

    fn steps(&self) -> Option<(u64, u64)> {
        self.steps
    }
}

struct Reader<'a> {
    trace: &'a ParsedTrace,
    /// A [`NameIndex`] is a position in each of these two lists.
    names: Vec<NameId>,
    is_chosen_kernel: Vec<bool>,
    numbering: Numbering,
    wanted: RowRequest,
    context: ReadContext<'a>,
}

impl<'a> GpuReader<'a> for Reader<'a> {
    fn inventory(&self) -> Arc<Inventory> {
        self.numbering.inventory.clone()
    }

    fn renumber(&mut self, numbering: Numbering) {
        self.numbering = numbering;
    }

    fn read(self: Box<Self>, receivers: &GpuReceivers<'_>) -> Result<Box<dyn HostReader + 'a>> {
        self.each_chunk(&self.trace.gpu_records, 0, GPU_SHARE, &|chunk, feed_order| {
            self.read_gpu_rows(chunk, receivers(feed_order))
        })?;
        Ok(self)
    }
}

impl HostReader for Reader<'_> {
    fn read(self: Box<Self>, receivers: &HostReceivers<'_>) -> Result<()> {
        if matches!(self.wanted.regions, RowChoice::Nothing) && !self.wanted.other_rows {
            return Ok(());
        }
        let first_feed = self.trace.gpu_records.len();
        self.each_chunk(&self.trace.host_records, first_feed, 1.0 - GPU_SHARE, &|chunk, feed_order| {
            self.read_host_rows(chunk, receivers(feed_order))
        })
    }
}

type ReadChunk<'a> = dyn Fn(&SortedRecords, FeedOrder) -> Result<()> + Sync + 'a;

impl Reader<'_> {
    fn each_chunk(
        &self,
        chunks: &[SortedRecords],
        first_feed: usize,
        share: f64,
        read: &ReadChunk<'_>,
    ) -> Result<()> {
        chunks.par_iter().enumerate().try_for_each(|(number, chunk)| {
            (self.context.progress)(share / chunks.len() as f64);
            read(chunk, FeedOrder((first_feed + number) as u32))
        })
    }

    fn read_gpu_rows(&self, chunk: &SortedRecords, mut receiver: Box<dyn GpuReceiver + '_>) -> Result<()> {
        let mut batch = Vec::new();
        chunk.for_each(|key, mut record| {
            batch.push(self.row(key.major, decode::<Record<'_, GpuEvent>>(&mut record)?));
            if batch.len() == BATCH_ROWS { self.hand_over(&mut batch, &mut *receiver) } else { Ok(()) }
        })?;
        self.hand_over(&mut batch, &mut *receiver)?;
        receiver.finish()
    }

    fn read_host_rows(&self, chunk: &SortedRecords, mut receiver: Box<dyn HostReceiver + '_>) -> Result<()> {
        let mut regions = Vec::new();
        chunk.for_each(|key, mut record| {
            let record: Record<'_, HostEvent<'_>> = decode(&mut record)?;
            let category = self.names[record.what.category.index()];
            let (title, is_instant) = match record.what.kind {
                HostKind::Function(name) => (RegionName::Function(self.names[name.index()]), false),
                // Every range that the profiler records is on the call stack.
                HostKind::Range(text) => (RegionName::Text { text: text.into(), is_parent: true }, false),
                HostKind::Mark(text) => (RegionName::Text { text: text.into(), is_parent: false }, true),
                HostKind::Counters => return receiver.samples(&[self.sample(key.major, &record, category)]),
            };
            let row = self.row(key.major, record);
            regions.push(row_on_thread(row.what.thread, row, Region { category, title, is_instant }));
            if regions.len() == BATCH_ROWS {
                receiver.regions(&regions)?;
                regions.clear();
            }
            Ok(())
        })?;
        receiver.regions(&regions)?;
        receiver.finish()
    }

    fn gpu(&self, device: Option<i64>) -> Agent {
        let gpus = &self.numbering.inventory.agents[1..];
        let position = device
            .and_then(|device| gpus.binary_search_by_key(&(device as u64), |gpu| gpu.absolute_index).ok());
        position.map_or(Agent::None, |position| Agent::Known(AgentId::from_index(1 + position)))
    }

    fn hand_over(&self, batch: &mut Vec<Row<GpuEvent>>, receiver: &mut dyn GpuReceiver) -> Result<()> {
        let mut launches = vec![None; batch.len()];
        let ids = batch.iter().map(|row| Some(row.correlation_id));
        self.trace.launches.join(ids, |position, launch| launches[position] = Some(launch))?;
        let mut roots = vec![None; batch.len()];
        let root_keys = batch.iter().map(|row| match &row.what.kind {
            GpuKind::Kernel(Some(collective)) => collective.root_key,
            _ => None,
        });
        self.trace.roots.join(root_keys, |position, root| roots[position] = Some(root))?;

        let (mut kernels, mut copies, mut waits) = (Vec::new(), Vec::new(), Vec::new());
        for ((row, launch), root) in batch.drain(..).zip(launches).zip(roots) {
            let launch: Option<Launch> = launch;
            let thread = launch.map_or(Thread::None, |launch| launch.thread);
            let GpuEvent { name, device, stream, sizes, .. } = row.what;
            let call_sizes = launch.map(|launch| launch.sizes).unwrap_or_default();
            // The profiler writes 0 where it finds no size, as for a pitched copy.
            let bytes = [sizes.bytes, call_sizes.bytes].into_iter().flatten().find(|bytes| *bytes > 0);
            let device = if row.what.kind.is_download() {
                self.trace.devices.gpu_of_download(device, stream)
            } else {
                device
            };
            // No queue is recorded, and the streams must stay apart when work is grouped by queue.
            let placement = Placement { agent: self.gpu(device), queue: stream, stream };
            let is_chosen_kernel = self.is_chosen_kernel[name.index()];
            let name = self.names[name.index()];
            match row.what.kind {
                GpuKind::Kernel(ref collective) if is_chosen_kernel || collective.is_some() => {
                    let sizes = if sizes.grid.is_some() { sizes } else { call_sizes };
                    let is_in_work_items = launch.is_some_and(|launch| launch.has_grid_in_work_items);
                    let operation =
                        collective.as_ref().map(|collective| Box::new(self.operation(collective, root)));
                    let mut row = row_on_thread(
                        thread,
                        row,
                        kernel(name, placement, sizes, is_in_work_items, operation),
                    );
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
                    copies.push(row_on_thread(thread, row, copy(name, placement, ends, bytes)))
                }
                GpuKind::Wait if self.wanted.other_rows => {
                    waits.push(row_on_thread(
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

    #[inline]
    fn row<'r, T: Deserialize<'r>>(&self, number: u64, record: Record<'r, T>) -> Row<T> {
        let (start, end) = self.trace.times_of(record.start, record.duration);
        let mut row = Row::new(self.numbering.first_row_id + number, start, end, Thread::None, record.what);
        row.correlation_id = record.correlation_id;
        if self.wanted.details && !record.attributes.is_empty() {
            let field =
                |(name, value): (NameIndex, Value<_>)| (self.names[name.index()], value.map_text(Into::into));
            row.extras.get_or_insert_default().fields = record.attributes.into_iter().map(field).collect();
        }
        row
    }

    fn sample(&self, number: u64, record: &Record<'_, HostEvent<'_>>, category: NameId) -> Row<Sample> {
        let (time, _) = self.trace.times_of(record.start, record.duration);
        let sample = Sample { category, agent: Agent::None, series_name: NameId::EMPTY };
        let mut row = Row::new(self.numbering.first_row_id + number, time, time, Thread::None, sample);
        row.fault = record.attributes.is_empty().then_some(Anomaly::SampleWithoutValue);
        for (name, value) in &record.attributes {
            if let (Ok(position), Value::Real(value)) = (self.trace.counters.binary_search(name), value) {
                let counter = CounterId::from_index(self.numbering.first_counter + position);
                row.extras.get_or_insert_default().readings.push(CounterReading { counter, value: *value });
            }
        }
        row
    }

    fn operation(&self, collective: &Collective, root: Option<u64>) -> RecordedOperation {
        let Collective { name, group, sequence, bytes_sent, bytes_received, .. } = *collective;
        let is_root =
            root.is_some() && group.is_some_and(|group| self.trace.groups[group as usize].1 == root);
        let group = group.map(|group| self.numbering.first_group + group as usize);
        let message = collective.peer.and_then(|peer| {
            let Communicator { key, members, .. } =
                self.trace.communicators.get(peer.communicator as usize)?;
            let goes_up = peer.receives == (peer.rank == members[1]);
            Some(RecordedMessage {
                communicator: self.numbering.first_communicator as u32 + peer.communicator,
                sequence: (*key)? ^ u64::from(goes_up),
                peer: peer.rank,
                is_sent: peer.receives,
            })
        });
        RecordedOperation {
            message,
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
fn row_on_thread<T, U>(thread: Thread, row: Row<T>, what: U) -> Row<U> {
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
