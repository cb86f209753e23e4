//! Puts what a table has lost into words.

use super::tree::Rowids;
use crate::support::text::{counted, printable};

const MOST_GAPS_SHOWN: usize = 4;

/// Returns `None` if the table has lost nothing. `damaged` rows were found but cannot be trusted.
pub fn describe(name: &str, saved: u64, damaged: u64, gaps: &[Rowids]) -> Option<String> {
    // Rowids begin at 1 unless a writer says otherwise, so a gap below that is no sign of a loss.
    let gaps: Vec<_> = gaps.iter().filter(|gap| *gap.end() > 0).collect();
    if damaged == 0 && gaps.is_empty() {
        return None;
    }
    let mut sentence = format!("table `{}`: {} saved", printable(name), counted(saved, "row is", "rows are"));
    if damaged > 0 {
        sentence += &format!("; {} left out", counted(damaged, "damaged row is", "damaged rows are"));
    }
    if gaps == [&(i64::MIN..=i64::MAX)] {
        sentence += "; any that it had are lost";
    } else if !gaps.is_empty() {
        let shown: Vec<_> = gaps.iter().take(MOST_GAPS_SHOWN).map(|gap| in_words(gap)).collect();
        sentence += &format!("; any with ids {}", shown.join(", "));
        if gaps.len() > shown.len() {
            sentence +=
                &format!(" or in {}", counted((gaps.len() - shown.len()) as u64, "more gap", "more gaps"));
        }
        sentence += " are lost";
    }
    Some(sentence)
}

fn in_words(gap: &Rowids) -> String {
    match (*gap.start(), *gap.end()) {
        (i64::MIN, last) => format!("up to {last}"),
        (first, i64::MAX) => format!("from {first} on"),
        (first, last) if first == last => first.to_string(),
        (first, last) => format!("{first} to {last}"),
    }
}
