//! Writes words so that a POSIX shell reads them back as they were, and a terminal only shows them.

use std::ffi::OsStr;
use std::fmt::Write;
use std::os::unix::ffi::OsStrExt;

use crate::support::text::{escaped, shell_word};

/// Whether a text can stand in a command as it is, given quotes.
pub fn is_typable(text: &str) -> bool {
    escaped(text) == text
}

pub fn quoted(word: impl AsRef<OsStr>) -> String {
    let word = word.as_ref();
    // Lists of numbers, and offsets like `+1.5s`, read better bare.
    let is_plain = |byte: &u8| byte.is_ascii_alphanumeric() || b"+,-./:_%".contains(byte);
    match word.to_str() {
        Some(text) if !text.is_empty() && text.as_bytes().iter().all(is_plain) => text.into(),
        Some(text) if is_typable(text) => shell_word(text),
        _ => spelled(word),
    }
}

/// A flag with its value, which may look like another flag.
pub fn flag(name: &str, value: impl AsRef<OsStr>) -> String {
    let joint = if value.as_ref().as_bytes().starts_with(b"-") { '=' } else { ' ' };
    format!("{name}{joint}{}", quoted(value))
}

/// Quotes would pass control characters on to the terminal, so the command makes them with `printf`.
fn spelled(word: &OsStr) -> String {
    let mut format = String::new();
    for byte in word.as_bytes() {
        if byte.is_ascii_alphanumeric() || b"./_".contains(byte) {
            format.push(char::from(*byte));
        } else {
            write!(format, "\\{byte:03o}").expect("a string takes any text");
        }
    }
    format!("\"$(printf '{format}')\"")
}

#[cfg(test)]
mod tests {
    use std::process::Command;

    use super::*;

    #[test]
    fn a_shell_reads_back_every_word() {
        let words: [&[u8]; 9] = [
            b"",
            b"0,4-7",
            b"step {2..4}",
            b"it's $(id) `id` !!",
            b"#x",
            b"~",
            b"a\x1b[2J\nb%s\\",
            b"\xff*",
            "層".as_bytes(),
        ];
        for word in words {
            let quoted = quoted(OsStr::from_bytes(word));
            assert!(is_typable(&quoted));
            let output =
                Command::new("sh").args(["-c", &format!("printf '<%s>' {quoted}")]).output().unwrap();
            assert_eq!(output.stdout, [b"<", word, b">"].concat(), "{quoted}");
        }
    }
}
