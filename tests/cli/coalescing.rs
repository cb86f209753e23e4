//! `--coalesce` and `--max-size`, and the views that show a long run at a glance.

use std::collections::BTreeMap;
use std::ops::Range;

use fastrand::Rng;
use rocpd_fixtures::job::{Job, Serving};
use rocpd_fixtures::{CPU, Capture, GPU0, GPU1};

use crate::support::{Scratch, Span, one_capture};

fn number(span: &Span, name: &str) -> Option<u64> {
    span.attributes.get(name).map(|value| value.parse().unwrap())
}

fn busy_ns(span: &Span) -> u64 {
    number(span, "busy_ns").unwrap_or(span.end - span.start)
}

#[test]
fn a_run_of_short_spans_becomes_a_block_that_says_what_it_stands_for() {
    let (scratch, c) = one_capture();
    for (name, times) in [("a", 10..14), ("b", 15..22), ("a", 23..27), ("long", 30..40), ("b", 41..42)] {
        c.kernel(name, times);
    }
    c.kernel("a", 52..53);
    c.copy(GPU0, CPU, 8, 54..57);
    let expected =
        "GPU Agent-1, Stream 0: 3 kernels 10..27, long 30..40, b 41..42, 1 kernel and 1 copy 52..57";
    let trace = scratch.otf2("--coalesce 10ns --group-by stream");
    assert_eq!(trace.outline(), [expected]);
    assert_eq!(
        trace.span("3 kernels").described(),
        r#"busy_ns=15 category="kernel_dispatch" count=3 mostly="a""#
    );
    let report = scratch.report();
    assert_eq!(report["coalesced"], serde_json::json!({"below_ns": 10, "rows": 5, "blocks": 2}));
    assert_eq!(report["rows"]["written"], 7);

    let in_perfetto: Vec<_> = scratch.perfetto("--coalesce 10ns").spans().map(Span::outline).collect();
    assert_eq!(in_perfetto, trace.spans().map(Span::outline).collect::<Vec<_>>());
    scratch.otf2("");
    assert!(scratch.report()["coalesced"].is_null());
}

/// Fills `times` with ranges and calls of any length, nested at random.
fn fill(c: &Capture, random: &mut Rng, times: Range<i64>, depth: u32) {
    let mut now = times.start;
    loop {
        let mut length = || random.i64(0..4) * 3_i64.pow(random.u32(0..6));
        let start = now + length() / 3;
        let end = start + length();
        if end > times.end {
            return;
        }
        let name = format!("{depth}{}", random.char('a'..='c'));
        if depth < 4 && end > start && random.bool() {
            c.range(&name, start..end);
            fill(c, random, start..end, depth + 1);
        } else {
            c.call(&name, start..end);
        }
        now = end;
    }
}

/// Checks that `after` is `before` with runs of short siblings, and what is inside them, replaced by blocks.
fn check_lane(before: &[Span], after: &[Span], below: u64) {
    let mut rest = before;
    for span in after {
        let Some(count) = number(span, "count") else {
            assert_eq!(*span, rest[0]);
            rest = &rest[1..];
            continue;
        };
        let merged;
        (merged, rest) = rest.split_at(count as usize);
        assert!(count > 1 && merged[0].depth == span.depth, "{span:?}");
        assert!(merged.iter().all(|original| original.depth >= span.depth), "{span:?} leaves its parent");
        assert!(rest.first().is_none_or(|next| next.depth <= span.depth), "{span:?} leaves a child out");

        let siblings: Vec<_> = merged.iter().filter(|original| original.depth == span.depth).collect();
        assert_eq!((span.start, span.end), (siblings[0].start, siblings.last().unwrap().end));
        assert!(
            siblings.iter().all(|sibling| sibling.end - sibling.start < below),
            "{span:?} hides long work"
        );
        assert!(
            siblings.windows(2).all(|pair| pair[1].start - pair[0].end < below),
            "{span:?} hides a long gap"
        );
        assert_eq!(busy_ns(span), siblings.iter().map(|sibling| busy_ns(sibling)).sum::<u64>());

        let mut by_name: BTreeMap<_, u64> = BTreeMap::new();
        for sibling in siblings {
            *by_name.entry((format!("{:?}", sibling.name), &sibling.attributes["category"])).or_default() +=
                busy_ns(sibling);
        }
        let mostly = by_name[&(span.attributes["mostly"].clone(), &span.attributes["category"])];
        assert_eq!(Some(&mostly), by_name.values().max());
    }
    assert!(rest.is_empty());
}

