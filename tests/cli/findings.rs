//! What `--summary` finds, what it must not find, and the commands that it gives.

use std::collections::BTreeSet;

use rocpd_fixtures::Process;
use rocpd_fixtures::job::{Job, Late, Layout, Recording, Serving, Straggler};
use serde_json::{Value, json};

use crate::summary::{fields, summary};
use crate::support::{Run, Scratch, one_capture, perfetto};

const MS: i64 = 1_000_000;
const SLOW_RANK: Option<Straggler> = Some(Straggler { rank: 2, from_step: 6, factor: 1.25 });

fn findings(scratch: &Scratch, arguments: &str, kind: &str) -> Value {
    let all = summary(scratch, arguments)["findings"].take();
    all.as_array().unwrap().iter().filter(|finding| finding["kind"] == kind).cloned().collect()
}

fn stragglers(scratch: &Scratch, arguments: &str) -> Value {
    fields(&findings(scratch, arguments, "straggler"), &["rank", "since"])
}

fn written(job: &Job) -> Scratch {
    let scratch = Scratch::new();
    job.write(&scratch.path("job"));
    scratch
}

/// Runs a finding's command in a shell.
fn trace_of(scratch: &Scratch, finding: &Value) -> perfetto::Trace {
    let command = finding["command"].as_str().unwrap();
    Run::of(scratch.program("sh").args(["-c", command])).succeeds();
    perfetto::read(&scratch.read(command.rsplit(' ').next().unwrap()))
}

fn names<'a>(trace: &'a perfetto::Trace, prefix: &str) -> Vec<&'a str> {
    let names = trace.spans().map(|span| &*span.name).filter(|name| name.starts_with(prefix));
    Vec::from_iter(names.collect::<BTreeSet<_>>())
}

/// What a rank does in a step, before the all-reduce that ends it.
#[derive(Clone, Copy)]
struct Work {
    host_delay: i64,
    kernels: i64,
    each: i64,
    last_kernel: &'static str,
}

const USUAL: Work = Work { host_delay: MS / 10, kernels: 4, each: 10 * MS, last_kernel: "gemm" };

/// Ranks that meet after each of 30 steps. `text` names a step's range, if it has one.
fn lockstep(ranks: i64, text: fn(i64) -> Option<String>, work: impl Fn(i64, i64) -> Work) -> Scratch {
    let scratch = Scratch::new();
    for rank in 0..ranks {
        let capture = scratch.capture(&format!("job/{rank}.db"), &Process::rank(rank, "node1"));
        capture.sql("BEGIN");
        let mut start = 1_000 * MS;
        for step in 0..30 {
            let length = |work: Work| work.host_delay + work.kernels * work.each;
            let end = start + (0..ranks).map(|rank| length(work(rank, step))).max().unwrap() + MS;
            let own = work(rank, step);
            let mut now = start + own.host_delay;
            capture.call("read_batch", start + 1..now - 100);
            let launch = capture.call("hipGraphLaunch", now - 50..now - 10);
            for kernel in 1..=own.kernels {
                let name = if kernel == own.kernels { own.last_kernel } else { "gemm" };
                capture.kernel(name, now..now + own.each).launched_by(launch);
                now += own.each;
            }
            capture.kernel("ncclDevKernel_Generic(int)", now..end).launched_by(launch);
            if let Some(text) = text(step) {
                capture.range(&text, start..end);
            }
            start = end + 1;
        }
        capture.sql("COMMIT");
    }
    scratch
}

fn numbered(step: i64) -> Option<String> {
    Some(format!("step {step}"))
}

#[test]
fn a_straggler_is_named_with_its_step_and_its_trace_shows_the_onset() {
    let scratch = written(&Job { hosts: 2, ranks_per_host: 3, straggler: SLOW_RANK, ..Job::default() });
    let all = summary(&scratch, "-i job")["findings"].take();
    assert_eq!(fields(&all, &["kind", "rank", "since"]), json!([["straggler", 2, "step 6"]]));
    let trace = trace_of(&scratch, &all[0]);
    assert_eq!(names(&trace, "step"), ["step 5", "step 6", "step 7"]);
    assert!(trace.processes.len() == 4 && trace.processes.iter().any(|(name, _)| name.contains("ank 2")));
}

#[test]
fn a_straggler_is_found_in_any_kind_of_job() {
    let slow = Job { steps: 16, straggler: SLOW_RANK, ..Job::default() };
    let late = Some(Late { host: 1, from_step: 3 });
    for (job, since) in [
        (Job { layout: Layout::Hybrid, recording: Recording::KernelsOnly, ..slow.clone() }, None),
        (Job { recording: Recording::KernelsOnly, late, ..slow.clone() }, None),
        (Job { late, ..slow.clone() }, Some("step 6")),
        (
            Job { ranks_per_host: 3, layout: Layout::Pipeline { stages: 2, joined: true }, ..slow.clone() },
            Some("step 6"),
        ),
        (Job { layout: Layout::Mpi, ..slow.clone() }, Some("step 6")),
    ] {
        let scratch = written(&job);
        assert_eq!(stragglers(&scratch, "-i job"), json!([[2, since]]), "{job:?}");
        assert!(trace_of(&scratch, &findings(&scratch, "-i job", "straggler")[0]).spans().count() > 0);
    }
}

