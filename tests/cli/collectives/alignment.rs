//! Hosts come onto one axis by their collectives, or the user is told that they do not.

use std::collections::BTreeSet;
use std::path::Path;

use rocpd_fixtures::job::{ClockStep, Job, Late, Layout, Recording, Straggler};
use rocpd_fixtures::{Process, rusqlite};
use serde_json::{Value, json};

use super::{RANK_IN_NAME, written};
use crate::support::{Scratch, otf2};

const US: u64 = 1_000;

/// The times of each rank's probes.
fn probes(scratch: &Scratch, arguments: &str) -> Vec<Vec<u64>> {
    let trace = scratch.otf2(&format!("--categories marker_mark {arguments}"));
    let times = |location: &otf2::Location| location.lane.spans.iter().map(|span| span.start).collect();
    trace.locations.iter().map(times).filter(|times: &Vec<_>| !times.is_empty()).collect()
}

/// The widest spread of a probe.
fn error(probes: &[Vec<u64>]) -> u64 {
    assert!(probes.len() > 1 && probes.iter().all(|starts| starts.len() == 3));
    let spread = |probe: usize| {
        let times = probes.iter().map(|starts| starts[probe]);
        times.clone().max().unwrap() - times.min().unwrap()
    };
    (0..3).map(spread).max().unwrap()
}

fn shifts(scratch: &Scratch) -> Vec<Value> {
    scratch.report()["clocks"]["shifts"].as_array().unwrap().clone()
}

/// `statement` gets the table's whole name.
fn edit(file: &Path, table: &str, statement: impl Fn(&str) -> String) {
    let database = rusqlite::Connection::open(file).unwrap();
    let sql = format!("SELECT name FROM sqlite_master WHERE type = 'table' AND name GLOB 'rocpd_{table}*'");
    let table: String = database.query_row(&sql, [], |row| row.get(0)).unwrap();
    database.execute(&statement(&table), []).unwrap();
}

fn delete_rows(file: &Path, table: &str, condition: &str) {
    edit(file, table, |table| format!("DELETE FROM {table} WHERE {condition}"));
}

#[track_caller]
fn assert_aligned(scratch: &Scratch, arguments: &str) {
    let error = error(&probes(scratch, arguments));
    let report = scratch.report();
    assert_eq!(report["clocks"]["method"], "collectives", "{}", report["warnings"]);
    assert!(error <= 100 * US, "the probes are {error} ns apart");
    assert!(shifts(scratch).iter().all(|shift| shift["residual_ns"].is_u64()), "{}", report["warnings"]);
}

/// By default it falls back with a warning, and when asked for it fails. Both say why.
#[track_caller]
fn assert_refused(scratch: &Scratch, reason: &str) {
    let fallen_back = probes(scratch, "");
    let report = scratch.report();
    let warning = report["warnings"].to_string();
    assert_eq!(report["clocks"]["method"], "start");
    assert!(warning.contains("may be seconds apart") && warning.contains(reason), "{warning}");
    assert_eq!(fallen_back, probes(scratch, "--align start"));
    scratch.run("-i job --align collectives").fails_with("cannot align the clocks").says(reason);
}

#[test]
fn by_default_the_hosts_of_a_job_are_aligned_to_100_us() {
    for seed in 1..=2 {
        let usual = Job { seed, ..Job::default() };
        let straggler = Some(Straggler { rank: 2, from_step: 5, factor: 1.4 });
        for job in [
            Job { straggler, ..usual.clone() },
            Job { hosts: 3, layout: Layout::Hybrid, recording: Recording::KernelsOnly, ..usual.clone() },
            Job { steps: 16, late: Some(Late { host: 1, from_step: 5 }), ..usual.clone() },
            Job { seed, ..Job::mpi() },
            Job { steps: 30, layout: Layout::Pipeline { stages: 2, joined: true }, ..usual },
        ] {
            println!("{job:?}");
            let (scratch, _) = written(&job);
            assert_aligned(&scratch, "");
            assert_eq!(scratch.report()["warnings"], json!([]));
        }
    }
}

#[test]
fn ranks_may_be_missing() {
    let (scratch, truth) = written(&Job { hosts: 3, ranks_per_host: 3, ..Job::default() });
    for rank in [0, 4, 5] {
        std::fs::remove_file(&truth.files[rank]).unwrap();
    }
    assert_aligned(&scratch, "");
}

