//! The logs of `record` as an input: alone, joined to a profiler's process, packed and damaged.

use rocpd_fixtures::Process;
use rocpd_fixtures::mpi_job::{CollectiveKind, Ending, Event, INIT_END, MpiJob, WORLD};
use rocpd_fixtures::pack::{self, tar};
use rocpd_fixtures::pytorch::{self, Times};
use serde_json::json;

use crate::support::Scratch;

const LOG_0: &str = "job/node0_100.mpilog";

fn written(job: &MpiJob) -> Scratch {
    let scratch = Scratch::new();
    job.write(&scratch.path("job"));
    scratch
}

fn calls(job: &MpiJob) -> usize {
    job.ranks.iter().map(|rank| rank.calls()).sum()
}

/// A trace of a rank's process with one range, which names no host.
fn pytorch_trace(job: &MpiJob, rank: usize) -> pytorch::Trace {
    let mut trace = pytorch::Trace::new(rank as u64, Times::BaseFirst);
    (trace.pid, trace.world_size) = (job.ranks[rank].header.pid.into(), job.ranks.len() as u64);
    trace.host("user_annotation", "ProfilerStep#1", INIT_END + 500..job.ranks[rank].now, json!({}));
    trace
}

#[test]
fn logs_alone_become_ranks_with_their_calls_sites_and_polls() {
    let mut job = MpiJob::new(2, 1);
    job.at_site(0x2a).message(WORLD, 0, 1, 7, 64);
    job.rank(1).thread = 555;
    job.rank(1).call("MPI_Test", 2_000_000, &[Event::FailedPolls { count: 900, time_inside: 30_000 }]);
    job.rank(1).thread = 101;
    job.finalize();
    let scratch = written(&job);
    let trace = scratch.otf2("");
    assert_eq!(trace.processes(), ["Rank 0: app (pid 100)", "Rank 1: app (pid 101)"]);
    let expected =
        ["MPI_Init", "MPI_Send", "MPI_Finalize", "MPI_Init", "MPI_Recv", "MPI_Finalize", "MPI_Test"];
    assert_eq!(trace.names(), expected);
    assert_eq!(trace.span("MPI_Send").start as i64, job.recorded(0, job.messages[0].sent..0).start);
    assert_eq!(trace.span("MPI_Send").attributes["call_site"], "\"app+0x2a\"");
    assert!(trace.span("MPI_Test").described().ends_with("failed_polls=900 polling_ns=30000"));
    assert_eq!(
        scratch.perfetto("").spans().filter(|span| span.attributes.contains_key("call_site")).count(),
        7
    );
    assert_eq!(scratch.report()["rows"]["written"], 7);
}

#[test]
fn the_sample_of_version_1_converts() {
    let scratch = Scratch::new();
    scratch.write("sample.mpilog", include_bytes!("../../mpi-log/tests/version-1.mpilog"));
    let trace = scratch.otf2("");
    assert_eq!(trace.processes(), ["Rank 1: app (pid 7001)"]);
    assert_eq!(trace.times(), ["MPI_Wait 2000000..2000700", "MPI_Wait 1999000..1999700"]);
    assert_eq!(trace.span("MPI_Wait").attributes["call_site"], "\"main (app+0x1234)\"");
}

#[test]
fn a_log_joins_its_database_and_an_unprofiled_rank_shares_that_host() {
    let job = MpiJob::stencil(4, 2, 3);
    let scratch = written(&job);
    for rank in [0, 2] {
        job.database(&scratch.path("job"), rank).kernel("solve", job.recorded(rank, 1_100_000..1_200_000));
    }
    let trace = scratch.otf2("");
    assert_eq!(trace.processes().len(), 4);
    assert_eq!(trace.nodes.iter().filter(|node| node.name.starts_with("node")).count(), 2);
    assert_eq!(trace.spans().filter(|span| span.name == "MPI_Init" && span.depth == 1).count(), 2);
    assert_eq!(scratch.report()["rows"]["written"], calls(&job) + 4);
}

#[test]
fn the_logs_rank_beats_the_environment_which_ranks_others_only_if_it_agrees() {
    let mut job = MpiJob::new(3, 1);
    job.finalize();
    let scratch = written(&job);
    std::fs::remove_file(scratch.path("job/node0_102.mpilog")).unwrap();
    for rank in 0..3 {
        let environment = json!({"RANK": (2 - rank).to_string(), "PMI_RANK": rank.to_string()});
        let start = job.recorded(0, 1..1).start;
        let process = Process { environment, start, ..Process::rank(rank, "node0") };
        scratch.capture(&format!("job/{rank}.db"), &process).range("main", job.recorded(0, 1..INIT_END * 2));
    }
    let expected = ["Rank 0: app (pid 100)", "Rank 1: app (pid 101)", "Rank 2: app (pid 102)"];
    assert_eq!(scratch.otf2("").processes(), expected);
}

