//! What the user asked for, or why that is wrong usage.

use std::ffi::OsString;
use std::path::Path;

use anyhow::{Result, ensure};
use clap::error::ErrorKind;
use clap::{ArgMatches, CommandFactory, FromArgMatches};
use rocpd2otf2::internal::escaped;
use rocpd2otf2::{Alignment, Annotations, Options};

use super::flags::Flags;
use super::terminal::{Verbosity, indented};
use super::values::{Generated, OutputFormat};
use super::{arguments, options, outputs};

/// Started under this name, the program stands in for AMD's script of that name.
const AMDS_PERFETTO_CONVERTER: &str = "rocpd2pftrace";

pub struct Request {
    pub action: Action,
    pub options: Options,
    /// The limit on the slowdown, in percent.
    pub fail_above: Option<f64>,
    pub verbosity: Verbosity,
    /// Warnings about flags that have no effect, or probably not the effect that was meant.
    pub warnings: Vec<String>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Action {
    ShortHelp,
    Generate(Generated),
    List,
    /// Write traces, the page or the summary.
    Convert,
}

impl Request {
    /// The first word is the program's name.
    pub fn parse(words: impl Iterator<Item = OsString>, is_leader: bool) -> Result<Self, clap::Error> {
        let wrong_usage = |error: anyhow::Error| usage_error(&format!("{error:#}"));
        let command_line = Vec::from_iter(words);
        let words = arguments::prepare(command_line.clone()).map_err(wrong_usage)?;
        let matches =
            Flags::command().try_get_matches_from(&words).map_err(|error| made_printable(error, &words))?;
        let flags = Flags::from_arg_matches(&matches)?;
        let request = Self::new(&flags, &matches, command_line).map_err(wrong_usage)?;
        // Only the leader reads the file, so the other tasks need not see it.
        if let Alignment::File(path) = &request.options.alignment
            && is_leader
            && !path.exists()
        {
            return Err(usage_error(
                "--align: expected auto, collectives, none, start, marker:NAME or an existing file of `host offset_ns` lines",
            ));
        }
        Ok(request)
    }

    fn new(flags: &Flags, matches: &ArgMatches, command_line: Vec<OsString>) -> Result<Self> {
        let action = match flags.generate {
            _ if flags.short_help => Action::ShortHelp,
            Some(kind) => Action::Generate(kind),
            None if flags.list => Action::List,
            None => Action::Convert,
        };
        let verbosity = match (flags.quiet, flags.verbose) {
            (true, _) => Verbosity::Quiet,
            (_, true) => Verbosity::Verbose,
            _ => Verbosity::Normal,
        };
        let program = command_line.first().and_then(|path| Path::new(path).file_name());
        let (format, annotations) = if program.is_some_and(|name| name == AMDS_PERFETTO_CONVERTER) {
            (OutputFormat::Pftrace, Annotations::Amd)
        } else {
            (OutputFormat::Otf2, Annotations::Own)
        };

        let mut options = options::from_flags(flags, annotations, command_line)?;
        let mut warnings = Vec::new();
        if matches!(action, Action::List | Action::Convert) {
            ensure!(
                !options.inputs.is_empty(),
                "no input was given\nName a database, a folder or an archive, with or without --input. -h has examples."
            );
            warnings = outputs::set(&mut options, flags, matches, format)?;
            options.check()?;
        }
        Ok(Self { action, options, fail_above: flags.fail_above, verbosity, warnings })
    }
}

pub fn usage_error(message: &str) -> clap::Error {
    Flags::command().error(ErrorKind::ArgumentConflict, indented(message))
}

/// clap repeats a refused word unescaped, and a shell's `*` can turn any file's name into such a word.
fn made_printable(error: clap::Error, words: &[OsString]) -> clap::Error {
    let printable = words.iter().map(|word| escaped(&word.to_string_lossy()));
    match Flags::command().try_get_matches_from(printable) {
        Err(printable_error) if printable_error.kind() == error.kind() => printable_error,
        _ => usage_error(error.to_string().lines().next().unwrap_or_default().trim_start_matches("error: ")),
    }
}
