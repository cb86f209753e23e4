//! Seeded damage to files that are scanned in several parts. A run must be exact, warn or fail.
//!
//! Values are left alone. SQLite keeps no checksums, so nothing can tell one valid value from another.

use std::collections::BTreeSet;

use rocpd_fixtures::mpi_job::MpiJob;
use rocpd_fixtures::pack::{self, tar, zip};
use rocpd_fixtures::pytorch::Times;
use rocpd_fixtures::rpd::{Session, Version};
use rocpd_fixtures::rusqlite::Connection;
use rocpd_fixtures::rusqlite::config::DbConfig;
use serde_json::json;

use crate::support::Scratch;

/// Small pages give a small file trees of three levels.
const PAGE_BYTES: usize = 1024;
const INTERIOR: u8 = 5;
const LEAF: u8 = 13;

#[derive(Debug, PartialEq)]
enum Fate {
    Exact,
    Warned,
    Failed,
}

struct Subject {
    scratch: Scratch,
    sound: Vec<u8>,
    trace: Vec<u8>,
}

impl Subject {
    fn new(scratch: Scratch, database: &str) -> Self {
        let change = format!(
            "PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF; PRAGMA page_size = {PAGE_BYTES}; VACUUM"
        );
        Connection::open(scratch.path(database)).unwrap().execute_batch(&change).unwrap();
        let sound = scratch.read(database);
        Self::of(scratch, sound)
    }

    fn of(scratch: Scratch, sound: Vec<u8>) -> Self {
        let mut subject = Self { sound, scratch, trace: Vec::new() };
        assert_eq!(subject.complaint(&subject.sound), None);
        subject.trace = subject.scratch.read("t.pftrace");
        subject
    }

    /// From about 27,000 rows on, its regions and its events take two parts each.
    fn rocpd(rows: u64) -> Self {
        let scratch = Scratch::new();
        scratch.workload("job", rows, 1);
        Self::new(scratch, "job/node000/40000_results.db")
    }

    fn rpd() -> Self {
        let scratch = Scratch::new();
        for (pid, steps) in [(7, 200), (8, 10_500)] {
            let session = Session::create(&scratch.path("run.rpd"), Version::Three, pid);
            session.annotation("rpd_tracer", "hcc_activity_callback", "", 1..2);
            session.steps(steps, 0);
        }
        Self::new(scratch, "run.rpd")
    }

    /// `None` if the run says that all is well.
    fn complaint(&self, input: &[u8]) -> Option<Fate> {
        self.scratch.write("input.db", input);
        // The limit on CPU time turns an endless loop into a failure.
        let run = self.scratch.run_after("ulimit -t 60", "-i input.db -o t.pftrace --report report.json");
        if run.code != Some(0) {
            run.fails_with("error: input.db");
            return Some(Fate::Failed);
        }
        let has_warned = run.stderr.contains("warning: ") || self.scratch.report()["anomalies"] != json!({});
        has_warned.then_some(Fate::Warned)
    }

    #[track_caller]
    fn fate(&self, input: &[u8], damage: &str) -> Fate {
        self.complaint(input).unwrap_or_else(|| {
            assert!(self.scratch.read("t.pftrace") == self.trace, "{damage} changed the trace in silence");
            Fate::Exact
        })
    }

    /// Flips a bit of one of these bytes of a page of this kind, `rounds` times.
    fn flip_bits(
        &self,
        kind: u8,
        bytes: std::ops::Range<usize>,
        rounds: usize,
        random: &mut fastrand::Rng,
    ) -> Vec<Fate> {
        let pages: Vec<_> =
            (0..self.sound.len()).step_by(PAGE_BYTES).filter(|start| self.sound[*start] == kind).collect();
        let mut flip = |_| {
            let position = pages[random.usize(..pages.len())] + random.usize(bytes.clone());
            let set_bits: Vec<_> = (0..8).filter(|bit| self.sound[position] >> bit & 1 == 1).collect();
            // A count that shrinks is what SQLite does not notice.
            let bit =
                random.choice(set_bits).filter(|_| random.u8(..4) > 0).unwrap_or_else(|| random.u8(..8));
            let mut damaged = self.sound.clone();
            damaged[position] ^= 1 << bit;
            self.fate(&damaged, &format!("bit {bit} of byte {position}"))
        };
        (0..rounds).map(&mut flip).collect()
    }