#[test]
fn hosts_may_be_linked_only_through_another() {
    // The first host's recording ends before the last one's begins.
    let job = Job { hosts: 3, steps: 30, late: Some(Late { host: 2, from_step: 16 }), ..Job::default() };
    let (scratch, truth) = written(&Job { recording: Recording::KernelsOnly, ..job });
    let end = truth.collectives[14 * job.layers][0].recorded.start;
    for file in &truth.files[..2] {
        delete_rows(file, "kernel_dispatch", &format!("start >= {end}"));
    }
    assert_aligned(&scratch, "");
}

#[test]
fn the_report_and_the_summary_give_each_hosts_fit() {
    let job = Job { steps: 60, ..Job::default() };
    let (scratch, truth) = written(&job);
    let first_events = |arguments| -> Vec<u64> {
        let trace = scratch.otf2(arguments);
        let first_of = |ranks: [&str; 2]| {
            let locations = trace
                .locations
                .iter()
                .filter(|location| ranks.iter().any(|rank| location.group.contains(rank)));
            locations.flat_map(|location| location.lane.spans.first()).map(|span| span.start).min().unwrap()
        };
        vec![first_of(["Rank 0", "Rank 1"]), first_of(["Rank 2", "Rank 3"])]
    };
    let recorded = first_events("--align none");
    assert_eq!(shifts(&scratch)[1], json!({"host": "node001", "rank": null, "shift_ns": 0}));
    let aligned = first_events("");
    let shifts = shifts(&scratch);
    for (host, shift) in shifts.iter().enumerate() {
        assert_eq!(shift["shift_ns"], aligned[host] - recorded[host]);
        assert_eq!(shift["matched"], truth.collectives.len());
        // The mean of two ends that are uniform within 180 us, against another such: 52 us.
        assert!((35 * US..70 * US).contains(&shift["residual_ns"].as_u64().unwrap()), "{shift}");
    }
    let rate = |host: usize| truth.drift_ppm[host] + shifts[host]["drift_ppm"].as_f64().unwrap();
    assert!((rate(0) - rate(1)).abs() < 5.0, "{shifts:?} {:?}", truth.drift_ppm);

    let run = scratch.run("-i job").succeeds().says("aligned by collectives");
    for host in &truth.hosts {
        let line = run.stdout.lines().find(|line| line.contains(host)).unwrap();
        assert!(["ppm", " us", "180"].iter().all(|part| line.contains(part)), "{}", run.stdout);
    }
}

#[test]
fn the_shift_is_that_of_the_first_event_even_if_that_is_a_mark_or_was_written_last() {
    const EARLY: i64 = 500_000_000_000;
    let (scratch, truth) = written(&Job { steps: 60, recording: Recording::KernelsOnly, ..Job::default() });
    for (host, name) in truth.hosts.iter().enumerate() {
        let first = truth.collectives[0][2 * host].recorded.start - EARLY;
        let process = Process { host: name.clone(), start: first, ..Process::default() };
        let c = scratch.capture(&format!("job/{name}/loader.db"), &process);
        c.call("hipInit", first + EARLY / 2..first + EARLY);
        c.mark("launched", first + EARLY / 4);
        c.range("main", first + EARLY / 3..first + EARLY);
    }
    for first_event in ["launched", "main"] {
        let times = |arguments| -> Vec<u64> {
            let trace = scratch.otf2(&format!("--categories marker_api {arguments}"));
            trace.spans().filter(|span| span.name == first_event).map(|span| span.start).collect()
        };
        let recorded = times("--align none");
        let aligned = times("");
        for (host, shift) in shifts(&scratch).iter().enumerate() {
            assert_eq!(shift["shift_ns"], aligned[host] - recorded[host]);
        }
        assert!(shifts(&scratch).iter().any(|shift| shift["drift_ppm"].as_f64().unwrap() > 0.0));
        for name in &truth.hosts {
            delete_rows(&scratch.path(&format!("job/{name}/loader.db")), "sample", "1");
        }
    }
}

