//! A family is the texts that differ only in their number, like `step 0` to `step 39`.

use std::ops::Range;

use super::range_text::short_range_name;

/// Digits that touch a word are mostly part of it (`fp16`, `log10`, `MulBackward0`), and to fold those would mix
/// different things. After these words they count something.
const COUNTED_WORDS: &str = "batch block bucket chunk cycle decode episode epoch expert frame iter iteration job \
    layer level loop pass phase prefill rank rep req request round run sample stage step sweep task thread tile \
    token trial worker";

/// A text, split at its number.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Numbered<'a> {
    pub prefix: &'a str,
    pub number: u64,
    pub suffix: &'a str,
}

/// Splits `text` at the last digits that number it. The fields of an `emit_nvtx` text number nothing.
pub fn numbered(text: &str) -> Option<Numbered<'_>> {
    let name = short_range_name(text);
    digit_runs_from_end(name).find_map(|digits| {
        if !is_numbering(&name[..digits.start], &name[digits.end..]) {
            return None;
        }
        let number = name[digits.clone()].parse().ok()?;
        Some(Numbered { prefix: &text[..digits.start], number, suffix: &text[digits.end..] })
    })
}

/// Replaces `key` with a text that is equal for all members of a family, and returns the number of `text`.
pub fn family_key(text: &str, key: &mut String) -> Option<u64> {
    let name = short_range_name(text);
    key.clear();
    let Some(Numbered { prefix, number, suffix }) = numbered(name) else {
        key.push_str(name);
        return None;
    };
    // The key is the family's member 0, so no text outside the family can equal it.
    key.extend([prefix, "0", suffix]);
    Some(number)
}

/// `step {0..39}`, from any member and the family's least and greatest number. As a `RangeName`, it matches
/// every member, however its number is padded.
pub fn family_name(member: &str, numbers: Option<(u64, u64)>) -> String {
    let name = short_range_name(member);
    match (numbered(name), numbers) {
        (Some(Numbered { prefix, suffix, .. }), Some((least, greatest))) if least != greatest => {
            format!("{prefix}{{{least}..{greatest}}}{suffix}")
        }
        _ => name.to_owned(),
    }
}

fn digit_runs_from_end(text: &str) -> impl Iterator<Item = Range<usize>> {
    let mut rest = text.as_bytes();
    std::iter::from_fn(move || {
        let end = rest.iter().rposition(u8::is_ascii_digit)? + 1;
        let start = rest[..end].iter().rposition(|byte| !byte.is_ascii_digit()).map_or(0, |at| at + 1);
        rest = &rest[..start];
        Some(start..end)
    })
}

/// Judges digits by the text on either side of them.
fn is_numbering(before: &str, after: &str) -> bool {
    let is_digit = |c: char| c.is_ascii_digit();
    let follows_number_and = |joint| before.strip_suffix(joint).is_some_and(|rest| rest.ends_with(is_digit));
    let is_decimal =
        follows_number_and(".") || after.strip_prefix('.').is_some_and(|rest| rest.starts_with(is_digit));
    let is_total = follows_number_and("/") || follows_number_and(" of ");
    let starts_word = after.starts_with(|c: char| c.is_ascii_alphabetic());
    let ends_word = before.ends_with(|c: char| c.is_ascii_alphabetic()) && !ends_with_counted_word(before);
    !(is_decimal || is_total || starts_word || ends_word)
}

fn ends_with_counted_word(text: &str) -> bool {
    COUNTED_WORDS.split(' ').any(|word| {
        let start = text.len().saturating_sub(word.len());
        text.as_bytes()[start..].eq_ignore_ascii_case(word.as_bytes())
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn key(text: &str) -> String {
        let mut key = "left over".to_owned();
        family_key(text, &mut key);
        key
    }

    #[test]
    fn the_last_numbering_is_the_number() {
        for (text, prefix, number, suffix) in [
            ("step 39", "step ", 39, ""),
            ("ProfilerStep#15", "ProfilerStep#", 15, ""),
            ("Iteration12", "Iteration", 12, ""),
            ("epoch 2 step 007", "epoch 2 step ", 7, ""),
            ("iter 5 (train)", "iter ", 5, " (train)"),
            ("layer_3 conv2d fp16", "layer_", 3, " conv2d fp16"),
            ("layers.11.attention", "layers.", 11, ".attention"),
            ("step 3/40", "step ", 3, "/40"),
            ("step 3 of 40, lr 0.5", "step ", 3, " of 40, lr 0.5"),
            ("層4", "層", 4, ""),
            ("step 4, op_id = 9", "step ", 4, ", op_id = 9"),
        ] {
            assert_eq!(numbered(text), Some(Numbered { prefix, number, suffix }));
        }
    }

    #[test]
    fn other_digits_number_nothing() {
        let too_large = "id 18446744073709551616";
        for text in
            ["", "conv2d", "float32", "aten::log10", "MulBackward0", "v1.2", "add, seq = 3", too_large]
        {
            assert_eq!(numbered(text), None, "{text}");
        }
    }

    #[test]
    fn only_members_share_a_key() {
        assert_eq!(key("step 007"), key("step 120, op_id = 3"));
        assert_eq!(key("aten::add, seq = 1"), key("aten::add"));
        assert_ne!(key("step 1"), key("step "));
        assert_ne!(key("iter 1 (train)"), key("iter 1 (eval)"));
    }

    #[test]
    fn a_family_is_named_by_its_span() {
        assert_eq!(family_name("iter 05 (train)", Some((0, 39))), "iter {0..39} (train)");
        assert_eq!(family_name("step 007", Some((7, 7))), "step 007");
        assert_eq!(family_name("aten::add, seq = 1", None), "aten::add");
    }
}
