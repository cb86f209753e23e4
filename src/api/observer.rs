//! What a conversion tells its caller while it runs.

use std::collections::BTreeSet;
use std::fmt::Display;

use crate::support::text::{counted, escaped};

/// Under MPI only the first task hears remarks, and each task's progress is that of its own share.
pub trait Observer: Sync {
    fn remark(&self, _level: Level, _text: &str) {}

    /// Called often, from any thread. `done` and `total` have no unit.
    fn progress(&self, _activity: &'static str, _done: u64, _total: u64) {}
}

/// Hears nothing.
impl Observer for () {}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Level {
    Detail,
    Note,
    Warning,
}

/// Passes each remark on once, however often a job is read, and keeps them for the report.
pub(crate) struct Remarks<'a> {
    observer: &'a dyn Observer,
    pub notes: Vec<String>,
    pub warnings: Vec<String>,
}

impl<'a> Remarks<'a> {
    pub fn new(observer: &'a dyn Observer) -> Self {
        Self { observer, notes: Vec::new(), warnings: Vec::new() }
    }

    pub fn detail(&self, text: String) {
        self.observer.remark(Level::Detail, &text);
    }

    pub fn note(&mut self, text: String) {
        if !self.notes.contains(&text) {
            self.observer.remark(Level::Note, &text);
            self.notes.push(text);
        }
    }

    pub fn warn(&mut self, text: String) {
        if !self.warnings.contains(&text) {
            self.observer.remark(Level::Warning, &text);
            self.warnings.push(text);
        }
    }

    pub fn note_on(&mut self, files: impl IntoIterator<Item = impl Display>, text: &str) {
        about(files, text).into_iter().for_each(|text| self.note(text));
    }

    pub fn warn_of(&mut self, files: impl IntoIterator<Item = impl Display>, text: &str) {
        about(files, text).into_iter().for_each(|text| self.warn(text));
    }
}

/// A line for each of a few files, or one line for a whole job's worth.
fn about(files: impl IntoIterator<Item = impl Display>, text: &str) -> Vec<String> {
    const MOST_LINES: usize = 5;
    let files: BTreeSet<_> = files.into_iter().map(|file| escaped(&file.to_string())).collect();
    match files.first() {
        Some(first) if files.len() > MOST_LINES => {
            vec![format!(
                "{first} and {}: {text}",
                counted(files.len() as u64 - 1, "other file", "other files")
            )]
        }
        _ => files.iter().map(|file| format!("{file}: {text}")).collect(),
    }
}
