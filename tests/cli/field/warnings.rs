//! What is missing, doubtful or secret does not pass in silence.

use std::fs::{self, File};
use std::io::Write;
use std::process::Stdio;

use rocpd_fixtures::rusqlite::Connection;
use rocpd_fixtures::{CPU, Capture, GPU0, Process};
use serde_json::json;

use crate::support::{Run, Scratch, one_capture};

const SECOND: i64 = 1_000_000_000;
const BOOT: i64 = 400_000 * SECOND;

/// Those of the last conversion.
fn warnings(scratch: &Scratch) -> Vec<String> {
    serde_json::from_value(scratch.report()["warnings"].clone()).unwrap()
}

#[track_caller]
fn assert_warns(scratch: &Scratch, words: &[&str]) {
    let warnings = warnings(scratch);
    assert!(warnings.iter().any(|text| words.iter().all(|word| text.contains(word))), "{warnings:#?}");
}

/// Three rows of each timed table.
fn fill_every_table(c: &Capture) {
    let power = c.counter("device_power", "W", GPU0);
    for t in [100, 200, 300] {
        let call = c.call("hipLaunchKernel", t..t + 5).argument("stream", "0");
        c.kernel("k", t + 10..t + 20).launched_by(call);
        c.copy(CPU, GPU0, 8, t + 30..t + 40);
        c.allocate(GPU0, t, 8, t + 50..t + 55);
        c.timed("graph_launch", "HIP_GRAPH", t + 60..t + 65, &[]);
        c.timed("hip_event", "HIP_EVENT", t + 70..t + 75, &[("name_id", &c.string("HIP_EVENT_RECORD"))]);
        if t == 100 {
            c.event("amd_smi").value(power, 300.0).sample("device_power", t);
        } else {
            c.mark("tick", t + 80);
        }
    }
}

#[test]
fn a_writer_that_was_killed_before_any_one_table_is_found_out() {
    let tables = ["region", "kernel_dispatch", "memory_copy", "memory_allocate", "graph_launch", "hip_event"];
    for (table, count) in tables.map(|table| (table, 3)).into_iter().chain([("sample", 2)]) {
        let (scratch, c) = one_capture();
        fill_every_table(&c);
        scratch.otf2("--add all");
        assert_eq!((warnings(&scratch), &scratch.report()["anomalies"]), (vec![], &json!({})));

        c.sql(&format!("DELETE FROM {{{table}}}"));
        for selection in ["", "--start 200", "--exclude-categories hip_event"] {
            scratch.otf2(selection);
            assert_warns(&scratch, &[&format!("{count} event_without_row"), "run.db", "rows are missing"]);
        }
    }
}

#[test]
fn lost_events_values_and_arguments_are_found_out_too() {
    for (table, anomaly) in
        [("event", "dangling_id"), ("arg", "missing_detail"), ("pmc_event", "missing_detail")]
    {
        let (scratch, c) = one_capture();
        let waves = c.counter("SQ_WAVES", "", GPU0);
        c.kernel("k", 10..20).value(waves, 1.0).value(waves, 2.0).value(waves, 3.0);
        c.call("hipMemset", 30..40).argument("dst", "0x10").argument("value", "0").argument("size", "8");
        c.sql(&format!("DELETE FROM {{{table}}} WHERE id = 2"));
        scratch.otf2("--add args");
        assert_warns(&scratch, &[&format!("1 {anomaly}"), "run.db"]);
    }
}

#[test]
fn a_page_that_counts_too_few_cells_is_found_out() {
    let scratch = Scratch::new();
    scratch.workload("job", 3_000, 1);
    let name = "job/node000/40000_results.db";
    let database = Connection::open(scratch.path(name)).unwrap();
    let sql =
        "SELECT rootpage FROM sqlite_master WHERE type = 'table' AND name GLOB 'rocpd_kernel_dispatch*'";
    let root: u32 = database.query_row(sql, [], |row| row.get(0)).unwrap();
    let mut bytes = scratch.read(name);
    bytes[(root as usize - 1) * 4096 + 4] /= 2;
    scratch.write(name, bytes);
    scratch.run("-i job").fails_with(&format!("{name}: a page of the database is damaged"));
}

