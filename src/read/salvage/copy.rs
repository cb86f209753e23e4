//! The private copy of an SQLite database, on which SQLite may roll back a journal or replay a write-ahead log.

use std::fs::{self, File};
use std::io::{self, Read, Write};
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use tempfile::TempPath;

use super::connection::{self, is_disk_fault};
use super::pages;
use crate::support::paths::with_ending;
use crate::support::scratch::Scratch;
use crate::support::stop::Stop;

const CHUNK_BYTES: usize = 1 << 20;
/// These bytes begin a journal that has to be rolled back, and end one that names the journal of a wider transaction.
const JOURNAL_MAGIC: [u8; 8] = [0xd9, 0xd5, 0x05, 0xf9, 0x20, 0xa1, 0x63, 0xd7];

pub struct PrivateCopy {
    main: TempPath,
    journal: Option<TempPath>,
    wal: Option<TempPath>,
    /// The size of the three files together.
    bytes: u64,
}

impl PrivateCopy {
    /// Returns `None` if the file does not begin like a database.
    pub fn make(original: &Path, scratch: &Scratch, stop: &Stop) -> Result<Option<Self>> {
        let header = original.is_file().then(|| pages::FileHeader::read(&File::open(original).ok()?));
        let Some(header) = header.flatten() else { return Ok(None) };
        let size_of = |ending| {
            fs::metadata(with_ending(original, ending))
                .ok()
                .filter(fs::Metadata::is_file)
                .map_or(0, |file| file.len())
        };
        let bytes = size_of("") + size_of("-journal") + size_of("-wal");
        // Twice the size is needed, since the rows are copied once more to a new database.
        scratch.check_room(2 * bytes, "salvaging a database")?;

        let path = scratch.new_path()?;
        let copy = |ending, bytes| {
            copy_file(&with_ending(original, ending), &with_ending(&path, ending), bytes, scratch, stop)
        };
        let copy_companion = |ending| match size_of(ending) {
            0 => Ok(None),
            bytes => copy(ending, bytes).map(Some).with_context(|| format!("the {ending} file beside it")),
        };
        // SQLite would fill the rest of a page that is cut off with zeros, and read them as values.
        let whole_pages = size_of("") - size_of("") % header.page_bytes as u64;
        Ok(Some(Self {
            main: copy("", whole_pages)?,
            journal: copy_companion("-journal")?,
            wal: copy_companion("-wal")?,
            bytes,
        }))
    }

    pub fn path(&self) -> &Path {
        &self.main
    }

    pub fn keep(self, scratch: &Scratch) -> Result<PathBuf> {
        self.main.keep().map_err(|error| scratch.write_error(error))
    }

    /// Applies the journal or the log, so that the database is one file. Returns a sentence on what that lost.
    pub fn absorb_companions(&self, scratch: &Scratch) -> Result<Option<&'static str>> {
        let write_error = |error| scratch.write_error(error);
        let is_hot = self.journal.as_deref().map_or(Ok(false), prepare_journal).map_err(write_error)?;
        if !is_hot && self.wal.is_none() {
            return Ok(None);
        }
        match let_sqlite_recover(&self.main) {
            Err(error) if is_disk_fault(&error) => return Err(scratch.write_error(error)),
            // Damage in the database itself is left to the rebuilding.
            Ok(()) | Err(_) => {}
        }
        let is_absorbed =
            [&self.journal, &self.wal].into_iter().flatten().all(|path| fs::remove_file(path).is_err());
        // A damaged journal can make SQLite extend the file to any size.
        let main = File::options().write(true).open(&self.main).map_err(write_error)?;
        if main.metadata().map_err(write_error)?.len() > self.bytes {
            main.set_len(self.bytes).map_err(write_error)?;
        }
        Ok(Some(match (is_absorbed, is_hot) {
            (true, true) => "the transaction that was being written is rolled back, so its rows are lost",
            (true, false) => "the -wal file is read as far as it is sound, and any later transaction is lost",
            (false, _) => {
                "the -wal or -journal file cannot be applied, so the last transactions are lost or incomplete"
            }
        }))
    }
}

fn copy_file(from: &Path, to: &Path, bytes: u64, scratch: &Scratch, stop: &Stop) -> Result<TempPath> {
    let write_error = |error| scratch.write_error(error);
    let mut source = File::open(from).context("cannot open the file")?.take(bytes);
    let path = TempPath::try_from_path(to).map_err(write_error)?;
    let mut target = File::create_new(to).map_err(write_error)?;
    let mut chunk = Vec::with_capacity(CHUNK_BYTES);
    while source.by_ref().take(CHUNK_BYTES as u64).read_to_end(&mut chunk).context("cannot read the file")?
        > 0
    {
        stop.check()?;
        target.write_all(&chunk).map_err(write_error)?;
        chunk.clear();
    }
    Ok(path)
}

/// Says whether the journal is hot, and removes it if not.
fn prepare_journal(path: &Path) -> io::Result<bool> {
    let journal = File::options().read(true).write(true).open(path)?;
    let mut first = [0];
    journal.read_exact_at(&mut first, 0)?;
    if first == [0] {
        fs::remove_file(path)?;
        return Ok(false);
    }
    // SQLite would open the file that the journal names at its end, wherever that is, and then delete it.
    let mut ending = [0; JOURNAL_MAGIC.len()];
    let start = journal.metadata()?.len().saturating_sub(ending.len() as u64);
    if journal.read_exact_at(&mut ending, start).is_ok() && ending == JOURNAL_MAGIC {
        journal.write_all_at(&[0], start + 1)?;
    }
    Ok(true)
}

/// The first read rolls a journal back, and leaving WAL mode plays the log. In exclusive mode that needs no
/// shared memory. With `writable_schema`, a schema that does not parse is no error.
fn let_sqlite_recover(path: &Path) -> rusqlite::Result<()> {
    connection::open(path)?.execute_batch(
        "PRAGMA locking_mode = EXCLUSIVE; PRAGMA writable_schema = ON; PRAGMA synchronous = OFF;
         PRAGMA schema_version; PRAGMA journal_mode = DELETE",
    )
}
