//! `rocpd2otf2 record`: runs a command with the MPI recorder preloaded.

mod library;

use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode};
use std::{env, fs, io};

use anyhow::{Context, Result, anyhow, ensure};
use clap::error::{ContextKind, ContextValue};
use clap::{CommandFactory, Parser};
use clap_mangen::roff::{Roff, roman};
use rocpd2otf2::internal::shown;
use rustix::fs::{Access, access};

use super::terminal::{Terminal, Verbosity};

/// The first argument that selects this command.
pub const WORD: &str = "record";

/// These three are the codes of `env`, `nice` and `timeout`, which a command's own seldom are.
const CANNOT_RECORD: u8 = 125;
const CANNOT_RUN: u8 = 126;
const NOT_FOUND: u8 = 127;

/// `man` indents by seven columns of eighty.
const MAN_PAGE_COLUMNS: usize = 72;

const EXAMPLES: &str = "\
Examples:
  mpirun -n 4 rocpd2otf2 record -d job -- ./app
  srun rocpd2otf2 record -d job -- rocprofv3 --runtime-trace -d job -- ./app

The exit status is the command's, or else 2 for wrong usage, 125 if recording cannot be set up, 126 if the \
command cannot be run, and 127 if it is not found. To convert a folder named record, write ./record.";

/// Runs a command and logs its MPI calls, with no recompiling
///
/// Each process that starts MPI writes one log, FOLDER/HOST_PID.mpilog. Put this after the launcher, so that it
/// runs once for each rank. It knows Open MPI, and MPICH with its relatives such as Cray's.
#[derive(Parser)]
#[command(name = WORD, after_help = EXAMPLES)]
#[command(override_usage = "rocpd2otf2 record -d <FOLDER> -- <COMMAND>...")]
struct RecordFlags {
    /// The folder for the logs, which is made if it is missing
    #[arg(short = 'd', long, value_name = "FOLDER")]
    output_path: PathBuf,

    /// The program and its arguments
    #[arg(required = true, trailing_var_arg = true, value_name = "COMMAND")]
    command: Vec<OsString>,
}

/// Returns only if the command could not be started.
pub fn run() -> ExitCode {
    let flags = RecordFlags::try_parse_from(env::args_os().skip(1)).unwrap_or_else(|mut error| {
        if Path::new(WORD).exists() {
            let tip = format!("to convert the folder named {WORD}, write ./{WORD}");
            error.insert(ContextKind::Suggested, ContextValue::StyledStrs(vec![tip.into()]));
        }
        error.exit()
    });
    let (code, error) = match prepare(&flags) {
        Ok(mut command) => {
            let error = command.exec();
            let code = if error.kind() == io::ErrorKind::NotFound { NOT_FOUND } else { CANNOT_RUN };
            (code, anyhow!("cannot run {}: {error}", shown(Path::new(&flags.command[0]))))
        }
        Err(error) => (CANNOT_RECORD, error),
    };
    Terminal::new(Verbosity::Quiet).error(&error);
    code.into()
}

pub fn append_to_man_page(page: &mut Vec<u8>) -> io::Result<()> {
    let help = RecordFlags::command().term_width(MAN_PAGE_COLUMNS).render_long_help().to_string();
    let mut section = Roff::new();
    section.control("SH", ["RECORDING MPI"]).control("nf", []).text([roman(help)]).control("fi", []);
    section.to_writer(page)
}

fn prepare(flags: &RecordFlags) -> Result<Command> {
    ensure!(!mpi_recorder::LIBRARY.is_empty(), "recording needs a build for x86-64 Linux with glibc");
    let folder = writable_folder(&flags.output_path).map_err(|error| {
        anyhow!("cannot write logs to {}: {error}\nName another folder with -d.", shown(&flags.output_path))
    })?;
    let library = library::install().context("cannot unpack the recorder")?;
    let mut command = Command::new(&flags.command[0]);
    command.args(&flags.command[1..]).env(mpi_recorder::FOLDER_VARIABLE, folder);
    command
        .env("LD_PRELOAD", preload_list(&env::var_os("LD_PRELOAD").unwrap_or_default(), library.as_os_str()));
    Ok(command)
}

/// The path is absolute, since the program may change its folder before it starts MPI.
fn writable_folder(folder: &Path) -> io::Result<PathBuf> {
    fs::create_dir_all(folder)?;
    access(folder, Access::WRITE_OK | Access::EXEC_OK)?;
    std::path::absolute(folder)
}

/// What is preloaded already stays first, as a sanitizer's library demands.
fn preload_list(existing: &OsStr, library: &OsStr) -> OsString {
    let entries = existing.as_bytes().split(|byte| library::SEPARATORS.contains(byte)).map(OsStr::from_bytes);
    let others = entries.filter(|entry| !entry.is_empty() && *entry != library);
    Vec::from_iter(others.chain([library])).join(OsStr::new(":"))
}
