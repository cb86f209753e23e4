//! Reads microseconds as exact nanoseconds. They can have 19 digits, which is more than a double holds.

use serde::{Deserialize, Serialize};

/// Times since 1970 are above this many nanoseconds, and times since a base are below it.
const SINCE_1970: u64 = 1_000_000_000_000_000_000;

/// A start or a duration.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Time {
    nanoseconds: u64,
    /// The nanoseconds to subtract if the writer did not pad its decimals, in which case `.47` stands for 47 ns.
    excess: u16,
}

impl Time {
    #[inline]
    pub fn get(self, is_unpadded: bool) -> u64 {
        self.nanoseconds - if is_unpadded { u64::from(self.excess) } else { 0 }
    }
}

/// For two weeks of 2024 PyTorch did not pad its decimals with zeros. Its times since 1970 then have one to three
/// decimals, of which the first is never 0. Times that Python has saved again have one at most.
#[derive(Default)]
pub struct TimeReader {
    has_two_decimals: bool,
    has_three_decimals: bool,
    has_leading_zero: bool,
}

impl TimeReader {
    pub fn is_unpadded(&self) -> bool {
        self.has_two_decimals && self.has_three_decimals && !self.has_leading_zero
    }

    /// Returns `None` for a text that is negative, too large or no number.
    #[inline]
    pub fn read(&mut self, text: &str) -> Option<Time> {
        let (number, exponent) = match text.bytes().position(|byte| byte | 0x20 == b'e') {
            Some(at) => (&text[..at], text[at + 1..].parse::<i8>().ok()?),
            None => (text, 0),
        };
        let (whole, decimals) = number.split_once('.').unwrap_or((number, ""));
        // Python writes `0.30000000000000004`, but no decimal after the 19th can matter.
        let decimals = decimals.get(..decimals.len().min(19))?;
        let digit =
            |sum: u128, byte: u8| sum.checked_mul(10)?.checked_add(char::from(byte).to_digit(10)?.into());
        let digits =
            whole.bytes().chain(decimals.bytes()).try_fold(0, digit).filter(|_| !whole.is_empty())?;
        let nanoseconds = match 3 + i32::from(exponent) - decimals.len() as i32 {
            power @ 0.. => digits.checked_mul(10_u128.checked_pow(power as u32)?)?,
            power => 10_u128
                .checked_pow(power.unsigned_abs())
                .map_or(0, |scale| digits.saturating_add(scale / 2) / scale),
        };
        let nanoseconds = i64::try_from(nanoseconds).ok()? as u64;

        let is_plain = exponent == 0 && (1..=3).contains(&decimals.len());
        if is_plain && nanoseconds > SINCE_1970 {
            self.has_two_decimals |= decimals.len() == 2;
            self.has_three_decimals |= decimals.len() == 3;
            self.has_leading_zero |= decimals.len() > 1 && decimals.starts_with('0');
        }
        let padded = (nanoseconds % 1000) as u16;
        let excess = if is_plain { padded - padded / [100, 10, 1][decimals.len() - 1] } else { 0 };
        Some(Time { nanoseconds, excess })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_spelling_gives_exact_nanoseconds() {
        let read = |text| TimeReader::default().read(text).map(|time| time.get(false));
        for (text, nanoseconds) in [
            ("1706850122846038", 1_706_850_122_846_038_000),
            ("1712195495519689.047", 1_712_195_495_519_689_047),
            ("57924.0", 57_924_000),
            ("2.19", 2190),
            ("0.30000000000000004", 300),
            ("2.9999999999999996", 3000),
            ("1e-03", 1),
            ("1.706850122846038E+15", 1_706_850_122_846_038_000),
        ] {
            assert_eq!(read(text), Some(nanoseconds), "{text}");
        }
        for text in ["", "-1", "1e99", "9223372036854776", "1.2.3", "null", "1.é"] {
            assert_eq!(read(text), None, "{text}");
        }
    }

    #[test]
    fn decimals_count_as_unpadded_only_if_none_has_a_leading_zero() {
        let mut reader = TimeReader::default();
        let [short, _] =
            ["1711000000000000.47", "1711000000000000.470"].map(|text| reader.read(text).unwrap());
        assert_eq!(short.get(reader.is_unpadded()) % 1000, 47);
        reader.read("1711000000000000.047");
        assert_eq!(short.get(reader.is_unpadded()) % 1000, 470);
    }
}
