//! The hash behind checksums and communicators' keys.

/// The golden ratio in 64 bits. It is odd, so multiplying by it loses nothing.
const MULTIPLIER: u64 = 0x9e37_79b9_7f4a_7c15;

/// Each step can be undone, so a change to any one word always changes the result.
pub fn hash(words: impl IntoIterator<Item = u64>) -> u64 {
    words.into_iter().fold(MULTIPLIER, |state, word| {
        let product = (state ^ word).wrapping_mul(MULTIPLIER);
        product ^ (product >> 32)
    })
}

pub(crate) fn checksum(bytes: &[u8]) -> u32 {
    let (words, rest) = bytes.as_chunks();
    let mut last = [0; 8];
    last[..rest.len()].copy_from_slice(rest);
    let words = words.iter().chain([&last]).map(|word| u64::from_le_bytes(*word));
    hash(words.chain([bytes.len() as u64])) as u32
}
