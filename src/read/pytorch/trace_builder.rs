//! Says what each event is, and makes a record of it.

use std::borrow::Cow;
use std::sync::Arc;

use anyhow::{Result, bail, ensure};
use foldhash::HashMap;
use foldhash::fast::RandomState;
use indexmap::IndexSet;

use super::arguments::{Shown, attributes, dimensions};
use super::collectives::{Collectives, operation_name};
use super::devices::Devices;
use super::event::{Arguments, Event, Raw};
use super::header::Header;
use super::limits::{MOST_OF_A_KIND, check_count};
use super::parsed_trace::*;
use super::record_writers::{ChunkWriter, NameWriter};
use super::times::{Time, TimeReader};
use crate::model::{Extent, Interval, LONGEST_NAME, Thread, Value, category};
use crate::read::inputs::NotACapture;
use crate::support::sorting::ColdSort;
use crate::support::spill::{FeedOrder, Index, IndexBuilder, IndexFeed, Store};
use crate::support::text::printable;

pub struct TraceBuilder<'a> {
    shown: Shown,
    names: NameWriter,
    gpu_records: ChunkWriter,
    host_records: ChunkWriter,
    launches: IndexFeed<'a, Launch>,
    time_reader: TimeReader,
    times: Extent,
    devices: Devices,
    collectives: Collectives<'a>,
    steps: Option<(u64, u64)>,
    /// A tool that merges traces may turn pids into texts like `[TP01] 4001`. This is the first such text.
    pid_text: Option<String>,
    counters: IndexSet<NameIndex, RandomState>,
    other_events: OtherEvents,
    pub facts: ProcessFacts,
}

/// What the events show of their process.
#[derive(Default)]
pub struct ProcessFacts {
    /// This is `None` until an event that only PyTorch writes has been seen on the host.
    pub pid: Option<i64>,
    /// Until the trace is finished, this is only the rank that a tool that merges traces gave to the events.
    pub rank: Option<u64>,
    /// The names are kept for every pid, since they may come before the events.
    pub program_names: HashMap<i64, String>,
    /// The thread of the profiler's steps. Its id need not be the pid.
    pub step_thread: Option<i64>,
    pub records: u64,
    pub is_from_pytorch: bool,
}

impl<'a> TraceBuilder<'a> {
    pub fn new(
        store: &Arc<Store>,
        launches: &'a IndexBuilder<Launch>,
        roots: &'a IndexBuilder<u64>,
        shown: Shown,
    ) -> Self {
        Self {
            shown,
            names: NameWriter::new(store),
            gpu_records: ChunkWriter::new(store),
            host_records: ChunkWriter::new(store),
            launches: launches.feed(FeedOrder(0)),
            time_reader: TimeReader::default(),
            times: Extent::default(),
            devices: Devices::default(),
            collectives: Collectives::new(roots.feed(FeedOrder(0))),
            steps: None,
            pid_text: None,
            counters: IndexSet::default(),
            other_events: OtherEvents::default(),
            facts: ProcessFacts::default(),
        }
    }

    pub fn add(&mut self, event: &Event<'_>) -> Result<()> {
        let pid = event.pid.and_then(Raw::integer);
        match (&*event.ph, &*event.cat) {
            ("s" | "t" | "f", _) => self.other_events.flows += 1,
            ("M", _) => {
                self.other_events.metadata += 1;
                if event.name == "process_name" && self.facts.program_names.len() < MOST_OF_A_KIND {
                    self.facts.program_names.extend(pid.zip(event.args.string("name")));
                }
            }
            ("X", "Trace") => self.other_events.about_recording += 1,
            ("i" | "I", "") if pid.is_none() => self.other_events.about_recording += 1,
            ("X", "gpu_user_annotation") => self.other_events.annotation_copies += 1,
            ("X", "kernel" | "Kernel" | "gpu_memset" | "Memset") => {
                let collective = self.collective(&event.args)?;
                self.add_gpu_event(event, GpuKind::Kernel(collective))?;
            }
            ("X", "gpu_memcpy" | "Memcpy") => {
                self.add_gpu_event(event, GpuKind::Copy(ends_on_host(&event.name)))?
            }
            ("X", "cuda_sync") => self.add_gpu_event(event, GpuKind::Wait)?,
            ("X" | "i" | "I" | "C", _) => self.add_host_event(event, pid)?,
            _ => self.other_events.unknown += 1,
        }
        Ok(())
    }

