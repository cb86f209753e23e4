//! What is particular to Perfetto output.

use std::io::{Read, Write};

use flate2::read::MultiGzDecoder;
use flate2::write::GzEncoder;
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

#[test]
fn traces_that_were_converted_one_by_one_can_be_joined() {
    let scratch = Scratch::new();
    for (rank, host) in [(1, "a"), (0, "b")] {
        let c = scratch.capture(&format!("{host}.db"), &Process { pid: 7, ..Process::rank(rank, host) });
        c.kernel(&format!("k{rank}"), 30..40).launched_by(c.call(&format!("launch{rank}"), 10..20));
        c.range(&format!("step{rank}"), 5..25);
    }
    for flags in ["", "--compress"] {
        let mut joined = Vec::new();
        for host in ["a", "b"] {
            scratch.perfetto(&format!("-i {host}.db {flags}"));
            joined.extend(scratch.read("t.pftrace"));
        }
        let trace = perfetto::read(&joined);
        let expected = [
            "Thread 7: step1 5..25, >launch1 10..20",
            "GPU Agent-1, Stream 0: k1 30..40",
            "Thread 7: step0 5..25, >launch0 10..20",
            "GPU Agent-1, Stream 0: k0 30..40",
        ];
        assert_eq!(trace.outline(), expected);
        assert_eq!(trace.arrows(), ["launch0@10 -> k0@30", "launch1@10 -> k1@30"]);
        assert_eq!(trace.process_places, Some(vec![1, 0]));

        let together = scratch.perfetto("-i a.db b.db --align none");
        assert!(trace.tracks.keys().all(|uuid| together.tracks.contains_key(uuid)));
    }
}

#[test]
fn a_name_that_ends_in_gz_gets_the_same_trace_gzipped_and_replaces_only_a_trace() {
    let scratch = Scratch::new();
    scratch.workload("job", 10_000, 2);
    scratch.run("-i job -o t.pftrace").succeeds();
    // The second run replaces the first one's trace.
    for flags in ["", "--compress"] {
        scratch.run(&format!("-i job -o t.pftrace.gz {flags}")).succeeds();
        let gzipped = scratch.read("t.pftrace.gz");
        let mut plain = Vec::new();
        MultiGzDecoder::new(&gzipped[..]).read_to_end(&mut plain).unwrap();
        assert!(plain == scratch.read("t.pftrace"));
        assert!(gzipped.len() < plain.len() / 2);
    }

    let mut notes = GzEncoder::new(Vec::new(), flate2::Compression::default());
    notes.write_all(b"\nNotes that begin with an empty line, like a packet, and go on for longer than one of that length.").unwrap();
    let notes = notes.finish().unwrap();
    for content in [&notes[..], &notes[..20], b"\x1f\x8b and then no gzip"] {
        scratch.write("notes.pftrace.gz", content);
        scratch.run("-i job -o notes.pftrace.gz").fails_with("which is not a Perfetto trace");
        assert_eq!(scratch.read("notes.pftrace.gz"), content);
    }
}

#[test]
fn more_texts_than_are_remembered_keep_their_slices_on_any_number_of_threads() {
    let (scratch, c) = one_capture();
    let text = |number: i64| format!("{:04000}", number % 400);
    c.sql("BEGIN");
    let other_thread = c.thread(8);
    for number in 0..1_000 {
        let times = 10 + number * 10..15 + number * 10;
        c.range(&text(number), times.clone()).argument("shape", &text(number + 1));
        c.range(&format!("other {number}"), times).on_thread(other_thread);
    }
    c.sql("COMMIT");
    let trace = scratch.perfetto("--add args -j 1");
    let spans: Vec<_> = trace.spans().collect();
    assert_eq!(spans.len(), 2_000);
    for (number, (span, other)) in (0..).zip(spans.iter().zip(&spans[1_000..])) {
        assert!(span.name == text(number) && span.attributes["shape"] == format!("{:?}", text(number + 1)));
        assert_eq!(other.name, format!("other {number}"));
    }
    let on_one_thread = scratch.read("t.pftrace");
    scratch.perfetto("--add args -j 5");
    assert!(scratch.read("t.pftrace") == on_one_thread);
}

#[test]
fn a_kernel_that_is_shown_under_another_name_has_its_full_name_as_an_annotation() {
    let (scratch, c) = one_capture();
    let full_name = "void solver::stencil<double>(double*, int)";
    c.range("step", 5..25);
    c.kernel(full_name, 30..40).launched_by(c.call("hipLaunchKernel", 10..20));
    let kernel = |flags: &str| {
        let span = scratch.perfetto(flags).spans().last().unwrap().clone();
        (span.name, span.attributes.get("kernel").cloned())
    };
    assert_eq!(kernel(""), (full_name.into(), None));
    assert_eq!(kernel("--kernel-names short"), ("solver::stencil".into(), Some(format!("{full_name:?}"))));
    assert_eq!(kernel("--kernel-names range"), ("step".into(), Some(format!("{full_name:?}"))));
}

