//! The command line. Only this module parses arguments and knows the terminal, signals and exit codes.
//!
//! The library's enums derive clap's `ValueEnum`, so that the flags need no copy of each.

mod arguments;
mod flags;
mod gate_text;
mod help;
mod job_text;
mod list_text;
mod man_and_completions;
mod options;
mod outputs;
mod overall_progress;
mod record;
mod report_text;
mod request;
mod screen;
mod signals;
mod standard_output;
mod terminal;
mod values;

use std::io::{self, Write};
use std::process::ExitCode;
use std::time::Instant;

use anyhow::{Result, anyhow, bail};
use rocpd2otf2::internal::writes_to_standard_output;
use rocpd2otf2::{Converter, Level, Observer, Skipped, Team, Verdict};

use request::{Action, Request, usage_error};
use signals::Signals;
use terminal::{Terminal, Verbosity};

const SUCCESS: u8 = 0;
const FAILURE: u8 = 1;
const USAGE: u8 = 2;
const INCOMPLETE: u8 = 3;
const SLOWER: u8 = 4;

pub fn run() -> ExitCode {
    if std::env::args_os().nth(1).is_some_and(|word| word == record::WORD) {
        return record::run();
    }
    // MPI starts before the flags are checked, so that only one task reports a mistake in them.
    let wants_mpi = std::env::args_os().any(|argument| argument == "--mpi");
    let team = match if wants_mpi { mpi_team() } else { Ok(Team::default()) } {
        Ok(team) => team,
        Err(error) => return usage(&error, true),
    };
    let request = match agreed_request(&team) {
        Ok(request) => request,
        Err(error) => return usage(&error, team.is_leader()),
    };
    let terminal = Terminal::new(if team.is_leader() { request.verbosity } else { Verbosity::Silent });
    for warning in &request.warnings {
        terminal.remark(Level::Warning, warning);
    }

    let signals = Signals::default();
    let code = execute(&request, &team, &terminal, &signals).unwrap_or_else(|error| {
        terminal.error(&error);
        FAILURE
    });
    drop(team);
    if code == FAILURE {
        signals.die_of_the_one_caught();
    }
    code.into()
}

/// Variables and files differ between hosts, so the tasks may not all come to the same result.
fn agreed_request(team: &Team) -> Result<Request, clap::Error> {
    let parsed = Request::parse(std::env::args_os(), team.is_leader());
    let error = team.first_error(parsed.as_ref().err().map(|error| error.to_string()));
    match error {
        Some(error) if parsed.is_ok() => Err(usage_error(error.trim_start_matches("error: "))),
        _ => parsed,
    }
}

/// clap also delivers `--help` and `--version` as errors.
fn usage(error: &clap::Error, speaks: bool) -> ExitCode {
    if speaks {
        _ = error.print();
    }
    if error.use_stderr() { USAGE.into() } else { SUCCESS.into() }
}

#[cfg(feature = "mpi")]
fn mpi_team() -> Result<Team, clap::Error> {
    Team::mpi().map_err(|error| usage_error(&error.to_string()))
}

#[cfg(not(feature = "mpi"))]
fn mpi_team() -> Result<Team, clap::Error> {
    Err(usage_error(
        "this build has no MPI support\n\
         Load your site's MPI, so that mpicc is on the PATH, and run `cargo install --locked --path . --features mpi` in the sources.",
    ))
}

fn execute(request: &Request, team: &Team, terminal: &Terminal, signals: &Signals) -> Result<u8> {
    let options = &request.options;
    let is_result_printed = request.action != Action::Convert || writes_to_standard_output(options);
    let is_result_lost = is_result_printed && team.is_leader() && !standard_output::is_writable();
    if team.first_error(is_result_lost.then(String::new)).is_some() {
        bail!("cannot write to standard output, which is closed\nSend it to a file or a pipe.");
    }

    let converter = Converter::new(options).observer(terminal).team(team);
    match request.action {
        Action::ShortHelp => print_once(help::SHORT, team),
        Action::Generate(kind) => print_once(&man_and_completions::generate(kind)?, team),
        Action::List => list(converter.stop_on(signals.catch()?), request, terminal),
        Action::Convert => convert(converter.stop_on(signals.catch()?), request, terminal),
    }
}

fn print_once(text: &str, team: &Team) -> Result<u8> {
    if team.is_leader() {
        standard_output::print(text)?;
    }
    Ok(SUCCESS)
}

fn list(converter: Converter<'_>, request: &Request, terminal: &Terminal) -> Result<u8> {
    let Some(listing) = converter.list()? else { return Ok(SUCCESS) };
    terminal.end_progress();
    standard_output::print(&list_text::text(&listing, request.verbosity == Verbosity::Verbose))?;
    Ok(exit_code(&listing.skipped, &listing.salvaged))
}

fn convert(converter: Converter<'_>, request: &Request, terminal: &Terminal) -> Result<u8> {
    let started = Instant::now();
    let Some(report) = converter.convert()? else { return Ok(SUCCESS) };
    terminal.end_progress();
    if request.verbosity > Verbosity::Quiet {
        let text = report_text::text(&report, &request.options, started.elapsed());
        // The result is published, so a recap that cannot be shown is no failure.
        if writes_to_standard_output(&request.options) {
            _ = io::stderr().write_all(text.as_bytes());
        } else {
            _ = standard_output::print(&text);
        }
    }
    let code = exit_code(&report.skipped, &report.salvaged);
    let Some((limit, gate)) = request.fail_above.zip(report.gate) else { return Ok(code) };
    let verdict = gate.verdict(limit);
    let code = match verdict {
        Verdict::Passed => return Ok(code),
        Verdict::Slower(_) | Verdict::MedianSlower(_) => SLOWER,
        Verdict::StepsNotJudged if code == INCOMPLETE => INCOMPLETE,
        _ => FAILURE,
    };
    terminal.error(&anyhow!(gate_text::why_not_passed(verdict, limit)));
    Ok(code)
}

fn exit_code(skipped: &[Skipped], salvaged: &[Skipped]) -> u8 {
    if skipped.is_empty() && salvaged.is_empty() { SUCCESS } else { INCOMPLETE }
}