#[test]
fn a_healthy_job_has_no_straggler() {
    let layouts =
        [Layout::DataParallel, Layout::Hybrid, Layout::Pipeline { stages: 4, joined: false }, Layout::Mpi];
    for (seed, layout) in (1..).zip(layouts) {
        for recording in [Recording::Full, Recording::KernelsOnly] {
            let job = Job { seed, layout, recording, ranks_per_host: 4, ..Job::default() };
            assert_eq!(stragglers(&written(&job), "-i job"), json!([]), "{job:?}");
        }
    }
}

#[test]
fn a_rank_whose_host_starves_its_gpu_is_a_straggler() {
    let work =
        |rank, step| if rank == 1 && step >= 12 { Work { host_delay: 12 * MS, ..USUAL } } else { USUAL };
    let scratch = lockstep(4, numbered, work);
    assert_eq!(stragglers(&scratch, "-i job"), json!([[1, "step 12"]]));
    scratch.run("-i job --summary").says("look at its host");
    assert_eq!(stragglers(&lockstep(4, |_| None, work), "-i job"), json!([[1, null]]));
}

#[test]
fn uneven_batches_make_no_straggler_and_hide_none() {
    for seed in 0..4 {
        let uneven = |rank: i64, step: i64| {
            fastrand::Rng::with_seed((seed * 1_000 + rank * 30 + step) as u64).i64(8 * MS..12 * MS)
        };
        let scratch = lockstep(6, numbered, |rank, step| Work { each: uneven(rank, step), ..USUAL });
        assert_eq!(stragglers(&scratch, "-i job"), json!([]), "seed {seed}");
        let factor = |rank| if rank == 4 { 3 } else { 2 };
        let scratch =
            lockstep(6, numbered, |rank, step| Work { each: uneven(rank, step) * factor(rank) / 2, ..USUAL });
        assert_eq!(
            fields(&findings(&scratch, "-i job", "straggler"), &["rank"]),
            json!([[4]]),
            "seed {seed}"
        );
    }
}

#[test]
fn other_work_is_no_straggling() {
    let more_layers = Work { kernels: 6, ..USUAL };
    let other_kernels = Work { each: 14 * MS, last_kernel: "cross_entropy", ..USUAL };
    let slower = Work { each: 14 * MS, ..USUAL };
    for text in [numbered, |_| None] {
        for (from_rank, other) in [(3, more_layers), (3, other_kernels), (2, slower)] {
            let scratch = lockstep(4, text, |rank, _| if rank >= from_rank { other } else { USUAL });
            assert_eq!(stragglers(&scratch, "-i job"), json!([]));
        }
    }
}

#[test]
fn one_stall_of_all_ranks_is_one_slow_range_and_one_gap() {
    let work =
        |rank, step| if (rank, step) == (5, 20) { Work { host_delay: 400 * MS, ..USUAL } } else { USUAL };
    let scratch = lockstep(6, numbered, work);
    assert_eq!(stragglers(&scratch, "-i job"), json!([]));
    assert_eq!(
        fields(&findings(&scratch, "-i job", "slow_range"), &["rank", "range"]),
        json!([[5, "step 20"]])
    );
    let gaps = findings(&scratch, "-i job", "idle");
    assert_eq!(fields(&gaps, &["rank"]), json!([[5]]));
    assert!(gaps[0]["text"].as_str().unwrap().contains("in `read_batch`, within `step 20`"));
    assert!(
        trace_of(&scratch, &gaps[0])
            .spans()
            .any(|span| span.end - span.start > 399 * MS as u64 && span.name == "read_batch")
    );
    assert_eq!(stragglers(&lockstep(6, |_| None, work), "-i job"), json!([]));
}

#[test]
fn the_slow_token_is_found_and_keeps_its_number_in_a_window() {
    let scratch = Scratch::new();
    let truth = Serving { replays: 200, ..Serving::default() }.write(&scratch.path("job"));
    let expected = json!([[format!("decode#{}", truth.stalled + 1)]]);
    let found = findings(&scratch, "-i job", "slow_range");
    assert_eq!(fields(&found, &["range"]), expected);
    let trace = trace_of(&scratch, &found[0]);
    assert!(trace.spans().any(|span| span.name == "decode" && span.end - span.start > 25 * MS as u64));
    assert_eq!(fields(&findings(&scratch, "-i job --start +3ms", "slow_range"), &["range"]), expected);
}

