//! Uses the library as another crate would.

use std::collections::BTreeMap;
use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};
use std::sync::atomic::AtomicBool;
use std::sync::{Arc, Mutex};

use rocpd_fixtures::{Capture, GPU1, Process};
use rocpd2otf2::{Account, ClockShift, Clocks, ListedGpu, ListedProcess, Listing, Output, ProcessReport};
use rocpd2otf2::{Additions, AgentIndex, Alignment, Bound, Edges, GroupBy, IdSet, KernelNames, Selection};
use rocpd2otf2::{Anomaly, Converter, Level, Observer, Options, Report, RowCounts, RowKind, Skipped, Team};
use rocpd2otf2::{ErrorKind, Remedy};
use tempfile::TempDir;

/// Two ranks on the hosts `a` and `b`, and options that write a Perfetto trace of them.
fn job() -> (TempDir, Options) {
    let folder = tempfile::tempdir().unwrap();
    for (rank, host) in [(0, "a"), (1, "b")] {
        let capture =
            Capture::create(&folder.path().join(format!("job/{rank}.db")), &Process::rank(rank, host));
        capture.range("step", 100..500);
        capture
            .kernel("void gemm<8>(float*)", 600..900)
            .launched_by(capture.call("hipLaunchKernel", 200..300));
        capture.kernel("relu", 1_000..1_100).set("agent_id", GPU1);
        capture.call("untimed", 0..0);
    }
    let mut options = Options::default();
    options.inputs = vec![folder.path().join("job")];
    options.perfetto = Some(folder.path().join("t.pftrace"));
    (folder, options)
}

fn counts(rows: RowCounts) -> [u64; 4] {
    [rows.read, rows.written, rows.filtered, rows.left_out]
}

fn text(path: &Path) -> String {
    String::from_utf8_lossy(&std::fs::read(path).unwrap()).into_owned()
}

#[derive(Default)]
struct Listener {
    remarks: Mutex<Vec<(Level, String)>>,
    progress: Mutex<BTreeMap<&'static str, (u64, u64)>>,
}

impl Observer for Listener {
    fn remark(&self, level: Level, text: &str) {
        self.remarks.lock().unwrap().push((level, text.into()));
    }

    fn progress(&self, activity: &'static str, done: u64, total: u64) {
        let mut progress = self.progress.lock().unwrap();
        let furthest = progress.entry(activity).or_default();
        *furthest = (done, total).max(*furthest);
    }
}

#[test]
fn convert_publishes_the_outputs_and_reports_on_them() {
    let (folder, mut options) = job();
    options.otf2 = Some(folder.path().join("t.otf2"));
    options.report = Some(folder.path().join("report.json"));
    options.rank_variable = Some("SLURM_PROCID".into());
    options.alignment = Alignment::None;
    options.jobs = NonZeroUsize::new(1);
    options.memory_limit = Some(1 << 30);
    options.temp_dir = Some(folder.path().into());
    let report: Report = rocpd2otf2::convert(&options).unwrap();

    assert_eq!((report.report_version, &*report.tool_version), (1, env!("CARGO_PKG_VERSION")));
    assert_eq!(report.rank_variable.as_deref(), Some("SLURM_PROCID"));
    assert!(report.skipped.is_empty() && report.notes.is_empty() && report.seconds > 0.0);
    let [otf2, perfetto]: &[Output; 2] = report.outputs[..].try_into().unwrap();
    assert_eq!((otf2.format, otf2.locations), ("otf2", Some(6)));
    assert_eq!((perfetto.format, perfetto.locations), ("pftrace", None));
    assert_eq!(std::fs::metadata(&perfetto.path).unwrap().len(), perfetto.bytes);

    let Account { rows, rows_by_kind, anomalies, .. } = &report.account;
    assert_eq!(counts(*rows), [10, 8, 0, 2]);
    assert_eq!(counts(rows_by_kind[&RowKind::Kernel]), [4, 4, 0, 0]);
    assert_eq!(*anomalies, BTreeMap::from([(Anomaly::Untimed, 2)]));
    let ProcessReport { file, host, pid, rank, clock_shift_ns, account, .. } = &report.processes[1];
    assert!(file.ends_with("job/1.db"));
    assert_eq!((&**host, *pid, *rank, *clock_shift_ns), ("b", 101, Some(1), 0));
    let mut sum = RowCounts::default();
    sum += account.rows;
    sum += report.processes[0].account.rows;
    assert_eq!(sum, *rows);

    let written: serde_json::Value = serde_json::from_str(&text(options.report.as_ref().unwrap())).unwrap();
    assert_eq!(written["processes"], serde_json::to_value(&report).unwrap()["processes"]);
}

