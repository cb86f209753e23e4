//! `--salvage`. Each test first meets the error, and then follows its advice.

use std::collections::BTreeSet;
use std::fs;

use rocpd_fixtures::pack::{self, tar, zip};
use rocpd_fixtures::rpd::{Session, Version};
use rocpd_fixtures::{Capture, Process};

use crate::support::{Scratch, otf2};

const PAGE_BYTES: usize = 4096;
const OFFER: &str = "--salvage to convert";

/// Each span with its location, times and attributes.
type Rows = BTreeSet<String>;

fn rows(trace: &otf2::Trace) -> Rows {
    let mut rows = Rows::new();
    for location in &trace.locations {
        for span in &location.lane.spans {
            // A call has this only while its kernel is there.
            let mut span = span.clone();
            span.attributes.remove("correlation_id");
            assert!(rows.insert(format!(
                "{}: {} {}..{} {}",
                location.name,
                span.name,
                span.start,
                span.end,
                span.described()
            )));
        }
    }
    rows
}

fn add_launches(c: &Capture, numbers: std::ops::Range<i64>) {
    for time in numbers.map(|number| 1000 + 100 * number) {
        c.kernel("k", time + 50..time + 90).launched_by(c.call("hipLaunchKernel", time..time + 20));
    }
}

/// The bytes and the 4,000 rows of a sound capture.
fn sound_capture(rank: i64) -> (Vec<u8>, Rows) {
    let scratch = Scratch::new();
    let c = scratch.capture("run.db", &Process::rank(rank, "a"));
    c.sql("BEGIN");
    add_launches(&c, 0..2000);
    c.sql("COMMIT");
    (scratch.read("run.db"), rows(&scratch.otf2("")))
}

/// Returns the rows and what the report says was lost, after checking that only the outputs were written.
#[track_caller]
fn salvage(scratch: &Scratch, input: &str) -> (Rows, String) {
    fs::create_dir_all(scratch.path("tmp")).unwrap();
    let all_but_outputs = || {
        let mut files = scratch.snapshot();
        files
            .retain(|path, _| !path.starts_with(scratch.path("out")) && *path != scratch.path("report.json"));
        files
    };
    let before = all_but_outputs();
    let run = scratch
        .run(&format!("-i {input} --salvage --temp-dir tmp -o out/t.otf2 --report report.json"))
        .exits(3);
    assert!(all_but_outputs() == before);

    let report = scratch.report();
    let mut losses = String::new();
    for entry in report["salvaged"].as_array().unwrap() {
        losses += &format!("{}: {}\n", entry["file"].as_str().unwrap(), entry["reason"].as_str().unwrap());
    }
    run.says(&format!("warning: salvaged {}", losses.lines().next().unwrap()));
    (rows(&otf2::read(&scratch.path("out/t.otf2"))), losses)
}

#[test]
fn a_sound_capture_is_converted_as_usual() {
    let scratch = Scratch::new();
    let (bytes, whole) = sound_capture(0);
    scratch.write("run.db", bytes);
    assert!(rows(&scratch.otf2("--salvage")) == whole);
}

#[test]
fn a_capture_that_is_cut_off_keeps_the_rows_before_the_cut() {
    let scratch = Scratch::new();
    let (bytes, whole) = sound_capture(0);
    scratch.write("run.db", &bytes[..bytes.len() * 9 / 10]);
    scratch.run("-i run.db").fails_with("run.db: the file is cut off").says(OFFER);

    let (saved, losses) = salvage(&scratch, "run.db");
    assert!(saved.is_subset(&whole) && (3200..4000).contains(&saved.len()), "{}", saved.len());
    assert!(losses.starts_with("run.db: the file is cut off") && losses.contains(" on are lost"), "{losses}");
    let report = scratch.report();
    assert!(report["anomalies"]["dangling_id"].is_null());
    assert_eq!(report["anomalies"]["incomplete_row"].as_u64().unwrap_or(0), report["rows"]["left_out"]);
}

#[test]
fn a_damaged_page_costs_only_the_rows_that_need_it() {
    let scratch = Scratch::new();
    let (bytes, whole) = sound_capture(0);
    let pages = bytes.len() / PAGE_BYTES;
    // Neighbours, so that they are of different tables.
    for page in pages * 2 / 3..pages * 2 / 3 + 4 {
        let mut damaged = bytes.clone();
        damaged[page * PAGE_BYTES..][..PAGE_BYTES].fill(0);
        scratch.write("run.db", damaged);
        scratch.run("-i run.db").fails_with("run.db: a page of the database is damaged").says(OFFER);

        let (saved, losses) = salvage(&scratch, "run.db");
        assert!(saved.is_subset(&whole) && (3800..4000).contains(&saved.len()), "{}", saved.len());
        assert!(losses.contains("any with ids"), "{losses}");
    }
}

#[test]
fn a_hot_journal_is_rolled_back_on_a_copy() {
    let scratch = Scratch::new();
    let c = scratch.capture("live", &Process::default());
    add_launches(&c, 0..10);
    let committed = rows(&scratch.otf2("-i live"));
    // With so small a cache, the transaction reaches the file long before it ends.
    c.sql("PRAGMA journal_mode = DELETE; PRAGMA cache_size = 1; BEGIN");
    add_launches(&c, 10..1000);
    scratch.write("in/run.db", scratch.read("live"));
    scratch.write("in/run.db-journal", scratch.read("live-journal"));
    scratch.write(
        "in.tar",
        tar(&[("run.db", &scratch.read("live")), ("run.db-journal", &scratch.read("live-journal"))]),
    );

    for input in ["in", "in.tar"] {
        scratch.run(&format!("-i {input}")).fails_with("a leftover -journal file").says(OFFER);
        let (saved, losses) = salvage(&scratch, input);
        assert!(saved == committed && losses.contains("is rolled back"), "{losses}");
    }
}

