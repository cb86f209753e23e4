//! Handles what clap cannot: AMD's word `convert`, and where a list of words ends and the inputs begin.
//!
//! In `-f otf2 pftrace job/` and in `--summary job/`, clap would take `job/` for one more value.

use std::ffi::{OsStr, OsString};
use std::path::Path;

use anyhow::{Result, ensure};
use clap::{Arg, Command, CommandFactory};
use rocpd2otf2::internal::escaped;

use super::flags::Flags;

/// Returns the words for clap. The first word is the program's name.
pub fn prepare(mut words: Vec<OsString>) -> Result<Vec<OsString>> {
    if words.get(1).is_some_and(|word| word == "convert") {
        words.remove(1);
    }
    let command = Flags::command();
    words.windows(3).try_for_each(|words| check_commas(&command, &words[0], &words[1], &words[2]))?;
    let mut open_list: Option<OpenList<'_>> = None;
    for word in words.iter_mut().skip(1).take_while(|word| *word != "--") {
        if word.as_encoded_bytes().starts_with(b"-") {
            open_list = command.get_arguments().find(|flag| is_named(flag, word)).and_then(OpenList::of);
        } else if let Some(list) = &mut open_list
            && !list.take(word)?
        {
            let mut input = OsString::from("--input=");
            input.push(&*word);
            *word = input;
            open_list = None;
        }
    }
    Ok(words)
}

/// In `--ranks 0 1`, the 1 would be taken for an input.
fn check_commas(command: &Command, flag: &OsStr, first: &OsStr, next: &OsStr) -> Result<()> {
    let takes_list = |argument: &Arg| {
        argument.get_action().takes_values()
            && argument.get_value_names().is_some_and(|names| names[0] == "LIST")
    };
    let is_list = command.get_arguments().any(|argument| is_named(argument, flag) && takes_list(argument));
    let next = next.to_string_lossy();
    let is_item = next.starts_with(char::is_alphanumeric)
        && next.chars().all(|c| c.is_alphanumeric() || ",-_".contains(c));
    ensure!(
        !is_list || !is_item || Path::new(&*next).exists(),
        "there is no input `{next}`\nIf it belongs to {0}, use commas: {0} {1},{next}",
        flag.display(),
        escaped(first.to_string_lossy().trim_end_matches(','))
    );
    Ok(())
}

fn is_named(flag: &Arg, word: &OsStr) -> bool {
    flag.get_long().is_some_and(|long| *word == *format!("--{long}"))
        || flag.get_short().is_some_and(|short| *word == *format!("-{short}"))
}

/// A flag that takes any number of words from a fixed set.
struct OpenList<'a> {
    flag: &'a Arg,
    needs_value: bool,
}

impl<'a> OpenList<'a> {
    fn of(flag: &'a Arg) -> Option<Self> {
        let count = flag.get_num_args()?;
        let is_list = count.max_values() > 1 && !flag.get_possible_values().is_empty();
        is_list.then_some(Self { flag, needs_value: count.min_values() > 0 })
    }

    /// Whether the word belongs to the list. If not, it is an input.
    fn take(&mut self, word: &OsStr) -> Result<bool> {
        let text = word.to_string_lossy();
        let values = self.flag.get_possible_values();
        let is_value = |part: &str| values.iter().any(|value| value.matches(part, true));
        if std::mem::take(&mut self.needs_value) || text.split(',').all(is_value) {
            return Ok(true);
        }
        // A plain word like `kernel` is more likely a mistyped value than a missing file.
        let is_plain = text.chars().all(|c| c.is_ascii_alphanumeric() || c == ',');
        let names = values.iter().filter(|value| !value.is_hide_set()).map(|value| value.get_name());
        ensure!(
            !is_plain || Path::new(word).exists(),
            "`{text}` is neither an input that exists nor a value of --{}\nIts values are: {}.",
            self.flag.get_long().unwrap_or_default(),
            Vec::from_iter(names).join(", ")
        );
        Ok(false)
    }
}