    fn survives_damaged_pages(&self) {
        let random = &mut fastrand::Rng::with_seed(11);
        let cell_count = 4..5;
        let last_child = 11..12;
        let fates = [
            self.flip_bits(LEAF, cell_count.clone(), 4, random),
            self.flip_bits(INTERIOR, cell_count, 4, random),
            self.flip_bits(INTERIOR, last_child, 4, random),
            self.flip_bits(LEAF, 0..8, 3, random),
            self.flip_bits(INTERIOR, 0..12, 3, random),
        ];
        let noticed = fates.iter().flatten().filter(|fate| **fate != Fate::Exact).count();
        assert!(noticed > 9, "most of the damage should hit pages that are read: {fates:?}");
    }

    fn survives_cuts(&self) {
        let mut random = fastrand::Rng::with_seed(12);
        for round in 0..6 {
            let length = random.usize(1..self.sound.len() / PAGE_BYTES) * PAGE_BYTES + round % 2 * 100;
            let mut cut = self.sound[..length].to_vec();
            assert_eq!(self.fate(&cut, "a cut"), Fate::Failed);
            // As after a crash, on a file system that had already extended the file.
            cut.resize(self.sound.len(), 0);
            self.fate(&cut, &format!("zeros from byte {length} on"));
        }
    }

    /// `tables` are in the order in which they are written.
    fn warns_of_a_kill_before_each(&self, tables: &[&str]) {
        self.scratch.write("killed", &self.sound);
        let connection = Connection::open(self.scratch.path("killed")).unwrap();
        connection.set_db_config(DbConfig::SQLITE_DBCONFIG_ENABLE_FKEY, false).unwrap();
        connection.execute_batch("PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF").unwrap();
        for table in tables.iter().rev() {
            let find = "SELECT name FROM sqlite_master WHERE type = 'table' AND name GLOB ?1 || '*' ORDER BY length(name)";
            let name: String = connection.query_row(find, [table], |row| row.get(0)).unwrap();
            connection.execute_batch(&format!("DELETE FROM {name}")).unwrap();
            // Rows that were never written have left no highest id either.
            if connection.table_exists(None, "sqlite_sequence").unwrap() {
                connection.execute("DELETE FROM sqlite_sequence WHERE name = ?1", [&name]).unwrap();
            }
            assert_eq!(
                self.fate(&self.scratch.read("killed"), &format!("a kill before {table}")),
                Fate::Warned
            );
        }
    }
}

#[test]
fn damage_to_a_rocpd_capture_is_never_silent() {
    let subject = Subject::rocpd(34_000);
    subject.survives_damaged_pages();
    subject.survives_cuts();
    subject.warns_of_a_kill_before_each(&[
        "rocpd_kernel_dispatch",
        "rocpd_memory_copy",
        "rocpd_memory_allocate",
    ]);
}

#[test]
fn damage_to_an_rpd_file_is_never_silent() {
    let subject = Subject::rpd();
    subject.survives_damaged_pages();
    subject.survives_cuts();
    subject.warns_of_a_kill_before_each(&["rocpd_api_ops", "rocpd_api", "rocpd_ustring", "rocpd_string"]);
}

#[test]
fn a_smaller_count_of_cells_is_noticed_in_every_table_that_is_read() {
    let subject = Subject::rocpd(200);
    let first_page_of_schema = 100;
    let starts = (PAGE_BYTES..subject.sound.len()).step_by(PAGE_BYTES).chain([first_page_of_schema]);
    let mut failures = 0;
    for start in starts
        .filter(|start| matches!(subject.sound[*start], INTERIOR | LEAF) && subject.sound[start + 4] > 0)
    {
        // The many leaves of kernel names are all alike.
        if start > 100 * PAGE_BYTES && start % (16 * PAGE_BYTES) != 0 {
            continue;
        }
        let mut damaged = subject.sound.clone();
        damaged[start + 4] -= 1;
        failures +=
            usize::from(subject.fate(&damaged, &format!("one cell less at byte {start}")) == Fate::Failed);
    }
    assert!(failures > 20);
}

