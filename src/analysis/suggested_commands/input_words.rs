//! Names the inputs of a command in as few words as possible.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use glob::Pattern;

use super::shell::quoted;

/// A longer list of inputs probably came from a pattern that the shell expanded.
const MOST_LISTED: usize = 4;

/// Returns the quoted words that follow `-i`.
pub fn input_words(inputs: &[PathBuf]) -> String {
    let word = |path: &Path| {
        let looks_like_flag = path.as_os_str().as_encoded_bytes().starts_with(b"-");
        if looks_like_flag { quoted(Path::new(".").join(path)) } else { quoted(path) }
    };
    match pattern_for(inputs).filter(|pattern| matches_exactly(pattern, inputs)) {
        Some(pattern) => word(Path::new(&pattern)),
        None => Vec::from_iter(inputs.iter().map(|input| word(input))).join(" "),
    }
}

/// Gives a pattern like `job/*/*_results.db`, with a star where the paths' components differ.
fn pattern_for(inputs: &[PathBuf]) -> Option<String> {
    if inputs.len() <= MOST_LISTED {
        return None;
    }
    let split = inputs.iter().map(|input| Some(input.to_str()?.split('/').collect()));
    let paths: Vec<Vec<&str>> = split.collect::<Option<_>>()?;
    let component = |(index, model): (usize, &&str)| {
        let others: Vec<&str> = paths.iter().map(|path| path.get(index).copied()).collect::<Option<_>>()?;
        if others.iter().all(|other| other == model) {
            return Some(Pattern::escape(model));
        }
        let mut endings = model.char_indices().map(|(at, _)| &model[at..]);
        let ending = endings.find(|ending| others.iter().all(|other| other.ends_with(ending)));
        Some(format!("*{}", Pattern::escape(ending.unwrap_or_default())))
    };
    Some(paths[0].iter().enumerate().map(component).collect::<Option<Vec<_>>>()?.join("/"))
}

fn matches_exactly(pattern: &str, inputs: &[PathBuf]) -> bool {
    let plain = |path: &Path| path.strip_prefix(".").unwrap_or(path).to_owned();
    let Ok(matches) = glob::glob(pattern) else { return false };
    let matches: Option<BTreeSet<_>> = matches.map(|found| Some(plain(&found.ok()?))).collect();
    matches == Some(inputs.iter().map(|input| plain(input)).collect())
}
