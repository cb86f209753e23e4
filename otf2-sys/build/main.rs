//! Links an installed OTF2, or else compiles one from source.

#[cfg(feature = "bindgen")]
mod bindings;
mod bundled;
mod installed;

use std::path::PathBuf;
use std::process::Command;
use std::{env, fs};

use anyhow::{Context, Result, ensure};

/// Accelerator location groups, and the signatures that the bindings declare, date from 3.0.
const OLDEST_MAJOR_VERSION: u32 = 3;

fn main() -> Result<()> {
    let installed = if cfg!(feature = "bundled") { None } else { installed::find()? };
    let includes = match &installed {
        Some(library) => library.includes.clone(),
        None => bundled::compile()?,
    };

    println!("cargo::rerun-if-changed=src/messages.c");
    println!("cargo::rerun-if-changed=src/messages.h");
    cc::Build::new().file("src/messages.c").includes(&includes).try_compile("otf2_messages")?;

    // A static library must follow the shim that calls it on the linker's command line.
    match &installed {
        Some(library) => library.link(),
        None => bundled::link(),
    }
    let origin = if installed.is_some() { "installed" } else { "bundled" };
    println!("cargo::rustc-env=OTF2_SYS_VERSION={}", version(&includes)?);
    println!("cargo::rustc-env=OTF2_SYS_ORIGIN={origin}");

    #[cfg(feature = "bindgen")]
    bindings::generate(&includes)?;
    Ok(())
}

/// The version that the headers declare, if it is one that the bindings fit.
fn version(includes: &[PathBuf]) -> Result<String> {
    let header = includes
        .iter()
        .map(|folder| folder.join("otf2/OTF2_GeneralDefinitions.h"))
        .find(|header| header.is_file())
        .with_context(|| format!("no OTF2 headers in {includes:?}"))?;
    let text = fs::read_to_string(&header)?;
    let version = text
        .lines()
        .find_map(|line| match line.split_whitespace().collect::<Vec<_>>()[..] {
            ["#define", "OTF2_VERSION", version] => Some(version.trim_matches('"')),
            _ => None,
        })
        .with_context(|| format!("{} declares no version", header.display()))?;
    let major: u32 = version.split('.').next().unwrap_or_default().parse()?;
    ensure!(
        major >= OLDEST_MAJOR_VERSION,
        "{} is OTF2 {version}, but 3.0 or later is needed",
        header.display()
    );
    Ok(version.to_owned())
}

fn path_from_env(name: &str) -> Option<PathBuf> {
    println!("cargo::rerun-if-env-changed={name}");
    env::var_os(name).filter(|value| !value.is_empty()).map(PathBuf::from)
}

fn out_dir() -> PathBuf {
    env::var_os("OUT_DIR").expect("cargo sets OUT_DIR").into()
}

/// Runs a program and returns what it printed.
fn run(command: &mut Command) -> Result<String> {
    let output = command.output().with_context(|| format!("cannot run {:?}", command.get_program()))?;
    ensure!(output.status.success(), "{command:?} failed:\n{}", String::from_utf8_lossy(&output.stderr));
    Ok(String::from_utf8_lossy(&output.stdout).into_owned())
}
