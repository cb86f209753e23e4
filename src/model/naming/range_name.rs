//! Parses what a user types to select ROCTx or PyTorch ranges: `step 25`, `step {20..22}`, `step {3..}`, `decode#3`,
//! `decode#slowest`.

use std::ops::{Range, RangeInclusive};

use serde::{Deserialize, Serialize};

use super::family::numbered;
use super::range_text::{short_range_name, unpadded};

/// Which of the matching ranges are meant.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Pick {
    All,
    /// The first and last occurrence, counted from 1. The first is at least 1, and at most the last.
    Numbers(u64, u64),
    Slowest,
}

/// One way to understand what was typed.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct RangeName {
    pub pick: Pick,
    pattern: Pattern,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
enum Pattern {
    Exact(String),
    /// A text with intervals of numbers, like `step {3..5} end`. Each interval comes with the text before it, and the
    /// last field is the text after the last interval.
    Spans(Vec<(String, RangeInclusive<u64>)>, String),
    /// The text that numbered ranges share, like `step` for `step 7` and `step 8`.
    Family(String),
}

impl RangeName {
    /// All ways to understand `typed`, best first. The caller takes the first that matches a recorded text, so
    /// `ProfilerStep#16` means itself where there is such a range, and else the 16th `ProfilerStep`.
    pub fn interpretations(typed: &str) -> Vec<Self> {
        let typed = &*unpadded(typed);
        let mut all: Vec<_> = patterns(typed).map(|pattern| Self { pick: Pick::All, pattern }).collect();
        if let Some((text, after)) = typed.rsplit_once('#')
            && let Some(pick) = parse_pick(after)
        {
            let text = text.trim_end();
            all.extend(patterns(text).map(|pattern| Self { pick: pick.clone(), pattern }));
            if pick == Pick::Slowest {
                all.push(Self { pick, pattern: Pattern::Family(text.to_owned()) });
            }
        }
        all
    }

    /// PyTorch's `emit_nvtx` writes texts like `aten::add, seq = 12`. Such a text also matches by its operator alone.
    pub fn matches(&self, text: &str) -> bool {
        let operator = short_range_name(text);
        self.pattern.matches(&unpadded(operator))
            || (operator.len() < text.len() && self.pattern.matches(&unpadded(text)))
    }

    /// Whether the name can match texts with different numbers, as `step {3..5}` does.
    pub fn is_span(&self) -> bool {
        !matches!(self.pattern, Pattern::Exact(_))
    }
}

impl Pattern {
    fn matches<'a>(&self, text: &'a str) -> bool {
        match self {
            Self::Exact(exact) => text == exact,
            Self::Spans(spans, suffix) => {
                let after_span = |rest: &'a str, (before, span): &(String, RangeInclusive<u64>)| {
                    let rest = rest.strip_prefix(before)?;
                    let after = rest.trim_start_matches(|c: char| c.is_ascii_digit());
                    span.contains(&rest[..rest.len() - after.len()].parse().ok()?).then_some(after)
                };
                text.strip_suffix(suffix).and_then(|rest| spans.iter().try_fold(rest, after_span)) == Some("")
            }
            Self::Family(family) => numbered(text).is_some_and(|member| {
                let is_separator = |c: char| !c.is_alphanumeric();
                let rest = family.strip_prefix(member.prefix.trim_end_matches(is_separator));
                rest.is_some_and(|rest| {
                    rest.trim_matches(is_separator) == member.suffix.trim_matches(is_separator)
                })
            }),
        }
    }
}

/// Returns the text as it is, then with every `{a..b}` taken as a span, and then with each one alone, last first.
fn patterns(text: &str) -> impl Iterator<Item = Pattern> {
    let span_at = |(start, _)| {
        let end = start + text[start..].find('}')? + 1;
        let (least, greatest) = parse_span(&text[start..end])?;
        Some((start..end, least..=greatest))
    };
    let found: Vec<_> = text.match_indices('{').filter_map(span_at).collect();
    let with_spans = |chosen: &[(Range<usize>, RangeInclusive<u64>)]| {
        let mut copied = 0;
        let mut spans = Vec::new();
        for (braces, span) in chosen {
            spans.push((text[copied..braces.start].to_owned(), span.clone()));
            copied = braces.end;
        }
        Pattern::Spans(spans, text[copied..].to_owned())
    };
    let mut all = vec![Pattern::Exact(text.to_owned())];
    all.extend((found.len() > 1).then(|| with_spans(&found)));
    all.extend(found.chunks(1).rev().map(with_spans));
    all.into_iter()
}

