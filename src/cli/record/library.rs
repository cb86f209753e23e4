//! Puts the recorder's library where the dynamic loader can open it.
//!
//! Whoever can change that file can run code as this user, so it goes only into a private folder. All ranks of a
//! host share one copy, and it stays there, since the command's children may load it at any time.

use std::fs::{self, DirBuilder};
use std::io::{self, Write};
use std::os::fd::IntoRawFd;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{DirBuilderExt, MetadataExt};
use std::path::{Path, PathBuf};
use std::{env, process};

use anyhow::{Result, ensure};
use mpi_recorder::LIBRARY;
use rustix::fs::{MemfdFlags, Mode, StatVfsMountFlags, memfd_create, statvfs};

/// `LD_PRELOAD` is split at these, and has no way to quote them.
pub const SEPARATORS: &[u8] = b" :";
/// These are tried after `TMPDIR`. All are on the host itself.
const TEMPORARY_FOLDERS: [&str; 3] = ["/tmp", "/dev/shm", "/var/tmp"];

/// Returns the path for `LD_PRELOAD`.
pub fn install() -> io::Result<PathBuf> {
    let mut folders =
        env::var_os("TMPDIR").map(PathBuf::from).into_iter().chain(TEMPORARY_FOLDERS.map(PathBuf::from));
    folders.find_map(|folder| install_in(&folder).ok()).map_or_else(install_in_memory, Ok)
}

fn install_in(temporary: &Path) -> Result<PathBuf> {
    let folder = private_folder(&temporary.canonicalize()?)?;
    // Each build has its own name, so that one never replaces the library under another's job.
    let path = folder.join(format!("recorder-{:016x}.so", mpi_recorder::fingerprint()));
    let is_installed = || fs::read(&path).is_ok_and(|bytes| bytes == LIBRARY);
    if !is_installed() {
        let mut file = tempfile::NamedTempFile::new_in(&folder)?;
        file.write_all(LIBRARY)?;
        // The first rank's copy stays, because on NFS a replaced file vanishes under those who have it loaded.
        if let Err(refused) = file.persist_noclobber(&path)
            && !is_installed()
        {
            refused.file.persist(&path)?;
        }
    }
    Ok(path)
}

fn private_folder(temporary: &Path) -> Result<PathBuf> {
    // The loader also expands words that start with a dollar.
    let is_special = |byte: &u8| SEPARATORS.contains(byte) || *byte == b'$';
    ensure!(!temporary.as_os_str().as_bytes().iter().any(is_special), "LD_PRELOAD cannot name it");
    ensure!(!statvfs(temporary)?.f_flag.contains(StatVfsMountFlags::NOEXEC), "it is mounted noexec");
    let user = rustix::process::geteuid().as_raw();
    for ancestor in temporary.ancestors() {
        let found = fs::metadata(ancestor)?;
        let mode = Mode::from_raw_mode(found.mode());
        let is_guarded = !mode.intersects(Mode::WGRP | Mode::WOTH) || mode.contains(Mode::SVTX);
        ensure!(is_guarded && [0, user].contains(&found.uid()), "others can replace what is in it");
    }

    let folder = temporary.join(format!("rocpd2otf2-recorder-{user}"));
    // It may exist already. Whoever made it, the check below decides.
    _ = DirBuilder::new().mode(Mode::RWXU.bits()).create(&folder);
    let found = fs::symlink_metadata(&folder)?;
    let is_private = !Mode::from_raw_mode(found.mode()).intersects(Mode::RWXG | Mode::RWXO);
    ensure!(found.is_dir() && found.uid() == user && is_private, "it is not this user's alone");
    Ok(folder)
}

/// The last resort is a file in memory that the command inherits. Its children can load that only for as long
/// as the command lives and keeps it open.
fn install_in_memory() -> io::Result<PathBuf> {
    let mut file = fs::File::from(memfd_create("rocpd2otf2-recorder", MemfdFlags::empty())?);
    file.write_all(LIBRARY)?;
    Ok(format!("/proc/{}/fd/{}", process::id(), file.into_raw_fd()).into())
}
