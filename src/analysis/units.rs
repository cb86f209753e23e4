//! Sizes and shares, for people.

/// `412 B`, `27.1 MB`: three digits, in powers of 1,000, as bandwidths are given.
pub fn size(bytes: f64) -> String {
    const UNITS: [&str; 6] = ["B", "kB", "MB", "GB", "TB", "PB"];
    let in_unit = |power: usize| bytes / 1000_f64.powi(power as i32);
    let power = (0..UNITS.len()).find(|power| in_unit(*power) < 999.5).unwrap_or(UNITS.len() - 1);
    let number = in_unit(power);
    let decimals = match number {
        _ if power == 0 => 0,
        ..9.995 => 2,
        ..99.95 => 1,
        _ => 0,
    };
    format!("{number:.decimals$} {}", UNITS[power])
}

/// `30%` for 0.3.
pub fn percent(share: f64) -> String {
    format!("{:.0}%", share * 100.0)
}

/// The part of `whole` that `part` is. Of nothing, it is 0.
pub fn share(part: f64, whole: f64) -> f64 {
    if whole > 0.0 { part / whole } else { 0.0 }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn rounding_never_gives_a_fourth_digit() {
        let shown = [0.0, 999.4, 999.5, 9_996.0, 27_140_000.0].map(size);
        assert_eq!(shown, ["0 B", "999 B", "1.00 kB", "10.0 kB", "27.1 MB"]);
    }
}
