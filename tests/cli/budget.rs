//! Steps, and the division of their time.

use rocpd_fixtures::job::{Job, Late, Layout, Recording};
use serde_json::{Value, json};

use crate::lockstep::{JOB, KERNELS_ONLY, Lockstep, MS, USUAL, Work, assert_has};
use crate::summary::{fields, summary};
use crate::support::{Run, Scratch, one_capture};

const PARTS: [&str; 6] = ["compute_ns", "transfer_ns", "wait_ns", "unsplit_ns", "copy_ns", "idle_ns"];

/// Rank 1 comes 8 ms after the other three.
fn one_is_late(rank: i64, _: i64) -> Work {
    if rank == 1 { Work { gemm: 12 * MS, ..USUAL } } else { USUAL }
}

fn parts(row: &Value) -> [i64; 6] {
    PARTS.map(|part| row[part].as_i64().unwrap())
}

#[test]
fn a_step_is_divided_alike_with_ranges_and_with_kernels_alone() {
    for job in [JOB, KERNELS_ONLY] {
        let all = summary(&job.with(one_is_late), "-i job");
        assert_eq!(parts(&all["budget"][0]), [43, 1, 6, 0, 0, 1].map(|part| part * MS));
        assert_eq!(fields(&all["budget"], &["phase", "total_ns", "steps"])[0], json!([null, 51 * MS, 29]));
        let steps = all["steps"].as_array().unwrap();
        assert_eq!((steps.len(), steps.iter().filter(|row| row["is_steady"] == false).count()), (120, 4));
        assert_eq!(fields(&all["steps"], &["rank", "step", "wait_ns"])[35], json!([1, 5, 0]));
    }
}

#[test]
fn phases_add_up_to_the_step_and_parts_to_every_total() {
    let all = summary(&JOB.with(one_is_late), "-i job");
    let phases = fields(&all["budget"], &["phase", "compute_ns", "idle_ns"]);
    assert_eq!([&phases[1], &phases[2]], [&json!(["train", 43 * MS, 90]), &json!(["data", 0, MS - 101])]);

    for layout in [Layout::Hybrid, Layout::Pipeline { stages: 2, joined: true }, Layout::Mpi] {
        let scratch = Scratch::new();
        Job { layout, ..Job::default() }.write(&scratch.path("job"));
        let all = summary(&scratch, "-i job");
        let [budget, steps] = ["budget", "steps"].map(|table| all[table].as_array().unwrap());
        assert!(budget.len() > 2 && steps.len() == 48);
        assert!(budget.iter().chain(steps).all(|row| row["total_ns"] == parts(row).iter().sum::<i64>()));
        let of_phases: i64 = budget[1..].iter().flat_map(parts).sum();
        assert!(of_phases.abs_diff(parts(&budget[0]).iter().sum()) < 30, "{layout:?}");
    }
}

#[test]
fn a_step_follows_the_gpu_however_far_the_host_runs_ahead() {
    let (scratch, capture) = one_capture();
    for step in 0..5 {
        let (host, gpu) = (100 + 100 * step, 10_000 + 2_000 * step);
        capture.range("decode", host..host + 90);
        capture
            .kernel("k", gpu + 500..gpu + 2_000)
            .launched_by(capture.call("hipLaunchKernel", host + 10..host + 20));
    }
    let all = summary(&scratch, "-i run.db");
    assert_eq!(
        fields(&all["steps"], &["name", "start_ns", "total_ns"])[2],
        json!(["decode#3", 14_000, 2_000])
    );
    assert_has(&all["findings"][0]["text"], "had been launched already");
}

#[test]
fn warm_up_is_set_apart_and_is_no_fault() {
    for job in [JOB, KERNELS_ONLY] {
        let scratch = job
            .with(|rank, step| if rank == 2 && step < 3 { Work { data: 150 * MS, ..USUAL } } else { USUAL });
        let all = summary(&scratch, "-i job");
        assert_eq!((&all["budget"][0]["total_ns"], &all["findings"]), (&json!(43 * MS), &json!([])));
    }
}

