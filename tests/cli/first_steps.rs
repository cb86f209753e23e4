//! What people type first, and AMD's scripts.

use std::io::Read;

use rocpd_fixtures::Process;
use rocpd_fixtures::job::{Job, Straggler};

use crate::support::{PROGRAM, Run, Scratch, one_capture, perfetto};

fn with_input() -> Scratch {
    let scratch = Scratch::new();
    scratch.tiny("job/run.db", &Process::default());
    scratch
}

/// Calls of half a second, one each second from 1 s on.
fn five_seconds() -> Scratch {
    let (scratch, capture) = one_capture();
    for (second, name) in (1..).zip(["a", "b", "c", "d", "e"]) {
        let start = second * 1_000_000_000;
        capture.call(name, start..start + 500_000_000);
    }
    scratch
}

fn run_as(name: &str, scratch: &Scratch, arguments: &str) -> Run {
    let link = scratch.path(name);
    if !link.exists() {
        std::os::unix::fs::symlink(PROGRAM, &link).unwrap();
    }
    Run::of(scratch.program(link.to_str().unwrap()).args(arguments.split_whitespace()))
}

#[test]
fn inputs_need_no_flag_wherever_they_stand() {
    let scratch = with_input();
    scratch.tiny("other.db", &Process::rank(1, "node1"));
    for arguments in [
        "job/run.db other.db",
        "other.db -i job",
        "-f pftrace job other.db",
        "-f otf2 PERFETTO job other.db",
        "job --output-format otf2,pftrace other.db",
        "--add args job/ -- other.db",
        "--summary job/ other.db",
        "--summary kernels,gpus job other.db",
        "other.db --summary kernels gpus job",
    ] {
        scratch.run(arguments).succeeds().says("processes: 2 on 1 host");
    }
}

#[test]
fn a_mistyped_table_or_format_is_not_taken_for_an_input() {
    let scratch = with_input();
    scratch.run("job --summary kernel").exits(2).says("`kernel` is neither").says("kernels, ranges");
    scratch.run("job -f otf2 json").exits(2).says("otf2, pftrace, html.");
    scratch.run("--summary kernels").exits(2).says("no input was given");
    scratch.run("--summary missing/").fails_with("missing");
}

#[test]
fn seconds_without_a_unit_are_refused_with_the_form_that_works() {
    let scratch = five_seconds();
    for mistake in ["--start 1.5", "--end 1.5", "--start 1.5s"] {
        scratch.run(&format!("run.db {mistake}")).exits(2).says("write +1.5s");
    }
    for mistake in ["--duration 2.0", "--coalesce 100", "--min-duration 1.5", "--start +1"] {
        scratch.run(&format!("run.db {mistake}")).exits(2).says("a duration with its unit");
    }
    assert_eq!(scratch.otf2("--start +1.5s").names(), ["c", "d", "e"]);
    assert_eq!(scratch.otf2("--start 1.5e9").names(), ["b", "c", "d", "e"]);
    assert_eq!(scratch.otf2("--start 3999999999.5").names(), ["d", "e"]);
}

#[test]
fn a_window_that_cuts_nothing_is_warned_of() {
    let scratch = five_seconds();
    scratch.run("run.db --start 900000000").succeeds().says("warning: the window cuts nothing").says("+1.5s");
    assert_eq!(scratch.run("run.db --start +2s").succeeds().stderr, "");
}

#[test]
fn a_duration_ends_the_window() {
    let scratch = five_seconds();
    assert_eq!(scratch.otf2("--start +1s --duration 1.5s").names(), ["b", "c"]);
    assert_eq!(scratch.otf2("--duration 600ms").names(), ["a"]);
    scratch.run("run.db --start +1s --duration 1.5s").says("2000000000 ns to 3500000000 ns (1.5 s)");
}

