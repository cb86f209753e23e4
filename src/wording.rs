//! Puts numbers, lists and untrusted text into messages.

use std::fmt::Display;

const LONGEST_NAME_SHOWN: usize = 160;
const MOST_ITEMS_SHOWN: usize = 16;

/// Text from a database, on one line, shortened, and unable to drive a terminal.
pub fn printable(text: &str) -> String {
    let shown: String = text.chars().take(LONGEST_NAME_SHOWN).collect();
    escaped(&shown) + if shown.len() < text.len() { "..." } else { "" }
}

pub fn escaped(text: &str) -> String {
    let reorders_text = |c| matches!(c, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
    let escape =
        |c: char| if c.is_control() || reorders_text(c) { c.escape_default().to_string() } else { c.into() };
    text.chars().map(escape).collect()
}

/// The first few items, separated by commas, or `none`.
pub fn listed(items: impl IntoIterator<Item = impl Display>) -> String {
    let mut items = items.into_iter();
    let shown: Vec<_> =
        items.by_ref().take(MOST_ITEMS_SHOWN).map(|item| printable(&item.to_string())).collect();
    match items.count() {
        0 if shown.is_empty() => "none".into(),
        0 => shown.join(", "),
        more => format!("{} and {more} more", shown.join(", ")),
    }
}

/// `1 row`, `2,000 rows`.
pub fn counted(count: u64, one: &str, many: &str) -> String {
    format!("{} {}", indicatif::HumanCount(count), if count == 1 { one } else { many })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn control_characters_are_shown_and_not_obeyed() {
        assert_eq!(printable("a\x1b[2J\nb\u{202e}層"), "a\\u{1b}[2J\\nb\\u{202e}層");
    }

    #[test]
    fn a_long_list_says_how_much_it_leaves_out() {
        assert!(listed(0..20).ends_with("14, 15 and 4 more"));
    }
}
