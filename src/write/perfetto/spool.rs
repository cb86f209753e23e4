//! Holds encoded packets on disk until their place in the trace is known.

use std::fs::File;
use std::io::Write;
use std::ops::Range;
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::Result;
use flate2::write::{GzEncoder, ZlibEncoder};
use parking_lot::Mutex;

use super::proto::{EventPacket, Packet};
use super::wire::{append, append_event};
use crate::support::stop::Stop;

const BATCH_BYTES: usize = 256 << 10;
/// Perfetto's limit for a packet of compressed packets.
const LARGEST_COMPRESSED: usize = 500_000;
const DEFLATE_LEVEL: flate2::Compression = flate2::Compression::new(3);

/// Each batch of packets is compressed separately, so that compression is done in parallel too.
#[derive(Clone, Copy)]
pub enum Compression {
    None,
    /// A batch becomes a packet of compressed packets.
    Packets,
    /// A batch becomes a member of a gzip file.
    Gzip,
}

/// Unnamed files, one for each thread that is writing at the moment.
pub struct Spool {
    folder: PathBuf,
    compression: Compression,
    stop: Stop,
    /// The files that no thread is writing to, and their lengths in bytes.
    idle: Mutex<Vec<(Arc<File>, u64)>>,
}

impl Spool {
    pub fn new(folder: &Path, compression: Compression, stop: &Stop) -> Self {
        Self { folder: folder.into(), compression, stop: stop.clone(), idle: Mutex::default() }
    }

    /// Makes a piece of the packets that `write` pushes.
    pub fn record<T>(&self, write: impl FnOnce(&mut Packets<'_>) -> Result<T>) -> Result<(Piece, T)> {
        let idle = self.idle.lock().pop();
        let (file, start) = match idle {
            Some(idle) => idle,
            None => (Arc::new(tempfile::tempfile_in(&self.folder)?), 0),
        };
        let mut packets = Packets { spool: self, file: &file, end: start, batch: Vec::new(), plain_bytes: 0 };
        let result = write(&mut packets)?;
        packets.flush()?;
        let Packets { end, plain_bytes, .. } = packets;
        self.idle.lock().push((file.clone(), end));
        Ok((Piece { file, range: start..end, plain_bytes }, result))
    }
}

pub struct Packets<'a> {
    spool: &'a Spool,
    file: &'a File,
    end: u64,
    batch: Vec<u8>,
    plain_bytes: u64,
}

impl Packets<'_> {
    pub fn push(&mut self, packet: &Packet) -> Result<()> {
        append(packet, &mut self.batch);
        self.flush_if_full()
    }

    #[inline]
    pub fn push_event(&mut self, packet: &EventPacket) -> Result<()> {
        append_event(packet, &mut self.batch);
        self.flush_if_full()
    }

    #[inline]
    fn flush_if_full(&mut self) -> Result<()> {
        if self.batch.len() >= BATCH_BYTES { self.flush() } else { Ok(()) }
    }

    fn flush(&mut self) -> Result<()> {
        self.spool.stop.check()?;
        if self.batch.is_empty() {
            return Ok(());
        }
        self.plain_bytes += self.batch.len() as u64;
        let compressed = match self.spool.compression {
            Compression::None => None,
            Compression::Packets => compressed_packet(&self.batch)?,
            Compression::Gzip => Some(gzip_member(&self.batch)?),
        };
        let bytes = compressed.as_ref().unwrap_or(&self.batch);
        self.file.write_all_at(bytes, self.end)?;
        self.end += bytes.len() as u64;
        self.batch.clear();
        Ok(())
    }
}

/// Returns `None` if the packet would be larger than the batch, or larger than Perfetto takes.
fn compressed_packet(batch: &[u8]) -> Result<Option<Vec<u8>>> {
    let mut encoder = ZlibEncoder::new(Vec::new(), DEFLATE_LEVEL);
    encoder.write_all(batch)?;
    let deflated = encoder.finish()?;
    if deflated.len() > LARGEST_COMPRESSED.min(batch.len()) {
        return Ok(None);
    }
    let mut bytes = Vec::new();
    append(&Packet { compressed_packets: Some(deflated), ..Packet::default() }, &mut bytes);
    Ok(Some(bytes))
}

fn gzip_member(batch: &[u8]) -> Result<Vec<u8>> {
    let mut encoder = GzEncoder::new(Vec::new(), DEFLATE_LEVEL);
    encoder.write_all(batch)?;
    Ok(encoder.finish()?)
}

pub struct Piece {
    file: Arc<File>,
    range: Range<u64>,
    plain_bytes: u64,
}

/// All packets of one process, in order.
pub struct Pieces(pub Vec<Piece>);

impl Pieces {
    pub fn bytes(&self) -> u64 {
        self.0.iter().map(|piece| piece.range.end - piece.range.start).sum()
    }

    pub fn plain_bytes(&self) -> u64 {
        self.0.iter().map(|piece| piece.plain_bytes).sum()
    }

    /// Small pieces are gathered, since a parallel file system makes each write expensive.
    pub fn copy_to(&self, trace: &File, mut offset: u64, stop: &Stop) -> Result<()> {
        let mut buffer = vec![0; self.bytes().min(BATCH_BYTES as u64) as usize];
        let mut filled = 0;
        for Piece { file, range, .. } in &self.0 {
            let mut start = range.start;
            while start < range.end {
                let length = (range.end - start).min((buffer.len() - filled) as u64) as usize;
                file.read_exact_at(&mut buffer[filled..][..length], start)?;
                start += length as u64;
                filled += length;
                if filled == buffer.len() {
                    stop.check()?;
                    trace.write_all_at(&buffer, offset)?;
                    offset += filled as u64;
                    filled = 0;
                }
            }
        }
        Ok(trace.write_all_at(&buffer[..filled], offset)?)
    }
}
