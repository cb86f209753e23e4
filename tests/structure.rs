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
        let path = file.strip_prefix(&root).unwrap().with_extension("");
        let names = path.iter().map(|name| name.to_str().unwrap().to_owned()).filter(|name| name != "mod");
        (names.collect(), text.split("#[cfg(test)]\nmod tests {").next().unwrap().to_owned())
    };
    let is_source =
        |file: &PathBuf| file.extension().is_some_and(|own| own == "rs") && !file.ends_with("tests.rs");
    files.filter(is_source).map(module).collect()
}

/// The files that each file names by a path from `crate` or `super`, or declares with `mod`. A macro's
/// `$crate` paths belong to the files that use it.
fn imports() -> BTreeMap<Vec<String>, BTreeSet<Vec<String>>> {
    let modules = modules();
    let paths = Regex::new(r"[^$\w](crate|super)((?:::\w+)*)(?:::\{([^;]*))?").unwrap();
    let declarations = Regex::new(r"(?m)^(?:pub(?:\(\w+\))? )?mod (\w+);").unwrap();
    let mut imports = BTreeMap::new();
    for (own, text) in &modules {
        let mut named: BTreeSet<_> = declarations
            .captures_iter(text)
            .map(|found| [&own[..], &[found[1].to_owned()]].concat())
            .collect();
        for found in paths.captures_iter(text).filter(|found| found[0].contains("::")) {
            let in_braces = found.get(3).map_or("", |list| list.as_str());
            for item in in_braces.split(',') {
                let mut path = if &found[1] == "super" { own[..own.len() - 1].to_vec() } else { Vec::new() };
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
        named.remove(own);
        imports.insert(own.clone(), named);
    }
    imports
}

#[test]
fn no_two_files_import_each_other() {
    let imports = imports();
    assert!(imports[&vec!["convert".to_owned(), "writing".to_owned()]].contains(&vec!["sink".to_owned()]));
    let mut circles = Vec::new();
    for (own, others) in &imports {
        let imports_back = |other: &&Vec<String>| {
            own < *other && imports.get(*other).is_some_and(|theirs| theirs.contains(own))
        };
        circles.extend(others.iter().filter(imports_back).map(|other| (own.join("/"), other.join("/"))));
    }
    assert_eq!(circles, []);
}

#[test]
fn no_folder_uses_one_that_the_design_puts_above_it() {
    let rows = Regex::new(r"(?m)^\| `(\w+)/` \|").unwrap();
    let layers: Vec<_> =
        rows.captures_iter(include_str!("../docs/design.md")).map(|row| row[1].to_owned()).collect();
    let layer = |path: &[String]| layers.iter().position(|folder| Some(folder) == path.first());
    let mut upward = Vec::new();
    for (own, others) in imports().iter().filter(|(own, _)| own.len() > 1) {
        assert!(layer(own).is_some(), "docs/design.md lacks {}/", own[0]);
        let is_above = |other: &&Vec<String>| layer(other).is_some() && layer(other) < layer(own);
        upward.extend(others.iter().filter(is_above).map(|other| (own.join("/"), other.join("/"))));
    }
    assert_eq!(upward, []);
}
