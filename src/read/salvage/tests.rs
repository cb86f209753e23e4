use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::Result;
use rusqlite::Connection;
use rusqlite::types::Value;
use tempfile::TempDir;

use super::steps::{Salvaged, salvage};
use crate::support::paths::with_ending;
use crate::support::scratch::Scratch;
use crate::support::stop::Stop;

/// Small pages give deep trees and long chains in a small file.
const PAGE: usize = 512;
const TABLES: [&str; 4] = ["calls", "twins", "names", "plain \"one\""];
const SCHEMA: &str = r#"
    PRAGMA page_size = 512; PRAGMA synchronous = OFF;
    CREATE TABLE calls (id INTEGER PRIMARY KEY AUTOINCREMENT, start BIGINT NOT NULL, share REAL, note TEXT DEFAULT "{}");
    CREATE TABLE twins (id INTEGER PRIMARY KEY, start BIGINT, share REAL, note TEXT);
    CREATE TABLE names (id INTEGER PRIMARY KEY, name TEXT UNIQUE, code BLOB);
    CREATE TABLE "plain ""one""" (value);
    CREATE VIEW named AS SELECT start, name FROM calls JOIN names USING (id);
    CREATE TRIGGER writer AFTER INSERT ON calls BEGIN
        INSERT INTO twins SELECT new.id, -new.start, 2, 'twin' WHERE new.id < 400;
        INSERT INTO names SELECT new.id, printf('%d %.*c', new.id, new.id, 'n'), x'0102' WHERE new.id % 50 = 0;
        INSERT INTO "plain ""one""" (rowid, value) SELECT new.id << 32, new.start WHERE new.id % 4 = 0;
    END"#;

type RowsById = BTreeMap<(&'static str, i64), Vec<Value>>;

fn add_calls(connection: &Connection, count: u32) {
    let numbers = "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < ?1)";
    connection
        .execute(
            &format!("{numbers} INSERT INTO calls (start, share) SELECT 7e9 + i * 977, i / 4.0 FROM n"),
            [count],
        )
        .unwrap();
}

fn rows(path: &Path) -> RowsById {
    let connection = Connection::open(path).unwrap();
    assert_eq!(
        connection.query_row("PRAGMA integrity_check", [], |row| row.get::<_, String>(0)).unwrap(),
        "ok"
    );
    let mut rows = RowsById::new();
    for table in TABLES {
        let query = format!("SELECT rowid, * FROM \"{}\"", table.replace('"', "\"\""));
        let Ok(mut statement) = connection.prepare(&query) else { continue };
        let columns = statement.column_count();
        let read = |row: &rusqlite::Row<'_>| {
            Ok(((table, row.get(0)?), (1..columns).map(|index| row.get_unwrap(index)).collect()))
        };
        rows.extend(statement.query_map([], read).unwrap().map(Result::unwrap));
    }
    rows
}

struct Bench {
    scratch: Scratch,
    folder: TempDir,
    writer: Connection,
}

impl Bench {
    fn new() -> Self {
        let folder = tempfile::tempdir().unwrap();
        let writer = Connection::open(folder.path().join("live")).unwrap();
        writer.execute_batch(SCHEMA).unwrap();
        add_calls(&writer, 2000);
        Self { scratch: Scratch::new(folder.path()), folder, writer }
    }

    fn live(&self, ending: &str) -> PathBuf {
        with_ending(&self.folder.path().join("live"), ending)
    }

    fn bytes(&self, ending: &str) -> Vec<u8> {
        fs::read(self.live(ending)).unwrap()
    }

    fn root_offset(&self, table: &str) -> usize {
        let query = "SELECT rootpage - 1 FROM sqlite_schema WHERE name = ?1";
        self.writer.query_row(query, [table], |row| row.get::<_, u32>(0)).unwrap() as usize * PAGE
    }

    /// Salvages these files, and checks that they are left as they were.
    fn salvage(&self, files: &[(&str, &[u8])]) -> Result<Option<Salvaged>> {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("run.db");
        files.iter().for_each(|(ending, bytes)| fs::write(with_ending(&path, ending), bytes).unwrap());
        let outcome = salvage(&path, &self.scratch, &Stop::default());
        assert_eq!(fs::read_dir(&folder).unwrap().count(), files.len());
        assert!(files.iter().all(|(ending, bytes)| fs::read(with_ending(&path, ending)).unwrap() == *bytes));
        outcome
    }

