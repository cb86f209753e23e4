//! The shapes that a database can have: old and new schemas, merged files, logs, and only views.

use std::fs;

use rocpd_fixtures::{CPU, Capture, GPU0, Process};
use serde_json::json;

use crate::support::{Run, Scratch, one_capture, otf2};

fn one_of_each(c: &Capture) {
    c.range("step", 5..90);
    c.kernel("k", 30..40).launched_by(c.call("launch", 10..20)).on_thread(8);
    c.copy(CPU, GPU0, 8, 50..60);
    c.allocate(GPU0, 16, 8, 70..75);
    c.free(16, 80..85);
}

#[test]
fn the_oldest_schema_lacks_tables_and_columns_and_converts_the_same() {
    let (scratch, c) = one_capture();
    one_of_each(&c);
    let newest = scratch.otf2("");
    c.sql(
        "DROP VIEW rocpd_graph_launch; DROP VIEW rocpd_hip_event; DROP TABLE {graph_launch}; DROP TABLE {hip_event};
         ALTER TABLE {pmc_event} DROP sample_id; ALTER TABLE {kernel_dispatch} DROP graph_exec_id;
         ALTER TABLE {kernel_dispatch} DROP graph_node_id; UPDATE {metadata} SET value = '3'",
    );
    assert_eq!(scratch.otf2(""), newest);
}

#[test]
fn ids_are_foreign_keys_as_in_rocprofiler_systems() {
    let (scratch, c) = one_capture();
    c.kernel("k", 10..20).set("tid", 1).set("agent_id", 3);
    c.sql("UPDATE {info_thread} SET id = 1, tid = 4411; UPDATE {info_agent} SET id = 3 WHERE id = 6");
    assert_eq!(scratch.otf2("").outline(), ["Thread 4411, Compute on GPU Agent-2, Queue 1: k 10..20"]);
}

#[test]
fn a_merged_file_in_wal_mode_gives_every_process_and_gets_no_neighbours() {
    let scratch = Scratch::new();
    scratch.tiny("in/merged.db", &Process::rank(1, "a"));
    scratch.capture("in/merged.db", &Process::rank(0, "a")).kernel("own", 10..20);
    rocpd_fixtures::rusqlite::Connection::open(scratch.path("in/merged.db"))
        .unwrap()
        .execute_batch("PRAGMA journal_mode = WAL")
        .unwrap();
    let before = scratch.read("in/merged.db");
    let trace = scratch.otf2("-i in/merged.db");
    assert_eq!(
        (trace.processes(), trace.names()),
        (vec!["Rank 0: app (pid 100)", "Rank 1: app (pid 101)"], vec!["own", "k"])
    );
    assert!(scratch.read("in/merged.db") == before && fs::read_dir(scratch.path("in")).unwrap().count() == 1);
}

#[test]
fn processes_that_share_tables_each_get_their_own_rows_and_none_is_lost() {
    let (scratch, c) = one_capture();
    c.sql("INSERT INTO {info_process} (id, nid, pid, command) SELECT 9, nid, 9, 'child' FROM {info_process}");
    c.call("parent's", 10..20);
    c.call("child's", 10..20).set("pid", 9);
    c.call("nobody's", 30..40).set("pid", 55);
    c.mark("child's mark", 50);
    c.sql("UPDATE {track} SET pid = 9");
    assert_eq!(
        scratch.otf2("").outline(),
        ["Thread 7: parent's 10..20, nobody's 30..40", "Thread 7: child's 10..20, child's mark 50..50"]
    );
}

/// Leaves `in/run.db` with one kernel, and two more in its log, as after a kill.
fn with_rows_in_the_log() -> Scratch {
    let (scratch, c) = one_capture();
    c.kernel("in the file", 10..20);
    c.sql("PRAGMA journal_mode = WAL");
    c.kernel("in the log", 30..40);
    c.kernel("in the log", 50..60);
    for name in ["run.db", "run.db-wal"] {
        scratch.write(&format!("in/{name}"), scratch.read(name));
    }
    scratch
}