#[test]
fn kernels_show_the_steps_though_each_has_micro_batches_and_start_up_has_other_kernels() {
    let (scratch, capture) = one_capture();
    let mut now = 1_000;
    let mut run = |name: &str, length: i64| {
        capture.kernel(name, now..now + length);
        now += length;
    };
    capture.sql("BEGIN");
    (0..60).for_each(|variant| run(&format!("tuning_{}", variant / 6), 90_000));
    for step in 0..12 {
        for _ in 0..4 + step % 2 {
            [("forward", 1_000), ("forward", 1_000), ("backward", 3_000)]
                .iter()
                .for_each(|(name, length)| run(name, *length));
        }
        run("fused_adam", 50);
    }
    capture.sql("COMMIT");
    let totals = fields(&summary(&scratch, "-i run.db")["steps"], &["total_ns"]);
    assert_eq!(totals, Value::from_iter((0..12).map(|step| json!([5_000 * (4 + step % 2) + 50]))));
}

#[test]
fn the_layers_of_one_graph_are_no_steps_and_a_run_without_steps_has_one_budget() {
    let (scratch, capture) = one_capture();
    let graph = capture.call("hipGraphLaunch", 100..200);
    (1..=20)
        .for_each(|layer| _ = capture.kernel("layer", 1_000 * layer..1_000 * layer + 900).launched_by(graph));
    let all = summary(&scratch, "-i run.db");
    assert_eq!(fields(&all["budget"], &["steps", "total_ns", "compute_ns"]), json!([[0, 19_900, 18_000]]));
    assert_eq!(all["steps"], json!([]));
    scratch.run("-i run.db --summary").says("No steps were found");
}

#[test]
fn one_step_of_vllm_wins_over_its_layers_but_a_range_around_a_whole_program_does_not() {
    for (text, is_step) in [
        ("execute_context_1(512)_generation_0(0)", true),
        ("execute_4096_context_3(sq4000sk4100)_generation_9(sq9sk700)", true),
        ("main", false),
    ] {
        let (scratch, capture) = one_capture();
        capture.range(text, 100..40_000);
        for start in (1..=20).map(|layer| 1_000 * layer) {
            let launch = capture.call("hipLaunchKernel", start - 50..start - 40);
            capture.kernel("layer", start..start + 900).launched_by(launch);
        }
        let steps = summary(&scratch, "-i run.db")["budget"][0]["steps"].as_u64().unwrap();
        assert!(if is_step { steps == 1 } else { steps > 10 }, "{text} has {steps} steps");
    }
}

#[test]
fn a_selection_picks_steps_and_a_filter_changes_none() {
    let scratch = JOB.with(|_, step| if step < 10 { Work { gemm: 9 * MS, ..USUAL } } else { USUAL });
    let budget = |flags: &str| summary(&scratch, &format!("-i job {flags}"))["budget"].take();
    let late =
        Run::of(scratch.command("-i job --summary budget --summary-format csv --range").arg("step {10..}"));
    let row = late.succeeds().stdout.lines().nth(1).unwrap().to_owned();
    assert!(row.starts_with(",43000000,41000000,") && row.contains(",20,"), "{row}");
    assert_eq!(fields(&budget("--start 50% --end 90%"), &["total_ns", "idle_ns"])[0], json!([43 * MS, MS]));
    for filter in ["--kernels adam", "--min-duration 5ms", "--categories hip_api"] {
        let keys = ["total_ns", "compute_ns", "idle_ns", "steps"];
        assert_eq!(fields(&budget(filter), &keys), fields(&budget(""), &keys), "{filter}");
    }
}