#[test]
fn missing_ranks_are_named_and_two_jobs_on_one_host_are_two_runs() {
    let mut job = MpiJob::stencil(3, 1, 1);
    job.ranks.pop();
    job.ranks.iter_mut().for_each(|rank| rank.header.slurm_job = Some(1));
    let scratch = written(&job);
    scratch.run("job -o t.otf2").succeeds().says("gaps in the ranks: 2 missing");
    for rank in &mut job.ranks {
        (rank.header.slurm_job, rank.header.pid) = (Some(2), rank.header.pid + 50);
    }
    job.write(&scratch.path("job"));
    let run = scratch.run("job -o t.otf2").succeeds().says("2 runs");
    assert!(!run.stderr.contains("several processes have rank"));
}

#[test]
fn beside_a_pytorch_trace_all_logs_go_on_the_wall_clock() {
    let job = MpiJob::stencil(4, 2, 2);
    let scratch = written(&job);
    scratch.write("job/0.json", pytorch_trace(&job, 0).text());
    let trace = scratch.otf2("--align none");
    assert_eq!(trace.processes().len(), 4);
    assert_eq!(trace.nodes.iter().filter(|node| node.name.starts_with("node")).count(), 2);
    let ends = Vec::from_iter(trace.spans().filter(|span| span.name == "MPI_Init").map(|span| span.end));
    assert_eq!(ends, [pytorch::BASE + INIT_END; 4]);
    assert_eq!(trace.span("MPI_Waitall").depth, 1);
}

#[test]
fn logs_with_one_pid_find_their_traces_by_rank_or_warn() {
    let mut job = MpiJob::stencil(2, 2, 1);
    job.ranks.iter_mut().for_each(|rank| rank.header.pid = 1);
    let scratch = written(&job);
    scratch.write("job/0.json", pytorch_trace(&job, 0).text());
    scratch.run("job -o t.otf2").succeeds().says("stands as a process of its own");
    scratch.write("job/1.json", pytorch_trace(&job, 1).text());
    assert_eq!(scratch.otf2("").processes().len(), 2);
}

#[test]
fn a_call_that_was_recorded_twice_appears_once_and_other_ranges_stay() {
    let mut job = MpiJob::new(1, 1);
    let polls = [Event::FailedPolls { count: 2, time_inside: 200 }];
    let functions =
        ["MPI_Allreduce", "MPI_Barrier", "MPI_Barrier", "MPI_Irecv", "MPI_Wait", "MPI_Bcast", "MPI_Test"];
    let times =
        functions.map(|name| job.rank(0).call(name, 0, if name == "MPI_Test" { &polls } else { &[] }));
    job.finalize();
    let scratch = written(&job);
    let capture = job.database(&scratch.path("job"), 0);
    let around = |first: usize, last: usize, margin: i64| {
        let times = job.recorded(0, times[first].start..times[last].end);
        times.start - margin..times.end + margin
    };
    capture.range("MPI_Allreduce", around(0, 0, 200));
    capture.region("mpi", "MPI_Allreduce_c", around(0, 0, 100));
    capture.region("mpi", "PMPI_Allreduce", around(0, 0, -100));
    capture.range("MPI_Test", around(6, 6, 0).start - 50..around(6, 6, 0).start + 150);
    capture.region("mpi", "MPI_Iprobe", around(6, 6, -400));
    // These are around two calls, around another function too, on another thread, and of a function that is not logged.
    capture.range("MPI_Barrier", around(1, 2, 100));
    capture.range("MPI_Wait", around(3, 4, 100));
    capture.range("MPI_Bcast", around(5, 5, 100)).on_thread(9);
    capture.region("mpi", "MPI_Comm_rank", around(5, 5, -100));

    for arguments in ["", "--memory-limit 100M -j 1"] {
        let trace = scratch.otf2(arguments);
        let names = trace.spans().map(|span| format!("{}{}", ">".repeat(span.depth), span.name));
        let expected = "MPI_Bcast main >MPI_Init >MPI_Allreduce >MPI_Barrier >>MPI_Barrier >>MPI_Barrier >MPI_Wait >>MPI_Irecv \
            >>MPI_Wait >MPI_Bcast >>MPI_Comm_rank >MPI_Test >MPI_Finalize";
        assert_eq!(Vec::from_iter(names).join(" "), expected);
        assert!(trace.span("MPI_Allreduce").attributes.contains_key("call_site"));
        assert_eq!(scratch.report()["rows"]["filtered"], 5);
    }
}