#[test]
fn rows_in_a_write_ahead_log_are_read_and_both_files_stay_as_they_are() {
    let scratch = with_rows_in_the_log();
    let files = || {
        scratch
            .snapshot()
            .into_iter()
            .filter(|(path, _)| path.starts_with(scratch.path("in")))
            .collect::<Vec<_>>()
    };
    let before = files();
    assert_eq!(scratch.otf2("-i in").names(), ["in the file", "in the log", "in the log"]);
    assert!(files() == before);
    assert_eq!(scratch.report()["notes"], json!(["in/run.db: rows in the -wal file were read too"]));
}

#[test]
fn a_damaged_log_is_an_error_but_a_torn_end_is_not() {
    let scratch = with_rows_in_the_log();
    let log = scratch.read("in/run.db-wal");
    scratch.write("in/run.db-wal", &log[..log.len() - 100]);
    assert_eq!(scratch.otf2("-i in").names().len(), 3);
    // The header of the last frame is written, but its page is still an older one.
    let torn = [&log[..log.len() - 4096], &[7; 4096]].concat();
    scratch.write("in/run.db-wal", torn);
    assert_eq!(scratch.otf2("-i in").names().len(), 3);
    assert!(
        scratch.report()["warnings"][0]
            .as_str()
            .unwrap()
            .contains("last transaction in its -wal file is incomplete")
    );
    for position in [0, 500] {
        let mut damaged = log.clone();
        damaged[position] ^= 0xff;
        scratch.write("in/run.db-wal", damaged);
        scratch.run("-i in").fails_with("in/run.db: the -wal file beside it is damaged");
    }
}

#[test]
fn base_tables_of_an_unknown_layout_are_read_through_the_views() {
    let scratch = Scratch::new();
    let c = scratch.capture("run.db", &Process::rank(3, "a"));
    one_of_each(&c);
    let from_base = scratch.otf2("");
    c.sql("CREATE TABLE rocpd_info_category{suffix} (id, name)");
    let from_views = scratch.otf2("");
    assert_eq!((from_views.outline(), from_views.processes()), (from_base.outline(), from_base.processes()));
    assert_eq!(from_views.span("k").attributes, from_base.span("k").attributes);
    scratch
        .run("-i run.db")
        .succeeds()
        .says("note: run.db: the base tables are absent or of an unknown layout");
}

#[test]
fn an_export_with_only_the_columns_that_amd_selects_converts() {
    let scratch = Scratch::new();
    let export = "
        CREATE TABLE processes (guid, nid, pid, hostname, command, start, fini);
        INSERT INTO processes VALUES ('it''s', 1, 5, 'a', 'one', 1, 99), ('other', 1, 5, 'a', 'two', 2, 99);
        CREATE TABLE rocpd_info_agent (guid, nid, id, name, type);
        INSERT INTO rocpd_info_agent VALUES ('it''s', 1, 2, 'gfx90a', 'GPU'), ('other', 1, 2, 'EPYC', 'CPU');
        CREATE TABLE regions (guid, nid, pid, tid, start, end, name, category);
        INSERT INTO regions VALUES ('it''s', 1, 5, 5, 10.0, '20', 'call', 'HIP_RUNTIME_API');
        CREATE TABLE kernels (guid, nid, pid, tid, agent_abs_index, queue_id, start, end, name, region);
        INSERT INTO kernels VALUES ('it''s', 1, 5, 5, 2, 1, 30, 40, 'k', 'label');
        CREATE TABLE memory_copies (guid, nid, pid, tid, dst_agent_abs_index, start, end, name);
        INSERT INTO memory_copies VALUES ('other', 1, 5, 5, 2, 50, 60, 'copy');
        CREATE TABLE memory_allocations (guid, nid, pid, tid, agent_abs_index, start, end, level, type);
        INSERT INTO memory_allocations VALUES ('other', 1, 5, 5, NULL, 70, 80, 'REAL', 'FREE');";
    rocpd_fixtures::rusqlite::Connection::open(scratch.path("export.db"))
        .unwrap()
        .execute_batch(export)
        .unwrap();
    let trace = scratch.otf2("--kernel-rename");
    let expected = [
        "Thread 5: call 10..20",
        "Thread 5, Compute on GPU Agent-2, Queue 1: label 30..40",
        "Thread 5, Memory Deallocate (Free): MEMORY_FREE 70..80",
        "Thread 5, Copy to CPU Agent-2: copy 50..60",
    ];
    assert_eq!(trace.outline(), expected);
    assert_eq!(trace.processes(), ["one (pid 5)", "two (pid 5)"]);
}