#[test]
fn a_selection_decides_which_rows_are_written() {
    let (_folder, options) = job();
    let report = |select: &dyn Fn(&mut Selection)| {
        let mut options = options.clone();
        select(&mut options.selection);
        rocpd2otf2::convert(&options).unwrap()
    };
    let written = |select: &dyn Fn(&mut Selection)| report(select).account.rows.written;
    assert_eq!(written(&|selection| selection.ranks = Some(IdSet::from_iter([1]))), 4);
    assert_eq!(written(&|selection| selection.hosts = vec!["a".into()]), 4);
    assert_eq!(written(&|selection| selection.gpus = "2".parse().ok()), 6);
    assert_eq!(written(&|selection| selection.categories = vec!["hip_api".into()]), 2);
    assert_eq!(written(&|selection| selection.excluded_categories = vec!["hip_api".into()]), 6);
    assert_eq!(written(&|selection| selection.kernels = vec!["^relu".into()]), 6);
    assert_eq!(written(&|selection| selection.dispatches = "1".parse().ok()), 6);
    assert_eq!(written(&|selection| selection.min_duration = 101), 4);
    for (edges, expected) in [(Edges::Drop, 2), (Edges::Keep, 4), (Edges::Clip, 4)] {
        assert_eq!(
            written(&|selection| (selection.start, selection.edges) = (Some(Bound::Time(700)), edges)),
            expected
        );
    }
    let window = report(&|selection| selection.start = Some(Bound::Offset(50)));
    assert_eq!((window.window_start_ns, window.window_end_ns), (Some(150), None));
    assert_eq!(report(&|selection| selection.end = Some(Bound::Percent(50.0))).window_end_ns, Some(600));
    assert_eq!(
        report(&|selection| selection.end = Some(Bound::Marker("step".into()))).window_end_ns,
        Some(500)
    );
}

#[test]
fn the_options_for_content_reach_the_trace() {
    let (_folder, options) = job();
    let trace = |change: &dyn Fn(&mut Options)| {
        let mut options = options.clone();
        change(&mut options);
        rocpd2otf2::convert(&options).unwrap();
        text(options.perfetto.as_ref().unwrap())
    };
    for (grouping, track) in
        [(GroupBy::Thread, "Thread"), (GroupBy::Queue, "Queue"), (GroupBy::Stream, "Stream")]
    {
        assert!(trace(&|options| options.group_by = Some(grouping)).contains(track));
    }
    for (index, gpu) in [
        (AgentIndex::Absolute, "GPU Agent-6"),
        (AgentIndex::Relative, "GPU Agent-2"),
        (AgentIndex::TypeRelative, "GPU-1"),
    ] {
        assert!(trace(&|options| options.agent_index = index).contains(gpu));
    }
    let plain = trace(&|options| options.kernel_names = KernelNames::Full);
    assert!(plain.contains("void gemm<8>(float*)"));
    assert_ne!(trace(&|options| options.kernel_names = KernelNames::Short), plain);
    assert_ne!(trace(&|options| options.kernel_names = KernelNames::Mangled), plain);
    assert_ne!(trace(&|options| options.additions.gpu_ranges = true), plain);
    assert!(!trace(&|options| options.compress = true).contains("hipLaunchKernel"));
}

#[test]
fn by_default_nothing_is_added_or_changed() {
    let Options { additions, kernel_rename, gpus_as_threads, omit_kfd_details, compress, keep_going, .. } =
        Options::default();
    let Additions { memory, counters, arrows, gpu_ranges, args, .. } = additions;
    assert_eq!([memory, counters, arrows, gpu_ranges, args], [false; 5]);
    assert_eq!([kernel_rename, gpus_as_threads, omit_kfd_details, compress, keep_going], [false; 5]);
    assert_eq!(Edges::default(), Edges::Drop);
    assert_eq!(AgentIndex::default(), AgentIndex::Relative);
    assert_eq!(KernelNames::default(), KernelNames::Full);
    assert!(rocpd2otf2::convert(&Options::default()).unwrap_err().to_string().contains("no output"));
}

