//! `--compare` and `--fail-above`.

use serde_json::{Value, json};

use crate::lockstep::{JOB, KERNELS_ONLY, Lockstep, MS, USUAL, Work};
use crate::summary::{fields, summary};
use crate::support::Scratch;

/// Steps that scatter by a few percent, differently in each run.
fn noisy(seed: i64, work: Work) -> impl Fn(i64, i64) -> Work {
    move |_, step| Work {
        gemm: work.gemm + fastrand::Rng::with_seed((100 * seed + step) as u64).i64(0..MS / 2),
        ..work
    }
}

/// The folders `base` and `job`, which has fewer steps.
fn runs(job: Lockstep, work: Work) -> Scratch {
    let scratch = Lockstep { folder: "base", ..job }.with(noisy(1, USUAL));
    Lockstep { steps: 20, ..job }.write(&scratch, noisy(2, work));
    scratch
}

fn text(scratch: &Scratch, arguments: &str) -> String {
    scratch.run(arguments).succeeds().stdout.replace('\n', " ")
}

#[test]
fn the_text_leads_with_the_step_and_then_with_what_explains_it() {
    let slower = Work { gemm: 12 * MS, ..USUAL };
    for (job, work, cause) in [
        (JOB, slower, "so it got slower. The change is in `gemm` (+"),
        (KERNELS_ONLY, slower, "so it got slower. The change is in `gemm` (+"),
        (JOB, Work { data: 9 * MS, ..USUAL }, "The change is idle time in `data` (+8 ms)."),
        (JOB, USUAL, "which is within the scatter of the steps."),
    ] {
        let text = text(&runs(job, work), "-i job --compare base");
        assert!(text.contains(cause), "{text}");
    }
}

#[test]
fn a_straggler_explains_a_change_though_the_others_show_it_as_waiting() {
    let scratch = Lockstep { folder: "base", ..JOB }.with(noisy(1, USUAL));
    JOB.write(&scratch, |rank, step| {
        noisy(2, Work { gemm: if rank == 2 { 13 * MS } else { 10 * MS }, ..USUAL })(rank, step)
    });
    for (arguments, cause) in [
        ("job --compare base", "slower. The change is the wait for rank 2 (+12 ms)"),
        ("base --compare job", "faster. The change is the wait for rank 2 of the base (-12 ms)"),
    ] {
        let text = text(&scratch, arguments);
        assert!(text.contains(cause), "{text}");
    }
}

#[test]
fn a_pause_every_ten_steps_is_a_change_and_no_scatter() {
    let scratch = Scratch::new();
    for (folder, seed, steps, pause) in [("base", 1, 40, 0), ("short", 2, 39, 100), ("long", 3, 51, 100)] {
        Lockstep { folder, steps, ..JOB }.write(&scratch, |rank, step| {
            noisy(seed, Work { data: if step % 10 == 9 { MS + pause * MS } else { MS }, ..USUAL })(rank, step)
        });
    }
    let slower = scratch.run("long --compare base --fail-above 5%").exits(4).stdout.replace('\n', " ");
    assert!(slower.contains("The change is idle time in `data`"), "{slower}");
    // They differ only in where they stop.
    let step = summary(&scratch, "-i long --compare short")["comparison"][0].take();
    assert_eq!(step["is_significant"], false);
}

#[test]
fn steps_that_shrink_are_all_steady_and_compare_along_their_trend() {
    let scratch = Scratch::new();
    for (folder, seed, percent) in [("base", 1, 100), ("again", 2, 100), ("job", 3, 115)] {
        Lockstep { folder, ..JOB }.write(&scratch, |rank, step| {
            noisy(seed, Work { gemm: (36 - step).pow(2) * MS / 40 * percent / 100, ..USUAL })(rank, step)
        });
    }
    assert_eq!(summary(&scratch, "-i base")["budget"][0]["steps"], 29);
    let slower = scratch.run("job --compare base --fail-above 5%").exits(4).stdout.replace('\n', " ");
    assert!(slower.contains("The change is in `gemm`"), "{slower}");
    scratch.run("again --compare base --fail-above 1%").succeeds();
}

