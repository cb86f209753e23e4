//! Gathers what the tables of calls say about ops, as indexes that may spill.

use anyhow::Result;
use parking_lot::Mutex;
use serde::{Deserialize, Serialize};

use super::arguments::{named_arguments, number};
use super::calls::Call;
use super::lookups::{Lookups, Memo, resolve_all};
use super::row_kinds::{GridUnit, always_has_parameters, grid_unit};
use super::sessions::number_in_session;
use super::tables::{Calls, CopyCalls, KernelCalls, Links};
use crate::model::{Anomaly, Thread};
use crate::read::sqlite::{Fields, RowidRange, Scans};
use crate::support::bit_set::BitSet;
use crate::support::spill::{FeedOrder, Index, IndexBuilder, IndexFeed};

/// What a call was told to launch.
#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub struct Parameters {
    pub stream: Option<u64>,
    pub kernel_name: Option<i64>,
    /// In a [`Launcher`] the grid is in work-items. Before that, its unit depends on the call.
    pub grid: [Option<u64>; 3],
    pub workgroup: [Option<u64>; 3],
    pub lds_bytes: Option<u64>,
    pub scratch_bytes: Option<u64>,
    pub copied_bytes: Option<u64>,
    /// A copy's source and destination, in a numbering that depends on the back end.
    pub devices: [Option<i64>; 2],
}

/// A call, as its ops need to know it.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Launcher {
    pub pid: i64,
    pub thread: Thread,
    pub parameters: Parameters,
}

#[derive(Default)]
pub struct Launchers {
    /// This maps an op's id to the id of the call that launched it.
    pub call_ids: Index<i64>,
    /// The launching calls by their id.
    pub calls: Index<Launcher>,
}

/// The ids of the calls that links name.
#[derive(Default)]
struct LinkedCalls {
    all: BitSet,
    with_several_ops: BitSet,
}

impl Launchers {
    /// Reads the launching calls, and reports `share` of progress in all.
    pub fn read(lookups: &Lookups<'_>, share: f64) -> Result<Self> {
        let Lookups { database, layout, wanted, context, .. } = *lookups;
        let call_ids = IndexBuilder::new(context.store);
        let parameters = IndexBuilder::new(context.store);
        let linked = Mutex::default();
        let mut scans = Scans::new(database, FeedOrder(0));
        for query in layout.queries() {
            scans.add(Some(query), |rowids| scan_links(&rowids, lookups, &call_ids, &linked));
        }
        for query in layout.queries() {
            scans.add(Some(query.with_details(wanted.details)), |rowids| {
                scan_kernel_calls(&rowids, lookups, &parameters)
            });
        }
        for query in layout.queries().filter(|_| wanted.other_rows) {
            scans.add(Some(query), |rowids| scan_copy_calls(&rowids, lookups, &parameters));
        }
        scans.run(context.progress, share / 2.0)?;

        let joiner = Joiner { lookups, linked: linked.into_inner(), parameters: parameters.build()? };
        let calls = IndexBuilder::new(context.store);
        let mut scans = Scans::new(database, FeedOrder(0));
        for query in layout.queries().filter(|_| !joiner.linked.all.is_empty()) {
            scans.add(Some(query), |rowids| joiner.scan(&rowids, calls.feed(rowids.feed_order)));
        }
        scans.run(context.progress, share / 2.0)?;
        Ok(Self { call_ids: call_ids.build()?, calls: calls.build()? })
    }
}

fn scan_links(
    rowids: &RowidRange<'_, Links>,
    lookups: &Lookups<'_>,
    call_ids: &IndexBuilder<i64>,
    linked: &Mutex<LinkedCalls>,
) -> Result<()> {
    let mut feed = call_ids.feed(rowids.feed_order);
    let mut in_range = LinkedCalls::default();
    rowids.scan(|_, row| {
        let op = lookups.layout.id_in_session(row.integer(Links::Op));
        let call = row.integer(Links::Call).filter(|id| number_in_session(*id) != 0);
        let Some((op, call)) = op.zip(call) else { return Ok(()) };
        if !in_range.all.insert(call as u64) {
            in_range.with_several_ops.insert(call as u64);
        }
        feed.push(op as u64, &call)
    })?;

    let mut linked = linked.lock();
    in_range.with_several_ops.insert_common(&in_range.all, &linked.all);
    linked.with_several_ops.insert_all(&in_range.with_several_ops);
    linked.all.insert_all(&in_range.all);
    drop(linked);
    feed.finish()
}

fn scan_kernel_calls(
    rowids: &RowidRange<'_, KernelCalls>,
    lookups: &Lookups<'_>,
    index: &IndexBuilder<Parameters>,
) -> Result<()> {
    use KernelCalls::*;
    let mut feed = index.feed(rowids.feed_order);
    rowids.scan(|_, row| {
        let Some(call) = lookups.layout.id_in_session(row.integer(Call)) else { return Ok(()) };
        let size = |column| row.size(column, lookups.context.anomalies);
        let parameters = Parameters {
            stream: handle(row.bytes(Stream)),
            kernel_name: row.integer(Name),
            grid: [GridX, GridY, GridZ].map(size),
            workgroup: [WorkgroupX, WorkgroupY, WorkgroupZ].map(size),
            lds_bytes: size(LdsBytes),
            scratch_bytes: size(ScratchBytes),
            ..Parameters::default()
        };
        feed.push(call as u64, &parameters)
    })?;
    feed.finish()
}

