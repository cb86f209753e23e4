//! Which files are one process, and which hold several.

use rocpd_fixtures::pytorch::{Times, Trace};
use serde_json::json;

use super::{spans, step, steps, with};
use crate::support::Scratch;

#[test]
fn the_frames_of_a_sleeping_thread_belong_to_the_process() {
    let mut trace = Trace::new(0, Times::BaseFirst);
    let frame =
        json!({"ph": "X", "cat": "python_function", "name": "threading.py(3): wait", "pid": 0, "tid": 0});
    trace.timed(&frame, 1000..300_000);
    step(&mut trace, 1, 100_000);
    let trace = with("in/t.json", trace.text()).otf2("-i in");
    assert_eq!(trace.processes(), ["Rank 0: process (pid 500)"]);
    assert!(trace.names().contains(&"threading.py(3): wait"));
}

#[test]
fn a_merged_file_beside_the_ranks_files_is_passed_over_with_a_note() {
    for pids in [[json!(500), json!(501)], [json!("[TP00] 500"), json!("[TP01] 501")]] {
        let scratch = Scratch::new();
        let mut merged = Trace::new(0, Times::BaseFirst);
        for (rank, pid) in (0..).zip(pids) {
            scratch.write(&format!("in/{rank}.json"), steps(rank, Times::BaseFirst, 1..2));
            merged.timed(
                &json!({"ph": "X", "cat": "cpu_op", "name": "aten::mm", "pid": pid, "tid": 1}),
                1000..2000,
            );
        }
        scratch.write("in/merged.json", merged.text());
        scratch.run("in").succeeds().says("merged.json").says("passed over");
        assert_eq!(scratch.otf2("-i in").processes().len(), 2);
        scratch.run("in/merged.json").fails_with("were merged");
    }
}

/// A file with two steps, of which the first has this number and begins at this many tenths of a millisecond.
fn cycle(first_step: u64, time: u64) -> String {
    let mut trace = Trace::new(0, Times::BaseFirst);
    (0..2).for_each(|count| step(&mut trace, first_step + count, (time + count) * 100_000));
    trace.text()
}

#[test]
fn a_file_that_counts_its_steps_again_begins_another_process() {
    let scratch = Scratch::new();
    for (first_step, time) in [(1, 1), (5, 10), (1, 20), (5, 30), (9, 40)] {
        scratch.write(&format!("in/{time}.json"), cycle(first_step, time));
    }
    let trace = scratch.otf2("-i in --categories kernel_dispatch");
    let kernels = trace.locations.iter().map(|location| location.lane.spans.len());
    assert_eq!(Vec::from_iter(kernels), [4, 6]);
}

#[test]
fn a_copy_of_any_cycle_counts_once() {
    let cycles = [cycle(1, 1), cycle(5, 10), cycle(9, 20)];
    for (copied, name) in [(0, "a.json"), (0, "z.json"), (1, "a.json"), (2, "n0_500.9.pt.trace.json")] {
        let scratch = with(&format!("in/{name}"), &cycles[copied]);
        for (number, text) in cycles.iter().enumerate() {
            scratch.write(&format!("in/n0_500.{number}.pt.trace.json"), text);
        }
        assert_eq!(spans(&scratch, "--categories kernel_dispatch").len(), 6);
        assert_eq!(scratch.report()["processes"].as_array().unwrap().len(), 1);
        scratch.run("in").succeeds().says("counts once");
    }
}
