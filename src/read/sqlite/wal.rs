//! Checks that SQLite will see every transaction committed to a write-ahead log.
//!
//! It stops at the first frame with a wrong checksum, which is right for the torn end that a kill
//! leaves and a silent loss if commits follow.

use std::io::{BufReader, Read};

use anyhow::{Result, ensure};

use super::files::{OpenFile, salvageable};

const LOG_HEADER_BYTES: usize = 32;
const FRAME_HEADER_BYTES: usize = 24;
/// With the lowest bit set, checksums read the data as big-endian.
const MAGIC: u32 = 0x377f_0682;
const DAMAGED: &str = "the -wal file beside it is damaged, so the rows in it cannot be read";

pub enum LogEnd {
    Whole,
    /// The writer was killed between the header and the page of the frame that was to commit.
    Torn,
}

pub fn verify(wal: &OpenFile) -> Result<LogEnd> {
    ensure!(wal.len >= LOG_HEADER_BYTES as u64, salvageable(DAMAGED));
    let mut log = BufReader::with_capacity(1 << 20, &wal.file);
    let mut header = [0; LOG_HEADER_BYTES];
    log.read_exact(&mut header)?;
    let big_endian = word(&header, 0) & 1 == 1;
    let page_bytes = word(&header, 8) as usize;
    let mut sum = checksum((0, 0), &header[..24], big_endian);
    let is_valid = word(&header, 0) & !1 == MAGIC && sum == (word(&header, 24), word(&header, 28));
    ensure!(is_valid && page_bytes <= 65_536, salvageable(DAMAGED));

    let mut frame = vec![0; FRAME_HEADER_BYTES + page_bytes];
    let mut chain_is_broken = false;
    let mut end = LogEnd::Whole;
    for _ in 0..(wal.len - LOG_HEADER_BYTES as u64) / frame.len() as u64 {
        log.read_exact(&mut frame)?;
        // Frames with other salts are left from before the last checkpoint.
        let is_current = frame[8..16] == header[16..24];
        sum = checksum(checksum(sum, &frame[..8], big_endian), &frame[FRAME_HEADER_BYTES..], big_endian);
        let is_commit = is_current && word(&frame, 4) != 0;
        ensure!(!(chain_is_broken && is_commit), salvageable(DAMAGED));
        chain_is_broken |= !is_current || sum != (word(&frame, 16), word(&frame, 20));
        if chain_is_broken && is_commit {
            end = LogEnd::Torn;
        }
    }
    Ok(end)
}

fn word(bytes: &[u8], at: usize) -> u32 {
    u32::from_be_bytes([bytes[at], bytes[at + 1], bytes[at + 2], bytes[at + 3]])
}

fn checksum(start: (u32, u32), bytes: &[u8], big_endian: bool) -> (u32, u32) {
    let read = |pair: &[u8], at| if big_endian { word(pair, at) } else { word(pair, at).swap_bytes() };
    bytes.chunks_exact(8).fold(start, |(first, second), pair| {
        let first = first.wrapping_add(read(pair, 0)).wrapping_add(second);
        (first, second.wrapping_add(read(pair, 4)).wrapping_add(first))
    })
}