#[test]
fn coalescing_preserves_busy_time_and_nesting() {
    for seed in 0..8 {
        let mut random = Rng::with_seed(seed);
        let (scratch, c) = one_capture();
        c.sql("BEGIN");
        fill(&c, &mut random, 1..20_000, 0);
        for _ in 0..300 {
            let start = random.i64(1..20_000);
            let times = start..start + random.i64(0..4) * 3_i64.pow(random.u32(0..5));
            c.kernel(&format!("k{}", random.u8(0..3)), times).set("queue_id", random.i64(1..3));
        }
        c.sql("COMMIT");

        let window = if seed % 2 == 0 { "" } else { "--start 5000 --end 15000 --clip" };
        let before = scratch.otf2(window);
        for below in [2, 10, 100, 100_000] {
            let after = scratch.otf2(&format!("{window} --coalesce {below}ns"));
            assert_eq!(before.locations.len(), after.locations.len());
            for (before, after) in before.locations.iter().zip(&after.locations) {
                check_lane(&before.lane.spans, &after.lane.spans, below);
            }

            let counts: Vec<_> = after.spans().filter_map(|span| number(span, "count")).collect();
            let report = scratch.report();
            assert_eq!(report["coalesced"]["blocks"], counts.len());
            assert_eq!(report["coalesced"]["rows"], counts.iter().sum::<u64>());
            assert_eq!(report["rows"]["written"], before.spans().count());
            assert!(below < 100 || after.spans().count() < before.spans().count() * 3 / 4);
        }
    }
}

#[test]
fn arrows_and_collectives_that_are_left_still_have_both_ends() {
    let scratch = Scratch::new();
    Job::default().write(&scratch.path(""));
    for below in ["20us", "5ms", "10ms", "1s"] {
        let flags = format!("--add all --add collectives,busy --coalesce {below}");
        let in_otf2 = scratch.otf2(&flags).spans().filter_map(|span| number(span, "count")).count();
        assert!(in_otf2 > 0);
        assert!(scratch.perfetto(&flags).arrows().iter().all(|arrow| !arrow.contains(" kernels@")));
    }
}

fn server(scratch: &Scratch) -> u64 {
    Serving { replays: 100, ..Serving::default() }.write(&scratch.path("")).busy_ns as u64
}

fn kernel_time<'a>(spans: impl Iterator<Item = &'a Span>, is_on_gpu: impl Fn(&Span) -> bool) -> u64 {
    spans.filter(|span| is_on_gpu(span)).map(busy_ns).sum()
}

#[test]
fn a_trace_is_coalesced_just_enough_to_fit_and_keeps_its_busy_time_and_its_stall() {
    let scratch = Scratch::new();
    let busy = server(&scratch);
    let bytes = || scratch.report()["outputs"][0]["bytes"].as_u64().unwrap();
    let chosen = || scratch.report()["coalesced"]["below_ns"].as_u64().unwrap();

    let trace = scratch.otf2("--max-size 40K");
    assert!(bytes() <= 40 << 10);
    assert_eq!(kernel_time(trace.spans(), |span| span.attributes["category"] == "\"kernel_dispatch\""), busy);
    let gpu = &trace.locations[1].lane.spans;
    let longest_gap = gpu.windows(2).map(|pair| pair[1].start - pair[0].end).max().unwrap();
    assert!(longest_gap > Serving::default().stall_ns as u64);
    let below = chosen();
    assert_eq!(scratch.otf2(&format!("--coalesce {below}ns")), trace);
    scratch.otf2(&format!("--coalesce {}ns", below / 2));
    assert!(bytes() > 40 << 10);

    let trace = scratch.perfetto("--max-size 40K");
    assert!(bytes() <= 40 << 10 && bytes() == scratch.read("t.pftrace").len() as u64);
    let on_gpu = trace.tracks.values().filter(|track| track.name.contains("Stream"));
    assert_eq!(kernel_time(on_gpu.flat_map(|track| &track.lane.spans), |_| true), busy);
    scratch.run("-i . -o t.pftrace --max-size 40K").succeeds().says("--coalesce");
}

