//! Stages results beside their targets and publishes them together.
//!
//! Until then the targets are untouched, and a stage removes itself when dropped. One that a killed run
//! left behind is taken over by the next run to the same target.

mod earlier;

use std::ffi::OsString;
use std::fs::{self, File, TryLockError};
use std::io::{self, ErrorKind, Write};
use std::os::unix::fs::{FileTypeExt, MetadataExt};
use std::path::{Path, PathBuf};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};

use crate::stop::Stop;

/// The path that stands for standard output.
pub const STANDARD_OUTPUT: &str = "/dev/stdout";
/// What a staged result is called, with the target's extension if it is an OTF2 archive.
pub const STAGED_NAME: &str = "trace";
const LOCK_NAME: &str = "lock";

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    Otf2,
    Perfetto,
    Report,
}

pub struct Stage {
    kind: Kind,
    target: PathBuf,
    /// Absolute and free of links, since other tasks and libotf2 use it too.
    folder: PathBuf,
    /// A pipe or a device is written to instead of replaced.
    is_stream: bool,
    /// NFS keeps the folder for as long as this is open.
    lock: Option<File>,
    /// Dropped last.
    _created: CreatedFolders,
}

/// The parents of a target that had to be made, innermost first. They go again if they stay empty.
struct CreatedFolders(Vec<PathBuf>);

impl Drop for CreatedFolders {
    fn drop(&mut self) {
        self.0.iter().for_each(|folder| _ = fs::remove_dir(folder));
    }
}

impl Stage {
    pub fn begin(kind: Kind, target: &Path, temp_dir: &Path) -> Result<Self> {
        let is_otf2 = kind == Kind::Otf2;
        let is_device =
            |metadata: fs::Metadata| metadata.file_type().is_fifo() || metadata.file_type().is_char_device();
        let is_stream =
            !is_otf2 && (target == Path::new(STANDARD_OUTPUT) || fs::metadata(target).is_ok_and(is_device));
        let has_stem = |stem: &std::ffi::OsStr| stem != "." && stem != "..";
        let is_anchor = target.extension().is_some_and(|extension| extension == "otf2")
            && target.file_stem().is_some_and(has_stem);
        ensure!(
            is_anchor || !is_otf2,
            "{}: an OTF2 trace needs a name of the form NAME.otf2",
            target.display()
        );
        if !is_stream {
            earlier::check(kind, target)?;
        }
        let claim = || -> Result<_> {
            let parent = if is_stream {
                temp_dir
            } else {
                target.parent().filter(|parent| *parent != Path::new("")).unwrap_or(Path::new("."))
            };
            let missing = parent.ancestors().take_while(|folder| !folder.exists());
            let created = CreatedFolders(missing.map(Into::into).collect());
            fs::create_dir_all(parent)?;
            let mut name = OsString::from(".");
            name.push(target.file_name().context("the path has no file name")?);
            name.push(if is_stream {
                format!(".{}.partial", std::process::id())
            } else {
                ".rocpd2otf2-partial".into()
            });
            let folder = parent.canonicalize()?.join(name);
            let lock = take_over(&folder).inspect_err(|_| _ = fs::remove_dir(&folder))?;
            Ok(Self { kind, target: target.into(), is_stream, lock: Some(lock), folder, _created: created })
        };
        claim().with_context(|| format!("cannot write the output {}", target.display()))
    }

    pub fn folder(&self) -> &Path {
        &self.folder
    }

    /// The size of what has been staged.
    pub fn bytes(&self) -> Result<u64> {
        let mut bytes = 0;
        for entry in walkdir::WalkDir::new(&self.folder) {
            let entry = entry?;
            bytes += if entry.file_type().is_file() { entry.metadata()?.len() } else { 0 };
        }
        Ok(bytes)
    }

