//! What `--summary` finds, what it must not find, and the commands that it gives.

use std::collections::BTreeSet;

use rocpd_fixtures::Process;
use rocpd_fixtures::job::{Job, Late, Layout, Recording, Serving, Straggler};
use serde_json::{Value, json};

use crate::lockstep::{
    JOB, KERNELS_ONLY, Lockstep, MS, RCCL, USUAL, Work, assert_has, causes, first_finding,
};
use crate::summary::{fields, summary};
use crate::support::{Run, Scratch, perfetto};

const SLOW_RANK: Option<Straggler> = Some(Straggler { rank: 2, from_step: 6, factor: 1.25 });

/// The ranks and the onset of each finding that blames any.
pub fn blamed(scratch: &Scratch, arguments: &str) -> Value {
    let mut all = fields(&summary(scratch, arguments)["findings"], &["ranks", "since"]);
    all.as_array_mut().unwrap().retain(|finding| finding[0] != json!([]));
    all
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

/// A number from 0 to `most` that is the same whenever it is asked for.
fn chance(seed: i64, rank: i64, step: i64, most: i64) -> i64 {
    fastrand::Rng::with_seed((seed * 10_000 + rank * 100 + step) as u64).i64(0..most)
}

#[test]
fn a_straggler_is_named_with_its_step_and_its_trace_shows_the_onset() {
    let scratch = written(&Job { hosts: 2, ranks_per_host: 3, straggler: SLOW_RANK, ..Job::default() });
    let finding = first_finding(&scratch, "-i job");
    assert_eq!(fields(&json!([finding]), &["kind", "rank", "since"]), json!([["straggler", 2, "step 6"]]));
    let trace = trace_of(&scratch, &finding);
    assert_eq!(names(&trace, "step"), ["step 5", "step 6", "step 7"]);
    assert!(trace.processes.len() == 4 && trace.processes.iter().any(|(name, _)| name.contains("ank 2")));
}

#[test]
fn a_straggler_is_found_in_any_kind_of_job() {
    let slow = Job { steps: 16, straggler: SLOW_RANK, ..Job::default() };
    let late = Some(Late { host: 1, from_step: 3 });
    for job in [
        Job { layout: Layout::Hybrid, recording: Recording::KernelsOnly, ..slow.clone() },
        Job { recording: Recording::KernelsOnly, late, ..slow.clone() },
        Job { recording: Recording::WithoutHip, late, ..slow.clone() },
        Job { ranks_per_host: 3, layout: Layout::Pipeline { stages: 2, joined: true }, ..slow.clone() },
        Job { layout: Layout::Mpi, ..slow.clone() },
    ] {
        let scratch = written(&job);
        assert_eq!(blamed(&scratch, "-i job"), json!([[[2], "step 6"]]), "{job:?}");
        assert!(trace_of(&scratch, &first_finding(&scratch, "-i job")).spans().count() > 0);
    }
}

#[test]
fn nobody_is_blamed_in_a_healthy_job_or_where_nobody_waits() {
    let layouts =
        [Layout::DataParallel, Layout::Hybrid, Layout::Pipeline { stages: 4, joined: false }, Layout::Mpi];
    for (seed, layout) in (1..).zip(layouts) {
        for recording in [Recording::Full, Recording::KernelsOnly] {
            let job = Job { seed, layout, recording, ranks_per_host: 4, ..Job::default() };
            assert_eq!(blamed(&written(&job), "-i job"), json!([]), "{job:?}");
        }
    }
    let independent = Job { layout: Layout::Independent, straggler: SLOW_RANK, ..Job::default() };
    assert_eq!(causes(&written(&independent), "-i job"), json!([]));
    assert_eq!(causes(&JOB.with(|_, _| USUAL), "-i job"), json!([]));
}

#[test]
fn a_late_host_is_blamed_for_what_it_costs_with_the_range_that_it_is_in() {
    let work = |rank, step| if rank == 1 && step >= 10 { Work { data: 30 * MS, ..USUAL } } else { USUAL };
    // Steps that are found in the kernels end before their all-reduce, so the last wait is in none.
    for (job, place, cost) in [(JOB, "while the host is in `data`", 20), (KERNELS_ONLY, "before `gemm`", 19)]
    {
        let scratch = job.with(work);
        assert_eq!(causes(&scratch, "-i job"), json!([["straggler", [1], cost]]));
        let finding = first_finding(&scratch, "-i job");
        assert_eq!(finding["since"], "step 10");
        assert_has(&finding["text"], place);
    }
}

#[test]
fn several_ranks_can_be_at_fault_and_one_stall_is_enough() {
    let stage = JOB.with(|rank, _| if rank >= 2 { Work { gemm: 14 * MS, ..USUAL } } else { USUAL });
    assert_eq!(causes(&stage, "-i job"), json!([["straggler", [2, 3], 16]]));
    assert_has(&first_finding(&stage, "-i job")["text"], "56 ms in `gemm`; the median peer has 40 ms");

    let scratch =
        JOB.with(|rank, step| if (rank, step) == (3, 20) { Work { data: 291 * MS, ..USUAL } } else { USUAL });
    assert_eq!(causes(&scratch, "-i job"), json!([["straggler", [3], 10]]));
    let trace = trace_of(&scratch, &first_finding(&scratch, "-i job"));
    assert!(trace.spans().any(|span| span.name == "data" && span.end - span.start > 290 * MS as u64));
}

#[test]
fn a_fault_that_moves_from_rank_to_rank_blames_none() {
    let scratch =
        JOB.with(|rank, step| if rank == step % 4 { Work { data: 21 * MS, ..USUAL } } else { USUAL });
    assert_eq!(causes(&scratch, "-i job"), json!([["wait", [], 20]]));
    assert_has(&first_finding(&scratch, "-i job")["text"], "while the host is in `data`");
}

#[test]
fn uneven_batches_make_no_straggler_and_hide_none() {
    let job = Lockstep { ranks: 6, ..JOB };
    for seed in 0..4 {
        let uneven = |rank, step| 8 * MS + chance(seed, rank, step, 4 * MS);
        let scratch = job.with(|rank, step| Work { gemm: uneven(rank, step), ..USUAL });
        assert_eq!(blamed(&scratch, "-i job"), json!([]), "seed {seed}");
        let scratch = job
            .with(|rank, step| Work { gemm: uneven(rank, step) * (2 + i64::from(rank == 4)) / 2, ..USUAL });
        assert_eq!(first_finding(&scratch, "-i job")["ranks"], json!([4]), "seed {seed}");
    }
}

#[test]
fn a_delay_does_not_begin_where_the_culprits_recording_does() {
    let straggler = Some(Straggler { rank: 3, from_step: 0, factor: 1.4 });
    let late = Some(Late { host: 1, from_step: 8 });
    let finding = first_finding(&written(&Job { steps: 30, straggler, late, ..Job::default() }), "-i job");
    assert_eq!(finding["ranks"], json!([3]));
    assert!(!finding["text"].to_string().contains("from `step"), "{finding}");
}

#[test]
fn a_rank_is_held_against_those_that_run_its_kernels() {
    let text = |of_component: i64, of_rank_7: i64| {
        let scratch = Scratch::new();
        for rank in 0..8 {
            let capture = scratch.capture(&format!("job/{rank}.db"), &Process::rank(rank, "node1"));
            let ocean = if rank == 7 { of_rank_7 } else { of_component };
            let (name, length) = if rank < 5 { ("atmosphere", 20) } else { ("ocean", ocean) };
            for start in (1..=20).map(|step| step * (of_rank_7 + 1) * MS) {
                capture.kernel(name, start..start + length * MS);
                capture.kernel(RCCL, start + length * MS..start + (of_rank_7 + 1) * MS);
            }
        }
        first_finding(&scratch, "-i job")["text"].take()
    };
    assert_has(&text(20, 26), "Rank 7 (node1) makes 7 ranks wait: 6 ms a step");
    assert_has(&text(20, 26), "26 ms in `ocean`; the median peer has 20 ms");
    assert_has(&text(30, 34), "Ranks 5-7 (node1) make 5 ranks wait: 14 ms a step");
    assert_has(&text(30, 34), "rank 7 computes 4 ms longer than the rest of them");
}

#[test]
fn what_all_ranks_lose_is_stated_by_falling_cost() {
    let scratch =
        JOB.with(|_, step| Work { data: 6 * MS, transfer: if step >= 10 { 30 * MS } else { MS }, ..USUAL });
    assert_eq!(causes(&scratch, "-i job"), json!([["exposed_communication", [], 21], ["idle", [], 6]]));
    assert_eq!(
        fields(&summary(&scratch, "-i job")["findings"], &["since", "rank"]),
        json!([["step 10", null], [null, null]])
    );
}

#[test]
fn steps_that_get_longer_are_a_trend() {
    let creeping = JOB.with(|_, step| Work { data: MS + step * MS, ..USUAL });
    assert_eq!(causes(&creeping, "-i job")[0].as_array().unwrap()[..2], [json!("trend"), json!([])]);
    assert_has(&first_finding(&creeping, "-i job")["text"], "creeps up");

    let jumping = JOB.with(|_, step| if step >= 15 { Work { gemm: 15 * MS, ..USUAL } } else { USUAL });
    assert_eq!(causes(&jumping, "-i job"), json!([["trend", [], 10]]));
    let finding = first_finding(&jumping, "-i job");
    assert_eq!(finding["since"], "step 15");
    assert_has(&finding["text"], "`gemm`");
}

#[test]
fn the_slowest_step_is_named_even_if_it_costs_little_and_keeps_its_number_in_a_window() {
    let scratch = Scratch::new();
    let truth = Serving { replays: 200, ..Serving::default() }.write(&scratch.path("job"));
    for flags in ["", "--start +3ms"] {
        let run = scratch.run(&format!("-i job --summary findings {flags}")).succeeds();
        assert!(
            run.stdout.replace('\n', " ").contains(&format!("slowest is `decode#{}`", truth.stalled + 1)),
            "{run:?}"
        );
    }
}

#[test]
fn a_window_that_cuts_steps_apart_makes_no_finding() {
    let scratch = JOB.with(|_, _| USUAL);
    for flags in ["--start 31% --end 93%", "--start 37% --end 88% --clip", "--start 43% --inclusive false"] {
        assert_eq!(causes(&scratch, &format!("-i job {flags}")), json!([]), "{flags}");
    }
    assert_has(&summary(&scratch, "-i job --range train")["notes"], "Findings are withheld");
}

#[test]
fn a_command_keeps_the_ranks_and_the_filters() {
    let scratch = written(&Job { straggler: SLOW_RANK, ..Job::mpi() });
    let finding = first_finding(
        &scratch,
        r"-i job --rank-from=-(\d+)\.db --ranks 1-3 --exclude-categories hip_api --command",
    );
    assert_eq!(finding["rank"], 2);
    assert_has(&finding["command"], "--command");
    let trace = trace_of(&scratch, &finding);
    assert_eq!((trace.processes.len(), names(&trace, "hip").len()), (3, 0));
}

#[test]
fn a_command_survives_any_recorded_text_and_any_path() {
    let texts: [fn(i64) -> String; 5] = [
        |step| format!("-it's $(touch ran) `touch ran` step {step}"),
        |_| "--help-step".into(),
        |step| format!("\x1b[2J\nstep {step}"),
        |step| format!("step {step:03}"),
        |step| format!("step {}", step % 10),
    ];
    for text in texts {
        let job = Lockstep { ranks: 1, folder: "-a b'\x07", text: Some(text), ..JOB };
        let scratch = job.with(|_, step| if step == 14 { Work { data: 900 * MS, ..USUAL } } else { USUAL });
        let run = Run::of(
            scratch.command("--summary --summary-format json").arg(format!("--input={}", job.folder)),
        );
        let finding = serde_json::from_str::<Value>(&run.succeeds().stdout).unwrap()["findings"][0].take();
        assert!(!finding["command"].as_str().unwrap().contains(char::is_control));
        let trace = trace_of(&scratch, &finding);
        let lengths = trace
            .spans()
            .filter(|span| span.name == "data")
            .map(|span| (span.end - span.start).div_ceil(MS as u64));
        assert_eq!(Vec::from_iter(lengths), [1, 900, 1], "{finding}");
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
    let finding = first_finding(&scratch, &format!("-i {} --align none", inputs.join(" ")));
    let command = finding["command"].as_str().unwrap();
    assert!(
        command.contains("_results.db' --align none") && command.matches(".db").count() == 1,
        "{command}"
    );
    assert!(trace_of(&scratch, &finding).processes.iter().any(|(name, _)| name.contains("ank 2")));
}

#[test]
fn the_wait_for_the_slowest_host_of_a_launch_bound_job_is_part_of_that_fault() {
    let gap = |rank, step| 10_000 + chance(1, rank, step, 85_000);
    let work =
        |rank, step| Work { data: 1_000, gemm: 10_000, gap: gap(rank, step), transfer: 5_000, ..USUAL };
    let scratch = Lockstep { ranks: 8, ..KERNELS_ONLY }.with(work);
    let found = summary(&scratch, "-i job");
    let part = |name: &str| found["budget"][0][name].as_i64().unwrap();
    let lost = part("idle_ns") + part("wait_ns");
    assert_eq!(fields(&found["findings"], &["kind"]), json!([["idle"]]), "{}", found["findings"]);
    assert!(
        part("wait_ns") > lost / 4
            && (found["findings"][0]["cost_ns"].as_i64().unwrap() - lost).abs() < lost / 50
    );
}

#[test]
fn a_rank_that_has_fallen_behind_and_keeps_pace_is_not_blamed() {
    // The hosts set the pace. Rank 1 pauses once, in step 10, and is then 3 ms late for every all-reduce.
    let scratch = Scratch::new();
    let start = |rank, step| 1_000 * MS + 10 * MS * step + if rank == 1 && step >= 10 { 3 * MS } else { 0 };
    for rank in 0..4 {
        let capture = scratch.capture(&format!("job/{rank}.db"), &Process::rank(rank, "node1"));
        for step in 0..40 {
            let (now, last) = (start(rank, step), start(1, step));
            capture.kernel("gemm", now..now + MS);
            capture.kernel(RCCL, now + MS + chance(1, rank, step, 100_000)..last + 2 * MS);
            capture.kernel("adam", now + 9 * MS..now + 10 * MS - 1);
        }
    }
    assert!(summary(&scratch, "-i job")["budget"][0]["wait_ns"].as_i64().unwrap() > MS);
    assert_eq!(blamed(&scratch, "-i job"), json!([]));
}

#[test]
fn waiting_for_a_host_that_could_not_be_fitted_is_not_taken_for_transfer() {
    let scratch = Scratch::new();
    for rank in 0..4 {
        let host = if rank < 2 { "a" } else { "b" };
        let capture = scratch.capture(&format!("job/{rank}.db"), &Process::rank(rank, host));
        // Seven collectives are too few for a fit.
        for step in 0..7 {
            let start = 1_000 * MS + 50 * MS * step;
            let ready = start + (10 + 10 * rank) * MS + chance(1, rank, step, 2 * MS);
            capture.kernel("gemm", start..ready);
            capture.kernel(RCCL, ready..start + 49 * MS);
        }
    }
    let budget = &summary(&scratch, "-i job")["budget"][0];
    let has = |part: &str| budget[part].as_i64().unwrap() > 0;
    assert_eq!(["wait_ns", "unsplit_ns", "transfer_ns"].map(has), [true, true, false], "{budget}");
}

#[test]
fn a_slow_rank_costs_what_the_next_slowest_would_not() {
    // In every step, another rank draws a batch that takes 8 ms longer. Rank 2 always takes 12 ms longer.
    let extra = |rank, step| if rank == 2 { 3 } else { 2 * i64::from(rank == 3 + step % 5) };
    let work = |rank, step| Work { gemm: (10 + extra(rank, step)) * MS, ..USUAL };
    let scratch = Lockstep { ranks: 8, ..JOB }.with(work);
    assert_eq!(causes(&scratch, "-i job"), json!([["straggler", [2], 4], ["wait", [], 8]]));
}

#[test]
fn a_rank_that_draws_long_batches_by_chance_is_not_blamed() {
    for seed in 0..12 {
        let work = |rank, step| Work { gemm: 2 * MS + chance(seed, rank, step, 16 * MS), ..USUAL };
        let scratch = Lockstep { steps: 12, ..KERNELS_ONLY }.with(work);
        assert_eq!(blamed(&scratch, "-i job"), json!([]), "seed {seed}");
    }
}

#[test]
fn each_of_two_faults_has_its_own_cost() {
    let work = |rank, step| match (rank, step % 3) {
        (2, _) => Work { gemm: 13 * MS, ..USUAL },
        (6, 0) => Work { data: 21 * MS, ..USUAL },
        _ => USUAL,
    };
    let scratch = Lockstep { ranks: 8, steps: 31, ..JOB }.with(work);
    assert_eq!(causes(&scratch, "-i job"), json!([["straggler", [2], 12], ["straggler", [6], 7]]));
}

#[test]
fn a_fault_is_given_as_it_is_in_the_steps_that_have_it() {
    let throttled =
        JOB.with(|rank, step| if rank == 2 && step >= 15 { Work { gemm: 15 * MS, ..USUAL } } else { USUAL });
    let text = first_finding(&throttled, "-i job")["text"].take();
    for words in ["`step 15`, and from then on it costs 20 ms a step", "60 ms in `gemm`", "49% longer"] {
        assert_has(&text, words);
    }
    let stalling = JOB.with(|_, step| if step % 10 == 5 { Work { data: 101 * MS, ..USUAL } } else { USUAL });
    let finding = first_finding(&stalling, "-i job");
    assert_has(&finding["text"], "every 10 steps, for 100 ms each time");
    assert_has(&finding["headline"], "`data`");
}

#[test]
fn a_range_or_a_kernel_that_the_user_names_marks_the_steps() {
    let scratch = JOB.with(|_, _| USUAL);
    for (name, steps) in [("step", 29), ("train", 29), ("adam", 29), ("gemm", 119)] {
        assert_eq!(
            summary(&scratch, &format!("-i job --step {name}"))["budget"][0]["steps"],
            steps,
            "{name}"
        );
    }
    scratch.run("job --summary --step solve").fails_with("no steps are marked by `solve`");
    KERNELS_ONLY.with(|_, _| USUAL).run("job --summary").says("guessed").says("--step NAME").says("(--start");
}

#[test]
fn gaps_after_a_synchronisation_on_all_ranks_are_probably_mpi() {
    let with_variable = |variable: &str| {
        let scratch = Scratch::new();
        for rank in 0..4 {
            let process =
                Process { environment: json!({variable: rank.to_string()}), ..Process::rank(rank, "node1") };
            let capture = scratch.capture(&format!("job/{rank}.db"), &process);
            for start in (1..30).map(|step| 10 * MS * step) {
                let end = start + if rank == 1 { 5 * MS } else { 4 * MS };
                capture
                    .kernel("solve", start..end)
                    .launched_by(capture.call("hipLaunchKernel", start - 20..start - 10));
                capture.call("hipStreamSynchronize", start..end + 10);
            }
        }
        summary(&scratch, "-i job")["findings"].take()
    };
    let found = with_variable("OMPI_COMM_WORLD_RANK");
    assert_eq!(fields(&found, &["kind", "ranks"]), json!([["straggler", [1]], ["idle", []]]));
    assert_has(&found[1]["headline"], "probably MPI");
    assert_has(&found[1]["advice"], "rocpd2otf2 record");
    assert_has(&found[1]["text"], "`hipStreamSynchronize`, which a rank calls 1 time a step");
    assert!(!with_variable("RANK").to_string().contains("MPI"));
}

#[test]
fn a_warning_is_said_once_where_both_streams_meet() {
    let scratch = JOB.with(|_, _| USUAL);
    scratch.write("job/1003.db", &scratch.read("job/1003.db")[..6_000]);
    let times_said = |redirection: &str| {
        let command = format!("{} job --keep-going --summary {redirection}", crate::support::PROGRAM);
        Run::of(scratch.program("sh").args(["-c", &command])).stdout.matches("skipped job/1003.db").count()
    };
    assert_eq!([times_said("2>&1"), times_said("")], [1, 1]);
}
