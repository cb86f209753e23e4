//! Keeps two runs out of one stage, also where the file system has no locks.

use std::fs::{self, File, TryLockError};
use std::io::{ErrorKind, Write};
use std::os::unix::fs::MetadataExt;
use std::path::Path;

use anyhow::{Result, ensure};
use rustix::io::Errno;
use rustix::process::{Pid, test_kill_process};

use crate::support::system::hostname;
use crate::support::text::{printable, shown};

/// The file in a stage that its run keeps locked, and that holds the run's pid and host.
pub(super) const LOCK_NAME: &str = "lock";

/// Makes `folder` a stage of this run, and returns the lock that says so.
pub fn claim(folder: &Path) -> Result<File> {
    claim_with(folder, File::try_lock)
}

fn claim_with(folder: &Path, try_lock: fn(&File) -> Result<(), TryLockError>) -> Result<File> {
    match fs::create_dir(folder) {
        Err(error) if error.kind() == ErrorKind::AlreadyExists => {
            ensure!(fs::symlink_metadata(folder)?.is_dir(), "{} is in the way", shown(folder));
        }
        outcome => outcome?,
    }
    let path = folder.join(LOCK_NAME);
    let (mut lock, is_new) = match File::options().append(true).create_new(true).open(&path) {
        Err(error) if error.kind() == ErrorKind::AlreadyExists => {
            (File::options().append(true).open(&path)?, false)
        }
        outcome => (outcome?, true),
    };
    let is_free = match try_lock(&lock) {
        Ok(()) => true,
        Err(TryLockError::WouldBlock) => false,
        // The file system has no locks, as Lustre often has not.
        Err(TryLockError::Error(_)) => {
            let owner = if is_new { None } else { living_owner(&path)? };
            if let Some(owner) = owner {
                anyhow::bail!(
                    "another run{owner} may be writing it\nIf that has ended, remove {}.",
                    shown(folder)
                );
            }
            true
        }
    };
    ensure!(is_free && fs::metadata(&path)?.ino() == lock.metadata()?.ino(), "another run is writing it");
    lock.set_len(0)?;
    lock.write_all(format!("{} {}", std::process::id(), hostname()).as_bytes())?;
    Ok(lock)
}

/// Words for the run that wrote the lock file, unless it is known to have ended. That can only be known
/// on its own host.
fn living_owner(lock: &Path) -> Result<Option<String>> {
    let text = String::from_utf8_lossy(&fs::read(lock)?).into_owned();
    let owner = text
        .split_once(' ')
        .and_then(|(pid, host)| Some((Pid::from_raw(pid.parse::<i32>().ok()?.max(0))?, host)));
    Ok(match owner {
        Some((pid, host)) if host == hostname() && test_kill_process(pid) == Err(Errno::SRCH) => None,
        Some((pid, host)) => Some(format!(" (pid {} on {})", pid.as_raw_pid(), printable(host))),
        None => Some(String::new()),
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn without_locks(folder: &Path) -> Result<File> {
        claim_with(folder, |_| Err(TryLockError::Error(Errno::NOSYS.into())))
    }

    #[test]
    fn without_locks_only_a_run_that_is_known_to_have_ended_loses_its_stage() {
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