#[test]
fn an_unknown_timed_table_is_reported_as_not_converted() {
    let (scratch, c) = one_capture();
    c.kernel("k", 10..20);
    c.sql(
        r#"CREATE TABLE "rocpd_pc""; DROP{suffix}" AS SELECT 1 AS timestamp UNION SELECT 2;
           CREATE TABLE rocpd_empty{suffix} (start); CREATE TABLE rocpd_untimed{suffix} AS SELECT 1 AS id"#,
    );
    scratch
        .run("-i run.db --report report.json")
        .succeeds()
        .says("the timed table rocpd_pc\"; drop is unknown and was not converted");
    assert_eq!(scratch.report()["anomalies"], json!({"unknown_table": 2}));
}

#[test]
fn rowids_far_apart_are_all_read() {
    let scratch = Scratch::new();
    let c = scratch.capture("run.db", &Process::default());
    c.symbol(&"padding".repeat(200_000));
    for (id, start) in [(i64::MIN, 10), (-1, 20), (1 << 62, 30), (i64::MAX, 40)] {
        c.call("call", start..start + 1).set("id", id);
    }
    assert_eq!(scratch.otf2("").times(), ["call 10..11", "call 20..21", "call 30..31", "call 40..41"]);
}

#[test]
fn an_index_that_someone_added_changes_nothing() {
    let (scratch, c) = one_capture();
    c.call("later", 30..40);
    c.call("earlier", 10..20);
    c.sql("CREATE INDEX by_time ON {region} (start, end, tid, event_id, name_id)");
    assert_eq!(scratch.otf2("").names(), ["earlier", "later"]);
}

#[test]
fn what_the_views_leave_out_is_counted() {
    let (scratch, c) = one_capture();
    c.kernel("kept", 10..20).value(c.counter("SQ_WAVES", "", GPU0), 1.0);
    c.kernel("dropped", 30..40).set("tid", rocpd_fixtures::rusqlite::types::Null);
    c.sql("CREATE TABLE rocpd_info_category{suffix} (id, name)");
    assert_eq!(scratch.otf2("").names(), ["kept"]);
    assert_eq!(scratch.report()["anomalies"], json!({"dropped_by_view": 1}));
    assert!(
        scratch.report()["notes"].to_string().contains("reading the views leaves out its 1 counter value")
    );
}

#[test]
fn schema_4_has_a_ranges_text_as_its_name_and_a_mark_as_a_region() {
    let (scratch, c) = one_capture();
    let roctx = |text: &str, function: &str, times| {
        c.region("MARKER_CORE_RANGE_API", text, times).details(&json!({"message": function}).to_string());
    };
    roctx("warm", "roctxMarkA", 50..50);
    roctx("step 1", "roctxThreadRangeA", 100..200);
    roctx("step 2", "roctxProcessRangeA", 300..400);
    c.kernel("k", 110..190).value(c.counter("SQ_WAVES", "", GPU0), 1.0);
    c.sql(
        "CREATE TABLE rocpd_info_category{suffix} (id, name); ALTER TABLE {info_agent} ADD generic_name;
         UPDATE {info_agent} SET generic_name = 'gfx950', name = product_name",
    );
    assert_eq!(scratch.otf2("").names(), ["warm", "step 1", "step 2", "k"]);
    assert_eq!(scratch.report()["warnings"], json!([]));
    assert!(String::from_utf8_lossy(&scratch.read("t.def")).contains("gfx950"));
    Run::of(scratch.command("run.db -o step.otf2 --range").arg("step 2")).succeeds();
    assert_eq!(otf2::read(&scratch.path("step.otf2")).names(), ["step 2"]);
    let ranges = scratch.run("run.db --summary ranges").succeeds().says("step {1..2}");
    assert!(!ranges.stdout.contains("warm"), "a mark is no range: {}", ranges.stdout);
}
