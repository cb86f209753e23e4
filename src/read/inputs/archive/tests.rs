use std::fs;
use std::path::Path;
use std::sync::atomic::Ordering;

use anyhow::Result;
use rocpd_fixtures::pack::{gzip, tar, tar_header, xz, zip, zstd};
use tempfile::TempDir;

use super::{SharedAllowance, Unpacked, Unpacking};
use crate::read::file_kinds;
use crate::read::inputs::{InputFile, find};
use crate::support::error::{Error, ErrorKind, ends_the_conversion};
use crate::support::paths::with_ending;
use crate::support::scratch::Scratch;

use crate::support::stop::Stop;

type Pack = fn(&[u8]) -> Vec<u8>;
const COMPRESSORS: [Pack; 3] = [gzip, zstd, xz];

/// Makes a header that gives the right size, followed by noise that can be compressed.
fn database(seed: u64, pages: u32) -> Vec<u8> {
    let mut random = fastrand::Rng::with_seed(seed);
    let mut bytes: Vec<u8> = (0..pages * 4096).map(|_| random.u8(..4)).collect();
    bytes[..100].fill(0);
    bytes[..18].copy_from_slice(b"SQLite format 3\0\x10\0");
    bytes[28..32].copy_from_slice(&pages.to_be_bytes());
    bytes
}

struct Bench {
    scratch: Scratch,
    folder: TempDir,
    stop: Stop,
}

impl Bench {
    fn new() -> Self {
        let folder = tempfile::tempdir().unwrap();
        Self { scratch: Scratch::new(folder.path()), folder, stop: Stop::default() }
    }

    fn write(&self, name: &str, bytes: &[u8]) {
        fs::write(self.folder.path().join(name), bytes).unwrap();
    }

    fn unpack(&self, name: &str, bytes: &[u8], salvage: bool) -> Result<Vec<Unpacked>> {
        self.write(name, bytes);
        let file = InputFile { shown: name.into(), is_named: true };
        let allowance = &SharedAllowance::default();
        let unpacking =
            Unpacking { kinds: &file_kinds(), scratch: &self.scratch, allowance, salvage, stop: &self.stop };
        Ok(unpacking.unpack(&self.folder.path().join(name), &file)?.captures)
    }

    fn contents(&self, bytes: &[u8]) -> Vec<(String, Vec<u8>)> {
        let all = self.unpack("in", bytes, false).unwrap();
        all.into_iter().map(|capture| (capture.shown, fs::read(capture.path).unwrap())).collect()
    }

    fn error(&self, bytes: &[u8], salvage: bool) -> String {
        Error::of(&self.unpack("in", bytes, salvage).unwrap_err(), ErrorKind::Input).with_flags()
    }
}

#[test]
fn compressed_files_are_recognised_by_content_and_read_through_all_their_parts() {
    let bench = Bench::new();
    let db = database(1, 3);
    assert!(bench.unpack("plain.gz", &db, false).unwrap()[0].path.ends_with("plain.gz"));
    for compress in COMPRESSORS {
        let joined = [compress(&db[..10]), compress(&db[10..])].concat();
        assert!(bench.contents(&joined) == [("in".into(), db.clone())]);
        assert_eq!(bench.error(&compress(b"a log"), false), "it holds no capture");
        assert!(bench.contents(&[compress(&db), vec![0; 1000]].concat()) == [("in".into(), db.clone())]);
    }
}

#[test]
fn only_the_databases_of_an_archive_come_out_and_their_names_are_no_paths() {
    let bench = Bench::new();
    let [a, b, c] = [1, 2, 3].map(|seed| database(seed, 2));
    let members: [(&str, &[u8]); 6] = [
        ("../a.db", &a),
        ("job/._a.db", b"attributes"),
        ("job/log.gz", &gzip(b"a log")),
        ("job/b", &xz(&b)),
        ("node.tgz", &gzip(&tar(&[("c.db", &c)]))),
        ("node.zip", &zip(&[("c.db", &c)])),
    ];
    let expected =
        [("in(../a.db)", &a), ("in(job/b)", &b), ("in(node.tgz/c.db)", &c), ("in(node.zip/c.db)", &c)]
            .map(|(shown, bytes)| (shown.to_owned(), bytes.clone()));
    let joined = [tar(&members[..2]), tar(&members[2..])].concat();
    for archive in [zip(&members), zstd(&joined), joined] {
        assert!(bench.contents(&archive) == expected);
    }
    assert_eq!(fs::read_dir(&bench.folder).unwrap().count(), 2);

    let link = [tar_header("link.db", 0, tar::EntryType::Symlink).as_bytes(), &[0; 1024][..]].concat();
    assert_eq!(bench.error(&link, false), "it holds no capture");
}