#[test]
fn offsets_from_a_file_show_in_the_clocks() {
    let (folder, mut options) = job();
    std::fs::write(folder.path().join("offsets"), "a 0\nb 25\n").unwrap();
    options.alignment = Alignment::File(folder.path().join("offsets"));
    let Clocks { method, description, shifts, .. } = rocpd2otf2::convert(&options).unwrap().clocks;
    assert!(method == "file" && description.starts_with("file"));
    let shifts = Vec::from_iter(shifts.iter().map(|ClockShift { host, shift_ns, .. }| (&**host, *shift_ns)));
    assert_eq!(shifts, [("a", 0), ("b", 25)]);
}

#[test]
fn an_observer_hears_of_progress_and_of_skipped_inputs() {
    let (folder, mut options) = job();
    std::fs::write(folder.path().join("job/broken.db"), "no database").unwrap();
    options.keep_going = true;
    let (listener, team) = (Listener::default(), Team::default());
    assert!(team.is_leader());
    assert_eq!(team.first_error(Some("no".into())).as_deref(), Some("no"));
    let report = Converter::new(&options).observer(&listener).team(&team).convert().unwrap().unwrap();

    let Skipped { file, reason, .. } = &report.skipped[0];
    assert!(file.ends_with("broken.db") && reason.contains("SQLite"), "{reason}");
    let remarks = listener.remarks.into_inner().unwrap();
    let heard = |level| {
        Vec::from_iter(
            remarks.iter().filter(|(remark_level, _)| *remark_level == level).map(|(_, text)| text.clone()),
        )
    };
    assert!(report.warnings.iter().any(|warning| warning.contains("broken.db")));
    assert_eq!((heard(Level::Warning), heard(Level::Note)), (report.warnings, report.notes));
    assert!(!heard(Level::Detail).is_empty());
    let (done, total) = listener.progress.into_inner().unwrap()["Converting"];
    assert!(done == total && total > 0);
}

#[test]
fn a_stopped_conversion_fails_and_leaves_nothing() {
    let (folder, options) = job();
    let stopped = Converter::new(&options).observer(&()).stop_on(Arc::new(AtomicBool::new(true))).convert();
    assert_eq!(stopped.unwrap_err().kind(), ErrorKind::Stopped);
    assert_eq!(folder.path().read_dir().unwrap().count(), 1);
}

#[test]
fn errors_can_be_told_apart_and_name_no_flags() {
    let (folder, options) = job();
    let path = |name: &str| folder.path().join(name);
    let whole = std::fs::read(path("job/0.db")).unwrap();
    std::fs::write(path("cut.db"), &whole[..whole.len() / 2]).unwrap();
    let fails = |kind: ErrorKind, change: &dyn Fn(&mut Options)| {
        let mut options = options.clone();
        change(&mut options);
        let error = rocpd2otf2::convert(&options).unwrap_err();
        assert!(error.kind() == kind && !error.to_string().contains(" --"), "{error:?}");
        assert!(!error.to_string().starts_with("--") && !path("t.pftrace").exists());
        error.remedies().to_vec()
    };
    let remedies = fails(ErrorKind::Input, &|options| options.inputs.push(path("cut.db")));
    assert_eq!(remedies, [Remedy::Salvage, Remedy::KeepGoing(2)]);
    fails(ErrorKind::Input, &|options| options.inputs = vec![path("missing.db")]);
    fails(ErrorKind::Options, &|options| (options.coalesce, options.max_size) = (Some(1), Some(1 << 20)));
    fails(ErrorKind::Options, &|options| options.report = options.perfetto.clone());
    fails(ErrorKind::Options, &|options| options.rank_pattern = Some("(".into()));
    fails(ErrorKind::Options, &|options| options.selection.start = Some(Bound::Duration(5)));
    fails(ErrorKind::Options, &|options| {
        (options.rank_variable, options.rank_pattern) = (Some("RANK".into()), Some(r"\d".into()))
    });
    fails(ErrorKind::Selection, &|options| options.selection.ranks = "7".parse().ok());
    fails(ErrorKind::Selection, &|options| options.selection.gpus = "7".parse().ok());
    fails(ErrorKind::Selection, &|options| options.selection.kernels = vec!["none".into()]);
    fails(ErrorKind::Selection, &|options| options.selection.ranges = vec!["none".into()]);
    fails(ErrorKind::Alignment, &|options| options.alignment = Alignment::Collectives);
    fails(ErrorKind::Alignment, &|options| options.alignment = Alignment::Marker("none".into()));
    fails(ErrorKind::TooLarge, &|options| options.max_size = Some(10));
    fails(ErrorKind::Output, &|options| options.html = Some(path("cut.db")));
    fails(ErrorKind::Resources, &|options| options.temp_dir = Some(path("missing")));
}

