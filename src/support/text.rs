//! Puts numbers, lists and untrusted text into messages.

use std::fmt::Display;
use std::path::Path;

use unicode_width::{UnicodeWidthChar, UnicodeWidthStr};

const LONGEST_NAME_SHOWN: usize = 160;
const MOST_ITEMS_SHOWN: usize = 16;

/// Makes recorded text fit for a message: on one line, shortened, and unable to drive a terminal.
pub fn printable(text: &str) -> String {
    let shown: String = text.chars().take(LONGEST_NAME_SHOWN).collect();
    escaped(&shown) + if shown.len() < text.len() { "..." } else { "" }
}

pub fn escaped(text: &str) -> String {
    text.chars().map(|c| if is_obeyed(c) { c.escape_default().to_string() } else { c.into() }).collect()
}

/// Shows a whole path on one line.
pub fn shown(path: &Path) -> String {
    escaped(&path.to_string_lossy())
}

/// Quotes a text as it must be typed in a shell.
pub fn shell_word(text: &str) -> String {
    shlex::try_quote(text).map_or_else(|_| text.into(), Into::into)
}

/// The same JSON, with nothing in its strings that a terminal would obey.
pub fn inert_json(json: &str) -> String {
    let mut inert = String::with_capacity(json.len());
    for c in json.chars() {
        // JSON already escapes the control characters below the blank inside strings.
        if c > ' ' && is_obeyed(c) { inert += &format!("\\u{:04x}", u32::from(c)) } else { inert.push(c) }
    }
    inert
}

/// Whether a terminal acts on the character: a control, a line separator, or a change of the text's direction.
fn is_obeyed(c: char) -> bool {
    c.is_control()
        || matches!(c, '\u{61c}' | '\u{200e}' | '\u{200f}' | '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

/// Cuts a name once to `room` columns, at the edge of a word if there is one in the second half, and marks the cut.
pub fn cut_at_word(name: &str, room: usize) -> String {
    if name.width() <= room {
        return name.into();
    }
    let mut width = 0;
    let fits = |(_, letter): &(usize, char)| {
        width += letter.width().unwrap_or(0);
        width + "...".len() <= room
    };
    let end = name.char_indices().take_while(fits).last().map_or(0, |(at, letter)| at + letter.len_utf8());
    let is_edge = |at: &usize| name.is_char_boundary(*at) && !name[*at..].starts_with(char::is_alphanumeric);
    format!(
        "{}...",
        name[..(end / 2..=end).rfind(is_edge).unwrap_or(end)]
            .trim_end_matches(|letter: char| !letter.is_alphanumeric())
    )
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

/// Returns a text like `1 row` or `2,000 rows`.
pub fn counted(count: u64, one: &str, many: &str) -> String {
    format!("{} {}", indicatif::HumanCount(count), if count == 1 { one } else { many })
}

/// A NUL would end a text in OTF2, so U+FFFD stands in for it.
pub fn without_nul(text: &str) -> String {
    text.replace('\0', "\u{fffd}")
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