#[test]
fn amds_annotations_have_its_names_and_types_and_displace_no_argument() {
    let (scratch, c) = one_capture();
    let range = c.range("step", 5..28);
    let call =
        c.call("hipMemcpyAsync", 10..20).called_by(range).argument("kind", "H2D").argument("stream", "0x0");
    let kernel = c.kernel("k", 30..40).launched_by(call).set("grid_size_y", 2).set("grid_size_z", 1);
    kernel.set("group_segment_size", 512).set("private_segment_size", 16);
    c.copy(CPU, GPU1, 64, 50..60).launched_by(call);
    let trace = scratch.perfetto("--annotations amd --add args");
    let described: Vec<_> = trace.spans().map(|span| span.described()).collect();
    let expected = [
        "begin_ns=5 category=\"marker_api\" corr_id=1 delta_ns=23 end_ns=28 \
         kind=\"MARKER_CORE_RANGE_API\" operation=\"step\" tid=7",
        "ancestor_id=1 begin_ns=10 category=\"hip_api\" corr_id=2 delta_ns=10 end_ns=20 \
         kind=\"HIP_RUNTIME_API_EXT\" kind_arg=\"H2D\" operation=\"hipMemcpyAsync\" stream=\"0x0\" tid=7",
        "LDS_Block_Size=512 Scratch_Size=16 agent=\"Agent-1\" begin_ns=30 category=\"kernel_dispatch\" corr_id=2 \
         delta_ns=10 dispatch_id=1 end_ns=40 grid_size=8192 grid_x=4096 grid_y=2 grid_z=1 kernel_id=1 \
         kind=\"KERNEL_DISPATCH\" queue=1 stream_id=0 tid=7 workgroup_size=256 workgroup_x=256",
        "begin_ns=50 category=\"memory_copy\" copy_bytes=64 corr_id=2 delta_ns=10 dst_agent=2 end_ns=60 \
         kind=\"MEMORY_COPY\" operation=\"MEMORY_COPY_HOST_TO_DEVICE\" src_agent=0 stream_id=0 tid=7",
    ];
    assert_eq!(described, expected);

    let trace = scratch.perfetto("--annotations amd --agent-index-value type-relative");
    assert_eq!(trace.spans().nth(2).unwrap().attributes["agent"], "\"GPU-0\"");

    let alone = scratch.otf2("");
    assert!(scratch.otf2("-f otf2 pftrace --annotations amd") == alone);
}

#[test]
fn ranges_stand_above_streams_and_counters_last_with_those_of_unused_gpus_folded_away() {
    let (scratch, c) = one_capture();
    c.range("step", 5..25);
    c.kernel("k", 30..40).launched_by(c.call("launch", 10..20)).value(c.counter("SQ_WAVES", "", GPU0), 8.0);
    c.free(16, 50..60);
    for (name, gpu) in [("power", GPU0), ("temperature", GPU1)] {
        c.event("amd_smi").value(c.counter(name, "", gpu), 1.0).sample(name, 70);
    }
    let expected = [
        "Thread 7",
        "Thread 7, ROCTx Ranges on GPU Agent-1",
        "GPU Agent-1, Stream 0",
        "Memory Deallocate (Free)",
        "~ GPU Agent-1 counters",
        ">power on GPU Agent-1",
        ">Agent [1] PMC SQ_WAVES",
        ">Busy on GPU Agent-1",
        "~ Other GPUs",
        ">GPU Agent-2",
        ">>temperature on GPU Agent-2",
    ];
    assert_eq!(scratch.perfetto("--add gpu-ranges,busy").listing(), expected);

    let without_calls = scratch.perfetto("--add gpu-ranges --categories gpu_range,kernel_dispatch");
    assert_eq!(without_calls.listing()[..2], expected[1..3]);

    // A group starts folded, so GPU work has one only where its names would give another order.
    let short = "--add gpu-ranges --track-names short";
    let expected =
        ["GPU 1 ranges", "GPU 1 stream 0", "frees", "~ GPU 1 counters", ">GPU 1 power", ">GPU 1 SQ_WAVES"];
    assert_eq!(scratch.perfetto(short).listing()[1..7], expected);
    let by_queue = scratch.perfetto(&format!("{short} --group-by queue"));
    assert_eq!(by_queue.listing()[1..4], ["GPU 1", ">GPU 1 ranges", ">GPU 1 queue 1"]);
}

#[test]
fn short_names_leave_the_ids_to_the_viewer_unless_it_shows_a_stand_in() {
    let scratch = Scratch::new();
    for (rank, host) in [(0, "a"), (1, "b")] {
        let c = scratch.capture(&format!("{host}.db"), &Process { pid: 7, ..Process::rank(rank, host) });
        c.call("call", 10..20);
        c.call("call", 10..20).on_thread(c.thread(8));
    }
    let trace = scratch.perfetto("--track-names short");
    assert_eq!(trace.processes, [("Rank 0: app".into(), 7), ("Rank 1: app (pid 7)".into(), 5_000_001)]);
    assert_eq!(trace.thread_names, ["main", "thread", "main", "thread"]);
    assert_eq!(trace.threads[..2], [(7, 7), (7, 8)]);
    assert_eq!(trace.outline()[..2], ["main: call 10..20", "thread: call 10..20"]);
}
