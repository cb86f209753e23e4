//! OTF2 writes its files in chunks, and no record may be larger than one.

/// We use the library's smallest chunk where we can, because a reader holds a chunk for every location.
pub const SMALLEST_CHUNK: u64 = 256 << 10;
const LARGEST_CHUNK: usize = 16 << 20;
/// Covers the headers of a chunk and of the records in it.
const SLACK: usize = 1024;
/// The library's upper estimate for a reference that fits 32 bits.
const BYTES_PER_REF: usize = 5;
/// The library wants this much chunk for each location.
const BYTES_PER_LOCATION: usize = 10;

/// The most references that fit into one mapping table or one group.
pub const MOST_REFS: usize = (LARGEST_CHUNK - SLACK) / BYTES_PER_REF;
pub const MOST_LOCATIONS: usize = (LARGEST_CHUNK - SLACK) / BYTES_PER_LOCATION;

pub fn chunk_for_bytes(bytes: usize) -> u64 {
    ((bytes + SLACK) as u64).next_power_of_two().max(SMALLEST_CHUNK)
}

pub fn chunk_for_refs(count: usize) -> u64 {
    chunk_for_bytes(count * BYTES_PER_REF)
}

pub fn chunk_for_locations(count: usize) -> u64 {
    chunk_for_bytes(count * BYTES_PER_LOCATION)
}
