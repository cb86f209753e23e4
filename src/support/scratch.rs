//! A private temporary folder for one conversion. It holds unpacked and salvaged inputs, and results bound for a pipe.

use std::fs::{self, File, Permissions};
use std::io;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicU64, Ordering};

use anyhow::Result;
use indicatif::HumanBytes;
use parking_lot::Mutex;
use tempfile::TempDir;

use crate::support::error::ErrorKind::Resources;
use crate::support::remedy::Remedy;
use crate::support::system::{hostname, is_own, open_own_file};

use crate::support::text::escaped;

const PREFIX: &str = ".rocpd2otf2-inputs-";
/// A conversion keeps this file locked while it lives. The file only gets this name once it is locked.
const LOCK: &str = "lock";

/// A private folder in `--temp-dir`, made on first use and removed on drop.
pub struct Scratch {
    temp_dir: PathBuf,
    folder: Mutex<Option<Folder>>,
    names_given: AtomicU64,
}

struct Folder {
    /// The lock is declared first so that it is closed first: NFS cannot remove a folder that holds an open file.
    _lock: File,
    directory: TempDir,
}

impl Scratch {
    /// This also removes the folders that this user's killed conversions left on this host.
    pub fn new(temp_dir: &Path) -> Self {
        remove_abandoned(temp_dir);
        Self { temp_dir: temp_dir.to_owned(), folder: Mutex::default(), names_given: AtomicU64::default() }
    }

    /// An absolute path inside the folder that has not been given before.
    pub fn new_path(&self) -> Result<PathBuf> {
        let number = self.names_given.fetch_add(1, Ordering::Relaxed);
        Ok(self.directory()?.join(number.to_string()))
    }

    /// Fails at once if the disk cannot take `bytes` more for the input `shown`.
    pub fn check_room(&self, bytes: u64, shown: &str) -> Result<()> {
        // Some file systems cannot tell, or give their size as zero. A full disk then shows when it is written to.
        let Ok(disk) = rustix::fs::statvfs(self.directory()?) else { return Ok(()) };
        let free = disk.f_bavail.saturating_mul(disk.f_frsize);
        if disk.f_blocks == 0 || bytes <= free {
            return Ok(());
        }
        let message = format!(
            "{} needs {} in {}, which has {} free",
            escaped(shown),
            HumanBytes(bytes),
            self.shown(),
            HumanBytes(free)
        );
        Err(Resources.error(message).remedy(Remedy::OtherTempDir).into())
    }

    /// The error for a failure to write in the folder, which is no fault of an input.
    pub fn write_error(&self, cause: impl std::fmt::Display) -> anyhow::Error {
        let message = format!("cannot write a temporary file in {}: {cause}", self.shown());
        Resources.error(message).remedy(Remedy::OtherTempDir).into()
    }

    fn shown(&self) -> String {
        escaped(&self.temp_dir.display().to_string())
    }

    fn directory(&self) -> Result<PathBuf> {
        let mut slot = self.folder.lock();
        let folder = match &mut *slot {
            Some(folder) => folder,
            None => slot.insert(Folder::create(&self.temp_dir).map_err(|error| self.write_error(error))?),
        };
        Ok(folder.directory.path().to_owned())
    }
}

impl Folder {
    fn create(temp_dir: &Path) -> io::Result<Self> {
        let directory = tempfile::Builder::new()
            .prefix(&prefix_of_this_host())
            .permissions(Permissions::from_mode(0o700))
            .tempdir_in(temp_dir)?;
        let unlocked = directory.path().join("unlocked");
        let lock = File::create_new(&unlocked)?;
        // Where there are no locks the folder never looks abandoned.
        if lock.try_lock().is_ok() {
            fs::rename(unlocked, directory.path().join(LOCK))?;
        }
        Ok(Self { _lock: lock, directory })
    }
}

pub fn is_scratch_folder(path: &Path) -> bool {
    path.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(PREFIX.as_bytes()))
}

/// A shared file system may keep each host's locks to itself, so a host only removes folders that it made.
fn prefix_of_this_host() -> String {
    let host = hostname().replace(['/', '@'], "_");
    format!("{PREFIX}{host}@")
}

fn remove_abandoned(temp_dir: &Path) {
    let prefix = prefix_of_this_host();

    for entry in fs::read_dir(temp_dir).into_iter().flatten().flatten() {
        let is_ours = entry.file_name().as_encoded_bytes().starts_with(prefix.as_bytes())
            && entry.metadata().is_ok_and(|metadata| metadata.is_dir() && is_own(&metadata));
        if is_ours && is_unlocked(&entry.path().join(LOCK)) {
            // A folder that cannot be removed does this conversion no harm.
            let _ = fs::remove_dir_all(entry.path());
        }
    }
}

fn is_unlocked(lock: &Path) -> bool {
    open_own_file(lock).is_ok_and(|file| file.try_lock().is_ok())
}

#[cfg(test)]
mod tests {
    use std::os::unix::fs::MetadataExt;

    use super::*;
    use crate::support::error::ends_the_conversion;

    fn entries(folder: &TempDir) -> usize {
        fs::read_dir(folder).unwrap().count()
    }

    #[test]
    fn the_folder_is_private_and_exists_from_first_use_to_drop() {
        let temp = tempfile::tempdir().unwrap();
        let scratch = Scratch::new(temp.path());
        assert_eq!(entries(&temp), 0);
        let path = scratch.new_path().unwrap();
        assert_ne!(path, scratch.new_path().unwrap());
        fs::write(&path, "rows").unwrap();
        assert_eq!(path.parent().unwrap().metadata().unwrap().mode() & 0o777, 0o700);
        drop(scratch);
        assert_eq!(entries(&temp), 0);
    }

    #[test]
    fn only_a_folder_that_is_known_to_be_abandoned_is_removed() {
        let temp = tempfile::tempdir().unwrap();
        let running = Scratch::new(temp.path());
        let in_use = running.new_path().unwrap().with_file_name(LOCK);
        let leave = |folder: String, file: &str| {
            let path = temp.path().join(folder).join(file);
            fs::create_dir(path.parent().unwrap()).unwrap();
            fs::write(&path, "").unwrap();
            path
        };
        let killed = leave(prefix_of_this_host() + "a", LOCK);
        let without_locks = leave(prefix_of_this_host() + "b", "unlocked");
        let elsewhere = leave(format!("{PREFIX}another-host@c"), LOCK);
        Scratch::new(temp.path());
        assert!(!killed.parent().unwrap().exists());
        assert!(in_use.exists() && without_locks.exists() && elsewhere.exists());
    }

    #[test]
    fn a_full_or_missing_disk_is_fatal() {
        let temp = tempfile::tempdir().unwrap();
        let error = Scratch::new(temp.path()).check_room(u64::MAX, "job.tar").unwrap_err();
        assert!(ends_the_conversion(&error) && error.to_string().starts_with("job.tar needs 16.00 EiB in "));
        assert!(
            Scratch::new(&temp.path().join("missing"))
                .new_path()
                .is_err_and(|error| ends_the_conversion(&error))
        );
    }
}
