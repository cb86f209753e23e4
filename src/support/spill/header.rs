//! The header that precedes each record in a block.
//!
//! A row's records are packed or unpacked six times, and varints of changing length cost a mispredicted branch
//! each. So the usual headers are one word, whose lowest two bits tell the form.

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::codec::{decode, encode};

/// This form has 16 bits, with 6 of length and 8 of step. It fits the entries of an index.
const SHORT: u8 = 0;
/// This form has 64 bits, with 8 of length, 27 of step and 27 of minor. It fits durations and gaps under 67 ms.
const LONG: u8 = 1;
/// This form is one byte followed by varints.
const ANY: u8 = 2;

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Header {
    /// How much the key's major part exceeds that of the record before.
    pub step: u64,
    pub minor: i64,
    pub len: usize,
}

impl Header {
    pub const MOST_BYTES: usize = 31;

    #[inline(always)]
    pub fn write(self, block: &mut Vec<u8>) {
        let (step, minor, len) = (self.step, self.minor, self.len as u64);
        if minor == 0 && step < 1 << 8 && len < 1 << 6 {
            block.extend_from_slice(&((step << 8 | len << 2) as u16 | u16::from(SHORT)).to_le_bytes());
        } else if (-(1 << 26)..1 << 26).contains(&minor) && step < 1 << 27 && len < 1 << 8 {
            block.extend_from_slice(
                &((minor as u64) << 37 | step << 10 | len << 2 | u64::from(LONG)).to_le_bytes(),
            );
        } else {
            self.write_any(block);
        }
    }

    #[inline(never)]
    fn write_any(self, block: &mut Vec<u8>) {
        encode(&(ANY, self), block);
    }

    #[inline(always)]
    pub fn read(block: &mut &[u8]) -> Result<Self> {
        if let Some((&[low, step], rest)) = block.split_first_chunk()
            && low & 3 == SHORT
        {
            *block = rest;
            Ok(Self { step: step.into(), minor: 0, len: usize::from(low >> 2) })
        } else if let Some((&bytes, rest)) = block.split_first_chunk::<8>()
            && bytes[0] & 3 == LONG
        {
            *block = rest;
            let word = u64::from_le_bytes(bytes);
            Ok(Self {
                step: word >> 10 & ((1 << 27) - 1),
                minor: word as i64 >> 37,
                len: (word >> 2 & 0xff) as usize,
            })
        } else {
            Self::read_any(block)
        }
    }

    #[inline(never)]
    fn read_any(block: &mut &[u8]) -> Result<Self> {
        decode::<(u8, Self)>(block).map(|(_, header)| header)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn headers_on_both_sides_of_every_edge_between_the_forms_read_back() {
        let edges = || {
            [0, 6, 8, 26, 27, 62]
                .into_iter()
                .flat_map(|bits| [(1_i64 << bits) - 1, 1 << bits, (1 << bits) + 1])
        };
        for (step, len) in edges().flat_map(|step| edges().map(move |len| (step as u64, len as usize))) {
            for minor in edges().flat_map(|minor| [minor, -minor]) {
                let (header, mut block) = (Header { step, minor, len }, Vec::new());
                header.write(&mut block);
                let mut rest = &block[..];
                assert_eq!(Header::read(&mut rest).unwrap(), header);
                assert!(rest.is_empty() && block.len() <= Header::MOST_BYTES);
            }
        }
    }
}
