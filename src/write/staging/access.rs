//! Keeps a result from being open to more people than the one that it replaces.

use std::fs::{self, Metadata, Permissions};
use std::io;
use std::os::unix::fs::{MetadataExt, PermissionsExt, chown};
use std::path::Path;

const OF_GROUP: u32 = 0o070;
const OF_GROUP_AND_OTHERS: u32 = 0o077;

/// Both are files, or both are folders of files.
pub fn keep_within(earlier: &Path, staged: &Path) -> io::Result<()> {
    let metadata = fs::symlink_metadata(earlier)?;
    narrow(staged, &metadata)?;
    if !metadata.is_dir() {
        return Ok(());
    }
    // The files need not have the same names, so all get the access of the most private one.
    let files = fs::read_dir(earlier)?.map(|entry| entry?.metadata()).collect::<io::Result<Vec<_>>>()?;
    let Some(most_private) = files.iter().min_by_key(|file| file.mode() & OF_GROUP_AND_OTHERS) else {
        return Ok(());
    };
    fs::read_dir(staged)?.try_for_each(|entry| narrow(&entry?.path(), most_private))
}

fn narrow(path: &Path, earlier: &Metadata) -> io::Result<()> {
    let own = fs::symlink_metadata(path)?;
    let has_same_group = own.gid() == earlier.gid() || chown(path, None, Some(earlier.gid())).is_ok();
    // Members of another group were among the others before.
    let allowed =
        if has_same_group { earlier.mode() } else { earlier.mode() & (!OF_GROUP | earlier.mode() << 3) };
    let mode = own.mode() & (allowed | !OF_GROUP_AND_OTHERS);
    if mode == own.mode() { Ok(()) } else { fs::set_permissions(path, Permissions::from_mode(mode)) }
}
