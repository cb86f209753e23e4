//! Tells an earlier trace from this program, which may be replaced, from any other file. Another tool's trace may be
//! the only copy of a measurement.

use std::fs::File;
use std::io::{self, Read, Seek};
use std::path::Path;

use anyhow::Result;
use flate2::read::{GzDecoder, ZlibDecoder};
use prost::Message;

use super::descriptors::root_packet;
use super::proto::{INCREMENTAL_STATE_CLEARED, PACKET_KEY, Packet};
use crate::write::staging::check_file;

const GZIP_MAGIC: [u8; 2] = [0x1f, 0x8b];
/// This is more than the largest packet of compressed packets.
const BYTES_READ: u64 = 512 << 10;

pub fn check(target: &Path) -> Result<()> {
    check_file(target, "a Perfetto trace that this program wrote", is_our_trace)
}

fn is_our_trace(head: &[u8], file: &mut File) -> io::Result<bool> {
    file.rewind()?;
    let first =
        if head.starts_with(&GZIP_MAGIC) { first_packet(GzDecoder::new(file)) } else { first_packet(file) };
    let compressed = first.as_deref().and_then(|bytes| Packet::decode(bytes).ok()?.compressed_packets);
    let first = compressed.map_or(first, |deflated| first_packet(ZlibDecoder::new(&deflated[..])));
    Ok(first.is_some_and(|bytes| is_our_first_packet(&bytes)))
}

/// The format has no field for a trace's creator, but other writers begin with their clocks or their configuration.
/// The first release began by clearing the state of a sequence.
fn is_our_first_packet(bytes: &[u8]) -> bool {
    let sequence = Packet::decode(bytes).ok().and_then(|packet| packet.trusted_packet_sequence_id);
    let clearing = |id| Packet { sequence_flags: Some(INCREMENTAL_STATE_CLEARED), ..Packet::on_sequence(id) };
    sequence
        .is_some_and(|id| [root_packet(), clearing(id)].iter().any(|packet| packet.encode_to_vec() == bytes))
}

fn first_packet(contents: impl Read) -> Option<Vec<u8>> {
    let mut bytes = Vec::new();
    // The bytes before a read error are enough.
    _ = contents.take(BYTES_READ).read_to_end(&mut bytes);
    let mut rest = bytes.strip_prefix(&[PACKET_KEY])?;
    let length = prost::decode_length_delimiter(&mut rest).ok()?;
    Some(rest.get(..length)?.into())
}
