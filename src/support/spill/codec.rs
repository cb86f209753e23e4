//! Turns values into the bytes of a record, and back.

use anyhow::Result;
use postcard::ser_flavors::Flavor;
use serde::{Deserialize, Serialize};

struct Append<'a>(&'a mut Vec<u8>);

impl Flavor for Append<'_> {
    type Output = ();

    #[inline(always)]
    fn try_push(&mut self, byte: u8) -> postcard::Result<()> {
        self.0.push(byte);
        Ok(())
    }

    /// The pieces are varints of a few bytes, for which a call to `memcpy` costs more than the copy.
    #[inline(always)]
    fn try_extend(&mut self, bytes: &[u8]) -> postcard::Result<()> {
        match *bytes {
            [a] => self.0.push(a),
            [a, b] => self.0.extend_from_slice(&[a, b]),
            [a, b, c] => self.0.extend_from_slice(&[a, b, c]),
            [a, b, c, d] => self.0.extend_from_slice(&[a, b, c, d]),
            _ => self.0.extend_from_slice(bytes),
        }
        Ok(())
    }

    fn finalize(self) -> postcard::Result<()> {
        Ok(())
    }
}

/// Appends a value to a record.
#[inline(always)]
pub fn encode<T: Serialize + ?Sized>(value: &T, record: &mut Vec<u8>) {
    postcard::serialize_with_flavor(value, Append(record)).expect("appending to a vector cannot fail");
}

/// Takes a value off the front of a record.
#[inline(always)]
pub fn decode<'a, T: Deserialize<'a>>(record: &mut &'a [u8]) -> Result<T> {
    let (value, rest) = postcard::take_from_bytes(record)?;
    *record = rest;
    Ok(value)
}