#[test]
fn a_pointer_that_leads_to_the_wrong_page_gives_no_wrong_names() {
    let subject = Subject::rocpd(200);
    subject.scratch.write("sound", &subject.sound);
    let connection = Connection::open(subject.scratch.path("sound")).unwrap();
    let root = |table: &str| {
        let find = "SELECT rootpage FROM sqlite_master WHERE type = 'table' AND name GLOB ?1 || '*'";
        connection.query_row(find, [table], |row| row.get::<_, u32>(0)).unwrap()
    };
    // The strings have the ids of the first kernel symbols.
    let last_child = (root("rocpd_info_kernel_symbol") as usize - 1) * PAGE_BYTES + 8;
    let mut damaged = subject.sound.clone();
    damaged[last_child..][..4].copy_from_slice(&root("rocpd_string").to_be_bytes());
    assert_eq!(subject.fate(&damaged, "a wrong pointer"), Fate::Failed);
}

#[test]
fn damage_to_an_archive_is_never_silent() {
    let subject = Subject::rocpd(2_000);
    let members: &[(&str, &[u8])] = &[("run.db", &subject.sound)];
    let mut random = fastrand::Rng::with_seed(13);
    let checked_throughout =
        [pack::gzip(&subject.sound), pack::zstd(&tar(members)), pack::xz(&tar(members)), zip(members)];
    // A plain tar has checksums for its headers alone.
    let archives =
        checked_throughout.into_iter().map(|archive| (archive.len(), archive)).chain([(512, tar(members))]);
    for (checked_bytes, archive) in archives {
        assert_eq!(subject.fate(&archive, "packing"), Fate::Exact);
        for round in 0..8 {
            let position = match round % 4 {
                0 => random.usize(..32),
                1 => checked_bytes - random.usize(1..32),
                _ => random.usize(..checked_bytes),
            };
            let mut damaged = archive.clone();
            damaged[position] ^= 1 << random.u8(..8);
            subject.fate(&damaged, &format!("a bit of byte {position}"));
            subject.fate(&archive[..random.usize(1..archive.len())], "a cut");
        }
    }
}

/// A changed letter or digit is another valid value, so the damage goes to what gives the text its structure.
#[test]
fn damage_to_a_pytorch_trace_is_never_silent() {
    let sound = crate::pytorch::steps(0, Times::BaseLast, 1..20).into_bytes();
    let subject = Subject::of(Scratch::new(), sound);
    let mut random = fastrand::Rng::with_seed(14);
    let positions: Vec<_> =
        (0..subject.sound.len()).filter(|position| b"{}[]\":,".contains(&subject.sound[*position])).collect();
    for _ in 0..20 {
        let position = positions[random.usize(..positions.len())];
        let mut damaged = subject.sound.clone();
        damaged[position] = 0;
        assert_eq!(subject.fate(&damaged, &format!("a zero at byte {position}")), Fate::Failed);
        assert_eq!(subject.fate(&subject.sound[..position.max(1)], "a cut"), Fate::Failed);
    }
    let packed = pack::gzip(&subject.sound);
    for _ in 0..10 {
        let mut damaged = packed.clone();
        damaged[random.usize(..packed.len())] ^= 1 << random.u8(..8);
        subject.fate(&damaged, "a bit of the compressed file");
    }
}

/// Every byte of a log is under a checksum, so no damage at all may pass.
#[test]
fn damage_to_a_log_of_mpi_calls_is_always_an_error_and_never_salvaged_into_other_calls() {
    let subject = Subject::of(Scratch::new(), MpiJob::stencil(1, 1, 600).ranks[0].log());
    let calls = |scratch: &Scratch| {
        let trace = crate::support::perfetto::read(&scratch.read("t.pftrace"));
        BTreeSet::from_iter(trace.spans().map(|span| (span.start, span.end)))
    };
    let true_calls = calls(&subject.scratch);
    let mut random = fastrand::Rng::with_seed(15);
    let mut salvaged = 0;
    for round in 0..24 {
        let position = random.usize(1..if round < 8 { 200 } else { subject.sound.len() });
        let mut damaged = subject.sound.clone();
        match round % 4 {
            0 => damaged.truncate(position),
            1 => damaged[position..].fill(0),
            _ => damaged[position] ^= 1 << random.u8(..8),
        }
        assert_eq!(subject.fate(&damaged, &format!("round {round}")), Fate::Failed);
        let run = subject.scratch.run("-i input.db -o t.pftrace --salvage");
        if run.code == Some(3) {
            assert!(calls(&subject.scratch).is_subset(&true_calls));
            salvaged += 1;
        } else {
            run.fails_with("error: input.db");
        }
    }
    assert!(salvaged > 8);
}
