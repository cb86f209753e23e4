//! Output names, AMD's flags, what is printed, and wrong usage.

use std::io::Read;
use std::process::Stdio;

use rocpd_fixtures::Process;
use rustix::pty::{OpenptFlags, ioctl_tiocgptpeer, openpt, unlockpt};
use serde_json::json;

use crate::support::{Run, Scratch, perfetto};

fn with_input() -> Scratch {
    let scratch = Scratch::new();
    scratch.tiny("run.db", &Process::default());
    scratch
}

#[test]
fn outputs_are_named_as_amd_names_them_unless_the_path_is_exact() {
    for (arguments, expected) in [
        ("", &["rocpd-output-data/out_results.otf2"][..]),
        ("-o traces", &["rocpd-output-data/traces_results.otf2"]),
        ("-o v1.2 -d a/b -f PERFETTO", &["a/b/v1.2_results.pftrace"]),
        ("-d . -f Otf2 pftrace", &["out_results.otf2", "out_results.pftrace"]),
        ("-o x/v1.2.otf2", &["x/v1.2.otf2"]),
        ("-o t.pftrace", &["t.pftrace"]),
        ("-o t.pftrace -f otf2,pftrace", &["t.otf2", "t.pftrace"]),
    ] {
        let scratch = with_input();
        scratch.run(&format!("-i run.db {arguments}")).succeeds();
        let traces = scratch.snapshot().into_keys().filter(|path| {
            path.extension().is_some_and(|extension| extension == "otf2" || extension == "pftrace")
        });
        assert_eq!(
            traces.collect::<Vec<_>>(),
            expected.iter().map(|name| scratch.path(name)).collect::<Vec<_>>()
        );
    }
}

#[test]
fn the_environment_gives_defaults_and_fills_placeholders() {
    let scratch = with_input();
    let variables = [
        ("ROCPD_OUTPUT_NAME", "name"),
        ("ROCPD_OUTPUT_PATH", "path"),
        ("SLURM_JOB_ID", "42"),
        ("TAG", "/a b/c"),
        ("LOOP", "%q{LOOP}x"),
    ];
    let run = |arguments: &str| Run::of(scratch.command(&format!("-i run.db {arguments}")).envs(variables));
    run("").succeeds().says("Wrote path/name_results.otf2");
    run("-d %job%/{size} -o %r-%j-%env{TAG}%-$ENV{UNSET}-%arg99%-%tag%")
        .succeeds()
        .says("Wrote 42/1/0-42-a_b_c--rocpd2otf2_results.otf2");
    run("-o %hostname%")
        .succeeds()
        .says(&format!("path/{}_results", rustix::system::uname().nodename().to_str().unwrap()));
    run("-o 100%_{x}").succeeds().says("path/100%_{x}_results");
    run("-o %q{LOOP}").exits(2).says("refer to themselves");
}

#[test]
fn the_flags_of_amds_perfetto_converter_are_accepted() {
    let scratch = with_input();
    let flags = "-i run.db -f pftrace --perfetto-backend inprocess --perfetto-buffer-fill-policy ring_buffer --perfetto-buffer-size 1024 \
        --perfetto-shmem-size-hint 64 --group-by-queue --annotate-args --annotate-pmc --no-annotate-kfd --export-backend auto -d stdout";
    let output = scratch.command(flags).output().unwrap();
    assert_eq!(perfetto::read(&output.stdout).outline(), ["Compute on GPU Agent-1, Queue 1: k 101..201"]);
    Run::from(output).succeeds().says("1 kernel");
}

#[test]
fn wrong_usage_exits_with_2() {
    let scratch = with_input();
    scratch.run("").exits(2).says("--input");
    for arguments in [
        "--kernel-ren",
        "-f csv",
        "-j 0",
        "--start soon",
        "--start 1 --start-marker a",
        "--inclusive maybe",
        "--ranks 7-4",
        "--rank-from (",
        "--min-duration 5parsec",
        "--memory-limit lots",
        "--memory-limit 1M",
        "--add nothing",
        "-o t.pftrace -f otf2",
        "-d stdout",
        "-o t.otf2 --report t/report.json",
    ] {
        scratch.run(&format!("-i run.db {arguments}")).exits(2).says("error: ");
    }
    #[cfg(not(feature = "mpi"))]
    scratch.run("-i run.db --mpi").exits(2).says("--features mpi");
}

