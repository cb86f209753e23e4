//! The tables of `--summary`, in its three formats.

use rocpd_fixtures::job::Job;
use rocpd_fixtures::{CPU, GPU0, GPU1, Process};
use serde_json::{Value, json};

use crate::support::{Run, Scratch, one_capture, perfetto};

const RCCL: &str = "ncclDevKernel_Generic(ncclDevKernelArgsStorage<4096ul>)";
const PARTS: [&str; 5] = ["span_ns", "compute_ns", "exposed_comm_ns", "exposed_copy_ns", "idle_ns"];

pub fn summary(scratch: &Scratch, arguments: &str) -> Value {
    let run = scratch.run(&format!("--summary --summary-format json {arguments}")).succeeds();
    serde_json::from_str(&run.stdout).unwrap()
}

/// These fields of each row.
pub fn fields(table: &Value, keys: &[&str]) -> Value {
    let row = |row: &Value| keys.iter().map(|key| row.get(key).unwrap().clone()).collect::<Value>();
    table.as_array().unwrap().iter().map(row).collect()
}

#[test]
fn a_gpus_time_is_divided_as_counting_each_nanosecond_would() {
    for seed in 0..8 {
        let mut random = fastrand::Rng::with_seed(seed);
        let (scratch, capture) = one_capture();
        // For each nanosecond, the place in `PARTS` of what it belongs to.
        let mut owners = vec![4; 60_000];
        for _ in 0..60 {
            let start = random.i64(1_000..55_000);
            let times = start..start + random.i64(1..2_000);
            let part = random.usize(1..4);
            for time in times.clone() {
                owners[time as usize] = part.min(owners[time as usize]);
            }
            match part {
                1 => capture.kernel("k", times),
                2 => capture.kernel(RCCL, times),
                _ => capture.copy(CPU, GPU0, 8, times),
            };
        }
        let first = owners.iter().position(|owner| *owner < 4).unwrap();
        let last = owners.iter().rposition(|owner| *owner < 4).unwrap();
        let run = &owners[first..=last];
        let time_of = |part| run.iter().filter(|owner| **owner == part).count();
        let expected = json!([[run.len(), time_of(1), time_of(2), time_of(3), time_of(4)]]);
        assert_eq!(fields(&summary(&scratch, "-i run.db")["gpus"], &PARTS), expected, "seed {seed}");
    }
}

#[test]
fn each_gpu_has_a_row_and_selections_apply() {
    let (scratch, capture) = one_capture();
    capture.kernel("k", 100..200);
    capture.kernel("k", 300..400);
    capture.kernel("k", 150..180).set("agent_id", GPU1);
    let rows = |flags: &str| {
        fields(
            &summary(&scratch, &format!("-i run.db {flags}"))["gpus"],
            &["rank", "gpu", "span_ns", "idle_ns"],
        )
    };
    assert_eq!(rows(""), json!([[null, 1, 300, 100], [null, 2, 30, 0]]));
    assert_eq!(rows("--gpus 1 --start 150 --end 350 --clip"), json!([[null, 1, 200, 100]]));
}

#[test]
fn names_are_totalled_over_ranks() {
    let scratch = Scratch::new();
    for (rank, durations) in [(0, [10, 30]), (1, [50, 70])] {
        let capture = scratch.capture(&format!("{rank}.db"), &Process::rank(rank, "node1"));
        for (start, duration) in [100, 200].into_iter().zip(durations) {
            capture.kernel("void gemm<8>(float*)", start..start + duration);
        }
        capture.kernel("fill", 300..320);
        capture.call("hipMemcpy", 400..600);
        capture.copy(CPU, GPU0, 4_000, 450..550);
        capture.range("no call", 50..700);
    }
    let all = summary(&scratch, "-i .");
    assert_eq!(all["summary_version"], 2);
    let keys =
        ["name", "calls", "total_ns", "mean_ns", "min_ns", "max_ns", "percent", "least_rank", "most_rank"];
    assert_eq!(
        fields(&all["kernels"], &keys),
        json!([
            ["void gemm<8>(float*)", 4, 160, 40.0, 10, 70, 80.0, 0, 1],
            ["fill", 2, 40, 20.0, 20, 20, 20.0, 0, 0]
        ])
    );
    assert!((all["kernels"][0]["stddev_ns"].as_f64().unwrap() - (2000.0_f64 / 3.0).sqrt()).abs() < 1e-9);
    assert_eq!(fields(&all["calls"], &["name", "total_ns"]), json!([["hipMemcpy", 400]]));
    assert_eq!(fields(&all["copies"], &["calls", "bytes", "bytes_per_second"]), json!([[2, 8_000, 4e10]]));
    assert_eq!(summary(&scratch, "-i . --kernel-names short")["kernels"][0]["name"], "gemm");
}

