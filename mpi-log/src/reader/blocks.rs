//! Finds the sound blocks of a log, and steps over what lies between them.

use std::io::{self, Read};

use crate::framing::{HEAD_BYTES, parse};
use crate::hash::checksum;

/// The recorder holds no more than this, so a longer block is damage.
const LONGEST_BLOCK_BYTES: usize = 16 << 20;
/// Reading this much at a time makes the cost of system calls negligible.
const READ_BYTES: usize = 128 << 10;

pub struct Blocks<R> {
    source: R,
    buffer: Vec<u8>,
    /// How much of the buffer has been dealt with.
    used: usize,
    next_number: u64,
    /// How many bytes have come from the source.
    pub bytes_read: u64,
    pub damaged_bytes: u64,
    /// The size of an incomplete block at the end of the file.
    pub cut_bytes: u64,
}

impl<R: Read> Blocks<R> {
    pub fn new(source: R) -> Self {
        let buffer = Vec::new();
        Self { source, buffer, used: 0, next_number: 0, bytes_read: 0, damaged_bytes: 0, cut_bytes: 0 }
    }

    /// The next `count` bytes, or fewer at the end of the file.
    pub fn peek(&mut self, count: usize) -> io::Result<&[u8]> {
        if self.buffer.len() - self.used < count {
            self.buffer.drain(..std::mem::take(&mut self.used));
            let wanted = (count - self.buffer.len()).max(READ_BYTES) as u64;
            self.bytes_read += self.source.by_ref().take(wanted).read_to_end(&mut self.buffer)? as u64;
        }
        let rest = &self.buffer[self.used..];
        Ok(&rest[..count.min(rest.len())])
    }

    pub fn skip(&mut self, count: usize) {
        self.used += count;
    }

    /// Puts the next sound block into `records`, and returns how many blocks are missing before it.
    pub fn next(&mut self, records: &mut Vec<u8>) -> io::Result<Option<u64>> {
        let damaged_before = self.damaged_bytes;
        loop {
            let bytes = self.peek(HEAD_BYTES)?;
            let head = parse::block_head(bytes).filter(|head| head.length <= LONGEST_BLOCK_BYTES);
            let size = HEAD_BYTES + head.as_ref().map_or(0, |head| head.length);
            let bytes = self.peek(size)?;
            let available = bytes.len();
            if available < size {
                let is_within_damage = head.is_none() && self.damaged_bytes > damaged_before;
                *if is_within_damage { &mut self.damaged_bytes } else { &mut self.cut_bytes } +=
                    available as u64;
                self.skip(available);
                return Ok(None);
            }
            match head.filter(|head| head.checksum == checksum(&bytes[HEAD_BYTES..])) {
                Some(head) if u64::from(head.number) >= self.next_number => {
                    records.clear();
                    records.extend_from_slice(&self.buffer[self.used + HEAD_BYTES..self.used + size]);
                    self.skip(size);
                    let missing = u64::from(head.number) - self.next_number;
                    self.next_number += missing + 1;
                    return Ok(Some(missing));
                }
                // A block that comes twice would repeat messages, so it is damage too.
                _ => {
                    self.skip(1);
                    self.damaged_bytes += 1;
                }
            }
        }
    }
}