fn scan_copy_calls(
    rowids: &RowidRange<'_, CopyCalls>,
    lookups: &Lookups<'_>,
    index: &IndexBuilder<Parameters>,
) -> Result<()> {
    let mut feed = index.feed(rowids.feed_order);
    rowids.scan(|_, row| {
        let Some(call) = lookups.layout.id_in_session(row.integer(CopyCalls::Call)) else { return Ok(()) };
        let size = |column| row.size(column, lookups.context.anomalies).filter(|size| *size > 0);
        let copied_bytes =
            size(CopyCalls::Bytes).or_else(|| size(CopyCalls::Width)?.checked_mul(size(CopyCalls::Height)?));
        let stream = handle(row.bytes(CopyCalls::Stream));
        let devices = [CopyCalls::Source, CopyCalls::Destination].map(|column| row.integer(column));
        feed.push(call as u64, &Parameters { stream, copied_bytes, devices, ..Parameters::default() })
    })?;
    feed.finish()
}

fn handle(text: &[u8]) -> Option<u64> {
    number(str::from_utf8(text).ok()?)
}

/// What follows from the name of a call that launched something.
#[derive(Clone, Copy)]
struct Function {
    grid_unit: Option<GridUnit>,
    always_has_parameters: bool,
}

/// Joins the calls that launched anything with their parameters.
struct Joiner<'a> {
    lookups: &'a Lookups<'a>,
    linked: LinkedCalls,
    parameters: Index<Parameters>,
}

impl Joiner<'_> {
    fn scan(&self, rowids: &RowidRange<'_, Calls>, mut feed: IndexFeed<'_, Launcher>) -> Result<()> {
        let mut functions = Memo::new();
        let decode = |rowid, row: Fields<'_, Calls>| {
            let call = Call::decode(self.lookups.layout, rowid, row);
            let Some(call) = call.filter(|call| self.linked.all.contains(call.id as u64)) else {
                return Ok(None);
            };
            let function = functions.get(call.name, || self.function(call.name))?;
            Ok(Some((call, function)))
        };
        rowids.scan_in_batches(decode, |calls| self.join(calls, &mut feed))?;
        feed.finish()
    }

    fn function(&self, name: Option<i64>) -> Result<Function> {
        let back_end = self.lookups.back_end;
        let name = self.lookups.name(name)?;
        Ok(Function {
            grid_unit: grid_unit(back_end, &name.text).filter(|_| !name.is_lost),
            always_has_parameters: back_end.is_some() && always_has_parameters(&name.text),
        })
    }

    fn join(&self, calls: &[(Call, Function)], feed: &mut IndexFeed<'_, Launcher>) -> Result<()> {
        let layout = self.lookups.layout;
        let mut recorded = vec![None; calls.len()];
        let ids = calls.iter().map(|(call, _)| Some(call.id as u64));
        self.parameters.join(ids, |position, parameters| recorded[position] = Some(parameters))?;

        // Graph launches and fills are in neither table of parameters, and the copies' table cuts sizes to 32 bits.
        let needs_arguments = |row: &Option<Parameters>| row.is_none_or(|row| row.kernel_name.is_none());
        let unrecorded = calls
            .iter()
            .zip(&recorded)
            .map(|((call, _), row)| call.arguments.filter(|_| needs_arguments(row)));
        let arguments = resolve_all(self.lookups.arguments(), &unrecorded.collect::<Vec<_>>())?;

        for (((call, function), recorded), arguments) in calls.iter().zip(recorded).zip(arguments) {
            if recorded.is_none() && function.always_has_parameters && call.pid == layout.pid {
                self.lookups.context.anomalies.note(Anomaly::MissingRow);
            }
            let passed = from_arguments(&arguments.text);
            let mut parameters = recorded.unwrap_or(passed);
            parameters.copied_bytes = passed.copied_bytes.or(parameters.copied_bytes);
            parameters.grid = in_work_items(&parameters, function.grid_unit);
            // If a call may have several ops, its sizes are those of one op or their sum, so they are dropped.
            if self.linked.with_several_ops.contains(call.id as u64) || !layout.has_all_links {
                parameters = Parameters {
                    stream: parameters.stream,
                    devices: parameters.devices,
                    ..Parameters::default()
                };
            }
            feed.push(call.id as u64, &Launcher { pid: call.pid, thread: call.thread, parameters })?;
        }
        Ok(())
    }
}

fn from_arguments(text: &str) -> Parameters {
    let arguments = named_arguments(text);
    let value =
        |wanted: &str| arguments.iter().find(|(name, _)| name == wanted).and_then(|(_, value)| number(value));
    Parameters { stream: value("stream"), copied_bytes: value("sizeBytes"), ..Parameters::default() }
}

fn in_work_items(parameters: &Parameters, unit: Option<GridUnit>) -> [Option<u64>; 3] {
    [0, 1, 2].map(|axis| match unit? {
        GridUnit::WorkItems => parameters.grid[axis],
        GridUnit::Workgroups => parameters.grid[axis]?.checked_mul(parameters.workgroup[axis]?),
    })
}