#[test]
fn a_family_is_one_row_and_is_judged_by_the_work_that_it_launched() {
    let (scratch, capture) = one_capture();
    // The host is slowest in step 7, and the GPU in step 8.
    let mut gpu_free = 10_000;
    for (step, host, compute) in [(7, 100..900, 1_000), (8, 1_000..1_100, 5_000), (9, 1_200..1_300, 2_000)] {
        capture.range(&format!("step {step}"), host.clone());
        let launch = capture.call("hipLaunchKernel", host.start + 10..host.start + 20);
        capture.kernel("k", gpu_free..gpu_free + compute).launched_by(launch);
        gpu_free += compute;
        let launch = capture.call("hipLaunchKernel", host.start + 30..host.start + 40).on_thread(8);
        capture.kernel(RCCL, gpu_free..gpu_free + 300).launched_by(launch);
        gpu_free += 300;
    }
    capture.kernel("earlier", 90..10_000).launched_by(capture.call("hipLaunchKernel", 50..60));
    let keys = ["name", "count", "host_ns", "compute_ns", "comm_ns", "median_ns", "slowest", "slowest_ns"];
    assert_eq!(
        fields(&summary(&scratch, "-i run.db")["ranges"], &keys),
        json!([["step {7..9}", 3, 1_000, 8_000, 900, 2_300, "step 8", 5_300]])
    );
}

#[test]
fn the_first_step_is_not_blamed_for_work_that_was_launched_before_the_recording() {
    let (scratch, capture) = one_capture();
    capture.kernel("k", 100..5_000);
    for step in 0..3 {
        let host = 100 + step * 500;
        capture.range(&format!("step {step}"), host..host + 400);
        let launch = capture.call("hipLaunchKernel", host + 10..host + 20);
        capture.kernel("k", 5_000 + step * 1_000..5_990 + step * 1_000).launched_by(launch);
    }
    assert_eq!(fields(&summary(&scratch, "-i run.db")["ranges"], &["slowest_ns"]), json!([[1_000]]));
}

#[test]
fn the_slowest_occurrence_has_the_name_that_range_takes() {
    let (scratch, capture) = one_capture();
    capture.sql("BEGIN");
    let mut now = 1_000;
    let mut range = |text: &str, length: i64| {
        capture.range(text, now..now + length);
        now += length + 10;
    };
    // A mark counts too.
    capture.mark("decode", 500);
    for index in 0..6 {
        range("decode", if index == 3 { 901 } else { 100 });
        range(&format!("layer {}", index % 2), if index == 5 { 902 } else { 100 });
        range(&format!("aten::add, seq = {index}"), if index == 2 { 903 } else { 100 });
    }
    // More names than are remembered.
    for index in 0..9_000 {
        range(&format!("request {}", index % 4_500), if index == 8_999 { 904 } else { 100 });
    }
    capture.sql("COMMIT");
    let slowest = fields(&summary(&scratch, "-i run.db")["ranges"], &["slowest", "slowest_ns"]);
    let expected =
        [("request {0..4499}#9000", 904), ("aten::add#3", 903), ("layer 1#3", 902), ("decode#5", 901)];
    assert_eq!(slowest, json!(expected));
    for (name, length) in expected {
        Run::of(scratch.command("-i run.db -o t.pftrace --range").arg(name)).succeeds();
        let trace = perfetto::read(&scratch.read("t.pftrace"));
        assert_eq!(Vec::from_iter(trace.spans().map(|span| span.end - span.start)), [length], "{name}");
    }
}

#[test]
fn kernels_can_be_totalled_by_the_range_that_launched_them() {
    let (scratch, capture) = one_capture();
    for (text, start) in [("forward", 100), ("backward", 200), ("backward", 300)] {
        capture.range(text, start..start + 50);
        let launch = capture.call("hipLaunchKernel", start + 10..start + 20);
        capture.kernel("k", start + 30..start + 60).launched_by(launch);
        capture.kernel(RCCL, start + 60..start + 70).launched_by(launch);
    }
    let kernels = summary(&scratch, "-i run.db --kernel-names range")["kernels"].take();
    assert_eq!(
        fields(&kernels, &["name", "calls", "total_ns"]),
        json!([["backward", 4, 80], ["forward", 2, 40]])
    );
}

#[test]
fn families_past_the_cap_are_counted_and_a_sampled_median_is_marked() {
    let (scratch, capture) = one_capture();
    capture.sql("BEGIN");
    for index in 0..5_000 {
        capture.range("often", 1 + index * 10_000..2 + index * 10_000 + index);
    }
    for index in 0..1_100 {
        capture.range(&format!("request {index}x"), 60_000_000 + index * 10..60_000_005 + index * 10);
    }
    capture.sql("COMMIT");
    let all = summary(&scratch, "-i run.db");
    assert_eq!(all["ranges"].as_array().unwrap().len(), 1_024);
    assert!(all["notes"][0].as_str().unwrap().contains("leaves out 77 ranges"), "{}", all["notes"]);
    assert_eq!(all["ranges"][0]["median_is_exact"], false);
    assert!(all["ranges"][0]["median_ns"].as_u64().unwrap().abs_diff(2_500) < 100);
}

