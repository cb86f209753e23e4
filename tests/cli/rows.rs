//! Every row comes out once, with its name and true times, on a location where it nests.

use otf2_sys::*;
use rocpd_fixtures::rusqlite::types::Null;
use rocpd_fixtures::{CPU, GPU0, GPU1, Process};
use serde_json::json;

use crate::support::{Scratch, one_capture};

const QUEUE: &str = "Thread 7, Compute on GPU Agent-1, Queue 1";

#[test]
fn a_kernel_that_overlaps_or_lies_inside_another_takes_a_second_lane() {
    let (scratch, c) = one_capture();
    for (name, times) in [("a", 100..200), ("b", 190..300), ("c", 400..500), ("d", 410..420), ("e", 500..600)]
    {
        c.kernel(name, times);
    }
    let expected = [
        format!("{QUEUE}: a 100..200, c 400..500, e 500..600"),
        format!("{QUEUE} [2]: b 190..300, d 410..420"),
    ];
    assert_eq!(scratch.otf2("").outline(), expected);
}

#[test]
fn calls_that_share_a_start_or_an_end_nest_on_one_location() {
    let (scratch, c) = one_capture();
    for (name, times) in [
        ("first", 10..20),
        ("outer", 10..90),
        ("last", 80..90),
        ("next", 90..95),
        ("twin", 90..95),
        ("empty", 95..95),
    ] {
        c.call(name, times);
    }
    let expected =
        "Thread 7: outer 10..90, >first 10..20, >last 80..90, next 90..95, >twin 90..95, empty 95..95";
    assert_eq!(scratch.otf2("").outline(), [expected]);
}

#[test]
fn any_set_of_intervals_comes_out_once_unchanged_and_well_nested() {
    let mut random = fastrand::Rng::with_seed(4);
    for _ in 0..12 {
        let (scratch, c) = one_capture();
        let (spread, longest) = (random.i64(5..2_000), random.i64(1..200));
        let mut expected = Vec::new();
        for n in 0..150 {
            let (name, start) = (format!("s{n}"), random.i64(1..spread));
            let times = start..start + random.i64(0..longest);
            expected.push(format!("{name} {times:?}"));
            if n % 3 == 0 {
                c.kernel(&name, times)
            } else {
                c.call(&name, times)
            };
        }
        expected.sort();

        // The readers pair ends with beginnings as a stack, so a crossing would show as wrong times.
        let (otf2, perfetto) = (scratch.otf2(""), scratch.perfetto(""));
        for spans in [otf2.spans().collect::<Vec<_>>(), perfetto.spans().collect()] {
            assert!(spans.iter().all(|span| span.depth == 0 || span.attributes["category"] == "\"hip_api\""));
            let mut found: Vec<_> =
                spans.iter().map(|span| format!("{} {}..{}", span.name, span.start, span.end)).collect();
            found.sort();
            assert_eq!(found, expected);
        }
    }
}

#[test]
fn ranges_and_marks_have_the_users_text_and_a_crossing_range_takes_a_second_lane() {
    let (scratch, c) = one_capture();
    c.range("step \"ü\" 層", 10..50);
    c.range("prefetch", 40..70).set("name_id", c.string("roctxProcessRangeA"));
    c.range("", 80..85);
    c.mark("saved", 55);
    c.region("MARKER_CONTROL_API", "roctxProfilerPause", 90..95);
    let trace = scratch.otf2("");
    let first_lane =
        "Thread 7: step \"ü\" 層 10..50, saved 55..55, roctxThreadRangeA 80..85, roctxProfilerPause 90..95";
    assert_eq!(trace.outline(), [first_lane, "Thread 7 [2]: prefetch 40..70"]);
    assert_eq!(trace.span("saved").described(), "category=\"marker_mark\"");
    assert_eq!(trace.span("roctxProfilerPause").described(), "category=\"marker_api\"");
}

#[test]
#[allow(clippy::reversed_empty_ranges)]
fn a_backwards_row_gets_length_0_and_an_untimed_one_is_left_out() {
    let (scratch, c) = one_capture();
    c.kernel("backwards", 30..20);
    c.kernel("untimed", 0..0);
    c.call("negative", -5..9);
    c.free(1, 0..0);
    assert_eq!(scratch.otf2("").times(), ["backwards 30..30"]);
    assert_eq!(scratch.report()["anomalies"], json!({"untimed": 3, "end_before_start": 1}));
    assert_eq!(scratch.report()["rows"], json!({"read": 4, "written": 1, "filtered": 0, "left_out": 3}));
    scratch
        .run("-i run.db")
        .succeeds()
        .says("warning: 3 untimed in run.db")
        .says("anomalies: 3 untimed, 1 end_before_start");
}

