//! Opens a database's files, and names the faults that SQLite would report vaguely or not at all.

use std::fs::{self, File};
use std::io::{self, ErrorKind};
use std::os::unix::fs::FileExt;
use std::path::Path;
use std::sync::OnceLock;

use anyhow::{Context, Result, ensure};
use indicatif::HumanBytes;

use super::page::{FILE_HEADER_BYTES, Geometry};
use crate::read::inputs::HOW_TO_RECORD;
use crate::support::error::ErrorKind::Input;
use crate::support::paths::with_ending;
use crate::support::remedy::Remedy;

const MAGIC: &[u8] = b"SQLite format 3\0";
const JOURNAL_HEADER_BYTES: usize = 28;
const JOURNAL_MAGIC_BYTES: usize = 8;
const KILLED: &str = "The profiler was probably killed while writing, or the copy is incomplete.";

pub fn salvageable(damage: impl Into<String>) -> anyhow::Error {
    Input.error(damage).remedy(Remedy::Salvage).into()
}

pub struct OpenFile {
    pub file: File,
    pub len: u64,
}

impl OpenFile {
    fn open(path: &Path) -> io::Result<Self> {
        let metadata = fs::metadata(path)?;
        // Opening a pipe would wait for a writer.
        if !metadata.is_file() {
            return Err(io::Error::other("not a regular file"));
        }
        Ok(Self { file: File::open(path)?, len: metadata.len() })
    }

    /// The first `count` bytes, or all if there are fewer.
    fn head(&self, count: usize) -> io::Result<Vec<u8>> {
        let mut bytes = vec![0; self.len.min(count as u64) as usize];
        self.file.read_exact_at(&mut bytes, 0)?;
        Ok(bytes)
    }
}

/// Every connection to a database reads through these files, so each costs one descriptor in all.
pub struct DatabaseFiles {
    pub main: OpenFile,
    pub geometry: Geometry,
    pub wal: Option<OpenFile>,
    /// The writer began a transaction, but had not yet changed the database.
    pub has_cold_journal: bool,
    /// The first error of a read is kept, since SQLite would reduce its cause to "disk I/O error".
    pub read_error: OnceLock<io::Error>,
    /// The number of the first page that was refused.
    pub damaged_page: OnceLock<u64>,
}

impl DatabaseFiles {
    /// `path` must have its links resolved, since SQLite puts its other files beside the real one.
    pub fn open(path: &Path) -> Result<Self> {
        let main = OpenFile::open(path).context("cannot open the file")?;
        let header = main.head(FILE_HEADER_BYTES).context("cannot read the file")?;
        ensure!(main.len > 0, "the file is empty\n{KILLED}");
        ensure!(
            header.starts_with(MAGIC) || MAGIC.starts_with(&header),
            "not an SQLite database\n{HOW_TO_RECORD}"
        );

        let journal = neighbour(path, "-journal")?.map(|journal| journal.head(JOURNAL_HEADER_BYTES));
        let journal = journal.transpose()?.unwrap_or_default();
        let is_written = |bytes: &[u8]| bytes.iter().any(|byte| *byte != 0);
        // A writer fills in the journal's magic number last, just before it changes the database itself.
        ensure!(
            !is_written(&journal[..journal.len().min(JOURNAL_MAGIC_BYTES)]),
            salvageable(
                "a leftover -journal file lies beside it, so the capture is unfinished\nThe profiler is still running, or was killed."
            )
        );
        // A finished transaction leaves the whole header zeroed.
        let has_cold_journal = is_written(&journal);
        let wal = neighbour(path, "-wal")?;
        let header = header
            .first_chunk()
            .with_context(|| format!("the file is cut off inside its header\n{KILLED}"))?;
        let geometry = Geometry::of(header);
        // Pages past the end of the file may rightly be in the log, if there is one.
        if wal.is_none() {
            check_length(header, geometry.page_bytes as u64, main.len)?;
        }
        Ok(Self {
            main,
            geometry,
            wal,
            has_cold_journal,
            read_error: OnceLock::new(),
            damaged_page: OnceLock::new(),
        })
    }
}

/// The file whose name is the database's plus `ending`, unless it is absent or empty.
fn neighbour(path: &Path, ending: &str) -> Result<Option<OpenFile>> {
    match OpenFile::open(&with_ending(path, ending)) {
        Ok(file) => Ok(Some(file).filter(|file| file.len > 0)),
        Err(error) if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::InvalidFilename) => Ok(None),
        Err(error) => Err(error).with_context(|| format!("cannot open the {ending} file beside it")),
    }
}

fn check_length(header: &[u8], page_bytes: u64, len: u64) -> Result<()> {
    let number = |at: usize, bytes: usize| {
        header[at..at + bytes].iter().fold(0, |sum, byte| sum << 8 | u64::from(*byte))
    };
    // The page count only holds if it was written by the latest change.
    let count_is_current = number(24, 4) == number(92, 4);
    let expected =
        if count_is_current { number(28, 4) * page_bytes } else { len.next_multiple_of(page_bytes.max(1)) };
    ensure!(
        len >= expected,
        salvageable(format!(
            "the file is cut off: it ends at {} but its header says {}, so {} are missing\n{KILLED}",
            HumanBytes(len),
            HumanBytes(expected),
            HumanBytes(expected.saturating_sub(len))
        ))
    );
    Ok(())
}