#[test]
fn the_text_is_short_until_top_lengthens_it() {
    let scratch = Scratch::new();
    for rank in 0..40 {
        let capture = scratch.capture(&format!("{rank}.db"), &Process::rank(rank, "node1"));
        capture.kernel(&format!("kernel_{rank}_{}", "x".repeat(300)), 100..200 + rank);
    }
    let before = scratch.snapshot();
    let run = scratch.run("-i . --summary").succeeds().says("the top 8 of 40 rows").says("findings: none");
    assert!(
        run.stdout.lines().count() < 40 && run.stdout.lines().all(|line| line.len() <= 120),
        "{}",
        run.stdout
    );
    assert!(run.stdout.contains("kernel_39_") && !run.stdout.contains("kernel_3_"));
    let run = scratch.run("-i . --summary kernels --top 40").succeeds().says("kernel_3_");
    assert!(!run.stdout.contains("idle"));
    assert_eq!(summary(&scratch, "-i . --top 2")["kernels"].as_array().unwrap().len(), 40);
    assert!(scratch.snapshot() == before);
}

#[test]
fn recorded_text_drives_neither_a_terminal_nor_a_spreadsheet() {
    let (scratch, capture) = one_capture();
    for (length, name) in [(40, "=1+1"), (30, " @SUM(A1)"), (20, "a,\"b\""), (10, "\x1b[2J\nx")] {
        capture.kernel(name, 100..100 + length);
    }
    let csv = scratch.run("-i run.db --summary kernels --summary-format csv").succeeds().stdout;
    let lines: Vec<_> = csv.lines().collect();
    let beginnings = [
        "name,calls,total_ns,",
        "'=1+1,1,40,",
        "' @SUM(A1),1,30,",
        "\"a,\"\"b\"\"\",1,20,",
        "\\u{1b}[2J\\nx,1,10,",
    ];
    assert!(
        lines.len() == 5 && lines.iter().zip(beginnings).all(|(line, start)| line.starts_with(start)),
        "{csv}"
    );
    assert!(!scratch.run("-i run.db --summary").succeeds().stdout.contains('\x1b'));
    assert_eq!(summary(&scratch, "-i run.db")["kernels"][3]["name"], "\x1b[2J\nx");
}

#[test]
fn csv_takes_one_table() {
    let (scratch, capture) = one_capture();
    capture.kernel("k", 100..200);
    scratch.run("-i run.db --summary --summary-format csv").exits(2).says("one table");
    scratch.run("-i run.db --summary gpus,kernels --summary-format csv").exits(2).says("one table");
}

#[test]
fn threads_and_the_memory_limit_change_nothing() {
    let scratch = Scratch::new();
    Job::default().write(&scratch.path("job"));
    let text = |flags: &str| summary(&scratch, flags).to_string().replace(" --memory-limit 32M", "");
    assert_eq!(text("-i job -j 1"), text("-i job -j 4 --memory-limit 32M"));
}

#[test]
fn a_range_counts_once_within_itself_and_its_own_time_is_outside_its_children() {
    let (scratch, capture) = one_capture();
    capture.range("step", 100..1_100);
    for level in 0..3 {
        let start = 200 + 100 * level;
        capture.range("cycle", start..1_000 - level);
        capture
            .kernel("k", start + 20..start + 70)
            .launched_by(capture.call("hipLaunchKernel", start + 5..start + 9));
    }
    capture.range("checkpoint", 2_000..9_000);
    assert_eq!(
        fields(&summary(&scratch, "-i run.db")["ranges"], &["name", "count", "host_ns", "self_ns", "gpu_ns"]),
        json!([
            ["checkpoint", 1, 7_000, 7_000, 0],
            ["step", 1, 1_000, 200, 150],
            ["cycle", 3, 800, 800, 150]
        ])
    );
}

#[test]
fn a_row_says_how_uneven_it_is_over_the_ranks() {
    let scratch = Scratch::new();
    for (rank, length) in [(0, 100), (1, 100), (2, 400)] {
        let capture = scratch.capture(&format!("{rank}.db"), &Process::rank(rank, "node1"));
        capture.kernel("k", 100..100 + length);
        capture.range("r", 100..100 + length);
    }
    let all = summary(&scratch, "-i .");
    for table in ["kernels", "ranges"] {
        assert_eq!(fields(&all[table], &["imbalance", "most_rank"]), json!([[2.0, 2]]));
    }
    scratch.run("-i . --summary kernels").says("max/mean").says("2.00");
}

#[test]
fn the_copies_of_a_batch_take_their_time_once() {
    let (scratch, capture) = one_capture();
    capture.range("upload", 100..900);
    let call = capture.call("hipMemcpyBatchAsync", 200..300);
    (0..8).for_each(|_| _ = capture.copy(CPU, GPU0, 500, 1_000..3_000).launched_by(call));
    let all = summary(&scratch, "-i run.db");
    assert_eq!(fields(&all["copies"], &["calls", "total_ns", "bytes_per_second"]), json!([[8, 2_000, 2e9]]));
    assert_eq!(all["ranges"][0]["copy_ns"], 2_000);
}