#[test]
fn the_other_endings_of_perfetto_traces_are_exact_paths() {
    let scratch = with_input();
    let expected = scratch.perfetto("-i job").outline();
    scratch.run("job -o x.perfetto-trace").succeeds();
    assert_eq!(perfetto::read(&scratch.read("x.perfetto-trace")).outline(), expected);

    // The second run replaces the results of the first.
    for _ in 0..2 {
        scratch.run("job -o v1.2.pftrace.gz -f pftrace otf2").succeeds();
    }
    let mut unpacked = Vec::new();
    flate2::read::MultiGzDecoder::new(&scratch.read("v1.2.pftrace.gz")[..])
        .read_to_end(&mut unpacked)
        .unwrap();
    assert_eq!(perfetto::read(&unpacked).outline(), expected);
    assert!(scratch.path("v1.2.otf2").is_file() && !scratch.path("rocpd-output-data").exists());
}

#[test]
fn a_name_that_was_probably_meant_otherwise_gives_the_same_files_and_a_warning() {
    let scratch = with_input();
    for (name, written, advice) in [
        ("x.json", "x.json_results.otf2", "-o NAME.pftrace"),
        ("x.csv", "x.csv_results.otf2", "rocpd2csv"),
        ("x.OTF2", "x.OTF2_results.otf2", "end the name in .otf2"),
        ("mydir/", "mydir/_results.otf2", "pass -d mydir/"),
    ] {
        let written = format!("rocpd-output-data/{written}");
        let warning = format!("warning: -o {name} is only the start of the name, so the result is {written}");
        scratch.run(&format!("job -o {name}")).succeeds().says(&warning).says(advice);
        assert!(scratch.path(&written).is_file());
    }
    for name in ["v1.2", "node7.cluster", "mydir/x"] {
        assert_eq!(scratch.run(&format!("job -o {name}")).succeeds().stderr, "");
    }
}

#[test]
fn the_short_help_fits_a_screen_and_begins_with_examples() {
    let scratch = Scratch::new();
    let short = scratch.run("-h").succeeds().stdout;
    assert!(short.lines().count() <= 45 && short.lines().all(|line| line.len() <= 80), "{short}");
    let long = scratch.run("--help").succeeds().stdout;
    assert_eq!([short.lines().nth(2), long.lines().nth(2)], [Some("Examples:"); 2]);
    for flag in regex::Regex::new(" --?[a-z][a-z-]*").unwrap().find_iter(&short) {
        let defined = regex::Regex::new(&format!("(?m)^ {{1,5}}(-\\w,)?{}[ ,\n]", flag.as_str())).unwrap();
        assert!(defined.is_match(&long), "there is no flag{}", flag.as_str());
    }
}

#[test]
fn a_derived_category_offers_the_flag_that_adds_it() {
    let (scratch, capture) = one_capture();
    capture.range("step", 100..400);
    capture.kernel("k", 500..600).launched_by(capture.call("hipLaunchKernel", 200..300));
    scratch.run("run.db --categories gpu_range").fails_with("--add gpu-ranges");
    assert_eq!(scratch.otf2("--categories gpu_range --add gpu-ranges").times(), ["step 500..600"]);
}

#[test]
fn the_last_line_says_how_to_open_the_result() {
    let scratch = with_input();
    for (name, viewer) in [("t.otf2", "vite"), ("t.pftrace", "ui.perfetto.dev"), ("t.html", "browser")] {
        let printed = scratch.run(&format!("job -o {name}")).succeeds().stdout;
        let last = printed.lines().last().unwrap();
        assert!(last.contains(name) && last.to_lowercase().contains(viewer), "{printed}");
    }
}

#[test]
fn the_page_comes_alone_or_beside_the_traces() {
    let scratch = with_input();
    scratch.run("job -f html").succeeds().says("Wrote rocpd-output-data/out_results.html");
    scratch.run("job -o t.html -f html pftrace").succeeds().says("Wrote t.html").says("Wrote t.pftrace");
    scratch.run("job --summary -o s.html").succeeds().says("Wrote s.html");
    assert!(!scratch.path("rocpd-output-data/out_results.otf2").exists() && !scratch.path("s.otf2").exists());
}