#[test]
fn a_damaged_log_keeps_the_transactions_before_the_damage() {
    let scratch = Scratch::new();
    let c = scratch.capture("live", &Process::default());
    c.sql("PRAGMA journal_mode = WAL");
    add_launches(&c, 0..2);
    let before_the_damage = rows(&scratch.otf2("-i live"));
    let position = scratch.read("live-wal").len() + 100;
    add_launches(&c, 2..4);
    let mut log = scratch.read("live-wal");
    log[position] ^= 1;
    scratch.write("in/run.db", scratch.read("live"));
    scratch.write("in/run.db-wal", log);

    scratch.run("-i in").fails_with("the -wal file beside it is damaged").says(OFFER);
    let (saved, losses) = salvage(&scratch, "in");
    assert!(saved == before_the_damage && losses.contains("any later transaction is lost"), "{losses}");
}

#[test]
fn an_archive_keeps_what_precedes_a_cut_and_a_zip_its_sound_members() {
    let scratch = Scratch::new();
    let [(first, of_first), (second, of_second)] = [0, 1].map(sound_capture);
    let members: &[(&str, &[u8])] = &[("0.db", &first), ("1.db", &second)];
    for archive in [tar(members), pack::gzip(&tar(members))] {
        scratch.write("job", &archive[..archive.len() * 19 / 20]);
        scratch.run("-i job").fails_with("job: the file is cut off in or after `1.db`").says(OFFER);
        let (saved, losses) = salvage(&scratch, "job");
        let of_cut_member = &saved - &of_first;
        assert!(
            saved.is_superset(&of_first) && of_cut_member.is_subset(&of_second) && of_cut_member.len() > 2000
        );
        assert!(losses.contains("job(1.db): the file is cut off"), "{losses}");
    }

    let mut archive = zip(members);
    let position = archive.len() * 3 / 4;
    archive[position] ^= 1;
    scratch.write("job", archive);
    scratch.run("-i job").fails_with("job: its member `1.db` is damaged").says(OFFER);
    let (saved, losses) = salvage(&scratch, "job");
    assert!(saved == of_first && losses.contains("its member `1.db` is damaged"), "{losses}");
}

#[test]
fn an_rpd_file_keeps_its_names_and_times() {
    let scratch = Scratch::new();
    Session::create(&scratch.path("live"), Version::Three, 7).steps(1000, 0);
    let bytes = scratch.read("live");
    // An op whose call is lost has neither a thread nor sizes.
    let times = |trace: otf2::Trace| trace.times().into_iter().collect::<BTreeSet<_>>();
    let whole = times(scratch.otf2("-i live"));
    scratch.write("run.rpd", &bytes[..bytes.len() * 9 / 10]);
    scratch.run("-i run.rpd").fails_with("run.rpd: the file is cut off").says(OFFER);

    salvage(&scratch, "run.rpd");
    let saved = times(otf2::read(&scratch.path("out/t.otf2")));
    assert!(saved.is_subset(&whole) && (4800..6000).contains(&saved.len()), "{}", saved.len());
}

#[test]
fn salvage_is_not_offered_where_nothing_can_be_saved() {
    let scratch = Scratch::new();
    let (bytes, _) = sound_capture(0);
    let mut checksum_fails = pack::gzip(&bytes);
    let position = checksum_fails.len() - 6;
    checksum_fails[position] ^= 1;
    let without_list = zip(&[("run.db", &bytes)]);
    for content in [&b""[..], &bytes[..50], &checksum_fails, &without_list[..without_list.len() - 50]] {
        scratch.write("run.db", content);
        for flags in ["", "--salvage"] {
            let run = scratch.run(&format!("-i run.db {flags}")).fails_with("error: run.db: ");
            assert!(!run.stderr.contains("--salvage"), "{run:?}");
        }
    }
}

#[test]
fn a_sample_that_lost_its_value_does_not_become_a_call() {
    let scratch = Scratch::new();
    let c = scratch.capture("run.db", &Process::default());
    let temperature = c.counter("device_temp", "C", rocpd_fixtures::GPU0);
    c.mark("done", 5);
    c.sql("BEGIN");
    (10..600).for_each(|time| _ = c.event("amd_smi").value(temperature, 40.0).sample("device_temp", time));
    c.sql("COMMIT");
    let root = "SELECT rootpage FROM sqlite_master WHERE type = 'table' AND name LIKE 'rocpd_pmc_event%'";
    let page: i64 = c.connection.query_row(root, [], |row| row.get(0)).unwrap();
    let mut bytes = scratch.read("run.db");
    let root = &bytes[(page as usize - 1) * PAGE_BYTES..];
    let last_leaf = u32::from_be_bytes(root[8..12].try_into().unwrap()) as usize;
    bytes[(last_leaf - 1) * PAGE_BYTES..][..PAGE_BYTES].fill(0);
    scratch.write("cut.db", bytes);
    scratch.run("cut.db --salvage -o t.otf2").exits(3).says("sample_without_value");
    assert_eq!(otf2::read(&scratch.path("t.otf2")).names(), ["done"]);
}

#[test]
fn a_cut_file_with_nothing_to_save_is_called_cut_off() {
    let scratch = Scratch::new();
    let (bytes, _) = sound_capture(0);
    for pages in 1..12 {
        scratch.write("cut.db", &bytes[..pages * PAGE_BYTES + 100]);
        let run = scratch.run("cut.db --salvage").fails_with("the file is cut off");
        assert!(!run.stderr.contains("schema") && !run.stderr.contains("tracing option"), "{run:?}");
    }
}
