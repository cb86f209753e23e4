//! Tells an earlier trace, which may be replaced, from any other file.

use std::fs::File;
use std::io::{self, BufReader, ErrorKind, Read, Seek};
use std::path::Path;

use anyhow::Result;
use flate2::read::MultiGzDecoder;

use super::proto::PACKET_KEY;
use crate::write::staging::check_file;

const GZIP_MAGIC: [u8; 2] = [0x1f, 0x8b];
/// A packet's key, and the longest number that may give its length.
const LONGEST_PACKET_HEAD: u64 = 11;

pub fn check(target: &Path) -> Result<()> {
    check_file(target, "a Perfetto trace", is_trace)
}

fn is_trace(head: &[u8], file: &mut File) -> io::Result<bool> {
    file.rewind()?;
    if !head.starts_with(&GZIP_MAGIC) {
        return begins_with_packet(BufReader::new(file));
    }
    match begins_with_packet(MultiGzDecoder::new(file)) {
        Err(error) if matches!(error.kind(), ErrorKind::InvalidInput | ErrorKind::UnexpectedEof) => Ok(false),
        outcome => outcome,
    }
}

/// Text may begin with the same byte, so the first packet must also end where another, or the file, does.
fn begins_with_packet(mut contents: impl Read) -> io::Result<bool> {
    let mut head = Vec::new();
    contents.by_ref().take(LONGEST_PACKET_HEAD).read_to_end(&mut head)?;
    let Some(mut rest) = head.strip_prefix(&[PACKET_KEY]) else { return Ok(false) };
    let Ok(length) = prost::decode_length_delimiter(&mut rest) else { return Ok(false) };

    let mut contents = rest.chain(contents);
    let skipped = io::copy(&mut contents.by_ref().take(length as u64), &mut io::sink())?;
    let mut next = Vec::new();
    contents.take(1).read_to_end(&mut next)?;
    Ok(skipped == length as u64 && matches!(next[..], [] | [PACKET_KEY]))
}