fn parse_pick(text: &str) -> Option<Pick> {
    if text == "slowest" {
        return Some(Pick::Slowest);
    }
    let (first, last) = parse_span(text).or_else(|| parse_number(text).map(|number| (number, number)))?;
    (first >= 1).then_some(Pick::Numbers(first, last))
}

/// As in a shell, `{5..3}` holds the same numbers as `{3..5}`. `{3..}` has no end.
fn parse_span(text: &str) -> Option<(u64, u64)> {
    let (from, to) = text.strip_prefix('{')?.strip_suffix('}')?.split_once("..")?;
    let from = parse_number(from)?;
    let to = if to.is_empty() { u64::MAX } else { parse_number(to)? };
    Some((from.min(to), from.max(to)))
}

/// Unlike `str::parse`, this refuses a sign.
fn parse_number(text: &str) -> Option<u64> {
    if text.starts_with('+') { None } else { text.parse().ok() }
}

#[cfg(test)]
mod tests {
    use super::super::{FamilyName, family_key, plain_range_name};
    use super::*;

    /// Takes the first interpretation of `typed` that matches, as a caller would.
    fn chosen<'a>(typed: &str, recorded: &[&'a str]) -> Option<(Pick, Vec<&'a str>)> {
        RangeName::interpretations(typed).into_iter().find_map(|name| {
            let texts: Vec<_> = recorded.iter().copied().filter(|text| name.matches(text)).collect();
            (!texts.is_empty()).then_some((name.pick, texts))
        })
    }

    #[test]
    fn each_form_finds_its_ranges() {
        let add = "aten::add, seq = 1";
        let recorded = [
            "step 1",
            "step 02",
            "step +2",
            "step 30",
            "P#15",
            "P#16",
            "decode",
            "a {1..2}",
            "a 1",
            "i 5 (x)",
            add,
            "pad   8  ",
            "e 1 s 4",
        ];
        for (typed, pick, texts) in [
            ("step 1", Pick::All, &["step 1"][..]),
            ("P#16", Pick::All, &["P#16"]),
            ("a {1..2}", Pick::All, &["a {1..2}"]),
            ("step {1..3}", Pick::All, &["step 1", "step 02"]),
            ("step {3..}", Pick::All, &["step 30"]),
            ("pad 8", Pick::All, &["pad   8  "]),
            ("pad {8..9}", Pick::All, &["pad   8  "]),
            ("e {0..1} s {4..}", Pick::All, &["e 1 s 4"]),
            ("P#{17..15}", Pick::All, &["P#15", "P#16"]),
            ("decode#3", Pick::Numbers(3, 3), &["decode"]),
            ("decode#{3..5}", Pick::Numbers(3, 5), &["decode"]),
            ("P#16#2", Pick::Numbers(2, 2), &["P#16"]),
            ("decode#slowest", Pick::Slowest, &["decode"]),
            ("step {2..39}#slowest", Pick::Slowest, &["step 02", "step 30"]),
            ("P#slowest", Pick::Slowest, &["P#15", "P#16"]),
            ("i (x)#slowest", Pick::Slowest, &["i 5 (x)"]),
            ("aten::add#2", Pick::Numbers(2, 2), &[add]),
            (add, Pick::All, &[add]),
        ] {
            assert_eq!(chosen(typed, &recorded), Some((pick, texts.to_vec())), "{typed}");
        }
        for typed in ["step", "step#2", "ste#slowest", "decode#0", "decode#", "step {31..}", "P#17", ""] {
            assert_eq!(chosen(typed, &recorded), None, "{typed}");
        }
    }

    #[test]
    fn only_spans_and_families_are_spans() {
        let spans: Vec<_> =
            RangeName::interpretations("s {1..2}#slowest").iter().map(RangeName::is_span).collect();
        assert_eq!(spans, [false, true, false, true, true]);
    }

    #[test]
    fn the_name_of_a_family_matches_its_members() {
        let pieces = ["step", "fp", " ", "#", "0", "7", "12", "{", "}", "..", ".", "/", "層", ", seq = 4"];
        let mut random = fastrand::Rng::with_seed(2);
        for _ in 0..5000 {
            let text: String = (0..random.usize(..8)).map(|_| pieces[random.usize(..pieces.len())]).collect();
            let mut key = String::new();
            let numbers = family_key(&text, &mut key);
            let mut name = FamilyName::new(&plain_range_name(&text), &numbers);
            name.add(&plain_range_name(&text), &vec![0; numbers.len()]);
            name.add(&plain_range_name(&text), &vec![1; numbers.len()]);
            let name = name.to_string();
            let understood = RangeName::interpretations(&name);
            assert!(
                understood.iter().any(|name| name.matches(&text) && name.matches(&key)),
                "{text} as {name}"
            );
        }
    }
}