#[test]
fn a_pytorch_range_around_a_call_is_known_though_its_clock_is_a_little_off() {
    let mut job = MpiJob::new(1, 1);
    job.compute(0, 100_000);
    let start = job.ranks[0].now;
    job.collective(WORLD, CollectiveKind::Allreduce, None, 8);
    job.compute(0, 200_000);
    job.finalize();
    let scratch = written(&job);
    let mut trace = pytorch_trace(&job, 0);
    trace.host("user_annotation", "MPI_Allreduce", start + 8_000..start + 15_000, json!({}));
    trace.host("user_annotation", "MPI_Allreduce", start + 100_000..start + 110_000, json!({}));
    scratch.write("job/0.json", trace.text());
    let trace = scratch.otf2("");
    let starts =
        trace.spans().filter(|span| span.name == "MPI_Allreduce").map(|span| span.start - pytorch::BASE);
    assert_eq!(Vec::from_iter(starts), [start, start + 100_000]);
    assert_eq!(scratch.report()["rows"]["filtered"], 1);
}

#[test]
fn packed_logs_give_what_plain_ones_give_and_a_copy_counts_once() {
    let job = MpiJob::stencil(2, 1, 3);
    let scratch = written(&job);
    job.database(&scratch.path("job"), 0);
    let expected = scratch.otf2("-i job");
    let [first, second] = [0, 1].map(|rank| job.ranks[rank].log());
    let database = scratch.read("job/node0/100_results.db");
    scratch.write("packed/a.mpilog.zst", pack::zstd(&first));
    scratch.write("packed/rest.tar.gz", pack::gzip(&tar(&[("b.mpilog", &second), ("a.db", &database)])));
    assert!(scratch.otf2("-i packed") == expected);
    assert!(scratch.otf2("-i packed job") == expected);
}

#[test]
fn a_log_says_why_it_ends_early() {
    for (ending, text) in [
        (Ending::Killed, "note: job/node0_100.mpilog: the process was killed"),
        (
            Ending::WriteFailed,
            "warning: job/node0_100.mpilog: the recorder stopped early, since the disk was full",
        ),
        (
            Ending::MemoryLimit,
            "warning: job/node0_100.mpilog: the recorder stopped early, since the program had",
        ),
    ] {
        let mut job = MpiJob::stencil(2, 1, 2);
        job.rank(0).ending = ending;
        let scratch = written(&job);
        scratch.run("job -o t.otf2 --report report.json").succeeds().says(text);
        assert_eq!(scratch.report()["rows"]["written"], calls(&job));
    }
}

#[test]
fn a_cut_or_damaged_log_is_an_error_that_can_be_skipped_or_salvaged() {
    let job = MpiJob::stencil(2, 1, 1_000);
    let scratch = written(&job);
    let sound = scratch.read(LOG_0);
    let mut damaged = sound.clone();
    damaged[sound.len() / 2] ^= 1;
    for (log, cause) in [(&sound[..sound.len() / 2], "is cut off"), (&damaged, "is damaged")] {
        scratch.write(LOG_0, log);
        scratch.run("job -o t.otf2").fails_with(&format!("{LOG_0}: the log {cause}")).says("--salvage");
        scratch.run("job -o t.otf2 --report report.json --keep-going").exits(3).says(cause);
        assert_eq!(scratch.report()["rows"]["written"], job.ranks[1].calls());
        scratch.run("job -o t.otf2 --report report.json --salvage").exits(3).says("calls are lost");
        let saved = scratch.report()["rows"]["written"].as_u64().unwrap() as usize - job.ranks[1].calls();
        assert!((job.ranks[0].calls() / 4..job.ranks[0].calls()).contains(&saved));
    }
}

#[test]
fn a_log_of_which_nothing_can_be_read_says_why() {
    let scratch = written(&MpiJob::stencil(2, 1, 1));
    let sound = scratch.read(LOG_0);
    let newer = [&sound[..8], &[2], &sound[9..]].concat();
    for (log, cause) in [
        (&newer[..], "version 2, and this program reads version 1"),
        (&sound[..40], "the header of this MPI log is cut off"),
        (&sound[..sound.len() - 1], "too little of it is left"),
        (&sound[1..], "it is not an MPI log"),
        (&[], "it is not an MPI log"),
    ] {
        scratch.write(LOG_0, log);
        scratch.run("job -o t.otf2 --salvage").fails_with(cause).says(LOG_0);
    }
}
