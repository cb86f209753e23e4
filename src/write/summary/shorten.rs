//! Shortens the names of a table to a width, keeping what tells them apart.

use unicode_width::UnicodeWidthChar;

use crate::model::naming::ELLIPSIS;
use crate::support::sorting::ColdSort;

/// At most this many letters are kept on each side of the letter in which two names first differ.
const LONGEST_CONTEXT: usize = 12;
const SHORTEST_BEGINNING: usize = 12;

/// Two GEMMs may differ in one parameter of a hundred. So each name keeps the words in which it first differs from
/// each of the others, even past `room`, and then as much of its beginning and end as fits.
pub fn shortened(names: &[String], room: usize) -> Vec<String> {
    let names: Vec<Vec<char>> = names.iter().map(|name| name.chars().collect()).collect();
    let mut order = Vec::from_iter(0..names.len());
    order.cold_sort_by_key(|index| &names[*index]);
    let shared =
        |pair: &[usize]| names[pair[0]].iter().zip(&names[pair[1]]).take_while(|(a, b)| a == b).count();
    let with_next: Vec<usize> = order.windows(2).map(shared).collect();

    let mut short = vec![String::new(); names.len()];
    for (position, &index) in order.iter().enumerate() {
        let (before, after) = with_next.split_at(position);
        let differences = falling(before.iter().rev()).chain(falling(after.iter()));
        short[index] = shortened_one(&names[index], differences, room);
    }
    short
}

/// Returns the positions at which a name first differs from the names on one side of it. In a sorted list, the prefix
/// that two names share is the shortest prefix that the neighbours between them share.
fn falling<'a>(shared: impl Iterator<Item = &'a usize>) -> impl Iterator<Item = usize> {
    let mut least = usize::MAX;
    shared.copied().take_while(|length| *length > 0).filter(move |length| {
        let is_less = *length < least;
        least = least.min(*length);
        is_less
    })
}

fn shortened_one(name: &[char], differences: impl Iterator<Item = usize>, room: usize) -> String {
    let width = |letters: &[char]| letters.iter().map(|letter| letter.width().unwrap_or(0)).sum::<usize>();
    if width(name) <= room {
        return name.iter().collect();
    }
    let mut is_kept = vec![false; name.len()];
    is_kept[..SHORTEST_BEGINNING.min(name.len())].fill(true);
    for position in differences.map(|position| position.min(name.len() - 1)) {
        let in_word = |letter: &&char| letter.is_alphanumeric();
        let before = name[..position].iter().rev().take(LONGEST_CONTEXT).take_while(in_word).count();
        let after = name[position + 1..].iter().take(LONGEST_CONTEXT).take_while(in_word).count();
        is_kept[position - before..=position + after].fill(true);
    }
    let shown = |is_kept: &[bool]| {
        let mut letters = Vec::new();
        let mut start = 0;
        for stretch in is_kept.chunk_by(|a, b| a == b) {
            let is_cut = !stretch[0] && stretch.len() > ELLIPSIS.len();
            if is_cut {
                letters.extend(ELLIPSIS.chars())
            } else {
                letters.extend(&name[start..start + stretch.len()])
            }
            start += stretch.len();
        }
        letters
    };
    // The remaining room goes to two letters of the beginning for each letter of the end.
    let mut left = room.saturating_sub(width(&shown(&is_kept)));
    let (mut front, mut back) = (0, name.len());
    while front < back {
        let position = if front <= SHORTEST_BEGINNING + 2 * (name.len() - back) { front } else { back - 1 };
        let cost = if is_kept[position] { 0 } else { width(&name[position..=position]) };
        let Some(rest) = left.checked_sub(cost) else { break };
        (left, is_kept[position]) = (rest, true);
        if position == front { front += 1 } else { back -= 1 }
    }
    shown(&is_kept).into_iter().collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_that_differ_in_the_middle_keep_that_word() {
        let gemm = |tile: &str, depth: &str| {
            format!("Cijk_Alik_Bljk_{0}{tile}_{0}{depth}_{0}WGM8", "AA1_".repeat(20))
        };
        let names =
            [gemm("MT64x64", "DU16"), gemm("MT64x32", "DU16"), gemm("MT64x64", "DU32"), "copy".into()];
        let short = shortened(&names, 48);
        assert!(short.iter().all(|name| name.len() <= 48), "{short:?}");
        assert!(
            short[0].starts_with("Cijk_Alik_Bljk") && short[0].contains("...MT64x64...DU16..."),
            "{short:?}"
        );
        assert!(short[1].contains("MT64x32") && short[2].contains("DU32") && short[3] == "copy");
    }
}
