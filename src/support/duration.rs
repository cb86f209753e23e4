//! Reads and writes lengths of time.

use anyhow::{Context, Result};

const SECOND: u64 = 1_000_000_000;
/// The units are listed largest first, since formatting takes the first that fits.
const UNITS: [(&str, u64); 7] = [
    ("d", 86_400 * SECOND),
    ("h", 3_600 * SECOND),
    ("min", 60 * SECOND),
    ("s", SECOND),
    ("ms", 1_000_000),
    ("us", 1_000),
    ("ns", 1),
];
const OTHER_SPELLINGS: [(&str, u64); 2] = [("m", 60 * SECOND), ("µs", 1_000)];

/// Reads `5us`, `1.5s` and the like as nanoseconds. Only 0 may lack a unit.
pub fn parse_duration(text: &str) -> Result<u64> {
    let text = text.trim();
    let mut units = UNITS.iter().chain(&OTHER_SPELLINGS);
    let nanoseconds = units.find_map(|(unit, scale)| scaled(text.strip_suffix(unit)?.trim(), *scale));
    nanoseconds
        .or((text == "0").then_some(0))
        .context("expected a duration with its unit, like 500ns, 5us, 20ms or 1.5s")
}

/// Whole numbers skip the double, which cannot hold the timestamps of a host that is up for over 104 days.
pub fn scaled(number: &str, scale: u64) -> Option<u64> {
    if let Ok(whole) = number.parse::<u64>() {
        return whole.checked_mul(scale);
    }
    let value = number.parse::<f64>().ok()? * scale as f64;
    (0.0..u64::MAX as f64).contains(&value).then(|| value.round() as u64)
}

/// Formats a duration with three digits, like `796 ms` or `35.2 us`.
pub fn duration(nanoseconds: u64) -> String {
    // 90 s reads better than 1.5 min.
    let suits = |(_, scale): &(&str, u64)| nanoseconds >= if *scale > SECOND { 2 * scale } else { *scale };
    let (unit, scale) = UNITS.into_iter().find(suits).unwrap_or(("ns", 1));
    let value = nanoseconds as f64 / scale as f64;
    let decimals = 2 - (value.log10() as usize).min(2);
    let number = format!("{value:.decimals$}");
    format!(
        "{} {unit}",
        if decimals > 0 { number.trim_end_matches('0').trim_end_matches('.') } else { &number }
    )
}

/// Formats a duration so that [`parse_duration`] reads it back unchanged, like `1250us`.
pub fn exact_duration(nanoseconds: u64) -> String {
    let divides = |(_, scale): &(&str, u64)| *scale <= SECOND && nanoseconds.is_multiple_of(*scale);
    let (unit, scale) = UNITS.into_iter().find(divides).expect("one nanosecond divides every time");
    format!("{}{unit}", nanoseconds / scale)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_duration_needs_a_unit() {
        for (text, nanoseconds) in
            [("5ns", 5), ("4.35 us", 4_350), ("1.5s", 1_500_000_000), ("2m", 120 * SECOND), ("0", 0)]
        {
            assert_eq!(parse_duration(text).unwrap(), nanoseconds);
            assert_eq!(parse_duration(&exact_duration(nanoseconds)).unwrap(), nanoseconds);
        }
        for text in ["5", "1.5", "1e9", "", "s", "-1s", "nans", "1 parsec"] {
            assert!(parse_duration(text).is_err(), "{text}");
        }
    }

    #[test]
    fn three_digits_are_shown() {
        assert_eq!(
            [0, 100, 35_240, 90 * SECOND, 7_200 * SECOND].map(duration),
            ["0 ns", "100 ns", "35.2 us", "90 s", "2 h"]
        );
    }
}
