//! Keeps two conversions out of one stage, also where the file system has no locks.

use std::fs::{self, DirBuilder, File, Permissions, TryLockError};
use std::io::{ErrorKind, Read, Seek, Write};
use std::os::unix::fs::{DirBuilderExt, MetadataExt, PermissionsExt};
use std::path::Path;

use anyhow::{Result, anyhow, ensure};
use rustix::io::Errno;
use rustix::process::{Pid, test_kill_process};

use crate::support::system::{hostname, is_own, open_own_file};
use crate::support::text::{printable, shown};

/// The file in a stage that the conversion keeps locked. It holds the conversion's pid and host.
pub(super) const LOCK_NAME: &str = "lock";

pub(super) const PRIVATE: u32 = 0o700;
const LONGEST_LOCK: u64 = 1024;
const IN_USE: &str = "another run is writing it";

/// Makes `folder` a private stage of this conversion, and returns its lock. An existing folder is only taken over if a
/// conversion of this user left it.
pub fn claim(folder: &Path) -> Result<File> {
    claim_with(folder, File::try_lock)
}

fn claim_with(folder: &Path, try_lock: fn(&File) -> Result<(), TryLockError>) -> Result<File> {
    let path = folder.join(LOCK_NAME);
    let is_new = match DirBuilder::new().mode(PRIVATE).create(folder) {
        Err(error) if error.kind() == ErrorKind::AlreadyExists => {
            ensure!(is_users_folder(folder)?, in_the_way(folder));
            // A conversion that was killed at once left an empty folder. Any other folder without a lock is not ours.
            fs::read_dir(folder)?.next().is_none()
        }
        outcome => outcome.map(|()| true)?,
    };
    let mut lock = if is_new {
        File::options().read(true).write(true).create_new(true).open(&path).map_err(|error| {
            match error.kind() {
                ErrorKind::AlreadyExists => anyhow!(IN_USE),
                _ => error.into(),
            }
        })?
    } else {
        open_own_file(&path).map_err(|_| in_the_way(folder))?
    };
    let mut text = String::new();
    ensure!((&lock).take(LONGEST_LOCK).read_to_string(&mut text).is_ok(), in_the_way(folder));
    ensure!(text.is_empty() || owner(&text).is_some(), in_the_way(folder));
    let is_free = match try_lock(&lock) {
        Ok(()) => true,
        Err(TryLockError::WouldBlock) => false,
        // The file system has no locks, as Lustre often has not.
        Err(TryLockError::Error(_)) => {
            let owner = if is_new { None } else { living_owner(&text) };
            if let Some(owner) = owner {
                anyhow::bail!(
                    "another run{owner} may be writing it\nIf that has ended, remove {}.",
                    shown(folder)
                );
            }
            true
        }
    };
    ensure!(is_free && fs::symlink_metadata(&path)?.ino() == lock.metadata()?.ino(), IN_USE);
    if !is_new {
        // Earlier releases left their stages open to all. Some file systems have no modes to set.
        _ = fs::set_permissions(folder, Permissions::from_mode(fs::metadata(folder)?.mode() & !0o077));
    }
    lock.set_len(0)?;
    lock.rewind()?;
    lock.write_all(format!("{} {}", std::process::id(), hostname()).as_bytes())?;
    Ok(lock)
}

fn is_users_folder(path: &Path) -> Result<bool> {
    let metadata = fs::symlink_metadata(path)?;
    Ok(metadata.is_dir() && is_own(&metadata))
}

fn in_the_way(folder: &Path) -> anyhow::Error {
    anyhow!(
        "{} is in the way, and is not a folder that this program left for this user\nChoose another name, or remove it.",
        shown(folder)
    )
}

fn owner(lock_text: &str) -> Option<(Pid, &str)> {
    let (pid, host) = lock_text.split_once(' ')?;
    Some((Pid::from_raw(pid.parse::<i32>().ok()?.max(0))?, host))
}

/// Describes the conversion that wrote the lock file, unless it is known to have ended. That can only be known on the
/// host where it ran.
fn living_owner(lock_text: &str) -> Option<String> {
    match owner(lock_text) {
        Some((pid, host)) if host == hostname() && test_kill_process(pid) == Err(Errno::SRCH) => None,
        Some((pid, host)) => Some(format!(" (pid {} on {})", pid.as_raw_pid(), printable(host))),
        None => Some(String::new()),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn without_locks(folder: &Path) -> Result<File> {
        claim_with(folder, |_| Err(TryLockError::Error(Errno::NOSYS.into())))
    }

    #[test]
    fn without_locks_only_a_conversion_that_is_known_to_have_ended_loses_its_stage() {
        let parent = tempfile::tempdir().unwrap();
        let folder = parent.path().join("stage");
        let _running = without_locks(&folder).unwrap();
        assert!(
            without_locks(&folder).unwrap_err().to_string().contains(&format!("pid {}", std::process::id()))
        );

        let mut ended = std::process::Command::new("true").spawn().unwrap();
        ended.wait().unwrap();
        fs::write(folder.join(LOCK_NAME), format!("{} another-{}", ended.id(), hostname())).unwrap();
        assert!(without_locks(&folder).unwrap_err().to_string().contains("If that has ended, remove"));
        fs::remove_dir_all(&folder).unwrap();
        without_locks(&folder).unwrap();

        fs::write(folder.join(LOCK_NAME), format!("{} {}", ended.id(), hostname())).unwrap();
        without_locks(&folder).unwrap();
    }
}
