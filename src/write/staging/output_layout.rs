//! What an output consists of, and how to tell an earlier one from a file that must not be replaced.

use std::fs::{self, File};
use std::io::{self, ErrorKind, Read};
use std::path::Path;

use anyhow::{Context, Result, bail, ensure};

use crate::support::text::shown;

/// The name of a staged result. If the result has several files, each adds its extension.
pub const STAGED_NAME: &str = "trace";
/// How much of a file's beginning [`check_file`] passes on.
const HEAD_BYTES: u64 = 512;

#[derive(Clone, Copy)]
pub struct OutputLayout {
    /// The extensions of the output's files, beginning with the file that points to the others. The list is empty for a
    /// single file, which may also go to a pipe.
    pub extensions: &'static [&'static str],
    /// Fails for a target that is unsuitable, or where something other than an earlier output stands.
    pub check: fn(&Path) -> Result<()>,
    /// Whether a reader may stop before the end and be content, as `head` does with a text.
    pub may_be_cut_short: bool,
}

impl OutputLayout {
    pub const fn text(check: fn(&Path) -> Result<()>) -> Self {
        Self { extensions: &[], check, may_be_cut_short: true }
    }

    pub const fn trace(extensions: &'static [&'static str], check: fn(&Path) -> Result<()>) -> Self {
        Self { extensions, check, may_be_cut_short: false }
    }
}

/// Returns `None` if there is nothing at `path`. A symbolic link is refused.
pub fn existing(path: &Path) -> Result<Option<fs::Metadata>> {
    match fs::symlink_metadata(path) {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
        Ok(metadata) if metadata.is_symlink() => {
            bail!("refusing to replace {}, which is a symbolic link\nName what it points to.", shown(path))
        }
        outcome => outcome.map(Some).with_context(|| format!("cannot write the output {}", shown(path))),
    }
}

/// `is_expected` gets the file's first bytes. An empty file, as `mktemp` leaves it, holds nothing to lose.
pub fn check_file(
    path: &Path,
    expected: &str,
    is_expected: impl Fn(&[u8], &mut File) -> io::Result<bool>,
) -> Result<()> {
    let Some(metadata) = existing(path)? else { return Ok(()) };
    let is_replaceable = || -> io::Result<bool> {
        let mut file = File::open(path)?;
        let mut head = Vec::new();
        file.by_ref().take(HEAD_BYTES).read_to_end(&mut head)?;
        Ok(head.is_empty() || is_expected(&head, &mut file)?)
    };
    let is_replaceable =
        metadata.is_file() && is_replaceable().with_context(|| format!("cannot read {}", shown(path)))?;
    ensure!(
        is_replaceable,
        "refusing to replace {}, which is not {expected}\nChoose another name, or remove it.",
        shown(path)
    );
    Ok(())
}