#[test]
fn the_version_and_the_help_tell_the_truth() {
    let scratch = Scratch::new();
    scratch
        .run("--version")
        .succeeds()
        .says("(commit ")
        .says("not the Python script")
        .says(&format!("OTF2 {}", otf2_sys::VERSION));
    scratch.run("--help").succeeds().says("true keeps only spans wholly inside");
    scratch.run("--generate man").succeeds().says(".TH rocpd2otf2");
    scratch.run("--generate bash").succeeds().says("--kernel-names");
}

#[test]
fn the_command_reference_has_every_flag() {
    let help = Scratch::new().run("--help").stdout;
    let reference = include_str!("../../docs/command.md");
    for flag in regex::Regex::new("--[a-z][a-z-]+").unwrap().find_iter(&help) {
        assert!(reference.contains(flag.as_str()), "docs/command.md lacks {}", flag.as_str());
    }
}

#[test]
fn a_log_gets_plain_lines_and_quiet_gets_none() {
    let scratch = with_input();
    let quiet = scratch.run("-i run.db -q").succeeds();
    assert_eq!(quiet.stdout + &quiet.stderr, "");
    let verbose = scratch
        .run("-i run.db -v -j 1")
        .succeeds()
        .says("threads: 1")
        .says("Opening: 100%")
        .says("1 of 1 rows written");
    assert!(!verbose.stderr.contains(['\r', '\x1b']));
}

#[test]
fn a_terminal_gets_a_progress_bar() {
    let scratch = with_input();
    let flags = OpenptFlags::RDWR | OpenptFlags::NOCTTY | OpenptFlags::CLOEXEC;
    let screen = openpt(flags).unwrap();
    unlockpt(&screen).unwrap();
    let terminal = Stdio::from(ioctl_tiocgptpeer(&screen, flags).unwrap());
    Run::of(scratch.command("-i run.db").env("TERM", "xterm").stderr(terminal)).succeeds();
    let mut shown = Vec::new();
    // Reading ends in an error once the other side is closed.
    _ = std::fs::File::from(screen).read_to_end(&mut shown);
    assert!(String::from_utf8_lossy(&shown).contains("██"), "{}", String::from_utf8_lossy(&shown));
}

#[test]
fn the_report_has_the_fields_of_version_1() {
    let scratch = with_input();
    scratch.otf2("-i run.db");
    let mut report = scratch.report();
    assert!(report["seconds"].take().is_f64() && report["outputs"][0]["bytes"].take().as_u64() > Some(0));
    let rows = json!({"read": 1, "written": 1, "filtered": 0, "left_out": 0});
    let expected = json!({
        "report_version": 1, "tool_version": env!("CARGO_PKG_VERSION"), "seconds": null,
        "outputs": [{"format": "otf2", "path": "t.otf2", "bytes": null, "locations": 2}],
        "rank_variable": null, "window_start_ns": null, "window_end_ns": null,
        "clocks": {"method": "none", "description": "none", "shifts": [{"host": "node1", "rank": null, "shift_ns": 0}]},
        "rows": rows, "rows_by_kind": {"kernel": rows}, "anomalies": {}, "other_events": {},
        "processes": [{
            "file": "run.db", "host": "node1", "pid": 7, "rank": null, "clock_shift_ns": 0, "run": 1,
            "rows": rows, "rows_by_kind": {"kernel": rows}, "anomalies": {}, "other_events": {},
        }],
        "skipped": [], "salvaged": [], "coalesced": null, "comparison": null, "messages": null, "collectives": null, "warnings": [], "notes": [],
    });
    assert_eq!(report, expected);
}