#[test]
fn logs_and_journals_land_beside_their_databases() {
    let bench = Bench::new();
    let db = database(1, 1);
    let beside = |one: &Unpacked, ending| fs::read_to_string(with_ending(&one.path, ending)).ok();
    let archive = tar(&[
        ("./a.db-wal", b"log"),
        ("b.db.gz", &gzip(&db)),
        ("a.db", &db),
        ("b.db-journal.gz", &gzip(b"undo")),
    ]);
    let all = bench.unpack("in", &archive, false).unwrap();
    assert_eq!([beside(&all[0], "-wal"), beside(&all[0], "-journal")], [None, Some("undo".into())]);
    assert_eq!([beside(&all[1], "-wal"), beside(&all[1], "-journal")], [Some("log".into()), None]);

    bench.write("c.db-wal.gz", &gzip(b"log"));
    bench.write("c.db-journal", b"undo");
    let all = bench.unpack("c.db.gz", &gzip(&db), false).unwrap();
    assert_eq!(
        [beside(&all[0], "-wal"), beside(&all[0], "-journal")],
        [Some("log".into()), Some("undo".into())]
    );

    let versions = tar(&[("a.db", &db), ("a.db-wal", b"log"), ("a.db", &db)]);
    assert!(bench.error(&versions, false).contains("several versions of `a.db`"));
}

#[test]
fn a_folder_gives_the_archives_that_may_hold_a_database() {
    let bench = Bench::new();
    bench.write("capture", &zstd(&database(1, 1)));
    bench.write("job.bin", &gzip(&tar(&[("a", b"")])));
    bench.write("out.pftrace.gz", &gzip(&[10; 2000]));
    bench.write("cut.log.gz", &gzip(b"a log")[..12]);
    bench.write("._a.db", b"attributes");
    fs::write(bench.scratch.new_path().unwrap(), zip(&[])).unwrap();
    let found = find(&[bench.folder.path().into()], &[], &file_kinds());
    let names: Vec<_> = found.files.keys().map(|id| Path::new(&id.path).file_name().unwrap()).collect();
    assert_eq!(names, ["capture", "job.bin"]);
}

#[test]
fn what_precedes_a_cut_is_salvaged() {
    let bench = Bench::new();
    let [a, b] = [1, 2].map(|seed| database(seed, 150));
    let plain = tar(&[("a.db", &a), ("b.db", &b)]);
    for archive in [gzip(&plain), zstd(&plain), xz(&plain), plain.clone()] {
        let cut = &archive[..archive.len() * 9 / 10];
        assert_eq!(
            bench.error(cut, false),
            "the file is cut off in or after `b.db`\nCopy or pack it again.\nPass --salvage to convert what is left of it."
        );
        let all = bench.unpack("in", cut, true).unwrap();
        assert_eq!(all[0].losses, ["the file is cut off in or after `b.db`, so whatever followed is lost"]);
        assert!(fs::read(&all[0].path).unwrap() == a && b.starts_with(&fs::read(&all[1].path).unwrap()));
        assert!(!bench.error(&archive[..archive.len() / 8], false).contains("--salvage"));
    }
    assert!(bench.error(&plain[..512 + a.len()], false).contains("cut off in or after `a.db`"));
}

#[test]
fn a_damaged_member_of_a_zip_costs_only_itself() {
    let bench = Bench::new();
    let mut archive = zip(&[("a.db", &database(1, 4)), ("b.db", &database(2, 4))]);
    archive[2000] ^= 1;
    let error = bench.error(&archive, false);
    assert!(error.starts_with("its member `a.db` is damaged") && error.contains("--salvage"), "{error}");
    let all = bench.unpack("in", &archive, true).unwrap();
    assert_eq!((all.len(), all[0].shown.as_str(), all[0].losses.len()), (1, "in(b.db)", 1));
}

