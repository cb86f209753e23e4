//! Recorded messages and collectives are matched by MPI's rules.

use std::fs;

use rocpd_fixtures::mpi_job::{CALL_NS, CollectiveKind, Event, LATENCY_NS, MpiJob, Root, SendMode, WORLD};
use serde_json::{Value, json};

use crate::support::{Scratch, Span, otf2};

pub const MILLISECOND: u64 = 1_000_000;
const CONFLICT: &str = "seem to be of different runs";

/// The sender, the receiver, the tag and the bytes.
type Line = (u32, u32, u32, u64);

pub fn with_job(job: &MpiJob) -> Scratch {
    let scratch = Scratch::new();
    job.write(&scratch.path("job"));
    scratch
}

pub fn sorted<T: Ord>(items: impl Iterator<Item = T>) -> Vec<T> {
    let mut items = Vec::from_iter(items);
    items.sort();
    items
}

pub fn lines(trace: &otf2::Trace) -> Vec<Line> {
    sorted(trace.messages().iter().map(|line| (line.from, line.to, line.tag, line.bytes)))
}

pub fn true_lines(job: &MpiJob, keeps: impl Fn(u32) -> bool) -> Vec<Line> {
    let kept = job.messages.iter().filter(|sent| keeps(sent.from) && keeps(sent.to));
    sorted(kept.map(|sent| (sent.from, sent.to, sent.tag, sent.bytes)))
}

/// The counts of the report that are not 0, like `matched=3 written=3`.
pub fn counts(scratch: &Scratch, field: &str) -> String {
    let report = scratch.report();
    let counts = report[field].as_object().unwrap().iter().filter(|(_, count)| **count != 0);
    sorted(counts.map(|(name, count)| format!("{name}={count}"))).join(" ")
}

pub fn remarks(scratch: &Scratch, level: &str) -> String {
    scratch.report()[level].to_string()
}

pub fn collective_records(trace: &otf2::Trace) -> Vec<usize> {
    trace.locations.iter().map(|location| location.collectives.len()).collect()
}

pub fn send(destination: u32, bytes: u64) -> Event {
    Event::Send { request: None, communicator: WORLD, destination, tag: 0, bytes, mode: SendMode::Standard }
}

fn table(scratch: &Scratch, flags: &str) -> Vec<Value> {
    let run = scratch.run(&format!("job --summary messages --summary-format json {flags}")).succeeds();
    serde_json::from_str::<Value>(&run.stdout).unwrap()["messages"].as_array().unwrap().clone()
}

#[test]
fn every_message_joins_the_calls_that_sent_and_received_it() {
    let mut job = MpiJob::stencil(4, 1, 5);
    job.message(WORLD, 2, 2, 9, 1);
    let scratch = with_job(&job);
    let trace = scratch.otf2("");
    let offset = job.ranks[0].clock_offset;
    let drawn = trace
        .messages()
        .into_iter()
        .map(|line| (line.from, line.to, line.sent - offset, line.received - offset));
    assert_eq!(
        sorted(drawn),
        sorted(job.messages.iter().map(|sent| (sent.from, sent.to, sent.sent, sent.received)))
    );
    assert_eq!(counts(&scratch, "messages"), "matched=26 written=26");
    assert_eq!(counts(&scratch, "collectives"), "matched=16 written=16");
    assert_eq!(collective_records(&trace), [11; 4]);
    assert_eq!(remarks(&scratch, "warnings"), "[]");
}

#[test]
fn a_job_without_logs_has_no_counts() {
    let scratch = Scratch::new();
    scratch.workload("job", 100, 2);
    scratch.otf2("");
    assert_eq!([&scratch.report()["messages"], &scratch.report()["collectives"]], [&Value::Null; 2]);
}

