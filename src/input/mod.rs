//! Turns what the user named (files, globs, folders, packages and indexes) into a list of database files.

mod index;
mod offsets;
mod text;

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::fs;
use std::io::ErrorKind;
use std::os::unix::fs::{FileTypeExt, MetadataExt};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow, ensure};
use serde::{Deserialize, Serialize};
use walkdir::WalkDir;

use crate::placeholders::expand_placeholders;
use crate::report::Skipped;
pub use offsets::read_offsets;

const DATABASE_EXTENSIONS: [&str; 5] = ["db", "rocpd", "rpd", "sqlite", "sqlite3"];
const PACKAGE_INDEX: &str = "index.yaml";

/// Equal for a file that two tasks see on a shared disk, and different for equal paths on local ones.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct FileId {
    /// With links resolved.
    pub path: OsString,
    pub bytes: u64,
    inode: u64,
    modified: (i64, i64),
}

#[derive(Clone, Hash, Serialize, Deserialize)]
pub struct InputFile {
    /// The path as the user would know it.
    pub shown: String,
    /// Whether it was asked for, as opposed to met in a folder.
    pub is_named: bool,
}

#[derive(Default, Hash, Serialize, Deserialize)]
pub struct Found {
    pub files: BTreeMap<FileId, InputFile>,
    /// Each argument and index entry, with why it led to nothing if it did. Another task may have more luck.
    pub requests: BTreeMap<String, Option<Skipped>>,
    /// What exists but cannot be listed.
    pub faults: Vec<Skipped>,
}

pub fn find(arguments: &[PathBuf]) -> Found {
    let mut found = Found::default();
    for argument in arguments {
        // A name that exists means itself, whatever characters it has.
        match if argument.exists() { Ok(argument.clone()) } else { expand_placeholders(argument) } {
            Ok(path) => found.request(argument, &path, Found::add),
            Err(error) => found.faults.push(Skipped::new(argument.display(), &error)),
        }
    }
    found
}

impl Found {
    /// Passes `path`, or each match if it is a glob, to `add`, which says whether that led anywhere.
    fn request(&mut self, asked_for: &Path, path: &Path, add: fn(&mut Self, &Path) -> Result<bool>) {
        let pattern = path.to_str().filter(|text| text.contains(['*', '?', '[']) && !path.exists());
        let paths = match pattern.map(glob::glob) {
            Some(Ok(matches)) => {
                matches.map(|outcome| outcome.unwrap_or_else(|error| error.path().into())).collect()
            }
            _ if fs::symlink_metadata(path).is_err_and(|error| error.kind() == ErrorKind::NotFound) => {
                Vec::new()
            }
            _ => vec![path.to_owned()],
        };
        let mut led_anywhere = false;
        for path in &paths {
            led_anywhere |= add(self, path).unwrap_or_else(|error| self.fault(path, &error));
        }
        let cause = match (paths.is_empty(), pattern) {
            (true, Some(_)) => "no file matches this pattern",
            (true, None) => "no such file or folder",
            (false, _) => "no database (*.db) in this folder or below it",
        };
        let lack = (!led_anywhere).then(|| Skipped::new(path.display(), &anyhow!(cause)));
        self.requests.insert(asked_for.display().to_string(), lack);
    }

    fn fault(&mut self, path: &Path, error: &anyhow::Error) -> bool {
        self.faults.push(Skipped::new(path.display(), error));
        true
    }

    fn add(&mut self, path: &Path) -> Result<bool> {
        if path.is_dir() {
            Ok(self.add_folder(path))
        } else if has_extension(path, &["yaml", "yml"]) {
            self.add_index(path)
        } else {
            self.add_file(path, true)
        }
    }

    fn add_folder(&mut self, folder: &Path) -> bool {
        let mut led_anywhere = false;
        let mut walk = WalkDir::new(folder).follow_links(true).sort_by_file_name().into_iter();
        while let Some(entry) = walk.next() {
            let (path, outcome) = match entry {
                Ok(entry) if entry.file_type().is_dir() => {
                    let index = entry.path().join(PACKAGE_INDEX);
                    if !(has_extension(entry.path(), &["rpdb"]) && index.exists()) {
                        continue;
                    }
                    walk.skip_current_dir();
                    (index.clone(), self.add_index(&index))
                }
                Ok(entry) if has_extension(entry.path(), &DATABASE_EXTENSIONS) => {
                    (entry.path().into(), self.add_file(entry.path(), false))
                }
                Ok(_) => continue,
                Err(error) => {
                    let path = error.path().unwrap_or(folder).to_owned();
                    // A link in a circle, or a broken one that was never a database, loses nothing.
                    match error.into_io_error() {
                        Some(cause)
                            if cause.kind() != ErrorKind::NotFound
                                || has_extension(&path, &DATABASE_EXTENSIONS) =>
                        {
                            (path, Err(cause).context("cannot open it"))
                        }
                        _ => continue,
                    }
                }
            };
            led_anywhere |= outcome.unwrap_or_else(|error| self.fault(&path, &error));
        }
        led_anywhere
    }

    fn add_index(&mut self, index: &Path) -> Result<bool> {
        let folder = index.parent().unwrap_or(Path::new(""));
        for entry in index::files(index)? {
            let literal = folder.join(&entry);
            // The folder's own name is no pattern.
            let is_pattern = !literal.exists() && entry.contains(['*', '?', '[']);
            let escaped_folder = folder.to_str().filter(|_| is_pattern).map(glob::Pattern::escape);
            let path = escaped_folder.map_or(literal.clone(), |folder| Path::new(&folder).join(&entry));
            self.request(&literal, &path, |found, path| found.add_file(path, true));
        }
        Ok(true)
    }

    fn add_file(&mut self, path: &Path, is_named: bool) -> Result<bool> {
        let is_pipe = fs::metadata(path).is_ok_and(|metadata| metadata.file_type().is_fifo());
        ensure!(!is_pipe, "a database cannot be read from a pipe");
        let real = path.canonicalize().context("cannot open the file")?;
        let metadata = fs::metadata(&real).context("cannot open the file")?;
        let id = FileId {
            path: real.into(),
            bytes: metadata.len(),
            inode: metadata.ino(),
            modified: (metadata.mtime(), metadata.mtime_nsec()),
        };
        self.files.entry(id).or_insert(InputFile { shown: path.display().to_string(), is_named }).is_named |=
            is_named;
        Ok(true)
    }
}

fn has_extension(path: &Path, extensions: &[&str]) -> bool {
    path.extension().is_some_and(|own| extensions.iter().any(|extension| own.eq_ignore_ascii_case(extension)))
}
