//! Compressed captures, and archives of them.

use std::ffi::OsStr;
use std::fs;
use std::os::unix::ffi::OsStrExt;

use rocpd_fixtures::Process;
use rocpd_fixtures::pack::{self, tar, tar_header, zip};
use rocpd_fixtures::rpd::{Session, Version};

use crate::support::Scratch;

/// The bytes of a capture that is nowhere in the scratch folder.
pub fn capture_of_rank(rank: i64) -> Vec<u8> {
    let elsewhere = Scratch::new();
    elsewhere.tiny("run.db", &Process::rank(rank, "a"));
    elsewhere.read("run.db")
}

fn with_temp_dir() -> Scratch {
    let scratch = Scratch::new();
    fs::create_dir(scratch.path("tmp")).unwrap();
    scratch
}

pub fn files_in_report(scratch: &Scratch) -> Vec<String> {
    let report = scratch.report();
    report["processes"]
        .as_array()
        .unwrap()
        .iter()
        .map(|process| process["file"].as_str().unwrap().into())
        .collect()
}

#[test]
fn every_packing_gives_the_trace_of_the_plain_files_whatever_its_name() {
    let scratch = with_temp_dir();
    let [first, second] = [0, 1].map(capture_of_rank);
    scratch.write("plain/0.db", &first);
    scratch.write("plain/1.db", &second);
    let expected = scratch.otf2("-i plain");

    let members: &[(&str, &[u8])] =
        &[("job/0.db", &first), ("job/slurm.log", b"text"), ("job/1.db", &second)];
    let compressed = [pack::gzip, pack::zstd, pack::xz].map(|compress| compress(&tar(members)));
    for archive in [tar(members), zip(members)].into_iter().chain(compressed) {
        scratch.write("in/job.bin", archive);
        for input in ["in/job.bin", "in"] {
            assert_eq!(scratch.otf2(&format!("-i {input} --temp-dir tmp")), expected);
            assert_eq!(files_in_report(&scratch), ["in/job.bin(job/0.db)", "in/job.bin(job/1.db)"]);
        }
    }
    for compress in [pack::gzip, pack::zstd, pack::xz] {
        scratch.write("each/0.db", compress(&first));
        scratch.write("each/1", compress(&second));
        assert_eq!(scratch.otf2("-i each --temp-dir tmp"), expected);
        assert_eq!(files_in_report(&scratch), ["each/0.db", "each/1"]);
    }
    assert_eq!(fs::read_dir(scratch.path("tmp")).unwrap().count(), 0);
}

#[test]
fn an_archive_may_hold_archives_and_both_formats() {
    let scratch = Scratch::new();
    Session::create(&scratch.path("run.rpd"), Version::Two, 7).range("step", 10..20);
    let node = pack::zstd(&tar(&[("run.db.gz", &pack::gzip(&capture_of_rank(0)))]));
    scratch.write("job.zip", zip(&[("node1.tar.zst", &node), ("run.rpd", &scratch.read("run.rpd"))]));
    assert_eq!(scratch.otf2("-i job.zip --align none").names(), ["k", "step"]);
    assert_eq!(files_in_report(&scratch), ["job.zip(node1.tar.zst/run.db.gz)", "job.zip(run.rpd)"]);
}

#[test]
fn names_and_links_in_an_archive_lead_nowhere_and_nothing_is_left_behind() {
    let scratch = with_temp_dir();
    scratch.write("outside.db", capture_of_rank(9));
    let absolute = scratch.path("absolute.db").display().to_string();
    let mut link = tar_header("link.db", 0, tar::EntryType::Symlink);
    link.set_link_name(scratch.path("outside.db")).unwrap();
    link.set_cksum();
    let pipe = tar_header("pipe.db", 0, tar::EntryType::Fifo);
    let files = tar(&[("../../climbed.db", &capture_of_rank(0)), (&absolute, &capture_of_rank(1))]);
    scratch.write("job.tar", [link.as_bytes(), pipe.as_bytes(), &files[..]].concat());
    scratch.write("job.zip", zip(&[("../../climbed.db", &capture_of_rank(2))]));

    let before = scratch.snapshot();
    let run = scratch.run("-i job.tar job.zip --temp-dir tmp -o t.pftrace").succeeds();
    run.says("processes: 3");
    fs::remove_file(scratch.path("t.pftrace")).unwrap();
    assert!(scratch.snapshot() == before);

    scratch.run("-i job.tar --temp-dir tmp -o t.pftrace --ranks 5").fails_with("match no process");
    assert!(scratch.snapshot() == before);
}

#[test]
fn a_fault_names_the_archive_and_its_member() {
    let scratch = Scratch::new();
    let [good, other] = [0, 1].map(capture_of_rank);
    scratch.write("job.tar", tar(&[("a/run.db", &good), ("b/run.db", &other[..other.len() / 2])]));
    scratch
        .run("-i job.tar")
        .fails_with("error: job.tar(b/run.db): the file is cut off")
        .says("--keep-going");
    scratch.run("-i job.tar --keep-going --report report.json").exits(3);
    assert_eq!(files_in_report(&scratch), ["job.tar(a/run.db)"]);
    assert_eq!(scratch.report()["skipped"][0]["file"], "job.tar(b/run.db)");

    scratch.write("forged.tar", tar(&[("x\nerror: \u{1b}[2Jforged.db", b"text")]));
    let run = scratch.run("-i forged.tar").fails_with("not an SQLite database");
    assert!(!run.stderr.contains("\nerror") && !run.stderr.contains('\u{1b}'), "{run:?}");
}

