//! The views that `--add` derives from the rows.

use otf2_sys::*;
use rocpd_fixtures::{CPU, GPU0, GPU1, Process};
use serde_json::json;

use crate::support::{Scratch, one_capture};

#[test]
fn memory_in_use_follows_allocations_and_frees_and_is_right_inside_a_window() {
    let (scratch, c) = one_capture();
    c.free(0x5000, 5..6);
    c.allocate(GPU0, 0x1000, 4096, 10..20);
    c.allocate(GPU0, 0x9000, 1024, 30..40);
    c.allocate(GPU1, 0x1000, 64, 42..44).set("level", "VIRTUAL");
    c.free(0x1000, 50..60);
    c.free(0, 70..80);
    c.free(0x1000, 82..84);
    let [real, virtual_] =
        ["Memory in use [bytes] of GPU Agent-1", "Virtual memory in use [bytes] of GPU Agent-2"]
            .map(|name| format!("{name} of app (pid 7)"));
    assert_eq!(
        scratch.otf2("--add memory").metrics(),
        [format!("{real}: 4096@20 5120@40 1024@50"), format!("{virtual_}: 64@44")]
    );
    assert_eq!(scratch.report()["anomalies"], json!({"unmatched_free": 2}));

    let window = scratch.otf2("--add memory --start 45 --end 65");
    assert_eq!(window.metrics(), [format!("{real}: 5120@45 1024@50"), format!("{virtual_}: 64@45")]);
    assert_eq!(window.span("MEMORY_FREE").attributes["bytes"], "4096");
    assert_eq!(scratch.otf2("--add memory --start 65").metrics()[0], format!("{real}: 1024@65"));
    assert!(scratch.otf2("").metrics().is_empty());
}

#[test]
fn scratch_memory_pairs_by_queue() {
    let (scratch, c) = one_capture();
    c.allocate(GPU0, 0, 100, 10..11).set("queue_id", 1);
    c.allocate(GPU0, 0, 20, 12..13).set("queue_id", 2);
    c.free(0, 14..15).set("queue_id", 1);
    c.sql("UPDATE {memory_allocate} SET level = 'SCRATCH'");
    assert_eq!(
        scratch.otf2("--add memory").metrics(),
        ["Scratch memory in use [bytes] of GPU Agent-1 of app (pid 7): 100@11 120@13 20@14"]
    );
}

#[test]
fn dispatch_counters_become_metrics_of_the_gpu_that_ran_the_kernel() {
    let (scratch, c) = one_capture();
    let waves = c.counter("SQ_WAVES", "", GPU0);
    c.kernel("k", 10..20).set("agent_id", GPU1).value(waves, 20.0).value(waves, 40.0);
    c.kernel("k", 30..40).set("agent_id", GPU1).value(waves, 600.0);
    assert_eq!(
        scratch.otf2("--add counters").metrics(),
        ["SQ_WAVES [] of GPU Agent-2 of app (pid 7): 60@10 600@30"]
    );
}

#[test]
fn copies_become_transfers_between_their_thread_and_their_stream() {
    let scratch = Scratch::new();
    for rank in [0, 1] {
        let c = scratch.capture(&format!("{rank}.db"), &Process::rank(rank, "a"));
        c.copy(CPU, GPU0, 512, 20..30).launched_by(c.call("hipMemcpy", 10..35));
        c.copy(GPU0, CPU, 64, 40..50).on_thread(900);
        c.copy(GPU0, GPU1, 8, 60..70);
    }
    let trace = scratch.otf2("--add arrows");
    let second: Vec<_> = trace.locations[5..]
        .iter()
        .map(|location| format!("{}: {}", location.name, location.rma.join(", ")))
        .collect();
    let expected = [
        "Thread 101: create window 1, destroy",
        "Thread 900: create window 1, destroy",
        "Thread 900, Copy to CPU Agent-0: create window 1, put #3 of 64 to 1 @40, done #3 @50, destroy",
        "Thread 101, Copy to GPU Agent-1: create window 1, get #2 of 512 from 0 @20, done #2 @30, destroy",
        "Thread 101, Copy to GPU Agent-2: ",
    ];
    assert_eq!(second, expected);
    let groups: Vec<_> = trace
        .member_groups
        .into_iter()
        .filter(|group| group.1 != OTF2_GROUP_TYPE_REGIONS)
        .map(|group| (group.1, group.2))
        .collect();
    let (all, part) = (OTF2_GROUP_TYPE_COMM_LOCATIONS, OTF2_GROUP_TYPE_COMM_GROUP);
    assert_eq!(
        groups,
        [(all, vec![0, 1, 2, 3, 5, 6, 7, 8]), (part, vec![0, 1, 2, 3]), (part, vec![4, 5, 6, 7])]
    );
}

