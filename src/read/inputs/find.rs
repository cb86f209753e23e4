//! Finds the files that the user's arguments lead to. An archive counts as one file.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::fs;
use std::io::{self, ErrorKind};
use std::os::unix::fs::FileTypeExt;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow, ensure};
use serde::{Deserialize, Serialize};
use walkdir::WalkDir;

use super::content::{Content, Head};
use super::file::{FailedInput, FileId, InputFile};
use super::file_kind::FileKinds;
use super::file_names::{has_extension, names_an_archive, names_desktop_data};
use super::other_formats::HOW_TO_RECORD;
use super::{index_yaml, wildcards};
use crate::support::placeholders::expand_placeholders;
use crate::support::scratch::is_scratch_folder;
use crate::support::text::shown;

const PACKAGE_INDEX: &str = "index.yaml";

#[derive(Default, Hash, Serialize, Deserialize)]
pub struct Found {
    pub files: BTreeMap<FileId, InputFile>,
    /// Each argument and index entry, with why it led to nothing if it did. Another task may have more luck.
    pub requests: BTreeMap<String, Option<FailedInput>>,
    /// The paths that exist but cannot be listed.
    pub faults: Vec<FailedInput>,
    /// The files in folders whose first bytes cannot be read, each with the cause.
    pub unreadable: BTreeMap<String, String>,
}

pub fn find(arguments: &[PathBuf], command_line: &[OsString], kinds: &FileKinds) -> Found {
    let mut search = Search { kinds, found: Found::default() };
    for argument in arguments {
        // A name that exists means itself, whatever characters it has.
        match if argument.exists() {
            Ok(argument.clone())
        } else {
            expand_placeholders(argument, command_line)
        } {
            Ok(path) => search.request(argument, Path::new(""), &path, Search::add),
            Err(error) => search.found.faults.push(FailedInput::new(argument.display(), &error)),
        }
    }
    search.found
}

struct Search<'a> {
    kinds: &'a FileKinds,
    found: Found,
}

impl Search<'_> {
    /// Passes `name` in `folder`, or each match if it is a glob, to `add`, which says whether that led anywhere.
    fn request(
        &mut self,
        asked_for: &Path,
        folder: &Path,
        name: &Path,
        add: fn(&mut Self, &Path) -> Result<bool>,
    ) {
        let path = &folder.join(name);
        let matches = if path.exists() { None } else { wildcards::expand(folder, name) };
        let is_pattern = matches.is_some();
        let paths = match matches {
            Some(matches) => matches,
            _ if fs::symlink_metadata(path).is_err_and(|error| error.kind() == ErrorKind::NotFound) => {
                Vec::new()
            }
            _ => vec![path.to_owned()],
        };
        let mut led_anywhere = false;
        for path in &paths {
            led_anywhere |= add(self, path).unwrap_or_else(|error| self.fault(path, &error));
        }
        let cause = || match (paths.first(), is_pattern) {
            (None, true) => "no file matches this pattern".into(),
            (None, false) => "no such file or folder".into(),
            (Some(folder), _) => lack_in(folder, self.kinds),
        };
        let lack = (!led_anywhere).then(|| FailedInput::new(path.display(), &anyhow!(cause())));
        self.found.requests.insert(asked_for.display().to_string(), lack);
    }

    fn fault(&mut self, path: &Path, error: &anyhow::Error) -> bool {
        self.found.faults.push(FailedInput::new(path.display(), error));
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
                Ok(entry) if entry.file_type().is_dir() && is_scratch_folder(entry.path()) => {
                    walk.skip_current_dir();
                    continue;
                }
                Ok(entry) if entry.file_type().is_dir() => {
                    let index = entry.path().join(PACKAGE_INDEX);
                    if !(has_extension(entry.path(), &["rpdb"]) && index.exists()) {
                        continue;
                    }
                    walk.skip_current_dir();
                    (index.clone(), self.add_index(&index))
                }
                Ok(entry) => match is_input(entry.path(), self.kinds) {
                    Ok(true) => (entry.path().into(), self.add_file(entry.path(), false)),
                    Ok(false) => continue,
                    Err(cause) => {
                        self.note_unreadable(entry.path(), &cause);
                        continue;
                    }
                },
                Err(error) => {
                    let path = error.path().unwrap_or(folder).to_owned();
                    match error.into_io_error() {
                        Some(cause)
                            if cause.kind() != ErrorKind::NotFound || self.kinds.names_a_capture(&path) =>
                        {
                            (path, Err(cause).context("cannot open it"))
                        }
                        Some(cause) => {
                            self.note_unreadable(&path, &cause);
                            continue;
                        }
                        // A link to an enclosing folder loses nothing.
                        None => continue,
                    }
                }
            };
            led_anywhere |= outcome.unwrap_or_else(|error| self.fault(&path, &error));
        }
        led_anywhere
    }

    fn note_unreadable(&mut self, path: &Path, cause: &io::Error) {
        self.found.unreadable.insert(path.display().to_string(), cause.to_string());
    }

    fn add_index(&mut self, index: &Path) -> Result<bool> {
        let folder = index.parent().unwrap_or(Path::new(""));
        for entry in index_yaml::files(index)? {
            self.request(&folder.join(&entry), folder, Path::new(&entry), |search, path| {
                search.add_file(path, true)
            });
        }
        Ok(true)
    }

    fn add_file(&mut self, path: &Path, is_named: bool) -> Result<bool> {
        let is_pipe = fs::metadata(path).is_ok_and(|metadata| metadata.file_type().is_fifo());
        ensure!(!is_pipe, "a database cannot be read from a pipe");
        let id = FileId::of(path).context("cannot open the file")?;
        self.found
            .files
            .entry(id)
            .or_insert(InputFile { shown: path.display().to_string(), is_named })
            .is_named |= is_named;
        Ok(true)
    }
}

/// Whether a file that was met in a folder is to be converted, or else named with the reason why it is not.
fn is_input(path: &Path, kinds: &FileKinds) -> io::Result<bool> {
    if names_desktop_data(path) {
        return Ok(false);
    }
    if kinds.names_a_capture(path) || (names_an_archive(path) && path.is_file()) {
        return Ok(true);
    }
    let head = Head::of(path)?;
    let is_suspect = |head: &Head| kinds.refusal(path, head).is_some_and(|cause| cause.is_suspect());
    let inside = head.decoded();
    let is_promising = match kinds.content(inside.as_ref().unwrap_or(&head)) {
        Content::Capture(kind) => inside.is_some() || !kinds.0[kind].is_known_by_name(),
        content => content.is_packed(),
    };
    Ok(is_promising || is_suspect(&head) || inside.as_ref().is_some_and(is_suspect))
}

/// Why a folder gave no input. It may hold what the profiler wrote in place of a database.
fn lack_in(folder: &Path, kinds: &FileKinds) -> String {
    let lack = Vec::from_iter(kinds.0.iter().map(|kind| kind.noun_with_pattern())).join(" and no ");
    let mut files = WalkDir::new(folder).follow_links(true).sort_by_file_name().into_iter().flatten();
    let profile = files.find_map(|entry| {
        match Head::of(entry.path()).map(|head| kinds.content(&head.decoded().unwrap_or(head))) {
            Ok(Content::OtherFormat(format)) => {
                Some(format!("; {} is {}, which is not read", shown(entry.path()), format.name))
            }
            _ => None,
        }
    });
    format!("no {lack} in this folder or below it{}\n{HOW_TO_RECORD}", profile.unwrap_or_default())
}
