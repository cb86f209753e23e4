//! Everything that goes to standard error: remarks, errors, and progress as a bar or as plain lines.

use std::io::{self, IsTerminal, Write};
use std::time::{Duration, Instant};

use indicatif::{ProgressBar, ProgressStyle};
use parking_lot::Mutex;
use rocpd2otf2::internal::escaped;
use rocpd2otf2::{Level, Observer};

/// A log gets its first line of progress after this, and then ever fewer, down to one in `LONGEST_PAUSE`.
const FIRST_PAUSE: Duration = Duration::from_secs(2);
const LONGEST_PAUSE: Duration = Duration::from_secs(60);

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Verbosity {
    /// For the MPI tasks that are not the leader.
    Silent,
    Quiet,
    Normal,
    Verbose,
}

pub struct Terminal {
    verbosity: Verbosity,
    /// Hidden unless standard error is a terminal.
    bar: ProgressBar,
    started: Instant,
    /// When a log is next due a line, counted from the start.
    next_line: Mutex<Duration>,
}

impl Terminal {
    pub fn new(verbosity: Verbosity) -> Self {
        let shows_bar = verbosity >= Verbosity::Normal && io::stderr().is_terminal();
        let bar = if shows_bar { ProgressBar::no_length() } else { ProgressBar::hidden() };
        bar.set_style(
            ProgressStyle::with_template("{msg:10} {wide_bar} {percent:>3}% {elapsed}")
                .expect("the template is valid"),
        );
        let first_line = if verbosity == Verbosity::Verbose { Duration::ZERO } else { FIRST_PAUSE };
        Self { verbosity, bar, started: Instant::now(), next_line: Mutex::new(first_line) }
    }

    pub fn end_progress(&self) {
        self.bar.finish_and_clear();
    }

    pub fn error(&self, error: &anyhow::Error) {
        self.end_progress();
        self.say(Verbosity::Quiet, "error: ", &format!("{error:#}"));
    }

    /// Further lines are indented, so that no file name can pass for a message of its own.
    fn say(&self, least: Verbosity, prefix: &str, text: &str) {
        if self.verbosity >= least {
            let message = format!("{prefix}{}\n", text.lines().map(escaped).collect::<Vec<_>>().join("\n  "));
            // There is nowhere left to report that standard error is closed.
            _ = self.bar.suspend(|| io::stderr().write_all(message.as_bytes()));
        }
    }
}

impl Observer for Terminal {
    fn remark(&self, level: Level, text: &str) {
        match level {
            Level::Detail => self.say(Verbosity::Verbose, "", text),
            Level::Note => self.say(Verbosity::Normal, "note: ", text),
            _ => self.say(Verbosity::Quiet, "warning: ", text),
        }
    }

    fn progress(&self, activity: &'static str, done: u64, total: u64) {
        // A worker that finds another one reporting has nothing to add.
        let Some(mut next_line) = self.next_line.try_lock() else { return };
        let elapsed = self.started.elapsed();
        if !self.bar.is_hidden() {
            self.bar.set_message(activity);
            self.bar.set_length(total);
            self.bar.set_position(done);
        } else if elapsed >= *next_line {
            *next_line = elapsed + elapsed.clamp(FIRST_PAUSE, LONGEST_PAUSE);
            self.say(
                Verbosity::Normal,
                "",
                &format!("{activity}: {}% after {} s", done * 100 / total.max(1), elapsed.as_secs()),
            );
        }
    }
}
