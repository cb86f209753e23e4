//! Times, sizes, shares and names, for people.

use crate::api::IdSet;
use crate::support::duration::duration;
use crate::support::text::printable;

const UNITS: [&str; 6] = ["B", "kB", "MB", "GB", "TB", "PB"];

pub fn rounded(nanoseconds: f64) -> u64 {
    nanoseconds.round() as u64
}

pub fn time(nanoseconds: f64) -> String {
    duration(rounded(nanoseconds))
}

/// The page tells names from text by the backticks.
pub fn quoted(name: &str) -> String {
    format!("`{}`", printable(name).replace('`', "'"))
}

/// Gives `412 B` or `27.1 MB`, in powers of 1,000 as is usual for bandwidths.
pub fn size(bytes: f64) -> String {
    size_in_digits(bytes, 3)
}

/// Gives `61 kB`, since an estimate is good for only two digits.
pub fn estimated_size(bytes: u64) -> String {
    size_in_digits(bytes as f64, 2)
}

fn size_in_digits(bytes: f64, digits: i32) -> String {
    let step = 10_f64.powi((bytes.max(1.0).log10() as i32 + 1 - digits).max(0));
    let rounded = (bytes / step).round() * step;
    let power = (rounded.max(1.0).log10() as usize / 3).min(UNITS.len() - 1);
    format!("{} {}", rounded / 1000_f64.powi(power as i32), UNITS[power])
}

/// `30%` for 0.3.
pub fn percent(share: f64) -> String {
    format!("{:.0}%", share * 100.0)
}

/// Divides `part` by `whole`, and gives 0 if `whole` is 0.
pub fn share(part: f64, whole: f64) -> f64 {
    if whole > 0.0 { part / whole } else { 0.0 }
}

/// Gives `0,4-7` or `64-126:2`.
pub fn rank_list(ranks: &[u64]) -> String {
    IdSet::from_iter(ranks.iter().copied()).with_strides()
}

/// Like `job/0.db and 15 more`.
pub fn first_of(files: &[String]) -> String {
    match files {
        [first, rest @ ..] if !rest.is_empty() => format!("{first} and {} more", rest.len()),
        _ => files.concat(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn rounding_never_gives_a_fourth_digit() {
        let shown = [0.0, 999.4, 999.5, 9_996.0, 27_140_000.0].map(size);
        assert_eq!(shown, ["0 B", "999 B", "1 kB", "10 kB", "27.1 MB"]);
        assert_eq!([996, 1_260, 612_345].map(estimated_size), ["1 kB", "1.3 kB", "610 kB"]);
    }
}
