//! Input past a limit is refused before it has cost much memory, time or disk.

use rocpd_fixtures::Process;
use rocpd_fixtures::pack::{gzip, tar, tar_header, zstd};

use crate::archives::capture_of_rank;
use crate::support::{Scratch, one_capture};

#[test]
fn a_long_message_is_refused_before_it_is_copied() {
    let (scratch, c) = one_capture();
    c.range("m", 10..20);
    c.sql(r#"UPDATE {event} SET extdata = '{"message":"' || printf('%.*c', 40 << 20, 'm') || '"}'"#);
    scratch.run("run.db").fails_with("run.db: a name or another value is longer than the limit of 4 MiB");
}

#[test]
fn a_view_that_never_ends_is_given_up() {
    let scratch = Scratch::new();
    let connection = rocpd_fixtures::rusqlite::Connection::open(scratch.path("run.db")).unwrap();
    let views = "CREATE TABLE processes AS SELECT 'g' AS guid, 1 AS nid, 7 AS pid;
        CREATE VIEW regions AS WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n)
        SELECT 7 AS pid, 7 AS tid, i AS start, i AS end, 'f' AS name, 'HIP_RUNTIME_API' AS category FROM n WHERE i < 0";
    connection.execute_batch(views).unwrap();
    scratch.run("run.db").fails_with("run.db: one of its views does not end");
}

#[test]
fn all_archives_of_a_run_share_the_allowance_for_unpacking() {
    let scratch = Scratch::new();
    // Each only declares its size, which is within the allowance alone.
    for name in ["a", "b"] {
        let header = tar_header("run.db", 200 << 20, tar::EntryType::Regular);
        scratch
            .write(&format!("job/{name}.tgz"), gzip(&[header.as_bytes(), &capture_of_rank(0)[..]].concat()));
    }
    scratch.run("job/a.tgz").fails_with("is cut off");
    scratch.run("job --keep-going").fails_with("plus 256 MiB for all inputs together");
}

#[test]
fn tiny_members_count_towards_the_allowance_as_files() {
    let scratch = Scratch::new();
    scratch.write("job.tar.zst", zstd(&tar(&vec![("a.db", &b"SQLite format 3\0"[..]); 6000])));
    scratch.run("job.tar.zst").fails_with("it unpacks to more than the limit");
}

#[test]
fn a_lack_of_memory_is_not_called_damage() {
    let scratch = Scratch::new();
    scratch.tiny("run.db", &Process::default());
    let mut packed = zstd(&scratch.read("run.db"));
    // The frame's header now asks for a window of 2 GiB, as `zstd --long=31` does.
    packed[5] = (31 - 10) << 3;
    scratch.write("run.db.zst", packed);
    scratch.run("run.db.zst").succeeds();
    scratch
        .run_after("ulimit -v 1900000", "-j 1 run.db.zst")
        .fails_with("run.db.zst: there is not enough memory");
}
