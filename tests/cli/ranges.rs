//! `--range`, and the other flags that name ranges and marks.

use std::collections::BTreeMap;

use rocpd_fixtures::job::{Job, Recording, Serving};
use rocpd_fixtures::{CPU, GPU0, Process};

use crate::support::otf2::{self, Trace};
use crate::support::{Run, Scratch, one_capture};

/// The arguments may have blanks in them.
fn run(scratch: &Scratch, arguments: &[&str]) -> Run {
    Run::of(scratch.command("-i . -o t.otf2 --report report.json").args(arguments))
}

fn cut(scratch: &Scratch, arguments: &[&str]) -> Trace {
    run(scratch, arguments).succeeds();
    scratch.report();
    otf2::read(&scratch.path("t.otf2"))
}

fn names_in<'a>(trace: &'a Trace, category: &str) -> Vec<&'a str> {
    let category = format!("{category:?}");
    trace.spans().filter(|span| span.attributes["category"] == category).map(|span| &*span.name).collect()
}

/// Five ranges, 100 ns apart. The `n`th launches the kernel `kn`, which runs while later ones are open.
fn steps(text: impl Fn(i64) -> String) -> Scratch {
    let (scratch, c) = one_capture();
    c.kernel("warm-up", 210..240).launched_by(c.call("hipLaunchKernel", 10..20));
    for n in 1..=5 {
        let start = 100 * n;
        c.range(&text(n), start..start + if n == 4 { 95 } else { 50 });
        c.kernel(&format!("k{n}"), start + 210..start + 240 + 30 * i64::from(n == 4))
            .launched_by(c.call("hipLaunchKernel", start + 10..start + 20));
    }
    scratch
}

#[test]
fn a_range_comes_with_what_is_inside_it_what_it_launched_and_the_samples_of_that_time() {
    let (scratch, c) = one_capture();
    c.range("epoch", 1..900);
    c.kernel("earlier", 110..190).launched_by(c.call("launch earlier", 50..60));
    c.range("step", 100..200);
    c.range("forward", 105..150);
    c.mark("note", 107);
    c.kernel("own", 300..400).launched_by(c.call("launch own", 110..120));
    c.copy(GPU0, CPU, 8, 410..420).launched_by(c.call("copy", 130..140));
    c.kernel("gradient", 430..500).launched_by(c.call("launch gradient", 160..170).on_thread(8)).on_thread(8);
    c.kernel("later", 402..408).launched_by(c.call("launch later", 210..220));
    let power = c.counter("power", "W", GPU0);
    for time in [90, 150, 450, 510] {
        c.event("amd_smi").value(power, 1.0).sample("power", time);
    }

    let trace = cut(&scratch, &["--range", "step", "--group-by", "stream"]);
    let expected = [
        "Thread 7: step 100..200, >forward 105..150, >>note 107..107, >>launch own 110..120, >>copy 130..140",
        "Thread 8: launch gradient 160..170",
        "GPU Agent-1, Stream 0: own 300..400, MEMORY_COPY_DEVICE_TO_HOST 410..420, gradient 430..500",
    ];
    assert_eq!(trace.outline(), expected);
    assert_eq!(trace.metrics(), ["power [W] of GPU Agent-1 of app (pid 7): 1@150 1@450"]);
    assert_eq!(scratch.perfetto("--range step").arrows().len(), 3);
}

#[test]
fn a_range_of_another_thread_covers_only_its_own_work() {
    let (scratch, c) = one_capture();
    c.range("load", 100..200).on_thread(8);
    c.kernel("own", 300..310).launched_by(c.call("a", 110..120).on_thread(8)).on_thread(8);
    c.kernel("main's", 250..260).launched_by(c.call("b", 130..140));
    assert_eq!(cut(&scratch, &["--range", "load"]).names(), ["load", "a", "own"]);
}