#[test]
fn a_collective_says_how_long_it_waited_for_whom_and_a_nonblocking_one_at_its_completion() {
    let mut job = MpiJob::new(2, 1);
    job.compute(1, 3 * MILLISECOND);
    job.collective(WORLD, CollectiveKind::Barrier, None, 0);
    job.compute(0, 2 * MILLISECOND);
    let end = job.ranks[0].now + 2 * LATENCY_NS;
    for rank in &mut job.ranks {
        let request = rank.new_request();
        let (kind, root) = (CollectiveKind::Allreduce, Root::None);
        let (bytes_sent, bytes_received) = (8, 8);
        let event = Event::Collective {
            request: Some(request),
            kind,
            communicator: WORLD,
            number: 1,
            repetition: 0,
            root,
            bytes_sent,
            bytes_received,
        };
        rank.call("MPI_Iallreduce", 0, &[event]);
        rank.call("MPI_Wait", end, &[Event::CollectiveCompleted { request }]);
    }
    let scratch = with_job(&job);
    let waits = |flags: &str, name: &str| {
        let described = |span: &Span| {
            let value = |name| span.attributes.get(name).map_or("-", String::as_str);
            ["collective_id", "wait_ns", "last_rank"].map(value).join(" ")
        };
        Vec::from_iter(scratch.otf2(flags).spans().filter(|span| span.name == name).map(described))
    };
    assert_eq!(waits("", "MPI_Barrier"), ["1 3000000 1", "1 0 1"]);
    assert_eq!(waits("", "MPI_Iallreduce"), ["- - -"; 2]);
    assert_eq!(waits("", "MPI_Wait"), ["2 0 0".into(), format!("2 {} 0", 2 * MILLISECOND - 2 * CALL_NS)]);
    assert_eq!(waits("--ranks 0 --add collectives", "MPI_Barrier"), ["1 3000000 1"]);
}

#[test]
fn the_summary_splits_a_logged_collective_into_waiting_and_transfer() {
    let mut job = MpiJob::new(2, 1);
    job.compute(1, 3 * MILLISECOND);
    job.collective(WORLD, CollectiveKind::Allreduce, None, 8);
    let end = job.ranks[0].now;
    job.finalize();
    let scratch = with_job(&job);
    for rank in 0..2 {
        let database = job.database(&scratch.path("job"), rank);
        database.kernel("before", job.recorded(rank, MILLISECOND - 10..MILLISECOND));
        database.kernel("after", job.recorded(rank, end - 10..end));
    }
    let run = scratch.run("job --summary gpus --summary-format json").succeeds();
    let gpu = &serde_json::from_str::<Value>(&run.stdout).unwrap()["gpus"][0];
    assert_eq!([&gpu["wait_ns"], &gpu["transfer_ns"], &gpu["unsplit_ns"]], [3 * MILLISECOND, LATENCY_NS, 0]);
}

#[test]
fn what_a_missing_rank_took_part_in_is_counted_and_shifts_nothing() {
    let job = MpiJob::stencil(4, 1, 5);
    let scratch = with_job(&job);
    fs::remove_file(scratch.path("job/node0_101.mpilog")).unwrap();
    assert_eq!(lines(&scratch.otf2("")), true_lines(&job, |rank| rank != 1));
    assert_eq!(counts(&scratch, "messages"), "matched=15 peer_missing=10 written=15");
    assert_eq!(counts(&scratch, "collectives"), "matched=5 peer_missing=23 written=5");
    assert!(
        remarks(&scratch, "notes")
            .contains("10 sends and receives, and 23 collective calls, with a rank that has no log")
    );
}

#[test]
fn the_collectives_of_ranks_without_a_log_only_serve_the_clocks() {
    let mut job = MpiJob::new(3, 3);
    let mut barriers = Vec::new();
    for step in 0..20 {
        job.compute(step % 3, u64::from(step + 1) * 10_000);
        let starts = Vec::from_iter(job.ranks.iter().map(|rank| rank.now));
        job.collective(WORLD, CollectiveKind::Barrier, None, 0);
        barriers.push((starts, job.ranks[0].now));
    }
    let scratch = with_job(&job);
    for rank in [1, 2] {
        fs::remove_file(scratch.path(&format!("job/node{rank}_10{rank}.mpilog"))).unwrap();
        let database = job.database(&scratch.path("job"), rank);
        for (starts, end) in &barriers {
            database.range("MPI_Barrier", job.recorded(rank, starts[rank as usize]..*end));
        }
    }
    let trace = scratch.otf2("--add collectives");
    assert_eq!(trace.spans().filter(|span| span.name == "MPI_Barrier").count(), 60);
    assert!(trace.spans().all(|span| !span.attributes.contains_key("collective_id")));
    assert_eq!(counts(&scratch, "collectives"), "peer_missing=20");
    let shifts = scratch.report()["clocks"]["shifts"].clone();
    assert!(shifts.as_array().unwrap().iter().all(|shift| shift["matched"] == 20), "{shifts}");
}