#[test]
fn copies_and_memory_operations_keep_amds_names_and_locations() {
    let (scratch, c) = one_capture();
    c.allocate(GPU0, 16, 8, 10..11);
    c.allocate(GPU1, 16, 8, 12..13).set("level", "VIRTUAL");
    c.allocate(GPU1, 0, 8, 14..15).set("level", "SCRATCH");
    c.free(16, 16..17);
    c.allocate(GPU1, 32, 8, 18..19).set("type", "REALLOC");
    c.copy(GPU0, CPU, 8, 20..21).on_thread(9);
    let expected = [
        "Thread 7, Memory Deallocate (Free): MEMORY_FREE 16..17",
        "Thread 7, Memory Operation UNK: REAL_MEMORY_NONE 18..19",
        "Thread 9, Copy to CPU Agent-0: MEMORY_COPY_DEVICE_TO_HOST 20..21",
        "Thread 7, Memory Allocate at GPU Agent-1: MEMORY_ALLOCATE 10..11",
        "Thread 7, Memory Allocate at GPU Agent-2: MEMORY_VMEM_ALLOCATE 12..13, SCRATCH_MEMORY_ALLOCATE 14..15",
    ];
    assert_eq!(scratch.otf2("").outline(), expected);
}

#[test]
fn rows_with_null_columns_are_still_written() {
    let (scratch, c) = one_capture();
    c.call("call", 10..20).set("event_id", Null);
    c.kernel("orphan", 30..40).set("tid", Null).set("region_name_id", Null);
    c.copy(CPU, GPU0, 8, 50..60).set("src_agent_id", Null).set("dst_agent_id", Null);
    c.sql("UPDATE {info_process} SET command = NULL, start = NULL; UPDATE {info_node} SET hostname = NULL");
    let trace = scratch.otf2("");
    let expected = [
        "Thread 7: call 10..20",
        "Thread 7, Copy to Unknown Agent: MEMORY_COPY_HOST_TO_DEVICE 50..60",
        "Unknown Thread, Compute on GPU Agent-1, Queue 1: orphan 30..40",
    ];
    assert_eq!(trace.outline(), expected);
    assert_eq!((trace.processes(), &*trace.nodes[1].name), (vec!["process (pid 7)"], "unknown host"));
    // The call no longer refers to the event that was written for it.
    assert_eq!(scratch.report()["anomalies"], json!({"event_without_row": 1}));
}

#[test]
fn a_dangling_id_gets_a_placeholder_and_a_count() {
    let (scratch, c) = one_capture();
    c.call("call", 10..20).set("name_id", 901).set("tid", 902).set("event_id", 903);
    c.kernel("k", 30..40).set("kernel_id", 904).set("agent_id", 905);
    let expected = [
        "Unknown Thread 902: <unknown string 901> 10..20",
        "Thread 7, Compute on Unknown Agent 905, Queue 1: <unknown kernel 904> 30..40",
    ];
    assert_eq!(scratch.otf2("").outline(), expected);
    assert_eq!(scratch.report()["anomalies"], json!({"dangling_id": 5, "event_without_row": 1}));
}

#[test]
fn a_name_of_4_mib_is_kept_whole_and_bad_bytes_are_replaced() {
    let scratch = Scratch::new();
    let c = scratch.capture("it's 100% #1?.db", &Process::default());
    let long = "k".repeat(4 << 20);
    c.call("latin1", 10..20);
    c.range("range", 30..40).details("{\"message\": \"a\\u0000b\tc\"}");
    c.range("range", 50..60).details("{\"message\": cut");
    c.kernel(&long, 10..20);
    c.sql("UPDATE {string} SET string = CAST(x'636166e9' AS TEXT) WHERE string = 'latin1'");
    let expected = ["caf\u{fffd}", "a\u{fffd}b\tc", "roctxThreadRangeA", &long];
    assert!(scratch.otf2("").names() == expected);
    assert_eq!(scratch.report()["anomalies"], json!({"invalid_text": 2, "unreadable_details": 1}));
    assert!(scratch.perfetto("--compress").spans().map(|span| &span.name).eq(expected));
}