    fn salvaged(&self, bytes: &[u8]) -> Salvaged {
        self.salvage(&[("", bytes)]).unwrap().unwrap()
    }
}

fn is_part_of(part: &RowsById, whole: &RowsById) -> bool {
    part.iter().all(|(key, values)| whole.get(key) == Some(values))
}

#[test]
fn a_sound_file_is_left_alone_and_a_hopeless_one_is_refused() {
    let bench = Bench::new();
    let good = bench.bytes("");
    assert!(bench.salvage(&[("", &good)]).unwrap().is_none());
    let error = |bytes| bench.salvage(&[("", bytes)]).unwrap_err().to_string();
    assert!(error(b"start,end\n").starts_with("not an SQLite database"));
    assert!(error(&good[..PAGE + 9]).contains("no row of it can be saved"));
}

#[test]
fn a_file_that_is_cut_off_anywhere_keeps_the_rows_before_the_cut() {
    let bench = Bench::new();
    let good = bench.bytes("");
    let all = rows(&bench.live(""));
    let mut saved_before = 0;
    for length in (good.len() / 10..good.len()).step_by(1999) {
        let Ok(salvaged) = bench.salvage(&[("", &good[..length])]) else {
            assert_eq!(saved_before, 0);
            continue;
        };
        let saved = rows(&salvaged.unwrap().path);
        assert!(is_part_of(&saved, &all) && saved.len() >= saved_before, "{length}");
        saved_before = saved.len();
    }
    assert!(saved_before > all.len() * 9 / 10);
}

#[test]
fn the_losses_are_told_by_table_and_views_are_kept() {
    let bench = Bench::new();
    let good = bench.bytes("");
    let salvaged = bench.salvaged(&good[..good.len() * 9 / 10]);
    let calls = rows(&salvaged.path).keys().filter(|(table, _)| *table == "calls").count();
    assert!(calls > 1700 && salvaged.losses[0].starts_with("the file is cut off"), "{calls} {salvaged:?}");
    let expected = format!(
        "table `calls`: 1,{} rows are saved; any with ids from {} on are lost",
        calls - 1000,
        calls + 1
    );
    assert_eq!(salvaged.losses[1], expected);
    let named = Connection::open(salvaged.path)
        .unwrap()
        .query_row("SELECT count(*) FROM named", [], |row| row.get::<_, u32>(0));
    assert!(named.unwrap() > 30);
}

#[test]
fn leaves_below_a_wrong_count_are_found_unless_two_tables_could_own_them() {
    let bench = Bench::new();
    let all = rows(&bench.live(""));
    let mut bytes = bench.bytes("");
    bytes[bench.root_offset("calls") + 4] -= 1;
    assert!(rows(&bench.salvaged(&bytes).path) == all);

    bytes[bench.root_offset("twins") + 4] -= 1;
    let salvaged = bench.salvaged(&bytes);
    let saved = rows(&salvaged.path);
    assert!(is_part_of(&saved, &all) && !saved.contains_key(&("twins", 1)));
    assert!(salvaged.losses.last().unwrap().contains("not certain where they belong"));

    let mut bytes = bench.bytes("");
    bytes[104] ^= 1;
    assert!(rows(&bench.salvaged(&bytes).path) == all);
}

#[test]
fn deleted_rows_stay_deleted_and_added_columns_keep_their_defaults() {
    let bench = Bench::new();
    let changes = "PRAGMA secure_delete = OFF; DELETE FROM calls WHERE id BETWEEN 500 AND 900 OR id % 7 = 0;
        ALTER TABLE twins ADD COLUMN later DEFAULT 5";
    bench.writer.execute_batch(changes).unwrap();
    let mut bytes = bench.bytes("");
    bytes[bench.root_offset("calls")] = 0;
    let all = rows(&bench.live(""));
    assert!(rows(&bench.salvaged(&bytes).path) == all);
    // Without the list of free pages, a leaf may be a deleted one.
    bytes[32..36].fill(0);
    assert!(is_part_of(&rows(&bench.salvaged(&bytes).path), &all));
}

