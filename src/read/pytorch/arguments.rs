//! Chooses the arguments of an event that become attributes, and reads the sizes among them.

use std::borrow::Cow;

use super::event::{Arguments, Raw};
use crate::model::Value;

/// Shapes, types and sizes are always shown. The other arguments need `--add args`.
const ALWAYS_SHOWN: [&str; 8] = [
    "Input Dims",
    "Input dims",
    "Input type",
    "dtype",
    "In msg nelems",
    "Out msg nelems",
    "Bytes",
    "Total Allocated",
];
/// GPU work already has these arguments as attributes, under the names that all sources share.
const REPEATED_FOR_GPU_WORK: [&str; 6] = ["stream", "device", "correlation", "grid", "block", "bytes"];

#[derive(Clone, Copy, PartialEq)]
pub enum Shown {
    Nothing,
    ShapesAndSizes,
    All,
}

/// The attributes are sorted by name, since a tool that saves the file again may sort them.
pub fn attributes<'e>(
    arguments: &'e Arguments<'_>,
    shown: Shown,
    is_gpu_work: bool,
) -> Vec<(&'e str, Value<Cow<'e, str>>)> {
    let is_shown = |key: &str| match shown {
        Shown::Nothing => false,
        Shown::ShapesAndSizes => ALWAYS_SHOWN.contains(&key),
        Shown::All => !(key == "correlation" || (is_gpu_work && REPEATED_FOR_GPU_WORK.contains(&key))),
    };
    let chosen = arguments.0.iter().filter(|(key, _)| is_shown(key));
    let mut attributes: Vec<_> = chosen.map(|(key, raw)| (&**key, value(*raw))).collect();
    attributes.sort_unstable_by_key(|(key, _)| *key);
    attributes
}

fn value(raw: Raw<'_>) -> Value<Cow<'_, str>> {
    let json = raw.json();
    match json {
        _ if json.starts_with('"') => Value::Text(raw.string().map_or(json.into(), Cow::Owned)),
        _ if json.starts_with(['[', '{']) => Value::Text(in_one_line(json).into()),
        _ if let Ok(number) = json.parse() => Value::Unsigned(number),
        _ if let Ok(number) = json.parse() => Value::Signed(number),
        _ if let Ok(number) = json.parse() => Value::Real(number),
        _ => Value::Text(json.into()),
    }
}

/// Gives a text like `[[64, 8], []]`, however the file is indented.
fn in_one_line(json: &str) -> String {
    let mut line = String::with_capacity(json.len());
    let (mut is_in_string, mut is_escaped) = (false, false);
    for letter in json.chars() {
        match letter {
            ',' if !is_in_string => line += ", ",
            _ if letter.is_ascii_whitespace() && !is_in_string => {}
            _ => line.push(letter),
        }
        is_in_string ^= letter == '"' && !is_escaped;
        is_escaped = letter == '\\' && !is_escaped;
    }
    line
}

/// Reads the argument `grid` or `block`.
pub fn dimensions(arguments: &Arguments<'_>, key: &str) -> Option<[u64; 3]> {
    serde_json::from_str(arguments.get(key)?.json()).ok()
}

/// The bytes that a collective takes in or gives out. The size is recorded in elements of PyTorch's `dtype`.
pub fn message_bytes(arguments: &Arguments<'_>, key: &str) -> Option<u64> {
    let element = match arguments.get("dtype")?.unquoted() {
        "Bool" | "Byte" | "Char" => 1,
        name if name.starts_with("Float8") => 1,
        "Half" | "BFloat16" | "Short" | "UInt16" => 2,
        "Float" | "Int" | "UInt32" | "ComplexHalf" => 4,
        "Double" | "Long" | "UInt64" | "ComplexFloat" => 8,
        "ComplexDouble" => 16,
        _ => return None,
    };
    arguments.unsigned(key)?.checked_mul(element)
}