#[test]
fn warm_up_larger_steps_and_a_change_of_pace_are_no_slow_ranges() {
    let slow = Work { each: 40 * MS, ..USUAL };
    let cases: [&dyn Fn(i64) -> Work; 3] = [
        &|step| if step < 1 { slow } else { USUAL },
        &|step| if step == 20 { Work { kernels: 20, ..USUAL } } else { USUAL },
        &|step| if step >= 27 { slow } else { USUAL },
    ];
    for work in cases {
        assert_eq!(findings(&lockstep(1, numbered, |_, step| work(step)), "-i job", "slow_range"), json!([]));
    }
}

#[test]
fn high_shares_are_reported_unless_a_filter_made_them() {
    let (scratch, capture) = one_capture();
    for step in 0..10 {
        capture.kernel("k", step * 10 * MS..(step * 10 + 3) * MS);
        capture.kernel("ncclDevKernel_Generic(int)", (step * 10 + 2) * MS..(step * 10 + 7) * MS);
    }
    let all = summary(&scratch, "-i run.db")["findings"].take();
    assert_eq!(fields(&all, &["kind"]), json!([["idle"], ["exposed_communication"]]));
    assert_eq!(names(&trace_of(&scratch, &all[1]), "nccl").len(), 1);

    let filtered = summary(&scratch, "-i run.db --min-duration 4ms");
    assert_eq!(filtered["findings"], json!([]));
    assert!(filtered["notes"][0].as_str().unwrap().contains("--min-duration"));
}

#[test]
fn a_long_gap_is_not_reported_again_as_a_share() {
    let (scratch, capture) = one_capture();
    capture.kernel("k", MS..2 * MS);
    capture.kernel("k", 500 * MS..501 * MS);
    let all = summary(&scratch, "-i run.db")["findings"].take();
    assert_eq!(fields(&all, &["kind"]), json!([["idle"]]));
    assert!(all[0]["text"].as_str().unwrap().contains("No call of the host was recorded"));
}

#[test]
fn a_window_that_cuts_steps_apart_makes_no_finding() {
    let scratch = written(&Job { steps: 30, ..Job::default() });
    for flags in ["--start 31% --end 93%", "--start 37% --end 88% --clip", "--start 43% --inclusive false"] {
        assert_eq!(summary(&scratch, &format!("-i job {flags}"))["findings"], json!([]), "{flags}");
    }
}

#[test]
fn a_command_keeps_the_ranks_and_the_filters() {
    let scratch = written(&Job { straggler: SLOW_RANK, ..Job::mpi() });
    let flags = r"-i job --rank-from=-(\d+)\.db --ranks 1-3 --exclude-categories hip_api --command";
    let finding = findings(&scratch, flags, "straggler")[0].take();
    assert_eq!(finding["rank"], 2);
    assert!(finding["command"].as_str().unwrap().contains("--command"));
    let trace = trace_of(&scratch, &finding);
    assert_eq!((trace.processes.len(), names(&trace, "hip").len()), (3, 0));
}

#[test]
fn a_command_survives_any_recorded_text_and_any_path() {
    let texts: [fn(i64) -> Option<String>; 5] = [
        |step| Some(format!("-it's $(touch ran) `touch ran` {step}")),
        |_| Some("--help".into()),
        |step| Some(format!("\x1b[2J\nstep {step}")),
        |step| Some(format!("step {step:03}")),
        |step| Some(format!("step {}", step % 10)),
    ];
    for text in texts {
        let scratch =
            lockstep(1, text, |_, step| if step == 14 { Work { each: 90 * MS, ..USUAL } } else { USUAL });
        let folder = "-a b'\x07";
        std::fs::rename(scratch.path("job"), scratch.path(folder)).unwrap();
        let run =
            Run::of(scratch.command("--summary --summary-format json").arg(format!("--input={folder}")))
                .succeeds();
        let finding = serde_json::from_str::<Value>(&run.stdout).unwrap()["findings"][0].take();
        assert!(!finding["command"].as_str().unwrap().contains(char::is_control));
        let trace = trace_of(&scratch, &finding);
        let kernels: Vec<_> =
            trace.spans().filter(|span| span.name == "gemm").map(|span| span.end - span.start).collect();
        assert_eq!(kernels, [90 * MS as u64; 4], "{finding}");
        assert!(!scratch.path("ran").exists());
    }
}

#[test]
fn a_command_keeps_the_clocks_and_folds_many_inputs_into_a_pattern() {
    let job =
        Job { ranks_per_host: 3, recording: Recording::KernelsOnly, straggler: SLOW_RANK, ..Job::default() };
    let scratch = Scratch::new();
    let truth = job.write(&scratch.path("job"));
    let inputs = Vec::from_iter(truth.files.iter().map(|file| file.to_str().unwrap()));
    let finding = findings(&scratch, &format!("-i {} --align none", inputs.join(" ")), "straggler")[0].take();
    let command = finding["command"].as_str().unwrap();
    assert!(
        command.contains("_results.db' --align none") && command.matches(".db").count() == 1,
        "{command}"
    );
    assert!(trace_of(&scratch, &finding).processes.iter().any(|(name, _)| name.contains("ank 2")));
}
