//! How the occurrences of a family are told apart, which is also how ranks agree on a step and how `--range` names it.

use serde::{Deserialize, Serialize};

use super::register::PlacedOccurrence;
use crate::model::naming::{family_name, numbered};

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum FamilyNumbering {
    /// Each text occurs once, and the numbers in them rise: `step 7`, `step 8`. `digits` is what zeros pad to.
    InText { prefix: String, digits: usize, suffix: String },
    /// They are counted from 1: `decode#7`, or `step {0..9}#17` where steps start again in each epoch.
    Counted { family: String },
}

impl FamilyNumbering {
    /// What `--range` takes for the occurrences from `first` to `last`.
    pub fn name(&self, first: u64, last: u64) -> String {
        match self {
            Self::InText { prefix, digits, suffix } if first == last => {
                format!("{prefix}{first:0digits$}{suffix}")
            }
            Self::InText { prefix, suffix, .. } => format!("{prefix}{{{first}..{last}}}{suffix}"),
            Self::Counted { family } if first == last => format!("{family}#{first}"),
            Self::Counted { family } => format!("{family}#{{{first}..{last}}}"),
        }
    }

    pub fn position(&self, entry: &PlacedOccurrence<'_>) -> u64 {
        match self {
            Self::InText { .. } => entry.number.unwrap_or(0),
            Self::Counted { .. } => entry.ordinal,
        }
    }
}

/// Finds the numbering of a family, from all of its occurrences.
pub struct NumberingCheck {
    first_name: String,
    /// The least and the greatest.
    numbers: Option<(u64, u64)>,
    /// Until an occurrence does not fit.
    in_text: Option<FamilyNumbering>,
}

impl NumberingCheck {
    pub fn new(first: &PlacedOccurrence<'_>) -> Self {
        let name = first.name;
        let in_text = numbered(name).map(|member| {
            let digits = &name[member.prefix.len()..name.len() - member.suffix.len()];
            let is_padded = digits.len() > 1 && digits.starts_with('0');
            FamilyNumbering::InText {
                prefix: member.prefix.into(),
                digits: if is_padded { digits.len() } else { 0 },
                suffix: member.suffix.into(),
            }
        });
        Self { first_name: name.into(), numbers: None, in_text }
    }

    pub fn add(&mut self, entry: &PlacedOccurrence<'_>) {
        let Some(number) = entry.number else { return };
        let rises = self.numbers.is_none_or(|(_, greatest)| number > greatest);
        self.numbers = Some(spanning(self.numbers, number));
        let Some(FamilyNumbering::InText { prefix, digits, suffix }) = &self.in_text else { return };
        let natural_digits = number.checked_ilog10().map_or(1, |log| log as usize + 1);
        let is_padded_alike = entry.name.len() == prefix.len() + natural_digits.max(*digits) + suffix.len();
        if !(rises && is_padded_alike) {
            self.in_text = None;
        }
    }

    pub fn finish(self) -> FamilyNumbering {
        self.in_text.unwrap_or_else(|| FamilyNumbering::Counted {
            family: family_name(&self.first_name, self.numbers),
        })
    }
}

/// The least and the greatest of some numbers and one more.
pub fn spanning(numbers: Option<(u64, u64)>, number: u64) -> (u64, u64) {
    numbers.map_or((number, number), |(least, greatest)| (least.min(number), greatest.max(number)))
}

/// One occurrence, as the user would type it.
#[derive(Default)]
pub struct OccurrenceName {
    pub name: String,
    repeat: Option<u64>,
    ordinal: u64,
}

impl OccurrenceName {
    pub fn of(entry: &PlacedOccurrence<'_>) -> Self {
        Self { name: entry.name.into(), repeat: entry.repeat, ordinal: entry.ordinal }
    }

    /// `step 25` or `decode#1880`.
    pub fn shown(&self, numbering: &FamilyNumbering) -> String {
        match (numbering, self.repeat) {
            (FamilyNumbering::InText { .. }, _) => self.name.clone(),
            (FamilyNumbering::Counted { .. }, Some(repeat)) => format!("{}#{repeat}", self.name),
            (FamilyNumbering::Counted { .. }, None) => numbering.name(self.ordinal, self.ordinal),
        }
    }
}