#[test]
fn a_zip_that_cannot_be_read_in_full_is_refused() {
    let bench = Bench::new();
    let db = database(1, 1);
    let mut twice = zip(&[("a.db", &db), ("b.db", &db)]);
    let second_name = twice.windows(4).rposition(|bytes| bytes == b"b.db").unwrap();
    twice[second_name] = b'a';
    assert!(bench.error(&twice, true).starts_with("several members have the same name"));

    let mut encrypted = zip(&[("a.db", &db)]);
    let listing = encrypted.windows(4).rposition(|bytes| bytes == b"PK\x01\x02").unwrap();
    encrypted[listing + 8] |= 1;
    assert!(
        bench.error(&encrypted, true).starts_with("its member `a.db` cannot be unpacked: it is encrypted")
    );
}

#[test]
fn damage_never_alters_a_byte_and_is_never_silent() {
    let bench = Bench::new();
    let [a, b] = [1, 2].map(|seed| database(seed, 3));
    let members: [(&str, &[u8]); 2] = [("a.db", &a), ("b.db", &b)];
    let plain = tar(&members);
    let archives = [gzip(&plain), zstd(&plain), xz(&plain), zip(&members)];
    let mut random = fastrand::Rng::with_seed(1);
    let mut refused = 0;
    for round in 0..1200 {
        let mut bytes = archives[round % 4].clone();
        let position = random.usize(8..bytes.len());
        match random.u8(..3) {
            0 => bytes[position] ^= 1 << random.u8(..8),
            1 => bytes[position..].fill(0),
            _ => bytes.truncate(position),
        }
        let Ok(all) = bench.unpack("in.tgz", &bytes, true) else {
            refused += 1;
            continue;
        };

        let contents: Vec<_> = all.iter().map(|one| fs::read(&one.path).unwrap()).collect();
        assert!(contents.iter().all(|bytes| a.starts_with(bytes) || b.starts_with(bytes)), "round {round}");
        assert!(contents == [a.clone(), b.clone()] || !all[0].losses.is_empty(), "round {round}");
    }
    assert!((300..1100).contains(&refused), "{refused}");
}

#[test]
fn a_bomb_is_refused_by_what_it_declares_or_by_what_it_gives() {
    let bench = Bench::new();
    let db = database(1, 1);
    let mut boasting = db.clone();
    boasting[28] = 1;
    let huge_member = [tar_header("a.db", 1 << 32, tar::EntryType::Regular).as_bytes(), &db[..]].concat();
    let endless = [zstd(&db), zstd(&vec![0; 1 << 20]).repeat(100_000)].concat();
    for bomb in [gzip(&boasting), gzip(&huge_member), endless] {
        assert!(bench.error(&bomb, false).starts_with("it unpacks to more than the limit of 250 times"));
    }
    let scratch_folder = bench.scratch.new_path().unwrap().with_file_name("");
    assert_eq!(fs::read_dir(scratch_folder).unwrap().count(), 1, "only the lock is left");

    let long_name = zstd(tar_header("x", 1 << 32, tar::EntryType::GNULongName).as_bytes());
    let endless_name = [long_name, zstd(&vec![b'x'; 1 << 20]).repeat(20)].concat();
    assert!(bench.error(&endless_name, false).contains("a header is not valid"));
    let onion = (0..8).fold(db, |bytes, _| gzip(&bytes));
    assert!(bench.error(&onion, false).contains("more than 6 layers"));
}

#[test]
fn a_request_to_stop_is_no_fault_of_the_archive() {
    let bench = Bench::new();
    bench.stop.0.store(true, Ordering::Relaxed);
    let db = database(1, 1);
    for archive in [gzip(&db), tar(&[("a.db", &db)]), zip(&[("a.db", &db)])] {
        assert!(bench.unpack("in", &archive, true).is_err_and(|error| ends_the_conversion(&error)));
    }
}