    fn add_host_event(&mut self, event: &Event<'_>, pid: Option<i64>) -> Result<()> {
        let name = self.clean(&event.name)?;
        let tid = event.tid.and_then(Raw::integer).filter(|_| pid.is_some_and(|pid| pid >= 0));
        let thread = tid.map_or(Thread::None, Thread::Known);
        let mut function = || self.names.index(&name).map(HostKind::Function);
        let (category, kind) = match (&*event.ph, &*event.cat) {
            ("C", _) => (category::NONE, HostKind::Counters),
            ("i" | "I", _) => (category::MARKER_API, HostKind::Mark(&name)),
            (_, "cpu_op" | "Operator") => (category::OPERATOR, HostKind::Range(&name)),
            (_, "user_annotation") => (category::MARKER_API, HostKind::Range(&name)),
            (_, "python_function") => (category::PYTHON_FUNCTION, function()?),
            (_, "cuda_runtime" | "cuda_driver" | "Runtime") if name.starts_with("cu") => {
                (category::CUDA_API, function()?)
            }
            (_, "cuda_runtime" | "cuda_driver" | "Runtime") => (category::HIP_API, function()?),
            (_, "overhead") => (category::PROFILER_OVERHEAD, function()?),
            _ => (category::NONE, function()?),
        };
        if ![category::NONE, category::PROFILER_OVERHEAD].contains(&category) && event.ph == "X" {
            // The frames of a thread that sleeps through the recording have pid 0.
            let is_sleeping = category == category::PYTHON_FUNCTION && pid == Some(0);
            self.note_process(event.pid.filter(|_| !is_sleeping), &event.args)?;
        }
        if let Some(number) = name.strip_prefix("ProfilerStep#") {
            self.facts.step_thread = self.facts.step_thread.or(tid);
            if let Ok(number) = number.parse() {
                let (lowest, highest) = self.steps.unwrap_or((number, number));
                self.steps = Some((lowest.min(number), highest.max(number)));
            }
        } else if name == "record_param_comms" {
            self.collectives.add_operator(&event.args)?;
        }

        let is_call = category == category::HIP_API || category == category::CUDA_API;
        let is_counters = matches!(kind, HostKind::Counters);
        let what = HostEvent { thread, category: self.names.index(category)?, kind };
        let mut record = self.record(event, false, what)?;
        if is_counters {
            record.attributes = self.counter_values(event, &name)?;
        }
        if !is_call {
            record.correlation_id = 0;
        } else if record.correlation_id != 0 {
            let has_grid_in_work_items =
                matches!(&*name, "hipExtModuleLaunchKernel" | "hipHccModuleLaunchKernel");
            let launch = Launch { thread, sizes: self.sizes(&event.args), has_grid_in_work_items };
            self.launches.push(record.correlation_id, &launch)?;
        }
        self.host_records.push(&record)
    }

    fn add_gpu_event(&mut self, event: &Event<'_>, kind: GpuKind) -> Result<()> {
        self.note_process(None, &event.args)?;
        let device =
            event.args.get("device").or(event.pid).and_then(Raw::integer).filter(|device| *device >= 0);
        let stream = event.args.get("stream").or(event.tid).and_then(Raw::integer);
        let stream = stream.and_then(|stream| stream.try_into().ok());
        if let Some(device) = device {
            self.devices.add(device, stream, kind.is_download())?;
        }
        let name = self.clean(&event.name)?;
        let what =
            GpuEvent { kind, name: self.names.index(&name)?, device, stream, sizes: self.sizes(&event.args) };
        let record = self.record(event, true, what)?;
        self.gpu_records.push(&record)
    }

    fn note_process(&mut self, pid: Option<Raw<'_>>, arguments: &Arguments<'_>) -> Result<()> {
        let ProcessFacts { pid: known_pid, rank: known_rank, is_from_pytorch, .. } = &mut self.facts;
        *is_from_pytorch = true;
        let is_other_pid = pid.is_some_and(|pid| match pid.integer() {
            Some(number) => *known_pid.get_or_insert(number) != number,
            None => self.pid_text.get_or_insert_with(|| pid.json().into()) != pid.json(),
        });
        let is_other_rank =
            arguments.unsigned("rank").is_some_and(|rank| *known_rank.get_or_insert(rank) != rank);
        ensure!(
            !is_other_pid && !is_other_rank,
            NotACapture::noted(
                "the traces of several ranks or processes were merged into it\nName the files that PyTorch wrote, one for each rank."
            )
        );
        Ok(())
    }

