//! One program on one input with some flags.

use std::fmt;
use std::path::Path;
use std::process::Command;

use anyhow::{Context, Result};

use crate::flags::Flags;
use crate::inputs::Input;

#[derive(Clone, Copy, PartialEq)]
pub enum Program {
    Ours,
    Other,
    Amd,
}

#[derive(Clone, PartialEq)]
pub struct Run {
    pub program: Program,
    pub input: Input,
    /// The flags that decide what is written.
    pub what: &'static str,
    /// Those that must not: threads and memory.
    pub how: &'static str,
}

impl fmt::Display for Run {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.program {
            Program::Ours => {
                f.write_str(&format!("{} {} {}", self.input, self.what, self.how).replace("  ", " "))
            }
            Program::Other => write!(f, "{}, the other build", self.input),
            Program::Amd => write!(f, "{}, AMD's converter", self.input),
        }
    }
}

impl Run {
    pub fn is_amd(&self) -> bool {
        self.program == Program::Amd
    }

    pub fn is_available(&self, flags: &Flags) -> bool {
        self.path(flags).is_some()
    }

    /// Equal for runs that must write the same bytes. `None` if it writes no trace of ours.
    pub fn trace(&self) -> Option<String> {
        let only_prints = ["--list", "--summary"].iter().any(|flag| self.what.contains(flag));
        (self.program == Program::Ours && !only_prints).then(|| format!("{} {}", self.input, self.what))
    }

    pub fn command(&self, flags: &Flags, output: &Path) -> Result<Command> {
        let input = self.input.folder(flags);
        let mut command = Command::new(self.path(flags).context("the program was not given")?);
        if self.is_amd() {
            let files = walkdir::WalkDir::new(input).into_iter().flatten().map(walkdir::DirEntry::into_path);
            command.args(files.filter(|path| path.is_file())).arg(output);
        } else {
            command.arg("-i").arg(input).arg("-d").arg(output);
            command.args(self.what.split_whitespace()).args(self.how.split_whitespace());
        }
        Ok(command)
    }

    fn path<'a>(&self, flags: &'a Flags) -> Option<&'a Path> {
        match self.program {
            Program::Ours => Some(Path::new(env!("CARGO_BIN_EXE_rocpd2otf2"))),
            Program::Other => flags.other.as_deref(),
            Program::Amd => flags.amd.as_deref(),
        }
    }
}
