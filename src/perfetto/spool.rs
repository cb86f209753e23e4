//! Holds encoded packets on disk until their place in the trace is known.

use std::fs::File;
use std::io::Write;
use std::ops::Range;
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::Result;
use flate2::Compression;
use flate2::write::ZlibEncoder;
use parking_lot::Mutex;
use prost::Message;

use super::proto::{PACKET_KEY, Packet};
use crate::stop::Stop;

const BATCH_BYTES: usize = 256 << 10;
/// Perfetto's limit for a packet of compressed packets.
const LARGEST_COMPRESSED: usize = 500_000;

/// Unnamed files, one for each thread that is writing at the moment.
pub struct Spool {
    folder: PathBuf,
    compress: bool,
    /// Each with its length.
    idle: Mutex<Vec<(Arc<File>, u64)>>,
}

impl Spool {
    pub fn new(folder: &Path, compress: bool) -> Self {
        Self { folder: folder.into(), compress, idle: Mutex::default() }
    }

    pub(super) fn record(&self, write: impl FnOnce(&mut Packets<'_>) -> Result<()>) -> Result<Piece> {
        let idle = self.idle.lock().pop();
        let (file, start) = match idle {
            Some(idle) => idle,
            None => (Arc::new(tempfile::tempfile_in(&self.folder)?), 0),
        };
        let mut packets =
            Packets { file: &file, end: start, compress: self.compress, batch: Vec::new(), plain_bytes: 0 };
        write(&mut packets)?;
        packets.flush()?;
        let Packets { end, plain_bytes, .. } = packets;
        self.idle.lock().push((file.clone(), end));
        Ok(Piece { file, range: start..end, plain_bytes })
    }
}

pub(super) struct Packets<'a> {
    file: &'a File,
    end: u64,
    compress: bool,
    batch: Vec<u8>,
    plain_bytes: u64,
}

impl Packets<'_> {
    #[inline]
    pub fn push(&mut self, packet: &impl Message) -> Result<()> {
        append(packet, &mut self.batch)?;
        if self.batch.len() >= BATCH_BYTES { self.flush() } else { Ok(()) }
    }

    fn flush(&mut self) -> Result<()> {
        self.plain_bytes += self.batch.len() as u64;
        if self.compress && !self.batch.is_empty() {
            let mut encoder = ZlibEncoder::new(Vec::new(), Compression::new(3));
            encoder.write_all(&self.batch)?;
            let deflated = encoder.finish()?;
            if deflated.len() <= LARGEST_COMPRESSED.min(self.batch.len()) {
                self.batch.clear();
                append(&Packet { compressed_packets: Some(deflated), ..Packet::default() }, &mut self.batch)?;
            }
        }
        self.file.write_all_at(&self.batch, self.end)?;
        self.end += self.batch.len() as u64;
        self.batch.clear();
        Ok(())
    }
}

#[inline]
fn append(packet: &impl Message, bytes: &mut Vec<u8>) -> Result<()> {
    bytes.push(PACKET_KEY);
    Ok(packet.encode_length_delimited(bytes)?)
}

pub(super) struct Piece {
    file: Arc<File>,
    range: Range<u64>,
    plain_bytes: u64,
}

/// All packets of one process, in order.
pub struct Pieces(pub(super) Vec<Piece>);

impl Pieces {
    pub fn bytes(&self) -> u64 {
        self.0.iter().map(|piece| piece.range.end - piece.range.start).sum()
    }

    /// Before compression, which is what a viewer has to hold.
    pub fn plain_bytes(&self) -> u64 {
        self.0.iter().map(|piece| piece.plain_bytes).sum()
    }

    pub fn copy_to(&self, trace: &File, mut offset: u64, stop: &Stop) -> Result<()> {
        let mut buffer = vec![0; BATCH_BYTES.min(self.bytes() as usize)];
        for Piece { file, range, .. } in &self.0 {
            for start in range.clone().step_by(BATCH_BYTES) {
                stop.check()?;
                let bytes = &mut buffer[..BATCH_BYTES.min((range.end - start) as usize)];
                file.read_exact_at(bytes, start)?;
                trace.write_all_at(bytes, offset)?;
                offset += bytes.len() as u64;
            }
        }
        Ok(())
    }
}