#[test]
fn steps_may_have_several_numbers_and_be_padded() {
    type Text = fn(i64) -> String;
    let texts: [(Text, &str); 3] = [
        (
            |step| format!("step[tokens={} kv={}]", 64 + step, 900 + 2 * step),
            "step[tokens={64..93} kv={900..958}]#6",
        ),
        (|step| format!("step {step:4}      "), "step 5"),
        (|step| format!("step[batch={}]", 8 + step % 3), "step[batch={8..10}]#6"),
    ];
    for (text, sixth) in texts {
        let scratch = Lockstep { ranks: 1, text: Some(text), ..JOB }.with(|_, _| USUAL);
        let all = summary(&scratch, "-i job");
        assert_eq!((&all["steps"][5]["name"], &all["ranges"][0]["count"]), (&json!(sixth), &json!(30)));
        Run::of(scratch.command("-i job -o t.pftrace --report report.json --range").arg(sixth)).succeeds();
        assert_eq!(scratch.report()["rows_by_kind"]["kernel"]["written"], 6);
    }
}

#[test]
fn a_recording_that_begins_late_gets_the_numbers_of_the_others() {
    let scratch = Scratch::new();
    let late = Some(Late { host: 1, from_step: 4 });
    Job { recording: Recording::KernelsOnly, late, steps: 16, ..Job::default() }.write(&scratch.path("job"));
    let steps = fields(&summary(&scratch, "-i job")["steps"], &["rank", "step"]);
    assert_eq!(steps.as_array().unwrap().last(), Some(&json!([3, 15])));
}

/// The number of steady steps in 40, if `kernels` gives the name and the microseconds of those of each.
fn steps_found_in(kernels: impl Fn(i64) -> Vec<(&'static str, i64)>) -> Value {
    let (scratch, capture) = one_capture();
    let mut now = 1_000_000;
    for (name, length) in (0..40).flat_map(kernels) {
        capture.kernel(name, now..now + 1_000 * length);
        now += 1_000 * length;
    }
    summary(&scratch, "-i .")["budget"][0]["steps"].take()
}

#[test]
fn steps_may_differ_in_their_kernels_or_widely_in_their_number() {
    let serving = |step| {
        let is_prefill = [3, 4, 11, 19, 26].contains(&step);
        let layer =
            if is_prefill { [("flash", 300), ("gemm", 600)] } else { [("paged", 300), ("gemv", 600)] };
        [layer.repeat(4), vec![("pick_token", 20)]].concat()
    };
    assert_eq!(steps_found_in(serving), 39);
    let with_common_end = |step| [serving(step), vec![("head", 900)]].concat();
    assert_eq!(steps_found_in(with_common_end), 39);
    let solver = |step: i64| {
        let iterations = [2, 5, 9, 5, 3, 9][step as usize % 6];
        [vec![("assemble", 3_000)], [("spmv", 10), ("dot", 10)].repeat(iterations), vec![("update", 700)]]
            .concat()
    };
    assert_eq!(steps_found_in(solver), 39);
}

#[test]
fn an_evaluation_is_no_step_wherever_it_is() {
    let forward = [vec![("embed", 80)], [("gemm", 500), ("attention", 300)].repeat(4)].concat();
    for evaluated_after in [20, 39] {
        let step = |step| {
            let batches = if step == evaluated_after { 70 } else { 0 };
            [forward.clone(), [("gemm_back", 1_500)].repeat(4), vec![("adam", 700)], forward.repeat(batches)]
                .concat()
        };
        assert_eq!(steps_found_in(step), 39, "after step {evaluated_after}");
    }
}

#[test]
fn the_levels_of_a_multigrid_cycle_are_no_steps() {
    let level = |size: i64| [("smooth", 5 + 8 * size), ("residual", 4 + 3 * size)];
    let cycle = |_| [[512, 64, 8, 1, 8, 64, 512].map(level).concat(), vec![("norm", 100)]].concat();
    assert_eq!(steps_found_in(cycle), 39);
}