    /// The anchor leaves first and arrives last, so it never points at a mixture.
    fn replace_target(&self, renames: &mut Vec<(PathBuf, PathBuf)>) -> Result<()> {
        earlier::check(self.kind, &self.target)?;
        let staged = self.folder.join(STAGED_NAME);
        let parts = match self.kind {
            Kind::Otf2 => ["otf2", "def", ""]
                .map(|ending| (staged.with_extension(ending), self.target.with_extension(ending)))
                .into(),
            _ => vec![(staged, self.target.clone())],
        };
        let existing = parts.iter().enumerate().filter(|(_, (_, target))| target.exists());
        let moves_aside: Vec<_> = existing
            .map(|(n, (_, target))| (target.clone(), self.folder.join(format!("earlier-{n}"))))
            .collect();
        for (from, to) in moves_aside.into_iter().chain(parts.into_iter().rev()) {
            fs::rename(&from, &to)?;
            renames.push((from, to));
        }
        Ok(())
    }

    /// On a thread of its own, because a pipe that nobody reads would block this one past any signal.
    fn stream_to_target(&self, stop: &Stop) -> Result<()> {
        let (mut staged, target) = (File::open(self.folder.join(STAGED_NAME))?, self.target.clone());
        let mut copy = move || -> io::Result<()> {
            let mut out: Box<dyn Write> = if target == Path::new(STANDARD_OUTPUT) {
                Box::new(io::stdout())
            } else {
                Box::new(File::options().append(true).open(&target)?)
            };
            io::copy(&mut staged, &mut out)?;
            out.flush()
        };
        let (sender, outcome) = mpsc::channel();
        std::thread::spawn(move || sender.send(copy()));
        loop {
            match outcome.recv_timeout(Duration::from_millis(50)) {
                Err(RecvTimeoutError::Timeout) => stop.check()?,
                outcome => return Ok(outcome??),
            }
        }
    }
}

impl Drop for Stage {
    fn drop(&mut self) {
        // What cannot be removed now, the next run to this target removes. An anchor goes before its data.
        _ = fs::remove_file(self.folder.join(STAGED_NAME).with_extension("otf2"));
        _ = fs::remove_dir_all(&self.folder);
        self.lock = None;
        _ = fs::remove_dir(&self.folder);
    }
}

/// Publishes all stages or, undoing what it did, none.
pub fn publish(stages: &[&Stage], stop: &Stop) -> Result<()> {
    let mut renames = Vec::new();
    let outcome = stages.iter().try_for_each(|stage| {
        let outcome =
            if stage.is_stream { stage.stream_to_target(stop) } else { stage.replace_target(&mut renames) };
        outcome.with_context(|| format!("cannot publish {}", stage.target.display()))
    });
    if let Err(error) = &outcome {
        for (from, to) in renames.iter().rev() {
            fs::rename(to, from)
                .with_context(|| format!("{error:#}, and cannot restore {}", from.display()))?;
        }
    }
    outcome
}

/// Makes `folder` an empty stage of this run, and returns the lock that says so.
fn take_over(folder: &Path) -> Result<File> {
    match fs::create_dir(folder) {
        Err(error) if error.kind() == ErrorKind::AlreadyExists => {
            ensure!(fs::symlink_metadata(folder)?.is_dir(), "{} is in the way", folder.display());
        }
        outcome => outcome?,
    }
    let path = folder.join(LOCK_NAME);
    let lock = File::options().create(true).append(true).open(&path)?;
    // Other errors mean that the file system has no locks, as Lustre often has not.
    let is_held = matches!(lock.try_lock(), Err(TryLockError::WouldBlock));
    if is_held || fs::metadata(&path)?.ino() != lock.metadata()?.ino() {
        bail!("another run is writing it");
    }
    for entry in fs::read_dir(folder)? {
        match entry? {
            entry if entry.file_name() == LOCK_NAME => {}
            entry if entry.file_type()?.is_dir() => fs::remove_dir_all(entry.path())?,
            entry => fs::remove_file(entry.path())?,
        }
    }
    Ok(lock)
}

/// Closes a staged file and returns the error that dropping it would lose.
#[allow(unsafe_code)]
pub fn close(file: File) -> Result<()> {
    // SAFETY: the descriptor is ours, and is not used again.
    Ok(unsafe { rustix::io::try_close(std::os::fd::IntoRawFd::into_raw_fd(file)) }?)
}
