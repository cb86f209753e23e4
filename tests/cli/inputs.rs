//! The ways to name the databases of a job.

use std::os::unix::fs::symlink;

use rocpd_fixtures::rusqlite::Connection;
use rocpd_fixtures::{GPU0, GPU1, Process};

use crate::support::{Run, Scratch};

/// Four ranks, laid out as different centres leave them.
fn job() -> Scratch {
    let scratch = Scratch::new();
    for (rank, path) in (0..).zip([
        "job/a/100_results.db",
        "job/a/101_results.db",
        "job/rank2/out.db",
        "job/workloads/w/a/pmc_1/out.db",
    ]) {
        scratch.tiny(path, &Process::rank(rank, "a"));
    }
    scratch.write("job/slurm.log", "not a database");
    scratch
}

fn ranks(scratch: &Scratch, inputs: &str) -> Vec<u64> {
    scratch.otf2(&format!("-i {inputs}"));
    scratch.report()["processes"]
        .as_array()
        .unwrap()
        .iter()
        .map(|process| process["rank"].as_u64().unwrap())
        .collect()
}

fn index(files: &str) -> String {
    format!(
        "rocprofiler-sdk:\n  rocpd:\n    rocpd_package_version: '1.0'\n    path: ignored\n    files: {files}\n"
    )
}

#[test]
fn files_globs_and_folders_can_be_mixed() {
    let scratch = job();
    symlink("..", scratch.path("job/a/loop")).unwrap();
    assert_eq!(ranks(&scratch, "job"), [0, 1, 2, 3]);
    assert_eq!(ranks(&scratch, "job/a/10?_*.db job/rank2/out.db"), [0, 1, 2]);
    assert_eq!(ranks(&scratch, "job/[rw]* -i job/a/101_results.db --automerge-limit 8"), [1, 2, 3]);
}

#[test]
fn a_process_given_twice_counts_once_but_another_run_with_its_ids_does_not() {
    let scratch = job();
    scratch.write("copy.db", scratch.read("job/rank2/out.db"));
    scratch.tiny("merged.db", &Process::rank(0, "a"));
    scratch.tiny("merged.db", &Process::rank(1, "a"));
    assert_eq!(ranks(&scratch, "job job/a copy.db merged.db ./copy.db"), [0, 1, 2, 3]);

    scratch.capture("again.db", &Process::rank(2, "a")).kernel("k", 500..600);
    assert_eq!(ranks(&scratch, "job again.db"), [0, 1, 2, 2, 3]);
    scratch.run("-i job again.db").succeeds().says("is no copy of it; both are kept");
}

#[test]
fn a_package_gives_what_its_index_lists_or_else_its_databases() {
    let scratch = job();
    scratch.tiny("p[1].rpdb/8.db", &Process::rank(8, "a"));
    scratch.tiny("p[1].rpdb/unlisted.db", &Process::rank(9, "a"));
    assert_eq!(ranks(&scratch, "p[1].rpdb"), [8, 9]);
    scratch.write("p[1].rpdb/index.yaml", index("['8*.db', ../job/rank2/out.db]"));
    assert_eq!(ranks(&scratch, "p[1].rpdb"), [2, 8]);
    assert_eq!(ranks(&scratch, "p[1].rpdb/"), [2, 8]);
    assert_eq!(ranks(&scratch, "."), [0, 1, 2, 3, 8]);
}

#[test]
fn an_index_is_read_however_it_was_saved() {
    let scratch = job();
    let text = index(&format!(
        "\n      - a/100_results.db # first\n      - {}",
        scratch.path("job/rank2/out.db").display()
    ));
    let windows = format!("\u{feff}{}", text.replace('\n', "\r\n"));
    let utf16: Vec<u8> = windows.encode_utf16().flat_map(u16::to_le_bytes).collect();
    for bytes in [text.as_bytes(), windows.as_bytes(), &utf16] {
        scratch.write("job/index.yaml", bytes);
        assert_eq!(ranks(&scratch, "job/index.yaml"), [0, 2]);
    }
    scratch.write("job/one.yml", index("a/*.db"));
    assert_eq!(ranks(&scratch, "job/one.yml"), [0, 1]);
}

#[test]
fn a_faulty_index_is_named_with_its_fault() {
    let scratch = job();
    for (content, message) in [
        ("files: [", "index.yaml: not valid YAML"),
        ("\n", "index.yaml: the index is empty"),
        ("other: 1", "index.yaml: not a rocPD index"),
        (&index("[]"), "index.yaml: the index lists no files"),
        (&index("[{a: b}]"), "which is not a path"),
        (&index("[job/rank2/out.db, gone.db]"), "gone.db: no such file"),
        (&"#".repeat((16 << 20) + 1), "index.yaml: the file is larger than the limit of 16 MiB"),
    ] {
        scratch.write("index.yaml", content);
        scratch.run("-i index.yaml").fails_with(message);
    }
}

