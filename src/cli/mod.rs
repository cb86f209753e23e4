//! The command line. Only this module knows clap, the terminal, signals and exit codes.

mod flags;
mod generate;
mod options;
mod summary;
mod terminal;

use std::io::{self, Write};
use std::process::ExitCode;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::time::Instant;

use anyhow::{Context, Result};
use clap::error::ErrorKind;
use clap::{CommandFactory, FromArgMatches};
use rocpd2otf2::internal::{STANDARD_OUTPUT, own_status};
use rocpd2otf2::{Alignment, Converter, Options, Team};
use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM, SIGXFSZ};

use flags::Flags;
use terminal::{Terminal, Verbosity};

const FAILURE: u8 = 1;
const USAGE: u8 = 2;
const SKIPPED_INPUTS: u8 = 3;

pub fn run() -> ExitCode {
    // MPI starts before the flags are checked, so that only one task reports a mistake in them.
    let team = if std::env::args_os().any(|argument| argument == "--mpi") {
        mpi_team()
    } else {
        Ok(Team::default())
    };
    let team = match team {
        Ok(team) => team,
        Err(error) => return usage(&error, true),
    };
    let parsed = parse(team.is_leader());
    // Variables and files differ between hosts, so the tasks may not all come to the same verdict.
    let objection = team.first_objection(parsed.as_ref().err().map(|error| error.to_string()));
    let (flags, options, remarks) = match (parsed, objection) {
        (Ok(parsed), None) => parsed,
        (Err(error), _) => return usage(&error, team.is_leader()),
        (_, Some(objection)) => {
            return usage(&usage_error(objection.trim_start_matches("error: ")), team.is_leader());
        }
    };
    let verbosity = match (team.is_leader(), flags.quiet, flags.verbose) {
        (false, ..) => Verbosity::Silent,
        (_, true, _) => Verbosity::Quiet,
        (_, _, true) => Verbosity::Verbose,
        _ => Verbosity::Normal,
    };
    let terminal = Terminal::new(verbosity);
    remarks
        .iter()
        .for_each(|remark| rocpd2otf2::Observer::remark(&terminal, rocpd2otf2::Level::Warning, remark));

    let signal = Arc::new(AtomicUsize::new(0));
    let outcome = execute(&flags, &options, &team, &terminal, &signal);
    let code = outcome.unwrap_or_else(|error| {
        terminal.error(&error);
        FAILURE
    });
    drop(team);
    // Dying of the signal tells a shell to stop its script too.
    if let (FAILURE, signal @ 1..) = (code, signal.load(Ordering::Relaxed)) {
        _ = signal_hook::low_level::emulate_default_handler(signal as i32);
    }
    code.into()
}

fn parse(is_leader: bool) -> Result<(Flags, Options, Vec<String>), clap::Error> {
    let matches = Flags::command().try_get_matches()?;
    let flags = Flags::from_arg_matches(&matches)?;
    let (options, remarks) =
        options::from_flags(&flags, &matches).map_err(|error| usage_error(&format!("{error:#}")))?;
    // Only the leader reads the file, so only it has to see it.
    if let Some(Alignment::File(path)) = options.alignment.as_ref().filter(|_| is_leader)
        && !path.exists()
    {
        return Err(usage_error(
            "--align: expected none, start, marker:NAME, rccl or an existing file of `host offset_ns` lines",
        ));
    }
    Ok((flags, options, remarks))
}

fn usage_error(message: &str) -> clap::Error {
    Flags::command().error(ErrorKind::ArgumentConflict, message)
}

/// clap also delivers `--help` and `--version` as errors.
fn usage(error: &clap::Error, speaks: bool) -> ExitCode {
    if speaks {
        _ = error.print();
    }
    if error.use_stderr() { USAGE.into() } else { ExitCode::SUCCESS }
}

#[cfg(feature = "mpi")]
fn mpi_team() -> Result<Team, clap::Error> {
    Team::mpi().map_err(|error| usage_error(&error.to_string()))
}

#[cfg(not(feature = "mpi"))]
fn mpi_team() -> Result<Team, clap::Error> {
    Err(usage_error(
        "this build has no MPI support\n  \
         Load your site's MPI, so that mpicc is on the PATH, and run `cargo install --locked --path . --features mpi` in the sources.",
    ))
}

fn execute(
    flags: &Flags,
    options: &Options,
    team: &Team,
    terminal: &Terminal,
    signal: &Arc<AtomicUsize>,
) -> Result<u8> {
    if let Some(kind) = flags.generate {
        print(&generate::generate(kind)?, io::stdout())?;
        return Ok(0);
    }
    let started = Instant::now();
    let converter = Converter::new(options).observer(terminal).team(team).stop_on(catch_signals(signal)?);
    let skipped = if flags.list {
        let Some(listing) = converter.list()? else { return Ok(0) };
        terminal.end_progress();
        print(&summary::listing(&listing), io::stdout())?;
        listing.skipped
    } else {
        let Some(report) = converter.convert()? else { return Ok(0) };
        terminal.end_progress();
        let is_stdout_taken =
            [&options.perfetto, &options.report].into_iter().flatten().any(|path| path == STANDARD_OUTPUT);
        let out: Box<dyn Write> =
            if is_stdout_taken { Box::new(io::stderr()) } else { Box::new(io::stdout()) };
        if !flags.quiet {
            // The trace is published, so a summary that cannot be shown is no failure.
            _ = print(&summary::summary(&report, started.elapsed()), out);
        }
        report.skipped
    };
    Ok(if skipped.is_empty() { 0 } else { SKIPPED_INPUTS })
}

/// Returns the flag that asks the conversion to stop; `signal` gets the number of the cause.
fn catch_signals(signal: &Arc<AtomicUsize>) -> Result<Arc<AtomicBool>> {
    let stop = Arc::new(AtomicBool::new(false));
    for number in [SIGINT, SIGTERM].into_iter().chain((!ignores_hangup()).then_some(SIGHUP)) {
        signal_hook::flag::register_usize(number, signal.clone(), number as usize)?;
        signal_hook::flag::register(number, stop.clone())?;
    }
    // Once caught, passing `ulimit -f` makes the write fail, like a full disk, instead of killing us.
    signal_hook::flag::register(SIGXFSZ, Arc::default())?;
    Ok(stop)
}

/// As under `nohup`, which catching the signal would defeat.
fn ignores_hangup() -> bool {
    let ignored = own_status("SigIgn:").and_then(|mask| u64::from_str_radix(&mask, 16).ok());
    ignored.is_none_or(|mask| mask & 1 << (SIGHUP - 1) != 0)
}

/// A reader that has seen enough, like `head`, is no error.
fn print(text: &str, mut out: impl Write) -> Result<()> {
    match out.write_all(text.as_bytes()).and_then(|()| out.flush()) {
        Err(error) if error.kind() == io::ErrorKind::BrokenPipe => Ok(()),
        outcome => outcome.context("cannot write to standard output"),
    }
}