#[test]
fn the_report_counts_what_the_tables_hold() {
    let scratch = Scratch::new();
    scratch.workload("job", 12_000, 2);
    fill_every_table(&scratch.capture("job/more.db", &Process::rank(2, "node000")));
    let tables: [(&[&str], &[&str]); 6] = [
        (&["kernel_dispatch"], &["kernel"]),
        (&["memory_copy"], &["copy"]),
        (&["memory_allocate"], &["allocation"]),
        (&["graph_launch"], &["graph_launch"]),
        (&["hip_event"], &["hip_event"]),
        (&["region", "sample"], &["call", "range", "mark", "kfd_event", "sample"]),
    ];
    for arguments in
        ["", "--add all -j 3", "--start 50% --categories kernel_dispatch", "--kernels k --gpus 1"]
    {
        let trace = scratch.otf2(arguments);
        let report = scratch.report();
        assert_eq!(report["processes"].as_array().unwrap().len(), 3);
        for process in report["processes"].as_array().unwrap() {
            let database = Connection::open(scratch.path(process["file"].as_str().unwrap())).unwrap();
            let count = |table: &&str| -> i64 {
                database
                    .query_row(&format!("SELECT COUNT(*) FROM rocpd_{table}"), [], |row| row.get(0))
                    .unwrap()
            };
            let read = |kind: &&str| process["rows_by_kind"][kind]["read"].as_i64().unwrap_or(0);
            for (tables, kinds) in tables {
                assert_eq!(
                    kinds.iter().map(read).sum::<i64>(),
                    tables.iter().map(count).sum::<i64>(),
                    "{tables:?}"
                );
            }
        }
        let rows =
            trace.spans().filter(|span| !span.attributes["category"].starts_with("\"gpu_")).count() as u64;
        let samples = report["rows_by_kind"]["sample"]["written"].as_u64().unwrap();
        assert_eq!(report["rows"]["written"], rows + samples);
    }
}

#[test]
fn an_unfinished_database_is_named_and_no_process_is_invented_for_it() {
    let (scratch, c) = one_capture();
    c.kernel("k", 10..20);
    let loader = scratch.capture("loader.db", &Process { pid: 8, ..Process::default() });
    loader.sql("DELETE FROM {info_process}; DELETE FROM {info_thread}; DELETE FROM {info_agent}");
    assert_eq!(scratch.otf2("").processes(), ["app (pid 7)"]);
    assert_warns(&scratch, &["loader.db", "unfinished"]);

    c.sql("DELETE FROM {metadata}");
    assert_eq!(scratch.otf2("-i run.db").names(), ["k"]);
    assert_warns(&scratch, &["run.db", "unfinished", "rows may be missing"]);
}

#[test]
fn a_journal_that_was_never_synced_leaves_the_database_whole() {
    let scratch = Scratch::new();
    let c = scratch.capture("live", &Process::default());
    c.kernel("saved", 10..20);
    c.sql("PRAGMA journal_mode = DELETE; PRAGMA synchronous = FULL; BEGIN");
    c.kernel("pending", 30..40);
    scratch.write("run.db", scratch.read("live"));
    scratch.write("run.db-journal", scratch.read("live-journal"));
    assert_eq!(scratch.otf2("-i run.db").names(), ["saved"]);
    assert_warns(&scratch, &["run.db", "unfinished"]);
}

#[test]
fn rows_far_outside_their_processs_lifetime_are_written_and_warned_of() {
    let scratch = Scratch::new();
    let c = scratch.capture("run.db", &Process { start: BOOT, ..Process::default() });
    c.sql(&format!("UPDATE {{info_process}} SET end = {}", BOOT + 10 * SECOND));
    c.call("hipInit", BOOT - SECOND / 100..BOOT + SECOND);
    c.kernel("flushed late", BOOT + 11 * SECOND..BOOT + 12 * SECOND);
    scratch.otf2("");
    assert_eq!(warnings(&scratch), [""; 0]);

    c.kernel("next week", BOOT + 600_000 * SECOND..BOOT + 600_001 * SECOND);
    c.mark("at boot", 5_000);
    assert_eq!(scratch.otf2("").spans().count(), 4);
    assert_warns(&scratch, &["2 outside_lifetime", "run.db"]);
}

#[test]
fn a_host_and_a_gpu_on_two_clocks_are_warned_of_where_no_lifetime_was_recorded() {
    let scratch = Scratch::new();
    let c = scratch.capture("run.db", &Process { start: 0, ..Process::default() });
    c.region("python", "main", BOOT..BOOT + SECOND);
    c.kernel("k", BOOT + 7_200 * SECOND..BOOT + 7_201 * SECOND);
    scratch.otf2("");
    assert_warns(&scratch, &["run.db", "120 min apart", "different clocks"]);
}