#[test]
fn the_table_has_what_appeared_and_what_went_and_marks_what_is_chance() {
    let scratch = runs(JOB, Work { optimizer: "fused_adam", data: 5 * MS, ..USUAL });
    let table = summary(&scratch, "-i job --compare base")["comparison"].take();
    let row = |kind: &str, name: &str| {
        let row =
            table.as_array().unwrap().iter().find(|row| row["kind"] == kind && row["name"] == name).unwrap();
        fields(&json!([row]), &["base_ns", "new_ns", "is_significant"])[0].take()
    };
    assert_eq!((&table[0]["kind"], &table[0]["is_significant"]), (&json!("step"), &json!(true)));
    assert_eq!(row("part", "idle"), json!([MS, 5 * MS, true]));
    assert_eq!(
        [row("kernel", "adam"), row("kernel", "fused_adam")],
        [json!([MS, 0, true]), json!([0, MS, true])]
    );
    assert_eq!([&row("kernel", "gemm")[2], &row("phase", "train")[2]], [false; 2]);
    let csv = text(&scratch, "-i job --compare base --summary-format csv");
    assert!(csv.starts_with("kind,name,base_ns,new_ns,is_significant step,step,"), "{csv}");
}

#[test]
fn the_gate_fails_only_for_a_slowdown_that_is_significant_and_above_the_limit() {
    let scratch = runs(JOB, Work { gemm: 11 * MS, ..USUAL });
    scratch.run("-i job --compare base --fail-above 5%").exits(4).says("above the limit of 5%");
    scratch.run("-i job --compare base --fail-above 15%").succeeds();
    scratch.run("-i base --compare job --fail-above 0%").succeeds();
    runs(JOB, USUAL).run("-i job --compare base --fail-above 1%").succeeds();
    for wrong in ["--compare base --fail-above 5", "--fail-above 5%", "--summary comparison"] {
        scratch.run(&format!("-i job {wrong}")).exits(2);
    }
}

#[test]
fn a_pause_in_either_run_never_makes_a_slower_run_pass() {
    let scratch = Scratch::new();
    for (folder, gemm, pauses) in [
        ("base", 10, &[][..]),
        ("paused", 10, &[7]),
        ("slow", 13, &[]),
        ("both", 13, &[7]),
        ("stalls", 10, &[6, 13, 15]),
    ] {
        Lockstep { folder, ..JOB }.write(&scratch, |rank, step| {
            let data = if pauses.contains(&step) { 900 * MS } else { MS };
            noisy(gemm, Work { gemm: gemm * MS, data, ..USUAL })(rank, step)
        });
    }
    for arguments in ["both --compare base", "slow --compare paused"] {
        scratch.run(&format!("{arguments} --fail-above 5%")).exits(4).says("the median step takes 27.");
    }
    scratch
        .run("stalls --compare base --fail-above 5%")
        .fails_with("cannot decide")
        .says("Record more steps");
}

#[test]
fn steps_whose_gpu_work_is_missing_are_no_pass() {
    let scratch = Lockstep { folder: "base", ..JOB }.with(|_, _| USUAL);
    Lockstep { damage: "DELETE FROM {kernel_dispatch} WHERE start > 1.516e9", ..JOB }
        .write(&scratch, |_, _| USUAL);
    scratch
        .run("job --compare base --fail-above 5%")
        .fails_with("hide a slowdown")
        .says("lack their GPU work");
    scratch.run_after(":", "job --compare base --fail-above 5% --range 'step {1..9}'").succeeds();
}

#[test]
fn a_damaged_base_gives_the_exit_code_of_a_damaged_input() {
    let scratch = Lockstep { steps: 300, folder: "base", ..JOB }.with(|_, _| USUAL);
    JOB.write(&scratch, |_, _| USUAL);
    let whole = scratch.read("base/1001.db");
    scratch.write("base/1001.db", &whole[..whole.len() * 3 / 4]);
    for (flag, list) in [("--keep-going", "skipped"), ("--salvage", "salvaged")] {
        scratch.run(&format!("job --compare base --fail-above 5% {flag} --report report.json")).exits(3);
        assert_eq!(scratch.report()[list][0]["file"], "base/1001.db");
    }
}