#[test]
fn the_summary_comes_as_data() {
    let (_folder, mut options) = job();
    options.perfetto = None;
    let summary = rocpd2otf2::summarize(&options).unwrap();
    let kernels = Vec::from_iter(summary.kernels.iter().map(|row| (&*row.name, row.calls, row.total_ns)));
    assert_eq!(kernels, [("void gemm<8>(float*)", 2, 600), ("relu", 2, 200)]);
    assert_eq!((summary.gpus.len(), summary.gpus[0].compute_ns, summary.ranges[0].gpu_ns), (4, 300, 600));
    assert_eq!(summary.budget[0].total_ns, summary.budget[0].compute_ns);

    let comparison = rocpd2otf2::compare(&summary, &summary).unwrap();
    assert!(comparison.rows.len() > 2 && comparison.rows.iter().all(|row| row.change_ns() == 0));
    let mut empty = summary.clone();
    empty.budget.clear();
    assert_eq!(rocpd2otf2::compare(&empty, &summary).unwrap_err().kind(), ErrorKind::Input);
}

#[test]
fn a_listing_has_what_can_be_selected() {
    let (_folder, options) = job();
    let listing: Listing = Converter::new(&options).list().unwrap().unwrap();
    assert_eq!(listing.rank_variable.as_deref(), Some("SLURM_PROCID"));
    assert_eq!((listing.clocks.method, listing.times_ns), ("start", Some((100, 1_100))));
    assert_eq!(listing.categories[1], ("kernel_dispatch".to_owned(), 4));
    assert_eq!(listing.markers, [("step".to_owned(), 2)]);
    let ListedProcess { file, host, pid, rank, rows, .. } = &listing.processes[0];
    assert!(file.ends_with("job/0.db"));
    assert_eq!((&**host, *pid, *rank, *rows), ("a", 100, Some(0), 5));
    let ListedGpu { name, hosts, rows, .. } = &listing.gpus[0];
    assert!(name.starts_with("GPU Agent-1") && *hosts == ["a", "b"] && *rows == 2);
    assert!(listing.skipped.is_empty() && !options.perfetto.unwrap().exists());
}

#[test]
fn values_are_read_as_the_flags_read_them() {
    let ids: IdSet = "7,0,4-6".parse().unwrap();
    assert!(ids.contains(5) && !ids.contains(1));
    assert_eq!(ids.to_string(), "0,4-7");
    assert_eq!("+1.5s".parse::<Bound>().unwrap(), Bound::Offset(1_500_000_000));
    for (text, alignment) in [
        ("none", Alignment::None),
        ("start", Alignment::Start),
        ("marker:sync", Alignment::Marker("sync".into())),
        ("rccl", Alignment::Collectives),
        ("offsets.txt", Alignment::File(PathBuf::from("offsets.txt"))),
    ] {
        assert_eq!(text.parse::<Alignment>().unwrap(), alignment);
    }
}

#[test]
fn kinds_and_anomalies_keep_their_names() {
    use {Anomaly::*, RowKind::*};
    let kinds = [Call, Range, Mark, Kernel, Copy, Allocation, GraphLaunch, HipEvent, KfdEvent, Sample];
    assert_eq!(
        serde_json::to_string(&kinds).unwrap().replace('"', ""),
        "[call,range,mark,kernel,copy,allocation,graph_launch,hip_event,kfd_event,sample]"
    );
    for (anomaly, name) in [
        (Untimed, "untimed"),
        (EndBeforeStart, "end_before_start"),
        (DanglingId, "dangling_id"),
        (InvalidText, "invalid_text"),
        (UnreadableDetails, "unreadable_details"),
        (SampleWithoutValue, "sample_without_value"),
        (SampleRepeatsRegion, "sample_repeats_region"),
        (UnusedCounterValue, "unused_counter_value"),
        (UnmatchedFree, "unmatched_free"),
        (WorkBeforeLaunch, "work_before_launch"),
        (DroppedByView, "dropped_by_view"),
        (UnknownTable, "unknown_table"),
    ] {
        assert_eq!(anomaly.name(), name);
        assert_eq!(serde_json::to_value(anomaly).unwrap(), name);
    }
    assert_eq!(Untimed.meaning(), "no start time; left out");
}

/// MPI can be started once in a process, and `tests/cli/mpi.rs` runs it.
#[cfg(feature = "mpi")]
const _: fn() -> Result<Team, rocpd2otf2::Error> = Team::mpi;
