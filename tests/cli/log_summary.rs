//! The summary, the page and the comparison of jobs whose MPI calls were logged.

use rocpd_fixtures::mpi_job::{CALL_NS, CollectiveKind, Event, INIT_END, LATENCY_NS, MpiJob, WORLD};
use serde_json::{Value, json};

use crate::summary::{fields, summary};
use crate::support::Scratch;

const MS: u64 = 1_000_000;
const STEPS: u64 = 20;

fn written(job: &MpiJob) -> Scratch {
    let scratch = Scratch::new();
    job.write(&scratch.path("job"));
    scratch
}

/// The values of some fields in each row of a table.
fn rows(scratch: &Scratch, table: &str, keys: &str, flags: &str) -> Value {
    fields(&summary(scratch, &format!("-i job {flags}"))[table], &Vec::from_iter(keys.split(' ')))
}

/// Rank 0 works for a millisecond in each step, and then waits in an all-reduce for rank 1.
fn uneven(work_of_rank_1: u64) -> MpiJob {
    let mut job = MpiJob::new(2, 1);
    for _ in 0..STEPS {
        job.compute(0, MS);
        job.compute(1, work_of_rank_1);
        job.collective(WORLD, CollectiveKind::Allreduce, None, 8);
    }
    job.finalize();
    job
}

/// Logs a call of rank 0, at times that count from the end of `MPI_Init`.
fn call(job: &mut MpiJob, function: &str, start: u64, end: u64, events: &[Event]) {
    job.rank(0).now = INIT_END + start;
    job.rank(0).call(function, INIT_END + end, events);
}

#[test]
fn each_ranks_time_is_inside_or_outside_mpi() {
    let scratch = written(&uneven(3 * MS));
    let span = STEPS * (CALL_NS + 3 * MS + LATENCY_NS) + CALL_NS;
    let row = |rank, inside: u64| {
        json!([rank, span, span - inside, inside, inside, INIT_END - CALL_NS, LATENCY_NS])
    };
    assert_eq!(
        rows(&scratch, "mpi", "rank span_ns outside_ns inside_ns collective_ns init_ns finalize_ns", ""),
        json!([row(0, STEPS * (2 * MS + LATENCY_NS)), row(1, STEPS * LATENCY_NS)])
    );
    scratch.run("job --summary").succeeds().says("in MPI (33%), from 0% in rank 1 to 67% in");
}

#[test]
fn a_rank_that_waits_throughout_a_window_is_in_mpi() {
    let mut job = MpiJob::new(2, 1);
    (0..50).for_each(|_| _ = job.rank(1).call("MPI_Iprobe", 0, &[]));
    job.compute(1, 9 * MS);
    job.message(WORLD, 1, 0, 0, 8);
    job.finalize();
    let window = format!("--start +{}ns --duration 20us", INIT_END + 9 * CALL_NS);
    assert_eq!(
        rows(&written(&job), "mpi", "rank span_ns inside_ns", &window),
        json!([[0, 20_000, 20_000], [1, 20_000, 10_000]])
    );
}

#[test]
fn a_job_of_logs_alone_has_no_word_on_gpus() {
    let scratch = written(&MpiJob::stencil(4, 2, 30));
    for flags in ["", "--min-duration 2us", "--compare job"] {
        let text = scratch
            .run(&format!("job --summary {flags}"))
            .succeeds()
            .says("the time outside MPI counts as compute")
            .stdout;
        assert!(!["GPU", "idle"].iter().any(|word| text.contains(word)), "{text}");
    }
    assert_eq!(rows(&scratch, "budget", "steps unsplit_ns idle_ns", ""), json!([[29, 0, 0]]));
    scratch.run("job --compare job -o job.html").succeeds();
    let page = String::from_utf8(scratch.read("job.html")).unwrap();
    assert!(["the mean rank spends", "A run takes", "id=\"tab-mpi\""].iter().all(|text| page.contains(text)));
    assert!(!page.contains("0 GPUs"));
}

#[test]
fn calls_have_a_row_for_each_site() {
    let scratch = written(&MpiJob::stencil(4, 2, 30));
    let calls = rows(&scratch, "calls", "name site calls", "");
    for site in ["app+0x1300", "app+0x1400"] {
        assert!(calls.as_array().unwrap().contains(&json!(["MPI_Allreduce", site, 120])), "{calls}");
        scratch.run("job --summary calls").says(site);
    }
    let csv = scratch.run("job --summary calls --summary-format csv").succeeds().stdout;
    assert!(csv.lines().next().unwrap().ends_with(",most_total_ns,site"), "{csv}");
}

