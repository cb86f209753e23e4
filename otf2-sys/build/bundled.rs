//! Compiles OTF2 from its makers' source package, which needs no configure step.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, ensure};

use crate::{out_dir, path_from_env, run};

const REQUIREMENT: &str = "otf2==3.2";
const TARBALL: &str = "otf2-3.2.tar.gz";
const SHA256: &str = "f5dd5c358d91cc53dd0fa09a6bcfa904607c3004c23548802ea8107f84ad9b81";

const WAYS_OUT: &str = "cannot get the OTF2 library. There are three ways:
  1. install OTF2 3.0 or later, and set OTF2_DIR to its prefix or make otf2-config or pkg-config find it
     (Debian: libopen-trace-format2-dev); the feature `bundled` must then be off
  2. set OTF2_SRC to the source package otf2-3.2.tar.gz from PyPI, or to its unpacked folder
  3. let the build download that package, which needs pip and a route to PyPI";

const SUPPORT_SOURCES: [&str; 5] = [
    "common/hash/jenkins_hash.c",
    "common/utils/src/cstr/UTILS_CStr.c",
    "common/utils/src/exception/UTILS_Error.c",
    "common/utils/src/io/UTILS_IO_GetExe.c",
    "common/utils/src/io/UTILS_IO_Tools.c",
];
const PRIVATE_INCLUDES: [&str; 5] =
    ["build-config/common", "common/hash", "common/utils/include", "src", "src/python/extra"];

/// Builds the static library and returns the folders of its public headers.
pub fn compile() -> Result<Vec<PathBuf>> {
    let root = source().context(WAYS_OUT)?;
    let includes = vec![root.join("include"), generate_error_codes(&root)?];
    cc::Build::new()
        .files(library_sources(&root)?)
        .files(SUPPORT_SOURCES.map(|file| root.join(file)))
        .includes(&includes)
        .includes(PRIVATE_INCLUDES.map(|folder| root.join(folder)))
        .define("NOCROSS_BUILD", None)
        .define("NDEBUG", None)
        // The package's fixed configuration calls getcwd and fseeko64 without declaring them.
        .define("_GNU_SOURCE", None)
        .flags(["-include", "unistd.h"])
        .flag_if_supported("-fno-semantic-interposition")
        .warnings(false)
        .cargo_warnings(false)
        .cargo_metadata(false)
        .try_compile("otf2")?;
    // A release must ship the licence of what it links.
    fs::copy(root.join("COPYING"), out_dir().join("OTF2-COPYING"))?;
    Ok(includes)
}

pub fn link() {
    println!("cargo::rustc-link-search=native={}", out_dir().display());
    println!("cargo::rustc-link-lib=static=otf2");
}

fn source() -> Result<PathBuf> {
    let root = match path_from_env("OTF2_SRC") {
        Some(path) => {
            let path = path.canonicalize().with_context(|| format!("OTF2_SRC is {}", path.display()))?;
            if path.is_dir() { path } else { unpack(&path)? }
        }
        None => unpack(&download()?)?,
    };
    let configuration = "src/python/extra/config-backend.h";
    ensure!(root.join(configuration).is_file(), "{} has no {configuration}", root.display());
    Ok(root)
}

fn download() -> Result<PathBuf> {
    let tarball = out_dir().join(TARBALL);
    if tarball.is_file() {
        return Ok(tarball);
    }
    println!(
        "cargo::warning=downloading the OTF2 sources ({REQUIREMENT}) with pip; set OTF2_SRC to build offline"
    );
    let requirements = out_dir().join("requirements.txt");
    fs::write(&requirements, format!("{REQUIREMENT} --hash=sha256:{SHA256}\n"))?;
    run(pip()?
        .args(["download", "--no-binary", "otf2", "--no-deps", "--require-hashes", "--requirement"])
        .arg(requirements)
        .arg("--dest")
        .arg(out_dir()))?;
    Ok(tarball)
}

fn pip() -> Result<Command> {
    let command = |words: &[&str]| {
        let mut command = Command::new(words[0]);
        command.args(&words[1..]);
        command
    };
    let spellings: [&[&str]; 3] = [&["python3", "-m", "pip"], &["pip3"], &["pip"]];
    let found = spellings.into_iter().find(|words| run(command(words).arg("--version")).is_ok());
    found.map(command).context("pip is not installed")
}

fn unpack(tarball: &Path) -> Result<PathBuf> {
    let root = out_dir().join("source");
    if root.exists() {
        fs::remove_dir_all(&root)?;
    }
    fs::create_dir(&root)?;
    run(Command::new("tar")
        .args(["--strip-components=1", "--no-same-owner", "-xf"])
        .arg(tarball)
        .arg("-C")
        .arg(&root))?;
    Ok(root)
}

/// The error codes are the only generated part that the package does not ship.
fn generate_error_codes(root: &Path) -> Result<PathBuf> {
    // The script does not quote its paths, so it gets relative ones that hold no blanks.
    let folder = out_dir().join("generated");
    fs::create_dir_all(&folder)?;
    run(Command::new("sh")
        .current_dir(&folder)
        .arg(root.join("common/utils/src/exception/finalize_error_codes.sh"))
        .arg("OTF2")
        .arg(root.join("share/otf2/otf2.errors"))
        .args(["otf2/OTF2_ErrorCodes.h", "otf2_error_decls.gen.h"])
        .arg(root.join("common/utils/src/exception/ErrorCodes.tmpl.h")))?;
    Ok(folder)
}

/// Every C file but the fragments that others include and the SION substrate.
fn library_sources(root: &Path) -> Result<Vec<PathBuf>> {
    let mut files = Vec::new();
    for entry in fs::read_dir(root.join("src"))? {
        let entry = entry?;
        let name = entry.file_name().to_string_lossy().into_owned();
        if name.ends_with(".c") && !name.ends_with("_inc.c") && !name.contains("sion") {
            files.push(entry.path());
        }
    }
    files.sort();
    Ok(files)
}
