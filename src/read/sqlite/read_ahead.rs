//! Serves SQLite's page-sized reads from a few large ones, since a parallel file system charges per call.

use std::io;

use rustix::buffer::spare_capacity;

use super::files::OpenFile;

/// A chunk is large enough to make calls rare, and small enough to be still in the core's cache when it is parsed.
const CHUNK_BYTES: u64 = 256 << 10;
/// A scan moves between a table's leaves, its inner pages and its overflow pages.
const CHUNKS: usize = 4;

/// The chunks with their offsets, the most recently used first.
#[derive(Default)]
pub struct ReadAhead(Vec<(u64, Vec<u8>)>);

impl ReadAhead {
    /// Fills as much of `target` as the file has, and returns how much that was.
    pub fn read(&mut self, file: &OpenFile, offset: u64, target: &mut [u8]) -> io::Result<usize> {
        let wanted = file.len.saturating_sub(offset).min(target.len() as u64) as usize;
        let mut done = 0;
        while done < wanted {
            let position = offset + done as u64;
            let inside = position % CHUNK_BYTES;
            let available = &self.chunk(file, position - inside)?[inside as usize..];
            let count = available.len().min(wanted - done);
            target[done..done + count].copy_from_slice(&available[..count]);
            done += count;
        }
        Ok(done)
    }

    fn chunk(&mut self, file: &OpenFile, start: u64) -> io::Result<&[u8]> {
        match self.0.iter().position(|(chunk_start, _)| *chunk_start == start) {
            Some(index) => self.0[..=index].rotate_right(1),
            None => {
                let oldest = if self.0.len() == CHUNKS { self.0.pop() } else { None };
                let mut bytes = oldest
                    .map_or_else(|| Vec::with_capacity(file.len.min(CHUNK_BYTES) as usize), |old| old.1);
                bytes.clear();
                while (bytes.len() as u64) < CHUNK_BYTES.min(file.len - start) {
                    let position = start + bytes.len() as u64;
                    if rustix::io::retry_on_intr(|| {
                        rustix::io::pread(&file.file, spare_capacity(&mut bytes), position)
                    })? == 0
                    {
                        return Err(io::Error::other("it shrank while being read"));
                    }
                }
                self.0.insert(0, (start, bytes));
            }
        }
        Ok(&self.0[0].1)
    }
}