#[test]
fn each_of_two_traces_fits() {
    let scratch = Scratch::new();
    server(&scratch);
    scratch.run("-i . -o t.otf2 -f otf2 pftrace --max-size 10K --report report.json").succeeds();
    let report = scratch.report();
    let sizes: Vec<_> =
        report["outputs"].as_array().unwrap().iter().map(|output| output["bytes"].as_u64()).collect();
    assert!(sizes.len() == 2 && sizes.iter().all(|bytes| bytes.unwrap() <= 10 << 10), "{sizes:?}");
}

#[test]
fn a_trace_that_fits_to_the_byte_is_not_changed() {
    let scratch = Scratch::new();
    server(&scratch);
    for output in ["t.otf2", "t.pftrace", "t.pftrace --compress"] {
        let convert = |flags: &str| {
            scratch.run(&format!("-i . -o {output} --report report.json {flags}")).succeeds();
            let report = scratch.report();
            (report["outputs"][0]["bytes"].as_u64().unwrap(), report["coalesced"].is_object())
        };
        let (whole, _) = convert("");
        assert_eq!(convert(&format!("--max-size {whole}")), (whole, false), "{output}");
        assert!(matches!(convert(&format!("--max-size {}", whole - 1)), (bytes, true) if bytes < whole));
    }
}

#[test]
fn a_trace_that_cannot_fit_says_what_to_select() {
    let (scratch, c) = one_capture();
    c.kernel("k", 10..20);
    let power = c.counter("power", "W", GPU0);
    c.sql("BEGIN");
    for time in 1..2_000 {
        c.event("amd_smi").value(power, time as f64).sample("power", time);
    }
    c.sql("COMMIT");
    let before = scratch.snapshot();
    scratch
        .run("-i . -o t.otf2 --max-size 10K")
        .fails_with("Counters are never merged")
        .says("--start and --end");
    assert_eq!(scratch.snapshot(), before);
    assert_eq!(scratch.otf2("--max-size 10K --exclude-categories amd_smi").names(), ["k"]);
    assert_eq!(scratch.otf2("--max-size 10K --start 1 --end 100").names(), ["k"]);
}

#[test]
fn the_utilisation_of_each_gpu_counts_overlap_once_whatever_is_merged_or_hidden() {
    let (scratch, c) = one_capture();
    c.kernel("a", 1_000..5_000);
    c.kernel("b", 3_000..7_005).set("queue_id", 2);
    c.copy(CPU, GPU0, 8, 20_000..21_000);
    c.kernel("c", 2_000..3_000).set("agent_id", GPU1);
    let expected = [
        "Busy [%] of GPU Agent-1 of app (pid 7): 100@1000 50@7000 0@7010 100@20000 0@21000",
        "Busy [%] of GPU Agent-2 of app (pid 7): 100@2000 0@3000",
    ];
    for flags in ["", "--coalesce 1s", "--min-duration 2us"] {
        assert_eq!(scratch.otf2(&format!("--add busy {flags}")).metrics(), expected, "{flags}");
    }
    assert_eq!(scratch.perfetto("--add busy").counters().len(), 2);
}

#[test]
fn each_replay_of_a_graph_has_a_span_around_its_work() {
    let (scratch, c) = one_capture();
    for start in [100, 200] {
        let launch = c.call("hipGraphLaunch", start..start + 5);
        for node in 1..=3 {
            let kernel = c.kernel("k", start + 10 * node..start + 10 * node + 5).launched_by(launch);
            kernel.set("graph_exec_id", 4).set("graph_node_id", node);
        }
    }
    c.kernel("eager", 150..160).launched_by(c.call("hipLaunchKernel", 140..145));
    let replays = || {
        let trace = scratch.otf2("--add graphs --categories gpu_graph");
        assert!(trace.spans().all(|span| span.attributes["count"] == "3"));
        trace.outline()
    };
    let expected = "HIP Graphs on GPU Agent-1: HIP graph 4 110..135, HIP graph 4 210..235";
    assert_eq!(replays(), [expected]);

    // Older profilers do not record the graph, and only the launch shows it.
    c.sql("UPDATE {kernel_dispatch} SET graph_exec_id = 0, graph_node_id = 0");
    assert_eq!(replays(), [expected.replace("graph 4", "graph")]);
}
