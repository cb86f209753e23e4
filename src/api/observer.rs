//! What a conversion tells its caller while it runs.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Display;

use serde::{Deserialize, Serialize};

use crate::support::text::{counted, escaped};

/// Under MPI only the first task hears remarks, and each task reports the progress of its share of the inputs.
pub trait Observer: Sync {
    fn remark(&self, _level: Level, _text: &str) {}

    /// This is called often, from any thread. `done` and `total` have no unit.
    fn progress(&self, _activity: &'static str, _done: u64, _total: u64) {}
}

/// The observer that ignores everything.
impl Observer for () {}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[non_exhaustive]
pub enum Level {
    Detail,
    Note,
    Warning,
}

/// Something to tell the user about one input. Tasks send their remarks to the leader, which shows them.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Remark {
    level: Level,
    text: String,
}

impl Remark {
    pub fn new(level: Level, text: String) -> Self {
        Self { level, text }
    }

    pub fn note(text: impl Into<String>) -> Self {
        Self { level: Level::Note, text: text.into() }
    }

    pub fn warning(text: impl Into<String>) -> Self {
        Self { level: Level::Warning, text: text.into() }
    }
}

/// Passes each remark on once, however often a job is read, and keeps them for the report.
pub struct Remarks<'a> {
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
        self.say(Level::Note, text);
    }

    pub fn warn(&mut self, text: String) {
        self.say(Level::Warning, text);
    }

    /// Takes each remark with its file. A few files get a line each, and a whole job's worth get one line.
    pub fn about_files(&mut self, remarks: impl IntoIterator<Item = (impl Display, Remark)>) {
        const MOST_LINES: usize = 5;
        let mut by_remark: BTreeMap<Remark, BTreeSet<String>> = BTreeMap::new();
        for (file, remark) in remarks {
            by_remark.entry(remark).or_default().insert(escaped(&file.to_string()));
        }
        for (Remark { level, text }, files) in by_remark {
            match files.first() {
                Some(first) if files.len() > MOST_LINES => {
                    let others = counted(files.len() as u64 - 1, "other file", "other files");
                    self.say(level, format!("{first} and {others}: {text}"));
                }
                _ => files.iter().for_each(|file| self.say(level, format!("{file}: {text}"))),
            }
        }
    }

    pub fn about_each(&mut self, files: impl IntoIterator<Item = impl Display>, remark: Remark) {
        self.about_files(files.into_iter().map(|file| (file, remark.clone())));
    }

    fn say(&mut self, level: Level, text: String) {
        let said = match level {
            Level::Detail => return self.detail(text),
            Level::Note => &mut self.notes,
            Level::Warning => &mut self.warnings,
        };
        if !said.contains(&text) {
            self.observer.remark(level, &text);
            said.push(text);
        }
    }
}
