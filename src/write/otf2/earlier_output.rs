//! Makes sure that an archive only replaces an earlier archive from this program. Another tool's archive may be the
//! only copy of a measurement.

use std::fs;
use std::path::Path;

use anyhow::{Context, Result, ensure};

use crate::support::text::{printable, shown};
use crate::write::staging::{check_file, existing};

/// An anchor file names this creator, followed by the version.
pub const CREATOR: &str = "rocpd2otf2";
pub const ANCHOR: &str = "otf2";
pub const GLOBAL_DEFINITIONS: &str = "def";
/// The folder of the locations has the archive's bare name.
pub const EXTENSIONS: &[&str] = &[ANCHOR, GLOBAL_DEFINITIONS, ""];

/// An OTF2 file opens with a chunk marker and one of two marks of byte order.
const FILE_STARTS: [[u8; 2]; 2] = [[0x03, 0x42], [0x03, 0x23]];

const EXPECTED: &str = "an OTF2 trace that this program wrote";

pub fn check(target: &Path) -> Result<()> {
    let has_stem = target.file_stem().is_some_and(|stem| stem != "." && stem != "..");
    let has_ending = target.extension().is_some_and(|extension| extension == ANCHOR);
    ensure!(has_stem && has_ending, "{}: an OTF2 trace needs a name of the form NAME.otf2", shown(target));

    let is_otf2 = |head: &[u8]| FILE_STARTS.iter().any(|start| head.starts_with(start));
    let names_us = |head: &[u8]| String::from_utf8_lossy(head).contains(&format!("\0{CREATOR} "));
    check_file(target, EXPECTED, |head, _| Ok(is_otf2(head) && names_us(head)))?;
    // Only the anchor says which program wrote the other files.
    let has_anchor = existing(target)?.is_some_and(|anchor| anchor.len() > 0);
    check_file(&target.with_extension(GLOBAL_DEFINITIONS), &format!("part of {EXPECTED}"), |head, _| {
        Ok(has_anchor && is_otf2(head))
    })?;
    check_location_folder(&target.with_extension(""), has_anchor)
}

fn check_location_folder(folder: &Path, has_anchor: bool) -> Result<()> {
    const WAY_OUT: &str = "An OTF2 trace needs a folder of its own name. Choose another name.";
    let Some(metadata) = existing(folder)? else { return Ok(()) };
    let path = shown(folder);
    ensure!(metadata.is_dir(), "refusing to replace {path}, which is not part of a trace\n{WAY_OUT}");
    for entry in fs::read_dir(folder).with_context(|| format!("cannot read {path}"))? {
        let entry = entry?;
        let name = entry.file_name().to_string_lossy().into_owned();
        ensure!(
            has_anchor && is_location_file(&name) && entry.file_type()?.is_file(),
            "refusing to replace the folder {path}, which holds {} and so is not an earlier trace\n{WAY_OUT}",
            printable(&name)
        );
    }
    Ok(())
}

fn is_location_file(name: &str) -> bool {
    matches!(name.split_once('.'), Some((location, "evt" | "def" | "snap")) if location.parse::<u64>().is_ok())
}
