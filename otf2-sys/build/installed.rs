//! Finds an installed OTF2: in `OTF2_DIR`, then through `otf2-config`, then through pkg-config.

use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result};

use crate::{path_from_env, run, version};

/// Upstream's name for the library, and Debian's.
const LIBRARY_NAMES: [&str; 2] = ["otf2", "open-trace-format2"];

pub struct Library {
    pub includes: Vec<PathBuf>,
    folders: Vec<PathBuf>,
    names: Vec<String>,
}

impl Library {
    pub fn link(&self) {
        for folder in &self.folders {
            println!("cargo::rustc-link-search=native={}", folder.display());
        }
        for name in &self.names {
            println!("cargo::rustc-link-lib={name}");
        }
        // Lets a dependent binary find a module's library after the module is unloaded.
        let private = self
            .folders
            .iter()
            .filter(|folder| !folder.starts_with("/usr/lib") && !folder.starts_with("/usr/lib64"));
        let private: Vec<_> = private.map(|folder| folder.display().to_string()).collect();
        println!("cargo::metadata=rpath={}", private.join(":"));
    }
}

/// A library that `OTF2_DIR` names must be usable; one that is merely around is passed over if not.
pub fn find() -> Result<Option<Library>> {
    if let Some(prefix) = path_from_env("OTF2_DIR") {
        let library = under_prefix(&prefix)
            .with_context(|| format!("OTF2_DIR is {}, which holds no OTF2 library", prefix.display()))?;
        version(&library.includes)?;
        return Ok(Some(library));
    }
    let usable = |library: &Library| version(&library.includes).is_ok();
    Ok(from_otf2_config().filter(usable).or_else(|| from_pkg_config().filter(usable)))
}

fn under_prefix(prefix: &Path) -> Option<Library> {
    let multiarch = format!("lib/{}-linux-gnu", std::env::consts::ARCH);
    ["lib", "lib64", &multiarch].iter().map(|folder| prefix.join(folder)).find_map(|folder| {
        let exists =
            |name: &&str| ["so", "a"].iter().any(|kind| folder.join(format!("lib{name}.{kind}")).exists());
        let name = LIBRARY_NAMES.into_iter().find(exists)?;
        Some(Library {
            includes: vec![prefix.join("include")],
            folders: vec![folder],
            names: vec![name.into(), "m".into()],
        })
    })
}

fn from_otf2_config() -> Option<Library> {
    let flags = |query: &str, prefix: &str| -> Option<Vec<String>> {
        let printed = run(Command::new("otf2-config").arg(query)).ok()?;
        Some(
            printed.split_whitespace().filter_map(|flag| flag.strip_prefix(prefix)).map(Into::into).collect(),
        )
    };
    let paths = |flags: Vec<String>| flags.into_iter().map(PathBuf::from).collect();
    Some(Library {
        includes: with_system_headers(paths(flags("--cflags", "-I")?)),
        folders: paths(flags("--ldflags", "-L")?),
        names: flags("--libs", "-l")?,
    })
}

fn from_pkg_config() -> Option<Library> {
    let found = pkg_config::Config::new().cargo_metadata(false).probe("otf2").ok()?;
    Some(Library {
        includes: with_system_headers(found.include_paths),
        folders: found.link_paths,
        names: found.libs,
    })
}

/// Both tools print no flag for a library in the compiler's own search path.
fn with_system_headers(includes: Vec<PathBuf>) -> Vec<PathBuf> {
    if includes.is_empty() { vec!["/usr/include".into()] } else { includes }
}
