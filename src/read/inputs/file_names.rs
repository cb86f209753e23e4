//! What the name of a file, or of an archive's member, says about it.

use std::path::{Path, PathBuf};

/// These two lists include formats that are not read, so that such a file is at least named.
const COMPRESSION_EXTENSIONS: [&str; 10] =
    ["gz", "zst", "zstd", "xz", "bz2", "lz4", "lz", "lzma", "lzo", "z"];
const ARCHIVE_EXTENSIONS: [&str; 9] = ["tar", "tgz", "tzst", "txz", "zip", "tbz", "tbz2", "7z", "rar"];
/// SQLite keeps part of a database in files whose names are the database's plus one of these.
pub const COMPANION_ENDINGS: [&str; 2] = ["-wal", "-journal"];

pub fn has_extension(path: &Path, extensions: &[&str]) -> bool {
    path.extension().is_some_and(|found| extensions.iter().any(|wanted| found.eq_ignore_ascii_case(wanted)))
}

/// Gives `run.db` for `run.db.gz`, and any other name as it is.
pub fn without_compression(path: &Path) -> PathBuf {
    if has_extension(path, &COMPRESSION_EXTENSIONS) { path.with_extension("") } else { path.to_owned() }
}

pub fn names_an_archive(path: &Path) -> bool {
    has_extension(&without_compression(path), &ARCHIVE_EXTENSIONS)
}

pub fn names_a_companion(path: &Path) -> bool {
    let plain = without_compression(path);
    COMPANION_ENDINGS.iter().any(|ending| plain.as_os_str().as_encoded_bytes().ends_with(ending.as_bytes()))
}

/// macOS keeps the attributes of `run.db` in `._run.db`, and Windows keeps previews of pictures in `Thumbs.db`.
pub fn names_desktop_data(path: &Path) -> bool {
    path.file_name().is_some_and(|name| {
        name.as_encoded_bytes().starts_with(b"._") || name.eq_ignore_ascii_case("Thumbs.db")
    })
}
