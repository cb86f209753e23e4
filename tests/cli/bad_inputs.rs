//! Each kind of bad input gets its own message, and none a panic, a hang or a silent loss.

use rocpd_fixtures::Process;
use rocpd_fixtures::rusqlite::Connection;
use serde_json::json;

use crate::support::{Run, Scratch, one_capture, otf2};

const WORKLOAD: &str = "job/node000/40000_results.db";

#[test]
fn each_fault_names_the_file_and_its_cause() {
    let scratch = Scratch::new();
    scratch.workload("job", 3_000, 1);
    let good = scratch.read(WORKLOAD);
    let mut damaged = good.clone();
    damaged[good.len() / 2 / 4096 * 4096..][..4096].fill(0xff);
    let files: [(&str, &[u8]); 7] = [
        ("empty.db", b""),
        ("cut.db", &good[..good.len() / 2]),
        ("stub.db", &good[..50]),
        ("damaged.db", &damaged),
        ("text.db", b"start,end\n"),
        ("killed.db", &good),
        ("killed.db-journal", b"\xd9\xd5\x05\xf9\x20\xa1\x63\xd7"),
    ];
    files.into_iter().for_each(|(name, bytes)| scratch.write(name, bytes));
    for (name, schema) in [
        (
            "old.rpd",
            "CREATE TABLE rocpd_metadata (tag, value); CREATE TABLE rocpd_api (start); CREATE TABLE rocpd_string (id)",
        ),
        ("results.db", "CREATE TABLE HSA (BeginNs, EndNs)"),
        ("future.db", "CREATE TABLE rocpd_metadata_x AS SELECT 'schema_version' AS tag, '9.0' AS value"),
        ("partial.db", "CREATE TABLE processes (pid); CREATE TABLE regions (start, end, name)"),
        ("bare.db", "PRAGMA user_version = 1"),
    ] {
        Connection::open(scratch.path(name)).unwrap().execute_batch(schema).unwrap();
    }
    std::fs::create_dir(scratch.path("folder")).unwrap();

    for message in [
        "missing.db: no such file or folder",
        "*.nothing: no file matches this pattern",
        "folder: no database (*.db) and no PyTorch trace and no log of MPI calls (*.mpilog) in this folder",
        "empty.db: the file is empty",
        "cut.db: the file is cut off: it ends at",
        "stub.db: the file is cut off inside its header",
        "damaged.db: a page of the database is damaged",
        "text.db: not an SQLite database",
        "killed.db: a leftover -journal file lies beside it",
        "old.rpd: an rpd file of unknown schema: `rocpd_api` has no column `id`",
        "results.db: a results.db of rocprof v1",
        "future.db: an unknown rocPD schema (version 9.0), and its public views cannot stand in",
        "partial.db: an unknown rocPD schema, and its public views cannot stand in: `regions` has no column `tid`",
        "bare.db: the database holds no tables",
        "/dev/null: cannot open the file: not a regular file",
    ] {
        let input = message.split(':').next().unwrap();
        scratch.run(&format!("-i {input}")).fails_with(&format!("error: {message}"));
        scratch.run(&format!("-i job {input}")).fails_with("Pass --keep-going").says(message);
        scratch.run(&format!("-i {input} --keep-going")).fails_with("none of the inputs");
    }
    assert!(!scratch.path("rocpd-output-data").exists());
}

#[test]
fn keep_going_names_each_skipped_input_and_exits_with_3() {
    let scratch = Scratch::new();
    scratch.workload("job", 3_000, 3);
    scratch.write("job/empty.db", "");
    let second = "job/node000/40002_results.db";
    let mut damaged = scratch.read(second);
    let middle = damaged.len() / 2 / 4096 * 4096;
    damaged[middle..][..4096].fill(0);
    scratch.write(second, damaged);

    for window in ["", "--start 0%"] {
        let run =
            scratch.run(&format!("-i job -o t.otf2 -q --keep-going --report report.json {window}")).exits(3);
        run.says("skipped job/empty.db: the file is empty").says(&format!("skipped {second}: a page"));
        assert_eq!(
            otf2::read(&scratch.path("t.otf2")).processes(),
            ["Rank 0: python (pid 40000)", "Rank 2: python (pid 40004)"]
        );
        let skipped: Vec<_> = scratch.report()["skipped"]
            .as_array()
            .unwrap()
            .iter()
            .map(|skipped| skipped["file"].clone())
            .collect();
        assert_eq!(skipped, [json!("job/empty.db"), json!(second)]);
    }
}

#[test]
fn inputs_with_no_events_at_all_are_an_error_but_one_idle_process_is_not() {
    let (scratch, _capture) = one_capture();
    scratch.run("-i .").fails_with("the inputs hold no events at all");
    scratch.run("-i . --start 10%").fails_with("the inputs hold no events at all");
    scratch.tiny("busy.db", &Process::rank(0, "node1"));
    assert_eq!(scratch.otf2("").processes(), ["Rank 0: app (pid 100)", "app (pid 7)"]);
}

#[test]
fn a_name_past_the_limit_is_refused() {
    let (scratch, c) = one_capture();
    c.kernel(&"k".repeat((4 << 20) + 1), 10..20);
    assert!(scratch.run("-i run.db").fails_with("but the limit is 4 MiB").stderr.len() < 500);
}

#[test]
fn randomly_damaged_databases_cause_no_panic_no_hang_and_no_broken_trace() {
    let scratch = Scratch::new();
    scratch.workload("job", 2_000, 1);
    let originals = [scratch.read(WORKLOAD), include_bytes!("../../fixtures/demo.db").to_vec()];
    let mut random = fastrand::Rng::with_seed(5);
    let mut exits = [0, 0];
    for round in 0..200 {
        let mut bytes = originals[round % 2].clone();
        for _ in 0..random.usize(1..12) {
            // The start of a page holds its structure, and the rest its values.
            let position = random.usize(..bytes.len() / 512) * 512
                + if random.bool() { random.usize(..24) } else { random.usize(..512) };
            let (end, any) = (bytes.len().min(position + random.usize(1..9)), random.u8(..));
            bytes[position..end].fill(random.choice([0, 0x7f, 0xff, any]).unwrap());
        }
        scratch.write("damaged.db", bytes);
        // The limit on CPU time turns an endless loop into a failure.
        let run: Run = scratch.run_after("ulimit -t 30", "-i damaged.db -o t.otf2 -f otf2 pftrace --add all");
        assert!(
            matches!(run.code, Some(0 | 1)) && !run.stderr.contains("panicked"),
            "round {round}: {run:#?}"
        );
        if run.code == Some(0) {
            otf2::read(&scratch.path("t.otf2"));
            crate::support::perfetto::read(&scratch.read("t.pftrace"));
        }
        exits[usize::from(run.code == Some(1))] += 1;
    }
    assert!(
        exits[0] > 20 && exits[1] > 20,
        "the damage should be neither always fatal nor always harmless: {exits:?}"
    );
}
