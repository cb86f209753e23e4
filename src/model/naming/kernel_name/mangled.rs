//! Picks the readable parts out of a name that is still mangled.
//!
//! Profilers record such a name when their demangler fails on it, as it does on many kernels with half precision or
//! from Composable Kernel. This module reads identifiers and integers without following the grammar, so it cannot fail.

use super::function::ANONYMOUS;
use super::words::Words;

/// The function's qualified name, and the rest of the text.
pub fn function_name(full: &str) -> Option<(String, &str)> {
    let rest = full.strip_prefix("_Z")?;
    let Some(mut rest) = rest.strip_prefix('N') else {
        let (name, rest) = identifier(rest.strip_prefix('L').unwrap_or(rest))?;
        return Some((name.to_owned(), rest));
    };
    let mut parts = Vec::new();
    while let Some((part, after)) = identifier(rest.strip_prefix('L').unwrap_or(rest)) {
        parts.push(if part.starts_with("_GLOBAL__N") { ANONYMOUS } else { part });
        rest = after;
    }
    (!parts.is_empty()).then(|| (parts.join("::"), rest))
}

/// The qualified name in a host function's symbol. That of a constructor or an operator is its class's.
pub fn function_in_symbol(symbol: &str) -> String {
    // A constant method has a `K` before its name.
    let plain = symbol.strip_prefix("_ZNK").map_or(symbol.into(), |rest| format!("_ZN{rest}"));
    function_name(&plain).map_or(symbol.into(), |(name, _)| name)
}

pub fn words(text: &str) -> Words<'_> {
    let mut words = Words::default();
    let mut rest = text;
    while let Some(start) = rest.find(|c: char| c.is_ascii_digit()) {
        let (before, from_digits) = rest.split_at(start);
        let (digits, after) = from_digits.split_at(digits_length(from_digits));
        rest = after;
        if before.ends_with("DF") {
            words.number_types.push(if after.starts_with('b') { "bfloat16" } else { "half" });
        } else if after.starts_with('E') && is_before_literal(before) {
            words.values.push(digits);
        } else if before.ends_with(['S', 'T']) {
            // These digits refer to an earlier type.
        } else if let Some((name, after)) = identifier(from_digits) {
            rest = after;
            if let Some(number) = enumerator_number(after) {
                let length = name.len() + "E".len() + number.len();
                words.values.push(&from_digits[digits.len()..][..length]);
                rest = &after["E".len() + number.len()..];
            } else if digits_length(after) == 0 {
                // A name that is followed by another name is a namespace.
                words.names.push(name);
            }
        }
    }
    words
}

/// An enumerator is written like `LN4ModeE1E`.
fn enumerator_number(after_name: &str) -> Option<&str> {
    let number = after_name.strip_prefix('E')?;
    let (digits, rest) = number.split_at(digits_length(number));
    (!digits.is_empty() && rest.starts_with('E')).then_some(digits)
}

/// An integer is written like `Li128E` or `Lin1E`.
fn is_before_literal(text: &str) -> bool {
    matches!(text.as_bytes(), [.., b'L', b'a'..=b'z'] | [.., b'L', _, b'n'])
}

/// Splits `4vllm...` into `vllm` and the rest.
fn identifier(text: &str) -> Option<(&str, &str)> {
    let (digits, rest) = text.split_at(digits_length(text));
    rest.split_at_checked(digits.parse().ok().filter(|&length| length > 0)?)
}

fn digits_length(text: &str) -> usize {
    text.bytes().take_while(u8::is_ascii_digit).count()
}
