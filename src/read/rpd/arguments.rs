//! Takes apart the one text in which a call's arguments are recorded.

use serde_json::Value as Json;

use crate::support::text::without_nul;

/// A name is kept for the whole conversion, so a long text that only happens to hold a `=` must not give one.
const LONGEST_NAME_BYTES: usize = 64;

/// Parses `a=1 | b = 2` or a JSON object. Any other text is one argument, called `args`.
pub fn named_arguments(text: &str) -> Vec<(String, String)> {
    if text.is_empty() || text == "null" {
        return Vec::new();
    }
    let arguments = if text.starts_with('{') { from_json(text) } else { from_pairs(text) };
    let arguments = arguments.filter(|arguments| arguments.iter().all(|(name, _)| is_name(name)));
    arguments.unwrap_or_else(|| vec![("args".into(), text.into())])
}

fn from_json(text: &str) -> Option<Vec<(String, String)>> {
    let object: serde_json::Map<String, Json> = serde_json::from_str(text).ok()?;
    let plain = |value: Json| match value {
        Json::String(text) => without_nul(&text),
        value => value.to_string(),
    };
    Some(object.into_iter().map(|(name, value)| (name, plain(value))).collect())
}

fn from_pairs(text: &str) -> Option<Vec<(String, String)>> {
    let pair =
        |pair: &str| pair.split_once('=').map(|(name, value)| (name.trim().into(), value.trim().into()));
    text.split(" | ").map(pair).collect()
}

fn is_name(text: &str) -> bool {
    let is_word = text.chars().all(|letter| letter.is_ascii_alphanumeric() || letter == '_');
    is_word && (1..=LONGEST_NAME_BYTES).contains(&text.len())
}

/// Parses a decimal number, or a hexadecimal one after `0x`.
pub fn number(text: &str) -> Option<u64> {
    match text.strip_prefix("0x") {
        Some(digits) => u64::from_str_radix(digits, 16).ok(),
        None => text.parse().ok(),
    }
}
