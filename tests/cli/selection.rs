//! Cutting a trace down, and finding out what there is to choose from.

use rocpd_fixtures::{CPU, GPU0, GPU1, Process};
use serde_json::json;

use crate::support::{Scratch, one_capture};

fn three_calls() -> Scratch {
    let (scratch, c) = one_capture();
    for (name, times) in [("a", 1_000..2_000), ("b", 3_000..4_000), ("c", 4_500..5_000)] {
        c.call(name, times);
    }
    scratch
}

#[test]
fn a_window_keeps_what_is_inside_or_what_overlaps_or_clips_it() {
    let scratch = three_calls();
    let window = "--start 1500 --end 4600";
    assert_eq!(scratch.otf2(window).times(), ["b 3000..4000"]);
    assert_eq!(scratch.report()["rows"], json!({"read": 3, "written": 1, "filtered": 2, "left_out": 0}));
    assert_eq!(scratch.otf2(&format!("{window} --inclusive Yes")).names(), ["b"]);
    assert_eq!(
        scratch.otf2(&format!("{window} --inclusive false")).times(),
        ["a 1000..2000", "b 3000..4000", "c 4500..5000"]
    );
    assert_eq!(
        scratch.otf2(&format!("{window} --clip")).times(),
        ["a 1500..2000", "b 3000..4000", "c 4500..4600"]
    );
    assert_eq!(scratch.otf2("--start 3e3 --end 4000").names(), ["b"]);
    assert_eq!(scratch.otf2("--start 2000 --end 2000 --inclusive 0").names(), ["a"]);
}

#[test]
fn percentages_and_offsets_count_from_the_first_event() {
    let scratch = three_calls();
    assert_eq!(scratch.otf2("--start 12.5% --end +2.5us --clip").times(), ["a 1500..2000", "b 3000..3500"]);
    assert_eq!(
        (&scratch.report()["window_start_ns"], &scratch.report()["window_end_ns"]),
        (&json!(1_500), &json!(3_500))
    );
    assert_eq!(scratch.otf2("--start 0% --end 100%").names(), ["a", "b", "c"]);
    scratch.run("-i . --end 150%").succeeds().says("150% lies outside the trace");
    scratch.run("-i . --start 60% --end 40%").fails_with("after its end");
    scratch.run("-i . --start 9000").fails_with("the selection matches no rows").says("from 1000 to 5000 ns");
}

#[test]
fn a_marker_on_every_rank_gives_the_earliest_start_and_the_latest_end() {
    let scratch = Scratch::new();
    for (rank, lag) in [(0, 0), (1, 5)] {
        let c = scratch.capture(&format!("{rank}.db"), &Process::rank(rank, "a"));
        for start in [300, 100, 200] {
            c.range("step", start + lag..start + lag + 50);
        }
        c.mark("done", 400 + lag);
        c.mark("bug#1", 500 + lag);
    }
    let window = |arguments| {
        scratch.otf2(arguments);
        (scratch.report()["window_start_ns"].as_u64(), scratch.report()["window_end_ns"].as_u64())
    };
    assert_eq!(window("--start-marker step#2 --end-marker step#2"), (Some(200), Some(255)));
    assert_eq!(window("--start 1 --end-marker done"), (Some(1), Some(405)));
    assert_eq!(window("--start-marker bug#1"), (Some(500), None));
    scratch.run("-i . --start-marker step").fails_with("the marker `step` occurs 3 times");
    scratch.run("-i . --start-marker step#4").fails_with("numbered from 1 to 3");
    scratch
        .run("-i . --end-marker stpe")
        .fails_with("no ROCTx range or mark is named `stpe`")
        .says("The nearest names are: step.");
}

fn mixed_job() -> Scratch {
    let scratch = Scratch::new();
    let c = scratch.capture("0.db", &Process::rank(0, "a"));
    c.call("call", 1_000..1_500);
    c.mark("note\x1b[2J", 2_000);
    c.kernel("gemm_big", 3_000..9_000);
    c.kernel("relu", 3_000..3_100).set("agent_id", GPU1);
    c.copy(GPU0, CPU, 8, 10_000..15_000).set("name_id", c.string("copy"));
    scratch.capture("1.db", &Process::rank(1, "b")).call("on b", 1_000..1_500);
    scratch
}