#[test]
fn a_summary_alone_writes_no_trace_and_has_standard_output_to_itself() {
    let scratch = with_input();
    let before = scratch.snapshot();
    let run = scratch.run("job --summary --summary-format json").succeeds();
    let summary: serde_json::Value = serde_json::from_str(&run.stdout).unwrap();
    assert_eq!(summary["kernels"][0]["name"], "k");

    assert!(scratch.snapshot() == before);
}

#[test]
fn flags_that_contradict_each_other_are_wrong_usage() {
    let scratch = with_input();
    for (arguments, message) in [
        ("--max-size 1M --coalesce 1us", "cannot be used with"),
        ("--end 5 --duration 1s", "cannot be used with"),
        ("--rank-env A --rank-from 1", "cannot be used with"),
        ("--summary --list", "cannot be used with"),
        ("--top 3", "--summary"),
        ("--summary --summary-format csv", "CSV holds one table"),
        ("--summary --report -", "only one result"),
        ("-d stdout -f pftrace html", "only one result"),
        ("-o t.html --report t.html", "part of another output"),
        ("--max-size 0", "expected a size"),
        ("--align colectives", "expected auto, collectives"),
    ] {
        scratch.run(&format!("job {arguments}")).exits(2).says(message);
    }
}

#[test]
fn flags_without_effect_are_warned_of() {
    let scratch = with_input();
    for (others, flag) in [
        ("", "--compress"),
        ("amd", "--annotations"),
        ("1M -f html", "--max-size"),
        ("3 --summary --summary-format json", "--top"),
        ("folder -o t.otf2", "-d"),
    ] {
        scratch
            .run(&format!("job {flag} {others}"))
            .succeeds()
            .says(&format!("warning: {flag} has no effect"));
    }
}

#[test]
fn under_the_name_rocpd2pftrace_it_writes_perfetto_with_amds_annotations() {
    let scratch = with_input();
    let has_amds = |name: &str| {
        let trace = perfetto::read(&scratch.read(name));
        trace.spans().next().unwrap().attributes.contains_key("delta_ns")
    };
    run_as("rocpd2pftrace", &scratch, "-i job").succeeds();
    assert!(has_amds("rocpd-output-data/out_results.pftrace"));
    assert!(!scratch.path("rocpd-output-data/out_results.otf2").exists());
    run_as("rocpd2pftrace", &scratch, "-i job -o own.pftrace --annotations own").succeeds();
    run_as("rocpdconv", &scratch, "-i job -o default.pftrace").succeeds();
    run_as("rocpdconv", &scratch, "-i job -o amd.pftrace --annotations amd").succeeds();
    assert_eq!(["own.pftrace", "default.pftrace", "amd.pftrace"].map(has_amds), [false, false, true]);
    run_as("rocpdconv", &scratch, "-i job").succeeds().says("out_results.otf2");
}

#[test]
fn a_suggested_command_keeps_the_name_that_rocm_cannot_shadow() {
    let scratch = Scratch::new();
    let straggler = Straggler { rank: 1, from_step: 4, factor: 1.5 };
    Job { straggler: Some(straggler), ..Job::default() }.write(&scratch.path("job"));
    run_as("rocpdconv", &scratch, "job --summary findings").succeeds().says("/rocpdconv -i job");
}

#[test]
fn the_words_of_rocpd_convert_are_understood() {
    let scratch = with_input();
    scratch.run("convert -i job/run.db -f pftrace otf2 -d .").succeeds().says("out_results.pftrace");
    for formats in ["csv", "pftrace CSV"] {
        scratch.run(&format!("convert -i job -f {formats}")).exits(2).says("rocpd2csv");
    }
    scratch.run("job --summary kernels --summary-format csv").succeeds().says("total_ns");
}
