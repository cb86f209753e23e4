//! What the manual promises to scripts: the flags, the exit codes, and that earlier results are replaced as ours.
//!
//! The files in `released/` are what releases wrote for `fixtures/demo.db`.

use std::path::Path;

use rocpd_fixtures::Process;
use serde_json::Value;

use crate::support::Scratch;

/// Each flag, and each word that it took. `|` separates the alternatives of the last word.
const FLAGS: &[&str] = &[
    "--input job",
    "--output-file name",
    "--output-path folder",
    "--output-format otf2|pftrace|perfetto|OTF2,Pftrace",
    "-f pftrace --compress",
    "--report -|r.json",
    "--list",
    "--rank-env SLURM_PROCID",
    "--align auto|none|start|marker:step|marker:step#1|offsets",
    "--start 150|10%|+50ns|+0.05us",
    "--end 650|90%|+1us",
    "--start-marker step|step#1",
    "--end-marker step|step#1",
    "--end 650 --inclusive true|t|yes|1|False|f|no|n|off|0",
    "--end 650 --clip",
    "--ranks 0|0,1|0-1",
    "--hosts a|a,b",
    "--gpus 1",
    "--categories hip_api,kernel_dispatch",
    "--exclude-categories marker_api",
    "--kernels ^k$",
    "--dispatches 1|1,100-200",
    "--min-duration 5ns|0.1us|0ms|0s|0min|0h",
    "--add memory|counters|arrows|gpu-ranges|args|all|memory,args",
    "--group-by thread|queue|stream",
    "--group-by-queue",
    "--kernel-names full|short|mangled",
    "--kernel-rename",
    "--agent-index-value absolute|relative|type-relative",
    "--gpus-as-threads",
    "--annotate-args",
    "--no-annotate-kfd",
    "-j 1",
    "--jobs 2",
    "--memory-limit 32M|200mb|1.5GiB|1T|40000000",
    "--temp-dir .",
    "--keep-going",
    "-q --quiet",
    "-v --verbose",
    "--generate man|bash|zsh|fish",
    "-h",
    "--help",
    "-V",
    "--version",
    "--automerge-limit 4",
    "--annotate-pmc",
    "--perfetto-backend inprocess|system",
    "--perfetto-buffer-fill-policy discard|ring_buffer",
    "--perfetto-buffer-size 1024",
    "--perfetto-shmem-size-hint 64",
    "--export-backend auto|pandas|native",
];

fn two_hosts() -> Scratch {
    let scratch = Scratch::new();
    for (rank, host) in [(0, "a"), (1, "b")] {
        let capture = scratch.capture(&format!("job/{rank}.db"), &Process::rank(rank, host));
        capture.range("step", 100..500);
        capture.kernel("k", 600..700).launched_by(capture.call("hipLaunchKernel", 200..300));
    }
    scratch.write("offsets", "a 0\nb 5\n");
    scratch
}

/// The demo capture, beside what releases made of it.
fn with_released_results() -> Scratch {
    let scratch = Scratch::new();
    let released = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/cli/released");
    let entries = walkdir::WalkDir::new(&released).into_iter().map(Result::unwrap);
    for file in entries.filter(|entry| entry.file_type().is_file()) {
        let name = file.path().strip_prefix(&released).unwrap().to_str().unwrap();
        scratch.write(name, std::fs::read(file.path()).unwrap());
    }
    scratch.write("fixtures/demo.db", include_bytes!("../../fixtures/demo.db"));
    scratch
}

/// Within a version, fields may be added but none may go.
fn assert_keeps_fields(released: &Value, now: &Value, path: &str) {
    match released {
        Value::Object(fields) => {
            for (name, value) in fields {
                let current = now.get(name).unwrap_or_else(|| panic!("{path}.{name} is gone"));
                assert_keeps_fields(value, current, &format!("{path}.{name}"));
            }
        }
        Value::Array(items) => items.iter().take(1).for_each(|item| assert_keeps_fields(item, &now[0], path)),
        _ => assert_eq!(std::mem::discriminant(now), std::mem::discriminant(released), "{path}"),
    }
}

#[test]
fn every_flag_still_takes_its_words() {
    let scratch = two_hosts();
    for flag in FLAGS {
        let (start, alternatives) = flag.rsplit_once(' ').unwrap_or(("", flag));
        for last in alternatives.split('|') {
            scratch.run(&format!("-i job {start} {last}")).succeeds();
        }
    }
}

#[test]
fn the_exit_codes_keep_their_meanings() {
    let scratch = two_hosts();
    scratch.write("broken.db", "no database");
    scratch.run("-i job").exits(0);
    scratch.run("-i job broken.db").exits(1);
    scratch.run("-i missing.db").exits(1);
    scratch.run("-i job --no-such-flag").exits(2);
    scratch.run("-i job broken.db --keep-going --list").exits(3);
    scratch.run("-i job broken.db --keep-going --report report.json").exits(3);
    let skipped = &scratch.report()["skipped"][0];
    assert!(skipped["file"] == "broken.db" && skipped["reason"].is_string());
}

#[test]
fn the_report_keeps_its_words_for_alignments() {
    let scratch = two_hosts();
    let cases = [("none", "none"), ("start", "start"), ("marker:step", "marker"), ("offsets", "file")];
    for (how, method) in cases {
        scratch.otf2(&format!("-i job --align {how}"));
        assert_eq!(scratch.report()["clocks"]["method"], method);
    }
}

#[test]
fn released_results_are_replaced_and_the_report_keeps_its_fields() {
    let scratch = with_released_results();
    let released_report = scratch.report();
    scratch.run("-i fixtures/demo.db -o t.otf2 -f otf2 pftrace html --report report.json").succeeds();
    assert_keeps_fields(&released_report, &scratch.report(), "report");
}

#[test]
fn a_summary_of_version_1_is_read_as_a_base_and_replaced_as_ours() {
    let scratch = with_released_results();
    let run = scratch.run("-i fixtures/demo.db --compare summary.json --fail-above 1%").succeeds();
    run.says("(+0.0%)").says("summary of version 1");
    scratch.run("-i fixtures/demo.db --summary -o summary.json").succeeds();
}

/// A script may take a column by its position, so new ones come at the end.
#[test]
fn the_released_columns_of_each_table_keep_their_places() {
    let scratch = crate::lockstep::JOB.with(|_, _| crate::lockstep::USUAL);
    for line in include_str!("released/columns.txt").lines() {
        let (table, columns) = line.split_once(' ').unwrap();
        let csv = scratch
            .run(&format!("job --compare job --summary {table} --summary-format csv"))
            .succeeds()
            .stdout;
        assert!(csv.starts_with(columns), "{table}: {csv}");
    }
}