    #[inline]
    fn record<'e, T>(&mut self, event: &'e Event<'_>, is_gpu_work: bool, what: T) -> Result<Record<'e, T>> {
        let mut time = |raw: Option<Raw<'_>>| raw.and_then(|raw| self.time_reader.read(raw.unquoted()));
        // A row whose times cannot be read counts as one that has none.
        let (start, duration) = match (time(event.ts), time(event.dur)) {
            (_, None) if event.ph == "X" && !event.dur.is_some_and(|raw| raw.json().starts_with('-')) => {
                Default::default()
            }
            (start, duration) => (start.unwrap_or_default(), duration.unwrap_or_default()),
        };
        if start != Time::default() {
            self.times
                .cover(Interval { start: start.get(false), end: start.get(false) + duration.get(false) });
        }
        self.facts.records += 1;
        let mut named = Vec::new();
        for (key, mut value) in attributes(&event.args, self.shown, is_gpu_work) {
            if let Value::Text(text) = &mut value
                && let Cow::Owned(cleaned) = self.clean(text)?
            {
                *text = cleaned.into();
            }
            let key = self.clean(key)?;
            named.push((self.names.index(&key)?, value));
        }
        let correlation_id = event.args.unsigned("correlation").unwrap_or(0);
        Ok(Record { start, duration, correlation_id, attributes: named, what })
    }

    fn counter_values<'e>(
        &mut self,
        event: &Event<'_>,
        name: &str,
    ) -> Result<Vec<(NameIndex, Value<Cow<'e, str>>)>> {
        let mut values = Vec::new();
        for (key, raw) in &event.args.0 {
            let Ok(number) = raw.json().parse() else { continue };
            let key = self.clean(key)?;
            let counter = self.names.index(format!("{name} {key}").trim())?;
            self.counters.insert(counter);
            check_count(self.counters.len(), "counters")?;
            values.push((counter, Value::Real(number)));
        }
        Ok(values)
    }

    fn sizes(&self, arguments: &Arguments<'_>) -> Sizes {
        let bytes = arguments.unsigned("bytes").or_else(|| arguments.unsigned("size"));
        let Some(grid) = dimensions(arguments, "grid") else { return Sizes { bytes, ..Sizes::default() } };
        let shared_bytes = arguments.unsigned("shared memory");
        Sizes { grid: Some(grid), block: dimensions(arguments, "block"), shared_bytes, bytes }
    }

    fn collective(&mut self, arguments: &Arguments<'_>) -> Result<Option<Collective>> {
        let Some(operation) = operation_name(arguments) else { return Ok(None) };
        let operation = self.clean(&operation)?;
        self.collectives.add_kernel(&operation, self.names.index(&operation)?, arguments).map(Some)
    }

    #[inline]
    fn clean<'t>(&mut self, text: &'t str) -> Result<Cow<'t, str>> {
        ensure!(
            text.len() <= LONGEST_NAME,
            "a name is longer than the limit of {} MiB: {}",
            LONGEST_NAME >> 20,
            printable(text)
        );
        if !text.contains('\0') {
            return Ok(text.into());
        }
        self.other_events.invalid_texts += 1;
        Ok(text.replace('\0', "\u{fffd}").into())
    }

    /// The trace lacks its launches and roots, which borrow from the caller.
    pub fn finish(mut self, header: &Header) -> Result<(ParsedTrace, ProcessFacts)> {
        self.launches.finish()?;
        let base = header.base.unwrap_or(0);
        let times = self.times.get().unwrap_or_default();
        if i64::try_from(base.saturating_add(times.end)).is_err() {
            bail!("its times lie after the year 2262 once `baseTimeNanoseconds` is added");
        }
        let mut counters = Vec::from_iter(self.counters);
        counters.cold_sort();
        self.devices.downloads_name_cpus = header.is_from_rocprofiler_sdk;
        self.facts.rank = self.collectives.rank(header).or(self.facts.rank);
        let trace = ParsedTrace {
            names: self.names.finish()?,
            gpu_records: self.gpu_records.finish()?,
            host_records: self.host_records.finish()?,
            launches: Index::default(),
            roots: Index::default(),
            gpus: self.devices.gpus().map(|device| (device, header.model_of(device))).collect(),
            devices: self.devices,
            communicators: self.collectives.communicators(self.facts.rank),
            groups: self.collectives.finish(header)?,
            steps: self.steps,
            counters,
            base,
            is_unpadded: self.time_reader.is_unpadded(),
            times: Interval { start: base + times.start, end: base + times.end },
            other_events: self.other_events,
        };
        Ok((trace, self.facts))
    }
}

/// Reads from a name like `Memcpy HtoD (Pageable -> Device)` whether each end is the host. `A` and `P` are on devices.
fn ends_on_host(name: &str) -> Option<[bool; 2]> {
    name.split(' ').find_map(|word| match word.as_bytes() {
        [source, b't', b'o', destination] => Some([*source == b'H', *destination == b'H']),
        _ => None,
    })
}
