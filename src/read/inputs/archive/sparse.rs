//! Reads a file with holes as GNU tar and bsdtar store it in the POSIX format: a map of its data, and then the data.

use std::collections::VecDeque;
use std::io::{self, ErrorKind, Read};
use std::ops::Range;

const BLOCK_BYTES: u64 = 512;
/// This is room for a million stretches of data.
const MOST_MAP_BYTES: u64 = 32 << 20;

/// What a member's extended header says about its holes.
#[derive(Default)]
pub struct SparseHeader {
    /// The real name of the file, since the member has a made-up one.
    pub name: Option<Vec<u8>>,
    /// The size including the holes, or `None` for an ordinary member.
    pub bytes: Option<u64>,
    /// Offsets and lengths alternate here. Only the versions before 1.0 have them in the header.
    map: Vec<u64>,
    has_map_in_data: bool,
}

impl SparseHeader {
    pub fn take(&mut self, key: &[u8], value: &[u8]) -> io::Result<()> {
        match key.strip_prefix(b"GNU.sparse.").unwrap_or_default() {
            b"name" => self.name = Some(value.into()),
            b"size" | b"realsize" => self.bytes = Some(number(value)?),
            b"major" => self.has_map_in_data = number(value)? > 0,
            b"map" | b"offset" | b"numbytes" => {
                for text in value.split(|byte| *byte == b',') {
                    self.map.push(number(text)?);
                }
            }
            _ => {}
        }
        Ok(())
    }

    pub fn reader<R: Read>(self, mut stored: R) -> io::Result<Sparse<R>> {
        let map = if self.has_map_in_data { read_map(&mut stored)? } else { self.map };
        let bytes = self.bytes.unwrap_or_default();
        let mut data = VecDeque::new();
        let mut end = 0;
        for pair in map.chunks_exact(2) {
            let stretch = pair[0]..pair[0].saturating_add(pair[1]);
            if stretch.start < end || stretch.end > bytes {
                return Err(ErrorKind::InvalidData.into());
            }
            end = stretch.end;
            data.push_back(stretch);
        }
        data.push_back(bytes..bytes);
        Ok(Sparse { stored, data, position: 0 })
    }
}

/// The map is the number of stretches and then their offsets and lengths, a line each, padded to whole blocks.
fn read_map(stored: &mut impl Read) -> io::Result<Vec<u64>> {
    let mut stored = stored.take(MOST_MAP_BYTES);
    let mut numbers: Vec<u64> = Vec::new();
    let mut line = Vec::new();
    let mut block = [0; BLOCK_BYTES as usize];
    loop {
        stored.read_exact(&mut block)?;
        for byte in block {
            if byte != b'\n' {
                line.push(byte);
                continue;
            }
            numbers.push(number(&std::mem::take(&mut line))?);
            if numbers.len() as u64 > numbers[0].saturating_mul(2) {
                return Ok(numbers.split_off(1));
            }
        }
    }
}

fn number(text: &[u8]) -> io::Result<u64> {
    str::from_utf8(text).ok().and_then(|text| text.parse().ok()).ok_or(ErrorKind::InvalidData.into())
}

pub struct Sparse<R> {
    stored: R,
    /// The stretches that are still to come. The last is an empty one at the end of the file.
    data: VecDeque<Range<u64>>,
    position: u64,
}

impl<R: Read> Read for Sparse<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        while self.data.pop_front_if(|stretch| stretch.end <= self.position).is_some() {}
        let Some(stretch) = self.data.front() else { return Ok(0) };
        let bytes = if self.position < stretch.start {
            io::repeat(0).take(stretch.start - self.position).read(buffer)?
        } else {
            self.stored.by_ref().take(stretch.end - self.position).read(buffer)?
        };
        self.position += bytes as u64;
        Ok(bytes)
    }
}
