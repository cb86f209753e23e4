//! A family is the texts that differ only in their numbers, like `step 0` to `step 39`.

use std::fmt;
use std::ops::Range;
use std::sync::LazyLock;

use regex::Regex;
use serde::{Deserialize, Serialize};
use smallvec::SmallVec;

use super::range_text::{plain_range_name, short_range_name};

/// Digits that touch a word are mostly part of it (`fp16`, `log10`, `MulBackward0`), and to fold those would mix
/// different things. Digits that follow one of these words are a counter.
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

/// The numbers in a text, from left to right.
pub type Numbers = SmallVec<[u64; 2]>;

/// Splits `text` at its last counter. The fields of an `emit_nvtx` text do not count as counters.
pub fn numbered(text: &str) -> Option<Numbered<'_>> {
    let (digits, number) = numberings(short_range_name(text)).last()?;
    Some(Numbered { prefix: &text[..digits.start], number, suffix: &text[digits.end..] })
}

/// Replaces `key` with a text that is equal for all members of a family, and returns the numbers of `text`.
pub fn family_key(text: &str, key: &mut String) -> Numbers {
    let name = plain_range_name(text);
    let mut numbers = Numbers::new();
    let mut copied = 0;
    key.clear();
    for (digits, number) in numberings(&name) {
        // The key is the family's member 0, so no text outside the family can equal it.
        key.extend([&name[copied..digits.start], "0"]);
        numbers.push(number);
        copied = digits.end;
    }
    key.push_str(&name[copied..]);
    numbers
}

/// Removes from a family's name what differs between runs: `step {0..39}` and `step {5..9}` both give `step 0`.
pub fn family_pattern(name: &str) -> String {
    static SPAN: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"\{[0-9]+\.\.[0-9]+\}").expect("it is valid"));
    let mut key = String::new();
    family_key(&SPAN.replace_all(name, "0"), &mut key);
    key
}

/// A name like `step {0..39}`. As a `RangeName` it matches every member, however the numbers are padded.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct FamilyName {
    /// The alphabetically first member, so that the order of adding does not affect the name.
    member: String,
    /// The least and the greatest of each number.
    spans: SmallVec<[(u64, u64); 2]>,
}

impl FamilyName {
    /// `name` is a [`plain_range_name`], and `numbers` are the numbers in it.
    pub fn new(name: &str, numbers: &[u64]) -> Self {
        Self { member: name.into(), spans: numbers.iter().map(|number| (*number, *number)).collect() }
    }

    #[inline]
    pub fn add(&mut self, name: &str, numbers: &[u64]) {
        self.include(name, numbers.iter().map(|number| (*number, *number)));
    }

    pub fn merge(&mut self, other: &Self) {
        self.include(&other.member, other.spans.iter().copied());
    }

    fn include(&mut self, member: &str, spans: impl Iterator<Item = (u64, u64)>) {
        if !self.spans.is_empty() && *member < *self.member {
            member.clone_into(&mut self.member);
        }
        for (span, (least, greatest)) in self.spans.iter_mut().zip(spans) {
            *span = (span.0.min(least), span.1.max(greatest));
        }
    }

    /// The position of the number that tells the members apart, unless there is none or several do.
    pub fn counter(&self) -> Option<usize> {
        let mut varying = (0..self.spans.len()).filter(|at| self.spans[*at].0 != self.spans[*at].1);
        match (varying.next(), varying.next()) {
            (None, _) => self.spans.len().checked_sub(1),
            (first, second) => first.filter(|_| second.is_none()),
        }
    }

    /// The name of the members whose number at `counter` lies from `first` to `last`.
    pub fn between(&self, counter: usize, first: u64, last: u64) -> String {
        let mut part = self.clone();
        part.spans[counter] = (first, last);
        part.to_string()
    }
}

impl fmt::Display for FamilyName {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut copied = 0;
        for ((digits, _), (least, greatest)) in numberings(&self.member).zip(&self.spans) {
            f.write_str(&self.member[copied..digits.start])?;
            let width = if self.member[digits.clone()].starts_with('0') { digits.len() } else { 0 };
            if least == greatest {
                write!(f, "{least:0width$}")
            } else {
                write!(f, "{{{least}..{greatest}}}")
            }?;
            copied = digits.end;
        }
        f.write_str(&self.member[copied..])
    }
}

fn numberings(name: &str) -> impl Iterator<Item = (Range<usize>, u64)> {
    let mut end = 0;
    let digit_runs = std::iter::from_fn(move || {
        let start = end + name.as_bytes()[end..].iter().position(u8::is_ascii_digit)?;
        end = start + name[start..].bytes().take_while(u8::is_ascii_digit).count();
        Some(start..end)
    });
    digit_runs
        .filter(|digits| is_numbering(&name[..digits.start], &name[digits.end..]))
        .filter_map(|digits| Some((digits.clone(), name[digits].parse().ok()?)))
}

/// Whether digits between these two texts are a counter, and not part of a word, a decimal or a total.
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
        assert_eq!(key("step    9   "), key("step   10"));
        assert_eq!(key("step[bs=64 tokens=900]"), key("step[bs=32 tokens=1000]"));
        assert_ne!(key("step 1"), key("step "));
        assert_ne!(key("iter 1 (train)"), key("iter 1 (eval)"));
    }

    #[test]
    fn a_family_is_named_by_its_spans() {
        let name = |members: &[&str]| {
            let numbers = |member| family_key(member, &mut String::new());
            let mut name = FamilyName::new(members[0], &numbers(members[0]));
            members.iter().for_each(|member| name.add(member, &numbers(member)));
            name
        };
        let padded = name(&["iter 39 (train)", "iter 05 (train)"]);
        assert_eq!(
            [padded.to_string(), padded.between(0, 7, 7)],
            ["iter {5..39} (train)", "iter 07 (train)"]
        );
        let several = name(&["e 1 bs 8 step 4", "e 2 bs 8 step 0"]);
        assert_eq!((several.to_string(), several.counter()), ("e {1..2} bs 8 step {0..4}".into(), None));
        assert_eq!(name(&["step 1 bs 8", "step 2 bs 8"]).counter(), Some(0));
    }
}
