//! Expands globs. The `glob` crate's own walk would silently pass over names that are not UTF-8, so it only matches.

use std::path::{Component, Path, PathBuf};

use glob::{MatchOptions, Pattern};
use walkdir::WalkDir;

/// The paths below `base` that match `pattern`, or `None` if that is no glob. The name of `base` is taken
/// literally. A folder that cannot be listed counts as a match, so that opening it reports the fault.
pub fn expand(base: &Path, pattern: &Path) -> Option<Vec<PathBuf>> {
    let has_wildcard = |component: &Component<'_>| {
        component.as_os_str().as_encoded_bytes().iter().any(|byte| b"*?[".contains(byte))
    };
    let components = Vec::from_iter(pattern.components());
    let (literal, components) = components.split_at(components.iter().position(has_wildcard)?);
    let root = base.join(PathBuf::from_iter(literal));
    // There is a pattern for each depth, and the last is that of the whole path.
    let up_to = |depth| Pattern::new(&PathBuf::from_iter(&components[..depth]).to_string_lossy()).ok();
    let patterns: Vec<_> = (1..=components.len()).map(up_to).collect::<Option<_>>()?;
    let any_depth_from = components.iter().position(|component| component.as_os_str() == "**");

    let start = Path::new(".").join(&root);
    let below = |path: &Path| path.strip_prefix(&start).unwrap_or(path).to_owned();
    let options = MatchOptions { require_literal_separator: true, ..MatchOptions::new() };
    let matches =
        |depth: usize, path: &Path| patterns[depth - 1].matches_with(&below(path).to_string_lossy(), options);
    let may_lead_to_match =
        |depth: usize, path: &Path| any_depth_from.is_some_and(|from| depth > from) || matches(depth, path);
    let deepest = if any_depth_from.is_some() { usize::MAX } else { components.len() };
    let walk = WalkDir::new(&start).follow_links(true).min_depth(1).max_depth(deepest).sort_by_file_name();
    let wants_folder = pattern.as_os_str().as_encoded_bytes().ends_with(b"/");

    let mut found = Vec::new();
    for entry in walk.into_iter().filter_entry(|entry| may_lead_to_match(entry.depth(), entry.path())) {
        let (path, is_unlisted) = match &entry {
            Ok(entry) => (entry.path(), false),
            Err(error) => {
                let path = error.path().unwrap_or(&start);
                (path, error.loop_ancestor().is_none() && path.is_dir())
            }
        };
        if is_unlisted || path != start && matches(components.len(), path) && (!wants_folder || path.is_dir())
        {
            found.push(root.join(below(path)));
        }
    }
    found.dedup();
    Some(found)
}

#[cfg(test)]
mod tests {
    use std::ffi::OsStr;
    use std::fs;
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
        check(b"\xfe/*", &all[2..3]);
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
