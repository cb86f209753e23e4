//! Keeps a result from being open to more people than the one that it replaces.

use std::fs::{self, Metadata, Permissions};
use std::io;
use std::os::unix::fs::{MetadataExt, PermissionsExt, chown};
use std::path::Path;

const GROUP_BITS: u32 = 0o070;
const GROUP_AND_OTHER_BITS: u32 = 0o077;

/// `earlier` and `staged` are both files, or both folders of files.
pub fn keep_within(earlier: &Path, staged: &Path) -> io::Result<()> {
    let metadata = fs::symlink_metadata(earlier)?;
    narrow(staged, &metadata)?;
    if !metadata.is_dir() {
        return Ok(());
    }
    // The files need not have the same names, so all get the access of the most private one.
    let files = fs::read_dir(earlier)?.map(|entry| entry?.metadata()).collect::<io::Result<Vec<_>>>()?;
    let Some(most_private) = files.iter().min_by_key(|file| file.mode() & GROUP_AND_OTHER_BITS) else {
        return Ok(());
    };
    fs::read_dir(staged)?.try_for_each(|entry| narrow(&entry?.path(), most_private))
}

fn narrow(path: &Path, earlier: &Metadata) -> io::Result<()> {
    let staged = fs::symlink_metadata(path)?;
    let has_same_group = staged.gid() == earlier.gid() || chown(path, None, Some(earlier.gid())).is_ok();
    // If the group differs, its members had only the access of "others" before.
    let allowed =
        if has_same_group { earlier.mode() } else { earlier.mode() & (!GROUP_BITS | earlier.mode() << 3) };
    let mode = staged.mode() & (allowed | !GROUP_AND_OTHER_BITS);
    if mode == staged.mode() { Ok(()) } else { fs::set_permissions(path, Permissions::from_mode(mode)) }
}
