//! Takes apart the texts of PyTorch's `emit_nvtx`, like `aten::add, seq = 12, sizes = [[64, 8], []]`.

use std::borrow::Cow;

/// Any of these keys can come first. Old versions of PyTorch wrote `stashed seq`, and no blanks around `=`.
const KEYS: [&str; 5] = ["seq", "stashed seq", "op_id", "sizes", "input_op_ids"];
const SEPARATOR: &str = ", ";

/// The operator of an `emit_nvtx` text. Other texts stay whole.
pub fn short_range_name(text: &str) -> &str {
    let mut commas = text.match_indices(',').map(|(at, _)| at);
    match commas.find(|&at| at > 0 && starts_with_field(&text[at..])) {
        Some(end) => &text[..end],
        None => text,
    }
}

/// The name by which a range is found and counted: [`short_range_name`], without the blanks that Fortran pads it with.
#[inline]
pub fn plain_range_name(text: &str) -> Cow<'_, str> {
    unpadded(short_range_name(text))
}

#[inline]
pub(super) fn unpadded(text: &str) -> Cow<'_, str> {
    let text = text.trim_matches(' ');
    if text.as_bytes().windows(2).any(|pair| pair == b"  ") {
        Vec::from_iter(text.split(' ').filter(|word| !word.is_empty())).join(" ").into()
    } else {
        text.into()
    }
}

/// Whether PyTorch made the range for an operator, so that it says nothing about how the user structured the program.
pub fn is_operator(text: &str) -> bool {
    let has_prefix =
        ["aten::", "autograd::", "torch::", "c10d::", "nccl:"].iter().any(|prefix| text.starts_with(prefix));
    has_prefix || short_range_name(text).len() < text.len()
}

/// What [`short_range_name`] leaves out, as keys and values.
pub fn range_fields(text: &str) -> impl Iterator<Item = (&str, &str)> {
    let mut rest = &text[short_range_name(text).len()..];
    std::iter::from_fn(move || {
        let (key, after_key) = rest.strip_prefix(SEPARATOR)?.split_once('=')?;
        let (value, after_value) = after_key.split_at(value_length(after_key));
        rest = after_value;
        Some((key.trim(), value.trim()))
    })
}

fn starts_with_field(text: &str) -> bool {
    let Some(field) = text.strip_prefix(SEPARATOR) else { return false };
    KEYS.iter().filter_map(|key| field.strip_prefix(key)).any(|rest| rest.trim_start().starts_with('='))
}

/// A value ends at a comma outside brackets that another `key =` follows.
fn value_length(text: &str) -> usize {
    let starts_with_key = |text: &str| {
        let Some(field) = text.strip_prefix(SEPARATOR) else { return false };
        field.trim_start_matches(|c: char| c.is_alphanumeric() || c == '_' || c == ' ').starts_with('=')
    };
    let mut depth = 0_usize;
    for (at, byte) in text.bytes().enumerate() {
        match byte {
            b'[' | b'(' | b'{' => depth += 1,
            b']' | b')' | b'}' => depth = depth.saturating_sub(1),
            b',' if depth == 0 && starts_with_key(&text[at..]) => return at,
            _ => {}
        }
    }
    text.len()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn fields(text: &str) -> Vec<(&str, &str)> {
        range_fields(text).collect()
    }

    #[test]
    fn commas_inside_brackets_do_not_split() {
        let text =
            "aten::add, seq = 12, op_id = 36, sizes = [[64, 1024], []], input_op_ids = [(35,0), (0,-1)]";
        assert_eq!(short_range_name(text), "aten::add");
        assert_eq!(
            fields(text),
            [
                ("seq", "12"),
                ("op_id", "36"),
                ("sizes", "[[64, 1024], []]"),
                ("input_op_ids", "[(35,0), (0,-1)]")
            ]
        );
    }

    #[test]
    fn any_field_can_come_first() {
        for (text, name, field) in [
            ("add, seq=12", "add", ("seq", "12")),
            ("AddBackward0, stashed seq=3", "AddBackward0", ("stashed seq", "3")),
            ("aten::empty, op_id = 7", "aten::empty", ("op_id", "7")),
            ("load, then 層, sizes = [[2, ", "load, then 層", ("sizes", "[[2,")),
            ("f, seq = 1, 2", "f", ("seq", "1, 2")),
        ] {
            assert_eq!(short_range_name(text), name);
            assert_eq!(fields(text), [field]);
        }
    }

    #[test]
    fn other_texts_stay_whole() {
        for text in ["", "solve, level = 3", "a, sequence = 1", "a, seq", ", seq = 1"] {
            assert_eq!(short_range_name(text), text);
            assert_eq!(fields(text), []);
        }
    }
}
