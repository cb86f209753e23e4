//! Everything that goes to standard error: remarks, errors, and progress as a bar or as plain lines.

use std::io::{self, IsTerminal, Write};
use std::time::{Duration, Instant};

use indicatif::{ProgressBar, ProgressStyle};
use parking_lot::Mutex;
use rocpd2otf2::internal::escaped;
use rocpd2otf2::{Error, Level, Observer};

use super::overall_progress::OverallProgress;

/// A log gets its first line of progress after this pause. The pauses then grow until they reach `LONGEST_PAUSE`.
const FIRST_PAUSE: Duration = Duration::from_secs(2);
const LONGEST_PAUSE: Duration = Duration::from_secs(60);

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Verbosity {
    /// The MPI tasks other than the leader print nothing.
    Silent,
    Quiet,
    Normal,
    Verbose,
}

pub struct Terminal {
    verbosity: Verbosity,
    /// The bar is hidden unless standard error is a terminal.
    bar: ProgressBar,
    started: Instant,
    shown: Mutex<Shown>,
}

struct Shown {
    overall: OverallProgress,
    /// When a log is next due a line, counted from the start.
    next_line: Duration,
}

impl Terminal {
    pub fn new(verbosity: Verbosity) -> Self {
        let shows_bar = verbosity >= Verbosity::Normal && io::stderr().is_terminal();
        // The threads that report progress draw the bar, so it needs no thread.
        let bar = if shows_bar { ProgressBar::new(100) } else { ProgressBar::hidden() };
        bar.set_style(
            ProgressStyle::with_template("{msg:10} {wide_bar} {percent:>3}% {elapsed}")
                .expect("the template is valid"),
        );
        let first_line = if verbosity == Verbosity::Verbose { Duration::ZERO } else { FIRST_PAUSE };
        let shown = Shown { overall: OverallProgress::default(), next_line: first_line };
        Self { verbosity, bar, started: Instant::now(), shown: Mutex::new(shown) }
    }

    pub fn end_progress(&self) {
        self.bar.finish_and_clear();
    }

    pub fn error(&self, error: &anyhow::Error) {
        self.end_progress();
        let text = error.downcast_ref().map_or_else(|| format!("{error:#}"), Error::with_flags);
        self.say(Verbosity::Quiet, "error: ", &text);
    }

    fn say(&self, least: Verbosity, prefix: &str, text: &str) {
        if self.verbosity >= least {
            let message = format!("{prefix}{}\n", indented(text));
            // There is nowhere left to report that standard error is closed.
            _ = self.bar.suspend(|| io::stderr().write_all(message.as_bytes()));
        }
    }
}

/// Indents every line but the first, so that no line can pass for a separate message.
pub fn indented(message: &str) -> String {
    Vec::from_iter(message.lines().map(escaped)).join("\n  ")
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
        let Some(mut shown) = self.shown.try_lock() else { return };
        let fraction = (done as f64 / total.max(1) as f64).min(1.0);
        if !self.bar.is_hidden() {
            self.bar.set_position(shown.overall.percent(activity, fraction));
            self.bar.set_message(activity);
            return;
        }
        // As a log's last line, 100% would look like a conversion that hangs at its end.
        let is_news = done < total || self.verbosity == Verbosity::Verbose;
        let elapsed = self.started.elapsed();
        if is_news && elapsed >= shown.next_line {
            shown.next_line = elapsed + elapsed.clamp(FIRST_PAUSE, LONGEST_PAUSE);
            let percent = (fraction * 100.0) as u64;
            self.say(Verbosity::Normal, "", &format!("{activity}: {percent}% after {} s", elapsed.as_secs()));
        }
    }
}