#[test]
fn order_and_nesting_survive_and_none_gives_the_recorded_times() {
    let (scratch, truth) = written(&Job { steps: 40, ..Job::default() });
    let shape = |trace: &otf2::Trace| -> Vec<_> {
        let spans = |location: &otf2::Location| {
            location.lane.spans.iter().map(|span| (span.name.clone(), span.depth)).collect()
        };
        trace
            .locations
            .iter()
            .map(|location| -> (String, Vec<_>) { (location.name.clone(), spans(location)) })
            .collect()
    };
    let recorded = scratch.otf2("--align none --add gpu-ranges");
    assert_eq!(shape(&scratch.otf2("--add gpu-ranges")), shape(&recorded));
    assert!(shifts(&scratch).iter().any(|shift| shift["drift_ppm"].as_f64().unwrap() > 0.0));

    let times: BTreeSet<_> = recorded.spans().map(|span| (span.start as i64, span.end as i64)).collect();
    assert!(
        truth
            .collectives
            .iter()
            .flatten()
            .all(|member| times.contains(&(member.recorded.start, member.recorded.end)))
    );
}

#[test]
fn every_cut_of_a_job_has_the_same_times() {
    let (scratch, _) = written(&Job { layout: Layout::Hybrid, ..Job::default() });
    let whole: BTreeSet<_> = scratch.otf2("").times().into_iter().collect();
    for cut in [
        "--ranks 3",
        "--hosts node000",
        "--start 60% --end 80%",
        "--range forward#3",
        "--kernels flash --categories kernel_dispatch",
        "--add collectives -j 1",
    ] {
        let times = scratch.otf2(cut).times();
        assert!(!times.is_empty() && times.iter().all(|time| whole.contains(time)), "{cut}");
    }
    let in_perfetto = scratch.perfetto("--ranks 0,2");
    assert!(in_perfetto.spans().all(|span| whole.contains(span.outline().trim_start_matches('>'))));
}

#[test]
fn one_host_keeps_its_recorded_times() {
    let (scratch, _) = written(&Job { hosts: 1, ..Job::default() });
    let recorded = probes(&scratch, "--align none");
    assert_eq!(probes(&scratch, "--align auto"), recorded);
    assert_eq!(scratch.report()["clocks"]["method"], "none");
    assert_eq!(probes(&scratch, "--align collectives"), recorded);
    assert_eq!(scratch.report()["warnings"], json!([]));
}

#[test]
fn rccl_is_another_word_for_it_and_calls_alone_do_not_align() {
    let (scratch, _) = written(&Job { recording: Recording::KernelsOnly, ..Job::default() });
    assert_eq!(probes(&scratch, "--align collectives"), probes(&scratch, "--align rccl"));
    assert_eq!(
        (&scratch.report()["clocks"]["method"], &scratch.report()["warnings"]),
        (&json!("collectives"), &json!([]))
    );

    let (scratch, _) = written(&Job { recording: Recording::CallsOnly, ..Job::default() });
    scratch.run("-i . --align rccl").fails_with("cannot align the clocks");
    assert_refused(&scratch, "no kernel that communicates and no blocking MPI collective");
}

#[test]
fn two_runs_of_one_program_are_never_aligned() {
    for seed in 1..=4 {
        let job = Job { seed, hosts: 1, steps: 20, recording: Recording::KernelsOnly, ..Job::default() };
        let (scratch, _) = written(&job);
        Job { first_host: 1, ..job }.write(&scratch.path("job"));
        assert_refused(&scratch, "do not end together");
    }
}

#[test]
fn too_little_evidence_is_refused() {
    let usual = Job { recording: Recording::KernelsOnly, ..Job::default() };
    let clock_step = Some(ClockStep { host: 1, at_step: 10, by_ns: 5_000_000 });
    for (job, reason) in [
        (Job { layout: Layout::Independent, ..usual.clone() }, "no kernel that communicates"),
        (Job { steps: 1, ..usual.clone() }, "fewer than 8 collectives"),
        (
            Job { layout: Layout::Pipeline { stages: 2, joined: false }, ..usual.clone() },
            "no host can be linked",
        ),
        (Job { steps: 20, clock_step, ..usual }, "as if one of the clocks was set"),
    ] {
        assert_refused(&written(&job).0, reason);
    }
}

