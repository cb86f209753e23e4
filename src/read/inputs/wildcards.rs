//! Expands globs. The `glob` crate's own walk passes over names that are not UTF-8, so it only matches here.

use std::ffi::OsStr;
use std::fs;
use std::path::{Path, PathBuf};

use glob::Pattern;
use walkdir::WalkDir;

/// A byte that is not UTF-8 stands as this private-use character plus its value.
const FIRST_STAND_IN: u32 = 0x10_fe00;

enum Step<'a> {
    Literal(&'a OsStr),
    Matching(Pattern),
    /// `**`: this folder and all below it.
    AnyFolders,
}

/// The paths below `base` that match `pattern`, or `None` if that is no glob. The name of `base` is taken
/// literally. A folder that cannot be listed counts as a match, so that opening it reports the fault.
pub fn expand(base: &Path, pattern: &Path) -> Option<Vec<PathBuf>> {
    if !has_wildcard(pattern.as_os_str()) {
        return None;
    }
    let steps: Vec<Step<'_>> =
        pattern.components().map(|part| step(part.as_os_str())).collect::<Option<_>>()?;
    let mut paths = vec![base.to_owned()];
    let mut unlisted = Vec::new();
    for step in &steps {
        paths = paths.iter().flat_map(|path| follow(path, step, &mut unlisted)).collect();
    }
    if pattern.as_os_str().as_encoded_bytes().ends_with(b"/") {
        paths.retain(|path| path.is_dir());
    }
    paths.append(&mut unlisted);
    paths.sort();
    paths.dedup();
    Some(paths.iter().map(|path| or_here(path).to_owned()).collect())
}

fn has_wildcard(text: &OsStr) -> bool {
    text.as_encoded_bytes().iter().any(|byte| b"*?[".contains(byte))
}

fn step(part: &OsStr) -> Option<Step<'_>> {
    if part == "**" {
        Some(Step::AnyFolders)
    } else if has_wildcard(part) {
        Pattern::new(&as_text(part)).ok().map(Step::Matching)
    } else {
        Some(Step::Literal(part))
    }
}

fn follow(path: &Path, step: &Step<'_>, unlisted: &mut Vec<PathBuf>) -> Vec<PathBuf> {
    match step {
        Step::Literal(name) => {
            let next = path.join(name);
            if fs::symlink_metadata(&next).is_ok() { vec![next] } else { Vec::new() }
        }
        _ if !or_here(path).is_dir() => Vec::new(),
        Step::Matching(pattern) => {
            let listing = fs::read_dir(or_here(path)).and_then(Iterator::collect::<Result<Vec<_>, _>>);
            let Ok(entries) = listing else {
                unlisted.push(path.to_owned());
                return Vec::new();
            };
            let names = entries.iter().map(fs::DirEntry::file_name);
            names.filter(|name| pattern.matches(&as_text(name))).map(|name| path.join(name)).collect()
        }
        Step::AnyFolders => {
            let root = or_here(path);
            let mut folders = Vec::new();
            for entry in WalkDir::new(root).follow_links(true) {
                let folder = match &entry {
                    Ok(entry) => Some(entry.path()).filter(|_| entry.file_type().is_dir()),
                    // The next step reports a folder that cannot be listed.
                    Err(error) => {
                        error.path().filter(|path| error.loop_ancestor().is_none() && path.is_dir())
                    }
                };
                folders.extend(
                    folder.and_then(|folder| folder.strip_prefix(root).ok()).map(|below| path.join(below)),
                );
            }
            folders
        }
    }
}

fn or_here(path: &Path) -> &Path {
    if path.as_os_str().is_empty() { Path::new(".") } else { path }
}

/// Unlike a lossy conversion, this keeps different names different.
fn as_text(name: &OsStr) -> String {
    let mut text = String::new();
    for chunk in name.as_encoded_bytes().utf8_chunks() {
        text.push_str(chunk.valid());
        text.extend(
            chunk.invalid().iter().filter_map(|byte| char::from_u32(FIRST_STAND_IN + u32::from(*byte))),
        );
    }
    text
}

#[cfg(test)]
mod tests {
    use std::os::unix::ffi::OsStrExt;

    use super::*;

    fn path(bytes: &[u8]) -> &Path {
        Path::new(OsStr::from_bytes(bytes))
    }

    #[test]
    fn names_match_whatever_their_encoding() {
        let folder = tempfile::tempdir().unwrap();
        let base = folder.path().join(path(b"j\xf6b[1]"));
        let all: [&[u8]; 4] = [b"a/1.db", b"a/\xe4.db", b"\xfe/2.db", b"\xff/deep/3.db"];
        for name in all {
            let file = base.join(path(name));
            fs::create_dir_all(file.parent().unwrap()).unwrap();
            fs::write(file, "").unwrap();
        }
        std::os::unix::fs::symlink("..", base.join("a/circle")).unwrap();
        let check = |pattern: &[u8], names: &[&[u8]]| {
            let expected: Vec<_> = names.iter().map(|name| base.join(path(name))).collect();
            assert_eq!(expand(&base, path(pattern)), Some(expected));
        };
        check(b"*/?.db", &all[..3]);
        check(b"**/*.db", &all);
        check(b"\xfe*/*", &all[2..3]);
        check(b"*/deep/3.db", &all[3..]);
        check(b"a/*/", &[b"a/circle"]);
        check(b"*.db", &[]);
    }

    #[test]
    fn a_plain_name_or_an_unclosed_bracket_is_no_glob() {
        assert_eq!(expand(Path::new(""), Path::new("a.db")), None);
        assert_eq!(expand(Path::new(""), Path::new("a[.db")), None);
    }
}
