//! Captures whose plain reading would give a wrong summary.

use rocpd_fixtures::{Capture, GPU0, GPU1, Process};
use serde_json::json;

use crate::lockstep::{JOB, Lockstep, MS, RCCL, USUAL, Work, assert_has, causes, first_finding};
use crate::summary::{fields, summary};
use crate::support::{Scratch, one_capture};

fn slow(culprit: i64) -> impl Fn(i64, i64) -> Work {
    move |rank, _| if rank == culprit { Work { gemm: 15 * MS, ..USUAL } } else { USUAL }
}

/// Kernels of 1 ms, end to end.
fn busy(capture: &Capture, milliseconds: std::ops::Range<i64>) {
    milliseconds.for_each(|time| _ = capture.kernel("k", time * MS..(time + 1) * MS));
}

#[test]
fn a_rank_that_is_missing_is_named_and_no_other_takes_its_blame() {
    let scratch = JOB.with(slow(3));
    scratch.write("job/1003.db", &scratch.read("job/1003.db")[..6_000]);
    let run = scratch.run("-i job --keep-going -o s.json --summary").exits(3);
    let all: serde_json::Value = serde_json::from_slice(&scratch.read("s.json")).unwrap();
    assert_has(&all["notes"], "skipped job/1003.db");
    assert_eq!(
        fields(&all["findings"], &["kind", "ranks"]),
        json!([["exposed_communication", []]]),
        "{run:?}"
    );
    assert_eq!(fields(&all["budget"], &["transfer_ns", "unsplit_ns"])[0], json!([0, 21 * MS]));
    scratch.run("-i job --keep-going -o job.html").exits(3);
    assert!(String::from_utf8(scratch.read("job.html")).unwrap().contains("skipped job/1003.db"));
}

#[test]
fn what_a_salvaged_rank_lost_is_no_idle_time() {
    let scratch = Lockstep { steps: 300, ..JOB }.with(|_, _| USUAL);
    let mut bytes = scratch.read("job/1001.db");
    let middle = bytes.len() / 2 / 4096 * 4096;
    bytes[middle..][..8 * 4096].fill(0);
    scratch.write("job/1001.db", bytes);
    let run = scratch.run("-i job --salvage --summary findings").exits(3);
    run.says("findings: none").says("Incomplete: rank 1");
}

#[test]
fn a_wait_before_the_first_step_is_named_and_costs_the_steps_nothing() {
    let scratch = JOB
        .with(|rank, step| if (rank, step) == (3, 0) { Work { data: 15_001 * MS, ..USUAL } } else { USUAL });
    assert_eq!(causes(&scratch, "-i job"), json!([["start_up", [], 0]]));
    assert_has(&first_finding(&scratch, "-i job")["text"], "15 s");
}

#[test]
fn a_gpu_that_ranks_share_is_one_and_is_not_idle() {
    let scratch = Scratch::new();
    for rank in 0..4 {
        let capture = scratch.capture(&format!("{rank}.db"), &Process::rank(rank, "node1"));
        (1..30).for_each(|turn| busy(&capture, 4 * turn + rank..4 * turn + rank + 1));
    }
    scratch.run("-i . --summary").says(", 1 GPU,").says("share 1 GPU").says("findings: none");
}

#[test]
fn the_slow_one_of_a_processs_gpus_is_named() {
    let (scratch, capture) = one_capture();
    for step in 1..20 {
        let start = 20 * step * MS + step * step * 1_000;
        for (gpu, length) in [(GPU0, 10 * MS), (GPU1, 15 * MS)] {
            capture.kernel("k", start..start + length).set("agent_id", gpu);
            capture.kernel(RCCL, start + length..start + 20 * MS).set("agent_id", gpu);
        }
    }
    let finding = first_finding(&scratch, "-i run.db");
    assert_eq!((&finding["kind"], &finding["gpu"]), (&json!("straggler"), &json!(2)));
    assert_has(&finding["text"], "GPU 2 of pid 7");
}

#[test]
fn time_that_was_not_recorded_is_not_idle() {
    for (first, last, note) in [
        ("roctxProfilerPause", "roctxProfilerResume", "1 pause"),
        ("hipGraphLaunch", "hipGraphLaunch", "2 graph launches have no GPU work"),
    ] {
        let (scratch, capture) = one_capture();
        busy(&capture, 1..21);
        capture.call(first, 22 * MS..23 * MS);
        capture.call(last, 4_990 * MS..4_991 * MS);
        busy(&capture, 5_000..5_020);
        let all = summary(&scratch, "-i run.db");
        assert_eq!(fields(&all["gpus"], &["span_ns", "idle_ns"]), json!([[40 * MS, 0]]));
        assert_eq!(all["findings"], json!([]));
        assert_has(&all["notes"], note);
    }
}

#[test]
fn a_wild_end_is_repaired_but_a_long_kernel_on_its_own_stream_is_believed() {
    for (stream, compute, is_repaired) in [(0, 40, true), (1, 80, false)] {
        let (scratch, capture) = one_capture();
        (1..40).for_each(|step| busy(&capture, 2 * step + 1..2 * step + 2));
        capture.kernel("k", 2 * MS..82 * MS).set("stream_id", stream);
        let all = summary(&scratch, "-i run.db --report report.json");
        assert_eq!(all["gpus"][0]["compute_ns"], compute * MS);
        assert_eq!(scratch.report()["warnings"].to_string().contains("cannot be true"), is_repaired);
        let windowed = summary(&scratch, "-i run.db --start 25% --end 75%");
        assert_eq!(windowed["gpus"][0]["idle_ns"] == 0, !is_repaired);
    }
}

#[test]
fn a_kernel_from_another_clock_makes_no_gap() {
    let scratch = Scratch::new();
    let start = 900_000 * MS;
    let capture = scratch.capture("run.db", &Process { start, ..Process::default() });
    capture.sql(&format!("UPDATE {{info_process}} SET end = {}", start + 100 * MS));
    busy(&capture, 900_001..900_003);
    capture.kernel(RCCL, 1_000..2_000);
    let all = summary(&scratch, "-i run.db");
    assert_eq!((&all["gpus"][0]["span_ns"], &all["findings"]), (&json!(2 * MS), &json!([])));
    assert_has(&all["notes"], "outside_lifetime");
}

#[test]
fn a_rank_whose_kernels_lack_their_times_is_not_held_against_the_others() {
    let damage =
        "UPDATE {kernel_dispatch} SET start = 0, end = 0 WHERE pid = 1001 AND start BETWEEN 1.4e9 AND 1.8e9";
    let scratch = Lockstep { damage, ..JOB }.with(|_, _| USUAL);
    let all = summary(&scratch, "-i job");
    assert_eq!(fields(&all["budget"], &["total_ns", "wait_ns"])[0], json!([43 * MS, 0]));
    assert_eq!(all["findings"], json!([]));
    assert_has(&all["notes"], "Incomplete: rank 1");
}
