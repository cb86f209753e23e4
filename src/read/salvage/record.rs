//! Checks that the bytes of a row are as SQLite would have written them.

use crate::read::sqlite::page::varint;

/// Encodes a number in nine bytes, which SQLite reads like the shortest form.
pub fn longest_varint(value: u64) -> [u8; 9] {
    std::array::from_fn(
        |index| if index == 8 { value as u8 } else { (value >> (57 - 7 * index)) as u8 | 0x80 },
    )
}

pub struct StoredRow<'a> {
    pub columns: usize,
    first_value: &'a [u8],
}

impl<'a> StoredRow<'a> {
    /// Returns `None` unless the values fill `payload` exactly and none shows signs of having been overwritten.
    pub fn check(payload: &'a [u8]) -> Option<Self> {
        let (header_bytes, taken) = varint(payload)?;
        let (header, mut body) = payload.split_at_checked(header_bytes.try_into().ok()?)?;
        let mut types = header.get(taken..)?;
        let mut record = Self { columns: 0, first_value: &[] };
        while !types.is_empty() {
            let (serial_type, taken) = varint(types)?;
            types = &types[taken..];
            let value = body.split_off(..value_bytes(serial_type)?)?;
            if !is_plausible(serial_type, value) {
                return None;
            }
            if record.columns == 0 {
                record.first_value = value;
            }
            record.columns += 1;
        }
        (body.is_empty() && record.columns > 0).then_some(record)
    }

    pub fn looks_like_schema(&self) -> bool {
        self.columns == 5 && matches!(self.first_value, b"table" | b"view" | b"index" | b"trigger")
    }
}

const INTEGER_BYTES: [usize; 7] = [0, 1, 2, 3, 4, 6, 8];

fn value_bytes(serial_type: u64) -> Option<usize> {
    match serial_type {
        0..=6 => Some(INTEGER_BYTES[serial_type as usize]),
        7 => Some(8),
        8 | 9 => Some(0),
        10 | 11 => None,
        _ => ((serial_type - 12) / 2).try_into().ok(),
    }
}

/// Damage mostly leaves zeros. SQLite stores an integer in as few bytes as it can, and no profiler writes
/// a zero byte into text.
fn is_plausible(serial_type: u64, value: &[u8]) -> bool {
    match serial_type {
        2..=6 => {
            let sign = i64::from(value[0] as i8) >> 8;
            let number = value.iter().fold(sign, |number, byte| number << 8 | i64::from(*byte));
            let shorter_bits = 8 * INTEGER_BYTES[serial_type as usize - 1];
            !matches!(number >> (shorter_bits - 1), 0 | -1)
        }
        13.. if serial_type % 2 == 1 => !value.contains(&0),
        _ => true,
    }
}