#[test]
fn failed_polls_count_by_their_number_and_their_time_inside() {
    let mut job = MpiJob::new(1, 1);
    call(&mut job, "MPI_Test", MS, 5 * MS, &[Event::FailedPolls { count: 10_000, time_inside: MS }]);
    call(&mut job, "MPI_Finalize", 8 * MS, 9 * MS, &[]);
    let scratch = written(&job);
    let calls = rows(&scratch, "calls", "name calls total_ns max_ns stddev_ns", "");
    assert!(calls.as_array().unwrap().contains(&json!(["MPI_Test", 10_000, MS, 100, 0.0])), "{calls}");
    let fields = "span_ns completion_ns between_polls_ns";
    assert_eq!(rows(&scratch, "mpi", fields, ""), json!([[8 * MS, MS, 3 * MS]]));
    scratch.run("job --summary").says("38% lies between polls");

    // The window ends in the middle of the polls.
    let end = format!("--end +{}ns", INIT_END - CALL_NS + 3 * MS);
    assert_eq!(rows(&scratch, "mpi", fields, &end), json!([[3 * MS, MS / 2, 3 * MS / 2]]));
}

#[test]
fn an_instant_counts_once_however_many_threads_are_in_mpi() {
    let mut job = MpiJob::new(1, 1);
    call(&mut job, "MPI_Probe", MS, 4 * MS, &[]);
    job.rank(0).thread += 1;
    call(&mut job, "MPI_Probe", 2 * MS, 3 * MS, &[]);
    call(&mut job, "MPI_Probe", 3 * MS, 6 * MS, &[]);
    call(&mut job, "MPI_Finalize", 8 * MS, 9 * MS, &[]);
    assert_eq!(rows(&written(&job), "mpi", "inside_ns outside_ns", ""), json!([[5 * MS, 3 * MS]]));
}

#[test]
fn two_runs_of_logs_are_not_averaged() {
    let scratch = written(&uneven(3 * MS));
    let mut later = uneven(MS);
    for rank in &mut later.ranks {
        rank.clock_offset += 1_000_000 * MS;
        rank.header.pid += 50;
    }
    later.write(&scratch.path("job"));
    assert_eq!(
        rows(&scratch, "mpi", "run", "").as_array().unwrap().iter().filter(|run| run[0] == 2).count(),
        2
    );
    scratch.run("job --summary").says("hold 2 runs").says("of 20.1 ms in MPI (0%)").says("1 host, 20.1 ms");
    scratch.run("job --compare job").fails_with("several runs");
}

#[test]
fn logs_alone_compare_by_their_time_in_mpi_and_never_pass_a_gate() {
    let scratch = written(&uneven(3 * MS));
    let mut base = MpiJob::new(2, 1);
    (0..2).for_each(|rank| base.compute(rank, 40 * MS));
    base.finalize();
    base.write(&scratch.path("base"));
    scratch.run("base --summary -o base.json").succeeds();
    for base in ["base", "base.json"] {
        let run = scratch.run(&format!("job --compare {base}")).succeeds().says("60.1 ms against 40 ms");
        run.says("inside MPI (+20.1 ms)").says("MPI_Allreduce");
        scratch.run(&format!("job --compare {base} --fail-above 90%")).fails_with("compared as whole runs");
    }
}

#[test]
fn logged_calls_are_communication_in_the_budget_of_a_gpu() {
    let mut job = MpiJob::new(2, 2);
    let mut kernels = Vec::new();
    for _ in 0..STEPS {
        for (rank, work) in [(0, MS), (1, 3 * MS)] {
            let start = job.rank(rank).now;
            job.compute(rank, work);
            kernels.push((rank, start..start + work));
        }
        job.collective(WORLD, CollectiveKind::Allreduce, None, 8);
        // A loop that only polls is waiting, and one that works between its polls is not.
        for time_inside in [MS / 2, MS / 100] {
            for rank in &mut job.ranks {
                rank.call("MPI_Test", rank.now + MS, &[Event::FailedPolls { count: 100, time_inside }]);
            }
        }
    }
    job.finalize();
    let scratch = written(&job);
    for rank in 0..2 {
        let capture = job.database(&scratch.path("job"), rank);
        for (_, times) in kernels.iter().filter(|(owner, _)| *owner == rank) {
            let times = job.recorded(rank, times.clone());
            let launch = capture.call("hipLaunchKernel", times.start..times.start + 100);
            capture.kernel("solve", times).launched_by(launch);
        }
    }
    let budget = rows(&scratch, "budget", "compute_ns wait_ns unsplit_ns idle_ns", "");
    let in_ms = |time: &Value| (time.as_f64().unwrap() / MS as f64 * 10.0).round() / 10.0;
    assert_eq!(Vec::from_iter(budget[0].as_array().unwrap().iter().map(in_ms)), [2.0, 2.0, 0.0, 1.0]);
    assert_eq!(rows(&scratch, "findings", "kind ranks", "")[0], json!(["straggler", [1]]));
}
