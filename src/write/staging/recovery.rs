//! Makes an output whole again after a conversion was killed between the renames that publish it.
//!
//! The output's files may then lie in the stage, in the backup and at the target, where the anchor is missing.

use std::ffi::OsStr;
use std::fs;
use std::io::{self, ErrorKind};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

use crate::support::text::shown;

/// The file that a stage has while it is being published. It holds the name of the folder with the earlier output.
const MARKER_NAME: &str = "publishing";

pub fn mark_as_publishing(stage: &Path, backup: Option<&Path>) -> io::Result<()> {
    fs::write(stage.join(MARKER_NAME), backup.and_then(Path::file_name).unwrap_or_default().as_bytes())
}

pub fn remove_mark(stage: &Path) {
    _ = fs::remove_file(stage.join(MARKER_NAME));
}

pub fn is_marked_as_publishing(stage: &Path) -> bool {
    stage.join(MARKER_NAME).exists()
}

/// Puts the earlier output back if no new file had arrived, and otherwise moves the remaining new files. Nothing is
/// replaced, so a file that has been put at the target since is safe. `paths` pairs staged paths with their targets.
pub fn make_output_whole(stage: &Path, paths: &[(PathBuf, PathBuf)]) -> Result<()> {
    let backup_name = match fs::read(stage.join(MARKER_NAME)) {
        Err(error) if error.kind() == ErrorKind::NotFound => return Ok(()),
        outcome => outcome?,
    };
    let backup =
        Path::new(OsStr::from_bytes(&backup_name)).file_name().map(|name| stage.with_file_name(name));
    // The last path is the first to arrive.
    let none_has_arrived = paths.last().is_some_and(|(staged, _)| staged.exists());
    let source = |staged: &Path, target: &Path| match none_has_arrived {
        true => Some(backup.as_ref()?.join(target.file_name()?)),
        false => Some(staged.to_owned()),
    };
    let renames = paths.iter().rev().filter_map(|(staged, target)| Some((source(staged, target)?, target)));
    let renames: Vec<_> = renames.filter(|(source, _)| source.exists()).collect();
    if renames.iter().all(|(_, target)| fs::symlink_metadata(target).is_err()) {
        for (source, target) in renames {
            fs::rename(&source, target)
                .with_context(|| format!("cannot move {}, which a killed run left", shown(&source)))?;
        }
        _ = backup.map(fs::remove_dir_all);
    }
    remove_mark(stage);
    Ok(())
}