fn projected(scratch: &Scratch, arguments: &str) -> Vec<String> {
    let trace = scratch.otf2(&format!("--add gpu-ranges {arguments}"));
    trace.outline().into_iter().filter(|line| line.contains("ROCTx Ranges")).collect()
}

#[test]
fn a_range_is_projected_from_the_first_to_the_last_operation_launched_inside_it() {
    let (scratch, c) = one_capture();
    c.range("forward", 20..50);
    c.range("step", 10..90);
    c.range("prefetch", 55..120);
    c.range("idle", 130..140);
    c.range("other thread", 10..90).on_thread(8);
    c.kernel("a", 200..210).launched_by(c.call("launch", 22..24));
    c.copy(GPU0, CPU, 8, 215..220).launched_by(c.call("copy", 30..32));
    c.kernel("b", 230..240).launched_by(c.call("launch", 60..62));
    c.kernel("c", 250..260).launched_by(c.call("launch", 100..102)).set("agent_id", GPU1);
    let expected = [
        "Thread 7, ROCTx Ranges on GPU Agent-1: step 200..240, >forward 200..220, >prefetch 230..240",
        "Thread 7, ROCTx Ranges on GPU Agent-2: prefetch 250..260",
    ];
    assert_eq!(projected(&scratch, ""), expected);
    assert_eq!(projected(&scratch, "--categories gpu_range"), expected);
    assert_eq!(projected(&scratch, "--categories hip_api"), expected);
    assert!(projected(&scratch, "--exclude-categories gpu_range").is_empty());
    assert_eq!(projected(&scratch, "--start 190"), expected);
    assert_eq!(scratch.report()["rows"]["written"], 4);
    assert_eq!(
        scratch.otf2("--add gpu-ranges --start 190").span("forward").described(),
        "category=\"gpu_range\""
    );
}

#[test]
fn ranges_are_projected_when_hip_calls_were_not_traced() {
    let (scratch, c) = one_capture();
    c.range("step", 10..90);
    let forward = c.range("forward", 20..50);
    c.kernel("a", 200..210).launched_by(forward);
    c.kernel("b", 220..230).launched_by(forward);
    c.kernel("outside", 300..310);
    assert_eq!(
        projected(&scratch, ""),
        ["Thread 7, ROCTx Ranges on GPU Agent-1: step 200..230, >forward 200..230"]
    );
}

#[test]
fn arguments_become_attributes_on_request_and_never_displace_others() {
    let (scratch, c) = one_capture();
    c.call("hipMemset", 10..20).argument("dst", "0x7f00").argument("category", "3").argument("dst", "again");
    assert_eq!(scratch.otf2("").span("hipMemset").described(), "category=\"hip_api\"");
    let expected = "category=\"hip_api\" category_2=\"3\" dst=\"0x7f00\" dst_3=\"again\"";
    assert_eq!(scratch.otf2("--add args").span("hipMemset").described(), expected);
    assert_eq!(scratch.otf2("--add all").span("hipMemset").described(), expected);
    assert_eq!(scratch.perfetto("--annotate-args").spans().next().unwrap().described(), expected);
}
