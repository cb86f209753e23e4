//! Moves staged results into place: all of them or none.

use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;
use std::path::PathBuf;

use anyhow::{Context, Result, anyhow};

use super::lock::PRIVATE;
use super::stage::Stage;
use super::{access, recovery, stream};
use crate::support::stop::Stop;
use crate::support::text::shown;

/// Publishes all stages or, by undoing what was done, none. A reader that closes its pipe loses only the output in that
/// pipe.
pub fn publish<'a>(stages: impl IntoIterator<Item = &'a Stage>, stop: &Stop) -> Result<()> {
    let mut replacements = Vec::new();
    let mut closed_pipe = None;
    for stage in stages {
        let outcome = if stage.is_stream() {
            stream::send(&stage.paths()[0].0, &stage.target, stop).map(|has_arrived| {
                if !has_arrived && !stage.layout.may_be_cut_short {
                    closed_pipe = Some(&stage.target);
                }
            })
        } else {
            let mut replacement = Replacement::new(stage);
            let outcome = replacement.carry_out();
            replacements.push(replacement);
            outcome
        };
        if let Err(error) = outcome.with_context(|| format!("cannot publish {}", shown(&stage.target))) {
            let failures = replacements.into_iter().rev().filter_map(|replacement| replacement.undo().err());
            return Err(failures.fold(error, |error, failure| anyhow!("{error:#}\n{failure:#}")));
        }
    }
    replacements.into_iter().for_each(Replacement::discard_earlier);
    closed_pipe
        .map_or(Ok(()), |target| Err(anyhow!("cannot publish {}: the reader closed the pipe", shown(target))))
}

struct Replacement<'a> {
    stage: &'a Stage,
    /// The folder in which the earlier output waits. It is outside the stage, so that no clean-up can remove the only
    /// copy.
    backup: Option<PathBuf>,
    renames: Vec<(PathBuf, PathBuf)>,
}

impl<'a> Replacement<'a> {
    fn new(stage: &'a Stage) -> Self {
        Self { stage, backup: None, renames: Vec::new() }
    }

    /// The anchor leaves first and arrives last, so it never points at a mixture of old and new files.
    fn carry_out(&mut self) -> Result<()> {
        (self.stage.layout.check)(&self.stage.target)?;
        let paths = self.stage.paths();
        recovery::mark_as_publishing(self.stage.folder(), None)?;
        for (staged, target) in paths.iter().filter(|(_, target)| target.exists()) {
            access::keep_within(target, staged)?;
            let aside = self.backup()?.join(target.file_name().context("the path has no file name")?);
            self.rename(target.clone(), aside)?;
        }
        paths.into_iter().rev().try_for_each(|(staged, target)| self.rename(staged, target))
    }

    fn backup(&mut self) -> Result<&PathBuf> {
        let folder = match self.backup.take() {
            Some(folder) => folder,
            None => {
                let parent = self.stage.folder().parent().context("a stage is never the root")?;
                let folder = tempfile::Builder::new()
                    .prefix(".rocpd2otf2-earlier-")
                    .permissions(Permissions::from_mode(PRIVATE))
                    .tempdir_in(parent)?;
                recovery::mark_as_publishing(self.stage.folder(), Some(folder.path()))?;
                folder.keep()
            }
        };
        Ok(self.backup.insert(folder))
    }

    fn rename(&mut self, from: PathBuf, to: PathBuf) -> Result<()> {
        fs::rename(&from, &to)?;
        self.renames.push((from, to));
        Ok(())
    }

    fn undo(self) -> Result<()> {
        for (from, to) in self.renames.iter().rev() {
            if let Err(cause) = fs::rename(to, from) {
                let kept =
                    self.backup.map(|folder| format!(" What it replaced is kept in {}.", shown(&folder)));
                return Err(anyhow!(
                    "Nor can {} be put back as it was: {cause}.{}",
                    shown(&self.stage.target),
                    kept.unwrap_or_default()
                ));
            }
        }
        self.discard_earlier();
        Ok(())
    }

    /// Moves the earlier output into the stage, with which it is removed even if this conversion is killed first.
    fn discard_earlier(self) {
        if let Some(backup) = self.backup {
            _ = fs::rename(&backup, self.stage.folder().join("earlier"))
                .or_else(|_| fs::remove_dir_all(&backup));
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::write::staging::{OutputLayout, STAGED_NAME};

    #[test]
    fn an_earlier_output_that_cannot_be_put_back_outlives_this_conversion_and_the_next() {
        let folder = tempfile::tempdir().unwrap();
        let target = folder.path().join("t");
        fs::write(&target, "earlier").unwrap();
        let begin = || Stage::begin(OutputLayout::text(|_| Ok(())), &target, folder.path()).unwrap();
        let stage = begin();
        let staged = stage.folder().join(STAGED_NAME);
        fs::write(&staged, "later").unwrap();
        let mut replacement = Replacement::new(&stage);
        replacement.carry_out().unwrap();
        let backup = replacement.backup.clone().unwrap();

        fs::create_dir_all(staged.join("in the way")).unwrap();
        assert!(
            replacement.undo().unwrap_err().to_string().contains(&format!("kept in {}", backup.display()))
        );
        drop(stage);
        drop(begin());
        assert_eq!(fs::read_to_string(backup.join("t")).unwrap(), "earlier");
    }
}