#[test]
fn an_end_without_a_counterpart_or_a_known_order_is_counted_with_a_warning() {
    let mut job = MpiJob::new(2, 1);
    job.message(WORLD, 0, 1, 0, 8);
    job.rank(0).call("MPI_Send", 0, &[send(1, 8)]);
    // Two threads send with one tag at the same time.
    let now = job.ranks[1].now;
    for thread in [7, 8] {
        (job.rank(1).thread, job.rank(1).now) = (thread, now);
        job.rank(1).call("MPI_Send", 0, &[send(0, thread.into())]);
    }
    let scratch = with_job(&job);
    assert_eq!(lines(&scratch.otf2("")), [(0, 1, 0, 8)]);
    assert_eq!(counts(&scratch, "messages"), "matched=1 no_counterpart=1 order_unknown=2 written=1");
    let warnings = remarks(&scratch, "warnings");
    assert!(
        warnings.contains("1 send or receive without a counterpart")
            && warnings.contains("2 sends and receives whose place")
    );
}

#[test]
fn a_send_that_never_completed_is_written_as_a_blocking_one() {
    let mut job = MpiJob::new(2, 1);
    let (request, communicator, tag, bytes) = (job.rank(0).new_request(), WORLD, 0, 8);
    let mode = SendMode::Standard;
    job.rank(0).call(
        "MPI_Isend",
        0,
        &[Event::Send { request: Some(request), communicator, destination: 1, tag, bytes, mode }],
    );
    job.rank(0).call("MPI_Request_free", 0, &[Event::Freed { request }]);
    job.rank(1).call(
        "MPI_Recv",
        0,
        &[Event::Received { request: None, communicator, source: 0, tag, bytes }],
    );
    let trace = with_job(&job).otf2("");
    assert_eq!(lines(&trace), [(0, 1, 0, 8)]);
    assert!(matches!(
        trace.locations[0].mpi[..],
        [otf2::messages::Record { event: otf2::messages::Event::Send(_, None), .. }]
    ));
}

/// A job of one message from each rank to the next, with other pids and at another time than the default.
fn another_run(ranks: u32, hosts: u32, bytes: u64, later_by: u64) -> MpiJob {
    let mut job = MpiJob::new(ranks, hosts);
    (0..ranks).for_each(|rank| job.message(WORLD, rank, (rank + 1) % ranks, 0, bytes));
    job.finalize();
    for rank in &mut job.ranks {
        rank.header.pid += 100 + (bytes + later_by % 1000) as u32;
        rank.clock_offset += later_by;
    }
    job
}

#[test]
fn logs_of_different_runs_give_no_lines() {
    const SECOND: u64 = 1000 * MILLISECOND;
    for (hosts, other, ranks_of_other, evidence) in [
        (1, another_run(4, 1, 8, 1), 1..4, "rank 1 has two logs"),
        (2, another_run(5, 2, 8, 1), 2..4, "a job of 4 ranks and another of a job of 5"),
        (2, another_run(4, 2, 16, 0), 2..4, "with another size"),
        (
            1,
            another_run(4, 1, 8, MILLISECOND / 2 + 1),
            2..4,
            "rank 0 received a message before rank 3 sent it",
        ),
        (1, another_run(4, 1, 8, SECOND + 1), 2..3, "ranks 1 and 2 did not run at the same time"),
    ] {
        let scratch = Scratch::new();
        let first = another_run(4, hosts, 8, 0);
        for rank in first.ranks[..2].iter().chain(&other.ranks[ranks_of_other]) {
            scratch
                .write(&format!("job/{}.mpilog", rank.header.pid * 10 + rank.header.world_rank), rank.log());
        }
        assert_eq!(lines(&scratch.otf2("")), [], "{evidence}");
        let warnings = remarks(&scratch, "warnings");
        assert!(warnings.contains(CONFLICT) && warnings.contains(evidence), "{warnings}");
        assert!(counts(&scratch, "messages").starts_with("conflicting_logs="));
    }
}

