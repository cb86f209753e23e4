use std::path::Path;
use std::sync::Arc;

use anyhow::Result;
use parking_lot::Mutex;

use super::*;
use crate::model::{Anomalies, Inventory, Names, Region, RegionName, Row, Sample, Thread};
use crate::read::capture::Capture;
use crate::read::inputs::{FileKind, Head};
use crate::read::open_process::OpenProcess;
use crate::read::source::*;
use crate::read::{RowVisitor, SOURCES};
use crate::support::spill::{Budget, FeedOrder, Store};
use crate::support::stop::Stop;

const WALL_CLOCK_OFFSET: u64 = 1_000;

struct Logs;

impl FileKind for Logs {
    fn noun(&self) -> &'static str {
        "log"
    }

    fn has_name(&self, _: &Path) -> bool {
        false
    }

    fn has_head(&self, _: &Head) -> bool {
        false
    }
}

impl Source for Logs {
    fn find_processes(&self, _: &Capture, _: &OpenContext<'_>) -> Result<FileContents> {
        unreachable!("the tests make their processes themselves")
    }

    fn role(&self) -> SourceRole {
        SourceRole::Supplement
    }
}

/// The rows of any file here: one call at time 10, with id 1 in feed 0.
struct OneCall;

impl StoredRows for OneCall {
    fn open<'a>(
        &'a self,
        capture: &'a Capture,
        _: RowRequest,
        context: ReadContext<'a>,
    ) -> Result<Box<dyn GpuReader<'a> + 'a>> {
        let name = context.names.intern(&capture.shown)?;
        let call = Region { category: name, title: RegionName::Function(name), is_instant: false };
        Ok(Box::new(Reader(Row::new(1, 10, 10, Thread::None, call))))
    }

    fn wall_clock_offset(&self) -> u64 {
        WALL_CLOCK_OFFSET
    }
}

struct Reader(Row<Region>);

impl<'a> GpuReader<'a> for Reader {
    fn inventory(&self) -> Arc<Inventory> {
        Arc::default()
    }

    fn renumber(&mut self, numbering: Numbering) {
        self.0.id += numbering.first_row_id;
        self.0.start += numbering.time_shift;
    }

    fn read(self: Box<Self>, _: &GpuReceivers<'_>) -> Result<Box<dyn HostReader + 'a>> {
        Ok(self)
    }
}

impl HostReader for Reader {
    fn read(self: Box<Self>, receivers: &HostReceivers<'_>) -> Result<()> {
        receivers(FeedOrder(0)).regions(&[self.0])
    }
}

/// Notes the feed, id, start and name of each call.
struct Calls<'a>(FeedOrder, &'a Names, &'a Mutex<BTreeMap<FeedOrder, (u64, u64, String)>>);

impl HostReceiver for Calls<'_> {
    fn regions(&mut self, rows: &[Row<Region>]) -> Result<()> {
        self.2.lock().insert(self.0, (rows[0].id, rows[0].start, self.1.text(rows[0].what.category)?));
        Ok(())
    }

    fn samples(&mut self, _: &[Row<Sample>]) -> Result<()> {
        Ok(())
    }

    fn finish(self: Box<Self>) -> Result<()> {
        Ok(())
    }
}

/// A process that lives for 100 ns. Without a host it is on the wall clock, as PyTorch's are.
fn process(host: Option<&str>, pid: i64, start: u64) -> Process {
    Process {
        host: host.map_or(Host::unknown(), |name| Host { name: name.into(), ..Host::default() }),
        pid,
        start: Some(start),
        end: Some(start + 100),
        has_common_clock: host.is_none(),
        fingerprint: format!("{host:?} {pid} {start}"),
        ..Process::default()
    }
}

/// The files are numbered from 0, the captures first.
fn joined(captures: &[Process], logs: &[Process]) -> Vec<FoundProcess> {
    let captures = captures.iter().map(|process| (process, SOURCES[0]));
    let all = captures.chain(logs.iter().map(|process| (process, &Logs as _))).enumerate();
    let mut found = Vec::from_iter(all.map(|(file, (process, source))| {
        FoundProcess::new((process.clone(), Box::new(OneCall)), source, file, false)
    }));
    join_supplements(&mut found);
    found
}

fn files(captures: &[Process], logs: &[Process]) -> Vec<Vec<usize>> {
    let files = |found: FoundProcess| found.contributions.iter().map(|rows| rows.file).collect();
    joined(captures, logs).into_iter().map(files).collect()
}

#[test]
fn a_log_joins_the_process_with_its_host_and_pid_that_lived_at_its_time() {
    let captures = [process(Some("a"), 7, 100), process(Some("b"), 7, 100), process(Some("a"), 7, 500)];
    let logs = [process(Some("a"), 7, 550), process(Some("b"), 7, 150), process(Some("a"), 7, 900)];
    assert_eq!(files(&captures, &logs), [vec![0], vec![1, 4], vec![2, 3], vec![5]]);
}

#[test]
fn each_copy_of_a_process_gets_the_log_once() {
    let [capture, log] = [100, 150].map(|start| process(Some("a"), 7, start));
    assert_eq!(files(&[capture.clone(), capture], &[log.clone(), log]), [[0, 2], [1, 2]]);
}

#[test]
fn a_process_without_a_host_only_takes_a_log_that_is_beyond_doubt() {
    let mut trace = [process(None, 7, WALL_CLOCK_OFFSET + 100)];
    let mut logs = ["a", "b"].map(|host| process(Some(host), 7, 150));
    assert_eq!(files(&trace, &logs), [[0], [1], [2]]);

    for (process, rank) in trace.iter_mut().chain(&mut logs).zip([1, 0, 1]) {
        process.variables.insert("RANK".into(), rank);
    }
    assert_eq!(files(&trace, &logs), [vec![0, 2], vec![1]]);
    assert_eq!(joined(&trace, &logs)[0].process.host.name, "b");
}

#[test]
fn joined_files_share_their_names_and_clock_but_no_feed_or_id() {
    let found = joined(&[process(None, 7, WALL_CLOCK_OFFSET + 100)], &[process(Some("a"), 7, 150)]);
    let stop = Stop::default();
    let captures = ["trace", "log"].map(|name| Arc::new(Capture::new(Path::new(name), name, false, &stop)));
    let contributions = &Vec::from_iter(found[0].contributions.iter().zip(captures));
    let store = &Store::new(&Budget::new(1 << 20, std::env::temp_dir()), &stop);
    let (names, anomalies, progress) = (&Names::new(store).unwrap(), &Anomalies::default(), &|_| {});

    let wanted = RowRequest::links_of(RowChoice::All, RowChoice::All);
    let context = ReadContext { names, anomalies, store, progress };
    let gpu_reader = OpenProcess { contributions, store, progress }.open(wanted, context).unwrap();
    let host_reader = gpu_reader.read(&|_| Box::new(RowVisitor { kernel: &|_| Ok(()), region: &|_| Ok(()) }));
    let calls = Mutex::default();
    host_reader.unwrap().read(&|order| Box::new(Calls(order, names, &calls))).unwrap();

    let log_id = FIRST_SUPPLEMENT_ID + (1 << ROW_ID_BITS) + 1;
    let expected = [(1, 10, "trace".into()), (log_id, WALL_CLOCK_OFFSET + 10, "log".into())];
    assert_eq!(Vec::from_iter(calls.into_inner().into_values()), expected);
}
