//! One program on one input with some flags.

use std::fmt;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result};

use crate::flags::Flags;
use crate::inputs::Input;

const TEMPORAL_BREAKDOWN: &str = "import sys; from hta.trace_analysis import TraceAnalysis; \
    print(TraceAnalysis(trace_dir=sys.argv[1]).get_temporal_breakdown(visualize=False))";

#[derive(Clone, Copy, PartialEq)]
pub enum Program {
    Ours,
    Other,
    Amd,
    Floor,
    Hta,
    /// The benchmark itself, with `--only-parse`.
    Parser,
    /// The benchmark itself, with `--library-input`. It takes no flags but `--summary`.
    Library,
}

#[derive(Clone, PartialEq)]
pub struct Case {
    pub program: Program,
    pub input: Input,
    /// The flags that decide what is written, with `_` for a blank within one.
    pub what: &'static str,
    /// The flags that must not change what is written: threads and memory.
    pub how: &'static str,
}

impl fmt::Display for Case {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let program = match self.program {
            Program::Ours => {
                return f.write_str(&format!("{} {} {}", self.input, self.what, self.how).replace("  ", " "));
            }
            Program::Other => "the other build",
            Program::Amd => "AMD's converter",
            Program::Floor => "only scanning and writing",
            Program::Hta => "HolisticTraceAnalysis",
            Program::Parser => "only inflating and parsing",
            Program::Library if self.what.is_empty() => "the library's convert",
            Program::Library => "the library's summarize",
        };
        write!(f, "{}, {program}", self.input)
    }
}

impl Case {
    pub fn is_slow(&self) -> bool {
        matches!(self.program, Program::Amd | Program::Hta)
    }

    pub fn is_available(&self, flags: &Flags) -> bool {
        self.path(flags).is_some() && (self.input != Input::Pytorch || flags.pytorch.is_some())
    }

    /// Returns a key that is equal for commands that must write the same bytes, or `None` if we write no trace.
    pub fn trace(&self) -> Option<String> {
        let only_prints = ["--list", "--summary"].iter().any(|flag| self.what.contains(flag));
        (self.program == Program::Ours && !only_prints).then(|| format!("{} {}", self.input, self.what))
    }

    pub fn command(&self, flags: &Flags, output: &Path) -> Result<Command> {
        let input = self.input.folder(flags);
        let mut command = Command::new(self.path(flags).context("the program was not given")?);
        match self.program {
            Program::Amd | Program::Floor => command.args(files_in(&input)).arg(output),
            Program::Hta => command.args(["-c", TEMPORAL_BREAKDOWN]).arg(input),
            Program::Parser => command.args(["--only-parse", "--pytorch"]).arg(input),
            Program::Library if self.what.is_empty() => command
                .arg("--library-input")
                .arg(input)
                .arg("--library-output")
                .arg(output.join("trace.otf2")),
            Program::Library => command.arg("--library-input").arg(input),
            Program::Ours | Program::Other => {
                command.arg("-i").arg(input);
                if !self.what.contains("--summary") {
                    command.arg("-d").arg(output);
                }
                let words = self.what.split_whitespace().chain(self.how.split_whitespace());
                command.args(words.map(|word| word.replace('_', " ")))
            }
        };
        Ok(command)
    }

    fn path(&self, flags: &Flags) -> Option<PathBuf> {
        match self.program {
            Program::Ours => Some(env!("CARGO_BIN_EXE_rocpd2otf2").into()),
            Program::Other => flags.other.clone(),
            Program::Amd => flags.amd.clone(),
            Program::Floor => flags.floor.clone(),
            Program::Hta => flags.hta.clone(),
            Program::Parser | Program::Library => std::env::current_exe().ok(),
        }
    }
}

/// Converts to OTF2, or without an output summarises, on two threads as the command does in all its cases.
pub fn call_library(input: PathBuf, output: Option<PathBuf>) -> Result<()> {
    let mut options = rocpd2otf2::Options::default();
    options.inputs = vec![input];
    options.jobs = std::num::NonZeroUsize::new(2);
    options.otf2 = output;
    match options.otf2 {
        Some(_) => drop(rocpd2otf2::convert(&options)?),
        None => drop(rocpd2otf2::summarize(&options)?),
    }
    Ok(())
}

pub fn files_in(folder: &Path) -> impl Iterator<Item = PathBuf> {
    walkdir::WalkDir::new(folder)
        .into_iter()
        .flatten()
        .map(walkdir::DirEntry::into_path)
        .filter(|path| path.is_file())
}