#[test]
fn two_runs_in_one_folder_are_matched_apart() {
    for hosts in [1, 2, 4] {
        let scratch = with_job(&another_run(4, hosts, 8, 0));
        another_run(4, hosts, 16, 10 * MILLISECOND).write(&scratch.path("job"));
        let of_run =
            |first: u32, bytes| (0..4).map(move |rank| (first + rank, first + (rank + 1) % 4, 0, bytes));
        assert_eq!(lines(&scratch.otf2("")), sorted(of_run(0, 8).chain(of_run(4, 16))));
        assert!(!remarks(&scratch, "warnings").contains(CONFLICT));
        let rows = table(&scratch, "");
        assert_eq!(rows.len(), 8);
        assert_eq!(
            ["from_rank", "to_rank", "count", "bytes", "run"].map(|key| &rows[0][key]),
            [0, 1, 1, 16, 2]
        );
    }
}

#[test]
fn one_run_stays_whole_however_long_its_ranks_live() {
    for hosts in [1, 2, 4] {
        let mut job = MpiJob::new(4, hosts);
        job.message(WORLD, 1, 0, 0, 8);
        [0, 2].into_iter().for_each(|rank| job.compute(rank, 3_600_000 * MILLISECOND));
        job.message(WORLD, 2, 0, 0, 8);
        let scratch = with_job(&job);
        assert_eq!(lines(&scratch.otf2("")), true_lines(&job, |_| true));
        assert!(scratch.report()["processes"].as_array().unwrap().iter().all(|process| process["run"] == 1));
    }
}

#[test]
fn lines_between_clocks_that_are_not_aligned_are_kept_with_a_warning() {
    let job = MpiJob::stencil(4, 2, 5);
    let scratch = with_job(&job);
    assert_eq!(lines(&scratch.otf2("--align none")), true_lines(&job, |_| true));
    assert!(remarks(&scratch, "warnings").contains("5 messages as received before being sent"));

    let mut job = MpiJob::new(2, 2);
    job.message(WORLD, 0, 1, 0, 8);
    let scratch = with_job(&job);
    assert_eq!(lines(&scratch.otf2("--align none")).len(), 1);
    assert!(remarks(&scratch, "warnings").contains("1 message between hosts whose clocks are not fitted"));
}

#[test]
fn the_table_of_messages_follows_the_selection() {
    let scratch = with_job(&MpiJob::stencil(4, 2, 5));
    let rows = |flags| {
        let row = |row: &Value| {
            format!("{}>{} {} {}", row["from_rank"], row["to_rank"], row["count"], row["bytes"])
        };
        Vec::from_iter(table(&scratch, flags).iter().map(row))
    };
    assert_eq!(rows(""), ["0>1 5 20480", "1>2 5 20480", "2>3 5 20480", "3>0 5 20480", "0>3 5 320"]);
    assert_eq!(rows("--ranks 0"), ["0>1 5 20480", "0>3 5 320"]);
    assert_eq!(rows("--ranks 1 --end +3.6ms"), ["1>2 2 8192"]);
    scratch.run("job --summary --top 2").succeeds().says("messages: the top 2 of 5 rows");
}

#[test]
fn spilling_and_threads_change_no_file() {
    let scratch = with_job(&MpiJob::stencil(40, 1, 600));
    let files = |flags: &str| {
        let run = scratch.run(&format!("job -o t.otf2 -f otf2 pftrace -v --start 1% {flags}")).succeeds();
        let mut files = scratch.snapshot();
        files.remove(&scratch.path("t.otf2"));
        (files, run.stderr.contains("spilled 0 B"))
    };
    let (in_memory, spilled) = (files("-j 3"), files("-j 1 --memory-limit 48M"));
    assert!(in_memory.1 && !spilled.1);
    assert!(in_memory.0 == spilled.0);
}

#[test]
fn collectives_that_lack_a_ranks_log_still_fit_the_clocks() {
    let mut job = MpiJob::new(3, 3);
    for step in 0..20 {
        job.compute(step % 2, MILLISECOND);
        job.collective(WORLD, CollectiveKind::Allreduce, None, 8);
    }
    let scratch = Scratch::new();
    fs::remove_file(&job.write(&scratch.path("job"))[2]).unwrap();
    scratch.otf2("");
    let clocks = &scratch.report()["clocks"];
    assert_eq!((&clocks["method"], &clocks["shifts"][1]["matched"]), (&json!("messages"), &json!(20)));
    assert_eq!(counts(&scratch, "collectives"), "peer_missing=40");
}
