//! Makes sure that whatever an output would replace is an earlier output of its kind.

use std::fs::{self, File};
use std::io::{self, ErrorKind, Read, Seek, SeekFrom};
use std::path::Path;

use anyhow::{Context, Result, bail, ensure};

use super::Kind;

/// An OTF2 file opens with a chunk marker and one of two marks of byte order.
const OTF2_STARTS: [[u8; 2]; 2] = [[0x03, 0x42], [0x03, 0x23]];
/// The key of a packet in a Perfetto trace.
const PACKET_KEY: u8 = 0x0a;

pub fn check(kind: Kind, target: &Path) -> Result<()> {
    match kind {
        Kind::Otf2 => {
            let is_otf2 =
                |head: &[u8], _: &mut File| Ok(OTF2_STARTS.iter().any(|start| head.starts_with(start)));
            check_file(target, "an OTF2 anchor file", is_otf2)?;
            check_file(&target.with_extension("def"), "part of an OTF2 trace", is_otf2)?;
            check_location_folder(&target.with_extension(""))
        }
        Kind::Perfetto => check_file(target, "a Perfetto trace", is_perfetto),
        Kind::Report => check_file(target, "an earlier report", |head, _| {
            Ok(String::from_utf8_lossy(head).contains("\"report_version\""))
        }),
    }
}

fn existing(path: &Path) -> Result<Option<fs::Metadata>> {
    match fs::symlink_metadata(path) {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
        Ok(metadata) if metadata.is_symlink() => {
            bail!("refusing to replace {}, which is a symbolic link\nName what it points to.", path.display())
        }
        outcome => outcome.map(Some).with_context(|| format!("cannot write the output {}", path.display())),
    }
}

/// An empty file, as `mktemp` leaves it, holds nothing to lose.
fn check_file(
    path: &Path,
    kind: &str,
    is_of_kind: impl Fn(&[u8], &mut File) -> io::Result<bool>,
) -> Result<()> {
    let Some(metadata) = existing(path)? else { return Ok(()) };
    let is_replaceable = || -> io::Result<bool> {
        let (mut file, mut head) = (File::open(path)?, Vec::new());
        file.by_ref().take(64).read_to_end(&mut head)?;
        Ok(head.is_empty() || is_of_kind(&head, &mut file)?)
    };
    let is_replaceable =
        metadata.is_file() && is_replaceable().with_context(|| format!("cannot read {}", path.display()))?;
    ensure!(
        is_replaceable,
        "refusing to replace {}, which is not {kind}\nChoose another name, or remove it.",
        path.display()
    );
    Ok(())
}

/// Text may begin with the same byte, so the first packet must also end where another, or the file, does.
fn is_perfetto(head: &[u8], file: &mut File) -> io::Result<bool> {
    let [PACKET_KEY, rest @ ..] = head else { return Ok(false) };
    let mut after_length = rest;
    let Ok(length) = prost::decode_length_delimiter(&mut after_length) else { return Ok(false) };
    let end = ((head.len() - after_length.len()) as u64).saturating_add(length as u64);
    if end >= file.metadata()?.len() {
        return Ok(end == file.metadata()?.len());
    }
    let mut next = [0];
    file.seek(SeekFrom::Start(end))?;
    file.read_exact(&mut next)?;
    Ok(next == [PACKET_KEY])
}

fn check_location_folder(folder: &Path) -> Result<()> {
    const WAY_OUT: &str = "An OTF2 trace needs a folder of its own name. Choose another name.";
    let Some(metadata) = existing(folder)? else { return Ok(()) };
    ensure!(
        metadata.is_dir(),
        "refusing to replace {}, which is not part of a trace\n{WAY_OUT}",
        folder.display()
    );
    for entry in fs::read_dir(folder).with_context(|| format!("cannot read {}", folder.display()))? {
        let entry = entry?;
        let name = entry.file_name().to_string_lossy().into_owned();
        let is_location_file =
            matches!(name.split_once('.'), Some((id, "evt" | "def" | "snap")) if id.parse::<u64>().is_ok());
        ensure!(
            is_location_file && entry.file_type()?.is_file(),
            "refusing to replace the folder {}, which holds {name} and so is not an earlier trace\n{WAY_OUT}",
            folder.display()
        );
    }
    Ok(())
}
