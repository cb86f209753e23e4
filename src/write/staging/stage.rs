//! The hidden folder in which one output is written.

use std::ffi::OsString;
use std::fs::{self, File};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

use super::lock::{self, LOCK_NAME};
use super::output_layout::{OutputLayout, STAGED_NAME};
use super::{recovery, stream};
use crate::support::scratch::Scratch;
use crate::support::text::shown;

pub struct Stage {
    pub(super) layout: OutputLayout,
    pub(super) target: PathBuf,
    /// This path is absolute and free of links, since other tasks and libraries use it too.
    folder: PathBuf,
    /// NFS keeps the folder for as long as this is open.
    lock: Option<File>,
    /// The parent must be dropped last, after the folder in it is gone.
    parent: Parent,
}

enum Parent {
    /// The stage is in the target's folder.
    Beside { _created: CreatedFolders },
    /// The stage is in a temporary folder, since the target is a stream.
    Temporary { _scratch: Scratch },
}

/// The parents of a target that had to be made, innermost first. They are removed again if they stay empty.
struct CreatedFolders(Vec<PathBuf>);

impl Drop for CreatedFolders {
    fn drop(&mut self) {
        for folder in &self.0 {
            _ = fs::remove_dir(folder);
        }
    }
}

impl Stage {
    pub fn begin(layout: OutputLayout, target: &Path, temp_dir: &Path) -> Result<Self> {
        if layout.extensions.is_empty() && stream::is_stream(target) {
            let scratch = Scratch::new(temp_dir);
            let folder = scratch.new_path()?;
            fs::create_dir(&folder).map_err(|error| scratch.write_error(error))?;
            let parent = Parent::Temporary { _scratch: scratch };
            return Ok(Self { layout, target: target.into(), folder, lock: None, parent });
        }
        // An output that a killed conversion left half published only passes the check once it is whole again.
        let is_half_published = Self::folder_name(target)
            .is_ok_and(|name| recovery::is_marked_as_publishing(&target.with_file_name(name)));
        if !is_half_published {
            (layout.check)(target)?;
        }
        let stage = Self::claim(layout, target)
            .with_context(|| format!("cannot write the output {}", shown(target)))?;
        if is_half_published {
            (layout.check)(target)?;
        }
        Ok(stage)
    }

    fn folder_name(target: &Path) -> Result<OsString> {
        let mut name = OsString::from(".");
        name.push(target.file_name().context("the path has no file name")?);
        name.push(".rocpd2otf2-partial");
        Ok(name)
    }

    fn claim(layout: OutputLayout, target: &Path) -> Result<Self> {
        let name = Self::folder_name(target)?;
        let parent = target.parent().filter(|parent| *parent != Path::new("")).unwrap_or(Path::new("."));
        let missing = parent.ancestors().take_while(|folder| !folder.exists());
        let created = CreatedFolders(missing.map(Into::into).collect());
        fs::create_dir_all(parent)?;
        let folder = parent.canonicalize()?.join(name);
        let lock = Some(lock::claim(&folder)?);
        let stage = Self {
            layout,
            target: target.into(),
            lock,
            folder,
            parent: Parent::Beside { _created: created },
        };
        recovery::make_output_whole(&stage.folder, &stage.paths())?;
        stage.clear()?;
        Ok(stage)
    }

    pub fn target(&self) -> &Path {
        &self.target
    }

    pub(super) fn is_stream(&self) -> bool {
        matches!(self.parent, Parent::Temporary { .. })
    }

    pub fn folder(&self) -> &Path {
        &self.folder
    }

    /// Removes what a killed conversion or an earlier attempt wrote.
    pub fn clear(&self) -> Result<()> {
        for entry in fs::read_dir(&self.folder)? {
            match entry? {
                entry if entry.file_name() == LOCK_NAME => {}
                entry if entry.file_type()?.is_dir() => fs::remove_dir_all(entry.path())?,
                entry => fs::remove_file(entry.path())?,
            }
        }
        Ok(())
    }

    /// The staged path and the target path of each of the output's files.
    pub(super) fn paths(&self) -> Vec<(PathBuf, PathBuf)> {
        let staged = self.folder.join(STAGED_NAME);
        if self.layout.extensions.is_empty() {
            return vec![(staged, self.target.clone())];
        }
        let paths =
            |extension: &&str| (staged.with_extension(extension), self.target.with_extension(extension));
        self.layout.extensions.iter().map(paths).collect()
    }
}

/// Whatever cannot be removed now is removed by the next conversion to this target.
impl Drop for Stage {
    fn drop(&mut self) {
        recovery::remove_mark(&self.folder);
        // The anchor goes first, so that it never points at half of the other files.
        _ = fs::remove_file(&self.paths()[0].0);
        _ = fs::remove_dir_all(&self.folder);
        self.lock = None;
        _ = fs::remove_dir(&self.folder);
    }
}