#[test]
fn each_filter_keeps_what_it_names() {
    let scratch = mixed_job();
    let mark = "note\x1b[2J";
    for (arguments, expected) in [
        ("--ranks 1,4-7", &["on b"][..]),
        ("--hosts b", &["on b"]),
        ("--ranks 0 --gpus 2", &["call", mark, "relu"]),
        ("--ranks 0 --gpus 0 --agent-index-value type-relative", &["call", mark, "copy", "gemm_big"]),
        ("--categories marker_api,memory_copy", &[mark, "copy"]),
        ("--exclude-categories hip_api,marker_mark,hsa_api", &["copy", "gemm_big", "relu"]),
        ("--ranks 0 --kernels ^gemm_(big|small)$", &["call", mark, "copy", "gemm_big"]),
        ("--categories kernel_dispatch --dispatches 2-9", &["relu"]),
        ("--min-duration 5us", &[mark, "copy", "gemm_big"]),
    ] {
        assert_eq!(scratch.otf2(arguments).names(), expected, "{arguments}");
        assert_eq!(scratch.report()["rows"]["written"], expected.len());
        assert_eq!(scratch.perfetto(arguments).spans().count(), expected.len());
    }
}

#[test]
fn a_selection_that_matches_nothing_says_what_exists() {
    let scratch = mixed_job();
    for (arguments, message) in [
        ("--ranks 5", "the ranks 0-1 and the hosts a, b"),
        ("--hosts c", "the ranks 0-1 and the hosts a, b"),
        ("--gpus 0", "GPU Agent-1 (AMD Instinct MI300X), GPU Agent-2"),
        ("--categories rccl_api", "hip_api, kernel_dispatch, marker_mark, memory_copy"),
        ("--exclude-categories hip", "there is no category `hip`"),
        ("--kernels conv", "gemm_big, relu"),
        ("--dispatches 7", "the dispatch ids 1-2"),
        ("--ranks 1 --min-duration 1s", "from 1000 to 1500 ns"),
    ] {
        scratch.run(&format!("-i . {arguments}")).fails_with(message);
    }
    assert!(!scratch.path("rocpd-output-data").exists());
}

#[test]
fn a_listing_shows_what_can_be_chosen_and_writes_nothing() {
    let scratch = mixed_job();
    let before = scratch.snapshot();
    let expected = r"Processes: 2 on 2 hosts, ranks 0-1 from SLURM_PROCID
   rank  host       pid           rows  file
      0  a          100              5  ./0.db
      1  b          101              1  ./1.db
Hosts: a, b
Clocks: as recorded, not aligned
Time span: 1000 to 15000 ns (14 us)
Rows by GPU:
              2  GPU Agent-1 (AMD Instinct MI300X) on a, b
              1  GPU Agent-2 (AMD Instinct MI300X) on a, b
Rows by category:
              2  hip_api
              2  kernel_dispatch
              1  marker_mark
              1  memory_copy
Most frequent markers:
              1  note\u{1b}[2J
";
    assert_eq!(scratch.run("-i . --list --align none").succeeds().stdout, expected);
    assert!(scratch.snapshot() == before);
}

#[test]
fn clipping_drops_a_neighbour_that_only_touches_the_window() {
    assert_eq!(three_calls().otf2("--start 2000 --end 4500 --clip").times(), ["b 3000..4000"]);
}

#[test]
fn a_selection_that_matches_in_part_is_warned_of() {
    let scratch = mixed_job();
    scratch.run("-i . --ranks 1-3").succeeds().says("warning: --ranks names ranks that the inputs lack");
    scratch
        .run("-i . --gpus 2 --kernels gemm")
        .succeeds()
        .says("warning: no kernel passes all of the filters");
}