#[test]
fn other_sqlite_files_in_a_folder_are_passed_over_with_a_note() {
    let scratch = job();
    Connection::open(scratch.path("job/mlflow.db")).unwrap().execute_batch("CREATE TABLE runs (id)").unwrap();
    scratch.run("-i job").succeeds().says("note: job/mlflow.db: passed over").says("processes: 4");
    scratch.run("-i job job/mlflow.db").fails_with("mlflow.db: an SQLite database of unknown schema");
}

#[test]
fn schema_4_is_read_through_its_public_views() {
    let scratch = Scratch::new();
    let c = scratch.capture("run.db", &Process::rank(3, "a"));
    c.kernel("k", 30..40).launched_by(c.call("launch", 10..20)).set("group_segment_size", 512);
    c.copy(GPU0, GPU1, 8, 50..60);
    c.allocate(GPU1, 16, 8, 70..75);
    let of_schema_3 = scratch.otf2("");

    // The views are frozen with schema 4's names, and the base tables lose their times to a table of their own.
    c.sql(
        "CREATE TABLE k AS SELECT *, 512 AS lds_block_size FROM kernels;
         CREATE TABLE m AS SELECT *, 4 AS src_agent_absolute_index FROM memory_copies;
         CREATE TABLE a AS SELECT * FROM memory_allocations; CREATE TABLE r AS SELECT * FROM regions;
         DROP VIEW kernels; DROP VIEW memory_copies; DROP VIEW memory_allocations; DROP VIEW regions;
         ALTER TABLE k RENAME agent_abs_index TO agent_absolute_index;
         ALTER TABLE m RENAME dst_agent_abs_index TO dst_agent_absolute_index;
         ALTER TABLE a RENAME agent_abs_index TO agent_absolute_index;
         CREATE VIEW kernels AS SELECT * FROM k; CREATE VIEW memory_copies AS SELECT * FROM m;
         CREATE VIEW memory_allocations AS SELECT * FROM a; CREATE VIEW regions AS SELECT * FROM r;
         ALTER TABLE {region} RENAME start TO start_id; ALTER TABLE {kernel_dispatch} RENAME start TO start_id;
         CREATE TABLE rocpd_info_category{suffix} (id, name);
         CREATE TABLE rocpd_timestamp{suffix} AS SELECT 1 AS id, 10 AS value, 1 AS phase",
    );
    let trace = scratch.otf2("");
    assert_eq!((trace.outline(), trace.processes()), (of_schema_3.outline(), of_schema_3.processes()));
    assert_eq!(trace.span("k").attributes["lds_bytes"], "512");
    let copy = "MEMORY_COPY_DEVICE_TO_DEVICE";
    assert_eq!(trace.span(copy).attributes["src_agent"], of_schema_3.span(copy).attributes["src_agent"]);
    assert_eq!(scratch.report()["anomalies"], serde_json::json!({}));
}

#[test]
fn placeholders_in_an_input_are_expanded() {
    let scratch = job();
    Run::of(scratch.command("-i job/rank%rank%").env("SLURM_PROCID", "2")).succeeds().says("rank 2 from");
}

#[test]
fn two_thousand_databases_convert_with_256_file_descriptors() {
    let scratch = Scratch::new();
    scratch.tiny("0.db", &Process::rank(0, "a"));
    let template = scratch.read("0.db");
    for pid in 1..2_000 {
        scratch.write(&format!("{pid}.db"), &template);
        let change = format!(
            "PRAGMA synchronous = OFF; PRAGMA journal_mode = OFF; UPDATE {} SET pid = 1000 + {pid}",
            process_table(&template)
        );
        Connection::open(scratch.path(&format!("{pid}.db"))).unwrap().execute_batch(&change).unwrap();
    }
    let run = scratch.run_after("ulimit -n 256", "-i . -j 128 -f otf2 pftrace").succeeds();
    run.says("processes: 2,000").says("2,000 kernels").says("has 4,000 locations").says("--ranks");
}

fn process_table(database: &[u8]) -> String {
    let name = regex::bytes::Regex::new("rocpd_info_process(_[0-9a-f]+){4}_[0-9a-f]{12}").unwrap();
    String::from_utf8_lossy(name.find(database).unwrap().as_bytes()).into_owned()
}
