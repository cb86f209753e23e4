//! Reads a small text file as people and their editors save it.

use std::fs::File;
use std::io::Read;
use std::path::Path;

use anyhow::{Context, Result, ensure};

/// This is room for over 100,000 paths or hosts.
const LARGEST_MIB: u64 = 16;

/// Takes UTF-8 with or without a byte order mark, UTF-16 with one, and any line ending.
pub fn read(path: &Path) -> Result<String> {
    let mut bytes = Vec::new();
    let limited = File::open(path).map(|file| file.take((LARGEST_MIB << 20) + 1));
    limited.and_then(|mut file| file.read_to_end(&mut bytes)).context("cannot read the file")?;
    ensure!(
        bytes.len() as u64 <= LARGEST_MIB << 20,
        "the file is larger than the limit of {LARGEST_MIB} MiB"
    );
    let (text, _, had_errors) = encoding_rs::UTF_8.decode(&bytes);
    ensure!(
        !had_errors && !text.contains('\0'),
        "the file is not text in UTF-8, or in UTF-16 with a byte order mark"
    );
    Ok(text.replace("\r\n", "\n").replace('\r', "\n"))
}
