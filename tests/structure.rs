//! The rules of `docs/design.md` about who may import whom.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use regex::Regex;

/// For each source file, by its module's path, its text without the tests.
fn modules() -> BTreeMap<Vec<String>, String> {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("src");
    let files = walkdir::WalkDir::new(&root).into_iter().map(|entry| entry.unwrap().into_path());
    let module = |file: PathBuf| {
        let text = std::fs::read_to_string(&file).unwrap();
        // Links in comments are no imports.
        let text =
            Vec::from_iter(text.lines().filter(|line| !line.trim_start().starts_with("//"))).join("\n");
        let path = file.strip_prefix(&root).unwrap().with_extension("");
        let names = path.iter().map(|name| name.to_str().unwrap().to_owned()).filter(|name| name != "mod");
        (names.collect(), text.split("#[cfg(test)]\nmod tests {").next().unwrap().to_owned())
    };
    let is_source = |file: &PathBuf| {
        file.extension().is_some_and(|extension| extension == "rs")
            && !file.iter().any(|part| part == "tests.rs" || part == "tests")
    };
    files.filter(is_source).map(module).collect()
}

/// The files that each file names by a path from `crate` or `super`, or declares with `mod`. A macro's
/// `$crate` paths belong to the files that use it.
fn imports() -> BTreeMap<Vec<String>, BTreeSet<Vec<String>>> {
    let modules = modules();
    let paths = Regex::new(r"[^$\w](crate|super)((?:::\w+)*)(?:::\{([^;]*))?").unwrap();
    let declarations = Regex::new(r"(?m)^(?:pub(?:\(\w+\))? )?mod (\w+);").unwrap();
    let mut imports = BTreeMap::new();
    for (importer, text) in &modules {
        let mut named: BTreeSet<_> = declarations
            .captures_iter(text)
            .map(|found| [&importer[..], &[found[1].to_owned()]].concat())
            .collect();
        for found in paths.captures_iter(text).filter(|found| found[0].contains("::")) {
            let in_braces = found.get(3).map_or("", |list| list.as_str());
            for item in in_braces.split(',') {
                let mut path =
                    if &found[1] == "super" { importer[..importer.len() - 1].to_vec() } else { Vec::new() };
                for name in found[2]
                    .split("::")
                    .chain(item.split("::"))
                    .map(|name| name.trim_matches([' ', '\n', '}']))
                {
                    match name {
                        "" => {}
                        "super" => _ = path.pop(),
                        name => path.push(name.into()),
                    }
                }
                while !path.is_empty() && !modules.contains_key(&path) {
                    path.pop();
                }
                named.insert(path);
            }
        }
        named.remove(importer);
        imports.insert(importer.clone(), named);
    }
    imports
}

/// Some files of which each imports the next, and the last the first.
fn circle(imports: &BTreeMap<Vec<String>, BTreeSet<Vec<String>>>) -> Vec<String> {
    let mut left = imports.clone();
    loop {
        let before = left.clone();
        left.retain(|_, others| others.iter().any(|other| before.contains_key(other)));
        if left.len() == before.len() {
            break;
        }
    }
    // Each file that is left leads to another, so a walk comes round.
    let mut walk = Vec::from_iter(left.keys().take(1));
    while let Some(next) =
        walk.last().and_then(|last| left[*last].iter().find(|other| left.contains_key(*other)))
    {
        if let Some(start) = walk.iter().position(|file| *file == next) {
            return walk[start..].iter().map(|file| file.join("/")).collect();
        }
        walk.push(next);
    }
    Vec::new()
}

#[test]
fn no_files_import_each_other_in_a_circle() {
    let mut imports = imports();
    assert_eq!(circle(&imports), [""; 0]);

    let path = |text: &str| Vec::from_iter(text.split('/').map(String::from));
    imports.get_mut(&path("support/stop")).unwrap().insert(path("run"));
    assert!(circle(&imports).len() > 2, "a long circle goes unnoticed");
}

#[test]
fn no_folder_uses_one_that_the_design_puts_above_it() {
    let rows = Regex::new(r"(?m)^\| `(\w+)/` \|").unwrap();
    let folders = rows.captures_iter(include_str!("../docs/design.md")).map(|row| row[1].to_owned());
    let layers = Vec::from_iter(["main".into(), "lib".into()].into_iter().chain(folders));
    // A path that ends at the root names what `lib.rs` exports.
    let layer = |path: &[String]| {
        let top = path.first().map_or("lib", String::as_str);
        layers.iter().position(|name| name == top).unwrap_or_else(|| panic!("docs/design.md lacks {top}"))
    };
    let mut upward = Vec::new();
    for (importer, others) in &imports() {
        let importer_layer = layer(importer);
        let above = others.iter().filter(|other| layer(other) < importer_layer);
        upward.extend(above.map(|other| (importer.join("/"), other.join("/"))));
    }
    assert_eq!(upward, []);
}