#[test]
fn an_archive_without_a_database_is_an_error_only_if_it_is_named() {
    let scratch = Scratch::new();
    scratch.write("job/run.db", capture_of_rank(0));
    scratch.write("job/sources.tar.gz", pack::gzip(&tar(&[("main.c", b"int main;")])));
    scratch.run("-i job").succeeds().says("job/sources.tar.gz: passed over");
    scratch.run("-i job/sources.tar.gz").fails_with("job/sources.tar.gz: it holds no capture");
}

#[test]
fn a_log_in_an_archive_is_read_with_its_database() {
    let scratch = Scratch::new();
    let c = scratch.capture("live", &Process::default());
    c.sql("PRAGMA journal_mode = WAL");
    c.kernel("in the log", 10..20);
    scratch.write(
        "job.zip",
        zip(&[("run.db-wal", &scratch.read("live-wal")), ("run.db", &scratch.read("live"))]),
    );
    assert_eq!(scratch.otf2("-i job.zip").names(), ["in the log"]);
}

#[test]
fn an_archive_past_the_limit_is_refused_before_anything_is_written() {
    let scratch = with_temp_dir();
    let header = tar_header("huge.db", 1 << 30, tar::EntryType::Regular);
    scratch.write("bomb.tar.gz", pack::gzip(&[header.as_bytes(), &capture_of_rank(0)[..]].concat()));
    // With this limit, unpacking the member would be another error.
    let run = scratch.run_after("trap '' XFSZ; ulimit -f 8", "-i bomb.tar.gz --temp-dir tmp");
    run.fails_with(
        "bomb.tar.gz: it unpacks to more than the limit of 250 times its packed size, plus 256 MiB",
    );
    assert_eq!(fs::read_dir(scratch.path("tmp")).unwrap().count(), 0);
}

#[test]
fn a_temp_dir_that_cannot_take_the_databases_stops_the_run_even_with_keep_going() {
    let scratch = with_temp_dir();
    scratch.write("run.db.gz", pack::gzip(&capture_of_rank(0)));
    scratch.write("plain.db", capture_of_rank(1));
    let run =
        scratch.run_after("trap '' XFSZ; ulimit -f 8", "-i run.db.gz plain.db --temp-dir tmp --keep-going");
    run.fails_with("cannot write a temporary file in tmp").says("Pass --temp-dir");
    assert_eq!(fs::read_dir(scratch.path("tmp")).unwrap().count(), 0);

    scratch.run("-i run.db.gz --temp-dir tmp").succeeds();
}

#[test]
fn a_member_larger_than_the_free_space_is_refused_by_the_size_that_it_declares() {
    let scratch = with_temp_dir();
    let disk = rustix::fs::statvfs(scratch.path("tmp")).unwrap();
    let bytes = 2 * disk.f_blocks * disk.f_frsize;
    let header = tar_header("huge.db", bytes, tar::EntryType::Regular);
    scratch.write("job.tar", [header.as_bytes(), &capture_of_rank(0)[..]].concat());
    // A hole, which takes no space, makes the archive large enough to be within the limit.
    fs::File::options().write(true).open(scratch.path("job.tar")).unwrap().set_len(bytes / 200).unwrap();
    scratch
        .run("-i job.tar --temp-dir tmp")
        .fails_with("job.tar(huge.db) needs ")
        .says(" in tmp, which has ");
}

#[test]
fn a_quoted_glob_matches_names_that_are_not_utf8() {
    let scratch = Scratch::new();
    scratch.write("job/0.db", capture_of_rank(0));
    let latin1 = |name: &[u8]| scratch.path("job").join(OsStr::from_bytes(name));
    fs::write(latin1(b"m\xfcller.db"), capture_of_rank(1)).unwrap();
    fs::write(latin1(b"n\xf6de.db.gz"), pack::gzip(&capture_of_rank(2))).unwrap();
    scratch.run("-i job/*.db*").succeeds().says("processes: 3");
    scratch.run("-i job/m?ller.db").succeeds().says("processes: 1");
}

#[test]
fn a_file_with_holes_is_read_in_every_form_that_tar_gives_it() {
    let scratch = Scratch::new();
    let c = scratch.capture("job/run.db", &Process::default());
    c.sql("CREATE TABLE holes AS SELECT zeroblob(1 << 20); PRAGMA secure_delete = ON; DROP TABLE holes");
    c.kernel(&"k".repeat(10_000), 10..20);
    let expected = scratch.otf2("-i job");
    for version in ["0.0", "0.1", "1.0"] {
        let pack =
            format!("tar --format=posix --sparse-version={version} --hole-detection=raw -Scf job.tar job");
        scratch.run_after(&format!("fallocate -d job/run.db; {pack}"), "--version").succeeds();
        assert!(scratch.read("job.tar").len() < 1 << 20);
        assert_eq!(scratch.otf2("-i job.tar"), expected);
        assert_eq!(files_in_report(&scratch), ["job.tar(job/run.db)"]);
    }
}

#[test]
fn a_rank_pattern_that_works_on_a_folder_works_on_its_archive() {
    let scratch = Scratch::new();
    let members =
        [("out/rocpd-9-5.db", capture_of_rank(0)), ("out/rocpd-9-6.db.gz", pack::gzip(&capture_of_rank(1)))];
    scratch.write("job.tar", tar(&members.each_ref().map(|(name, bytes)| (*name, &bytes[..]))));
    let trace = scratch.otf2(r"-i job.tar --rank-from /out/rocpd-\d+-(\d+)\.db$");
    assert_eq!(trace.processes(), ["Rank 5: app (pid 100)", "Rank 6: app (pid 101)"]);
}