#[test]
fn a_start_that_was_cut_to_32_bits_is_neither_used_nor_an_alarm() {
    let scratch = Scratch::new();
    for (rank, host, boot) in [(0, "a", BOOT), (1, "b", 9_000 * SECOND)] {
        let start = boot % (1 << 32);
        let c = scratch.capture(&format!("{host}.db"), &Process { start, ..Process::rank(rank, host) });
        c.sql(&format!("UPDATE {{info_process}} SET end = {}", start + 900));
        c.region("rocm_hip_api", "hipInit", boot + 100..boot + 200);
    }
    assert_eq!(
        scratch.otf2("--align start").times(),
        vec![format!("hipInit {:?}", BOOT + 100..BOOT + 200); 2]
    );
    assert_eq!(warnings(&scratch), [""; 0]);
}

/// The offsets are read after the inputs were opened and before their rows are. A pipe holds the program there.
fn convert_during(scratch: &Scratch, change: impl FnOnce()) -> Run {
    Run::of(scratch.program("mkfifo").arg("offsets")).succeeds();
    let mut command = scratch.command("-i run.db -o t.otf2 --report report.json --align offsets");
    let child = command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    let pipe = scratch.path("offsets");
    // Opening it waits for the program, which might have failed.
    let (sender, opened) = std::sync::mpsc::channel();
    std::thread::spawn(move || sender.send(File::create(pipe).unwrap()));
    let mut pipe = opened.recv_timeout(std::time::Duration::from_secs(120)).unwrap();
    change();
    pipe.write_all(b"node1 0").unwrap();
    drop(pipe);
    child.wait_with_output().unwrap().into()
}

#[test]
fn an_input_that_grows_while_it_is_read_is_warned_of() {
    let (scratch, c) = one_capture();
    c.kernel("k", 10..20);
    convert_during(&scratch, || _ = c.kernel(&"long name ".repeat(900), 30..40)).succeeds();
    assert_warns(&scratch, &["run.db", "changed while it was read"]);
}

#[test]
fn an_input_that_is_rewritten_while_it_is_read_is_not_called_damaged() {
    for is_cut in [true, false] {
        let (scratch, c) = one_capture();
        // More than the few pages that SQLite keeps from opening it.
        c.sql("BEGIN");
        (1..3_000).for_each(|n| _ = c.kernel("k", 10 * n..10 * n + 5));
        c.sql("COMMIT");
        let mut bytes = scratch.read("run.db");
        let half = bytes.len() / 2;
        if is_cut {
            bytes.truncate(half)
        } else {
            bytes[half / 2..].fill(0xff)
        }
        let run = convert_during(&scratch, || fs::write(scratch.path("run.db"), bytes).unwrap());
        let run = run.fails_with("run.db").says("changed while it was read");
        assert!(!run.stderr.contains("damaged") && !run.stderr.contains("--salvage"), "{run:#?}");
    }
}

/// Converts to every format, and returns all that was written and printed.
fn all_outputs(command: &str, flags: &str) -> String {
    let inputs = Scratch::new();
    inputs.tiny("run.db", &Process { command: command.into(), ..Process::default() });
    let scratch = Scratch::new();
    let mut text = String::new();
    for output in
        ["-o t -f otf2 pftrace html --report r.json -v", "--list", "--summary --summary-format json"]
    {
        let run = scratch.run(&format!("-i {} {output} {flags}", inputs.path("run.db").display())).succeeds();
        text += &(run.stdout + &run.stderr);
    }
    text.extend(scratch.snapshot().values().flatten().map(|bytes| String::from_utf8_lossy(bytes)));
    text
}

const COMMAND: &str = "/opt/bin/infer --auth swordfish -p swordfish swordfish --model llama";

#[test]
fn only_the_programs_name_is_written_unless_the_command_is_asked_for() {
    for flags in ["", "--command --no-command"] {
        let text = all_outputs(COMMAND, flags);
        assert!(text.contains("infer (pid 7)"));
        assert!(["swordfish", "llama", "/opt/bin"].iter().all(|word| !text.contains(word)));
    }
    assert!(!all_outputs("DB_PASSWORD=a/swordfish ./app", "").contains("swordfish"));
    assert!(all_outputs(COMMAND, "--command").contains(COMMAND));
}