#[test]
fn the_tree_has_hosts_devices_processes_and_their_accelerator_groups() {
    let scratch = Scratch::new();
    for rank in [0, 1] {
        let c = scratch.capture(&format!("{rank}.db"), &Process::rank(rank, "a"));
        c.kernel("k", 10..20);
        c.sql(r#"UPDATE {info_agent} SET extdata = '{"domain": 1, "location_id": 49408}'"#);
    }
    let trace = scratch.otf2("");
    let gpu = "GPU Agent-1 (AMD Instinct MI300X)";
    let nodes: Vec<_> = trace.nodes.iter().map(|node| node.place.clone()).collect();
    assert_eq!(
        nodes,
        ["machine (machine)".into(), "machine > a (node)".into(), format!("a > {gpu} (AMD GPU)")]
    );
    let groups: Vec<_> = trace.groups.iter().map(|group| group.place.clone()).collect();
    assert_eq!(
        groups,
        [
            "a".into(),
            "a".into(),
            format!("{gpu}, by Rank 0: app (pid 100)"),
            format!("{gpu}, by Rank 1: app (pid 101)")
        ]
    );

    assert_eq!(trace.nodes[1].properties["architecture"], "\"x86_64\"");
    assert_eq!(
        trace.nodes[2].properties.values().collect::<Vec<_>>(),
        ["\"gfx942\"", "\"AMD Instinct MI300X\"", "\"0001:c1:00.0\""]
    );
    assert_eq!(trace.groups[1].properties.values().collect::<Vec<_>>(), ["\"app\"", "+101", "1"]);
    assert_eq!((trace.regions.len(), trace.clock), (1, (10, 20)));
}

#[test]
fn each_kind_of_region_has_its_category_role_and_paradigm() {
    let (scratch, c) = one_capture();
    let kinds = [
        ("HSA_CORE_API", "hsa_init", "hsa_api", OTF2_REGION_ROLE_WRAPPER, OTF2_PARADIGM_HIP),
        ("rocm_hip_api", "hipMalloc", "hip_api", OTF2_REGION_ROLE_ALLOCATE, OTF2_PARADIGM_HIP),
        ("rocm_marker_api", "step", "marker_api", OTF2_REGION_ROLE_CODE, OTF2_PARADIGM_USER),
        ("RCCL_API", "ncclAllReduce", "rccl_api", OTF2_REGION_ROLE_COLL_ALL2ALL, OTF2_PARADIGM_HIP),
        ("RCCL_API", "ncclSend", "rccl_api", OTF2_REGION_ROLE_POINT2POINT, OTF2_PARADIGM_HIP),
        ("OMPT", "omp_parallel", "openmp", OTF2_REGION_ROLE_FUNCTION, OTF2_PARADIGM_OPENMP),
        ("ROCSHMEM_API_EXT", "rocshmem_put", "rocshmem_api", OTF2_REGION_ROLE_WRAPPER, OTF2_PARADIGM_SHMEM),
        ("shmem", "shmem_put", "shmem", OTF2_REGION_ROLE_FUNCTION, OTF2_PARADIGM_SHMEM),
        ("HIPFILE_API", "hipFileRead", "hipfile_api", OTF2_REGION_ROLE_FILE_IO, OTF2_PARADIGM_HIP),
        ("timer_sampling", "main", "timer_sampling", OTF2_REGION_ROLE_FUNCTION, OTF2_PARADIGM_SAMPLING),
        ("SOMETHING_NEW", "novel", "none", OTF2_REGION_ROLE_FUNCTION, OTF2_PARADIGM_NONE),
    ];
    kinds.iter().for_each(|(recorded, name, ..)| _ = c.region(recorded, name, 10..20));
    let trace = scratch.otf2("");
    for (_, name, category, role, paradigm) in kinds {
        assert_eq!(trace.span(name).attributes["category"], format!("{category:?}"));
        assert_eq!((trace.region(name).role, trace.region(name).paradigm), (role, paradigm), "{name}");
    }
    assert_eq!(trace.outline()[1], "Thread 7, Sampled Call Stacks: main 10..20");
}

#[test]
fn the_demo_capture_converts_whole() {
    let scratch = Scratch::new();
    scratch.write("demo.db", include_bytes!("../../fixtures/demo.db"));
    let run = scratch.run("-i demo.db -o traces").succeeds();
    run.says("51 written").says("anomalies: none").says("Open rocpd-output-data/traces_results.otf2");
    assert_eq!(
        crate::support::otf2::read(&scratch.path("rocpd-output-data/traces_results.otf2")).spans().count(),
        42
    );
}
