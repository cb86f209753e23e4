//! What is particular to Perfetto output.

use rocpd_fixtures::{CPU, GPU0, GPU1, Process};
use serde_json::json;

use crate::support::{Scratch, one_capture, otf2, perfetto};

#[test]
fn gpu_work_is_on_streams_extra_lanes_are_siblings_and_marks_are_instants() {
    let (scratch, c) = one_capture();
    c.range("a", 10..50);
    c.range("crossing", 40..70);
    c.mark("mark", 20);
    c.kernel("k", 10..30);
    c.copy(CPU, GPU0, 8, 20..40);
    let trace = scratch.perfetto("");
    let expected = [
        "Thread 7: a 10..50, >mark 20..20",
        "Thread 7: crossing 40..70",
        "GPU Agent-1, Stream 0: k 10..30",
        "GPU Agent-1, Stream 0: MEMORY_COPY_HOST_TO_DEVICE 20..40",
    ];
    assert_eq!(trace.outline(), expected);
    let lanes: Vec<_> = trace.tracks.values().filter(|track| !track.lane.spans.is_empty()).collect();
    assert_eq!((lanes[0].parent, lanes[2].parent, lanes[0].instants), (lanes[1].parent, lanes[3].parent, 1));
    assert_eq!(lanes[0].lane.spans[1].described(), "category=\"marker_api\"");
    assert_eq!(
        scratch.perfetto("--group-by thread").outline()[2],
        "Thread 7, Compute on GPU Agent-1, Queue 1: k 10..30"
    );
}

#[test]
fn processes_are_in_rank_order_and_distinct_where_pids_repeat() {
    let scratch = Scratch::new();
    for (rank, host) in [(10, "a"), (9, "b")] {
        let c = scratch.capture(&format!("{host}.db"), &Process { pid: 7, ..Process::rank(rank, host) });
        c.kernel("k", 30..40).launched_by(c.call("launch", 10 + rank..25));
    }
    let trace = scratch.perfetto("");
    assert_eq!(
        trace.processes,
        [("Rank 09: app (pid 7)".into(), 7), ("Rank 10: app (pid 7)".into(), 5_000_001)]
    );
    assert_eq!(trace.threads, [(7, 7), (5_000_001, 5_000_001)]);
    assert_eq!(trace.arrows(), ["launch@19 -> k@30", "launch@20 -> k@30"]);
}

#[test]
fn a_call_has_an_arrow_to_each_thing_that_it_caused_and_none_points_backwards() {
    let (scratch, c) = one_capture();
    let graph = c.call("graph", 10..20);
    c.kernel("a", 10..40).launched_by(graph);
    c.kernel("b", 50..60).launched_by(graph);
    c.copy(CPU, GPU0, 8, 70..80).launched_by(graph).set("name_id", c.string("copy"));
    c.kernel("early", 90..120).launched_by(c.call("late", 100..110));
    c.kernel("untraced", 130..140);
    assert_eq!(
        scratch.perfetto("").arrows(),
        ["graph@10 -> a@10", "graph@10 -> b@50", "graph@10 -> copy@70"]
    );
    assert_eq!(scratch.report()["anomalies"], json!({"work_before_launch": 1}));
    assert_eq!(scratch.perfetto("--kernels ^b$").arrows(), ["graph@10 -> b@50", "graph@10 -> copy@70"]);
}

#[test]
fn counter_tracks_are_there_by_default() {
    let (scratch, c) = one_capture();
    let waves = c.counter("SQ_WAVES", "", GPU0);
    c.kernel("k", 10..20).set("agent_id", GPU1).value(waves, 20.0).value(waves, 40.0);
    c.allocate(GPU0, 16, 4096, 30..40);
    c.free(16, 50..60);
    c.event("amd_smi").value(c.counter("power", "W", GPU0), 150.5).sample("power", 70);
    let expected = [
        "power on GPU Agent-4: 150.5@70",
        "Memory in use on GPU Agent-4: 4096@40 0@50",
        "Agent [2] PMC SQ_WAVES: 60@10",
    ];
    assert_eq!(scratch.perfetto("--agent-index-value absolute").counters(), expected);
}

#[test]
fn nesting_deeper_than_512_continues_on_sibling_tracks() {
    let (scratch, c) = one_capture();
    (1..=1_100).for_each(|depth| _ = c.call("call", depth..5_000 - depth));
    let trace = scratch.perfetto("");
    let lanes = trace.tracks.values().filter(|track| track.name == "Thread 7");
    assert_eq!(
        lanes.map(|track| track.lane.spans.last().unwrap().depth + 1).collect::<Vec<_>>(),
        [512, 512, 76]
    );
    assert!(
        trace.spans().map(|span| (span.start, span.end)).eq((1..=1_100).map(|depth| (depth, 5_000 - depth)))
    );
}

#[test]
fn both_formats_together_are_what_each_is_alone_and_compression_changes_only_the_size() {
    let scratch = Scratch::new();
    scratch.workload("job", 10_000, 2);
    let flags = "--add gpu-ranges,arrows --start 10% --kernel-names short";
    let (otf2_alone, perfetto_alone) = (scratch.otf2(flags), scratch.perfetto(flags));
    let plain_bytes = scratch.read("t.pftrace").len();
    assert!(perfetto_alone.outline().iter().any(|line| line.contains("ROCTx Ranges on GPU Agent-1: block_")));

    scratch.run(&format!("-i job -o both.otf2 -f otf2 pftrace --compress {flags}")).succeeds();
    assert!(otf2::read(&scratch.path("both.otf2")) == otf2_alone);
    assert!(perfetto::read(&scratch.read("both.pftrace")) == perfetto_alone);
    assert!(scratch.read("both.pftrace").len() < plain_bytes / 2);
}

#[test]
fn neighbouring_calls_that_share_a_stack_id_do_not_chain_their_arrows() {
    let (scratch, c) = one_capture();
    let first = c.call("first", 10..20);
    c.call("second", 22..24).launched_by(first);
    c.kernel("k", 30..40).launched_by(first);
    assert_eq!(scratch.perfetto("").arrows(), ["second@22 -> k@30"]);
}
