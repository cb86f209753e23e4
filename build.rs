//! Records the commit for `--version`, and where an installed OTF2 is to be found at run time.

use std::path::Path;
use std::process::Command;
use std::{env, fs};

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    let commit = packaged_commit().or_else(checked_out_commit).unwrap_or_else(|| "unknown".into());
    println!("cargo::rustc-env=ROCPD2OTF2_COMMIT={commit:.12}");
    if let Some(rpath) = env::var("DEP_OTF2_RPATH").ok().filter(|rpath| !rpath.is_empty()) {
        println!("cargo::rustc-link-arg=-Wl,-rpath,{rpath}");
    }
}

/// `cargo package` leaves the commit in this file.
fn packaged_commit() -> Option<String> {
    let info = fs::read_to_string(".cargo_vcs_info.json").ok()?;
    Some(info.split_once("\"sha1\"")?.1.split('"').nth(1)?.to_owned())
}

fn checked_out_commit() -> Option<String> {
    // Without this, sources unpacked inside another repository would report that one's commit.
    if !Path::new(".git").exists() {
        return None;
    }
    for moved_by_a_commit in ["HEAD", "logs/HEAD"] {
        let path = git(&["rev-parse", "--git-path", moved_by_a_commit])?;
        if Path::new(&path).exists() {
            println!("cargo::rerun-if-changed={path}");
        }
    }
    git(&["rev-parse", "HEAD"])
}

fn git(arguments: &[&str]) -> Option<String> {
    let output =
        Command::new("git").args(arguments).output().ok().filter(|output| output.status.success())?;
    Some(String::from_utf8(output.stdout).ok()?.trim().to_owned())
}