#[test]
fn a_longer_start_up_is_told_though_the_steps_are_alike() {
    let scratch = Lockstep { folder: "base", ..JOB }.with(|_, _| USUAL);
    JOB.write(&scratch, |_, step| Work { gap: if step == 0 { 250 * MS } else { 0 }, ..USUAL });
    let text = text(&scratch, "job --compare base --fail-above 1%");
    assert!(text.contains("Start-up and warm-up take 1.04 s against 43 ms."), "{text}");
}

#[test]
fn runs_that_cannot_be_compared_never_pass() {
    let scratch = runs(JOB, USUAL);
    scratch.capture("once.db", &Default::default()).kernel("gemm", 100..200);
    scratch.capture("host.db", &Default::default()).call("hipInit", 100..200);
    let other = scratch.capture("other.db", &Default::default());
    (1..20).for_each(|step| _ = other.kernel("stencil", 100 * step..100 * step + 90));
    for (name, layers) in [("steps.db", 4), ("cycles.db", 40)] {
        let capture = scratch.capture(name, &Default::default());
        let step = [vec!["gemm"; layers], vec!["adam"]].concat();
        (1..).zip(step.repeat(10)).for_each(|(at, name)| _ = capture.kernel(name, 100 * at..100 * at + 90));
    }
    scratch.run("-i base --summary kernels -o kernels.json").succeeds();
    scratch.write("later.json", r#"{"summary_version": 3, "notes": []}"#);
    scratch.write("cut.json", &scratch.read("kernels.json")[..90]);
    for (arguments, cause) in [
        ("job --compare once.db", "only the new run has steps"),
        ("once.db --compare once.db", "neither run has several steady steps"),
        ("host.db --compare base", "no work on a GPU"),
        ("other.db --compare base", "neither a kernel nor the name of their steps"),
        (
            "cycles.db --compare steps.db",
            "error: the runs cannot be compared: steps were found in the kernels",
        ),
        ("job --compare kernels.json", "the base has no budget"),
        ("job --compare later.json", "it has version 3"),
        ("job --compare cut.json", "cannot read the summary cut.json"),
        ("job --compare nowhere", "nowhere"),
    ] {
        scratch.run(&format!("{arguments} --fail-above 5%")).exits(1).says(cause);
    }
}

#[test]
fn a_saved_summary_is_as_good_as_its_capture_however_it_was_saved_again() {
    let scratch = runs(JOB, Work { gemm: 12 * MS, ..USUAL });
    scratch.run("-i base --summary -o base.json").succeeds();
    let expected =
        text(&scratch, "-i job --compare base").replace("The base is base.", "The base is again.json.");
    assert!(expected.contains("again.json"), "{expected}");
    let sorted =
        serde_json::to_string_pretty(&serde_json::from_slice::<Value>(&scratch.read("base.json")).unwrap())
            .unwrap();
    let wide = format!("\u{feff}{sorted}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    for saved in
        [scratch.read("base.json"), format!("\u{feff}{}", sorted.replace('\n', "\r\n")).into_bytes(), wide]
    {
        scratch.write("again.json", saved);
        assert_eq!(text(&scratch, "-i job --compare again.json"), expected);
    }
    scratch.run("-i job --compare base.json --summary -o base.json").exits(2).says("cannot be an output too");
}

#[test]
fn it_says_where_the_runs_differ_in_size() {
    let scratch = Lockstep { folder: "base", ranks: 2, ..JOB }.with(|_, _| USUAL);
    JOB.write(&scratch, |_, _| USUAL);
    assert!(
        text(&scratch, "-i job --compare base")
            .contains("The base has 2 ranks with 2 GPUs on 1 host, and the new run 4 ranks")
    );
}