#[test]
fn each_form_of_a_name_picks_its_ranges() {
    let kernels = |scratch: &Scratch, names: &[&str]| {
        let arguments: Vec<_> = names.iter().flat_map(|name| ["--range", name]).collect();
        names_in(&cut(scratch, &arguments), "kernel_dispatch").join(" ")
    };
    let numbered = steps(|n| format!("step {}", 20 + n));
    assert_eq!(kernels(&numbered, &["step 22"]), "k2");
    assert_eq!(kernels(&numbered, &["step {22..24}"]), "k2 k3 k4");
    assert_eq!(kernels(&numbered, &["step 21", "step 25", "step {25..30}"]), "k1 k5");
    assert_eq!(kernels(&numbered, &["step#slowest"]), "k4");

    let repeated = steps(|_| "decode".into());
    assert_eq!(kernels(&repeated, &["decode"]), "k1 k2 k3 k4 k5");
    assert_eq!(kernels(&repeated, &["decode#3"]), "k3");
    assert_eq!(kernels(&repeated, &["decode#{3..5}"]), "k3 k4 k5");
    assert_eq!(kernels(&repeated, &["decode#slowest"]), "k4");
    run(&repeated, &["--range", "decode#slowest"]).says("`decode#slowest` is `decode#4`");

    let pytorch = steps(|n| format!("ProfilerStep#{}", 14 + n));
    assert_eq!(kernels(&pytorch, &["ProfilerStep#16"]), "k2");
    assert_eq!(kernels(&pytorch, &["ProfilerStep#{15..16}"]), "k1 k2");
}

#[test]
fn a_name_that_matches_nothing_suggests_one_that_does() {
    let scratch = steps(|n| format!("step {n}"));
    for flag in ["--range", "--start-marker"] {
        run(&scratch, &[flag, "stpe 3"]).fails_with("`stpe 3`").says("step {1..5}");
    }
    run(&scratch, &["--range", "step 9"]).fails_with("step {1..5}");
    assert_eq!(names_in(&cut(&scratch, &["--range", "step {1..5}"]), "marker_api").len(), 5);
    run(&steps(|_| "decode".into()), &["--range", "decode#6"]).fails_with("numbered from 1 to 5");

    let (scratch, c) = one_capture();
    c.kernel("k", 10..20);
    run(&scratch, &["--range", "step"]).fails_with("--marker-trace");
}

#[test]
fn every_rank_of_a_job_gets_exactly_the_kernels_of_the_step() {
    for recording in [Recording::Full, Recording::Systems] {
        let scratch = Scratch::new();
        let truth = Job { recording, ..Job::default() }.write(&scratch.path(""));
        let trace = cut(&scratch, &["--range", "step 5", "--add", "gpu-ranges"]);
        let mut kernels: BTreeMap<&str, usize> = BTreeMap::new();
        for location in trace.locations.iter().filter(|location| location.name.contains("Compute")) {
            *kernels.entry(&location.group).or_default() += location.lane.spans.len();
        }
        assert_eq!(kernels.into_values().collect::<Vec<_>>(), truth.kernels_per_step, "{recording:?}");
        let projected = names_in(&trace, "gpu_range");
        assert_eq!(projected, ["step 5", "forward", "backward"].repeat(4), "{recording:?}");
    }
}

#[test]
fn without_hip_calls_work_goes_by_its_range_and_work_with_no_launch_is_warned_of() {
    let (scratch, c) = one_capture();
    c.range("step", 100..200);
    c.kernel("own", 300..310).launched_by(c.range("forward", 110..150));
    c.kernel("later", 280..290).launched_by(c.range("next", 210..250));
    assert_eq!(cut(&scratch, &["--range", "step"]).names(), ["step", "forward", "own"]);
    assert_eq!(scratch.report()["warnings"], serde_json::json!([]));

    let without_id = c.kernel("no id", 140..150);
    c.sql(&format!("UPDATE {{event}} SET stack_id = 0 WHERE id = {}", without_id.event));
    c.kernel("unknown id", 160..170);
    c.kernel("at another time", 900..910);
    run(&scratch, &["--range", "step"]).succeeds().says("leaves out 2 GPU operations");
    let window = cut(&scratch, &["--start-marker", "step", "--end-marker", "step"]);
    assert_eq!(names_in(&window, "kernel_dispatch"), ["no id", "unknown id"]);
}

#[test]
fn a_mark_is_no_range() {
    let (scratch, c) = one_capture();
    c.mark("begin", 10);
    c.call("work", 20..30);
    run(&scratch, &["--range", "begin"]).succeeds().says("only a mark");
    assert_eq!(cut(&scratch, &["--start-marker", "begin"]).names(), ["begin", "work"]);
}