#[test]
fn hosts_that_cannot_be_fitted_are_named_and_the_others_are_fitted() {
    let clock_step = Some(ClockStep { host: 2, at_step: 10, by_ns: 5_000_000 });
    let (scratch, _) = written(&Job { hosts: 3, steps: 20, clock_step, ..Job::default() });
    Job { first_host: 3, hosts: 1, layout: Layout::Independent, ..Job::default() }
        .write(&scratch.path("job"));
    // A host that only ran the launcher has nothing to misplace.
    scratch.capture("job/login.db", &Process { host: "login".into(), ..Process::default() });
    for alignment in ["auto", "collectives"] {
        let probes = probes(&scratch, &format!("--align {alignment}"));
        assert!(error(&probes[..4]) <= 100 * US, "{probes:?}");
        assert!(probes.iter().all(|starts| starts[0].abs_diff(probes[0][0]) < 1_100_000 * US), "{probes:?}");
        let report = scratch.report();
        let mut warnings: Vec<_> =
            report["warnings"].as_array().unwrap().iter().map(Value::to_string).collect();
        warnings.sort();
        assert_eq!(warnings.len(), 2, "{warnings:?}");
        assert!(warnings[0].contains("node002 (the offset to another host jumps"), "{warnings:?}");
        assert!(warnings[1].contains("node003 (no collectives"), "{warnings:?}");
        let is_fitted: Vec<_> = shifts(&scratch).iter().map(|shift| shift["residual_ns"].is_u64()).collect();
        assert_eq!(is_fitted, [true, true, false, false, false]);
    }
}

#[test]
fn a_job_from_rocprofiler_systems_gets_its_ranks_from_its_paths() {
    let (scratch, _) = written(&Job { steps: 2, ..Job::mpi() });
    let trace = scratch.otf2(&format!("{RANK_IN_NAME} --ranks 1,3"));
    assert_eq!(trace.processes(), ["Rank 1: python3 (pid 20004)", "Rank 3: python3 (pid 20012)"]);
    scratch.run(r"-i job --rank-from rank(\d+)").fails_with("finds no number in the inputs' paths");
}

#[test]
fn any_regions_name_is_a_marker_and_the_users_regions_are_ranges() {
    for category in ["user", "python", "kokkos"] {
        let scratch = Scratch::new();
        for (rank, host, t) in [(0, "a", 1_000), (1, "b", 5_000)] {
            let c = scratch.capture(&format!("{host}.db"), &Process::rank(rank, host));
            c.region("mpi", "MPI_Comm_split", t + rank..t + 10);
            c.region(category, "solve", t + 20..t + 50);
            c.kernel("inside", t + 60..t + 70).launched_by(c.region(
                "rocm_hip_api",
                "launch",
                t + 30..t + 35,
            ));
            c.kernel("outside", t + 80..t + 90).launched_by(c.region(
                "rocm_hip_api",
                "launch",
                t + 55..t + 58,
            ));
        }
        scratch.otf2("--align marker:MPI_Comm_split");
        assert_eq!(shifts(&scratch)[0]["shift_ns"], 4_001);
        let on_one =
            |arguments: &str| scratch.otf2(&format!("--align marker:solve --ranks 0 {arguments}")).times();
        assert_eq!(on_one("--range solve"), ["solve 5020..5050", "launch 5030..5035", "inside 5060..5070"]);
        assert_eq!(
            on_one("--start-marker solve --end-marker solve"),
            ["solve 5020..5050", "launch 5030..5035"]
        );
        assert_eq!(on_one("--add gpu-ranges --categories gpu_range"), ["solve 5060..5070"]);
        let renamed = on_one("--kernel-names range --categories kernel_dispatch");
        assert_eq!(renamed, ["solve 5060..5070", "outside 5080..5090"]);
    }
}

#[test]
fn a_row_from_another_clock_is_written_wherever_the_fit_would_take_it() {
    // A drift takes an early time below zero, and an offset takes a late one past the largest.
    for (seed, start) in [(1, 1_000), (2, 1_000), (3, 1_000), (4, 1_000), (1, i64::MAX - 2_000)] {
        let (scratch, truth) = written(&Job { seed, ..Job::default() });
        for file in &truth.files {
            edit(file, "kernel_dispatch", |table| {
                format!("UPDATE {table} SET start = {start}, end = {start} + 1000 WHERE rowid = 3")
            });
        }
        if start == 1_000 {
            assert_aligned(&scratch, "-i job");
        }
        for file in &truth.files {
            edit(file, "info_process", |table| format!("UPDATE {table} SET end = start + 60000000000"));
        }
        assert_aligned(&scratch, "-i job");
        scratch.run("-i job -o t.pftrace --summary --report report.json").succeeds();
        let report = scratch.report();
        assert_eq!(report["anomalies"]["outside_lifetime"], truth.files.len());
        assert_eq!(report["rows"]["written"], report["rows"]["read"]);
    }
}