#[test]
fn a_hot_journal_is_rolled_back_and_the_file_that_it_names_is_left_alone() {
    let bench = Bench::new();
    let committed = rows(&bench.live(""));
    bench.writer.execute_batch("PRAGMA cache_size = 2; BEGIN; UPDATE calls SET start = 1").unwrap();
    let bystander = bench.folder.path().join("bystander");
    fs::write(&bystander, "notes").unwrap();
    let name = bystander.to_str().unwrap().as_bytes();
    let checksum: u32 = name.iter().copied().map(u32::from).sum();
    let journal = bench.bytes("-journal");
    let naming = [
        &journal,
        &[0, 0x20, 0, 1][..],
        name,
        &(name.len() as u32).to_be_bytes(),
        &checksum.to_be_bytes(),
        &journal[..8],
    ]
    .concat();
    for journal in [journal, naming] {
        let salvaged = bench.salvage(&[("", &bench.bytes("")), ("-journal", &journal)]).unwrap().unwrap();
        assert!(rows(&salvaged.path) == committed);
        assert!(salvaged.losses[1].contains("rolled back"), "{salvaged:?}");
    }
    assert!(bystander.exists());
}

#[test]
fn a_damaged_log_gives_the_transactions_before_the_damage() {
    let bench = Bench::new();
    bench.writer.execute_batch("PRAGMA journal_mode = WAL").unwrap();
    add_calls(&bench.writer, 10);
    let after_first = rows(&bench.live(""));
    let first_bytes = bench.bytes("-wal").len();
    add_calls(&bench.writer, 10);
    add_calls(&bench.writer, 10);
    let main = bench.bytes("");
    let mut log = bench.bytes("-wal");
    assert!(bench.salvage(&[("", &main), ("-wal", &log)]).unwrap().is_none());
    log[first_bytes + 100] ^= 1;
    let salvaged = bench.salvage(&[("", &main), ("-wal", &log)]).unwrap().unwrap();
    assert!(rows(&salvaged.path) == after_first);
    assert!(salvaged.losses[1].contains("as far as it is sound"), "{salvaged:?}");
}

/// A value that changes into another valid one cannot be noticed, so bits are flipped only in page headers.
#[test]
fn random_damage_never_invents_or_alters_a_row_and_no_loss_is_silent() {
    let bench = Bench::new();
    let good = bench.bytes("");
    let all = rows(&bench.live(""));
    let nodes: Vec<_> = (1..good.len() / PAGE).filter(|page| matches!(good[page * PAGE], 5 | 13)).collect();
    let interiors: Vec<_> = nodes.iter().copied().filter(|page| good[page * PAGE] == 5).collect();
    let mut random = fastrand::Rng::with_seed(1);
    let mut saved_in_all = 0;
    let rounds = 150;
    for round in 0..rounds {
        let mut bytes = good.clone();
        for _ in 0..random.u8(1..4) {
            let page = random.usize(1..good.len() / PAGE) * PAGE;
            let bit = 1 << random.u8(..8);
            match random.u8(..5) {
                0 => bytes[page..][..PAGE].fill(0),
                1 => random.fill(&mut bytes[page..][..PAGE]),
                2 => bytes[page + PAGE / 2..][..PAGE / 2].fill(0),
                3 => bytes[random.choice(&nodes).unwrap() * PAGE + random.usize(..16)] ^= bit,
                _ => bytes[random.choice(&interiors).unwrap() * PAGE + random.usize(..PAGE)] ^= bit,
            }
        }
        let Some(salvaged) = bench.salvage(&[("", &bytes)]).unwrap() else {
            saved_in_all += all.len();
            continue;
        };
        let saved = rows(&salvaged.path);
        assert!(is_part_of(&saved, &all), "round {round}: {salvaged:?}");
        let admits_a_loss = salvaged.losses[1..] != ["no row is known to be lost"];
        assert!(saved.len() == all.len() || admits_a_loss, "round {round}");
        saved_in_all += saved.len();
    }
    assert!(saved_in_all > all.len() * rounds * 9 / 10, "{}", saved_in_all / rounds);
}