#[test]
fn the_slowest_replay_of_a_server_is_the_one_that_stalled() {
    let scratch = Scratch::new();
    let server = Serving::default();
    let truth = server.write(&scratch.path(""));
    run(&scratch, &["--range", "decode#slowest"]).succeeds().says(&format!("`decode#{}`", truth.stalled + 1));
    let trace = otf2::read(&scratch.path("t.otf2"));
    assert_eq!(names_in(&trace, "kernel_dispatch").len(), server.kernels_per_replay);
    assert!(trace.span("decode").end - trace.span("decode").start > server.stall_ns as u64);
}

#[test]
fn all_ranks_show_the_step_that_was_slowest_on_any_and_a_rank_without_it_is_named() {
    let scratch = Scratch::new();
    for (rank, lengths) in [(0, &[30, 20][..]), (1, &[10, 80]), (2, &[50])] {
        let c = scratch.capture(&format!("{rank}.db"), &Process::rank(rank, "a"));
        for (start, length) in [100, 200].into_iter().zip(lengths) {
            c.range("step", start..start + length);
        }
    }
    run(&scratch, &["--range", "step#slowest"]).succeeds().says("2.db: the marker occurs too few times");
    assert_eq!(otf2::read(&scratch.path("t.otf2")).times(), ["step 200..220", "step 200..280"]);
}

#[test]
fn a_range_combines_with_the_other_filters() {
    let scratch = steps(|_| "decode".into());
    let with = |arguments: &[&str]| cut(&scratch, &[&["--range", "decode#{2..4}"], arguments].concat());
    assert_eq!(with(&["--categories", "kernel_dispatch"]).names(), ["k2", "k3", "k4"]);
    assert_eq!(names_in(&with(&["--kernels", "^k[1-3]"]), "kernel_dispatch"), ["k2", "k3"]);
    assert_eq!(with(&["--start", "500"]).names(), ["k3", "k4"]);
}

#[test]
fn the_marker_flags_understand_the_same_forms() {
    let window = |scratch: &Scratch, start: &str, end: &str| {
        cut(scratch, &["--start-marker", start, "--end-marker", end]);
        let report = scratch.report();
        ["window_start_ns", "window_end_ns"].map(|field| report[field].as_u64().unwrap())
    };
    let repeated = steps(|_| "decode".into());
    assert_eq!(window(&repeated, "decode#2", "decode#3"), [200, 350]);
    assert_eq!(window(&repeated, "decode#{2..3}", "decode#{2..3}"), [200, 350]);
    assert_eq!(window(&repeated, "decode#slowest", "decode#slowest"), [400, 495]);
    run(&repeated, &["--start-marker", "decode"]).fails_with("from `decode#1` to `decode#5`");
    let numbered = steps(|n| format!("step {n}"));
    assert_eq!(window(&numbered, "step {2..4}", "step {2..4}"), [200, 495]);
}

#[test]
fn a_marker_window_that_misses_the_work_launched_in_it_offers_a_range_that_has_it() {
    let scratch = steps(|n| format!("step {n}"));
    let window = run(&scratch, &["--start-marker", "step 3", "--end-marker", "step 3"]).succeeds();
    window.says("1 of the 1 ").says("--range 'step 3'");
    assert_eq!(names_in(&otf2::read(&scratch.path("t.otf2")), "kernel_dispatch"), ["k1"]);
    assert_eq!(names_in(&cut(&scratch, &["--range", "step 3"]), "kernel_dispatch"), ["k3"]);

    run(&scratch, &["--start-marker", "step 2", "--end-marker", "step 4"]).says("--range 'step {2..4}'");
    let repeated = steps(|_| "decode".into());
    run(&repeated, &["--start-marker", "decode#2", "--end-marker", "decode#4"])
        .says("--range 'decode#{2..4}'");
    let open_ended = run(&scratch, &["--start-marker", "step 3"]).succeeds();
    assert!(!open_ended.stderr.contains("--range"), "{open_ended:?}");
}

#[test]
fn a_duration_ends_the_window_that_long_after_its_start() {
    let scratch = steps(|n| format!("step {n}"));
    let end = |arguments: &[&str]| {
        cut(&scratch, arguments);
        scratch.report()["window_end_ns"].as_u64().unwrap()
    };
    assert_eq!(end(&["--start", "200", "--duration", "60ns"]), 260);
    assert_eq!(end(&["--start-marker", "step 3", "--duration", "0.15us"]), 450);
    assert_eq!(end(&["--duration", "60ns"]), 70);
    run(&scratch, &["--duration", "1s", "--end", "50%"]).exits(2);
}
