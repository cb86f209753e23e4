//! Shortens the names of a table to a width, at the edges of words, and keeps what tells them apart.

use unicode_width::UnicodeWidthStr;

use crate::model::naming::ELLIPSIS;
use crate::support::text::cut_at_word;

/// A name loses its end. If others would then look the same, it loses the middle that it shares with them. If even that
/// is not enough, it stays whole.
pub fn shortened(names: &[String], room: usize) -> Vec<String> {
    let is_ambiguous = |short: &[String], index: usize| {
        short.iter().zip(names).any(|(other, whole)| *other == short[index] && *whole != names[index])
    };
    let mut short = Vec::from_iter(names.iter().map(|name| cut_at_word(name, room)));
    for is_last_resort in [false, true] {
        let again = |index: usize| match is_ambiguous(&short, index) {
            false => short[index].clone(),
            true if is_last_resort => names[index].clone(),
            true => from_difference(&names[index], names, room),
        };
        short = (0..names.len()).map(again).collect();
    }
    short
}

/// Keeps the beginning of a name, and goes on at the word in which it differs from the name that is most like it.
fn from_difference(name: &str, names: &[String], room: usize) -> String {
    let shared = |other: &String| name.bytes().zip(other.bytes()).take_while(|(a, b)| a == b).count();
    let difference = names.iter().filter(|other| *other != name).map(shared).max().unwrap_or(0);
    let before = name[..name.floor_char_boundary(difference)].trim_end_matches(char::is_alphanumeric);
    let rest = &name[before.len()..];
    let for_beginning = room.saturating_sub(rest.width()).max(room / 3);
    let beginning = cut_at_word(before, for_beginning.max(ELLIPSIS.len()));
    format!("{beginning}{}", cut_at_word(rest, room.saturating_sub(beginning.width())))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_is_cut_once_at_the_edge_of_a_word() {
        let names = [
            "at::native::vectorized_elementwise_kernel",
            "autograd::engine::evaluate_function: MulBackward0",
            "autograd::engine::evaluate_function: AddBackward0",
            "copy",
        ];
        assert_eq!(
            shortened(&names.map(String::from), 32),
            [
                "at::native::vectorized...",
                "autograd::engine...MulBackward0",
                "autograd::engine...AddBackward0",
                "copy"
            ]
        );
    }

    #[test]
    fn names_that_differ_in_the_middle_keep_that_word() {
        let gemm = |tile: &str, depth: &str| {
            format!("Cijk_Alik_Bljk_{0}{tile}_{0}{depth}_{0}WGM8", "AA1_".repeat(20))
        };
        let short =
            shortened(&[gemm("MT64x64", "DU16"), gemm("MT64x32", "DU16"), gemm("MT64x64", "DU32")], 48);
        for (name, word) in short.iter().zip(["...DU16", "...MT64x32", "...DU32"]) {
            assert!(name.len() <= 48 && name.starts_with("Cijk_Alik") && name.contains(word), "{short:?}");
        }
    }
}
